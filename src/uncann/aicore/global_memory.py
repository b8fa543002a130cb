"""Global memory (GM): the caller's own arrays, each with the padding that aclrtMalloc would reserve."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from uncann.aicore.core import Core
from uncann.aicore.data import BLOCK, Bytes, Data, Doubts, align_up, worst_of
from uncann.aicore.findings import Rule, Severity, Site
from uncann.aicore.history import Access, Cell, History, last_write, with_access
from uncann.aicore.pipes import S
from uncann.backends.cpu._launcher import address_of
from uncann.base.dtypes import DType

CACHE_LINE = 64
# Cores run one at a time, so a loop that waits for another core's write would never end.
_POLLING_LIMIT = 50_000


class Use(Enum):
    ARGUMENT = auto()  # of a raw launch: nothing is known of it
    INPUT = auto()
    OUTPUT = auto()
    WORKSPACE = auto()


@dataclass(eq=False)
class Allocation:
    name: str
    raw: Bytes
    dtype: DType
    shape: tuple[int, ...]
    use: Use
    last_write: Site | None = None
    was_read_back: bool = False

    def __post_init__(self) -> None:
        self.size = len(self.raw)
        self.reserved = align_up(self.size, BLOCK) + BLOCK
        self.address = address_of(self.raw)  # arrays that overlap share their history through it

    def describe(self, start: int, stop: int) -> str:
        first, last = start // self.dtype.size, (stop - 1) // self.dtype.size
        text = f"element {first}" if first == last else f"elements {first} to {last}"
        if len(self.shape) > 1 and (width := self.shape[-1]) > 1 and last - first >= width:
            text += f" (rows {first // width} to {last // width})"
        return f"{text} of {self.name!r}"


class GlobalMemory:
    def __init__(self) -> None:
        self.history = History()
        self.dropped: list[tuple[Allocation, int, int, Site]] = []  # the tails of truncated copies
        # The scalar unit's data cache, by (address of the allocation, line).
        self._dirty: dict[tuple[int, int], Access] = {}
        self._cached: dict[int, dict[tuple[int, int], int]] = {}  # for each block: the instruction that filled it
        self._polled, self._polls = (0, 0), 0

    def read(self, core: Core, allocation: Allocation, start: int, size: int, limit: int | None) -> Data:
        stop = self._check_bounds(core, allocation, start, size, limit, "reads")
        self._notice_polling(core, allocation, start)
        doubts = self._enter(core, allocation, start, stop, "read", None)
        data = Data(allocation.raw[start:stop], doubts)
        if stop - start == size:
            return data
        padding = core.findings.doubt(Rule.UNINITIALIZED, core.site, f"the padding behind {allocation.name!r}")
        return Data.joined([data, Data.garbage(size - (stop - start), padding)])

    def write(
        self, core: Core, allocation: Allocation, start: int, data: Data, limit: int | None, kind: str = "write"
    ) -> None:
        """For an atomic `kind`, `data` is already combined with what `peek` gave."""
        stop = self._check_bounds(core, allocation, start, len(data.raw), limit, "writes")
        if stop == start:
            return
        if not allocation.raw.flags.writeable:
            what = "an input of the operator" if allocation.use is Use.INPUT else "read-only"
            core.fault(
                Rule.OUT_OF_BOUNDS, f"{core.name} writes to {allocation.name!r}, which is {what}; write elsewhere"
            )
        data = data.taken(slice(stop - start))
        self._enter(core, allocation, start, stop, kind, data, may_be_slack=limit is not None and stop > limit)
        allocation.raw[start:stop] = data.raw
        allocation.last_write, self._polls = core.site, 0

    def peek(self, allocation: Allocation, start: int, size: int) -> Bytes:
        """Bytes for an atomic operation to combine with, and zeros outside the array."""
        old = np.zeros(size, np.uint8)
        inside = allocation.raw[max(start, 0) : max(start + size, 0)]
        old[: len(inside)] = inside
        return old

    def clean_cache(self, core: Core, line: tuple[int, int] | None) -> None:
        """Write back and forget one line of the core's cache, or all of them."""
        cached = self._cached.get(core.block, {})
        for each in list(cached) if line is None else [line]:
            cached.pop(each, None)
            if each in self._dirty and self._dirty[each].block == core.block:
                del self._dirty[each]

    def end_block(self, core: Core) -> None:
        self._cached.pop(core.block, None)

    def _check_bounds(
        self, core: Core, allocation: Allocation, start: int, size: int, limit: int | None, verb: str
    ) -> int:
        """Where the access leaves the array, or its own end."""
        stop = start + size
        if start < 0 or stop > allocation.size:
            outside = (start, min(stop, 0)) if start < 0 else (max(start, allocation.size), stop)
            count = allocation.size // allocation.dtype.size
            what = f"{core.name} {verb} {allocation.describe(*outside)}, which has {count} elements"
            if start < 0 or stop > allocation.reserved:
                core.fault(Rule.OUT_OF_BOUNDS, f"{what}; check the offset, and shorten the last tile to what is left")
            core.warn(Rule.OUT_OF_BOUNDS, f"{what}; that is within aclrtMalloc's padding, but DataCopyPad is exact")
        elif limit is not None and stop > limit:
            past = allocation.describe(max(start, limit), stop)
            core.warn(Rule.OUT_OF_BOUNDS, f"{core.name} {verb} {past}, past the tensor's declared length; enlarge it")
        return max(start, min(stop, allocation.size))

    def _notice_polling(self, core: Core, allocation: Allocation, start: int) -> None:
        place = (core.block, allocation.address + start)
        self._polls = self._polls + 1 if place == self._polled else 0
        self._polled = place
        if self._polls >= _POLLING_LIMIT:
            core.fault(
                Rule.DEADLOCK,
                f"{core.name} has read {allocation.describe(start, start + 1)} {self._polls} times with no write in "
                "between; the model runs one core at a time, so wait for other cores with SyncAll",
            )

    def _enter(
        self,
        core: Core,
        allocation: Allocation,
        start: int,
        stop: int,
        kind: str,
        data: Data | None,
        may_be_slack: bool = False,
    ) -> Doubts | None:
        """Check an access against the earlier ones and record it. Gives the doubts of the bytes before it."""
        base, doubts = allocation.address, None
        access = Access(kind, core.number, core.block, core.shared.epoch, core.pipe, base + start, None, may_be_slack)
        for low, high, cell in self.history.cells(base + start, base + stop):
            part = slice(low - access.start, high - access.start)
            for earlier in cell:
                self._check_pair(core, allocation, access, earlier, (low - base, high - base), data and data.raw[part])
            if kind != "write" and (held := self._doubts_in(core, allocation, cell, low, high)) is not None:
                doubts = np.zeros(stop - start, np.int32) if doubts is None else doubts
                doubts[part] = held
        if data is not None:
            worst = worst_of(doubts, data.doubts)
            access.doubts = None if worst is None else worst.copy()
        if core.pipe is S and start < stop:
            self._use_cache(core, allocation, access, start)
        self.history.update(base + start, base + stop, partial(with_access, access=access), merge=kind == "write")
        return doubts

    def _doubts_in(self, core: Core, allocation: Allocation, cell: Cell, low: int, high: int) -> Doubts | int | None:
        write = last_write(cell)
        if write is not None:
            allocation.was_read_back |= core.atomic is None
            return write.doubts_in(low, high)
        if allocation.use in (Use.OUTPUT, Use.WORKSPACE):
            return core.findings.doubt(Rule.UNINITIALIZED, core.site, f"{allocation.name!r} before it was written")
        return None

    def _check_pair(
        self,
        core: Core,
        allocation: Allocation,
        access: Access,
        earlier: Access,
        span: tuple[int, int],
        new: Bytes | None,
    ) -> None:
        if access.kind == earlier.kind != "write" or earlier.number == access.number:
            return  # reads get along, and so do atomic operations of one kind
        writing, wrote = access.kind != "read", earlier.kind != "read"
        if earlier.block == access.block:
            unordered = earlier.number > core.known[earlier.pipe] and not core.compiler_orders(earlier.pipe)
        else:
            unordered = earlier.epoch == access.epoch
        if not unordered:
            if wrote and not writing:
                self._check_coherence(core, allocation, earlier, span)
            return
        same = access.kind == earlier.kind and bool((allocation.raw[span[0] : span[1]] == new).all())
        place = allocation.describe(*span)
        if earlier.block == access.block:
            core.race(place, writing, earlier.pipe, earlier.number, wrote, same)
            return
        other = core.shared.issued[earlier.number]
        both_write = writing and wrote
        core.findings.add(
            Rule.CORE_OVERLAP if both_write else Rule.RACE,
            Severity.WARNING if same else Severity.ERROR,
            core.site,
            f"block {core.block} {'writes' if writing else 'reads'} {place}, which block {other.block} "
            f"{'writes' if wrote else 'reads'} ({core.at(other.site)}){' with the same bytes' * same}, in no fixed "
            f"order; {'give each block a range of its own' if both_write else 'put SyncAll between them'}",
            tag=other.site,
        )

    def _check_coherence(self, core: Core, allocation: Allocation, write: Access, span: tuple[int, int]) -> None:
        """A read that is ordered after a write can still miss it, if a scalar cache lies between them."""
        line = (allocation.address, span[0] // CACHE_LINE)
        if write.pipe is S and core.pipe is S and write.block == core.block:
            return
        if write.pipe is S and line in self._dirty and self._dirty[line].block == write.block:
            problem = "is still in the writer's scalar cache; call DataCacheCleanAndInvalid after the write"
        elif core.pipe is S and self._cached.get(core.block, {}).get(line, write.number) < write.number:
            problem = "is newer than this core's scalar cache; call DataCacheCleanAndInvalid before the read"
        else:
            return
        written = core.at(core.shared.issued[write.number].site)
        core.error(Rule.RACE, f"{core.name} reads {allocation.describe(*span)}, whose value from {written} {problem}")

    def _use_cache(self, core: Core, allocation: Allocation, access: Access, start: int) -> None:
        line = (allocation.address, start // CACHE_LINE)
        self._cached.setdefault(core.block, {}).setdefault(line, access.number)
        if access.kind == "read":
            return
        other = self._dirty.get(line)
        if other is not None and other.block != core.block:
            core.error(
                Rule.CORE_OVERLAP,
                f"blocks {other.block} and {core.block} both SetValue in the {CACHE_LINE}-byte cache line of "
                f"{allocation.describe(start, start + 1)}, and each writes the whole line back; split at multiples "
                f"of {CACHE_LINE} bytes, or write with DataCopyPad",
            )
        self._dirty[line] = access
