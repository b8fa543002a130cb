"""A broken kernel for each rule, with its mended twin."""

import contextlib

import numpy as np
import pytest

from tests.aicore.cases import Cases
from tests.aicore.helpers import launch, load, queue, source_of, store, sync, ub
from uncann import ascendc as asc
from uncann.diagnostics.findings import Rule

F32, EVENT = asc.float32, asc.HardEvent
CASES = Cases()
case = CASES.add
TESTED_IN_CPP = {"assert", "device-cpp", "crash", "timeout", "use-after-free", "unsynchronized", "leak"}
TESTED_IN_CPP |= {"op-api", "graph"}


@case("ub-overflow", "need 200960 bytes, and Ascend910B3 has 196608")
def buffers_beyond_ub(x, y, broken):
    asc.get_tpipe_ptr().init_buffer(asc.TQue(asc.TPosition.VECIN), 2, 100_352 if broken else 98_176)  # <-
    store(y, load(x))


@case("ub-overflow", "the buffers and the scratch of Power need")
def no_room_for_the_scratch_of_pow(x, y, broken):
    count = 128 * 128 if broken else 96 * 96
    a, b, c = (ub(size=count) for _ in range(3))
    asc.duplicate(a, 2, count)
    asc.duplicate(b, 3, count)
    asc.power(c, a, b, count)  # <-
    store(y, c)


@case("ub-overflow", "8192 for Select's scratch")
def no_room_for_the_scratch_of_select(x, y, broken):
    size = (196608 - 288 - 8192 + 32 * broken) // 4
    a, mask, last = load(x), ub("uint8", 32), ub(size=size)
    asc.compare_scalar(mask, a, 5, asc.CMPMODE.LT, 64)
    asc.select(a, mask, a, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64)  # <-
    asc.duplicate(last[size - 8], 1, 8)
    store(y, a)


@case("ub-overflow", "this run did not use the last 32 of the buffers", "warning")
def an_unused_end_in_the_scratch_of_select(x, y, broken):
    a, mask, _ = load(x), ub("uint8", 32), ub("uint8", 196608 - 288 - 8192 + 32 * broken)
    asc.compare_scalar(mask, a, 5, asc.CMPMODE.LT, 64)
    asc.select(a, mask, a, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64)  # <-
    store(y, a)


@case("unaligned", "dst starts 4 bytes into its buffer")
def a_copy_to_element_1(x, y, broken):
    a = ub(size=128)[1 if broken else 8]
    asc.data_copy(a, x, 64)  # <-
    store(y, a)


@case("unaligned", "row pitches multiples of 8 float32")
def rows_of_16_bytes(x, y, broken):
    a, columns = load(x), 4 if broken else 8
    for row in range(0, 64, columns):
        asc.adds(a[row], a[row], row, columns)  # <-
    store(y, a)


