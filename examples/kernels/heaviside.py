"""Lesson 2, Heaviside: ping-pong buffers ordered by hand with events, and Compare with Select.

There are no queues here. Two sets of buffers take turns, and each has its own event id.
"""

import math
from typing import NamedTuple

import numpy as np

from uncann import ascendc as asc

PIECE = 8192
TENSOR_SCALAR, TENSOR_TENSOR = asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, asc.SELMODE.VSEL_TENSOR_TENSOR_MODE


class HeavisideTiling(NamedTuple):
    length: int
    has_scalar_values: bool


def infer_shape(input, values):
    """The kernel does not broadcast. One element in `values` can still add axes: (2,) with (1, 1) is (1, 2)."""
    if math.prod(values) != 1 and values != input:
        raise ValueError(f"Heaviside: 'values' has shape {values}; it must have one element or the shape {input}")
    return asc.broadcast_shape(input, values)


def tile_heaviside(context):
    length = math.prod(context.output_shapes[0])
    cores = min(asc.div_ceil(length, PIECE), context.soc.cores)
    return asc.Tiling(cores, HeavisideTiling(length, math.prod(context.input_shapes[1]) == 1), key=1)


def step(x, values, first_mask, second_mask, count):
    """Turns `x` into the result. `values` is a tensor or a number."""
    # Compare takes multiples of 256 bytes. The extra lanes are garbage, and nothing reads their bits.
    rounded = asc.align_up(count, asc.ONE_REPEAT_BYTE_SIZE // x.dtype.size)
    asc.compare(first_mask, x, x, asc.CMPMODE.EQ, rounded)
    asc.select(x, first_mask, x, -1, TENSOR_SCALAR, count)  # NaN counts as negative
    asc.compare_scalar(first_mask, x, 0, asc.CMPMODE.NE, rounded)
    asc.compare_scalar(second_mask, x, 0, asc.CMPMODE.LE, rounded)
    asc.maxs(x, x, 0, count)
    asc.select(x, second_mask, x, 1, TENSOR_SCALAR, count)
    asc.select(x, first_mask, x, values, TENSOR_TENSOR if isinstance(values, asc.LocalTensor) else TENSOR_SCALAR, count)


def synchronise(event, event_id):
    asc.set_flag(event, event_id)
    asc.wait_flag(event, event_id)


@asc.kernel
def heaviside_kernel(input, values, out, workspace, tiling):
    if not asc.tiling_key_is(1):
        return
    pipe, dtype = asc.TPipe(), input.dtype

    def buffer(dtype, size):
        space = asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(space, size * dtype.size)
        return space.get(dtype)

    turns = [(buffer(dtype, PIECE), buffer(dtype, PIECE), event_id) for event_id in (asc.EVENT_ID0, asc.EVENT_ID1)]
    masks = buffer(asc.uint8, PIECE // 8), buffer(asc.uint8, PIECE // 8)
    if dtype is asc.bfloat16:  # which has no arithmetic
        wide_x, wide_values = buffer(asc.float32, PIECE), buffer(asc.float32, PIECE)
    scalar = values.get_value(0) if tiling.has_scalar_values else None

    # The first cores take one piece more than the rest.
    block, (each, extra) = asc.get_block_idx(), divmod(asc.div_ceil(tiling.length, PIECE), asc.get_block_num())
    first = block * each + min(block, extra)

    for _, _, event_id in turns:
        asc.set_flag(asc.HardEvent.MTE3_MTE2, event_id)  # both sets start out free
    for piece in range(each + (block < extra)):
        x, own_values, event_id = turns[piece % 2]
        at = (first + piece) * PIECE
        count = min(PIECE, tiling.length - at)
        extent = asc.DataCopyExtParams(1, count * dtype.size)

        asc.wait_flag(asc.HardEvent.MTE3_MTE2, event_id)
        asc.data_copy_pad(x, input[at:], extent)
        if scalar is None:
            asc.data_copy_pad(own_values, values[at:], extent)
        synchronise(asc.HardEvent.MTE2_V, event_id)

        if dtype is asc.bfloat16:
            asc.cast(wide_x, x, asc.RoundMode.CAST_NONE, count)
            if scalar is None:
                asc.cast(wide_values, own_values, asc.RoundMode.CAST_NONE, count)
            step(wide_x, wide_values if scalar is None else scalar, *masks, count)
            asc.cast(x, wide_x, asc.RoundMode.CAST_RINT, count)
        else:
            step(x, own_values if scalar is None else scalar, *masks, count)

        synchronise(asc.HardEvent.V_MTE3, event_id)
        asc.data_copy_pad(out[at:], x, extent)
        asc.set_flag(asc.HardEvent.MTE3_MTE2, event_id)
    for _, _, event_id in turns:
        asc.wait_flag(asc.HardEvent.MTE3_MTE2, event_id)  # a flag left set would reach the next kernel


DTYPES = (asc.float32, asc.float16, asc.bfloat16)
heaviside = asc.Operator(
    "Heaviside",
    inputs=["input", "values"],
    outputs=["out"],
    dtypes=[(dtype,) * 3 for dtype in DTYPES],
    infer_shape=infer_shape,
    tiling=tile_heaviside,
    kernel=heaviside_kernel,
    reference=lambda input, values: np.where(input == 0, values, input > 0),
    tolerance=dict.fromkeys(DTYPES, asc.Tolerance()),
    input_range=dict.fromkeys(["input", "values"], (-math.inf, math.inf)),
)

if __name__ == "__main__":
    print(heaviside(np.float32([-1, -1, 0, 0, 0, 0, 5, 7]), np.float32([-1, -1, 0, 1, 2, 3, 4, 5])))
