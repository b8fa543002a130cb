"""The special functions that NumPy lacks. Each works in its argument's type, float64 or long double.

They use series and continued fractions, with nothing fitted, and are good to a few last places of a 64-bit significand.
"""

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from uncann.verify.formats import Array

_EULER = Fraction("0.57721566490153286060651209008240243104216")
_DIGAMMA_ROOT = Fraction("1.46163214496836234126265954232572132846820")
_ASYMPTOTIC = 14  # from here on, ten terms of Stirling's series are enough


def wide(number: Fraction | str | int, like: Array) -> Any:
    """A constant in the precision of `like`."""
    exact = Fraction(number)
    high = float(exact)
    return like.dtype.type(high) + like.dtype.type(float(exact - Fraction(high)))


def pi(like: Array) -> Any:
    return np.arccos(like.dtype.type(-1))


def sin_pi(x: Array) -> Any:
    whole = np.rint(x)
    return np.sin(pi(x) * (x - whole)) * np.where(np.rint(whole / 2) == whole / 2, 1, -1)


def _polynomial(x: Array, coefficients: Sequence[Fraction]) -> Array:
    total = np.zeros_like(x)
    for coefficient in reversed(coefficients):
        total *= x
        total += wide(coefficient, x)
    return total


def _pieces(x: Array, *pieces: tuple[Array, Callable[[Array], Any]]) -> Array:
    """Each function where its condition holds, and NaN where none does."""
    result = np.full(x.shape, np.nan, x.dtype)
    for condition, function in pieces:
        if condition.any():
            result[condition] = function(x[condition])
    return result


def gaussian(x: Array, rate: float) -> Any:
    """exp(-rate x^2) for a power of two. A rounded square would cost ten bits in the tail, so x is split."""
    x = np.clip(x, -200, 200)
    high = np.rint(x * 2**16) / 2**16
    return np.exp(-rate * high * high) * np.exp(-rate * (x - high) * (x + high))


def _small_erf(x: Array) -> Any:
    """Maclaurin's series, up to 1."""
    series = [Fraction((-1) ** n, math.factorial(n) * (2 * n + 1)) for n in range(22)]
    return x * (2 / np.sqrt(pi(x))) * _polynomial(x * x, series)


def _scaled_erfc(x: Array) -> Array:
    """exp(x^2) erfc(x) from 1 on, by the even part of Laplace's continued fraction."""

    def fraction(depth: int, x: Array) -> Any:
        twice_square, tail = 2 * x * x, np.zeros_like(x)
        for n in range(depth, 0, -1):
            tail = (2 * n - 1) * 2 * n / (twice_square + (4 * n + 1) - tail)
        return 2 * x / np.sqrt(pi(x)) / (twice_square + 1 - tail)

    x = np.minimum(x, 200)  # where the other factor has long been 0
    bands = (x < 2, 140), ((x >= 2) & (x < 5), 40), (x >= 5, 12)
    return _pieces(x, *((band, functools.partial(fraction, depth)) for band, depth in bands))


def _large_erfc(x: Array) -> Any:
    return gaussian(x, 1) * _scaled_erfc(x)


def erf(x: Array) -> Array:
    size = np.abs(x)
    return _pieces(x, (size < 1, _small_erf), (size >= 1, lambda x: np.copysign(1 - _large_erfc(np.abs(x)), x)))


def erfc(x: Array) -> Array:
    return _pieces(x, (x < 1, lambda x: 1 - erf(x)), (x >= 1, _large_erfc))


def normal_distribution(x: Array) -> Array:
    """erfc(-x / sqrt(2)) / 2. In the tail, the exponential must not see the rounded quotient."""
    root = np.sqrt(wide(2, x))
    return _pieces(
        x,
        (x >= -2, lambda x: erfc(-x / root) / 2),
        (x < -2, lambda x: gaussian(x, 0.5) * _scaled_erfc(-x / root) / 2),
    )


def erfinv(y: Array) -> Any:
    def solved(residual: Callable[[Array, Array], Array], y: Array) -> Any:
        # Winitzki's approximation has three digits, and each of Halley's steps triples them.
        logarithm = np.log1p(-y * y)
        middle = 2 / (math.pi * 0.147) + logarithm / 2
        x = np.sqrt(np.maximum(np.sqrt(middle * middle - logarithm / 0.147) - middle, 0))
        x = np.where(y < 1e-3, y * np.sqrt(pi(y)) / 2, x)  # where that formula cancels
        for _ in range(3):
            step = residual(x, y) * np.exp(x * x) * (np.sqrt(pi(y)) / 2)
            x = x - step / (1 + x * step)
        return x

    size = np.abs(y)
    magnitude = _pieces(
        size,
        (size < 0.5, functools.partial(solved, lambda x, y: erf(x) - y)),
        ((size >= 0.5) & (size < 1), functools.partial(solved, lambda x, y: (1 - y) - erfc(x))),
        (size == 1, lambda y: np.inf),
    )
    return np.copysign(magnitude, y)


