"""sin, cos and tan of x = n pi/2 + r, and sinc. Bounds: 2 ULP for every x, and 4 for sinc."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from uncann.base.dtypes import FLOAT32, FLOAT64, INT32, UINT64, DType
from uncann.ir.expansions import coefficients
from uncann.ir.expansions.floats import Exponent, flipped_by
from uncann.ir.pairs import PI, Pair, parts_of
from uncann.ir.values import (
    Value,
    at_least,
    at_most,
    bitcast,
    bits_of,
    convert,
    fma,
    has_sign_bit,
    lookup,
    polynomial,
    rare,
    round_even,
    select,
)

# Below these, pi/2 in three parts is precise enough, also where x is closest to a multiple of it.
_NEAR_REACH = {FLOAT32: 2.0**16, FLOAT64: 2.0**30}
_GROUP = 8  # exponents that share a row of the table


class _Angle(NamedTuple):
    turns: Exponent  # n
    rounded: Value  # r
    precise: Pair  # r again, at a higher price

    def bit(self, position: int) -> Value:
        """That bit of n, in the place of the sign."""
        return bits_of(self.turns.shifted) << (self.rounded.dtype.bits - 1 - position)


def _near(x: Value) -> _Angle:
    first, second, third = parts_of(-PI / 2, x.dtype, 3)
    turns = Exponent.nearest(x, float(2 / PI))
    exact = fma(turns.value, first, x)
    step = turns.value * second
    total = Pair.sum(exact, step)  # exact even if `step` is the larger, since its last place is the smaller
    precise = Pair(total.high, total.low + fma(turns.value, third, fma(turns.value, second, -step)))
    return _Angle(turns, fma(turns.value, third, fma(turns.value, second, exact)), precise)


@functools.cache
def _table(dtype: DType) -> list[tuple[float, ...]]:
    """For each group of exponents, 2/pi times its least last place, modulo 4. One column for each part."""
    numerator, places = coefficients.TWO_OVER_PI
    lowest = range(-dtype.fraction_bits, dtype.exponent_bias - dtype.fraction_bits + 1, _GROUP)
    rows = [parts_of(Fraction(numerator, 1 << places - each) % 4, FLOAT64, dtype.size // 2) for each in lowest]
    return list(zip(*rows, strict=True))


def _far(x: Value) -> _Angle:
    """Payne and Hanek's idea: x is an integer times a power of two, so most bits of 2/pi add only whole turns."""
    dtype, wide, table = x.dtype, convert(x, FLOAT64), _table(x.dtype)
    exponent = convert(bits_of(wide) >> 52, INT32) - 1023
    row = at_most(at_least(exponent, 0) >> _GROUP.bit_length() - 1, len(table[0]) - 1)
    integer = wide * bitcast(convert(1023 + dtype.fraction_bits - row * _GROUP, UINT64) << 52, FLOAT64)
    largest, *pieces = (part for column in table for part in Pair.product(integer, lookup(column, row)))

    first = Pair.sum_in_any_order(fma(round_even(largest * 0.25), -4, largest), pieces[0])
    second = Pair.sum_in_any_order(first.high, pieces[1])
    turns = round_even(second.high)
    # What is left can cancel down to 2^-62, so every sum keeps its error.
    rest = Pair.sum_in_any_order(second.high - turns, first.low)
    for piece in (second.low, *pieces[2:]):
        high, low = Pair.sum_in_any_order(rest.high, piece)
        rest = Pair(high, rest.low + low)
    angle = Pair.sum(*rest.times(Pair.of(PI / 2, FLOAT64)))
    if dtype is FLOAT32:
        high = convert(angle.high, FLOAT32)
        angle = Pair(high, convert(angle.high - convert(high, FLOAT64), FLOAT32))
    return _Angle(Exponent.around(convert(turns, dtype)), angle.high, angle)


def _of_magnitude(x: Value, function: Callable[[_Angle], Value]) -> Value:
    magnitude = abs(x)
    return rare(magnitude >= _NEAR_REACH[x.dtype], function(_far(magnitude)), function(_near(magnitude)))


def _sine(angle: _Angle) -> Value:
    r = angle.rounded
    square = r * r
    sine = fma(r * square, polynomial(square, coefficients.SIN[r.dtype]), r)
    cosine = polynomial(square, (1.0, -0.5, *coefficients.COS[r.dtype]))
    return flipped_by(angle.bit(1), select(has_sign_bit(angle.bit(0)), cosine, sine))


def _tangent(angle: _Angle) -> Value:
    r, low = angle.precise
    square = r * r
    tangent = Pair.sum(r, fma(r * square, polynomial(square, coefficients.TAN[r.dtype]), fma(low, square, low)))
    inverse = -1 / tangent.high
    refined = fma(inverse, fma(inverse, tangent.low, fma(inverse, tangent.high, 1)), inverse)
    return select(has_sign_bit(angle.bit(0)), refined, tangent.high)


def sin(x: Value) -> Value:
    return flipped_by(x, _of_magnitude(x, _sine))


def cos(x: Value) -> Value:
    return _of_magnitude(x, lambda angle: _sine(angle._replace(turns=Exponent(angle.turns.shifted + 1))))


def tan(x: Value) -> Value:
    return flipped_by(x, _of_magnitude(x, _tangent))


def central_sinc(x: Value) -> Value:
    """For |x| <= 1/2."""
    return polynomial(x * x, (1.0, *coefficients.SINC[x.dtype]))


def sinc(x: Value) -> Value:
    whole = round_even(x)
    rest, half = x - whole, whole * 0.5
    ratio = select(whole == 0, 1, select(round_even(half) == half, rest, -rest) / x)
    return fma(ratio, central_sinc(rest), 0)  # the sum makes every zero positive