@case("unaligned", "pitch of 16 bytes")
def a_broadcast_of_16_byte_rows(x, y, broken):
    a, b, columns = load(x), ub(), 4 if broken else 8
    asc.broadcast(b, a, (64 // columns, columns), (1, columns))  # <-
    store(y, b)


@case("unaligned", "partial repeat reach elements 64 to 71", size=128)
def a_short_compare(x, y, broken):
    a, mask = load(x, 128), ub("uint8", 32)
    asc.compare(mask, a, a, asc.CMPMODE.EQ, 72 if broken else 128)  # <-
    asc.select(a, mask, a, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, 72)
    store(y, a, 128)


@case("unaligned", "288 bytes, not a multiple of 256; round it up to 128", "warning")
def a_short_compare_whose_tail_is_not_used(x, y, broken):
    a, mask = load(x, 64, 128), ub("uint8", 32)
    asc.compare(mask, a, a, asc.CMPMODE.EQ, 72 if broken else 128)  # <-
    asc.select(a, mask, a, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, 72)
    store(y, a)


@case("out-of-bounds", "reads elements 64 to 95 of 'argument 0', which has 64")
def a_full_last_tile(x, y, broken):
    a = ub(size=96)
    for at in (0, 48):
        asc.data_copy(a[at], x[at], 48 if broken else min(48, 64 - at))  # <-
    store(y, a)


@case("out-of-bounds", "outside UB")
def past_the_end_of_ub(x, y, broken):
    a = load(x)
    asc.abs(a, a[49152 * broken], 64)  # <-
    store(y, a)


@case("out-of-bounds", "writes bytes 0 to 255 of the 128-byte buffer")
def an_overrun_into_live_data(x, y, broken):
    small, a = ub(size=32), load(x)
    asc.duplicate(small, 0, 64 if broken else 32)  # <-
    store(y, a)


@case("out-of-bounds", "reads bytes 0 to 255 of the 128-byte buffer", "warning")
def an_overrun_that_reaches_nothing(x, y, broken):
    small, a = load(x, 32), load(x)
    asc.abs(ub(), small, 64 if broken else 32)  # <-
    store(y, a)


@case("out-of-bounds", "within aclrtMalloc's padding", "warning", size=61)
def a_copy_rounded_up_into_the_padding(x, y, broken):
    a = load(x, 61, 72)
    if broken:
        asc.data_copy(y, a, 72)  # <-
    else:
        store(y, a, 61)


@case("out-of-bounds", "writes elements 61 to 79", size=61)
def a_copy_past_the_padding(x, y, broken):
    a = load(x, 61, 80)
    asc.data_copy_pad(y, a, asc.DataCopyExtParams(1, 4 * (80 if broken else 61)))  # <-


@case("out-of-bounds", "past the tensor's declared length", "warning")
def past_the_length_of_set_global_buffer(x, y, broken):
    source, a = asc.GlobalTensor(F32), ub()
    source.set_global_buffer(x, 32 if broken else 64)
    asc.data_copy(a, source, 64)  # <-
    store(y, a)


@case(
    "truncated-copy",
    "504 bytes, which the card rounds down to 480, dropping the last 6",
    size=126,
    also=["unwritten-output"],
)
def a_row_of_126_written_back(x, y, broken):
    a = load(x, 126)
    if broken:
        asc.data_copy(y, a, 126)  # <-
    else:
        store(y, a, 126)


@case("truncated-copy", "the elements that it dropped reach elements 48 to 49", size=50)
def bitwise_not_on_100_elements(x, y, broken):
    a = ub("int16", 128)
    if broken:
        asc.data_copy(a, x.reinterpret_cast(asc.int16), 100)  # <-
    else:
        asc.data_copy_pad(a, x.reinterpret_cast(asc.int16), asc.DataCopyExtParams(1, 200))
    sync("MTE2_V")
    asc.not_(a, a, 100)
    store(y.reinterpret_cast(asc.int16), a, 100)


@case("truncated-copy", "dropping the last 4", "warning", size=60)
def a_short_copy_whose_tail_is_written_by_hand(x, y, broken):
    a = load(x, 60)
    asc.data_copy(y, a, 60 if broken else 56)  # <-
    for at in range(56, 60):
        y.set_value(at, a.get_value(at))


@case("uninitialized", "elements 56 to 63 of 'argument 1' with data that comes from a buffer that was never written")
def lanes_that_nothing_computed(x, y, broken):
    a, b = load(x), ub()
    asc.exp(b, a, 56 if broken else 64)
    sync("V_MTE3")
    asc.data_copy(y, b, 64)  # <-


@case("uninitialized", "fills element 3 ")
def garbage_through_the_scalar_unit(x, y, broken):
    a = load(x, 3 if broken else 8)
    store(y, load(x))
    y.set_value(3, 2 * abs(a.get_value(3 + 8 * broken) - 1))  # <-


@case("uninitialized", "is tested or converted", "warning")
def a_branch_on_garbage(x, y, broken):
    a = load(x, 64, 96)
    if not a.get_value(70 if broken else 7) > 1000:  # <-
        store(y, a)


@case("uninitialized", "fills element 0 ", size=1)
def a_sum_over_the_padding(x, y, broken):
    a = ub()
    asc.data_copy_pad(a, x, asc.DataCopyExtParams(1, 4), asc.DataCopyPadExtParams(not broken, 0, 7, 0))
    sync("MTE2_V")
    asc.reduce_sum(a, a, a, 8)
    sync("V_MTE3")
    asc.data_copy_pad(y, a, asc.DataCopyExtParams(1, 4))  # <-


@case("uninitialized", "an earlier use of the buffer", "warning")
def what_a_reused_buffer_still_holds(x, y, broken):
    outputs = queue("VECOUT")
    for at in (0, 32):
        a = outputs.alloc_tensor(F32)
        if at == 0 or not broken:
            asc.duplicate(a, 1, 32)
        outputs.enque(a)
        asc.data_copy(y[at], outputs.deque(F32), 32)  # <-
        outputs.free_tensor(a)


@case("unwritten-output", "nothing writes 8 of 64 elements, the first being elements 56 to 63", "warning")
def a_raw_launch_that_leaves_a_gap(x, y, broken):
    asc.data_copy(y, load(x), 56 if broken else 64)  # <-


@case("race", "Abs on V reads UB bytes 0 to 255 while DataCopy on MTE2")
def computing_before_the_copy_has_landed(x, y, broken):
    a, b = ub(), ub()
    asc.data_copy(a, x, 64)
    sync("V_MTE2" if broken else "MTE2_V")
    asc.abs(b, a, 64)  # <-
    store(y, b)


@case("race", "may still be reading there; pass the tensor through a queue, or set and wait for MTE3_V")
def overwriting_what_is_still_being_copied_out(x, y, broken):
    a = ub()
    for at in (0, 32):
        asc.duplicate(a, at, 32)  # <-
        sync("V_MTE3")
        asc.data_copy(y[at], a, 32)
        if not broken:
            sync("MTE3_V")


@case("race", "MTE2_MTE3")
def copying_out_of_an_input_queue(x, y, broken):
    through = asc.TQue(asc.TPosition.VECIN) if broken else asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT)
    asc.get_tpipe_ptr().init_buffer(through, 1, 256)
    a = through.alloc_tensor(F32)
    asc.data_copy(a, x, 64)
    through.enque(a)
    asc.data_copy(y, through.deque(F32), 64)  # <-
    through.free_tensor(a)


@case("race", "put PipeBarrier<PIPE_V> between them", soc="Ascend910_93", auto_sync=False)
def a_barrier_on_a_skipped_branch(x, y, broken):
    a = ub()
    asc.duplicate(a, 1, 64)
    if not broken:
        asc.pipe_barrier(asc.PIPE_V)
    asc.add(a, a, a, 64)  # <-
    store(y, a)


@case("race", "set and wait for S_V", auto_sync=False)
def a_scalar_write_with_no_flag(x, y, broken):
    a, b = load(x), ub()
    a.set_value(5, 9)
    if not broken:
        sync("S_V")
    asc.abs(b, a, 64)  # <-
    store(y, b)


@case("race", "PipeBarrier<PIPE_MTE3>")
def two_copies_to_the_same_place(x, y, broken):
    a = load(x)
    asc.data_copy(y, a, 64)
    if not broken:
        asc.pipe_barrier(asc.PIPE_MTE3)
    asc.data_copy(y, a[8], 8)  # <-


@case("race", "though both write the same bytes", "warning")
def a_last_tile_moved_back_over_its_neighbour(x, y, broken):
    a = load(x)
    asc.data_copy(y, a, 48)
    at = 16 if broken else 48
    asc.data_copy(y[at], a[at], 64 - at)  # <-


@case("race", "put SyncAll between them", blocks=2)
def reading_another_cores_result(x, y, broken):
    block, a = asc.get_block_idx(), ub()
    if block == 0:
        store(y, load(x))
    if not broken:
        asc.sync_all()
    if block == 1:
        asc.data_copy(a, y, 64)  # <-


@case("race", "still in the writer's scalar cache")
def a_scalar_write_that_a_copy_misses(x, y, broken):
    store(y, load(x))
    y.set_value(0, 5)
    if not broken:
        asc.data_cache_clean_and_invalid(y, asc.CacheLine.SINGLE_CACHE_LINE)
    asc.data_copy(ub(), y, 64)  # <-


@case("race", "newer than this core's scalar cache")
def a_scalar_read_that_misses_a_copy(x, y, broken):
    y.get_value(1)
    store(y, load(x))
    if not broken:
        asc.data_cache_clean_and_invalid(y)
    y.get_value(2)  # <-


@case("core-overlap", "block 1 writes elements 30 to 31 of 'argument 1', which block 0 writes", blocks=2, size=62)
def a_copy_rounded_up_into_the_next_core(x, y, broken):
    block, a = asc.get_block_idx(), load(x, 32)
    asc.data_copy_pad(y[30 * block], a, asc.DataCopyExtParams(1, 4 * (32 if broken or block else 30)))  # <-


@case("core-overlap", "to the same effect", "warning", blocks=3)
def every_core_writes_the_same(x, y, broken):
    if broken or asc.get_block_idx() == 0:
        asc.data_copy(y, load(x), 64)  # <-


@case("core-overlap", "both SetValue in the 64-byte cache line", blocks=2, size=32)
def scalar_writes_that_share_a_line(x, y, broken):
    border = 15 if broken else 16
    for at in range(border) if asc.get_block_idx() == 0 else range(border, 32):
        y.set_value(at, at)  # <-


@case("deadlock", "none of the queue's 1 buffer(s) is free (allocated at line")
def a_buffer_that_is_never_freed(x, y, broken):
    inputs = queue("VECIN")
    for _ in range(2):
        a = inputs.alloc_tensor(F32)  # <-
        if not broken:
            inputs.free_tensor(a)


@case("deadlock", "WaitFlag<MTE3_MTE2>(1) blocks MTE2 for good")
def a_first_pass_with_no_flag(x, y, broken):
    if not broken:
        asc.set_flag(EVENT.MTE3_MTE2, 1)
    asc.wait_flag(asc.PIPE_MTE3, asc.PIPE_MTE2, 1)  # <-
    store(y, load(x))


@case("deadlock", "block 0 waits in SyncAll for block 2", blocks=4)
def a_core_that_leaves_before_sync_all(x, y, broken):
    if not (broken and asc.get_block_idx() == 2):
        asc.sync_all()  # <-


@case("deadlock", "block 1 waits in SyncAll for block 0", blocks=3)
def one_sync_all_too_many(x, y, broken):
    for _ in range(1 + (broken and asc.get_block_idx() == 1)):
        asc.sync_all()  # <-


@case("deadlock", "41 blocks, but only 40 run at once", blocks=41)
def sync_all_with_more_blocks_than_cores(x, y, broken):
    if broken:
        asc.sync_all()  # <-


@case("deadlock", "in a loop that changes nothing", blocks=2)
def spinning_on_global_memory(x, y, broken):
    while x.get_value(1) != (-1 if broken else 1):  # <-
        pass


@case("flag", "stays set and lets a wait in the next kernel through")
def a_flag_left_over(x, y, broken):
    asc.set_flag(EVENT.V_MTE2, 0)  # <-
    if not broken:
        asc.wait_flag(EVENT.V_MTE2, 0)


@case("flag", "is set again while still set")
def two_sets_with_one_fetched_id(x, y, broken):
    pipe = asc.get_tpipe_ptr()
    ids = [(pipe.fetch_event_id if broken else pipe.alloc_event_id)(EVENT.MTE2_V) for _ in range(2)]
    for number in ids:
        asc.set_flag(EVENT.MTE2_V, number)  # <-
    for number in ids:
        asc.wait_flag(EVENT.MTE2_V, number)
    for number in () if broken else ids:
        pipe.release_event_id(EVENT.MTE2_V, number)


@case("flag", "id is 4, and Ascend910A has 0 to 3", soc="Ascend910A")
def an_id_that_the_chip_lacks(x, y, broken):
    asc.set_flag(EVENT.V_S, 3 + broken)  # <-
    asc.wait_flag(EVENT.V_S, 3 + broken)


@case("queue", "DeQue finds the queue empty")
def deque_with_no_enque(x, y, broken):
    inputs = queue("VECIN")
    a = inputs.alloc_tensor(F32)
    if not broken:
        inputs.enque(a)
    inputs.free_tensor(inputs.deque(F32))  # <-


@case("queue", "the queue's depth is 1", also=["queue"])
def more_enques_than_the_depth(x, y, broken):
    inputs = queue("VECIN", 2, 1 if broken else 2)
    for _ in range(2):
        inputs.enque(inputs.alloc_tensor(F32))  # <-
    while inputs.has_tensor_in_que():
        inputs.free_tensor(inputs.deque(F32))


@case("queue", "was already freed")
def a_double_free(x, y, broken):
    inputs = queue("VECIN")
    a = inputs.alloc_tensor(F32)
    for _ in range(1 + broken):
        inputs.free_tensor(a)  # <-


@case("queue", "use the queue that allocated it")
def freeing_to_the_wrong_queue(x, y, broken):
    inputs, outputs = queue("VECIN"), queue("VECOUT")
    (outputs if broken else inputs).free_tensor(inputs.alloc_tensor(F32))  # <-


@case("queue", "and frees it there", "warning")
def freeing_through_a_queue_of_the_same_kind(x, y, broken):
    first, second = queue("VECIN"), queue("VECIN")
    for _ in range(2):
        (second if broken else first).free_tensor(first.alloc_tensor(F32))  # <-


@case("unsupported", "blockCount is 0", "warning")
def copies_of_no_blocks(x, y, broken):
    a, none = load(x), asc.DataCopyExtParams(0 if broken else 1, 12)
    for call, *given in (
        (asc.data_copy_pad, ub(), x, none, asc.DataCopyPadExtParams(True, 1, 1)),
        (asc.data_copy, ub(), a, asc.DataCopyParams(none.block_count, 1)),
        (asc.data_copy_pad, y, a, none),
    ):
        call(*given)  # <-
    asc.broadcast(ub(), a, (0, 8), (0, 1))


@case("queue", "uses a tensor that was freed", "warning")
def use_after_free(x, y, broken):
    inputs = queue("VECIN")
    a = inputs.alloc_tensor(F32)
    asc.duplicate(a, 1, 64)
    if broken:
        inputs.free_tensor(a)
    asc.abs(ub(), a, 64)  # <-
    if not broken:
        inputs.free_tensor(a)


@case("queue", "never freed", "warning")
def a_tensor_kept_to_the_end(x, y, broken):
    inputs = queue("VECIN")
    a = inputs.alloc_tensor(F32)  # <-
    if not broken:
        inputs.free_tensor(a)


@case("queue", "10 VECIN buffers are in use")
def more_queues_than_event_ids(x, y, broken):
    for inputs in [queue("VECIN", 2) for _ in range(5)]:
        for _ in range(2):
            inputs.free_tensor(inputs.alloc_tensor(F32))  # <-
        if not broken:
            inputs.free_all_event()


@case("queue", "this run is assumed not to take them all", "warning")
def more_queues_than_event_ids_but_half_used(x, y, broken):
    for inputs in [queue("VECIN", 2) for _ in range(4 + broken)]:
        inputs.free_tensor(inputs.alloc_tensor(F32))  # <-


@case("queue", "9 VECCALC buffers are in use", "warning")
def more_queues_than_event_ids_on_one_pipe(x, y, broken):
    for spare in [queue("VECCALC", 1) for _ in range(8 + broken)]:
        spare.free_tensor(spare.alloc_tensor(F32))  # <-


@case("queue", "is still live")
def a_second_tpipe(x, y, broken):
    if not broken:
        asc.get_tpipe_ptr().destroy()
    asc.TPipe()  # <-


@case("aliasing", "Silu's dst (UB bytes 0 to 255) overlaps its src")
def silu_in_place(x, y, broken):
    a = load(x)
    b = a if broken else ub()
    asc.silu(b, a, 64)  # <-
    store(y, b)


@case("aliasing", "over its source")
def a_widening_cast_from_below_the_upper_half(x, y, broken):
    wide = load(x, 64, 256)
    asc.duplicate(halves := wide.reinterpret_cast(asc.float16)[240 if broken else 256], 1, 256)
    asc.cast(wide, halves, asc.RoundMode.CAST_NONE, 256)  # <-
    store(y, wide)


@case("aliasing", "within one repeat")
def a_widening_cast_in_place(x, y, broken):
    halves = load(x).reinterpret_cast(asc.float16)
    wide = halves.reinterpret_cast(F32) if broken else ub()
    asc.cast(wide, halves, asc.RoundMode.CAST_NONE, 64)  # <-
    store(y, wide)


@case("aliasing", "a repeat reads what an earlier one wrote", size=192)
def a_destination_one_repeat_ahead(x, y, broken):
    a = load(x, 192)
    asc.adds(a[64 * broken], a[64 * (not broken)], 1, 128)  # <-
    store(y, a, 192)


@case("aliasing", "live bytes that Tanh's scratch overlaps reach elements 32 to 63")
def scratch_inside_a_live_buffer(x, y, broken):
    live, b = load(x, 64, 256), ub()
    asc.tanh(b, load(x), live[32 if broken else 64].reinterpret_cast(asc.uint8), 64)  # <-
    store(y, live)


@case("aliasing", "overlaps the live buffer at bytes 0 to 1023", "warning")
def a_tensor_placed_inside_another(x, y, broken):
    asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 0, 1024)
    asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 128 if broken else 1024, 512)  # <-


