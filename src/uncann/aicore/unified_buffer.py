"""A core's unified buffer (UB): real bytes, and for each of them a doubt and its last accesses."""

import linecache
from dataclasses import dataclass, field

import numpy as np

from uncann.aicore.core import Core
from uncann.aicore.data import BLOCK, POISON, Bytes, Data, Doubts, Region, align_up
from uncann.aicore.findings import Rule, Site
from uncann.aicore.pipes import PIPES, Mark, Pipe, V
from uncann.base.dtypes import DType

MAX_BUFFERS = 64


@dataclass(eq=False)
class Buffer:
    """One stretch of UB that a kernel has set aside."""

    start: int
    stop: int
    site: Site
    dtype: DType | None = None  # of the first tensor in it
    # For a queue's buffers:
    holder: Site | None = None  # the AllocTensor that has it
    lease: int = 0  # counts its uses, so that a tensor from an earlier one is recognised
    released: tuple[Mark, Site] | None = None
    stale: int = 0  # the doubt of what an earlier use left
    written: dict[Site, tuple[int, Region]] = field(default_factory=dict)  # each line's last write, and its lease
    is_queued: bool = False
    is_live: bool = True


class UnifiedBuffer:
    """Blocks use it one after another. Old instruction numbers are in every new block's clock, so they stay."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.raw = np.empty(size, np.uint8)
        self.doubts = np.empty(size, np.int32)
        self._origins = np.empty(0, np.int64)
        # By [writes][pipe]: each byte's last such instruction, and the last one for any byte.
        self._history = [[np.zeros(size, np.int32) for _ in PIPES] for _ in range(2)]
        self._newest = [[0] * len(PIPES) for _ in range(2)]
        self._touched: list[tuple[bool, Region]] = []
        self.buffers: list[Buffer] = []
        self.used = self.most_used = 0
        self._overflow: Site | None = None

    def start_block(self, core: Core) -> None:
        self.raw.fill(POISON)
        self._origins = np.zeros(self.size if core.tracer else 0, np.int64)
        self.doubts.fill(core.findings.doubt(Rule.UNINITIALIZED, core.site, "UB that no buffer covers"))
        self.release_all()

    def release_all(self) -> None:
        for buffer in self.buffers:
            buffer.is_live = False
        self.buffers, self.used, self._overflow = [], 0, None

    def reserve(self, core: Core, size: int, start: int | None = None) -> Buffer:
        """An overflow is reported at the first instruction, by when the whole budget is known."""
        start = self.used if start is None else start
        buffer = Buffer(start, start + align_up(size, BLOCK), core.site)
        if buffer.stop > self.used:
            fresh = core.findings.doubt(Rule.UNINITIALIZED, core.site, "a buffer that was never written")
            self.doubts[max(start, self.used) : buffer.stop] = fresh
            self.used, self.most_used = buffer.stop, max(self.most_used, buffer.stop)
        self.buffers.append(buffer)
        if self.used > self.size and self._overflow is None:
            self._overflow = core.site
        return buffer

    def require_fit(self, core: Core) -> None:
        if self._overflow is not None:
            self._report_overflow(core, self._overflow, 0, "")

    def require_scratch(self, core: Core, size: int, remedy: str) -> None:
        """Some instructions work in the UB that no buffer has taken."""
        if self.used + size > self.size and Rule.UB_OVERFLOW not in core.findings.ignored:
            self._report_overflow(core, core.site, size, remedy)

    def _report_overflow(self, core: Core, site: Site, scratch: int, remedy: str) -> None:
        groups: dict[tuple[Site, int], list[Buffer]] = {}
        for buffer in self.buffers:
            groups.setdefault((buffer.site, buffer.stop - buffer.start), []).append(buffer)
        lines = [
            f"{len(group) * size:>8} = {len(group)} x {size:<7} {where.seen_from(site)}: "
            + linecache.getline(*where).strip()
            for (where, size), group in groups.items()
        ]
        if scratch:
            lines.append(f"{scratch:>8} for {core.name}'s scratch")

        (where, size), group = max(groups.items(), key=lambda item: item[0][1])
        dtype = next((buffer.dtype for buffer in group if buffer.dtype), None)

        def tile(fixed: int) -> str:
            fitting = size * (self.size - scratch - fixed) // (self.used - fixed) // BLOCK * BLOCK
            return f"{fitting} bytes" + (f" ({fitting // dtype.size} {dtype} elements)" if dtype else "")

        # Which buffers follow the tile cannot be known. Those of a queue's size very likely do.
        tiled = {size} | {each.stop - each.start for each in self.buffers if each.is_queued}
        fixed = sum(each.stop - each.start for each in self.buffers if each.stop - each.start not in tiled)
        if 0 < fixed < min(self.size - scratch, self.used) and tile(fixed) != tile(0):
            advice = f"the largest tile ({where.seen_from(site)}) fits at {tile(fixed)} if the other {fixed} bytes of "
            advice += f"TBuf stay, and at {tile(0)} if they shrink alike"
        else:
            advice = f"shrink every buffer alike until the largest tile ({where.seen_from(site)}) is {tile(0)}"
        core.fault(
            Rule.UB_OVERFLOW,
            f"the buffers{f' and the scratch of {core.name}' * bool(scratch)} need {self.used + scratch} bytes, and "
            f"{core.soc.name} has {self.size}; {remedy}{advice}",
            site=site,
            detail="\n".join(lines),
        )

    def distrust(self, start: int, stop: int, doubt: int) -> None:
        """Doubt the bytes in a range, leaving any worse doubt in place."""
        doubts = self.doubts[start:stop]
        np.maximum(doubts, doubt, out=doubts)

    def blame(self, start: int, stop: int, doubt: int) -> None:
        self.doubts[start:stop] = doubt

    def read(self, core: Core, buffer: Buffer, region: Region) -> Data:
        """The result may be a view, which holds only until the next write."""
        if region.start == region.stop:
            return Data(self.raw[:0])
        doubts, raw = self.doubts, self.raw
        if not (buffer.start <= region.start and region.stop <= buffer.stop):
            # Lanes from outside are garbage whatever happens there, so they cannot race.
            outside, doubt = self._overrun(core, buffer, region, "reads")
            self.check_order(core, Region.pieces(region.addresses()[~outside], 1), False)
            held: Doubts | None = np.where(outside, np.int32(doubt), doubts[region.where])
        else:
            self.check_order(core, region, False)
            held = doubts[region.where]
            held = held if np.count_nonzero(held) else None
        return Data(
            raw[region.where], held, core.tracer.note_read(core, self._origins[region.where]) if core.tracer else None
        )

    def write(self, core: Core, buffer: Buffer, region: Region, data: Data) -> None:
        if region.start == region.stop:
            return
        doubts = data.doubts
        if region.start < buffer.start or buffer.stop < region.stop:
            outside, doubt = self._overrun(core, buffer, region, "writes")
            doubts = np.where(outside, np.int32(doubt), data.all_doubts())
        self.check_order(core, region, True, data)
        if core.tracer:
            core.tracer.check_write(core, data)
            self._origins[region.where] = 0 if data.origins is None else data.origins
        self.raw[region.where] = data.raw
        self.doubts[region.where] = 0 if doubts is None else doubts
        if buffer.is_queued and region.stop - region.start == len(data.raw):
            self._notice_short_tile(core, buffer, region)

    def _notice_short_tile(self, core: Core, buffer: Buffer, region: Region) -> None:
        """Where a line writes less than it did for the last tile, what is left is that tile's and not a constant."""
        lease, earlier = buffer.written.get(core.site, (buffer.lease, region))
        buffer.written[core.site] = (buffer.lease, region)
        if lease != buffer.lease and earlier.start == region.start and region.stop < earlier.stop:
            left = self.doubts[region.stop : earlier.stop]
            left[left == buffer.stale] = core.findings.doubt(Rule.UNINITIALIZED, core.site, "an earlier, longer tile")

    def sound_bytes(self, start: int, stop: int) -> Bytes | None:
        """A copy of them, with no access recorded."""
        return None if stop > self.size or self.doubts[start:stop].any() else self.raw[start:stop].copy()

    def record(self, pipe: Pipe, number: int) -> None:
        """Enter an instruction's accesses once it is over, so that it does not race with itself."""
        for writes, region in self._touched:
            self._history[writes][pipe][region.where] = self._newest[writes][pipe] = number
        self._touched.clear()

    def _overrun(self, core: Core, buffer: Buffer, region: Region, verb: str) -> tuple[np.ndarray, int]:
        what = (
            f"{core.name} {verb} bytes {region.start - buffer.start} to {region.stop - buffer.start - 1} of the "
            f"{buffer.stop - buffer.start}-byte buffer from {core.at(buffer.site)}"
        )
        if region.start < 0 or region.stop > self.size:
            core.fault(Rule.OUT_OF_BOUNDS, f"{what}, and so outside UB; check the count and the offset")
        core.warn(Rule.OUT_OF_BOUNDS, f"{what}; check the count and the offset, or enlarge the buffer")
        addresses = region.addresses()
        outside = (addresses < buffer.start) | (addresses >= buffer.stop)
        return outside, core.findings.doubt(Rule.OUT_OF_BOUNDS, core.site, "bytes outside the buffer")

    def check_order(self, core: Core, region: Region, writing: bool, written: Data | None = None) -> None:
        # The compiler orders V with V, and that wait costs no time.
        settled = V if core.pipe is V and core.shared.auto_sync else None
        for wrote in (True, False) if writing else (True,):
            for other in PIPES:
                known = core.known[other]
                if self._newest[wrote][other] <= known or other is settled:
                    continue
                history = self._history[wrote][other][region.where]
                if not history.size or (number := int(history.max())) <= known or core.compiler_orders(other):
                    continue
                clash = history > known
                same = written is not None and wrote and (self.raw[region.where] == written.raw)[clash].all()
                addresses = region.addresses()[clash]
                if same and written is not None and core.tracer:
                    same = core.tracer.is_always_same(self._origins[addresses], written.taken(clash))
                core.race(f"UB bytes {addresses.min()} to {addresses.max()}", writing, other, number, wrote, bool(same))
        self._touched.append((writing, region))
