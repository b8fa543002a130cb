"""Lesson 1, Sigmoid: the three-stage loop over queues.

    uncann run examples/kernels/sigmoid.py --trace sigmoid.json

Each core copies a tile in, computes, and copies it out. The queues order the pipes, and with two buffers in
each, one tile is copied while another is computed.
"""

import math
from typing import NamedTuple

import numpy as np

from uncann import ascendc as asc

CORES, TILES, BUFFERS = 8, 8, 2


class SigmoidTiling(NamedTuple):
    length: int
    per_core: int
    tile: int


def tile_sigmoid(context):
    """8 cores of 16 tiles. Plain division would lose the remainder, and give tiles that are not whole blocks."""
    length = math.prod(context.output_shapes[0])
    per_core = asc.align_up(asc.div_ceil(length, min(CORES, context.soc.cores)), 8)
    # Two queues of two buffers, and a fifth share for Sigmoid's scratch.
    largest = context.soc.ub_bytes // (2 * BUFFERS + 1) // asc.ONE_BLK_SIZE * 8
    tile = min(asc.align_up(asc.div_ceil(per_core, TILES * BUFFERS), 8), largest)
    return asc.Tiling(asc.div_ceil(length, per_core), SigmoidTiling(length, per_core, tile))


def copy(dst, src, count):
    """DataCopy moves whole 32-byte blocks only, so a ragged tail needs DataCopyPad."""
    if count % 8 == 0:
        asc.data_copy(dst, src, count)
    else:
        asc.data_copy_pad(dst, src, asc.DataCopyExtParams(1, count * 4))


@asc.kernel
def sigmoid_kernel(x, y, workspace, tiling):
    pipe = asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, BUFFERS), asc.TQue(asc.TPosition.VECOUT, BUFFERS)
    pipe.init_buffer(inputs, BUFFERS, tiling.tile * 4)
    pipe.init_buffer(outputs, BUFFERS, tiling.tile * 4)

    start = asc.get_block_idx() * tiling.per_core
    stop = min(start + tiling.per_core, tiling.length)
    for at in range(start, stop, tiling.tile):
        count = min(tiling.tile, stop - at)

        source = inputs.alloc_tensor(asc.float32)
        copy(source, x[at:], count)
        inputs.enque(source)

        source, result = inputs.deque(asc.float32), outputs.alloc_tensor(asc.float32)
        asc.sigmoid(result, source, count)
        outputs.enque(result)
        inputs.free_tensor(source)

        result = outputs.deque(asc.float32)
        copy(y[at:], result, count)
        outputs.free_tensor(result)


sigmoid = asc.Operator(
    "Sigmoid",
    inputs=["x"],
    outputs=["y"],
    dtypes=[(asc.float32, asc.float32)],
    tiling=tile_sigmoid,
    kernel=sigmoid_kernel,
    reference=lambda x: 1 / (1 + np.exp(-x.astype(np.float64))),
    tolerance={asc.float32: asc.Tolerance(rtol=2**-21)},
    input_range={"x": (-87, 87)},  # below that, a card's 1 / (1 + exp(-x)) overflows
    nonfinite=True,
)

if __name__ == "__main__":
    x = np.linspace(-10, 10, 16385, dtype=np.float32)
    print(f"Sigmoid of {x.size} elements: largest error {np.abs(sigmoid(x) - sigmoid.reference(x)).max():.1e}")
