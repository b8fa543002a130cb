"""The formulas that are too long for the table. They take arrays of one shape, in float64 or long double."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from uncann.verify.formats import FORMATS, Array
from uncann.verify.references.special import gaussian, normal_distribution, pi, wide

SELU_ALPHA, SELU_SCALE = Fraction("1.6732632423543772848170429916717"), Fraction("1.0507009873554804934193349852946")


def largest(*terms: Any) -> Any:
    return np.fmax.reduce(np.abs(np.broadcast_arrays(*terms)))


def where_negative(terms: Callable[[Array], tuple[Any, ...]]) -> Callable[[Array], Array]:
    """The largest term of a reflection formula."""

    def function(x: Array) -> Array:
        result = np.zeros(x.shape, x.dtype)
        result[x < 0] = largest(*terms(x[x < 0]))
        return result

    return function


def _halves(x: Array) -> tuple[Any, Any]:
    """Veltkamp's split, into parts whose products are exact."""
    scaled = x * (2 ** (np.finfo(x.dtype).nmant // 2 + 1) + 1)
    high = scaled - (scaled - x)
    return high, x - high


def multiply_add(x: Array, factor: Array | None, addend: Array) -> Any:
    """Right even where the terms cancel, although long double cannot hold the product of two float64s."""
    if factor is None:
        return addend + x
    product = x * factor
    total = addend + product
    if x.dtype == np.float64:
        return total
    (x_high, x_low), (factor_high, factor_low) = _halves(x), _halves(factor)
    lost = x_high * factor_high - product + x_high * factor_low + x_low * factor_high + x_low * factor_low
    share = total - addend
    lost += (addend - (total - share)) + (product - share)
    return np.where(np.isfinite(lost) & (lost != 0), total + lost, total)


def times(factor: Array | None, x: Any) -> Any:
    return x if factor is None else factor * x


def power(x: Array, exponent: Array) -> Any:
    # For a broadcast exponent of 0.5 NumPy takes a square root, which differs at -0 and -inf.
    return np.power(x, exponent.copy())


def divide(x: Array, y: Array, rounding_mode: str | None) -> Any:
    """NumPy's floor_divide starts from the exact remainder, so a quotient just under a whole number stays under it."""
    if rounding_mode == "floor":
        return np.floor_divide(x, y)
    if rounding_mode is None:
        return x / y
    return np.where(np.isfinite(x / y), np.copysign(np.floor_divide(np.abs(x), np.abs(y)), x / y), x / y)


def remainder(x: Array, y: Array) -> Any:
    rest = np.fmod(x, y)
    return np.where(rest == 0, rest, np.remainder(x, y))


def round_decimals(x: Array, decimals: int) -> Any:
    if decimals == 0:
        return np.rint(x)
    unit, spacing = wide(10 ** abs(decimals), x), np.finfo(x.dtype).eps
    scaled = x * unit if decimals > 0 else x / unit
    whole, has_fraction = np.rint(scaled), np.abs(scaled) < 1 / spacing
    # Only rational arithmetic can tell a tie from what was rounded to one.
    is_close = has_fraction & (0.5 - np.abs(scaled - whole) <= 2 * spacing * np.abs(scaled))
    whole[is_close] = [round(Fraction(float(each)) * Fraction(10) ** decimals) for each in x[is_close]]
    return np.where(has_fraction, np.copysign(whole / unit if decimals > 0 else whole * unit, x), x)


def clamp(x: Array, least: Array | None, greatest: Array | None) -> Any:
    """It suits integers too."""
    if least is not None:
        x = np.where((x < least) | np.isnan(least), least, x)
    return x if greatest is None else np.where((x > greatest) | np.isnan(greatest), greatest, x)


def has_open_limit(x: Array, *limits: Array) -> Any:
    """hardtanh promises nothing for a NaN limit, nor which of two zeros it gives."""
    return np.any([np.isnan(each) | ((x == each) & (np.signbit(x) != np.signbit(each))) for each in limits], axis=0)


def nan_to_num(x: Array, nan: Array, positive: Array | None, negative: Array | None, dtype: str) -> Any:
    above = FORMATS[dtype].largest if positive is None else positive
    below = -FORMATS[dtype].largest if negative is None else negative
    return np.where(np.isnan(x), nan, np.where(x == np.inf, above, np.where(x == -np.inf, below, x)))


def hardsigmoid(x: Array) -> Any:
    return np.clip(x + 3, 0, 6) / 6


def hardswish_backward(grad: Array, x: Array, closed: bool) -> Any:
    is_outside = np.abs(x) > 3 if closed else np.abs(x) >= 3
    return np.where(is_outside, np.where(x > 0, grad, 0), grad * ((2 * x + 3) / 6))


def shrink(x: Array, limit: Array, bias: Array) -> Any:
    return np.where(x > limit, x - bias, np.where(x < -limit, x + bias, 0))


def shrink_backward(grad: Array, x: Array, limit: Array) -> Any:
    return np.where(np.abs(x) <= limit, 0, grad)


def sigmoid(x: Array) -> Any:
    return np.where(x < -700, np.exp(x), 1 / (1 + np.exp(-x)))


def softplus(x: Array) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def is_at_threshold(x: Array, beta: Array, threshold: Array) -> Any:
    """Where softplus jumps, and the rounding of `beta * x` decides the side."""
    slack = 2.0**-22 if x.dtype == np.float64 else 2.0**-51
    return (np.abs(np.frexp(beta)[0]) != 0.5) & (np.abs(x * beta - threshold) < slack * np.abs(threshold))


def gate_terms(x: Array, u: Array, slope: Any) -> tuple[Any, Any]:
    """Those of the derivative of x sigmoid(u)."""
    return sigmoid(u), x * slope * sigmoid(u) * sigmoid(-u)


def _tanh_gate(x: Array, multiple: int = 1) -> Any:
    return np.sqrt(8 / pi(x)) * (1 + multiple * wide("0.044715", x) * x * x)


def gelu(x: Array, approximate: str) -> Any:
    return x * (sigmoid(x * _tanh_gate(x)) if approximate == "tanh" else normal_distribution(x))


def gelu_terms(x: Array, approximate: str) -> tuple[Any, Any]:
    if approximate == "tanh":
        return gate_terms(x, x * _tanh_gate(x), _tanh_gate(x, 3))
    return normal_distribution(x), x * gaussian(x, 0.5) / np.sqrt(2 * pi(x))


def mish_terms(x: Array) -> tuple[Any, Any]:
    return np.tanh(softplus(x)), x * sigmoid(x) / np.cosh(softplus(x)) ** 2


def elu_backward(grad: Array, alpha: Array, scale: Array, input_scale: Array, is_result: bool, x: Array) -> Any:
    floor = alpha * scale
    return grad * np.where(x <= 0, input_scale * (x + floor if is_result else floor * np.exp(x * input_scale)), scale)


def selu_floor(like: Array) -> Any:
    return wide(SELU_ALPHA * SELU_SCALE, like)


def logit(x: Array, eps: Array | None) -> Any:
    rest = 1 - x
    if eps is not None:
        sides = [(x < eps) & (eps >= 0), (rest < eps) & (eps >= 0)]
        x, rest = np.select(sides, [eps, 1 - eps], x), np.select(sides, [1 - eps, eps], rest)
    return np.where(np.abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / rest))


def logit_backward(grad: Array, x: Array, eps: Array | None) -> Any:
    margin, outside = (0, np.nan) if eps is None else (np.maximum(eps, 0), np.where(eps < 0, np.nan, 0))
    return np.where((x < margin) | (1 - x < margin), outside, grad / np.abs(x * (1 - x)))


def log_add_exp_terms(x: Array, y: Array, log_base: Any = 1) -> tuple[Any, Any]:
    return np.maximum(x, y), np.log1p(np.exp(-np.where(x == y, 0, np.abs(x - y)) * log_base)) / log_base


def isclose(x: Array, y: Array, rtol: Array, atol: Array, equal_nan: bool) -> tuple[Array, Array]:
    """The answers, and where they are the same in any precision. Its operands are in the working dtype."""
    relative, absolute = (float(each.flat[0]) if each.size else 0.0 for each in (rtol, atol))
    kind = x.dtype.type
    distance, allowed, is_equal = np.abs(x - y), kind(absolute) + kind(relative) * np.abs(y), x == y
    is_close, judged = (distance <= allowed) | is_equal, np.ones(x.shape, bool)

    # Wide arithmetic is slow, so it is kept for near ties, overflows and special values.
    gap, info = np.abs(distance - allowed), np.finfo(x.dtype)
    is_clear = (gap > allowed * (8 * info.eps) + info.tiny) & (gap < np.inf)
    if relative and not info.tiny <= kind(relative) < np.inf:
        is_clear = np.zeros(x.shape, bool)
    doubtful = ~(is_clear | is_equal)
    first, second = (each[doubtful].astype(np.float64 if kind is np.float32 else np.longdouble) for each in (x, y))
    is_within = np.abs(first - second) <= absolute + np.where(second == 0, 0, relative * np.abs(second))
    answer = (is_within & np.isfinite(first) & np.isfinite(second)) | (np.isnan(first) & np.isnan(second) & equal_nan)
    judged[doubtful] = (answer == is_close[doubtful]) | ~np.isfinite(gap[doubtful])
    is_close[doubtful] = answer
    return is_close, judged
