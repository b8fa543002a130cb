"""Lesson 4, IsClose: attributes, and four bit masks combined with And and Or.

close = equal or both NaN or (within the tolerance and finite)
"""

import math
from typing import NamedTuple

import numpy as np

from uncann import ascendc as asc

SELECT_SCRATCH, REPEAT = 8192, 128  # lanes in a repeat of the narrowest type that is compared or selected
EQ, NE, LT, LE = asc.CMPMODE.EQ, asc.CMPMODE.NE, asc.CMPMODE.LT, asc.CMPMODE.LE


class IsCloseTiling(NamedTuple):
    length: int
    per_core: int
    tile: int
    rtol: float
    atol: float


def tile_isclose(context):
    rtol, atol = context.attributes["rtol"], context.attributes["atol"]
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"IsClose: 'rtol' is {rtol} and 'atol' is {atol}; neither may be negative")
    length = math.prod(context.output_shapes[0])
    per_core = asc.align_up(asc.div_ceil(length, context.soc.cores), 512)
    # For each element: two buffers in each of three queues, four float32 temporaries, and the masks.
    element_bytes = 2 * (2 * context.input_dtypes[0].size + 1) + 16 + 1
    tile = min((context.soc.ub_bytes - SELECT_SCRATCH) // element_bytes // 256 * 256, per_core)
    data = IsCloseTiling(length, per_core, tile, rtol, atol)
    return asc.Tiling(asc.div_ceil(length, per_core), data, key=int(context.attributes["equal_nan"]))


def combine(instruction, into, other, count):
    """And and Or work on 16-bit words, which hold 16 elements' bits each."""
    words = into.reinterpret_cast(asc.uint16)
    instruction(words, words, other.reinterpret_cast(asc.uint16), count // 16)


def mark_close(close, a, b, temporaries, masks, tiling, count):
    (distance, allowed), (second, third) = temporaries, masks
    asc.compare(close, a, b, EQ, count)
    if asc.tiling_key_is(1):
        asc.compare(second, a, a, NE, count)
        asc.compare(third, b, b, NE, count)
        combine(asc.and_, second, third, count)
        combine(asc.or_, close, second, count)

    asc.sub(distance, a, b, count)
    asc.abs(distance, distance, count)
    asc.abs(allowed, b, count)
    asc.muls(allowed, allowed, tiling.rtol, count)
    asc.adds(allowed, allowed, tiling.atol, count)
    asc.compare(second, distance, allowed, LE, count)
    # The distance is finite only if both operands are. Testing `b` alone would find inf close to 3e38.
    asc.duplicate(allowed, math.inf, count)
    asc.compare(third, distance, allowed, LT, count)
    combine(asc.and_, second, third, count)
    combine(asc.or_, close, second, count)


@asc.kernel
def isclose_kernel(x1, x2, y, workspace, tiling):
    pipe, dtype = asc.TPipe(), x1.dtype
    inputs, outputs = [asc.TQue(asc.TPosition.VECIN, 1) for _ in range(2)], asc.TQue(asc.TPosition.VECOUT, 1)
    for queue in inputs:
        pipe.init_buffer(queue, 2, tiling.tile * dtype.size)
    pipe.init_buffer(outputs, 2, tiling.tile)
    floats, bits = asc.TBuf(), asc.TBuf()
    pipe.init_buffer(floats, 4 * tiling.tile * 4)
    pipe.init_buffer(bits, 3 * tiling.tile // 8)
    wide_a, wide_b, *temporaries = (floats.get(asc.float32)[at * tiling.tile :] for at in range(4))
    close, *masks = (bits.get(asc.uint8)[at * tiling.tile // 8 :] for at in range(3))

    start = asc.get_block_idx() * tiling.per_core
    stop = min(start + tiling.per_core, tiling.length)
    for at in range(start, stop, tiling.tile):
        count = min(tiling.tile, stop - at)
        rounded = asc.align_up(count, REPEAT)
        for queue, source in zip(inputs, (x1, x2), strict=True):
            tensor = queue.alloc_tensor(dtype)
            asc.data_copy_pad(tensor, source[at:], asc.DataCopyExtParams(1, count * dtype.size))
            queue.enque(tensor)

        a, b = (queue.deque(dtype) for queue in inputs)
        if dtype is asc.float32:
            mark_close(close, a, b, temporaries, masks, tiling, rounded)
        else:
            asc.cast(wide_a, a, asc.RoundMode.CAST_NONE, rounded)
            asc.cast(wide_b, b, asc.RoundMode.CAST_NONE, rounded)
            mark_close(close, wide_a, wide_b, temporaries, masks, tiling, rounded)
        for queue, tensor in zip(inputs, (a, b), strict=True):
            queue.free_tensor(tensor)

        # Select has no 8-bit form, so the bits become float16 ones and zeros first.
        ones, result = temporaries[0].reinterpret_cast(asc.float16), outputs.alloc_tensor(asc.uint8)
        asc.duplicate(ones, 1, count)
        asc.select(ones, close, ones, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, count)
        asc.cast(result, ones, asc.RoundMode.CAST_NONE, count)
        outputs.enque(result)

        result = outputs.deque(asc.uint8)
        asc.data_copy_pad(y.reinterpret_cast(asc.uint8)[at:], result, asc.DataCopyExtParams(1, count))
        outputs.free_tensor(result)


def input_range(dtype, _):
    """Everything is computed in float32, where integers must be exact and the difference must not overflow."""
    limit = 2**23 if dtype is asc.int32 else 1e38
    return dict.fromkeys(["x1", "x2"], (-limit, limit))


isclose = asc.Operator(
    "IsClose",
    inputs=["x1", "x2"],
    outputs=["y"],
    dtypes=[(dtype, dtype, asc.bool_) for dtype in (asc.float32, asc.float16, asc.bfloat16, asc.int32)],
    attributes={"rtol": 1e-5, "atol": 1e-8, "equal_nan": False},
    tiling=tile_isclose,
    kernel=isclose_kernel,
    reference=lambda x1, x2, **attributes: np.isclose(x1.astype(np.float32), x2.astype(np.float32), **attributes),
    tolerance={asc.bool_: asc.Tolerance()},
    input_range=input_range,
    nonfinite=True,
    attribute_values={"rtol": [1e-5, 0.5], "atol": [1e-8, 1.0]},
)

if __name__ == "__main__":
    print(isclose(np.arange(8, dtype=np.float32), np.float32([1, 1, 1, 2, 1, 2, 3, 3]), rtol=1, atol=1))
