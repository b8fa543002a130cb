"""Lesson 5, Pow2: uneven cores, broadcasting through zero strides, 49 pairs of dtypes, and special values.

The recipe is exp(x2 * ln |x1|) in float32. It is not exact (7^2 gives 48.999996), so the operator claims
less than `uncann.pow` does, above all for integers.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

import uncann as uc
from uncann import ascendc as asc

BLOCK, BUFFERS, SELECT_SCRATCH = 256, 2, 8192
EQ, NE, LT = asc.CMPMODE.EQ, asc.CMPMODE.NE, asc.CMPMODE.LT
NONE, RINT = asc.RoundMode.CAST_NONE, asc.RoundMode.CAST_RINT


class Pow2Tiling(NamedTuple):
    shape: tuple
    strides: tuple  # for each input; 0 along an axis where it is broadcast
    sizes: tuple  # of the inputs
    small_core: int  # elements; a big core has one block more
    big_cores: int
    block: int
    tile: int


def effective_strides(shape, output_shape):
    padded = (1,) * (len(output_shape) - len(shape)) + shape
    return tuple(0 if length == 1 else math.prod(padded[axis + 1 :]) for axis, length in enumerate(padded))


def tile_pow2(context):
    (shape,), block = context.output_shapes, BLOCK // context.input_dtypes[0].size
    blocks = asc.div_ceil(math.prod(shape), block)
    cores = min(blocks, context.soc.cores)
    # How many tiles' worth of buffers there are. 8-bit tiles need more, since their temporaries are float32.
    shares = 24 if any(dtype.size == 1 for dtype in context.input_dtypes) else 10
    tile = (context.soc.ub_bytes - SELECT_SCRATCH) // BUFFERS // BLOCK // shares * block
    strides = tuple(effective_strides(each, shape) for each in context.input_shapes)
    sizes = tuple(map(math.prod, context.input_shapes))
    return asc.Tiling(cores, Pow2Tiling(shape, strides, sizes, blocks // cores * block, blocks % cores, block, tile))


def copy_in(tensor, source, which, tiling, at, count):
    if tiling.sizes[which] == math.prod(tiling.shape):
        asc.data_copy_pad(tensor, source[at:], asc.DataCopyExtParams(1, count * source.dtype.size))
    elif tiling.sizes[which] == 1 and source.dtype.size > 1:  # Duplicate has no 8-bit form
        asc.duplicate(tensor, source.get_value(0), count)
    else:
        for lane in range(count):
            index, offset = at + lane, 0
            for length, stride in zip(reversed(tiling.shape), reversed(tiling.strides[which]), strict=True):
                index, position = divmod(index, length)
                offset += position * stride
            tensor.set_value(lane, source.get_value(offset))


def convert(dst, src, halves, count):
    """To or from float32. There is no cast between it and the 8-bit types, so those go through float16."""
    if dst.dtype is src.dtype:
        asc.muls(dst, src, 1, count)
    elif 1 in (dst.dtype.size, src.dtype.size):
        asc.cast(halves, src, NONE, count)
        asc.cast(dst, halves, NONE, count)
    else:
        asc.cast(dst, src, NONE if dst.dtype is asc.float32 else RINT, count)


def power(result, x, y, spare, masks, count):
    """Overwrites `y`. Each Select keeps the result where its mask has a 1."""
    keep, test, whole = masks

    def join(instruction, other):
        words = keep.reinterpret_cast(asc.uint16)
        instruction(words, words, other.reinterpret_cast(asc.uint16), count // 16)

    def also_keep(tensor, mode, number):
        asc.compare_scalar(test, tensor, number, mode, count)
        join(asc.or_, test)

    def replace_others(number):
        asc.select(result, keep, result, number, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, count)

    asc.abs(spare, x, count)
    asc.ln(result, spare, count)
    asc.mul(result, result, y, count)
    asc.exp(result, result, count)

    # These give 1 although the recipe meets 0 * inf or NaN: y = 0, x = 1, and x = -1 with an infinite y.
    asc.compare_scalar(keep, x, -1, NE, count)
    asc.abs(spare, y, count)
    also_keep(spare, NE, math.inf)
    replace_others(1)
    for tensor, number in ((y, 0), (x, 1)):
        asc.compare_scalar(keep, tensor, number, NE, count)
        replace_others(1)

    # A finite negative base has no real power for an exponent with a fraction.
    asc.cast(spare, y, RINT, count)
    asc.compare(whole, spare, y, EQ, count)
    asc.compare_scalar(keep, x, 0, asc.CMPMODE.GE, count)
    also_keep(x, EQ, -math.inf)
    join(asc.or_, whole)
    replace_others(math.nan)

    # The sign flips only for an odd exponent. 1 / x shows the sign of a zero.
    asc.reciprocal(spare, x, count)
    asc.compare_scalar(keep, x, 0, LT, count)
    also_keep(spare, LT, 0)
    join(asc.and_, whole)
    asc.muls(y, y, 0.5, count)
    asc.cast(spare, y, RINT, count)
    asc.compare(test, spare, y, NE, count)
    join(asc.and_, test)
    asc.muls(spare, result, -1, count)
    asc.select(result, keep, spare, result, asc.SELMODE.VSEL_TENSOR_TENSOR_MODE, count)


@asc.kernel
def pow2_kernel(x1, x2, y, workspace, tiling):
    pipe, tile = asc.TPipe(), tiling.tile
    inputs, outputs = [asc.TQue(asc.TPosition.VECIN, 1) for _ in range(2)], asc.TQue(asc.TPosition.VECOUT, 1)
    for queue, tensor in zip((*inputs, outputs), (x1, x2, y), strict=True):
        pipe.init_buffer(queue, BUFFERS, tile * tensor.dtype.size)

    def temporary(dtype, size):
        space = asc.TBuf()
        pipe.init_buffer(space, size * dtype.size)
        return space.get(dtype)

    base, exponent, wide, spare = (temporary(asc.float32, tile) for _ in range(4))
    halves, masks = spare.reinterpret_cast(asc.float16), [temporary(asc.uint8, tile // 8) for _ in range(3)]

    core = asc.get_block_idx()
    start = core * tiling.small_core + min(core, tiling.big_cores) * tiling.block
    # The split is in whole blocks, so the last core must stop at the true end.
    stop = min(start + tiling.small_core + tiling.block * (core < tiling.big_cores), math.prod(tiling.shape))
    for at in range(start, stop, tile):
        count = min(tile, stop - at)
        for which, (queue, source) in enumerate(zip(inputs, (x1, x2), strict=True)):
            tensor = queue.alloc_tensor(source.dtype)
            copy_in(tensor, source, which, tiling, at, count)
            queue.enque(tensor)

        for queue, source, target in zip(inputs, (x1, x2), (base, exponent), strict=True):
            tensor = queue.deque(source.dtype)
            convert(target, tensor, halves, count)
            queue.free_tensor(tensor)
        power(wide, base, exponent, spare, masks, asc.align_up(count, 64))
        result = outputs.alloc_tensor(y.dtype)
        convert(result, wide, halves, count)
        outputs.enque(result)

        result = outputs.deque(y.dtype)
        asc.data_copy_pad(y[at:], result, asc.DataCopyExtParams(1, count * y.dtype.size))
        outputs.free_tensor(result)


def promoted(first, second):
    if first.is_float == second.is_float and first.size == second.size and first is not second:
        return asc.float32 if first.is_float else asc.int16
    return max(first, second, key=lambda dtype: (dtype.is_float, dtype.size))


def input_range(first, second):
    """An integer result must be small enough to round to the right one, and to fit: the casts saturate."""
    if first.is_float or second.is_float:
        return {"x1": (-16, 16), "x2": (-8, 8)}
    return {"x1": (-3, 3), "x2": (0, 4)}


DTYPES = (asc.int8, asc.uint8, asc.int16, asc.int32, asc.float16, asc.bfloat16, asc.float32)
pow2 = asc.Operator(
    "Pow2",
    inputs=["x1", "x2"],
    outputs=["y"],
    dtypes=[(*pair, promoted(*pair)) for pair in itertools.product(DTYPES, repeat=2)],
    infer_shape=asc.broadcast_shape,
    tiling=tile_pow2,
    kernel=pow2_kernel,
    reference=uc.pow,
    # The exponential turns the product's rounding into a relative error, and the product can reach 88.
    tolerance=dict.fromkeys(DTYPES, asc.Tolerance())
    | {
        asc.float32: asc.Tolerance(2**-15, 2**-148),
        asc.float16: asc.Tolerance(2**-10, 2**-24),
        asc.bfloat16: asc.Tolerance(2**-7, 2**-133),
    },
    input_range=input_range,
    nonfinite=True,
)

if __name__ == "__main__":
    print(pow2(np.float32([99, -1, -2, 0, 4, 7]), np.float32([0, 1, 2, 0, 2, 2])))
