"""Device and host memory, and copies between them. A pointer is a real address in this process."""

import bisect
import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncann.acl import devices
from uncann.acl.calls import entry_point, is_null, member, null_and_status, unsigned
from uncann.acl.constants import aclrtMemcpyKind, aclrtMemMallocPolicy
from uncann.backends.cpu._launcher import address_of
from uncann.base.errors import UncannError
from uncann.base.status import ACL_SUCCESS

_ALIGNMENT = 512  # what kernels may assume of a pointer argument
_Kind, _Policy = aclrtMemcpyKind, aclrtMemMallocPolicy

# Whether the source and the destination are on a device. ACL_MEMCPY_DEFAULT leaves both open.
_SIDES = {
    _Kind.ACL_MEMCPY_HOST_TO_HOST: (False, False),
    _Kind.ACL_MEMCPY_HOST_TO_DEVICE: (False, True),
    _Kind.ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE: (False, True),
    _Kind.ACL_MEMCPY_DEVICE_TO_HOST: (True, False),
    _Kind.ACL_MEMCPY_DEVICE_TO_DEVICE: (True, True),
    _Kind.ACL_MEMCPY_INNER_DEVICE_TO_DEVICE: (True, True),
    _Kind.ACL_MEMCPY_INTER_DEVICE_TO_DEVICE: (True, True),
}


class Block(NamedTuple):
    """Memory that stays valid for as long as this is held, so queued work survives an early free."""

    address: int
    size: int
    on_device: bool
    owner: object


_blocks: dict[int, Block] = {}
_starts: list[int] = []  # sorted


def _allocate(size: int, *, on_device: bool) -> int:
    if size == 0:
        raise UncannError("'size' is 0; allowed: 1 or more bytes")
    # As on the card, the size is rounded up to 32 bytes and 32 more are reserved.
    reserved = -(-size // 32) * 32 + 32
    try:
        storage = np.empty(reserved + _ALIGNMENT, np.uint8)
    except ValueError:
        raise MemoryError(f"{size} bytes is more than any machine has") from None
    address = -(-address_of(storage) // _ALIGNMENT) * _ALIGNMENT
    _blocks[address] = Block(address, size, on_device, storage)
    bisect.insort(_starts, address)
    return address


def _release(name: str, pointer: int, *, on_device: bool) -> None:
    address = 0 if pointer is None else unsigned(name, pointer)
    if address not in _blocks or _blocks[address].on_device != on_device:
        source = "aclrtMalloc" if on_device else "aclrtMallocHost"
        raise UncannError(f"{name!r} is {address:#x}; allowed: an address from {source} that is not yet freed")
    del _blocks[address], _starts[bisect.bisect_left(_starts, address)]


def _block_at(address: int) -> Block | None:
    position = bisect.bisect_right(_starts, address)
    block = _blocks[_starts[position - 1]] if position else None
    return block if block and address <= block.address + block.size else None


def _require_room(name: str, block: Block, address: int, count: int) -> None:
    if (room := block.address + block.size - address) < count:
        raise UncannError(f"{name!r} needs {count} bytes, but its memory has {room} from that address on")


def device_block(name: str, address: int, count: int) -> Block:
    """The device allocation that holds `count` bytes from `address`."""
    block = _block_at(address)
    if block is None or not block.on_device:
        raise UncannError(f"{name!r} points to {address:#x}; allowed: memory from aclrtMalloc that is not yet freed")
    _require_room(name, block, address, count)
    return block


def _buffer_block(name: str, buffer: Any, *, writing: bool) -> Block:
    try:
        # An array is taken as it is, because the buffer protocol has no bfloat16.
        array = buffer if isinstance(buffer, np.ndarray) else np.frombuffer(buffer, np.uint8)
    except (TypeError, ValueError, BufferError):
        kind = type(buffer).__name__
        raise UncannError(f"{name!r} is of type {kind}; allowed: an address or a contiguous buffer") from None
    if not array.flags.c_contiguous or array.dtype.hasobject:
        raise UncannError(f"{name!r} is not a C-contiguous array of numbers")
    if writing and not array.flags.writeable:
        raise UncannError(f"{name!r} is read-only")
    return Block(address_of(array), array.nbytes, False, array)


def _side(name: str, pointer: Any, count: int, on_device: bool | None, *, writing: bool) -> tuple[int, Block]:
    if is_null(pointer):
        raise UncannError(f"{name!r} is null")
    if isinstance(pointer, int | np.integer):
        address = unsigned(name, pointer)
        # Other host memory is the caller's own, and nothing is known of its size.
        block = _block_at(address) or Block(address, count, False, None)
    else:
        block = _buffer_block(name, pointer, writing=writing)
        address = block.address
    if on_device is not None and block.on_device != on_device:
        seen = "device memory" if block.on_device else "not live device memory"
        raise UncannError(
            f"{name!r} ({address:#x}) is {seen}, but 'kind' says it is on the {'device' if on_device else 'host'}"
        )
    _require_room(name, block, address, count)
    return address, block


def _copy(dst: Any, destMax: int, src: Any, count: int, kind: int) -> Callable[[], object]:
    """Check a copy, and give the work that does it."""
    from_device, to_device = _SIDES.get(member("kind", kind, _Kind), (None, None))
    count = unsigned("count", count)
    if count > unsigned("destMax", destMax):
        raise UncannError(f"'count' is {count}; allowed: at most 'destMax', which is {destMax}")
    if count == 0:
        return lambda: None
    target = _side("dst", dst, count, to_device, writing=True)
    source = _side("src", src, count, from_device, writing=False)
    return lambda: ctypes.memmove(target[0], source[0], count)


@entry_point(null_and_status)
def aclrtMalloc(size: int, policy: int = _Policy.ACL_MEM_MALLOC_HUGE_FIRST) -> tuple[int | None, int]:
    """Device memory. Its contents are arbitrary."""
    devices.current_device()
    bandwidth = _Policy.ACL_MEM_TYPE_LOW_BAND_WIDTH | _Policy.ACL_MEM_TYPE_HIGH_BAND_WIDTH
    member("policy", unsigned("policy", policy) & ~bandwidth, _Policy)
    return _allocate(unsigned("size", size), on_device=True), ACL_SUCCESS


@entry_point()
def aclrtFree(devPtr: int) -> int:
    _release("devPtr", devPtr, on_device=True)
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtMallocHost(size: int) -> tuple[int | None, int]:
    return _allocate(unsigned("size", size), on_device=False), ACL_SUCCESS


@entry_point()
def aclrtFreeHost(hostPtr: int) -> int:
    _release("hostPtr", hostPtr, on_device=False)
    return ACL_SUCCESS


@entry_point()
def aclrtMemcpy(dst: Any, destMax: int, src: Any, count: int, kind: int) -> int:
    """Finish all queued work, then copy `count` bytes. A host side may be an array or any other buffer."""
    copy = _copy(dst, destMax, src, count, kind)
    devices.drain()
    copy()
    return ACL_SUCCESS


@entry_point()
def aclrtMemcpyAsync(dst: Any, destMax: int, src: Any, count: int, kind: int, stream: int | None) -> int:
    """Queue a copy. Both sides are read and written when the stream gets to it."""
    devices.submit(devices.stream_of(stream), _copy(dst, destMax, src, count, kind))
    return ACL_SUCCESS
