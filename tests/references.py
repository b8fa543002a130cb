"""What each operator should give, in higher precision. Nothing here imports uncann.

Float references take arrays of float64, or of long double for float64 operands. Integer references take and give
Python integers, not yet wrapped to any width.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import mpmath
import numpy as np
import scipy.special

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = [np.dtype(np.float16), BFLOAT16]
FLOATS = [*HALVES, np.dtype(np.float32), np.dtype(np.float64)]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]
HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > 52


class Reference(NamedTuple):
    floats: Callable | None
    integers: Callable | None = None
    variants: tuple = ({},)  # values for the parameters that are not arrays
    terms: Callable | None = None  # the largest, where they can cancel
    span: tuple = (-8, 8)  # where the function does the most, and so is sampled densely
    # "finite": infinities are left out. "moderate": so are numbers whose products overflow or underflow.
    domain: str = "any"
    signed_zeros: bool = True
    is_slow: bool = False  # in long double


def wide(number, like):
    """A decimal constant in the precision of `like`."""
    return like.dtype.type(str(number))


def pi(like):
    return np.arccos(like.dtype.type(-1))


def special(in_float64, precisely):
    """SciPy has no long doubles, so mpmath replaces its finite results there."""

    def function(x):
        result = in_float64(x.astype(np.float64)).astype(x.dtype)
        if x.dtype != np.float64:
            with mpmath.workprec(100):
                for at in np.flatnonzero(np.isfinite(x) & (x != 0) & (np.abs(x) < 1e306) & ~np.isnan(result)):
                    if np.isfinite(result[at]) or (0 < abs(x[at]) < 1e-300):
                        high = float(x[at])
                        if (exact := precisely(mpmath.mpf(high) + float(x[at] - high))) is not None:
                            result[at] = x.dtype.type(mpmath.nstr(exact, 25))
        return result

    return function


erf = special(scipy.special.erf, lambda x: mpmath.erf(x) if abs(x) < 10 else None)
erfc = special(scipy.special.erfc, lambda x: mpmath.erfc(x) if abs(x) < 45 else None)
erfinv = special(lambda x: np.copysign(scipy.special.erfinv(x), x), mpmath.erfinv)
lgamma = special(lambda x: np.where(np.isinf(x), np.inf, scipy.special.gammaln(x)), lambda x: mpmath.loggamma(x).real)
digamma = special(
    scipy.special.psi,
    lambda x: mpmath.psi(0, x) if x > 0 else mpmath.psi(0, 1 - x) - mpmath.pi * mpmath.cospi(x) / mpmath.sinpi(x),
)


def sin_pi(x):
    return np.sin(pi(x) * (x - np.rint(x))) * np.where(np.rint(x) % 2, -1, 1)


def sigmoid(x):
    return np.where(x < -700, np.exp(x), 1 / (1 + np.exp(-x)))


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def largest(*terms):
    return np.fmax.reduce(np.abs(np.broadcast_arrays(*terms)))


def summed(terms, **options):
    """A gradient, from the terms of the derivative."""
    return Reference(
        lambda grad, x, **given: grad * sum(terms(x, **given)),
        terms=lambda grad, x, **given: grad * largest(*terms(x, **given)),
        **{"domain": "finite", "signed_zeros": False, "span": (-20, 20)} | options,
    )


def gate_terms(x, u, slope):
    return sigmoid(u), x * slope * sigmoid(u) * sigmoid(-u)


def tanh_gate(x, times=1):
    return np.sqrt(8 / pi(x)) * (1 + times * wide(0.044715, x) * x * x)


def gelu(x, approximate="none"):
    return x * (sigmoid(x * tanh_gate(x)) if approximate == "tanh" else erfc(-x / np.sqrt(wide(2, x))) / 2)


def gelu_terms(x, approximate="none"):
    if approximate == "tanh":
        return gate_terms(x, x * tanh_gate(x), tanh_gate(x, 3))
    return erfc(-x / np.sqrt(wide(2, x))) / 2, x * np.exp(-x * x / 2) / np.sqrt(2 * pi(x))


def mish_terms(x):
    return np.tanh(softplus(x)), x * sigmoid(x) / np.cosh(softplus(x)) ** 2


def elu_backward(grad, x, alpha, scale, input_scale, is_result):
    floor = wide(1, x) * alpha * scale
    return grad * np.where(x <= 0, input_scale * (x + floor if is_result else floor * np.exp(x * input_scale)), scale)


def logit(x, eps=None):
    rest = 1 - x
    if eps is not None:
        x, rest = np.clip(x, eps, 1 - eps), np.clip(rest, eps, 1 - eps)
    return np.where(np.abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / rest))


def logit_backward(grad, x, eps=None):
    outside = (x < (eps or 0)) | (x > 1 - (eps or 0))
    return np.where(outside, np.nan if eps is None else 0, grad / np.abs(x * (1 - x)))


def log_add_exp(x, y, log_base=1):
    term = np.log1p(np.exp(-np.where(x == y, 0, np.abs(x - y)) * log_base)) / log_base
    return np.maximum(x, y), term


def exactly(function, fallback):
    """In rational arithmetic where every operand is finite and not zero."""

    def reference(*arrays, **given):
        result = fallback(*arrays, **given)
        for at in np.flatnonzero(np.all([np.isfinite(each) & (each != 0) for each in arrays], axis=0)):
            exact = function(*(Fraction(float(each[at])) for each in arrays), **given)
            if abs(exact) < 2**1023:
                result[at] = np.copysign(
                    result.dtype.type(float(exact)) + float(exact - Fraction(float(exact))), result[at]
                )
        return result

    return reference


floor_divide = exactly(operator.floordiv, np.floor_divide)
trunc_divide = exactly(lambda x, y: math.trunc(x / y), lambda x, y: np.trunc(x / y))


def divide(x, y, rounding_mode=None):
    return {None: np.divide, "floor": floor_divide, "trunc": trunc_divide}[rounding_mode](x, y)


def integer_divide(x, y, rounding_mode=None):
    if rounding_mode is None:
        return None
    return y and (math.floor if rounding_mode == "floor" else math.trunc)(Fraction(x, y))


def integer_power(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


def both(function, **options):
    """For an expression that suits arrays and Python's integers alike."""
    return Reference(function, function, **options)


