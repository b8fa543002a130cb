"""log(x) = e ln(2) + log(m), where x = m 2^e and m is near 1. Bounds: 1 ULP, and 2 for the other forms."""

import math
from fractions import Fraction

from uncann.base.dtypes import FLOAT32
from uncann.ir.expansions.coefficients import LOG_FLOAT32, LOG_FLOAT64
from uncann.ir.expansions.floats import LN2, is_abnormal, split, split_normal
from uncann.ir.pairs import LOG_OF_2, LOG_OF_10, Pair, parts_of
from uncann.ir.values import Term, Value, bitcast, bits_of, constant, convert, copy_sign, fma, polynomial, rare, select

# Up to here, neither a square nor the inverse of a power of two leaves float32's normal numbers.
MODERATE = 2.0**60


def _higher_terms(offset: Value, addend: Term) -> Value:
    """log(1 + offset) - offset + addend."""
    if offset.dtype is FLOAT32:
        return fma(offset * offset, polynomial(offset, LOG_FLOAT32), addend)
    # With f = m - 1 and s = f / (2 + f), 2 s equals f - s f, which keeps the exact f in front.
    ratio = offset / (offset + 2)
    square = ratio * ratio
    return fma(ratio, fma(square, polynomial(square, LOG_FLOAT64), -offset), addend)


def _natural(whole: Value, offset: Value) -> Value:
    exponent, (high, low) = convert(whole, offset.dtype), LN2[offset.dtype]
    # The two large terms are added exactly, since they can cancel; the small ones join the error.
    leading = Pair.sum(exponent * high, offset)
    return leading.high + _higher_terms(offset, fma(exponent, low, leading.low))


def _with_special_cases(x: Value, result: Value) -> Value:
    special = select(x == 0, -math.inf, select(x < 0, math.nan, x + x))
    return rare(is_abnormal(x), select((x > 0) & (x < math.inf), result, special), result)


def log(x: Value) -> Value:
    fraction, whole = split(x)
    return _with_special_cases(x, _natural(whole, fraction - 1))


def _in_base(x: Value, log_of_base: Fraction) -> Value:
    """The error before the last rounding is small enough for a power of the base to give its exponent."""
    fraction, whole = split(x)
    exponent, offset = convert(whole, x.dtype), fraction - 1
    (high, low), (step, step_low) = parts_of(1 / log_of_base, x.dtype), parts_of(LOG_OF_2 / log_of_base, x.dtype)
    small = _higher_terms(offset, offset * (low / high)) * high
    if step_low:
        small = fma(exponent, step_low, small)
    return _with_special_cases(x, fma(exponent, step, fma(offset, high, small)))


def log2(x: Value) -> Value:
    return _in_base(x, LOG_OF_2)


def log10(x: Value) -> Value:
    return _in_base(x, LOG_OF_10)


def log_of_pair(x: Pair) -> Value:
    """For a positive number within a factor MODERATE of 1, or a little more."""
    fraction, whole = split_normal(bits_of(x.high), x.high.dtype)
    inverse = bitcast(bits_of(fraction) - bits_of(x.high) + bits_of(constant(1, fraction.dtype)), fraction.dtype)
    return _natural(whole, fma(x.low, inverse, fraction - 1))


def log1p(x: Value) -> Value:
    total = Pair.sum(1.0, x)
    return rare(~((x > -1) & (x < MODERATE)), log(total.high), copy_sign(log_of_pair(total), x))
