"""Address space for device pointers. The host cannot read or write it, as with a card's."""

import contextlib
import mmap
import weakref
from typing import NamedTuple

import numpy as np

from uncann.backends._launcher import address_of, set_access, watch_range
from uncann.base.sizes import align_up

HUGE_PAGE = 2 << 20
# Small ranges share a mapping, since a process may have only some 65,000 of them.
_SHARED_BYTES = 32 << 20
_NO_RESERVE = 0x4000  # MAP_NORESERVE


class Range(NamedTuple):
    mapping: mmap.mmap
    offset: int
    address: int


_free: Range | None = None  # the rest of the latest shared mapping


def mapped(size: int, *, is_sparse: bool = False) -> mmap.mmap:
    """Zeros. Little of a sparse mapping is ever used, so it may be larger than the machine's memory."""
    try:
        mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | (_NO_RESERVE if is_sparse else 0))
    except (OSError, OverflowError):
        raise MemoryError(f"this machine cannot give {size} bytes") from None
    return mapping


def prefer_huge_pages(mapping: mmap.mmap) -> None:
    with contextlib.suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)


def _closed(size: int, is_sparse: bool = False) -> Range:
    mapping = mapped(size, is_sparse=is_sparse)
    address = address_of(np.frombuffer(mapping, np.uint8))
    set_access(address, size, False)
    watch_range(address, size)
    weakref.finalize(mapping, watch_range, address, 0).atexit = False
    return Range(mapping, 0, address)


def after(start: Range, count: int) -> Range:
    return Range(start.mapping, start.offset + count, start.address + count)


def reserve(size: int, *, is_sparse: bool = False) -> Range:
    """Whole pages, which stay reserved while their mapping lives."""
    global _free
    size = align_up(size, mmap.PAGESIZE)
    if size >= HUGE_PAGE:
        own = _closed(size + HUGE_PAGE, is_sparse)
        prefer_huge_pages(own.mapping)
        return after(own, -own.address % HUGE_PAGE)
    if _free is None or _free.offset + size > _SHARED_BYTES:
        _free = _closed(_SHARED_BYTES)
    taken, _free = _free, after(_free, size)
    return taken