@case("unsupported", "Add takes no bfloat16 on Ascend910B3, only float16, float32, int16, int32")
def bfloat16_arithmetic(x, y, broken):
    a = load(x).reinterpret_cast(asc.bfloat16 if broken else asc.float16)
    asc.add(a, a, a, 128)  # <-


@case("unsupported", "no Cast from float32 to int8; go through float16")
def a_cast_that_does_not_exist(x, y, broken):
    asc.cast(ub("int8" if broken else "int16"), load(x), asc.RoundMode.CAST_RINT, 64)  # <-


@case("unsupported", "does not take CAST_NONE")
def a_cast_with_the_wrong_mode(x, y, broken):
    asc.cast(ub("bfloat16"), load(x), asc.RoundMode(not broken), 64)  # <-


@case("unsupported", "repeatTime is 256, and the instruction holds 0 to 255")
def too_many_repeats(x, y, broken):
    asc.duplicate(ub(size=256 * 64), 0, 64, 255 + broken, 1, 8)  # <-


@case("unsupported", "has only EQ for int32")
def an_ordered_compare_of_integers(x, y, broken):
    a = load(x).reinterpret_cast(asc.int32)
    asc.compare(ub("uint8", 32), a, a, asc.CMPMODE.LT if broken else asc.CMPMODE.EQ, 64)  # <-


