"""Comparisons. NaN is unequal to everything, and neither less nor greater."""

import math

from uncann.base.dtypes import BOOL, FLOAT64, FLOATS, INT8, INT16, INT32, INT64, UINT8, UINT64
from uncann.base.socs import Family
from uncann.engine.declarations import Aclnn, Result, Role
from uncann.ir.values import Value, bits_of, cast, constant, is_finite, is_nan, rare, select
from uncann.ops.registry import EXACT, operator

_comparison = operator(Result.COMPARISON, ulp=EXACT)


@_comparison
def eq(input: Value, other: Value) -> Value:
    """`input == other`."""
    return input == other


@_comparison
def ne(input: Value, other: Value) -> Value:
    """`input != other`."""
    return input != other


@_comparison
def lt(input: Value, other: Value) -> Value:
    """`input < other`."""
    return input < other


@_comparison
def le(input: Value, other: Value) -> Value:
    """`input <= other`."""
    return input <= other


@_comparison
def gt(input: Value, other: Value) -> Value:
    """`input > other`."""
    return input > other


@_comparison
def ge(input: Value, other: Value) -> Value:
    """`input >= other`."""
    return input >= other


@operator(
    Result.BOOL,
    ulp=EXACT,
    roles={"rtol": Role.TOLERANCE, "atol": Role.TOLERANCE, "equal_nan": Role.FLAG},
    aclnn=(
        Aclnn(
            "aclnnIsClose",
            "aclnn_isclose.h",
            ("self", "other", "rtol", "atol", "equalNan"),
            dtypes=(*FLOATS, INT8, INT16, INT32, INT64, UINT8, BOOL),
            out_dtypes=(BOOL,),
            families=(Family.FIRST_910, Family.INFERENCE_310P, Family.A2, Family.A3, Family.ASCEND_950),
            mixed_dtypes=False,
            broadcasts=True,
        ),
    ),
)
def isclose(
    input: Value,
    other: Value,
    rtol: Value = 1e-5,  # type: ignore[assignment]
    atol: Value = 1e-8,  # type: ignore[assignment]
    equal_nan: bool = False,
) -> Value:
    """Whether `|input - other| <= atol + rtol * |other|`.

    An infinity is close only to itself, and NaN only to NaN with `equal_nan`. Floats are compared in
    float32 or wider. For integers the difference is exact and the threshold is a float64.
    """
    if not input.dtype.is_float:
        return _integers_close(input, other, rtol, atol)
    distance = abs(input - other)
    allowed = cast(atol, input.dtype) + cast(rtol, input.dtype) * abs(other)
    careful = _floats_close(cast(input, FLOAT64), cast(other, FLOAT64), rtol, atol)
    if equal_nan:
        careful = careful | (is_nan(input) & is_nan(other))
    # Both are positive, so their sum is finite unless a special value or an overflow is involved.
    return rare(~(distance + allowed < math.inf), careful, distance <= allowed)


def _threshold(other: Value, rtol: Value, atol: Value) -> Value:
    return atol + select(other == 0, 0, rtol * abs(other))  # an infinite rtol times zero is not NaN here


def _floats_close(input: Value, other: Value, rtol: Value, atol: Value) -> Value:
    # Where the difference overflows, both sides are halved, which is exact for such large numbers.
    scale = select(is_finite(input - other), constant(1, FLOAT64), 0.5)
    within = abs(input * scale - other * scale) <= _threshold(other * scale, rtol, atol * scale)
    return (input == other) | (within & is_finite(input) & is_finite(other))


def _integers_close(input: Value, other: Value, rtol: Value, atol: Value) -> Value:
    threshold = _threshold(cast(other, FLOAT64), rtol, atol)
    if input.dtype.size < 8:
        return abs(cast(input, FLOAT64) - cast(other, FLOAT64)) <= threshold
    # The difference needs all 64 bits. It is a whole number, so the threshold's fraction cannot matter.
    return bits_of(select(input < other, other - input, input - other)) <= cast(threshold, UINT64)
