"""The hyperbolic functions and their inverses. Bound: 2 ULP."""

import math

from uncann.ir.expansions import coefficients
from uncann.ir.expansions.exponential import ORDINARY_REACH, exp_parts, reduced
from uncann.ir.expansions.floats import LOG2_E, Exponent, flipped_by, nearest_power
from uncann.ir.expansions.logarithm import MODERATE, log, log_of_pair
from uncann.ir.pairs import Pair
from uncann.ir.values import Value, at_most, constant, copy_sign, fma, is_nan, polynomial, rare, select, sqrt

_TANH_SERIES_REACH = 0.625


def _half_sum(x: Value, *, is_even: bool) -> Value:
    """cosh |x| or sinh |x|, by the addition formulas for n ln(2) + r. That needs no division."""
    count, r = reduced(abs(x))
    square = r * r
    rising, falling = count.scale(constant(0.5, x.dtype)), count.unscale(constant(0.5, x.dtype))
    own, other = (rising + falling, rising - falling)[:: 1 if is_even else -1]
    even, odd = polynomial(square, coefficients.COSH[x.dtype]), polynomial(square, coefficients.SINH[x.dtype])
    curve = fma(own, even, other * r * odd)
    # The sum of the two powers may be inexact, and their difference may cancel.
    result = fma(square, curve, falling) + fma(other, r, rising) if is_even else fma(square, curve, fma(other, r, own))
    huge = select(is_nan(x), x + x, Exponent(count.shifted - 1).scale_any(exp_parts(abs(x))[1]))
    return rare(~(abs(x) < ORDINARY_REACH[x.dtype] - 2), huge, result)


def sinh(x: Value) -> Value:
    return copy_sign(_half_sum(x, is_even=False), x)


def cosh(x: Value) -> Value:
    return _half_sum(x, is_even=True)


def tanh(x: Value) -> Value:
    magnitude = at_most(abs(x), 20)
    square = magnitude * magnitude
    near = fma(magnitude * square, polynomial(square, coefficients.TANH[x.dtype]), magnitude)
    # exp(2 |x|) can be rough: the greater its error, the less of the result it is.
    whole, power = nearest_power(magnitude, 2 * LOG2_E)
    remainder = fma(whole, -math.log(2) / 2, magnitude)
    far = 1 - 2 / fma(polynomial(remainder, (1.0, *coefficients.EXP_FOR_TANH[x.dtype])), power, 1)
    return flipped_by(x, select(magnitude >= _TANH_SERIES_REACH, far, near))


def _log_of_double(x: Value) -> Value:
    return log(x) + math.log(2)


def asinh(x: Value) -> Value:
    """log(|x| + sqrt(x^2 + 1)), with the argument in twice the precision."""
    root = sqrt(fma(x, x, 1))
    excess = root - 1
    residual = fma(-excess, excess, fma(x, x, -2 * excess))
    total = Pair.sum(root, abs(x))
    usual = log_of_pair(Pair(total.high, total.low + residual / (root + root)))
    return copy_sign(rare(~(abs(x) < MODERATE), _log_of_double(abs(x)), usual), x)


def acosh(x: Value) -> Value:
    square, radicand = Pair.product(x, x), fma(x, x, -1)
    root = sqrt(radicand)
    residual = fma(-root, root, radicand) + ((square.high - 1 - radicand) + square.low)
    total = Pair.sum(x, root)
    usual = log_of_pair(Pair(total.high, total.low + residual / fma(root, 2, 1 / MODERATE)))  # not 0 / 0 at 1
    return rare(~((x >= 1) & (x < MODERATE)), select(x < 1, math.nan, _log_of_double(x)), usual)


def atanh(x: Value) -> Value:
    """log((1 + |x|) / (1 - |x|)) / 2, with the quotient in twice the precision."""
    magnitude = abs(x)
    above, below = Pair.sum(1.0, magnitude), Pair.sum(1.0, -magnitude)
    inverse = 1 / below.high
    ratio = above.high * inverse
    residual = fma(-ratio, below.low, fma(-ratio, below.high, above.high) + above.low)
    is_tiny = magnitude < 2.0 ** -(x.dtype.fraction_bits // 2 + 2)
    usual = select(is_tiny, magnitude, 0.5 * log_of_pair(Pair(ratio, residual * inverse)))
    return copy_sign(rare(~(magnitude < 1), select(magnitude == 1, inverse, math.nan), usual), x)
