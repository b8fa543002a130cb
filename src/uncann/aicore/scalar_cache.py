"""The scalar unit's data cache. It writes whole lines back, late, and is coherent with nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from uncann.aicore.core import Core
from uncann.aicore.findings import Rule
from uncann.aicore.history import Access, History
from uncann.aicore.pipes import S

if TYPE_CHECKING:
    from uncann.aicore.global_memory import Allocation

CACHE_LINE = 64
Line = tuple[int, int]  # the allocation's address, and the line's number in it


def _lines(allocation: Allocation, start: int, stop: int) -> list[Line]:
    return [(allocation.address, line) for line in range(start // CACHE_LINE, (stop - 1) // CACHE_LINE + 1)]


class ScalarCaches:
    def __init__(self, history: History) -> None:
        self._history = history
        self._dirty: dict[Line, int] = {}  # the block that holds it
        self._filled: dict[int, dict[Line, int]] = {}  # for each block: the instruction that filled the line
        self._has_written = False

    def clean(self, core: Core, line: Line | None) -> None:
        """Write back and forget one line of the core's cache, or all of them."""
        filled = self._filled.get(core.block, {})
        for each in list(filled) if line is None else [line]:
            filled.pop(each, None)
            if self._dirty.get(each) == core.block:
                del self._dirty[each]

    def end_block(self, core: Core) -> None:
        self._filled.pop(core.block, None)

    def check_after_write(
        self, core: Core, allocation: Allocation, write: Access, start: int, stop: int, reads: bool
    ) -> None:
        """An access that is ordered after a write can still miss it, or be undone by it."""
        if write.pipe is S and core.pipe is S and write.block == core.block:
            return
        filled = self._filled.get(core.block, {}) if reads and core.pipe is S else {}
        lines = _lines(allocation, start, stop) if write.pipe is S or filled else []
        if write.pipe is S and any(self._dirty.get(line) == write.block for line in lines):
            problem = "is still in the writer's scalar cache; call DataCacheCleanAndInvalid after the write"
        elif any(filled.get(line, write.number) < write.number for line in lines):
            problem = "is newer than this core's scalar cache; call DataCacheCleanAndInvalid before the read"
        else:
            return
        written, place = core.at(core.shared.issued[write.number].site), allocation.describe(start, stop)
        core.error(
            Rule.RACE, f"{core.name} {'reads' if reads else 'writes'} {place}, whose value from {written} {problem}"
        )

    def use(self, core: Core, allocation: Allocation, start: int, stop: int, writes: bool) -> None:
        if core.pipe is S:
            filled, lines = self._filled.setdefault(core.block, {}), _lines(allocation, start, stop)
            filled.update({line: core.number for line in lines if line not in filled})
            self._has_written |= writes
        if not writes or not self._has_written:
            return
        # The lines in between are written whole, so another block's write there overlaps outright.
        for edge in {start, max(start, (stop - 1) // CACHE_LINE * CACHE_LINE)}:
            self._check_line(core, allocation, edge)
        if core.pipe is S:
            self._dirty.update(dict.fromkeys(lines, core.block))

    def _check_line(self, core: Core, allocation: Allocation, at: int) -> None:
        line = (allocation.address, at // CACHE_LINE)
        rival, both_scalar = self._dirty.get(line, core.block), core.pipe is S
        if rival == core.block:
            if both_scalar and line in self._dirty:
                return  # it was checked when this block first wrote there
            start = allocation.address + line[1] * CACHE_LINE
            stop = min(start + CACHE_LINE, allocation.address + allocation.size)
            for _, _, cell in self._history.cells(start, stop):
                for other in cell:
                    is_rival = other.kind != "read" and other.block != core.block and other.epoch == core.shared.epoch
                    is_rival = is_rival and other.number > core.seen.get(other.block, 0)
                    if is_rival and S in (other.pipe, core.pipe):
                        rival, both_scalar = other.block, other.pipe is core.pipe
        if rival != core.block:
            core.error(
                Rule.CORE_OVERLAP,
                f"blocks {rival} and {core.block} both {'SetValue' if both_scalar else 'write'} in the "
                f"{CACHE_LINE}-byte cache line of {allocation.describe(at, at + 1)}, and SetValue writes the whole "
                f"line back; split at multiples of {CACHE_LINE} bytes, or write with DataCopyPad",
            )
