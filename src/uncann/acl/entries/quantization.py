"""Quantising to int8, and products of int8 matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import Misuse
from uncann.acl.constants import aclDataType
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, refuse_given, require_choice, require_rank, require_shape
from uncann.base import dtypes
from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32, INT64, UINT64
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand
from uncann.engine.passes.factors import product_shape
from uncann.engine.views import permuted
from uncann.ops.registry import FROM_310P, UP_TO_FLOAT32

Array = NDArray[Any]
PACKED = (INT64, UINT64)
# A packed parameter has a float32's upper 19 bits, an offset of nine bits with a sign, and a flag.
_SCALE_BITS, _OFFSET_AT, _FLAG = 0xFFFFE000, 37, 1 << 46
_HALVES = (FLOAT16, BFLOAT16)


@entry(Aclnn("TransQuantParamV2(scale, offset?, const_out out)", (FLOAT32,), "", FROM_310P, PACKED, takes_empty=False))
def trans_quant_param(steps: Steps, scale: Operand, offset: Operand | None, out: Operand) -> None:
    """Packs each scale, cut to 19 bits, and its rounded offset into 64 bits."""
    given = [each for each in (scale, offset) if each]
    count = max(each.size for each in given)
    for each in given:
        if each.shape not in ((1,), (count,), (1, count)):
            raise UncannValueError(f"{each.name!r} has shape {each.shape}; allowed: (1,), ({count},) or (1, {count})")
    require_shape(out, (*scale.shape[:-1], count))

    def pack(scales: Array, *others: Array) -> None:
        *offsets, result = others
        whole = np.clip(np.rint(offsets[0]), -256, 255).astype(np.int64) if offsets else 0
        result[...] = scales.view(np.uint32).astype(np.int64) & _SCALE_BITS | _FLAG | (whole & 0x1FF) << _OFFSET_AT

    steps.call(pack, given, [out])


def quantized(rows: Array) -> tuple[Array, Array]:
    """Whole numbers up to 127, and each row's scale. A row of zeros has the scale 0."""
    scale = np.abs(rows).max(axis=-1, initial=0) / np.float32(127)
    return np.rint(np.nan_to_num(rows / scale[..., None])), scale


def _dynamic(calls: str) -> Aclnn:
    own = ("groupIndexOptional", (INT32,)), ("yOut", (INT8,)), ("scaleOut", (FLOAT32,)), ("offsetOut", (FLOAT32,))
    return Aclnn(calls, _HALVES, families=FROM_310P, mixed_dtypes=False, own_dtypes=own, is_assumed=True)


@entry(_dynamic("DynamicQuant(x, smoothScalesOptional?, const_out yOut, const_out scaleOut)"))
def dynamic_quant(steps: Steps, x: Operand, smooth: Operand | None, y: Operand, scale: Operand) -> None:
    """`round(x * smoothScales / scale)` in int8, where a row's `scale` is its largest magnitude over 127."""
    dynamic_quant_by_group(steps, x, smooth, None, aclDataType.ACL_INT8, y, scale, None)


@entry(
    _dynamic(
        "DynamicQuantV2(x, smoothScalesOptional?, groupIndexOptional?, int64 dstType, "
        "const_out yOut, const_out scaleOut, const_out offsetOut?)"
    )
)
def dynamic_quant_by_group(
    steps: Steps,
    x: Operand,
    smooth: Operand | None,
    ends: Operand | None,
    data_type: int,
    y: Operand,
    scale: Operand,
    offset: Operand | None,
) -> None:
    """`aclnnDynamicQuant`, where `groupIndex` has the end of the rows that take each row of `smoothScales`."""
    refuse_given(offset)
    if data_type != aclDataType.ACL_INT8:
        raise UncannValueError(f"'dstType' is {data_type}; allowed: 2, which is ACL_INT8")
    require_rank(x, 2)
    require_shape(y, x.shape)
    require_shape(scale, x.shape[:-1])
    if ends:
        require_rank(ends, 1, 1)
        if smooth is None:
            raise UncannValueError("'smoothScalesOptional' is null; allowed: a tensor, since there are groups")
    if smooth:
        require_shape(smooth, (*(ends.shape if ends else ()), x.shape[-1]))

    def quantize(values: Array, factors: Array | None, limits: Array | None, whole: Array, scales: Array) -> None:
        rows = values.astype(np.float32)
        if factors is not None and limits is not None:
            counts = np.diff(limits, prepend=0)
            if (counts < 0).any() or counts.sum() != scale.size:
                message = f"'groupIndexOptional' is {limits.tolist()}; allowed: rising ends, the last {scale.size}"
                raise Misuse(Rule.OUT_OF_BOUNDS, message)
            factors = np.repeat(factors, counts, axis=0).reshape(x.shape)
        whole[...], scales[...] = quantized(rows if factors is None else rows * factors.astype(np.float32))

    steps.call_with_nulls(quantize, [x, smooth, ends], [y, scale])


