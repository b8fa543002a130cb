"""Running a kernel's blocks, one at a time and in a fixed order, so that every run is the same."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from uncann.aicore.core import Core, Issued, Shared, running
from uncann.aicore.findings import Finding, Findings, Rule, Severity, Site, Stop
from uncann.aicore.global_memory import Allocation, GlobalMemory
from uncann.aicore.outputs import check_outputs
from uncann.aicore.timeline import Recorder, Timeline
from uncann.aicore.unified_buffer import UnifiedBuffer
from uncann.base.errors import UncannError
from uncann.base.socs import Soc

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
    """A launch had an error. `findings` lists the errors and the warnings."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report, self.findings = report, report.findings


class _Follower:
    """A block that is suspended in SyncAll. It has a thread, which runs only while the launching one waits."""

    def __init__(self, run: Callable[[], None]) -> None:
        self._error: BaseException | None = None
        self._go, self._back = threading.Semaphore(0), threading.Semaphore(0)
        threading.Thread(target=self._main, args=(run,), daemon=True).start()

    def _main(self, run: Callable[[], None]) -> None:
        self._go.acquire()
        try:
            run()
        except BaseException as error:
            self._error = error
        self._back.release()

    def resume(self) -> None:
        self._go.release()
        self._back.acquire()
        if self._error is not None:
            raise self._error

    def suspend(self) -> None:
        self._back.release()
        self._go.acquire()

    def release(self) -> None:
        self._go.release()


class Launch:
    def __init__(
        self, name: str, site: Site, soc: Soc, block_dim: int, *, auto_sync: bool, ignored: Sequence[str], key: int
    ) -> None:
        self._name, self._site = name, site
        self._timeline = Timeline(name, soc, block_dim)
        self._shared = Shared(
            soc, block_dim, auto_sync, key, Findings(ignored), Recorder(self._timeline), GlobalMemory(), self._sync_all
        )
        self._shared.issued.append(Issued("launch", site, 0))  # so that no instruction has the number 0
        self._followers: dict[int, _Follower] = {}
        self._arrived: list[Core] = []
        self._finished: int | None = None
        self._is_abandoned = False

    def run(self, body: Callable[[], object], allocations: Sequence[Allocation]) -> Report:
        shared, self._body = self._shared, body
        shared.allocations = allocations
        try:
            ub = UnifiedBuffer(shared.soc.ub_bytes)
            for block in range(shared.block_dim):
                if block in self._followers:
                    self._followers[block].resume()
                else:
                    self._run_block(block, ub)
            check_outputs(shared, self._site)
        except Stop:
            pass
        finally:
            self._is_abandoned = True
            for follower in self._followers.values():
                follower.release()
        findings = shared.findings.listed(shared.stopped_by)
        issued, is_complete = len(shared.issued) - 1, shared.stopped_by is None
        return Report(self._name, shared.soc.name, shared.block_dim, findings, self._timeline, issued, is_complete)

    def _run_block(self, block: int, ub: UnifiedBuffer) -> None:
        if self._is_abandoned:
            return
        core, outer = Core(self._shared, block, ub, self._site), getattr(running, "core", None)
        ub.start_block(core)
        running.core = core
        try:
            self._body()
            self._end_block(core)
        except Exception as error:
            error.add_note(f"in block {block} of the kernel {self._name}")
            raise
        finally:
            running.core = outer
            self._shared.recorder.end(block, max(core.order.free_at))

    def _end_block(self, core: Core) -> None:
        core.ub.require_fit(core)
        core.drain()
        for (event, number), (_, site) in core.flags.items():
            message = (
                f"SetFlag<{event.name}>({number}) has no WaitFlag, so the flag stays set and lets a wait in the next "
                "kernel through early; wait for it before the kernel ends"
            )
            core.findings.add(Rule.FLAG, Severity.ERROR, site, message, tag="left")
        if core.tpipe is not None:
            core.tpipe._check_returned(core)
        for remedy, site in core.left_on.items():
            message = f"this mode is still on when the kernel ends, and may reach the next one; call {remedy}"
            core.findings.add(Rule.FLAG, Severity.WARNING, site, message, tag="left")
        self._shared.memory.caches.end_block(core)
        self._finished = core.block

    def _sync_all(self, core: Core) -> None:
        shared = self._shared
        if shared.block_dim > shared.soc.cores:
            core.fault(
                Rule.DEADLOCK,
                f"SyncAll waits for {shared.block_dim} blocks, but only {shared.soc.cores} run at once on "
                f"{shared.soc.name}; launch at most that many",
            )
        self._require_all_running(core)
        core.drain()
        self._arrived.append(core)
        if core.block != 0:
            self._followers[core.block].suspend()
            if self._is_abandoned:
                raise Stop
            return
        for block in range(1, shared.block_dim):
            if block not in self._followers:
                self._followers[block] = _Follower(partial(self._run_block, block, UnifiedBuffer(shared.soc.ub_bytes)))
            self._followers[block].resume()
            self._require_all_running(core)
        latest = max(max(each.order.free_at) for each in self._arrived)
        for each in self._arrived:
            each.drain(latest)
        self._arrived.clear()
        shared.epoch += 1

    def _require_all_running(self, core: Core) -> None:
        if self._finished is not None:
            core.fault(
                Rule.DEADLOCK,
                f"block {core.block} waits in SyncAll for block {self._finished}, which has finished without this "
                "call; every block must make the same number of SyncAll calls",
            )
