"""A launch of a C++ kernel: each block calls into the user's code, which calls the model's native core."""

import contextlib
import ctypes
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from uncann.acl import access, allocations, ordering
from uncann.aicore import _core
from uncann.aicore.allocations import Allocation
from uncann.aicore.core import Core
from uncann.aicore.launches import Launch, Report, has_failed
from uncann.aicore.state import LaunchState
from uncann.base import status
from uncann.base.errors import UncannError
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule, Site
from uncann.diagnostics.reporter import SilentReporter
from uncann.diagnostics.source_lines import locate
from uncann.sdk.kernels import layouts
from uncann.sdk.kernels.calls import CppBlock, Memory
from uncann.sdk.kernels.cores import Cores, Restart, refuse_second_build
from uncann.sdk.runs import Run

TIMEOUT_SETTING = "--timeout (UNCANN_TIMEOUT, or `timeout` of ascendc.options)"

_HANGS = (Rule.DEADLOCK, Rule.FLAG, Rule.QUEUE, Rule.TIMEOUT)
_SIGNALS: dict[int, str] = {
    signal.SIGSEGV: "it used a bad pointer, or too much stack",
    signal.SIGFPE: "it divided an integer by zero",
    signal.SIGABRT: "it called abort",
}
_STUCK = 4  # a block that has taken so many times as long as the slowest that ended may never end


def crash(block: layouts.Block, overdue: str) -> tuple[Rule, str, Site | None]:
    """What ended native code with a signal, and where if that is known."""
    site = locate(tuple(block.frames[: block.depth]))
    if block.signal == signal.SIGALRM:
        return Rule.TIMEOUT, overdue, site if site.line else None
    why = _SIGNALS.get(block.signal, "a function may end without returning its value")
    return Rule.CRASH, f"crashed with {signal.Signals(block.signal).name}: {why}", site if site.line else None


def still_running(timeout: float) -> str:
    return f"is still running after {timeout:g} s; end the loop, or raise {TIMEOUT_SETTING}"


@contextlib.contextmanager
def on_device() -> Iterator[None]:
    """Around a launch that the runtime makes."""
    ordering.run_all()
    with access.launching():
        # A debugger would stop at the fault by which a kernel asks for more memory.
        for block in allocations.live() if Run.current is not None and Run.current.options.breaks else ():
            access.reach(block)
        yield


class NativeLaunch:
    def __init__(self, run_block: Callable[[layouts.Block], None], memory: Memory, workspace: int = 0) -> None:
        self._call_block, self.memory, self._workspace = run_block, memory, workspace
        self.tiling, self.status = "", status.ACL_SUCCESS
        self.cores = Cores()
        self.is_instrumented = False  # whether its compiler announced loads and stores
        self.context = ""  # the launch in a line, once it has run
        self.settings = settings.current()
        self._deadline = time.monotonic() + self.settings.timeout if self.settings.timeout else float("inf")
        self._progress, self._advanced_at, self._slowest = (0, 0), time.monotonic(), 0.0

    def run(
        self,
        name: str,
        site: Site,
        block_dim: int,
        key: int,
        allocations: Sequence[Allocation] = (),
        prepare: Callable[[Core], None] | None = None,
    ) -> Report:
        """`prepare` runs before the first block. The memory may give further allocations."""
        while True:
            launch = Launch(name, site, self.settings, block_dim, key, self.cores.kind)
            with contextlib.suppress(Restart):
                report = launch.run(partial(self._run_block, prepare), allocations, make_block=partial(_Block, self))
                break
        self.state = state = launch.state
        if (rule := state.refused_by or state.stopped_by) is not None:
            self.status = (
                status.ACL_ERROR_RT_AICORE_TIMEOUT if rule in _HANGS else status.ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
            )
        self.context = (
            f"{name}: {block_dim} block(s), tiling key {key}, {report.ub_bytes} of {self.settings.chip.ub_bytes} bytes "
            f"of UB{f', tiling {self.tiling}' if self.tiling else ''}"
        )
        return report

    def publish(self, report: Report) -> bool:
        """True if it failed."""
        failed, reporter = has_failed(report, self.settings), self.settings.reporter
        is_wanted = failed or self.settings.shows_tiling or isinstance(reporter, SilentReporter)  # which only keeps it
        reporter.launched(report, failed=failed, context=self.context if is_wanted else "")
        return failed

    def _overdue(self, core: Core) -> str:
        """A launch is making progress if it has lately ended a block, or got further in an array."""
        timeout, done = self.settings.timeout, len(core.launch.finished)
        if self._idle_time(core) > max(_STUCK * self._slowest, timeout / _STUCK):
            return still_running(timeout)
        progress = f"is making progress, with {done} of {core.launch.blocks.total} blocks done"
        return f"has run out of time after {timeout:g} s; the launch {progress}, so raise {TIMEOUT_SETTING}"

    def _idle_time(self, core: Core) -> float:
        if (progress := (len(core.launch.finished), core.launch.native.advances)) != self._progress:
            self._progress, self._advanced_at = progress, time.monotonic()
        return time.monotonic() - self._advanced_at

    def check_deadline(self, core: Core) -> None:
        self._idle_time(core)
        if time.monotonic() > self._deadline:
            core.fault(Rule.TIMEOUT, f"{core.title} {self._overdue(core)}")

    def _run_block(self, prepare: Callable[[Core], None] | None, core: CppBlock) -> None:
        if prepare is not None and core.block == 0:
            prepare(core)
        self.check_deadline(core)
        started = time.monotonic()
        seconds = max(self._deadline - started, 1e-3) if self.settings.timeout else 0
        state, blocks = core.launch, core.launch.blocks
        running = (blocks.index_of(core.block), blocks.count, state.tiling_key, self._workspace, None)
        record = layouts.Block(
            *running, 1 if core.is_cube else blocks.ratio, core.is_cube, _core.MODEL, core.pointer, seconds
        )
        self._call_block(record)
        self.is_instrumented |= bool(record.is_instrumented)
        try:
            core.rethrow()
        except UncannError as error:
            core.fault(Rule.UNSUPPORTED, str(error))
        if record.signal:
            # What it did before a loop that calls nothing is not progress now.
            self._progress = (len(state.finished), state.native.advances)
            rule, message, site = crash(record, self._overdue(core))
            core.fault(rule, f"{core.title} {message}{'' if site else '; this line is its last call'}", site=site)
        self._slowest = max(self._slowest, time.monotonic() - started)


class _Block(CppBlock):
    def __init__(self, host: NativeLaunch, launch: LaunchState, block: int) -> None:
        super().__init__(host, launch, block)
        self._cores = host.cores

    def _kernel_type(self, number: int, origin: int) -> None:
        self._cores.choose(self, number, origin)

    def ask_for_cube(self) -> None:
        self._cores.default_to_mixed(self)

    def _second_build(self) -> None:
        refuse_second_build(self)


def native(runner: int, body: int | None, closure: int | None) -> Callable[[layouts.Block], None]:
    """The library's `runner` around a function of one pointer."""
    run = layouts.Runner(runner)
    return lambda block: run(ctypes.addressof(block), body, closure)
