"""A row's squares, about 0 and about its mean, at any magnitude. One pass does for most rows.

The results are float64, which holds the square of any float32. A float64 row whose squares are out of range is first
multiplied by a power of two, its `factor`.
"""

from typing import NamedTuple

from uncann.base.dtypes import FLOAT64
from uncann.ir.composites import detached, with_gradient_of
from uncann.ir.reductions import Combiner, length, may_have_lost, reduce, total
from uncann.ir.values import Value, at_least, cast, constant, is_finite, rare, select

_FAR = 2.0**600


def times(value: Value, factor: Value) -> Value:
    return value if factor.number == 1 else value * factor


def over(value: Value, factor: Value) -> Value:
    return value if factor.number == 1 else value / factor


def _factor(input: Value, squares: Value, eps: Value | float) -> Value:
    """Squares that underflow do not count beside an `eps` of ordinary size."""
    one = constant(1, FLOAT64)
    if input.dtype is not FLOAT64:
        return one
    return select(may_have_lost(squares + eps), select(squares < 1, constant(_FAR, FLOAT64), 1 / _FAR), one)


def squares_of(input: Value, eps: Value | float = 0) -> tuple[Value, Value]:
    """The sum of the squares of `input * factor`, and the factor."""
    usual = reduce(Combiner.SQUARES, input)
    factor = _factor(input, usual, eps)
    if factor.number == 1:
        return usual, factor
    scaled, is_scaled = input * factor, factor != 1
    return with_gradient_of(total(scaled * scaled), rare(is_scaled, total(scaled * scaled, is_scaled), usual)), factor


class Moments(NamedTuple):
    """Of a row times `factor`."""

    factor: Value
    near: Value  # the mean, in the row's dtype
    remainder: Value  # of the mean
    spread: Value  # the sum of the squared distances from the mean; only this has a gradient


def moments_of(input: Value, growth: float, eps: Value | float = 0) -> Moments:
    """A row gets a further pass if taking its mean out of its squares would make their error `growth` times larger."""
    own = total(input * input)
    whole, squares, factor = cast(total(input), FLOAT64), cast(own, FLOAT64), _factor(input, own, eps)
    mean = whole / length()
    spread = squares - mean * whole
    is_rough = may_have_lost(own) | (spread * growth < squares)

    wide = times(cast(input, FLOAT64), factor)
    if input.dtype is FLOAT64:
        # With no digits to spare, the next pass must start from the float that is nearest to the mean.
        start = select(is_finite(mean), mean, reduce(Combiner.LARGEST, input)) * factor
        guess = rare(is_rough, start + total(wide - start, is_rough) / length(), mean)
    else:
        has_overflowed = ~is_finite(whole)
        guess = rare(has_overflowed, total(wide, has_overflowed) / length(), mean)
    distance = wide - (start := cast(cast(guess, input.dtype), FLOAT64))
    left = total(distance, is_rough)
    careful = at_least(total(distance * distance, is_rough) - left * (off := left / length()), 0)
    near = cast(rare(is_rough, start + off, mean), input.dtype)
    remainder = rare(is_rough, start - cast(near, FLOAT64) + off, 0)

    centred = times(input, factor) - detached(near)
    left = cast(total(centred), FLOAT64)
    plain = reduce(Combiner.SQUARES, centred) - left * left / length()
    return Moments(factor, near, remainder, with_gradient_of(plain, rare(is_rough, careful, spread)))