def clamp(x, min=None, max=None):
    return np.minimum(np.maximum(x, -np.inf if min is None else min), np.inf if max is None else max)


def nan_to_num(x, nan=0, posinf=None, neginf=None):
    return np.where(np.isnan(x), nan, np.where(x == np.inf, posinf, np.where(x == -np.inf, neginf, x)))


def hardsigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def shrink(x, lambd=0.5, bias=0.0):
    return np.where(x > lambd, x - bias, np.where(x < -lambd, x + bias, 0))


def selu_floor(x):
    return wide("1.6732632423543772848170429916717", x) * selu_scale(x)


def selu_scale(x):
    return wide("1.0507009873554804934193349852946", x)


ALPHAS, VALUES, LAMBDAS = ({}, {"alpha": 3}), ({}, {"value": 3}), ({}, {"lambd": 1.25})
BETAS, FORMS = ({}, {"beta": 1.7}), ({}, {"approximate": "tanh"})
SOFTPLUS = ({}, {"beta": 0.3, "threshold": 5.0})
SLOPES, LIMITS, EPSILONS = ({"negative_slope": 0.375},), ({}, {"min_val": 1, "max_val": 3}), ({}, {"eps": 2.0**-12})
UNIT, ANGLES, EXPONENTS = (-1, 1), (-100, 100), (-110, 110)

