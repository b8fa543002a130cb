"""The ways in which blocks wait for each other."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from uncann.aicore.core import Core, enter
from uncann.aicore.findings import Rule
from uncann.aicore.scalars import integer
from uncann.aicore.tensors import GlobalTensor
from uncann.base.errors import UncannTypeError


class Signal(NamedTuple):
    """A block has got this far."""

    seen: Mapping[int, int]
    time: float


def _signal(core: Core) -> Signal:
    core.drain()
    return Signal({**core.seen, core.block: len(core.shared.issued) - 1}, max(core.order.free_at))


def _receive(core: Core, signals: Sequence[Signal]) -> None:
    for signal in signals:
        core.seen.update({block: max(number, core.seen.get(block, 0)) for block, number in signal.seen.items()})
    core.drain(max((signal.time for signal in signals), default=0))


def _require_room(core: Core, name: str) -> None:
    shared = core.shared
    if shared.block_dim > shared.soc.cores:
        core.fault(
            Rule.DEADLOCK,
            f"{name} waits for {shared.block_dim} blocks, but only {shared.soc.cores} run at once on "
            f"{shared.soc.name}; launch at most that many",
        )


def sync_all(core: Core) -> None:
    shared, epoch = core.shared, core.shared.epoch
    _require_room(core, "SyncAll")
    core.drain()
    arrived = shared.signals.setdefault(("SyncAll", epoch), {})
    arrived[core.block] = Signal({}, max(core.order.free_at))
    if len(arrived) == shared.block_dim:
        del shared.signals["SyncAll", epoch]
        shared.epoch += 1
    if not shared.scheduler.wait(core.block, lambda: shared.epoch > epoch):
        absent = next(block for block in range(shared.block_dim) if block not in arrived)
        fate = "has finished without this call" if absent in shared.finished else "waits elsewhere"
        core.fault(
            Rule.DEADLOCK,
            f"block {core.block} waits in SyncAll for block {absent}, which {fate}; every block must make the same "
            "number of SyncAll calls",
        )
    core.drain(max(signal.time for signal in arrived.values()))


def _place(workspace: Any) -> int:
    if not isinstance(workspace, GlobalTensor):
        raise UncannTypeError(f"'workspace' is of type {type(workspace).__name__}; allowed: GlobalTensor")
    return workspace.allocation.address + workspace.address


def _await(core: Core, name: str, key: Hashable, count: int, remedy: str) -> dict[int, Signal]:
    signals: dict[int, Signal] = core.shared.signals.setdefault(key, {})
    if len(signals) < count:
        _require_room(core, name)
    if not core.shared.scheduler.wait(core.block, lambda: len(signals) >= count):
        core.fault(
            Rule.DEADLOCK, f"block {core.block} waits in {name} for good, with {len(signals)} of {count} {remedy}"
        )
    return signals


def set_for_block(core: Core, workspace: Any, block: int, event: int) -> None:
    signals = core.shared.signals.setdefault((_place(workspace), block, event), {})
    signals[max(signals, default=0) + 1] = _signal(core)


def wait_for_block(core: Core, workspace: Any, block: int, event: int) -> None:
    remedy = f"calls of IBSet for block {block} and event {event}; pair each IBWait with one"
    signals = _await(core, "IBWait", (_place(workspace), block, event), 1, remedy)
    _receive(core, [signals.pop(min(signals))])


class GroupBarrier:
    """`wait` returns once `arrivers` blocks have called `arrive`. The workspace only names the barrier."""

    def __init__(self, workspace: GlobalTensor, arrivers: int, waiters: int) -> None:
        self._place, self._arrivers = _place(workspace), integer("arrivers", arrivers, 1)
        self._arrivals = self._waits = 0

    def arrive(self, index: int) -> None:
        core = enter()
        core.shared.signals.setdefault((self._place, self._arrivals), {})[integer("index", index)] = _signal(core)
        self._arrivals += 1

    def wait(self, index: int) -> None:
        core, remedy = enter(), "arrivals; each arriving block must call Arrive with an index of its own"
        _receive(core, list(_await(core, "GroupBarrier", (self._place, self._waits), self._arrivers, remedy).values()))
        self._waits += 1