@case("unsupported", "Ascend310P3 has no DataCopyPad", soc="Ascend310P3")
def a_padded_copy_on_an_older_chip(x, y, broken):
    copy, extent = (asc.data_copy_pad, asc.DataCopyParams(1, 256)) if broken else (asc.data_copy, 64)
    copy(ub(), x, extent)  # <-


@case("unsupported", "PipeBarrier<PIPE_S>")
def a_barrier_on_the_scalar_pipe(x, y, broken):
    asc.pipe_barrier(asc.PIPE_S if broken else asc.PIPE_V)  # <-


@case("deadlock", "in a loop that changes nothing", blocks=2)
def a_barrier_made_of_flags(x, y, broken):
    while broken and x.get_value(0) + x.get_value(16) < 100:  # <-
        pass


@case("uninitialized", "an earlier, longer tile", size=160)
def a_tail_that_keeps_the_last_tiles_results(x, y, broken):
    a, outputs = load(x, 128), queue("VECOUT", size=512)
    for at, count in ((0, 80), (80, 64 if broken else 80)):
        b = outputs.alloc_tensor(F32)
        asc.muls(b, a, 2, count)
        outputs.enque(b)
        asc.data_copy(y[at:], outputs.deque(F32), 80)  # <-
        outputs.free_tensor(b)


