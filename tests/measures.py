"""Rounding and wrapping in exact arithmetic. Nothing here imports uncann."""

from fractions import Fraction

import ml_dtypes
import numpy as np


def round_to(number, dtype):
    """An integer or a finite float, rounded once to nearest even in exact arithmetic."""
    info, value = ml_dtypes.finfo(dtype), Fraction(number)
    if value == 0:
        return float(number)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    place = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    rounded = abs(round(value / place) * place)
    return np.copysign(np.inf if rounded >= 2 ** int(info.maxexp) else float(rounded), float(number))


def integer_power(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


def wrapped(integers, dtype):
    return np.array([int(integer) % 2**64 for integer in integers], np.uint64).astype(dtype)
