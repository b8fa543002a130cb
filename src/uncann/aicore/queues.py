"""The queues and buffers that a kernel keeps its tensors in. Their calls for every tile are native."""

from uncann.aicore import _core
from uncann.aicore.arguments import position_number
from uncann.aicore.core import Core
from uncann.aicore.state import POSITIONS
from uncann.aicore.tensors import memory_at
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.base.pipes import MEMORIES, ROUTES, Pipe, TPosition, event_ids
from uncann.diagnostics.findings import Rule, Severity
from uncann.isa.decoding import integer

_GM, _IN, _OUT, _CALC = TPosition.GM, TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC
_USUAL_ROUTES = {each[1]: each for each in reversed(ROUTES) if each[1] in MEMORIES}
_USUAL_ROUTES |= {_OUT: (_OUT, _GM), TPosition.CO1: (TPosition.CO1, _GM)}


def route(source: TPosition, destination: TPosition) -> tuple[Pipe, Pipe]:
    position_number(source), position_number(destination)
    if (source, destination) not in ROUTES:
        allowed = ", ".join(f"{first.name} to {second.name}" for first, second in ROUTES)
        raise UncannValueError(f"no queue goes from {source} to {destination}; allowed: {allowed}")
    return ROUTES[source, destination]


class TQueBind(_core.Queue):
    """A queue whose buffers serve both ends of a route. `depth` is how many tensors may wait in it."""

    def __init__(self, source: TPosition, destination: TPosition, depth: int = 1) -> None:
        super().__init__()
        self._pipes, self._depth = route(source, destination), min(integer("depth", depth), 1 << 20)
        # Shipped kernels bind LCM, which is VECCALC, to itself for a copy in and a copy out.
        if source is destination is _CALC and not isinstance(self, TQue):
            self._pipes = route(_IN, _OUT)
        held_at = source if source in (_IN, _OUT, TPosition.CO1) or destination is _GM else destination
        self._position, self._memory = position_number(held_at), memory_at(held_at)

    def vacant_in_que(self) -> bool:
        return self._counts()[1] < max(self._depth, 1)

    def has_tensor_in_que(self) -> bool:
        return self._counts()[1] > 0

    def get_tensor_count_in_que(self) -> int:
        return self._counts()[1]

    def has_idle_buffer(self) -> bool:
        return self._counts()[0] > 0

    def _number(self, core: Core) -> int:
        return self._bind(core, *self._pipes, self._position, self._depth)


def check_event_ids(core: Core) -> None:
    """Shipped kernels have more buffers than ids. A buffer takes one only if it is used, and between two pipes."""
    for position, (site, total) in core.crowded.items():
        name, ids = POSITIONS[position].name, event_ids(core.soc)
        used = sum(core.buffer(each).type >= 0 for each in core.queued[position])
        is_harmful = used > ids and POSITIONS[position] is not TPosition.VECCALC
        message = f"{total} {name} buffers are in use, each needing an event id, and there are {ids}; "
        message += "" if is_harmful else "this run is assumed not to take them all, but "
        message += "merge queues, or call FreeAllEvent on one that is finished"
        core.report(Rule.QUEUE, Severity.ERROR if is_harmful else Severity.WARNING, message, site, tag="ids")


def check_returned(core: Core, queue: int) -> None:
    for buffer in map(core.buffer, core.buffers_of(queue)):
        if buffer.holder >= 0:
            fate = "never dequeued; add its DeQue" if buffer.queued_at >= 0 else "never freed; add its FreeTensor"
            site = core.launch.site_of(buffer.queued_at if buffer.queued_at >= 0 else buffer.holder)
            core.report(Rule.QUEUE, Severity.WARNING, f"this tensor is {fate}", site, tag="kept")


class TQue(TQueBind):
    """It orders the pipe that fills that position and the one that empties it: for VECIN, MTE2 and V."""

    def __init__(self, position: TPosition, depth: int = 1) -> None:
        source, destination = _USUAL_ROUTES.get(position, (position, position))
        super().__init__(source, destination, depth)


class TBuf(_core.TBuf):
    """A buffer for temporaries. It orders nothing, and is never freed."""

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        super().__init__()
        try:
            self._memory = memory_at(position)
        except UncannTypeError as error:
            raise error.within("TBuf") from None

    def _number(self, core: Core) -> int:
        return self._bind(core, 0, 0, -1, 0)
