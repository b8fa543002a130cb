"""Errors in units in the last place, and exact rounding. Nothing here imports uncann."""

from fractions import Fraction

import ml_dtypes
import numpy as np


def ulp_errors(result, exact, largest_term=0, signed_zeros=True):
    """Each element's error in units in the last place; infinite for a wrong NaN, infinity or sign of zero."""
    info = ml_dtypes.finfo(result.dtype)
    with np.errstate(all="ignore"):
        got = result.astype(np.float64).astype(exact.dtype)
        # Infinity counts as the number that follows the largest, so that overflow is an ordinary rounding.
        beyond = np.ldexp(exact.dtype.type(1), int(info.maxexp))
        wanted = np.clip(exact, -beyond, beyond)
        size = np.fmax(np.abs(wanted), np.minimum(np.abs(largest_term), beyond))
        exponent = np.where(size == 0, int(info.minexp), np.frexp(size)[1] - 1)
        place = np.ldexp(exact.dtype.type(1), np.clip(exponent, int(info.minexp), int(info.maxexp) - 1) - info.nmant)
        errors = np.abs(np.clip(got, -beyond, beyond) - wanted) / place
    wrong = (np.isinf(exact) & (got != exact)) | np.isnan(got)
    wrong |= signed_zeros & (np.signbit(got) != np.signbit(exact))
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


def wrapped(integers, dtype):
    return np.array([int(integer) % 2**64 for integer in integers], np.uint64).astype(dtype)
