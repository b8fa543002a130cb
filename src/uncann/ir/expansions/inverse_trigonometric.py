"""Each is a multiple of pi/2, plus an odd series of a small argument. Bound: 2 ULP."""

import math

from uncann.ir.expansions import coefficients
from uncann.ir.pairs import PI, Pair, parts_of
from uncann.ir.values import Value, constant, copy_sign, fma, has_sign_bit, is_nan, polynomial, rare, select, sqrt


def _combined(quarters: Value, leading: Value, square: Value, series: tuple[float, ...]) -> Value:
    """quarters pi/2 + leading (1 + square P(square))."""
    high, low = parts_of(PI / 2, leading.dtype)
    total = Pair.sum(quarters * high, leading)
    return total.high + fma(leading * square, polynomial(square, series), fma(quarters, low, total.low))


def _folded(x: Value) -> tuple[Value, Value, Value]:
    """Beyond 1/2, acos |x| is 2 asin(s) with s^2 = (1 - |x|) / 2. Gives that condition, 2 s, and the square in use."""
    is_steep, half_rest = abs(x) > 0.5, fma(abs(x), -0.5, 0.5)
    return is_steep, 2 * sqrt(half_rest), select(is_steep, half_rest, x * x)


def asin(x: Value) -> Value:
    is_steep, chord, square = _folded(x)
    quarters = select(is_steep, constant(1, x.dtype), 0)
    return copy_sign(_combined(quarters, select(is_steep, -chord, abs(x)), square, coefficients.ASIN[x.dtype]), x)


def acos(x: Value) -> Value:
    is_steep, chord, square = _folded(x)
    quarters = select(is_steep, 1 - copy_sign(1, x), 1)
    return _combined(quarters, select(is_steep, copy_sign(chord, x), -x), square, coefficients.ASIN[x.dtype])


def _arctangent(quarters: Value, ratio: Value, sign: Value) -> Value:
    return copy_sign(_combined(quarters, ratio, ratio * ratio, coefficients.ATAN[ratio.dtype]), sign)


def atan(x: Value) -> Value:
    is_steep = abs(x) > 1
    return _arctangent(select(is_steep, constant(1, x.dtype), 0), select(is_steep, -1 / abs(x), abs(x)), x)


def atan2(rise: Value, run: Value) -> Value:
    is_steep = abs(rise) > abs(run)
    ratio = select(is_steep, -run, abs(rise)) / select(is_steep, abs(rise), run)
    # Two zeros, or two infinities.
    limit = select(is_nan(rise) | is_nan(run), math.nan, select(run == 0, 0, copy_sign(1, run)))
    quarters = select(is_steep, 1, select(has_sign_bit(run), constant(2, run.dtype), 0))
    return _arctangent(quarters, rare(is_nan(ratio), limit, ratio), rise)
