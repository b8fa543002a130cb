"""lgamma and digamma. Bound: 4 ULP, for a negative x of the largest term of the reflection formula.

Below 4 each is a polynomial times its zeros and poles, and from there on it is Stirling's form. float32 is
computed in float64, with shorter polynomials.
"""

import math
from fractions import Fraction

from uncann.base.dtypes import FLOAT64, DType
from uncann.ir.expansions import coefficients
from uncann.ir.expansions.logarithm import log
from uncann.ir.expansions.trigonometric import central_sinc
from uncann.ir.pairs import Pair, parts_of
from uncann.ir.values import Value, convert, fma, polynomial, rare, round_even, select

_ROOT_OF_DIGAMMA = Fraction("1.4616321449683623412626595423257213284682")


def _sine_over_pi(x: Value) -> Value:
    """sin(pi x) / pi for |x| <= 1/2."""
    return x * central_sinc(x)


def lgamma(x: Value) -> Value:
    y = abs(convert(x, FLOAT64))
    logarithm, is_small = log(y), y < 1
    # Below 1 this is lgamma(y + 1).
    zeros = (y - 1) * select(is_small, y, y - 2)
    near = zeros * polynomial(select(is_small, y - 1.5, y - 2.5), coefficients.LGAMMA[x.dtype])
    inverse = 1 / y
    series = fma(inverse, polynomial(inverse * inverse, coefficients.STIRLING[x.dtype]), 0.4189385332046727418)
    from_one = select(y < 4, near, fma(y - 0.5, logarithm - 1, series))
    positive = select(is_small, from_one - logarithm, from_one) + 0.0  # lgamma(1) is +0

    rest = abs(y - round_even(y))
    reflected = -(log(_sine_over_pi(rest)) + select(is_small, from_one, from_one + logarithm))
    negative = select((rest > 0) & (y < math.inf), reflected, math.inf)
    return rare(x < 0, convert(negative, x.dtype), convert(positive, x.dtype))


def _digamma_of_positive(y: Value, lost: Value, dtype: DType) -> Value:
    """Of y + lost."""
    high, low = parts_of(_ROOT_OF_DIGAMMA, FLOAT64)
    is_near = y < 4
    numerator = select(is_near, ((y - high) + (lost - low)) * polynomial(y - 1, coefficients.DIGAMMA[dtype]), 1)
    ratio = numerator / select(is_near, y * (y + 1), y)
    series = fma(ratio, polynomial(ratio * ratio, coefficients.DIGAMMA_FAR[dtype]), -0.5)
    return select(is_near, ratio, fma(ratio, series, log(select(is_near, 4, y))))


def digamma(x: Value) -> Value:
    wide = convert(x, FLOAT64)
    mirrored = Pair.sum(1.0, -wide)
    direct = _digamma_of_positive(select(x < 0, mirrored.high, wide), select(x < 0, mirrored.low, 0), x.dtype)
    rest = wide - round_even(wide)
    cotangent = math.pi * _sine_over_pi(0.5 - abs(rest)) / _sine_over_pi(rest)  # times pi
    negative = select(rest == 0, math.nan, direct - cotangent)
    return rare(x < 0, convert(negative, x.dtype), convert(direct, x.dtype))