REFERENCES = {
    "abs": both(abs),
    "acos": Reference(np.arccos, span=UNIT),
    "acosh": Reference(np.arccosh, span=(1, 3)),
    "add": both(lambda x, y, alpha=1: x + alpha * y, variants=ALPHAS),
    "add_relu": Reference(lambda x, y, alpha=1: np.maximum(x + alpha * y, 0), None, ALPHAS, signed_zeros=False),
    "addcdiv": Reference(
        lambda x, y, z, value=1: x + value * y / z, None, VALUES,
        lambda x, y, z, value=1: largest(x, value * y / z), domain="moderate", signed_zeros=False,
    ),
    "addcmul": both(
        lambda x, y, z, value=1: x + value * y * z, variants=VALUES,
        terms=lambda x, y, z, value=1: largest(x, value * y * z), domain="moderate", signed_zeros=False,
    ),
    "angle": Reference(lambda x: np.where(np.isnan(x), x, pi(x) * (x < 0))),
    "asin": Reference(np.arcsin, span=UNIT),
    "asinh": Reference(np.arcsinh, span=(-2, 2)),
    "atan": Reference(np.arctan, span=(-3, 3)),
    "atan2": Reference(np.arctan2),
    "atanh": Reference(np.arctanh, span=UNIT),
    "bitwise_and": Reference(None, operator.and_),
    "bitwise_left_shift": Reference(None, lambda x, count: x << count if 0 <= count < 64 else 0),
    "bitwise_not": Reference(None, operator.invert),
    "bitwise_or": Reference(None, operator.or_),
    "bitwise_right_shift": Reference(None, lambda x, count: x >> (count if 0 <= count < 64 else 64)),
    "bitwise_xor": Reference(None, operator.xor),
    "ceil": Reference(np.ceil, math.ceil),
    "celu": Reference(
        lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(x / alpha)), None, ({}, {"alpha": 1.7})
    ),
    "clamp": Reference(
        clamp, lambda x, **given: min(max(x, given.get("min", x)), given.get("max", 2**64)),
        ({"min": 1, "max": 5}, {"min": 2}, {"max": 2}, {"min": 3, "max": 1}),
    ),
    "clamp_max": Reference(np.minimum, min, signed_zeros=False),
    "clamp_min": Reference(np.maximum, max, signed_zeros=False),
    "clone": both(lambda x: x),
    "copy": both(lambda x, y: y),
    "copysign": Reference(np.copysign),
    "cos": Reference(np.cos, span=ANGLES),
    "cosh": Reference(np.cosh, span=EXPONENTS),
    "digamma": Reference(
        digamma, is_slow=True,
        terms=lambda x: np.where(
            x < 0, largest(scipy.special.psi(1 - x.astype(float)), pi(x) * sin_pi(x + 0.5) / sin_pi(x)), 0
        ),
    ),
    "div": Reference(
        divide, integer_divide, ({}, {"rounding_mode": "trunc"}, {"rounding_mode": "floor"}), is_slow=True
    ),
    "elu": Reference(
        lambda x, alpha=1.0, scale=1.0, input_scale=1.0: scale * np.where(x > 0, x, alpha * np.expm1(x * input_scale)),
        variants=({}, {"alpha": 0.9, "scale": 1.1, "input_scale": 1.3}),
    ),
    "elu_backward": Reference(
        elu_backward, None,
        tuple({"alpha": 1.2, "scale": 1.1, "input_scale": 1.3, "is_result": each} for each in (False, True)),
        lambda grad, x, **given: grad * 1.716 * given["is_result"], domain="moderate", signed_zeros=False,
    ),
    "erf": Reference(erf, span=(-6, 6), is_slow=True),
    "erfc": Reference(erfc, span=(-3, 28), is_slow=True),
    "erfinv": Reference(erfinv, span=UNIT, is_slow=True),
    "exp": Reference(np.exp, span=EXPONENTS),
    "exp2": Reference(np.exp2, span=(-160, 160)),
    "expm1": Reference(np.expm1, span=(-3, 3)),
    "fast_gelu": Reference(lambda x: x * sigmoid(wide(1.702, x) * x), span=(-70, 20)),
    "fast_gelu_backward": summed(lambda x: gate_terms(x, wide(1.702, x) * x, wide(1.702, x))),
    "fill": both(lambda x, y: y),
    "floor": Reference(np.floor, math.floor),
    "floor_divide": Reference(floor_divide, lambda x, y: y and x // y, is_slow=True),
    "fmod": Reference(np.fmod, lambda x, y: y and x - y * math.trunc(Fraction(x, y))),
    "frac": Reference(lambda x: x - np.trunc(x), lambda x: 0),
    "gcd": Reference(None, math.gcd),
    "gelu": Reference(gelu, None, FORMS, span=(-16, 8), is_slow=True),
    "gelu_backward": summed(gelu_terms, variants=FORMS, is_slow=True),
    "hardshrink": Reference(lambda x, lambd=0.5: np.where(np.abs(x) <= lambd, 0, x), None, LAMBDAS),
    "hardshrink_backward": Reference(lambda grad, x, lambd=0.5: np.where(np.abs(x) <= lambd, 0, grad), None, LAMBDAS),
    "hardsigmoid": Reference(hardsigmoid),
    "hardsigmoid_backward": Reference(lambda grad, x: np.where((x > -3) & (x < 3), grad / 6, 0)),
    "hardswish": Reference(lambda x: x * hardsigmoid(x)),
    "hardswish_backward": Reference(
        lambda grad, x, closed=False: np.where(
            (np.abs(x) > 3) | ((np.abs(x) == 3) & (not closed)), np.where(x > 0, grad, 0), grad * ((2 * x + 3) / 6)
        ),
        variants=({}, {"closed": True}),
    ),
    "hardtanh": Reference(
        lambda x, min_val=-1, max_val=1: np.clip(x, min_val, max_val),
        lambda x, min_val=-1, max_val=1: min(max(x, min_val), max_val), LIMITS,
    ),
    "hardtanh_backward": Reference(
        lambda grad, x, min_val=-1, max_val=1: np.where((x <= min_val) | (x >= max_val), 0, grad), None, LIMITS
    ),
    "heaviside": Reference(
        lambda x, values: np.where(np.isnan(x), 0, np.heaviside(x, values)),
        lambda x, values: values if x == 0 else int(x > 0),
    ),
    "isfinite": Reference(np.isfinite, lambda x: True),
    "isin": both(
        lambda x, test_element, invert: (x == test_element) ^ invert,
        variants=({"test_element": 1, "invert": False}, {"test_element": 0, "invert": True}),
    ),
    "isinf": Reference(np.isinf, lambda x: False),
    "isnan": Reference(np.isnan, lambda x: False),
    "isneginf": Reference(np.isneginf, lambda x: False),
    "isposinf": Reference(np.isposinf, lambda x: False),
    "leaky_relu": Reference(lambda x, negative_slope: np.where(x > 0, x, x * negative_slope), None, SLOPES),
    "leaky_relu_backward": Reference(
        lambda grad, x, negative_slope: np.where(x > 0, grad, grad * negative_slope), None, SLOPES
    ),
    "lerp": Reference(
        lambda x, end, weight: x + weight * (end - x), terms=lambda x, end, weight: largest(x, end, weight * (end - x)),
        domain="moderate", signed_zeros=False,
    ),
    "lgamma": Reference(
        lgamma, is_slow=True,
        terms=lambda x: np.where(
            x < 0, largest(np.log(np.abs(sin_pi(x)) / pi(x)), scipy.special.gammaln(1 - x.astype(float))), 0
        ),
    ),
    "log": Reference(np.log, span=(0.3, 3)),
    "log10": Reference(np.log10, span=(0.3, 3)),
    "log1p": Reference(np.log1p, span=(-1, 2)),
    "log2": Reference(np.log2, span=(0.3, 3)),
    "log_sigmoid_backward": Reference(lambda grad, x: grad * sigmoid(-x), span=EXPONENTS, domain="finite"),
    "logaddexp": Reference(
        lambda x, y: sum(log_add_exp(x, y)), terms=lambda x, y: largest(*log_add_exp(x, y)), signed_zeros=False
    ),
    "logaddexp2": Reference(
        lambda x, y: sum(log_add_exp(x, y, np.log(wide(2, x)))),
        terms=lambda x, y: largest(*log_add_exp(x, y, np.log(wide(2, x)))), signed_zeros=False,
    ),
    "logical_and": Reference(np.logical_and, lambda x, y: bool(x and y)),
    "logical_not": Reference(np.logical_not, operator.not_),
    "logical_or": Reference(np.logical_or, lambda x, y: bool(x or y)),
    "logical_xor": Reference(np.logical_xor, lambda x, y: bool(x) != bool(y)),
    "logit": Reference(logit, None, EPSILONS, span=(0, 1)),
    "logit_backward": Reference(logit_backward, None, EPSILONS, span=(0, 1)),
    "logsigmoid": Reference(lambda x: -softplus(-x), span=(-20, 110)),
    "masked_scale": Reference(lambda x, mask, scale: x * mask * scale, None, ({"scale": 1.25},), domain="moderate"),
    "maximum": Reference(np.maximum, max, signed_zeros=False),
    "minimum": Reference(np.minimum, min, signed_zeros=False),
    "mish": Reference(lambda x: x * np.tanh(softplus(x)), span=(-110, 20)),
    "mish_backward": summed(mish_terms),
    "mul": both(operator.mul),
    "nan_to_num": Reference(nan_to_num, lambda x, **given: x, ({"nan": 1, "posinf": 2, "neginf": 3},)),
    "neg": both(operator.neg),
    "ones_like": Reference(np.ones_like, lambda x: 1),
    "pow": Reference(np.power, integer_power),
    "reciprocal": Reference(np.reciprocal),
    "relu": Reference(lambda x: np.maximum(x, 0), lambda x: max(x, 0), signed_zeros=False),
    "remainder": Reference(
        lambda x, y: np.where(np.fmod(x, y) == 0, np.fmod(x, y), np.remainder(x, y)), lambda x, y: y and x % y
    ),
    "round": Reference(
        exactly(lambda x, decimals=0: round(x, decimals), lambda x, decimals=0: x + 0 * np.rint(np.nan_to_num(x))),
        lambda x, decimals=0: x if decimals >= 0 else None, ({}, {"decimals": 2}, {"decimals": -1}), is_slow=True,
    ),
    "rsqrt": Reference(lambda x: 1 / np.sqrt(x), span=(1, 4)),
    "rsub": both(lambda x, y, alpha=1: y - alpha * x, variants=ALPHAS),
    "selu": Reference(lambda x: np.where(x > 0, x * selu_scale(x), selu_floor(x) * np.expm1(x))),
    "selu_backward": Reference(
        lambda grad, y: grad * np.where(y <= 0, y + selu_floor(y), selu_scale(y)),
        terms=lambda grad, y: grad * selu_floor(y), domain="finite", signed_zeros=False,
    ),
    "shrink": Reference(shrink, None, ({}, {"lambd": 1.25, "bias": 0.5})),
    "sigmoid": Reference(sigmoid, span=(-110, 20)),
    "sigmoid_backward": Reference(
        lambda grad, y: grad * (y * (1 - y)), span=(0, 1), domain="moderate", signed_zeros=False
    ),
    "sign": Reference(lambda x: (x > 0) * wide(1, x) - (x < 0), lambda x: (x > 0) - (x < 0)),
    "signbit": Reference(np.signbit, lambda x: x < 0),
    "silu": Reference(lambda x: x * sigmoid(x), span=(-110, 20)),
    "silu_backward": summed(lambda x: gate_terms(x, x, 1)),
    "sin": Reference(np.sin, span=ANGLES),
    "sinc": Reference(lambda x: np.where(x == 0, 1, sin_pi(x) / (pi(x) * x)) + 0.0),
    "sinh": Reference(np.sinh, span=(-3, 3)),
    "softplus": Reference(
        lambda x, beta=1.0, threshold=20: np.where(x * beta > threshold, x, softplus(x * beta) / beta),
        variants=SOFTPLUS, span=(-110, 25),
    ),
    "softplus_backward": Reference(
        lambda grad, x, beta=1.0, threshold=20: np.where(x * beta > threshold, grad, grad * sigmoid(x * beta)),
        variants=SOFTPLUS, span=(-110, 25), domain="finite",
    ),
    "softshrink": Reference(lambda x, lambd=0.5: np.where(np.isnan(x), x, shrink(x, lambd, lambd)), None, LAMBDAS),
    "softshrink_backward": Reference(lambda grad, x, lambd=0.5: np.where(np.abs(x) <= lambd, 0, grad), None, LAMBDAS),
    "sqrt": Reference(np.sqrt, span=(1, 4)),
    "square": both(lambda x: x * x),
    "squared_relu": Reference(lambda x: np.maximum(x, 0) ** 2, lambda x: max(x, 0) ** 2),
    "sub": both(lambda x, y, alpha=1: x - alpha * y, variants=ALPHAS),
    "swish": Reference(lambda x, beta=1.0: x * sigmoid(beta * x), None, BETAS, span=(-70, 20)),
    "swish_backward": summed(lambda x, beta=1.0: gate_terms(x, beta * x, beta), variants=BETAS),
    "tan": Reference(np.tan, span=ANGLES),
    "tanh": Reference(np.tanh, span=(-3, 3)),
    "tanh_backward": Reference(
        lambda grad, y: grad * ((1 - y) * (1 + y)), span=UNIT, domain="moderate", signed_zeros=False
    ),
    "threshold": Reference(
        lambda x, threshold, value: np.where(x <= threshold, value, x),
        lambda x, threshold, value: value if x <= threshold else x, ({"threshold": 1, "value": 7},),
    ),
    "threshold_backward": Reference(
        lambda grad, x, threshold: np.where(x <= threshold, 0, grad),
        lambda grad, x, threshold: grad * (x > threshold), ({"threshold": 1},),
    ),
    "true_divide": Reference(np.divide),
    "trunc": Reference(np.trunc, math.trunc),
    "xlogy": Reference(lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))),
    "zeros_like": Reference(np.zeros_like, lambda x: 0),
    **{name: both(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}  # fmt: skip


def widened(arrays):
    # The product makes NaNs quiet. C99's pow(NaN, 0) is 1, but glibc's is NaN for a signalling one.
    kind = np.longdouble if arrays[0].dtype == np.float64 else np.float64
    with np.errstate(all="ignore"):
        return [np.copysign(array.astype(kind) * kind(1), np.where(np.signbit(array), -1, 1)) for array in arrays]


def exact_float(name, *arrays, **given):
    with np.errstate(all="ignore"):
        return REFERENCES[name].floats(*widened(arrays), **given)
