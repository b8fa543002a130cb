"""One block's core while it runs: the native one, with what Python adds for findings."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NoReturn, cast

from uncann.aicore import _core
from uncann.aicore.findings import Stop
from uncann.aicore.state import LaunchState
from uncann.aicore.tables import NAMES
from uncann.base.pipes import Memory, Pipe
from uncann.diagnostics.findings import Rule, Severity, Site


class Core(_core.Core):
    def __init__(self, launch: LaunchState, block: int, *, is_native: bool = False) -> None:
        super().__init__(launch.native, block, 0, is_native)
        self.launch, self.soc, self.findings = launch, launch.soc, launch.findings
        self._is_native, self.is_cube = is_native, launch.blocks.is_cube(block)
        self.tpipe: Any = None
        self.raised: dict[int, list[Any]] = {}  # for each cross-core flag, the sets that are not yet waited for
        self.rounds = Counter[Hashable]()  # how often this block has come to each meeting of blocks
        self.reserved: list[int] = []  # the buffers that are not a pool's
        self.queued: dict[int, list[int]] = defaultdict(list)  # the queues' buffers, by position
        self.crowded: dict[int, tuple[Site, int]] = {}  # where a position first had too many in use, and how many
        self.used_in = Counter[Memory]()  # the bytes that buffers take in each of the Cube's memories
        self.unaligned: set[int] = set()  # the addresses that are reported
        self.remembered: dict[str, Any] = {}  # what the functions of plans leave for later ones
        self.given: list[Any] = []  # by the latest call that gives values
        self._refused: tuple[int, int] | None = None  # the latest call that a card would have stopped at

    @property
    def site(self) -> Site:
        """Of the call that is running."""
        return self.launch.site_of(self.site_id)

    @property
    def name(self) -> str:
        """Of the instruction that is running."""
        return NAMES[self.name_id]

    @property
    def pipe(self) -> Pipe:
        return Pipe(self.pipe_number)

    @property
    def title(self) -> str:
        return self.launch.blocks.name_of(self.block)

    def ask_for_cube(self) -> None:
        """A launch whose kernel has no type yet may start again with Cube cores."""

    def at(self, site: Site | int) -> str:
        return (self.launch.site_of(site) if isinstance(site, int) else site).seen_from(self.site)

    def report(self, rule: Rule, severity: Severity, message: str, site: Site | None = None, **more: Any) -> None:
        self.findings_made += 1
        self.findings.add(rule, severity, site or self.site, message, **more)

    def warn(self, rule: Rule, message: str) -> None:
        self.report(rule, Severity.WARNING, message)

    def error(self, rule: Rule, message: str) -> None:
        """The card would go on, and be wrong."""
        self.report(rule, Severity.ERROR, message)

    def refuse(self, rule: Rule, message: str, *, site: Site | None = None, detail: str = "") -> None:
        """The card would not build it, or would fault. The model goes on, so that the rest can be seen."""
        if rule not in self.findings.ignored and self._refused != (self.number, self.site_id):
            self._refused, self.launch.refused_by = (self.number, self.site_id), self.launch.refused_by or rule
            if not self.findings.has(rule, site or self.site, "fault"):
                self.report(rule, Severity.ERROR, message, site, tag="fault", detail=detail)

    def fault(self, rule: Rule, message: str, *, site: Site | None = None) -> NoReturn:
        """The card would stop or hang, and the model cannot tell what it would do next."""
        # What goes wrong in a call that is already refused, or in buffers that do not fit, says nothing new.
        follows = self._refused == (self.number, self.site_id) and rule in (Rule.UNSUPPORTED, Rule.OUT_OF_BOUNDS)
        follows |= (self.launch.refused_by, rule) == (Rule.UB_OVERFLOW, Rule.OUT_OF_BOUNDS)
        if not follows:
            self.report(rule, Severity.ERROR, message, site, tag="fault")
        self.launch.stopped_by = self.launch.refused_by if follows else rule
        raise Stop


def enter() -> Core:
    """The running core, told which line of the kernel is calling."""
    return cast(Core, _core.enter())
