"""Weights in the private forms that products take: FRACTAL_NZ, and int4.

The manual lets aclnnTransMatmulWeight choose between ND and a private format. Here the bytes always stay ND. So a
tensor that is labelled FRACTAL_NZ is read by its strides, which is right only if it has been through that call.
"""

import ctypes
import math
from collections.abc import Callable

from uncann.acl.calls import Misuse, member
from uncann.acl.constants import aclDataType
from uncann.acl.tensors import DTYPES, Layout, getter
from uncann.acl.values import SEQUENCES
from uncann.base import dtypes
from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8
from uncann.base.errors import UncannValueError
from uncann.base.sizes import align_up
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics.findings import Rule
from uncann.engine.operands import Operand

WEIGHT_DTYPES = (FLOAT16, BFLOAT16, FLOAT32, INT8)  # float32 is not in the manual, but ggml passes it
_SAMPLES, _SAMPLE = 16, 64  # and the bytes of each

# Weights are known by their size and by samples from end to end, so they may be copied, but not replaced.
_prepared: set[int] = set()


def _fingerprint(weight: Operand) -> Callable[[int], int]:
    size = weight.bounds[1] - weight.address
    count = min(size, _SAMPLE)
    offsets = [(size - count) * at // (_SAMPLES - 1) for at in range(_SAMPLES)]
    sample = (ctypes.c_char * count).from_address
    return lambda start: hash((size, *[sample(start + offset).raw for offset in offsets]))


def noting_prepared(weight: Operand) -> Callable[[int], None]:
    fingerprint = _fingerprint(weight)
    return lambda address: _prepared.add(fingerprint(address))


def requiring_prepared(weight: Operand) -> Callable[[int], None]:
    fingerprint = _fingerprint(weight)

    def require(address: int) -> None:
        if fingerprint(address) not in _prepared:
            raise Misuse(
                Rule.UNSUPPORTED,
                f"{weight.name!r} has the format ACL_FORMAT_FRACTAL_NZ, and is not a whole weight from "
                "aclnnTransMatmulWeight; no other data in that format is modelled, so call that, or pass it as ND",
            )

    return require


def as_bytes(name: str, layout: Layout) -> Layout:
    """An int4 matrix as int8. Its contiguous axis becomes two: the bytes, and the two halves, with a stride of 0."""
    packed = [axis for axis, stride in enumerate(layout.strides) if stride == 1 and layout.shape[axis] % 2 == 0]
    if len(layout.shape) != 2 or not packed or layout.offset % 2:
        raise UncannValueError(
            f"{name!r} is int4, with shape {layout.shape}, strides {layout.strides} and offset {layout.offset}; "
            "allowed: a matrix that starts on a byte, and has a contiguous axis of even length"
        )
    length, other, stride = layout.shape[axis := packed[0]], layout.shape[1 - axis], layout.strides[1 - axis]
    if other > 1 and (stride % 2 or not stride):
        raise UncannValueError(f"{name!r} is int4, with strides {layout.strides}; allowed: 1, and an even one above 0")
    axes = [(length // 2, 1), (2, 0)]
    axes.insert(2 - 2 * axis, (other, stride // 2))
    shape, strides = zip(*axes, strict=True)
    return layout._replace(shape=shape, data_type=aclDataType.ACL_INT8, strides=strides, offset=layout.offset // 2)


@getter
def aclnnCalculateMatmulWeightSizeV2(tensorShape: int, dataType: int) -> tuple[int | None, int]:
    """The elements that aclnnTransMatmulWeight needs room for: whole blocks of 16 x 16, or 16 x 32 for int8."""
    shape = SEQUENCES["IntArray"].get("tensorShape", tensorShape)
    data_type = member("dataType", dataType, aclDataType)
    if DTYPES.get(data_type) not in WEIGHT_DTYPES:
        raise UncannValueError(f"'dataType' is {data_type.name}; allowed: {dtypes.listed(WEIGHT_DTYPES)}")
    if not 2 <= len(shape) <= 6 or min(shape) < 1:
        raise UncannValueError(f"'tensorShape' is {shape}; allowed: 2 to 6 lengths, each 1 or more")
    *batch, rows, columns = shape
    return math.prod(batch) * align_up(rows, 16) * align_up(
        columns, 32 if DTYPES[data_type] is INT8 else 16
    ), ACL_SUCCESS
