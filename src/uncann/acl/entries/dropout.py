"""Dropout. A mask has a bit for each element, lowest first, which is set if the element is kept."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import BOOL, FLOAT32, UINT8, DType
from uncann.base.errors import UncannValueError
from uncann.base.sizes import align_up
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand, Shape, from_number
from uncann.ir.values import cast, select
from uncann.ops.registry import FOR_TRAINING, UP_TO_FLOAT32, alike

Array = NDArray[Any]


def require_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UncannValueError(f"{name!r} is {value}; allowed: 0 to 1")


def require_bits(mask: Operand, count: int) -> None:
    if mask.size * 8 < count:
        raise UncannValueError(f"{mask.name!r} has {mask.size} bytes; allowed: a bit for each of {count} elements")


def kept(mask: Array, start: int, shape: Shape) -> Array:
    """The flags from the bit `start` on."""
    stop = start + math.prod(shape)
    bits = np.unpackbits(mask.reshape(-1)[start // 8 : -(-stop // 8)], bitorder="little")
    return bits[start % 8 :][: stop - start].reshape(shape)


@entry(
    Aclnn(
        "DropoutGenMaskV2(axes shape, double prob, int64 seed, int64 offset, dtype probDataType)",
        UP_TO_FLOAT32,
        "dropout_gen_mask",
        FOR_TRAINING,
        own_dtypes=(("out", (UINT8,)),),
        is_assumed=True,
    )
)
def dropout_gen_mask(steps: Steps, shape: Shape, prob: float, seed: int, offset: int, _: DType, out: Operand) -> None:
    """A mask that drops each element with the probability `prob`. It follows from the seed and the offset, and is not
    a card's."""
    require_probability("prob", prob)
    require_shape(out, (align_up(math.prod(shape), 128) // 8,))

    def draw(mask: Array) -> None:
        random = np.random.default_rng([seed % 2**64, offset % 2**64])
        mask[...] = np.packbits(random.random(mask.size * 8, np.float32) >= prob, bitorder="little")

    steps.call(draw, [], [out])


@entry(
    alike(
        "DropoutDoMask(self, mask, double prob)",
        families=FOR_TRAINING,
        own_dtypes=(("mask", (UINT8,)),),
        is_assumed=True,
    )
)
def dropout_do_mask(steps: Steps, self: Operand, mask: Operand, prob: float, out: Operand) -> None:
    """`self / (1 - prob)` where the mask keeps it, and 0 elsewhere."""
    require_probability("prob", prob)
    require_bits(mask, self.size)
    require_shape(out, self.shape)
    flags, factor = steps.temporary(BOOL, self.shape), from_number("prob", 1 / (1 - prob) if prob < 1 else 0.0)
    steps.call(lambda bits, result: np.copyto(result, kept(bits, 0, self.shape) != 0), [mask], [flags])
    steps.compute(lambda x, keeps, by: select(keeps, x * cast(by, FLOAT32), 0), [self, flags, factor], [out])