# Without this one, torch_npu would drop the mode in silence.
@entry(
    _dynamic(
        "DynamicQuantV3(x, smoothScalesOptional?, groupIndexOptional?, int64 dstType, bool isSymmetrical, "
        "text quantMode, const_out yOut, const_out scaleOut, const_out offsetOut?)"
    )
)
def dynamic_quant_by_mode(steps: Steps, *given: Any) -> None:
    """`aclnnDynamicQuantV2`, which is symmetrical and by token."""
    require_choice("isSymmetrical", given[4], (True,))
    if given[5] != "pertoken":
        raise UncannValueError(f"'quantMode' is {given[5]!r}, which is not modelled; allowed: 'pertoken'")
    dynamic_quant_by_group(steps, *given[:4], *given[6:])


def scaled_product(left: Array, right: Array, bias: Array | None, scale: Array | None, by_row: Array | None) -> Array:
    """An int32 bias is added before the scales, and a float after them."""
    sums: Array = left.astype(np.float64) @ right.astype(np.float64)  # which is exact, and has BLAS
    if bias is not None and bias.dtype == np.int32:
        sums, bias = sums + bias, None
    if scale is None:
        return sums
    result: Array
    if scale.dtype.kind in "iu":
        packed = scale.astype(np.int64)
        factors, offsets = packed.astype(np.uint32).view(np.float32), packed << (55 - _OFFSET_AT) >> 55
        result = sums.astype(np.float32) * factors + offsets.astype(np.float32)
    else:
        result = sums.astype(np.float32) * scale.astype(np.float32)
    if by_row is not None:
        result *= by_row[:, None]
    return result if bias is None else result + bias.astype(np.float32)


def store(out: Array, values: Array) -> None:
    out[...] = np.clip(np.rint(values), -128, 127) if out.dtype == np.int8 else values


def _require_dtype(operand: Operand | None, out: Operand, *allowed: dtypes.DType) -> None:
    if operand and operand.dtype not in allowed:
        listed = dtypes.listed(allowed) if allowed else "null"
        raise UncannTypeError(
            f"{operand.name!r} is {operand.dtype}; allowed here, with an out of {out.dtype}: {listed}"
        )


@entry(
    Aclnn(
        "QuantMatmulV5(x1, x2, x1Scale?, x2Scale, yScale?, x1Offset?, x2Offset?, yOffset?, bias?, "
        "bool transposeX1, bool transposeX2, int64 groupSize)",
        (INT8,),
        families=FROM_310P,
        out_dtypes=(*_HALVES, INT8, INT32),
        own_dtypes=(
            *((name, (FLOAT32,)) for name in ("x1Scale", "x2Offset")),
            *((name, dtypes.ALL) for name in ("yScale", "x1Offset", "yOffset")),
            ("x2Scale", (FLOAT32, BFLOAT16, *PACKED)),
            ("bias", (INT32, *UP_TO_FLOAT32)),
        ),
        is_assumed=True,
    )
)
def quant_matmul(steps: Steps, x1: Operand, x2: Operand, by_row: Operand | None, scale: Operand, *rest: Any) -> None:
    """`(x1 @ x2 + bias) * x2Scale * x1Scale[:, None] + x2Offset`. A packed `x2Scale` has the offset in it."""
    y_scale, x1_offset, offset, y_offset, bias, *are_transposed, group, out = rest
    refuse_given(y_scale, x1_offset, y_offset)
    if group:
        raise UncannValueError(f"'groupSize' is {group}, and scales by group are not modelled; allowed: 0")
    for each in (x1, x2):
        require_rank(each, 2, 6)
    x1, x2 = (_transposed(each) if flag else each for each, flag in zip((x1, x2), are_transposed, strict=True))
    require_shape(out, product_shape(x1, x2))
    *batch, rows, columns = out.shape
    is_packed = out.dtype is INT8 or (out.dtype is FLOAT16 and by_row is None)
    _require_dtype(scale, out, *(PACKED if is_packed else (FLOAT32,) if out.dtype is FLOAT16 else (FLOAT32, BFLOAT16)))
    _require_dtype(by_row, out, *[FLOAT32] * (out.dtype in _HALVES))
    _require_dtype(offset, out, *[FLOAT32] * (out.dtype is INT8))
    _require_dtype(bias, out, INT32, *(() if is_packed or out.dtype is INT32 else (out.dtype, FLOAT32)))
    for each in filter(None, (scale, offset)):
        require_shape(each, (1,) if each.size == 1 else (columns,))
    if by_row:
        require_shape(by_row, (rows,))
    if bias:
        require_shape(bias, (columns,) if len(bias.shape) == 1 or len(batch) > 1 else (*batch, 1, columns))

    def multiply(*arrays: Any) -> None:
        store(arrays[-1], scaled_product(*arrays[:-1]))

    steps.call_with_nulls(multiply, [x1, x2, bias, None if out.dtype is INT32 else scale, by_row], [out])


def _transposed(matrices: Operand) -> Operand:
    return permuted(matrices, (*range(len(matrices.shape) - 2), -1, -2))
