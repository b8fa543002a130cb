"""Allocations. Each has a gap behind it, and its address is not reused soon."""

import bisect
import mmap
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncann.acl import addresses, calls, repeats
from uncann.acl.calls import Misuse
from uncann.acl.written import Written
from uncann.backends._launcher import address_of
from uncann.base.sizes import BLOCK, Bytes, align_up
from uncann.base.socs import DEVICE_BYTES
from uncann.diagnostics.findings import Rule
from uncann.diagnostics.source_lines import Place, locate

CPU_DEBUG = -1  # the device that GmAlloc takes its memory from
_GAP = 64 << 10  # so that an overrun does not land in a neighbour and look valid
# A freed block keeps its address, and a large one no memory, until this many more have been freed.
_QUARANTINE_BLOCKS = 1024
_QUARANTINE_BYTES = 4 << 30


@dataclass(eq=False, slots=True)
class Block:
    address: int
    size: int
    reserved: int  # with the padding
    device: int | None  # None for page-locked host memory
    origin: Place
    mapping: mmap.mmap
    raw: Bytes  # its bytes, and the gap
    written: Written  # of host memory: by copies
    # For memory on a card; see access.py.
    range: addresses.Range | None
    shift: int  # from its address to its bytes
    has_moved: bool = False
    users: int = 0
    freed_at: Place | None = None
    pending: dict[Any, Any] = field(default_factory=dict)  # the queued work that uses it; see ordering.py
    is_virtual: bool = False  # a part of a reservation; see virtual_memory.py
    # A PyTorch storage. Programs copy such memory without having written it, and pass views of it to kernels.
    is_tensor: bool = False
    since: int = 0  # the latest work's number when it became another tensor's
    left_by: str = ""  # the kernel that has written only a part of a tensor

    @property
    def is_on_card(self) -> bool:
        """GmAlloc's memory is the host's too."""
        return self.range is not None

    @property
    def fate(self) -> str:
        """To follow its name, once it is dead."""
        if self.freed_at is None:
            return ""
        return f", {'with no memory mapped there since' if self.is_virtual else 'freed at'} {locate(self.freed_at)}"

    def __str__(self) -> str:
        if self.is_virtual:
            return f"{self.size} {'' if self.freed_at else 'mapped '}bytes of the range from {locate(self.origin)}"
        return f"the {self.size} bytes from {locate(self.origin)}"


_blocks: dict[int, Block] = {}
_starts: list[int] = []  # sorted
_quarantine: deque[Block] = deque()
_used: dict[int | None, int] = {}
_quarantined_bytes = 0


def live() -> list[Block]:
    return [block for block in _blocks.values() if block.freed_at is None]


def quarantined() -> list[Block]:
    return list(_quarantine)


def bytes_used(device: int) -> int:
    return _used.get(device, 0)


def mapped(size: int) -> mmap.mmap:
    """Zeros, with the gap behind them."""
    mapping = addresses.mapped(size + _GAP)
    if size >= 2 * addresses.HUGE_PAGE:
        addresses.prefer_huge_pages(mapping)
    return mapping


def _require_free(device: int | None, count: int, asked: int) -> None:
    if device is not None and bytes_used(device) + count > DEVICE_BYTES:
        raise MemoryError(f"{asked} bytes were asked for, and the device has {DEVICE_BYTES - bytes_used(device)} free")


def take(device: int | None, count: int) -> None:
    """Count so many more of the device's bytes as used, or fewer."""
    _require_free(device, count, count)
    _used[device] = _used.get(device, 0) + count


def replace(old: Iterable[Block], new: Iterable[Block]) -> None:
    """Change what `find` knows."""
    for block in old:
        del _blocks[block.address], _starts[bisect.bisect_left(_starts, block.address)]
    for block in new:
        _blocks[block.address] = block
        bisect.insort(_starts, block.address)


def allocate(size: int, device: int | None, padding: int = BLOCK) -> Block:
    """As on the card, a device's block is rounded up to 32 bytes and has `padding` more."""
    reserved = size if device is None else align_up(size, BLOCK) + padding
    _require_free(device, reserved, size)
    mapping = mapped(reserved)
    raw = np.frombuffer(mapping, np.uint8)
    closed = None if device in (None, CPU_DEBUG) else addresses.reserve(len(raw))
    address = closed.address if closed else address_of(raw)
    shift = address_of(raw) - address
    block = Block(address, size, reserved, device, calls.place, mapping, raw, Written(size), closed, shift)
    replace([], [block])
    take(device, reserved)
    return block


def release(block: Block) -> None:
    global _quarantined_bytes
    block.freed_at = calls.place
    take(block.device, -block.reserved)
    repeats.forget()
    if block.has_moved and block.range:
        block.mapping.madvise(mmap.MADV_DONTNEED, block.range.offset, block.reserved)
    elif block.size > mmap.PAGESIZE:
        block.mapping.madvise(mmap.MADV_DONTNEED)
    _quarantine.append(block)
    _quarantined_bytes += block.size
    while len(_quarantine) > _QUARANTINE_BLOCKS or (_quarantined_bytes > _QUARANTINE_BYTES and len(_quarantine) > 1):
        oldest = _quarantine.popleft()
        _quarantined_bytes -= oldest.size
        replace([oldest], [])


def find(address: int) -> Block | None:
    """The block, live or lately freed, that the address is in or just past."""
    position = bisect.bisect_right(_starts, address)
    block = _blocks[_starts[position - 1]] if position else None
    return block if block is not None and address < block.address + len(block.raw) else None


def require_live(name: str, block: Block) -> None:
    if block.freed_at is not None:
        remedy = "call aclrtMapMem first" if block.is_virtual else "free them later"
        raise Misuse(Rule.USE_AFTER_FREE, f"{name!r} points into {block}{block.fate}; {remedy}")


def require_room(name: str, block: Block, address: int, count: int) -> None:
    if (room := block.address + block.size - address) < count:
        raise Misuse(
            Rule.OUT_OF_BOUNDS,
            f"{name!r} needs {count} bytes, but its memory has {max(room, 0)} from that address on ({block}); "
            "check the size, the dtype, the strides and the offset",
        )


def on_device(name: str, address: int, count: int) -> Block:
    """The device allocation that holds `count` bytes from `address`."""
    block = _blocks.get(address) or find(address)
    if block is None or block.device is None:
        raise Misuse(
            Rule.OUT_OF_BOUNDS,
            f"{name!r} is {address:#x}, a host pointer and not device memory; allowed: memory from aclrtMalloc",
        )
    if block.freed_at is not None or address + count > block.address + block.size:
        require_live(name, block)
        require_room(name, block, address, count)
    return block
