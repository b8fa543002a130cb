"""Casts between any two dtypes, each with a single rounding."""

from typing import NamedTuple

from uncann.base.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOAT64, INT32, UINT16, UINT32, DType
from uncann.ir.values import Value, bitcast, bits_of, constant, convert, is_nan, rare, select


class Conversions(NamedTuple):
    """The 16-bit conversions that a target has instructions for."""

    float16: bool = False  # both ways
    bfloat16: bool = False  # from float32, right for everything but subnormals
    bfloat16_subnormals: bool = False  # and for those too


def expand_cast(value: Value, dtype: DType, conversions: Conversions) -> Value:
    if value.dtype is BFLOAT16:
        value = convert(value, FLOAT32)
    elif value.dtype is FLOAT16:
        value = convert(value, FLOAT32) if conversions.float16 else _from_float16(value)

    if dtype is BOOL:
        return value != 0
    if dtype is BFLOAT16:
        value = to_odd_float32(value)
        if conversions.bfloat16_subnormals:
            return convert(value, BFLOAT16)
        if conversions.bfloat16:
            subnormal = bits_of(abs(value)) - 1 < 0x007F_FFFF
            return rare(subnormal, _to_bfloat16(value), convert(value, BFLOAT16))
        return _to_bfloat16(value)
    if dtype is FLOAT16:
        # An integer that float32 cannot hold is infinite in float16 however it is rounded.
        value = to_odd_float32(value) if value.dtype.is_float else convert(value, FLOAT32)
        return convert(value, FLOAT16) if conversions.float16 else _to_float16(value)
    if value.dtype.is_float and not dtype.is_float:
        return _to_integer(value, dtype)
    return convert(value, dtype)


def to_odd_float32(value: Value) -> Value:
    """Truncate and set the last bit if that was inexact, so a second rounding acts like the only one."""
    if value.dtype is FLOAT32 or value.dtype.size <= 2:
        return convert(value, FLOAT32)
    wide = convert(fit_float64(value), FLOAT64)
    nearest = convert(wide, FLOAT32)
    back = convert(nearest, FLOAT64)
    truncated = bits_of(nearest) - convert(abs(back) > abs(wide), UINT32)
    return bitcast(truncated | convert(back != wide, UINT32), FLOAT32)


def fit_float64(value: Value) -> Value:
    """A value that float64 holds exactly, and that any narrower float rounds as it would `value`."""
    if value.dtype.size < 8 or value.dtype.is_float:
        return value
    folded = (value | ((value & 0x7FF) + 0x7FF)) & ~0x7FF  # the low 11 bits go into the next one
    return select(bits_of(abs(value)) < 2**53, value, folded)


def rounded_to_upper_half(value: Value) -> Value:
    """Bits whose upper half is the nearest bfloat16. A NaN's payload could carry it into an infinity or a zero."""
    bits = bits_of(value)
    return bits + 0x7FFF + ((bits >> 16) & 1)


def _to_bfloat16(value: Value) -> Value:
    kept = select(is_nan(value), bits_of(value) | 0x0040_0000, rounded_to_upper_half(value))
    return bitcast(convert(kept >> 16, UINT16), BFLOAT16)


def _from_float16(value: Value) -> Value:
    bits = convert(bits_of(value), UINT32)
    magnitude = (bits & 0x7FFF) << 13
    # The product moves the exponent to float32's bias, and normalises a subnormal on the way.
    finite = bits_of(bitcast(magnitude, FLOAT32) * 2.0**112)
    special = magnitude | select(magnitude > 0x7C00 << 13, constant(0x7FC0_0000, UINT32), 0x7F80_0000)
    return bitcast(select(magnitude >= 0x7C00 << 13, special, finite) | ((bits & 0x8000) << 16), FLOAT32)


def _to_float16(value: Value) -> Value:
    magnitude = abs(value)
    bits = bits_of(magnitude)
    normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13
    # Beside 0.5, float32's last place is float16's smallest subnormal, so the sum does the rounding.
    subnormal = bits_of(magnitude + 0.5) - (126 << 23)
    finite = select(magnitude < 2.0**-14, subnormal, select(magnitude < 65520, normal, 0x7C00))
    unsigned = select(is_nan(value), ((bits >> 13) & 0x3FF) | 0x7E00, finite)
    return bitcast(convert(unsigned | ((bits_of(value) >> 16) & 0x8000), UINT16), FLOAT16)


def _to_integer(value: Value, dtype: DType) -> Value:
    low, high = dtype.limits
    # `low` and `high + 1` are zero or powers of two, so these comparisons are exact.
    too_high, too_low = value >= high + 1, value < low
    inside = select((value >= low) & (value < high + 1), value, 0)
    truncated = convert(convert(inside, INT32 if dtype.size < 4 else dtype), dtype)
    return select(too_high, high, select(too_low, low, truncated))


def to_hf32(value: Value) -> Value:
    """A float32 with the 11 bits of fraction that a Cube unit keeps in its HF32 mode."""
    return select(is_nan(value), value, bitcast(bits_of(value) + (1 << 11) >> 12 << 12, FLOAT32))
