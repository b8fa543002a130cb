"""The integer formulas that are too long for the table. They take arrays of one shape and dtype, and wrap in it."""

from typing import Any

import numpy as np

from uncann.verify.formats import Array


def multiply_add(x: Array, factor: Array | None, addend: Array) -> Any:
    return addend + (x if factor is None else factor * x)


def sign(x: Array) -> Any:
    return (x > 0).astype(np.int8) - (x < 0)


def _divisor(y: Array) -> Any:
    """1 in place of the divisors that can trap. All three leave no remainder."""
    return np.where((y == 0) | (y == -1), 1, y)


def fmod(x: Array, y: Array) -> Any:
    return np.fmod(x, _divisor(y))


def remainder(x: Array, y: Array) -> Any:
    return np.remainder(x, _divisor(y))


def divide(x: Array, y: Array, rounding_mode: str) -> Any:
    dividend = x if rounding_mode == "floor" else x - fmod(x, y)
    return np.where(y == 0, 0, np.where(y == -1, -x, dividend // _divisor(y)))


def power(base: Array, exponent: Array) -> Any:
    is_inverse = exponent < 0
    return np.where(is_inverse & (np.abs(base) != 1), 0, np.power(base, np.where(is_inverse, exponent & 1, exponent)))


def shift_left(x: Array, count: Array) -> Any:
    return np.where((count >= 0) & (count < 8 * x.itemsize), x << count, 0)


def shift_right(x: Array, count: Array) -> Any:
    return np.where((count >= 0) & (count < 8 * x.itemsize), x >> count, -(x < 0).astype(x.dtype))


def isclose(x: Array, y: Array, rtol: Array, atol: Array, equal_nan: bool) -> Any:
    """The exact difference against a float64 threshold."""
    distance = np.maximum(x, y).astype(np.uint64) - np.minimum(x, y).astype(np.uint64)
    threshold = atol + np.where(y == 0, 0, rtol * np.abs(y.astype(np.float64)))
    # A comparison with a float would round the distance, so the threshold is made whole.
    return (threshold >= 2.0**64) | (distance <= np.minimum(threshold, 2.0**64 - 2048).astype(np.uint64))
