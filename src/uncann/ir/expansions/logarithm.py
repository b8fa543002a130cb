"""log(x) = e ln(2) + log(m), where x = m 2^e and m is near 1. Bound: 1 ULP."""

import math

from uncann.base.dtypes import FLOAT32
from uncann.ir.expansions.coefficients import LOG_FLOAT32, LOG_FLOAT64
from uncann.ir.expansions.floats import LN2, Pair, is_abnormal, split
from uncann.ir.values import Value, convert, fma, polynomial, rare, select


def expand_log(x: Value) -> Value:
    fraction, whole = split(x)
    exponent, offset = convert(whole, x.dtype), fraction - 1
    high, low = LN2[x.dtype]
    # The two large terms are added exactly, since they can cancel; the small ones join the error.
    leading = Pair.sum(exponent * high, offset)
    small = fma(exponent, low, leading.low)
    if x.dtype is FLOAT32:
        small = fma(offset * offset, polynomial(offset, LOG_FLOAT32), small)
    else:
        # With f = m - 1 and s = f / (2 + f), 2 s equals f - s f, which keeps the exact f in front.
        ratio = offset / (fraction + 1)
        square = ratio * ratio
        small = fma(ratio, fma(square, polynomial(square, LOG_FLOAT64), -offset), small)
    result = leading.high + small

    special = select(x == 0, -math.inf, select(x < 0, math.nan, x + x))
    return rare(is_abnormal(x), select((x > 0) & (x < math.inf), result, special), result)
