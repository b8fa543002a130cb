"""Number formats, for the references and the measures. It shares nothing with the code that they check."""

import math
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
Dtype = np.dtype[Any]
Shape = tuple[int, ...]

HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > 52


class Format(NamedTuple):
    fraction_bits: int
    least_exponent: int  # of a normal number
    greatest_exponent: int

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2.0**-self.fraction_bits, self.greatest_exponent)

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.least_exponent

    @property
    def smallest(self) -> float:
        return 2.0 ** (self.least_exponent - self.fraction_bits)


FORMATS = {
    "float16": Format(10, -14, 15),
    "bfloat16": Format(7, -126, 127),
    "float32": Format(23, -126, 127),
    "float64": Format(52, -1022, 1023),
}


def dtype_named(name: str) -> Dtype:
    if name == "bfloat16":
        import ml_dtypes  # slow to import

        kind: type[np.generic] = ml_dtypes.bfloat16
        return np.dtype(kind)
    return np.dtype(name)


def is_float(dtype: Dtype) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def limits(name: str) -> tuple[float, float]:
    """The least and the greatest finite value. For an integer type they are Python's integers."""
    if name in FORMATS:
        return -FORMATS[name].largest, FORMATS[name].largest
    return (0, 1) if name == "bool" else (int(np.iinfo(name).min), int(np.iinfo(name).max))


def widened(array: Array, kind: type[np.floating[Any]] = np.float64) -> Array:
    # The product makes NaNs quiet. C99's pow(NaN, 0) is 1, but glibc's is NaN for a signalling one.
    with np.errstate(all="ignore"):
        plain = array.astype(np.float32) if array.dtype.name == "bfloat16" else array
        return np.asarray(np.copysign(plain.astype(kind) * kind(1), np.where(np.signbit(plain), -1, 1)), kind)


def last_place(values: Array, name: str) -> Array:
    """The spacing of the format `name` at each value."""
    form = FORMATS[name]
    exponents = np.where(values == 0, form.least_exponent, np.frexp(values)[1] - 1)
    clipped = np.clip(exponents, form.least_exponent, form.greatest_exponent)
    return np.asarray(np.ldexp(values.dtype.type(1), clipped - form.fraction_bits))


def rounded(values: Array, name: str) -> Array:
    """Wide floats in the format `name`, rounded once to nearest even. A cast to bfloat16 would round twice."""
    with np.errstate(all="ignore"):
        if name != "bfloat16" and values.dtype == np.float64:
            return values.astype(name)
        place = last_place(values, name)
        return np.asarray(np.rint(values / place) * place).astype(np.float64).astype(dtype_named(name))