@case("uninitialized", "SetValue fills element 0", size=1, also=["uninitialized"])
def garbage_through_a_conversion(x, y, broken):
    value = float((ub() if broken else x).get_value(0))
    y.set_value(0, 2 * value + 1)  # <-


@case("core-overlap", "both SetValue in the 64-byte cache line", size=32, blocks=2)
def a_shared_line_that_is_cleaned(x, y, broken):
    for at in range(16):
        y.set_value(2 * at + asc.get_block_idx() if broken else at + 16 * asc.get_block_idx(), 1)  # <-
    asc.data_cache_clean_and_invalid(y)


@case("core-overlap", "both write in the 64-byte cache line", size=32, blocks=2)
def a_line_shared_with_a_copy(x, y, broken):
    split, a = 8 if broken else 16, load(x, 32)
    if asc.get_block_idx():
        asc.data_copy(y[split:], a, 32 - split)  # <-
    else:
        for at in range(split):
            y.set_value(at, 1)


@case("race", "still in the writer's scalar cache")
def a_copy_over_a_dirty_line(x, y, broken):
    y.set_value(0, 9)
    if not broken:
        asc.data_cache_clean_and_invalid(y)
    asc.data_copy(y, load(x), 64)  # <-


@case("truncated-copy", "only Fill writes elements 8 to 12", size=13)
def a_short_atomic_copy_onto_zeros(x, y, broken):
    asc.fill(y, 13, 0)
    a = load(x, 13)
    asc.set_atomic_add(F32)
    asc.data_copy(y, a, 13) if broken else store(y, a, 13)  # <-
    asc.set_atomic_none()


