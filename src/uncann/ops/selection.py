"""Operators that pass elements on."""

from uncann.base.dtypes import DType
from uncann.engine.declarations import Result, Role
from uncann.ir import values
from uncann.ir.values import Value
from uncann.ops.registry import CORRECTLY_ROUNDED, EXACT, operator


@operator(Result.CHOSEN, ulp=EXACT, roles={"condition": Role.CONDITION})
def where(condition: Value, input: Value, other: Value) -> Value:
    """`input` where `condition` is true, and `other` elsewhere."""
    return values.select(condition, input, other)


@operator(Result.BODY, ulp=CORRECTLY_ROUNDED, roles={"dtype": Role.DTYPE})
def cast(input: Value, dtype: DType) -> Value:
    """`input` as `dtype`, rounded once to nearest even.

    An integer wraps into a narrower one. A float truncates and saturates into an integer, and NaN gives 0.
    """
    return values.cast(input, dtype)
