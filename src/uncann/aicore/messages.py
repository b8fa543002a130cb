"""The words for what the native core finds. It calls each function by its name, with numbers."""

from typing import NoReturn

from uncann.aicore.budget import note_shared_scratch, report_overflow
from uncann.aicore.core import Core
from uncann.aicore.queues import route
from uncann.aicore.sides import leave_out
from uncann.aicore.state import POSITIONS
from uncann.aicore.tables import NAMES, ROWS
from uncann.aicore.tainted import lose_track
from uncann.base.errors import UncannValueError
from uncann.base.pipes import CUBE_PIPES, MTE3, HardEvent, Memory, Pipe, event_ids
from uncann.base.sizes import BLOCK
from uncann.diagnostics.findings import Rule, Severity

_CACHE_LINE = 64
_QUEUE_CALLS = {-2: "AllocTensor", -3: "EnQue", -4: "DeQue", -5: "FreeTensor", -6: "FreeAllEvent"}


def _verb(writes: int) -> str:
    return ("reads", "writes", "leads to")[writes]


def _event(source: int, target: int) -> str:
    return HardEvent((Pipe(source), Pipe(target))).name


def too_long(core: Core) -> NoReturn:
    core.fault(Rule.TIMEOUT, "this launch has issued 2^31 instructions, which is the model's limit; split it")


# UB


def overflow(core: Core, site: int) -> None:
    report_overflow(core, core.launch.site_of(site))


def no_scratch(core: Core, size: int) -> None:
    row = ROWS[core.name_id]
    if core.used > core.soc.ub_bytes:
        return  # that is reported already
    if row and row.is_library:
        report_overflow(core, core.site, size, "pass a temporary buffer, or ")
    else:
        note_shared_scratch(core, size)


def unaligned(core: Core, position: int, alignment: int, label: int) -> None:
    tensor = core.operand(position)
    if tensor.address in core.unaligned:
        return  # the same mistake, wherever the tensor goes next
    name, is_advice = core.launch.table.objects[label]
    if not is_advice:
        core.unaligned.add(tensor.address)
    (core.warn if is_advice else core.refuse)(
        Rule.UNALIGNED,
        f"{core.name}'s {name} starts {tensor.address - core.buffer(tensor._index).start} "
        f"bytes into its buffer, {tensor.address % alignment} past a multiple of {alignment}; make offsets and row "
        f"pitches multiples of {alignment * 8 // tensor.dtype.bits} {tensor.dtype} elements",
    )


def _in_buffer(core: Core, index: int, start: int, stop: int, writes: int) -> str:
    buffer = core.buffer(index)
    return (
        f"{core.name} {_verb(writes)} bytes {start - buffer.start} to {stop - buffer.start - 1} of the "
        f"{buffer.stop - buffer.start}-byte buffer from {core.at(buffer.site)}"
    )


def outside_local(core: Core, *access: int) -> NoReturn:
    outside = f"outside {Memory(core.buffer(access[0]).memory).name}"
    core.fault(Rule.OUT_OF_BOUNDS, f"{_in_buffer(core, *access)}, and so {outside}; check the count and the offset")


def scalar_in_cube(core: Core, index: int) -> NoReturn:
    core.fault(
        Rule.UNSUPPORTED, f"the scalar unit cannot reach {Memory(core.buffer(index).memory).name}; go through GM"
    )


def wrong_side(core: Core, name: int) -> None:
    leave_out(core, NAMES[name])


def overrun(core: Core, *access: int) -> None:
    core.warn(Rule.OUT_OF_BOUNDS, f"{_in_buffer(core, *access)}; check the count and the offset, or enlarge the buffer")


def no_buffer(core: Core) -> NoReturn:
    core.fault(Rule.QUEUE, "a LocalTensor here has no memory; take one from a queue or a TBuf first")


def narrow_element(core: Core, name: int) -> NoReturn:
    core.fault(Rule.UNSUPPORTED, f"{NAMES[name]} cannot address int4 elements; reinterpret them as uint8")


def used_after_free(core: Core, freed: int) -> None:
    core.warn(Rule.QUEUE, f"{core.name} uses a tensor that was freed at {core.at(freed)}; free it after its last use")


# Vector registers


