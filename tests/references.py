"""What each operator should give, in higher precision. Nothing here imports uncann.

Float references take arrays of a wider float type. Integer references take and give Python integers, not
yet wrapped to any width.
"""

import operator
from fractions import Fraction

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = [np.dtype(np.float16), BFLOAT16]
FLOATS = [*HALVES, np.dtype(np.float32), np.dtype(np.float64)]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]
HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > 52

COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}

FLOAT_REFERENCES = {
    "abs": np.abs,
    "add": np.add,
    "div": np.divide,
    "exp": np.exp,
    "hardsigmoid_backward": lambda grad, x: np.where((x > -3) & (x < 3), grad / 6, 0),
    "heaviside": lambda x, values: np.where(np.isnan(x), 0, np.heaviside(x, values)),
    "log": np.log,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": np.power,
    "sigmoid": lambda x: np.where(x < -700, np.exp(x), 1 / (1 + np.exp(-x))),
    "sqrt": np.sqrt,
    "sub": np.subtract,
    **COMPARISONS,
}


def integer_power(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


INTEGER_REFERENCES = {
    "abs": abs,
    "add": operator.add,
    "bitwise_and": operator.and_,
    "bitwise_not": operator.invert,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "heaviside": lambda x, values: values if x == 0 else int(x > 0),
    "mul": operator.mul,
    "neg": operator.neg,
    "pow": integer_power,
    "sub": operator.sub,
    **COMPARISONS,
}


def wrapped(integers, dtype):
    return np.array([int(integer) % 2**64 for integer in integers], np.uint64).astype(dtype)


def exact_float(name, *arrays):
    wide = np.longdouble if arrays[0].dtype == np.float64 else np.float64
    with np.errstate(all="ignore"):
        # The product makes NaNs quiet. C99's pow(NaN, 0) is 1, but glibc's is NaN for a signalling one.
        return FLOAT_REFERENCES[name](*(array.astype(wide) * wide(1) for array in arrays))


def ulp_errors(result, exact):
    """Each element's error in units in the last place; infinite for a wrong NaN, infinity or sign of zero."""
    info = ml_dtypes.finfo(result.dtype)
    with np.errstate(all="ignore"):
        got = result.astype(np.float64).astype(exact.dtype)
        # Infinity counts as the number that follows the largest, so that overflow is an ordinary rounding.
        beyond = np.ldexp(exact.dtype.type(1), int(info.maxexp))
        wanted = np.clip(exact, -beyond, beyond)
        exponent = np.where(wanted == 0, int(info.minexp), np.frexp(wanted)[1] - 1)
        place = np.ldexp(exact.dtype.type(1), np.clip(exponent, int(info.minexp), int(info.maxexp) - 1) - info.nmant)
        errors = np.abs(np.clip(got, -beyond, beyond) - wanted) / place
    wrong = (np.isinf(exact) & (got != exact)) | (np.signbit(got) != np.signbit(exact)) | np.isnan(got)
    return np.where(np.isnan(exact), np.where(np.isnan(got), 0, np.inf), np.where(wrong, np.inf, errors))


def round_to(number, dtype):
    """An integer or a finite float, rounded once to nearest even in exact arithmetic."""
    info, value = ml_dtypes.finfo(dtype), Fraction(number)
    if value == 0:
        return float(number)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    place = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    rounded = abs(round(value / place) * place)
    return np.copysign(np.inf if rounded >= 2 ** int(info.maxexp) else float(rounded), float(number))
