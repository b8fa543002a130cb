"""Taking floats apart and putting them together."""

import math
from typing import NamedTuple

from uncann.base.dtypes import FLOAT32, FLOAT64, INT32, DType
from uncann.ir.values import Term, Value, bitcast, bits_of, constant, convert, fma, rare, select

# ln(2) as a sum. The first part ends in zeros, so its product with an exponent is exact.
LN2 = {
    FLOAT32: (float.fromhex("0x1.62e4p-1"), float.fromhex("0x1.7f7d1cp-20")),
    FLOAT64: (float.fromhex("0x1.62e42fefa38p-1"), float.fromhex("0x1.ef35793c7673p-45")),
}
LOG2_E = 1 / math.log(2)
_SQRT_HALF_BITS = {FLOAT32: 0x3F35_04F3, FLOAT64: 0x3FE6_A09E_667F_3BCD}


def _rounder(dtype: DType) -> float:
    """Beside this number the last place is worth 1: adding it rounds to an integer, kept in the low bits."""
    return float(3 << (dtype.fraction_bits - 1))


class Exponent(NamedTuple):
    """An integer n, held in a float, to multiply by 2^n with."""

    shifted: Value  # n + _rounder

    @classmethod
    def nearest(cls, left: Value, right: Term) -> "Exponent":
        """The integer nearest to `left * right`."""
        return cls(fma(left, right, _rounder(left.dtype)))

    @classmethod
    def around(cls, value: Value) -> "Exponent":
        return cls(value + _rounder(value.dtype))

    @property
    def power(self) -> Value:
        """2^n, where that is known to be a normal number."""
        return self.scale(constant(1, self.shifted.dtype))

    @property
    def value(self) -> Value:
        return self.shifted - _rounder(self.shifted.dtype)

    @property
    def negated(self) -> Value:
        return _rounder(self.shifted.dtype) - self.shifted

    def scale(self, fraction: Value) -> Value:
        """`fraction * 2^n`, where the result is known to be a normal number."""
        dtype = fraction.dtype
        return bitcast(bits_of(fraction) + (bits_of(self.shifted) << dtype.fraction_bits), dtype)

    def unscale(self, fraction: Value) -> Value:
        """The same for `fraction / 2^n`."""
        dtype = fraction.dtype
        return bitcast(bits_of(fraction) - (bits_of(self.shifted) << dtype.fraction_bits), dtype)

    def scale_any(self, fraction: Value) -> Value:
        """`fraction * 2^n` for a fraction near 1 and any n, overflowing and underflowing gradually."""
        dtype, count = fraction.dtype, self.value
        half = Exponent.nearest(count, 0.5)
        rest = Exponent(self.shifted - half.value)
        product = half.scale(fraction) * rest.power
        limit = 3 * dtype.exponent_bias // 2
        return select(count > limit, math.inf, select(count < -limit, 0, product))


def nearest_power(left: Value, right: Term, raised: int = 0) -> tuple[Value, Value]:
    """The integer n nearest to `left * right`, and 2^(n + raised), which must be a normal number."""
    biased = _rounder(left.dtype) + left.dtype.exponent_bias + raised
    shifted = fma(left, right, biased)
    return shifted - biased, bitcast(bits_of(shifted) << left.dtype.fraction_bits, left.dtype)


def flipped_by(sign: Value, value: Value) -> Value:
    """`value`, negated where the highest bit of `sign` is set."""
    return bitcast(bits_of(value) ^ (bits_of(sign) & 1 << value.dtype.bits - 1), value.dtype)


def is_abnormal(value: Value) -> Value:
    """Whether `value` is anything but a positive, finite, normal number."""
    dtype = value.dtype
    smallest = 1 << dtype.fraction_bits
    return bits_of(value) - smallest >= dtype.infinity_bits - smallest


def split(value: Value) -> tuple[Value, Value]:
    """(m, e) with |value| = m 2^e and sqrt(1/2) <= m < sqrt(2). Meaningless for 0, infinity and NaN."""
    return split_normal(normal_bits(value), value.dtype)


def normal_bits(value: Value) -> Value:
    """The bits of |value|. A subnormal number gets a leading 1, and an exponent below the range."""
    dtype, places = value.dtype, value.dtype.fraction_bits
    magnitude = abs(value)
    normalised = bits_of(magnitude * 2.0**places) - (places << places)
    mended = select(magnitude < 2.0 ** (1 - dtype.exponent_bias), normalised, bits_of(magnitude))
    return rare(is_abnormal(value), mended, bits_of(value))


def split_normal(bits: Value, dtype: DType, least: int | None = None) -> tuple[Value, Value]:
    """`split` from the bits of a positive, normal number. `least` is the bits of the least m, if not sqrt(1/2)."""
    start, places = least or _SQRT_HALF_BITS[dtype], dtype.fraction_bits
    distance = bits - start
    fraction = bitcast((distance & ((1 << places) - 1)) + start, dtype)
    # Few processors convert 64-bit integers to floats, so the exponent is taken from the upper 32 bits.
    upper = convert(distance >> 32, INT32) if dtype is FLOAT64 else bitcast(distance, INT32)
    return fraction, upper >> (places % 32)