@functools.cache
def _bernoulli() -> dict[int, Fraction]:
    """The ten numbers of even index from 2 on."""
    numbers = [Fraction(1)]
    for n in range(1, 21):
        numbers.append(-sum((math.comb(n + 1, k) * each for k, each in enumerate(numbers)), Fraction(0)) / (n + 1))
    return {n: numbers[n] for n in range(2, 21, 2)}


@functools.cache
def _series_at_two() -> list[Fraction]:
    """Of lgamma(2 + z) / z."""

    def zeta_less_one(s: int, cut: int = 20) -> Fraction:
        # Euler and Maclaurin's formula gives the sum from `cut` on.
        terms = [Fraction(1, n**s) for n in range(2, cut)]
        terms += [each * math.comb(s + n - 2, n - 1) / (n * cut ** (s + n - 1)) for n, each in _bernoulli().items()]
        return sum(terms, Fraction(1, (s - 1) * cut ** (s - 1)) + Fraction(1, 2 * cut**s))

    return [1 - _EULER, *((-1) ** k * zeta_less_one(k) / k for k in range(2, 36))]


def _lgamma_beside_two(z: Array) -> Any:
    """lgamma(2 + z), within a half of 2. Stirling's series would cancel at the roots, 1 and 2."""
    return z * _polynomial(z, _series_at_two())


def _lgamma_by_recurrence(x: Array) -> Any:
    whole, product = np.rint(x), np.ones_like(x)
    for step in range(1, _ASYMPTOTIC - 1):
        product *= np.where(whole - step >= 2, x - step, 1)
    return _lgamma_beside_two(x - whole) + np.log(product)


def _stirling(x: Array) -> Any:
    series = _polynomial(1 / (x * x), [each / (n * (n - 1)) for n, each in _bernoulli().items()])
    return (x - 0.5) * (np.log(x) - 1) + (np.log(2 * pi(x)) - 1) / 2 + series / x


def lgamma_terms(x: Array) -> tuple[Any, Any]:
    """Those of the reflection formula, for a negative x."""
    return np.log(pi(x) / np.abs(sin_pi(x))), -lgamma(1 - x)


def lgamma(x: Array) -> Array:
    return _pieces(
        x,
        (x < 0, lambda x: np.where(x == np.rint(x), np.inf, sum(lgamma_terms(x)))),
        ((x >= 0) & (x < 0.5), lambda x: _lgamma_beside_two(x) - np.log1p(x) - np.log(x)),
        ((x >= 0.5) & (x < 1.5), lambda x: _lgamma_beside_two(x - 1) - np.log1p(x - 1)),
        ((x >= 1.5) & (x < _ASYMPTOTIC), _lgamma_by_recurrence),
        (x >= _ASYMPTOTIC, _stirling),
    )


def _positive_digamma(x: Array) -> Any:
    """digamma(x) - digamma(root), with x - root taken out of every term, so that nothing cancels near the root."""
    high, root = float(_DIGAMMA_ROOT), wide(_DIGAMMA_ROOT, x)
    offset = (x - high) - wide(_DIGAMMA_ROOT - Fraction(high), x)
    far, far_root = x + _ASYMPTOTIC, root + _ASYMPTOTIC
    # The asymptotic series is a polynomial in the inverse square, and this is its divided difference.
    value, slope, inverse_square = wide(0, x), np.zeros_like(x), 1 / (far * far)
    for n, each in reversed(_bernoulli().items()):
        value = value / (far_root * far_root) + wide(each / n, x)
        slope = slope * inverse_square + value
    total = (slope * (1 / far + 1 / far_root) + 0.5) / (far * far_root)
    for step in reversed(range(_ASYMPTOTIC)):
        total += 1 / ((x + step) * (root + step))
    return offset * total + np.log1p(offset / far_root)


def digamma_terms(x: Array) -> tuple[Any, Any]:
    """Those of the reflection formula, for a negative x."""
    rest = x - np.rint(x)
    return digamma(1 - x), -pi(x) * sin_pi(0.5 - np.abs(rest)) / sin_pi(rest)


def digamma(x: Array) -> Array:
    return _pieces(
        x,
        ((x < 0) & (x != np.rint(x)), lambda x: sum(digamma_terms(x))),
        (x == 0, lambda x: -1 / x),
        ((x > 0) & (x < np.inf), _positive_digamma),
        (x == np.inf, lambda x: x),
    )
