"""exp(x) = 2^n exp(r), where n is the integer nearest to x / ln(2). Bounds: 1 ULP, and 2 for expm1."""

import math

from uncann.base.dtypes import FLOAT32, FLOAT64
from uncann.ir.expansions import coefficients
from uncann.ir.expansions.floats import LN2, LOG2_E, Exponent, nearest_power
from uncann.ir.pairs import LOG_OF_2, parts_of
from uncann.ir.values import Op, Value, at_least, copy_sign, fma, is_nan, polynomial, rare, select

# Within these, the result is a normal number and 2^n is an addition to its exponent.
ORDINARY_REACH = {FLOAT32: 87.0, FLOAT64: 708.0}


def reduced(x: Value, low: Value | None = None) -> tuple[Exponent, Value]:
    """n and r, for x + low."""
    leading, trailing = LN2[x.dtype]
    count = Exponent.nearest(x, LOG2_E)
    exact = fma(count.value, -leading, x)
    if low is None or low.number == 0:
        return count, fma(count.value, -trailing, exact)
    return count, exact + fma(count.value, -trailing, low)


def exp_parts(x: Value, low: Value | None = None) -> tuple[Exponent, Value]:
    """n and exp(r)."""
    count, remainder = reduced(x, low)
    return count, polynomial(remainder, (1.0, 1.0, *coefficients.EXP[x.dtype]))


def exp(x: Value, low: Value | None = None) -> Value:
    count, fraction = exp_parts(x, low)
    return rare(_is_extreme(x), select(is_nan(x), x + x, count.scale_any(fraction)), count.scale(fraction))


def _is_extreme(x: Value) -> Value:
    # For the common exp(-|y|), the magnitude is already at hand.
    magnitude = abs(x.operands[0]) if x.op is Op.NEGATE else abs(x)
    return ~(magnitude < ORDINARY_REACH[x.dtype])


def exp_times(x: Value, low: Value, *factors: Value) -> Value:
    if not factors:
        return exp(x, low)
    count, fraction = exp_parts(x, low)
    # 2^n is applied in thirds, so that no partial product leaves the range before the whole one does.
    third = Exponent.nearest(count.value, 1 / 3)
    rest = Exponent(fma(third.value, -2, count.shifted))
    first, *others = factors
    product = (first * third.power) * math.prod(others, start=third.scale(fraction)) * rest.power
    limit = 3 * (x.dtype.exponent_bias - 4)
    beyond = math.prod(factors, start=select(x < 0, 0, x * math.inf))
    careful = select(abs(count.value) <= limit, product, beyond)
    return careful if others else rare(_is_extreme(x), careful, first * count.scale(fraction))


def exp2_parts(x: Value) -> tuple[Exponent, Value]:
    count = Exponent.around(x)
    return count, polynomial(x - count.value, (1.0, *coefficients.EXP2[x.dtype]))


def exp2(x: Value) -> Value:
    count, fraction = exp2_parts(x)
    extreme = select(is_nan(x), x + x, count.scale_any(fraction))
    return rare(~(abs(x) < x.dtype.exponent_bias - 2), extreme, count.scale(fraction))


def logistic_for_16_bits(x: Value) -> Value:
    """Good to a hundredth of a 16-bit float's last place."""
    count = Exponent.nearest(x, -LOG2_E)
    fraction = polynomial(fma(x, -LOG2_E, count.negated), (1.0, *coefficients.EXP2_FOR_16_BITS))
    # Far out, the logistic function is exp(x) or 1.
    return rare(_is_extreme(x), select(x > 0, 1, exp(x)), 1 / (1 + count.scale(fraction)))


def raised_decay(x: Value) -> Value:
    """exp(x) times a fixed power of two, for x <= 0 or NaN. It is a normal number, and so needs no unusual arm.

    Below where exp(x) rounds to 0, it stays at a number that vanishes beside its value at 0. The bound is 3 ULP,
    and |x| / 4 more from log2(e), which is less than the rounding of x has cost.
    """
    dtype = x.dtype
    x, raised = at_least(x, {FLOAT32: -112.0, FLOAT64: -756.0}[dtype]), 2 * dtype.fraction_bits + 20
    count, power = nearest_power(x, LOG2_E, raised)
    terms = coefficients.EXP2_FOR_16_BITS if dtype is FLOAT32 else coefficients.EXP2[dtype]
    remainder = fma(x, LOG2_E, -count)
    return fma(polynomial(remainder, terms), remainder * power, power)


def expm1(x: Value) -> Value:
    """(2^n - 1) + 2^n expm1(r). The two can cancel, so r is exact, and what it leaves out is a correction."""
    bounded, (leading, trailing) = at_least(x, -40), parts_of(LOG_OF_2, x.dtype)
    count = Exponent.nearest(bounded, LOG2_E)
    remainder, correction = fma(count.value, -leading, bounded), count.value * -trailing
    series = polynomial(remainder, coefficients.EXPM1[x.dtype])
    square = remainder * remainder
    small = fma(square, series, fma(correction, fma(square, series, remainder), correction))
    result = fma(count.power, small, fma(count.power, remainder, count.power - 1))
    return rare(~(x < ORDINARY_REACH[x.dtype]), exp(x), copy_sign(result, x))