def missing_barrier(core: Core, store: int, writes: int) -> None:
    kind = "VEC_STORE" if writes else "VEC_LOAD"
    core.warn(
        Rule.RACE,
        f"{core.name} {_verb(writes)} bytes that the store at {core.at(store)} may not have written yet, unless the "
        f"compiler orders the two; put LocalMemBar<MemType::VEC_STORE, MemType::{kind}>() between them",
    )


def never_flushed(core: Core, site: int, name: int) -> None:
    message = (
        f"{NAMES[name]} keeps the bytes past the last 32 in its unaligned register, and they never reach UB; call "
        "StoreUnAlignPost after the last of a row of such stores"
    )
    core.report(Rule.TRUNCATED_COPY, Severity.ERROR, message, core.launch.site_of(site), tag="unflushed")


def not_prepared(core: Core) -> None:
    message = f"{core.name} takes its first bytes from an unaligned register that nothing has loaded"
    core.error(Rule.UNINITIALIZED, f"{message}; call LoadUnAlignPre first")


# GM


def _past_array(core: Core, index: int, start: int, stop: int, writes: int) -> str:
    allocation = core.launch.allocation(index)
    outside = (start, min(stop, 0)) if start < 0 else (max(start, allocation.size), stop)
    count = allocation.size // allocation.dtype.size
    size = f"{count} {allocation.unit}{'s' * (count != 1)}"
    return f"{core.name} {_verb(writes)} {allocation.describe(*outside)}, which has {size}"


def outside_global(core: Core, *access: int) -> NoReturn:
    remedy = "check the offset, and shorten the last tile to what is left"
    core.fault(Rule.OUT_OF_BOUNDS, f"{_past_array(core, *access)}; {remedy}")


def in_padding(core: Core, *access: int) -> None:
    remedy = "that is within aclrtMalloc's padding, but DataCopyPad is exact"
    core.warn(Rule.OUT_OF_BOUNDS, f"{_past_array(core, *access)}; {remedy}")


def past_length(core: Core, index: int, start: int, stop: int, writes: int) -> None:
    past = core.launch.allocation(index).describe(start, stop)
    core.warn(Rule.OUT_OF_BOUNDS, f"{core.name} {_verb(writes)} {past}, past the tensor's declared length; enlarge it")


def read_only(core: Core, index: int) -> NoReturn:
    allocation = core.launch.allocation(index)
    what = "an input of the operator" if allocation.use.name == "INPUT" else "read-only"
    core.fault(Rule.OUT_OF_BOUNDS, f"{core.name} writes to {allocation.name!r}, which is {what}; write elsewhere")


def polling(core: Core, index: int, start: int) -> NoReturn:
    core.fault(
        Rule.DEADLOCK,
        f"{core.name} keeps reading {core.launch.allocation(index).describe(start, start + 1)} in a loop that changes "
        "nothing; the model runs one core at a time, so wait for other cores with SyncAll",
    )


# Races


def _race(core: Core, place: str, writes: int, pipe: int, number: int, wrote: int, is_same: bool) -> None:
    """This instruction is not ordered after an earlier one of its own block."""
    earlier, other = core.launch.issued(number), Pipe(pipe)
    if other is core.pipe is MTE3 and writes and wrote and not is_same:
        remedy = "check the offset, or if it is meant to overwrite that, put PipeBarrier<PIPE_MTE3> between them"
    elif not core.is_cube and other in CUBE_PIPES:
        remedy = "wait for the product first, with a synchronous call or WaitIterateAll"
    elif not core.is_cube and core.pipe in CUBE_PIPES:
        remedy = f"set and wait for {other.name}_S before the product starts"
    elif other is core.pipe:
        remedy = f"put PipeBarrier<PIPE_{other.name}> between them"
    else:
        remedy = f"pass the tensor through a queue, or set and wait for {other.name}_{core.pipe.name} between them"
    core.report(
        Rule.RACE,
        Severity.WARNING if is_same else Severity.ERROR,
        f"{core.name} on {core.pipe.name} {_verb(writes)} {place} while {earlier.name} on {other.name} "
        f"({core.at(earlier.site)}) may still be {'writing' if wrote else 'reading'} there"
        f"{', though both write the same bytes' if is_same else ''}; {remedy}",
        tag=earlier.site,
    )


