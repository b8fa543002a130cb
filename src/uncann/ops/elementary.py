"""Elementary functions."""

from uncann.engine.declarations import Result
from uncann.ir import values
from uncann.ir.values import Value
from uncann.ops.registry import CORRECTLY_ROUNDED, operator


@operator(Result.FLOAT, ulp=(1.0, 2.0))
def exp(input: Value) -> Value:
    """e to the power `input`."""
    return values.exp(input)


@operator(Result.FLOAT, ulp=(1.0, 2.0))
def log(input: Value) -> Value:
    """The natural logarithm: -inf for zero, and NaN for a negative number."""
    return values.log(input)


@operator(Result.FLOAT, ulp=CORRECTLY_ROUNDED)
def sqrt(input: Value) -> Value:
    """The square root; NaN for a negative number."""
    return values.sqrt(input)
