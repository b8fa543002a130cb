"""TPipe and the others that hand out UB and event ids."""

from __future__ import annotations

from typing import Any

from uncann.aicore.core import Core, enter
from uncann.aicore.queues import TBuf, TQueBind, check_returned
from uncann.aicore.state import EVENTS
from uncann.aicore.tensors import LocalTensor, memory_at, reserve
from uncann.base.errors import UncannTypeError
from uncann.base.pipes import HardEvent, Memory, TPosition
from uncann.base.sizes import BLOCK, align_up
from uncann.diagnostics.findings import Rule
from uncann.isa.decoding import integer

MAX_BUFFERS = 64
MAX_POOL_BUFFERS = 16
_MOST_MODELLED = 4096  # buffers; the launch goes on up to so many
_FARTHEST = 1 << 40


class _Allocator:
    def __init__(self) -> None:
        self._queues: dict[int, None] = {}  # by their numbers in the core
        self._pools: list[TBufPool] = []

    def init_buffer(self, target: TQueBind | TBuf, *sizes: int) -> bool:
        """`init_buffer(queue, count, bytes)` or `init_buffer(tbuf, bytes)`. Sizes are rounded up to 32 bytes."""
        core, is_queue = self._enter(), isinstance(target, TQueBind)
        if not (is_queue or isinstance(target, TBuf)) or len(sizes) != 1 + is_queue:
            raise UncannTypeError("init_buffer takes (queue, count, bytes) or (tbuf, bytes)")
        size, count = integer("bytes", sizes[-1]), integer("count", sizes[0], 1) if is_queue else 1
        if (total := len(core.reserved) + count) > MAX_BUFFERS:
            message = f"InitBuffer makes {total} buffers, and a kernel may have {MAX_BUFFERS}; share some"
            if total > _MOST_MODELLED:
                core.fault(Rule.QUEUE, message)
            core.refuse(Rule.QUEUE, message)
        self._count_buffers(core, count)
        core.fill_queue(
            number := target._number(core), [self._reserve(core, size, target._memory) for _ in range(count)], is_queue
        )
        if is_queue:
            self._queues[number] = None
        if isinstance(target, TQueBind):
            core.queued[target._position] += core.buffers_of(number)
        return True

    def init_buf_pool(self, pool: TBufPool, size: int, shared_with: TBufPool | None = None) -> bool:
        """Give a pool `size` bytes of its own, or the same bytes as another pool."""
        core, size = self._enter(), integer("size", size)
        if not isinstance(pool, TBufPool) or not isinstance(shared_with, TBufPool | None):
            raise UncannTypeError("init_buf_pool takes (pool, bytes) or (pool, bytes, other pool)")
        index = (
            self._reserve(core, size, memory_at(pool._position))
            if shared_with is None
            else shared_with._live_space(core)
        )
        if size > (room := core.buffer(index).stop - core.buffer(index).start):
            core.refuse(Rule.UB_OVERFLOW, f"a pool of {size} bytes cannot share one of {room}")
        if pool._capacity > MAX_POOL_BUFFERS:
            message = f"this TBufPool is declared for {pool._capacity} buffers; allowed: at most {MAX_POOL_BUFFERS}"
            core.refuse(Rule.QUEUE, message)
        pool._space, pool._size, pool._used, pool._count = (core, index), align_up(size, BLOCK), 0, 0
        if pool not in self._pools:
            self._pools.append(pool)
        return True

    def _check_returned(self, core: Core) -> None:
        for queue in self._queues:
            check_returned(core, queue)
        for pool in self._pools:
            pool._check_returned(core)

    def _release(self, core: Core) -> None:
        for pool in self._pools:
            pool._release(core)
        self._queues, self._pools = {}, []

    def _count_buffers(self, core: Core, count: int) -> None:
        """Only a pool has a limit of its own."""

    def _enter(self) -> Core:
        raise NotImplementedError

    def _reserve(self, core: Core, size: int, memory: Memory) -> int:
        raise NotImplementedError


