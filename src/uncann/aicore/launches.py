"""A launch: every block of a kernel, and the report of what was found."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from uncann.aicore import _core, messages, tables
from uncann.aicore.allocations import Allocation
from uncann.aicore.blocks import Block
from uncann.aicore.findings import Stop
from uncann.aicore.kernel_types import Blocks, KernelType
from uncann.aicore.outputs import check_outputs
from uncann.aicore.scheduling import Scheduler
from uncann.aicore.sides import check_sides
from uncann.aicore.state import LaunchState, Observer
from uncann.aicore.timeline import Timeline
from uncann.aicore.writes import Write, writes_of
from uncann.backends.cpu import blas
from uncann.base.errors import UncannError, UncannValueError
from uncann.diagnostics.findings import Finding, Severity, Site
from uncann.diagnostics.settings import Settings, current

MAX_BLOCKS = 65535


@dataclass(frozen=True)
class Report:
    """What one launch found, and its estimated timeline."""

    kernel: str
    soc: str
    block_dim: int
    findings: list[Finding]
    timeline: Timeline
    instructions: int
    is_complete: bool  # false if a finding stopped the launch
    ub_bytes: int = 0  # the most that a block set aside
    writes: tuple[Write, ...] = ()  # internal, and kept only for `uncann test`

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == Severity.ERROR]

    @property
    def summary(self) -> str:
        errors = len(self.errors)
        counts = f"{errors} error(s), {len(self.findings) - errors} warning(s)" if self.findings else "no findings"
        ending = self.timeline if self.is_complete else "stopped"
        return f"{self.kernel}[{self.block_dim}] on {self.soc}: {counts}; {ending}"

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), self.summary])


class KernelError(UncannError):
    """A launch had an error. `findings` lists the errors and the warnings.

    After a call of an operator, `outputs` has what the kernel left in them.
    """

    outputs: tuple[Any, ...] = ()

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report, self.findings = report, report.findings


def has_failed(report: Report, chosen: Settings) -> bool:
    return bool(report.errors or (chosen.strict and report.findings))


def published(report: Report) -> Report:
    """Tell the reporter of a launch, and raise if it failed."""
    chosen = current()
    chosen.reporter.launched(report, failed=(failed := has_failed(report, chosen)))
    if failed:
        raise KernelError(report)
    return report


class BlockEnds(BaseException):
    """As if the kernel's function had returned."""


class Launch:
    def __init__(
        self,
        name: str,
        site: Site,
        chosen: Settings,
        block_dim: int,
        tiling_key: int = 0,
        kind: KernelType = KernelType.AIV_ONLY,
    ) -> None:
        if not 1 <= block_dim <= MAX_BLOCKS:
            raise UncannValueError(f"{name}: block_dim is {block_dim}; allowed: 1 to {MAX_BLOCKS}")
        self._name, self._site, self._settings = name, site, chosen
        self._blocks = Blocks.of(block_dim, kind, chosen.chip)
        self._tiling_key, self._ub_bytes = tiling_key, 0

    def run(
        self,
        body: Callable[[Any], object],
        allocations: Sequence[Allocation],
        observer: Observer | None = None,
        make_block: Callable[[LaunchState, int], Block] = Block,
    ) -> Report:
        """`body` runs the kernel on a block. Afterwards `state` still has what the launch touched."""
        with tables.borrowed(self._settings.chip) as table:
            self.state = state = LaunchState(self._site, self._settings, self._blocks, table, messages, observer)
            state.tiling_key, state.scheduler = (
                self._tiling_key,
                Scheduler(self._blocks.in_order(), partial(self._run_block, body, make_block)),
            )
            state.add(allocations)
            try:
                with contextlib.suppress(Stop), blas.one_thread() if self._blocks.cubes else contextlib.nullcontext():
                    state.scheduler.run()
            finally:
                del state.scheduler  # which ends a cycle of references
                for allocation, index in state.indices.items():
                    site = state.native.allocation(index).last_write
                    state.allocation(index)
                    allocation.last_write = None if site < 0 else state.site_of(site)
            if state.stopped_by is None:
                check_sides(state)
                check_outputs(state)
            return self._report()

    def _report(self) -> Report:
        state, native = self.state, self.state.native
        places = list(map(state.place, range(native.site_count)))
        return Report(
            self._name,
            state.soc.name,
            self._blocks.vectors or self._blocks.cubes,
            state.findings.listed(state.stopped_by),
            Timeline(self._name, state.soc, tables.NAMES, places, native.times(), self._blocks),
            native.instructions,
            state.stopped_by is None,
            self._ub_bytes,
            writes_of(state) if self._settings.keeps_writes else (),
        )

    def _run_block(
        self, body: Callable[[Any], object], make_block: Callable[[LaunchState, int], Block], index: int
    ) -> None:
        if self._settings.blocks_run is not None and self._blocks.index_of(index) >= self._settings.blocks_run:
            self.state.finished.add(index)
            return
        block = make_block(self.state, index)
        outer = _core.swap_running(block)
        try:
            with contextlib.suppress(BlockEnds):
                body(block)
            block.end()
        except Exception as error:
            error.add_note(f"in {self._blocks.name_of(index)} of the kernel {self._name}")
            raise
        finally:
            _core.swap_running(outer)
            self._ub_bytes, block.tpipe = max(self._ub_bytes, block.most_used), None
            block.retire()
