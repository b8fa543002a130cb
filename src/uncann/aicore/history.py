"""Who last touched each stretch of global memory. Its size follows the accesses, not the memory."""

import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from uncann.aicore.data import Doubts
from uncann.aicore.pipes import Pipe

ADDS_ZERO = "adds zero"  # an atomic operation that changes nothing, in any order
_PAGE_BITS = 16  # each page has its own short lists, so inserting stays quick after millions of accesses


@dataclass(eq=False, slots=True)
class Access:
    kind: str  # "read", "write", or an atomic operation
    number: int
    block: int
    epoch: int
    pipe: Pipe
    start: int
    slack_from: int  # where the length that the kernel declared ends
    doubts: Doubts | None = None  # of the bytes written from `start` on

    def doubts_in(self, start: int, stop: int) -> Doubts | None:
        """None if those bytes are sound."""
        part = None if self.doubts is None else self.doubts[start - self.start : stop - self.start]
        return part if part is not None and part.any() else None


Cell = tuple[Access, ...]


def last_write(cell: Cell) -> Access | None:
    return next((access for access in reversed(cell) if access.kind != "read"), None)


def with_access(cell: Cell, access: Access) -> Cell:
    """The accesses that a later one could still conflict with."""
    if access.kind == "write":
        return (access,)
    kept, has_foreign = [], False
    for earlier in cell:
        is_concurrent, is_own = earlier.epoch == access.epoch, earlier.block == access.block
        if earlier.kind != access.kind or (is_concurrent and is_own and earlier.pipe is not access.pipe):
            kept.append(earlier)
        elif is_concurrent and not is_own and not has_foreign:
            kept.append(earlier)  # one other core is enough to show a conflict
            has_foreign = True
    return (*kept, access)


class History:
    def __init__(self) -> None:
        # For each page: where each cell starts, then the page's end; and the cells.
        self._pages: dict[int, tuple[list[int], list[Cell]]] = {}

    def cells(self, start: int, stop: int) -> Iterator[tuple[int, int, Cell]]:
        while start < stop:
            page = start >> _PAGE_BITS
            edges, cells = self._pages.get(page) or _empty_page(page)
            at = bisect.bisect_right(edges, start) - 1
            while start < stop and at < len(cells):
                end = min(stop, edges[at + 1])
                yield start, end, cells[at]
                start, at = end, at + 1

    def update(self, start: int, stop: int, change: Callable[[Cell], Cell], *, merge: bool) -> None:
        """With `merge`, every cell in the range changes into the same one."""
        while start < stop:
            page = start >> _PAGE_BITS
            if page not in self._pages:
                self._pages[page] = _empty_page(page)
            edges, cells = self._pages[page]
            end = min(stop, edges[-1])
            first, last = _split(edges, cells, start), _split(edges, cells, end)
            if merge:
                del edges[first + 1 : last], cells[first + 1 : last]
                last = first + 1
            cells[first:last] = map(change, cells[first:last])
            start = end


def _empty_page(page: int) -> tuple[list[int], list[Cell]]:
    return [page << _PAGE_BITS, page + 1 << _PAGE_BITS], [()]


def _split(edges: list[int], cells: list[Cell], address: int) -> int:
    at = bisect.bisect_left(edges, address)
    if edges[at] != address:
        edges.insert(at, address)
        cells.insert(at, cells[at - 1])
    return at
