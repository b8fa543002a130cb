"""The finding for buffers that do not fit their memory, with the budget and the tile that would."""

import linecache

from uncann.aicore import _core
from uncann.aicore.core import Core
from uncann.aicore.taint import POISON
from uncann.base.pipes import Memory
from uncann.base.sizes import BLOCK
from uncann.diagnostics.findings import Rule, Severity, Site
from uncann.isa.elements import DTYPES

_SHARED = "the buffers that reach into a basic call's scratch"


def report_overflow(core: Core, site: Site, scratch: int = 0, remedy: str = "", memory: Memory = Memory.UB) -> None:
    message, detail = _worded(core, site, scratch, remedy, memory)
    core.refuse(Rule.UB_OVERFLOW, message, site=site, detail=detail)


def note_shared_scratch(core: Core, scratch: int) -> None:
    """It is at the end of UB. Shipped kernels have buffers that reach into it, and never fill them that far."""
    kept = core.remembered.get(_SHARED)
    if kept is None or kept[1] < core.used:
        words = _worded(core, core.site, scratch, "", Memory.UB)
        core.remembered[_SHARED] = (core.soc.ub_bytes - scratch, core.used, core.site, *words)


def judge_shared_scratch(core: Core) -> None:
    """At the block's end, when the bytes show whether anything has written them."""
    if _SHARED in core.remembered:
        start, stop, site, message, detail = core.remembered[_SHARED]
        if set(core.peek(start, stop)[0]) != {POISON}:
            core.refuse(Rule.UB_OVERFLOW, message, site=site, detail=detail)
        else:
            message = message.replace("; ", f"; this run did not use the last {stop - start} of the buffers, but ", 1)
            core.report(Rule.UB_OVERFLOW, Severity.WARNING, message, site, detail=detail)


def _worded(core: Core, site: Site, scratch: int, remedy: str, memory: Memory) -> tuple[str, str]:
    buffers = [each for each in map(core.buffer, core.reserved) if each.memory == memory]
    used, room = core.used if memory is Memory.UB else core.used_in[memory], memory.size_on(core.soc)
    groups: dict[tuple[Site, int], list[_core.Buffer]] = {}
    for buffer in buffers:
        groups.setdefault((core.launch.site_of(buffer.site), buffer.stop - buffer.start), []).append(buffer)
    lines = [
        f"{len(group) * size:>8} = {len(group)} x {size:<7} {where.seen_from(site)}: "
        + linecache.getline(*where).strip()
        for (where, size), group in groups.items()
    ]
    if scratch:
        lines.append(f"{scratch:>8} for {core.name}'s scratch")

    (where, size), group = max(groups.items(), key=lambda item: item[0][1])
    dtype = next((DTYPES[buffer.type] for buffer in group if buffer.type >= 0), None)

    def tile(fixed: int) -> str:
        fitting = size * (room - scratch - fixed) // (used - fixed) // BLOCK * BLOCK
        return f"{fitting} bytes" + (f" ({fitting // dtype.size} {dtype} elements)" if dtype else "")

    # Which buffers follow the tile cannot be known. Those of a queue's size very likely do.
    tiled = {size} | {each.stop - each.start for each in buffers if each.is_queued}
    fixed = sum(each.stop - each.start for each in buffers if each.stop - each.start not in tiled)
    if 0 < fixed < min(room - scratch, used) and tile(fixed) != tile(0):
        advice = f"the largest tile ({where.seen_from(site)}) fits at {tile(fixed)} if the other {fixed} bytes of "
        advice += f"TBuf stay, and at {tile(0)} if they shrink alike"
    else:
        advice = f"shrink every buffer alike until the largest tile ({where.seen_from(site)}) is {tile(0)}"
    what = f"the buffers and the scratch of {core.name}" if scratch else "the buffers"
    what += "" if memory is Memory.UB else f" in {memory.name}"
    message = f"{what} need {used + scratch} bytes, and {core.soc.name} has {room}; {remedy}{advice}"
    return message, "\n".join(lines)