def local_race(core: Core, start: int, stop: int, writes: int, pipe: int, number: int, wrote: int, same: int) -> None:
    observer = core.launch.observer
    is_same = bool(same) and (observer is None or observer.is_always_same(core, None, start, stop))
    memory = Memory(start // Memory.L1.base)
    _race(
        core,
        f"{memory.name} bytes {start - memory.base} to {stop - memory.base - 1}",
        writes,
        pipe,
        number,
        wrote,
        is_same,
    )


def global_race(
    core: Core, index: int, start: int, stop: int, writes: int, pipe: int, number: int, wrote: int, same: int
) -> None:
    place, other = core.launch.allocation(index).describe(start, stop), core.launch.issued(number)
    if other.block == core.block:
        _race(core, place, writes, pipe, number, wrote, bool(same))
        return
    both_write, blocks = writes and wrote, core.launch.blocks
    is_peer = other.block in blocks.peers(core.block)
    order = "put SyncAll between them" if is_peer else "put CrossCoreSetFlag and CrossCoreWaitFlag between them"
    core.report(
        Rule.CORE_OVERLAP if both_write else Rule.RACE,
        Severity.WARNING if same else Severity.ERROR,
        f"{core.title} {_verb(writes)} {place}, which {blocks.name_of(other.block)} {_verb(wrote)} "
        f"({core.at(other.site)}){' to the same effect' if same else ''}, in no fixed order; "
        f"{'give each block a range of its own' if both_write else order}",
        tag=other.site,
    )


def cache_race(core: Core, index: int, start: int, stop: int, write: int, reads: int, is_unflushed: int) -> None:
    if is_unflushed:
        problem = "is still in the writer's scalar cache; call DataCacheCleanAndInvalid after the write"
    else:
        problem = "is newer than this core's scalar cache; call DataCacheCleanAndInvalid before the read"
    written, place = core.at(core.launch.issued(write).site), core.launch.allocation(index).describe(start, stop)
    core.error(Rule.RACE, f"{core.name} {_verb(not reads)} {place}, whose value from {written} {problem}")


def shared_line(core: Core, index: int, at: int, rival: int, is_both_scalar: int) -> None:
    core.error(
        Rule.CORE_OVERLAP,
        f"blocks {rival} and {core.block} both {'SetValue' if is_both_scalar else 'write'} in the {_CACHE_LINE}-byte "
        f"cache line of {core.launch.allocation(index).describe(at, at + 1)}, and SetValue writes the whole line back; "
        f"split at multiples of {_CACHE_LINE} bytes, or write with DataCopyPad",
    )


# Flags


def blocked_pipe(core: Core, source: int, target: int, number: int, site: int) -> NoReturn:
    flag = f"<{_event(source, target)}>({number})"
    core.fault(
        Rule.DEADLOCK,
        f"WaitFlag{flag} blocks {Pipe(target).name} for good: that flag is not set; put SetFlag{flag} before it, also "
        "for the first pass of a loop",
        site=core.launch.site_of(site),
    )


def flag_set_twice(core: Core, source: int, target: int, number: int, site: int) -> None:
    core.refuse(
        Rule.FLAG,
        f"SetFlag<{_event(source, target)}>({number}) is set again while still set from {core.at(site)}, and a flag "
        "is one bit; wait for it first, or use another id",
    )


def reserved_event(core: Core, name: int, number: int) -> None:
    core.warn(Rule.FLAG, f"{NAMES[name]} uses id {number}, which the system reserves; use FetchEventID")


def event_clash(core: Core, source: int, target: int, number: int, set_at: int) -> None:
    """At the SetFlag, which came first if `set_at` is its line."""
    site = core.site if set_at < 0 else core.launch.site_of(set_at)
    holder = (
        "a queue holds that id"
        if set_at < 0
        else f"a queue takes that id ({core.site.seen_from(site)}) while it is set"
    )
    message = f"SetFlag<{_event(source, target)}>({number}) may be lost or end the wrong wait, since {holder}"
    core.report(Rule.FLAG, Severity.WARNING, f"{message}; take the id from AllocEventID", site, tag="clash")


def no_event(core: Core, source: int, target: int) -> NoReturn:
    core.fault(
        Rule.FLAG, f"all {event_ids(core.soc)} ids of {_event(source, target)} are allocated; call ReleaseEventID"
    )


def stray_release(core: Core, number: int) -> None:
    core.warn(Rule.FLAG, f"ReleaseEventID gives back id {number}, which AllocEventID did not give; drop it")


# Queues


def no_buffers(core: Core, call: int) -> NoReturn:
    what = (
        f"{_QUEUE_CALLS[call]} is called on a queue with no buffers"
        if call in _QUEUE_CALLS
        else "Get is called on a TBuf with no buffer"
    )
    core.fault(Rule.QUEUE, f"{what}; call InitBuffer for it first")


def no_route(core: Core, source: int, target: int) -> None:
    route(POSITIONS[source % len(POSITIONS)], POSITIONS[target % len(POSITIONS)])


def too_many_events(core: Core, total: int, position: int) -> None:
    core.crowded.setdefault(position, (core.site, total))


def no_idle_buffer(core: Core, queue: int) -> NoReturn:
    buffers = list(map(core.buffer, core.buffers_of(queue)))
    holders = "; ".join(
        f"allocated at {core.at(buffer.holder)}"
        + (f" and waiting in the queue since {core.at(buffer.queued_at)}" if buffer.queued_at >= 0 else "")
        for buffer in buffers
    )
    core.fault(
        Rule.DEADLOCK,
        f"AllocTensor waits for good: none of the queue's {len(buffers)} buffer(s) is free ({holders}); "
        f"call FreeTensor first, or give InitBuffer ({core.at(buffers[0].site)}) more buffers",
    )


def queue_full(core: Core, depth: int, site: int) -> None:
    core.error(
        Rule.QUEUE,
        f"EnQue returns false: the queue's depth is {depth}, and the tensor from {core.at(site)} still waits in it; "
        "DeQue first, or declare a greater depth",
    )


def queue_empty(core: Core) -> NoReturn:
    core.fault(Rule.QUEUE, "DeQue finds the queue empty; each DeQue needs an EnQue on this queue before it")


def _wrong_tensor(core: Core, call: int, problem: str) -> NoReturn:
    core.fault(Rule.QUEUE, f"{_QUEUE_CALLS[call]} is given a tensor that {problem}")


def foreign_tensor(core: Core, call: int, site: int) -> NoReturn:
    _wrong_tensor(core, call, f"belongs to the buffer from {core.at(site)}; use the queue that allocated it")


def freed_elsewhere(core: Core, site: int) -> None:
    core.warn(
        Rule.QUEUE,
        f"FreeTensor is given a tensor of the queue from {core.at(site)}, and frees it there; use the queue that "
        "allocated it",
    )


def freed_tensor(core: Core, call: int, site: int) -> NoReturn:
    _wrong_tensor(core, call, f"was already freed at {core.at(site)}; allocate a new one")


def freed_twice(core: Core, site: int) -> None:
    core.refuse(Rule.QUEUE, f"FreeTensor is given a tensor that was already freed at {core.at(site)}; drop this call")


def queued_tensor(core: Core, call: int, site: int) -> NoReturn:
    _wrong_tensor(core, call, f"is in the queue since {core.at(site)}; DeQue it first")


def bad_size(core: Core, size: int, offset: int) -> NoReturn:
    raise UncannValueError(f"'size' is {size} and 'offset' is {offset}; allowed: 0 or more, within UB")


def unaligned_offset(core: Core, offset: int) -> None:
    core.refuse(Rule.UNALIGNED, f"GetWithOffset's offset is {offset} bytes; make it a multiple of {BLOCK}")


def past_buffer(core: Core, index: int, end: int) -> None:
    buffer = core.buffer(index)
    core.warn(
        Rule.OUT_OF_BOUNDS,
        f"the tensor ends at byte {end - buffer.start} of a {buffer.stop - buffer.start}-byte TBuf; "
        f"enlarge it at {core.at(buffer.site)}",
    )


# A C++ kernel's numbers and pointers


def lost_track(core: Core, taint: int, site: int) -> None:
    current, core.site_id = core.site_id, site
    lose_track(core, taint, "used in a scalar")
    core.site_id = current


def not_instrumented(core: Core) -> None:
    core.warn(
        Rule.UNSUPPORTED,
        "what goes through this pointer or reference cannot be checked, since the compiler was not asked to announce "
        "it; build the kernel with bisheng, `uncann run` or CMake's tikicpulib",
    )
