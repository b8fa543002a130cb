"""Arithmetic. Integers wrap, and nothing traps."""

from uncann.base.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT8, INT16, INT32, NUMBERS, UINT8
from uncann.base.socs import Family
from uncann.engine.declarations import Aclnn, Result
from uncann.ir.values import Value, power
from uncann.ops.registry import CORRECTLY_ROUNDED, EXACT, operator

_POW2_DTYPES = (FLOAT16, BFLOAT16, FLOAT32, INT8, INT16, INT32, UINT8)


@operator(Result.COMMON, ulp=CORRECTLY_ROUNDED)
def add(input: Value, other: Value) -> Value:
    """`input + other`; for bools, their logical or."""
    return input | other if input.dtype is BOOL else input + other


@operator(Result.COMMON, ulp=CORRECTLY_ROUNDED, accepts=NUMBERS)
def sub(input: Value, other: Value) -> Value:
    """`input - other`."""
    return input - other


@operator(Result.COMMON, ulp=CORRECTLY_ROUNDED)
def mul(input: Value, other: Value) -> Value:
    """`input * other`; for bools, their logical and."""
    return input & other if input.dtype is BOOL else input * other


@operator(Result.FLOAT, ulp=CORRECTLY_ROUNDED)
def div(input: Value, other: Value) -> Value:
    """`input / other`, a true division: integers give floats."""
    return input / other


@operator(Result.COMMON, ulp=EXACT, accepts=NUMBERS)
def neg(input: Value) -> Value:
    """`-input`."""
    return -input


@operator(Result.COMMON, ulp=EXACT)
def abs(input: Value) -> Value:
    """The absolute value. The most negative integer wraps to itself."""
    return input.__abs__()


@operator(
    Result.COMMON,
    ulp=(1.0, 1.0),
    accepts=NUMBERS,
    special={"exponent": (2, 0.5, -1)},
    aclnn=(
        Aclnn(
            "aclnnPow2",
            "aclnn_pow2.h",
            ("x1", "x2"),
            dtypes=_POW2_DTYPES,
            out_dtypes=_POW2_DTYPES,
            families=(Family.A2,),
            mixed_dtypes=True,
            broadcasts=True,
            only_nd_format=True,
        ),
    ),
)
def pow(input: Value, exponent: Value) -> Value:
    """`input` to the power `exponent`, with C99's special values, and exact where the dtype allows.

    Integer powers wrap. A negative integer exponent gives 0, except on 1 and -1.
    """
    return power(input, exponent)
