"""erf and its relatives. Bounds: 2 ULP for erf, and 4 for the others."""

import math

from uncann.base.dtypes import FLOAT32, FLOAT64
from uncann.ir.expansions import coefficients
from uncann.ir.expansions.exponential import exp2_parts, exp_times
from uncann.ir.expansions.logarithm import log
from uncann.ir.pairs import Pair
from uncann.ir.values import Value, at_most, copy_sign, fma, polynomial, rare, select, sqrt

# From here on, erf rounds to 1.
_SATURATION = {FLOAT32: 4.0, FLOAT64: 6.0}


def erf(x: Value) -> Value:
    magnitude = at_most(abs(x), _SATURATION[x.dtype])
    near = fma(magnitude, polynomial(magnitude * magnitude, coefficients.ERF[x.dtype]), magnitude)
    count, fraction = exp2_parts(polynomial(magnitude - 1.5, coefficients.LOG2_OF_ERFC[x.dtype]))
    return copy_sign(select(magnitude >= 1, 1 - count.scale(fraction), near), x)


def _mills_ratio(x: Value, knee: float, slope: float, series: tuple[float, ...]) -> Value:
    """(1 + w P(w - 1/2)) / (1 + slope x) for w = x / (x + knee). The numerator stays near 1, which hides w's error."""
    position = x / (x + knee)
    excess = position * polynomial(position - 0.5, series)
    inverse = 1 / fma(x, slope, 1)
    estimate = fma(excess, inverse, inverse)
    return fma(fma(estimate * -slope, x, 1) + (excess - estimate), inverse, estimate)


def erfc(x: Value) -> Value:
    magnitude = at_most(abs(x), 32)
    scaled = _mills_ratio(magnitude, 3, 2, coefficients.SCALED_ERFC[x.dtype])
    tail = exp_times(*Pair.product(magnitude, -magnitude), scaled)
    return select(x < 0, 2 - tail, tail)


def normal_tail(x: Value) -> Value:
    return _mills_ratio(x, 3.5, 1, coefficients.NORMAL_TAIL[x.dtype])


def erfinv(x: Value) -> Value:
    """x times a polynomial in w = -log(1 - x^2), or in its root near the ends: the variables that Giles proposed."""
    w = -log(fma(-x, x, 1))
    root = sqrt(w)
    outer = polynomial(root - 3.25, coefficients.ERFINV_OUTER[x.dtype])
    if x.dtype is FLOAT64:
        outer = select(root < 4, outer, polynomial(root - 5, coefficients.ERFINV_OUTERMOST))
    inner = polynomial(w - 3.125, coefficients.ERFINV[x.dtype])
    return x * rare(w >= 6.25, select(w == math.inf, w, outer), inner)
