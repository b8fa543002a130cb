"""exp(x) = 2^n exp(r), where n is the integer nearest to x / ln(2). Bound: 1 ULP."""

from uncann.base.dtypes import FLOAT32, FLOAT64
from uncann.ir.expansions.coefficients import EXP_FLOAT32, EXP_FLOAT64
from uncann.ir.expansions.floats import LN2, LOG2_E, Exponent
from uncann.ir.values import Op, Value, fma, is_nan, polynomial, rare, select

_COEFFICIENTS = {FLOAT32: EXP_FLOAT32, FLOAT64: EXP_FLOAT64}

# Within these, the result is a normal number and 2^n is an addition to its exponent.
ORDINARY_REACH = {FLOAT32: 87.0, FLOAT64: 708.0}


def expand_exp(x: Value) -> Value:
    high, low = LN2[x.dtype]
    count = Exponent.nearest(x, LOG2_E)
    remainder = fma(count.value, -low, fma(count.value, -high, x))
    fraction = polynomial(remainder, (1.0, 1.0, *_COEFFICIENTS[x.dtype]))
    extreme = select(is_nan(x), x + x, count.scale_any(fraction))
    return rare(~(_magnitude(x) < ORDINARY_REACH[x.dtype]), extreme, count.scale(fraction))


def _magnitude(x: Value) -> Value:
    """|x|, which for the common exp(-|y|) is already at hand."""
    return abs(x.operands[0]) if x.op is Op.NEGATE else abs(x)
