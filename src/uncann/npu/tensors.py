"""The allocator under torch_npu. Each tensor's storage is one allocation, with its own bounds.

As with torch_npu's own cache, freeing waits for nothing, and the memory stays in reach until it is used again.
The usual EXEC_NPU_CMD relies on that: it drops its workspace before the launch.
"""

from collections import deque

from uncann.acl import allocations, calls, captures, faults, models, ordering
from uncann.acl.allocations import Block
from uncann.acl.written import Written
from uncann.base.sizes import BLOCK
from uncann.npu import statistics

_MOST_SPARES, _MOST_SPARE_BYTES = 2048, 256 << 20
_Kind = tuple[int, int, int | None]  # the size, the device and the stream

_in_use: dict[int, tuple[Block, _Kind]] = {}
_freed: deque[int] = deque()
_on_other_streams: set[int] = set()  # by Tensor.record_stream
_captured: dict[int, captures.Capture] = {}  # a graph keeps the tensors that were made for it
_kept: list[tuple[Block, captures.Capture]] = []
_spares: dict[_Kind, list[Block]] = {}
_by_age: dict[Block, _Kind] = {}
_spare_bytes = 0


def allocate(size: int, device: int, stream: int | None) -> int:
    global _spare_bytes
    if _freed:
        collect(size)
    kind = size, device, stream
    if captures.active or not (spares := _spares.get(kind)):
        block = _new(size, device)
    else:
        block = spares.pop()
        del _by_age[block]
        _spare_bytes -= size
        block.origin, block.written, block.left_by, block.since = calls.place, Written(size), "", ordering.latest()
    _in_use[block.address] = block, kind
    statistics.count(device, size, 1)
    return block.address


def _new(size: int, device: int) -> Block:
    faults.watch()
    try:
        block = allocations.allocate(size, device, BLOCK)
    except MemoryError:
        empty_cache()
        block = allocations.allocate(size, device, BLOCK)
    block.is_tensor = True
    for capture in captures.active:
        _captured[block.address] = capture
    return block


def free(address: int) -> int:
    """It only takes note, since the garbage collector may call it in the middle of anything."""
    _freed.append(address)
    return 0


def record_stream(address: int | None) -> None:
    if address in _in_use:
        _on_other_streams.add(address)


def collect(wanted: int = 0) -> None:
    """Take back what has been freed. A card could give a new tensor of `wanted` bytes any of it that is as large."""
    global _spare_bytes
    while _freed:
        block, kind = _in_use.pop(address := _freed.popleft())
        statistics.count(kind[1], block.size, -1)
        if address in _captured:
            _kept.append((block, _captured.pop(address)))
            _release_kept()
        elif address in _on_other_streams:
            _on_other_streams.remove(address)
            _release(block)
        else:
            if 0 < wanted < block.size:
                block.written = Written(block.size)
            _spares.setdefault(kind, []).append(block)
            _by_age[block] = kind
            _spare_bytes += block.size
    while len(_by_age) > _MOST_SPARES or (_spare_bytes > _MOST_SPARE_BYTES and len(_by_age) > 2):
        _release_oldest()


def _release_oldest() -> None:
    global _spare_bytes
    kind = _by_age.pop(block := next(iter(_by_age)))
    _spare_bytes -= block.size
    _spares[kind].remove(block)
    if not _spares[kind]:
        del _spares[kind]
    _release(block)


def _release(block: Block) -> None:
    ordering.run_all()
    allocations.release(block)


def _release_kept() -> None:
    """Graphs are made one after another, so the oldest is the one to look at."""
    while _kept and not models.exists(_kept[0][1]):
        _release(_kept.pop(0)[0])


def empty_cache() -> None:
    """As torch_npu's own does, it waits for the device."""
    with calls.lock:
        for stream in ordering.busy_streams():
            ordering.finish(stream.clock)
        collect()
        _kept.sort(key=lambda kept: models.exists(kept[1]))
        _release_kept()
        while _by_age:
            _release_oldest()
        _spares.clear()