@case("aliasing", "a repeat reads what an earlier one wrote", size=320)
def a_chain_through_the_second_source(x, y, broken):
    a, b = load(x, 320), load(x, 320)
    asc.add(b[64] if broken else b, a, b, 64, 4, asc.BinaryRepeatParams())  # <-


@case("aliasing", "Gather writes UB bytes", size=128)
def a_gather_in_place(x, y, broken):
    a, offsets = load(x, 128), ub("uint32", 128)
    asc.duplicate(offsets, 0, 128)
    asc.gather(a if broken else ub(size=128), a, offsets, 0, 128)  # <-


@case("aliasing", "WholeReduceSum writes UB bytes", size=128)
def a_reduction_into_its_next_repeat(x, y, broken):
    a = load(x, 128)
    asc.whole_reduce_sum(a[64] if broken else a, a, 64, 2, 1, 1, 8)  # <-


@case("unsupported", "repeat stride is 256")
def a_bare_stride_out_of_range(x, y, broken):
    asc.duplicate(ub(), 1, 64, 1, 1, 256 if broken else 255)  # <-


@case("flag", "call SetAtomicNone", "warning")
def atomics_left_on(x, y, broken):
    asc.set_atomic_add(F32)  # <-
    if not broken:
        asc.set_atomic_none()