class TBufPool(_Allocator):
    """Part of UB that is handed out by itself, so that the stages of a kernel can use it in turn."""

    def __init__(self, position: TPosition = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        """It can hand out `buf_id_size` buffers between resets."""
        super().__init__()
        self._position, self._capacity = position, integer("buf_id_size", buf_id_size)
        self._space: tuple[Core, int] | None = None
        self._buffers: list[int] = []
        self._size = self._used = self._count = 0

    def reset(self) -> None:
        """Wait for all pipes and take back the pool's buffers."""
        core = self._enter()
        self._check_returned(core)
        core.drain(0)
        self._release(core)

    def _release(self, core: Core) -> None:
        super()._release(core)
        for buffer in self._buffers:
            core.release_buffer(buffer)
        self._buffers, self._used, self._count = [], 0, 0

    def _enter(self) -> Core:
        core = enter()
        if self._space is not None and self._space[0] is not core:
            TBufPool.__init__(self, self._position, self._capacity)  # it is another block's
        return core

    def _count_buffers(self, core: Core, count: int) -> None:
        self._count += count
        if self._count > self._capacity:
            core.refuse(
                Rule.QUEUE,
                f"InitBuffer makes {self._count} buffers, and this TBufPool has {self._capacity}; "
                f"raise its bufIDSize, the argument after the position, to at most {MAX_POOL_BUFFERS}",
            )

    def _live_space(self, core: Core) -> int:
        if self._space is None or self._space[0] is not core or not core.buffer(self._space[1]).is_live:
            core.fault(Rule.QUEUE, "this TBufPool has no space; call InitBufPool for it first")
        return self._space[1]

    def _reserve(self, core: Core, size: int, memory: Memory) -> int:
        space = core.buffer(self._live_space(core))
        if memory != space.memory:
            core.fault(Rule.QUEUE, f"this TBufPool is in {Memory(space.memory).name}, and the buffer in {memory.name}")
        core.require_fit()
        start, self._used = space.start + self._used, self._used + align_up(min(size, _FARTHEST), BLOCK)
        if self._used > self._size:
            core.refuse(
                Rule.UB_OVERFLOW,
                f"the pool's buffers need {self._used} bytes, and it has {self._size}; "
                f"enlarge it at {core.at(space.site)}",
            )
        self._buffers.append(core.add_buffer(start, space.start + self._used, False, memory))
        return self._buffers[-1]


def _number_of(event: HardEvent) -> int:
    if not isinstance(event, HardEvent):
        raise UncannTypeError(f"'event' is {event!r}; allowed: a HardEvent")
    return EVENTS.index(event)


class TPipe(_Allocator):
    """A kernel has one at a time."""

    def __init__(self) -> None:
        super().__init__()
        core = enter()
        if core.tpipe is not None:
            core.fault(Rule.QUEUE, f"the TPipe from {core.at(core.tpipe._site)} is still live; share it, or Destroy it")
        core.tpipe, self._site = self, core.site

    def alloc_event_id(self, event: HardEvent) -> int:
        """Reserve an id until `release_event_id`."""
        return self._enter().fetch_event(_number_of(event), True)

    def release_event_id(self, event: HardEvent, event_id: int) -> None:
        self._enter().release_event(_number_of(event), event_id)

    def fetch_event_id(self, event: HardEvent) -> int:
        """An id that neither the kernel nor a queue holds. It is not reserved, so a second call gives the same one."""
        return self._enter().fetch_event(_number_of(event), False)

    def reset(self) -> None:
        """Wait for all pipes and take back every buffer and id."""
        core = self._enter()
        core.require_fit()
        self._check_returned(core)
        core.drain(0)
        core.release_buffers()
        core.reserved.clear()
        core.used_in.clear()
        self._release(core)

    def destroy(self) -> None:
        self.reset()
        enter().tpipe = None

    def _enter(self) -> Core:
        core = enter()
        if core.tpipe is not self:
            core.fault(Rule.QUEUE, f"the TPipe from {core.at(self._site)} is no longer live; make a new one")
        return core

    def _reserve(self, core: Core, size: int, memory: Memory) -> int:
        return reserve(core, size, memory)


class LocalMemAllocator:
    """Hands out a memory in order, for a kernel that has no TPipe."""

    def __init__(self, address: int = 0, position: TPosition = TPosition.VECCALC) -> None:
        self._address, self._position = integer("address", address), position

    def alloc(self, dtype: Any, size: int) -> LocalTensor:
        tensor = LocalTensor(dtype, self._position, self._address, size)
        self._address += align_up(size * tensor.dtype.bits // 8, BLOCK)
        return tensor
