"""Lesson 3, HardsigmoidBackward: a prefetching loop, a UB budget, and a ragged tail on the scalar unit.

The next tile is copied in before the current one is computed, so two input buffers are in use at once. With
`buffers=1` in the tiling this kernel deadlocks, and the checker says where.
"""

import math
from typing import NamedTuple

import numpy as np

from uncann import ascendc as asc

CACHE_LINE, SELECT_SCRATCH = 512, 8192
SIXTH = np.float32(1 / 6)


class GradientTiling(NamedTuple):
    length: int
    per_core: int
    tile: int
    buffers: int = 2


def tile_gradient(context):
    length, dtype = math.prod(context.output_shapes[0]), context.input_dtypes[0]
    per_core = asc.align_up(asc.div_ceil(length, context.soc.cores), CACHE_LINE // dtype.size)
    # For each element: three queues of two buffers, a mask, and for bfloat16 three float32 temporaries.
    element_bytes = 6 * dtype.size + 1 + 12 * (dtype is asc.bfloat16)
    repeat = asc.ONE_REPEAT_BYTE_SIZE // dtype.size
    tile = min((context.soc.ub_bytes - SELECT_SCRATCH) // element_bytes // repeat * repeat, per_core)
    return asc.Tiling(asc.div_ceil(length, per_core), GradientTiling(length, per_core, tile))


def slope(grad, x):
    return grad * SIXTH if -3 < x < 3 else 0


class Gradient:
    def __init__(self, grad, x, out, tiling):
        start = asc.get_block_idx() * tiling.per_core
        self.length, self.tile, self.dtype = min(tiling.per_core, tiling.length - start), tiling.tile, grad.dtype
        self.sources, self.out = (grad[start:], x[start:]), out[start:]

        pipe = asc.TPipe()
        self.inputs = [asc.TQue(asc.TPosition.VECIN, tiling.buffers) for _ in self.sources]
        self.outputs = asc.TQue(asc.TPosition.VECOUT, tiling.buffers)
        for queue in (*self.inputs, self.outputs):
            pipe.init_buffer(queue, tiling.buffers, self.tile * self.dtype.size)
        self.mask = asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(self.mask, self.tile)
        self.wide = [asc.TBuf(asc.TPosition.VECCALC) for _ in range(3 * (self.dtype is asc.bfloat16))]
        for temporary in self.wide:
            pipe.init_buffer(temporary, self.tile * 4)

    def process(self):
        full_tiles, tail = divmod(self.length, self.tile)
        method = self.widened if self.dtype is asc.bfloat16 else self.vector
        if full_tiles:
            self.copy_in(0, self.tile)
        for index in range(full_tiles):
            if index + 1 < full_tiles:
                self.copy_in(index + 1, self.tile)
            self.compute(method, self.tile)
            self.copy_out(index, self.tile)
        if tail:
            self.copy_in(full_tiles, tail)
            is_ragged = tail * self.dtype.size % asc.ONE_REPEAT_BYTE_SIZE  # Compare takes whole repeats only
            self.compute(self.scalar if is_ragged else method, tail)
            self.copy_out(full_tiles, tail)

    def copy_in(self, index, count):
        for queue, source in zip(self.inputs, self.sources, strict=True):
            tensor = queue.alloc_tensor(self.dtype)
            self.copy(tensor, source[index * self.tile :], count)
            queue.enque(tensor)

    def compute(self, method, count):
        grad, x = (queue.deque(self.dtype) for queue in self.inputs)
        result = self.outputs.alloc_tensor(self.dtype)
        method(result, grad, x, count)
        self.outputs.enque(result)
        for queue, tensor in zip(self.inputs, (grad, x), strict=True):
            queue.free_tensor(tensor)

    def copy_out(self, index, count):
        result = self.outputs.deque(self.dtype)
        self.copy(self.out[index * self.tile :], result, count)
        self.outputs.free_tensor(result)

    def copy(self, dst, src, count):
        if count == self.tile:
            asc.data_copy(dst, src, count)
        else:
            asc.data_copy_pad(dst, src, asc.DataCopyExtParams(1, count * self.dtype.size))

    def vector(self, result, grad, x, count):
        mask = self.mask.get(asc.uint8)
        asc.muls(result, grad, SIXTH, count)
        asc.abs(x, x, count)
        asc.compare_scalar(mask, x, 3, asc.CMPMODE.LT, count)
        asc.select(result, mask, result, 0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, count)

    def widened(self, result, grad, x, count):
        wide_result, wide_grad, wide_x = (temporary.get(asc.float32) for temporary in self.wide)
        asc.cast(wide_grad, grad, asc.RoundMode.CAST_NONE, count)
        asc.cast(wide_x, x, asc.RoundMode.CAST_NONE, count)
        self.scalar(wide_result, wide_grad, wide_x, count)
        asc.cast(result, wide_result, asc.RoundMode.CAST_ROUND, count)

    def scalar(self, result, grad, x, count):
        """No flags are needed around this: the vendor's compiler orders the scalar unit by itself."""
        for at in range(count):
            result.set_value(at, slope(grad.get_value(at), x.get_value(at)))


@asc.kernel
def hardsigmoid_backward_kernel(grad_output, input, out, workspace, tiling):
    Gradient(grad_output, input, out, tiling).process()


hardsigmoid_backward = asc.Operator(
    "HardsigmoidBackward",
    inputs=["grad_output", "input"],
    outputs=["out"],
    dtypes=[(dtype,) * 3 for dtype in (asc.float32, asc.float16, asc.bfloat16)],
    tiling=tile_gradient,
    kernel=hardsigmoid_backward_kernel,
    reference=lambda grad, x: np.where(np.abs(x) < 3, grad.astype(np.float64) / 6, 0),
    # Multiplying by a rounded 1/6 costs up to a unit in the last place.
    tolerance={
        asc.float32: asc.Tolerance(2**-23, 2**-149),
        asc.float16: asc.Tolerance(2**-10, 2**-24),
        asc.bfloat16: asc.Tolerance(2**-7, 2**-133),
    },
    input_range=dict.fromkeys(["grad_output", "input"], (-math.inf, math.inf)),
)

if __name__ == "__main__":
    print(hardsigmoid_backward(np.arange(1, 9, dtype=np.float32), np.float32([-4, -2, -1, 0, 1, 2, 3, 4])))