@case("ub-overflow", "fits at 40960 bytes (10240 float32 elements) if the other 32768 bytes of TBuf stay")
def a_fixed_buffer_beside_the_tiles(x, y, broken):
    tiles = asc.TQue(asc.TPosition.VECIN)
    asc.get_tpipe_ptr().init_buffer(tiles, 4, 65536 if broken else 40960)  # <-
    ub(size=8192)
    tiles.free_tensor(tiles.alloc_tensor(F32))


test_broken_and_mended = CASES.test()


def test_every_rule_has_a_case():
    assert {each.values[1] for each in CASES} == set(Rule) - TESTED_IN_CPP


@pytest.mark.parametrize(("rows", "step", "words"), [(39, 16, "rows 39 to 47"), (5, 4, "rows 5 to 7")])
def test_rows_read_past_the_end_are_named(rows, step, words):
    def body(x):
        for row in range(0, rows, step):
            asc.data_copy(ub(size=16 * step), x[16 * row], 16 * step)

    (finding,) = launch(body, np.zeros((rows, 16), np.float32)).findings
    assert (finding.rule, finding.severity) == ("out-of-bounds", "error")
    assert words in finding.message


def test_an_overflow_lists_the_whole_budget_and_a_tile_that_fits():
    def body(x, tile):
        pipe, inputs, outputs = asc.get_tpipe_ptr(), asc.TQue(asc.TPosition.VECIN), asc.TQue(asc.TPosition.VECOUT)
        pipe.init_buffer(inputs, 2, tile * 4)
        pipe.init_buffer(outputs, 2, tile * 4)
        pipe.init_buffer(asc.TBuf(), tile * 2)
        a = inputs.alloc_tensor(F32)
        asc.data_copy(a, x, 8)
        inputs.free_tensor(a)

    (finding,) = launch(body, np.zeros(8, np.float32), 16384).findings
    assert "init_buffer(outputs" in source_of(finding)
    assert [line.split()[0] for line in finding.detail.splitlines()] == ["131072", "131072", "32768"]
    assert "43680 bytes (10920 float32 elements)" in finding.message
    assert not launch(body, np.zeros(8, np.float32), 10920).findings
    assert launch(body, np.zeros(8, np.float32), 10928).errors


