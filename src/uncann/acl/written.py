"""Which bytes of an allocation something has written."""

import bisect
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from uncann.acl import repeats
from uncann.engine.operands import Operand

Mask = NDArray[np.bool_]
_REMEMBERED_VIEWS = 256


def lanes(mask: Mask, view: Operand) -> Mask:
    """A mask of bytes that starts at a view's first, as its elements, with their bytes on a last axis."""
    return np.ndarray((*view.shape, view.dtype.size), np.bool_, mask, 0, (*view.strides, 1))


class Written:
    """Ranges, and a flag for each byte once a write has had gaps. Positions count from the allocation's start."""

    __slots__ = ("_edges", "_flags", "_views", "is_whole", "size")

    def __init__(self, size: int) -> None:
        self.size, self.is_whole = size, False
        self._edges: list[int] = []  # the start and the stop of each range, in order
        self._flags: Mask | None = None
        self._views: set[Hashable] = set()  # known to be written, so that a loop over them stays quick

    @property
    def is_empty(self) -> bool:
        return not self._edges and self._flags is None

    def covers(self, start: int, stop: int, view: Operand | None = None) -> bool:
        """A quick test, which may say no to bytes that are written."""
        at = bisect.bisect_right(self._edges, start)
        if at % 2 and min(stop, self.size) <= self._edges[at]:
            return True
        return view is not None and _key(start, view) in self._views

    def add(self, start: int, stop: int, view: Operand | None = None) -> None:
        """With a view, only its elements."""
        if self.covers(start, stop, view):
            return
        if view is None:
            self._set(start, stop, True)
        else:
            lanes(self._flags_from(start), view)[...] = True
            self.remember(start, view)

    def add_where(self, start: int, mask: Mask) -> None:
        mask = mask[: max(self.size - start, 0)]
        if mask.all():
            self._set(start, start + len(mask), True)
        elif mask.any():
            self._flags_from(start)[: len(mask)] |= mask

    def add_from(self, other: "Written", start: int, at: int, count: int) -> None:
        """What is written of so many of the other's bytes from `start`, for these from `at`."""
        for low, high in zip(other._edges[::2], other._edges[1::2], strict=True):
            self._set(max(low, start) + at - start, min(high, start + count) + at - start, True)
        if other._flags is not None:
            self.add_where(at, other._flags[start : start + count])

    def remove(self, start: int, stop: int) -> None:
        repeats.forget()
        self._set(start, stop, False)
        self._views.clear()
        if self._flags is not None:
            self._flags[start:stop] = False

    def remember(self, start: int, view: Operand) -> None:
        if len(self._views) >= _REMEMBERED_VIEWS:
            self._views.clear()
        self._views.add(_key(start, view))

    def ranges(self) -> list[tuple[int, int]]:
        """Those that may hold written bytes."""
        edges = self._edges if self._flags is None else [0, self.size]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def gaps(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The ranges that may hold unwritten bytes."""
        stop = min(stop, self.size)
        first, last = bisect.bisect_right(self._edges, start), bisect.bisect_left(self._edges, stop)
        edges = [start] * (1 - first % 2) + self._edges[first:last] + [stop] * (1 - last % 2)
        return list(zip(edges[::2], edges[1::2], strict=True)) if start < stop else []

    def missing(self, start: int, stop: int) -> Mask | None:
        """A flag for each byte that is not written, or None if all are. The padding counts as written."""
        if not (gaps := self.gaps(start, stop)):
            return None
        mask = np.zeros(stop - start, np.bool_)
        for low, high in gaps:
            mask[low - start : high - start] = True if self._flags is None else ~self._flags[low:high]
        if mask.any():
            return mask
        self._set(start, stop, True)
        return None

    def _flags_from(self, start: int) -> Mask:
        if self._flags is None:
            self._flags = np.zeros(self.size, np.bool_)
        return self._flags[start:]

    def _set(self, start: int, stop: int, is_written: bool) -> None:
        if start >= (stop := min(stop, self.size)):
            return
        first, last = bisect.bisect_left(self._edges, start), bisect.bisect_right(self._edges, stop)
        self._edges[first:last] = [edge for edge, at in ((start, first), (stop, last)) if at % 2 != is_written]
        self.is_whole = self._edges == [0, self.size]
        if self.is_whole:
            self._flags = None


def _key(start: int, view: Operand) -> Hashable:
    return start, view.shape, view.strides, view.dtype.size