def test_a_short_copy_is_rounded_down_and_reported_once_with_a_count():
    def body(x, y):
        for tile in range(5):
            at = (5 * asc.get_block_idx() + tile) * 12
            asc.data_copy(y[at], load(x[at], 12), 12)

    x, y = np.arange(1, 121, dtype=np.float32), np.zeros(120, np.float32)
    finding = launch(body, x, y, blocks=2).findings[0]
    assert (finding.rule, finding.count) == ("truncated-copy", 10)
    assert "(10 times) [truncated-copy]" in str(finding)
    np.testing.assert_array_equal(y, np.where(np.arange(120) % 12 < 8, x, 0))


@pytest.mark.parametrize(
    "use",
    [
        lambda a, scalar: asc.adds(a, a, scalar, 64),
        lambda a, scalar: asc.duplicate(a, scalar, 64),
        lambda a, scalar: asc.create_vec_index(a, scalar, 64),
        lambda a, scalar: asc.arange(a, 0, scalar, 64),
        lambda a, scalar: asc.compare_scalar(a.reinterpret_cast(asc.uint8), a, scalar, asc.CMPMODE.EQ, 64),
        lambda a, scalar: asc.set_deq_scale(scalar) or asc.cast(a.reinterpret_cast(asc.half), a, asc.RoundMode(0), 64),
    ],
)
def test_a_scalar_whose_lowest_byte_alone_is_sound(use):
    def body(x, y):
        use(a := load(x), ub("int32").get_value(0) << 8)
        store(y, a)

    assert [each.rule for each in launch(body, *np.ones((2, 64), np.int32)).errors] == ["uninitialized"]


def test_duplicate_keeps_the_sound_bits_of_a_scalar():
    def body(y):
        asc.duplicate(words := ub("uint16"), ub("uint16").get_value(0) << 8 | 5, 64)
        y.set_value(0, words.get_value(9) & 0xFF)

    y = np.zeros(1, np.int32)
    assert (launch(body, y).findings, y[0]) == ([], 5)


def test_memory_around_an_array_is_never_touched():
    memory = np.zeros(100, np.float32)
    for count in (16, 24, 32):
        launch(lambda x, y, count=count: asc.data_copy(y, load(x), count), np.ones(64, np.float32), memory[40:50])
        assert memory.tolist() == [0] * 40 + [1] * 10 + [0] * 50


def test_a_kernel_cannot_swallow_a_fault():
    def body(x):
        with contextlib.suppress(Exception):
            queue("VECIN").deque(F32)

    assert launch(body, np.zeros(1)).errors


def test_strict_and_ignore():
    @asc.kernel
    def gap(x, y):
        asc.TPipe()
        store(y, load(x, 8), 8)

    x, y = np.ones(16, np.float32), np.zeros(16, np.float32)
    assert [each.severity for each in gap[1](x, y).findings] == ["warning"]
    with asc.options(strict=True):
        with pytest.raises(asc.KernelError, match="unwritten-output"):
            gap[1](x, y)
        with asc.options(ignore="unwritten-output"):
            assert gap[1](x, y).findings == []
    assert not launch(a_copy_to_element_1, *np.ones((2, 64), np.float32), True, ignore=["unaligned"]).findings
    assert launch(deque_with_no_enque, x, y, True, ignore=["queue"]).errors
    with pytest.raises(ValueError, match="no rule 'racy'"), asc.options(ignore=["racy"]):
        pass
