"""Exact remainders, and the division of integers."""

import math

from uncann.base.dtypes import FLOAT32, FLOAT64, INT32
from uncann.ir.expansions.floats import split
from uncann.ir.graph import repeat
from uncann.ir.values import Value, at_least, bitcast, bits_of, convert, copy_sign, fma, is_finite, rare, select, trunc


def quotient(dividend: Value, divisor: Value) -> Value:
    dtype = dividend.dtype
    # Dividing the least integer by -1 would trap too.
    would_trap = (divisor == 0) | (divisor == -1) if dtype.signed else divisor == 0
    safe = select(would_trap, 1, divisor)
    if dtype.size == 8:
        result = dividend / safe
    else:
        # Only floats divide in vectors. With this many spare bits, no quotient rounds up to a whole number.
        wide = FLOAT64 if dtype.size == 4 else FLOAT32
        ratio = convert(dividend, wide) / convert(safe, wide)
        result = convert(convert(ratio, dtype if dtype.size == 4 else INT32), dtype)
    return select(would_trap, select(divisor == 0, 0, -dividend), result)


def _short_remainder(dividend: Value, divisor: Value) -> Value:
    """Of positive floats whose quotient has no more bits than a fraction."""
    rest = fma(-trunc(dividend / divisor), divisor, dividend)
    return select(rest < 0, rest + divisor, rest)


def _long_division_step(rest: Value, divisor: Value, fraction: Value) -> tuple[Value, ...]:
    """Takes off a multiple of the divisor times the least power of two that keeps the quotient short."""
    dtype = rest.dtype
    leading = bitcast(bits_of(rest) & dtype.infinity_bits, dtype)
    rest = _short_remainder(rest, at_least(leading * 2.0 ** (2 - dtype.fraction_bits) * fraction, divisor))
    return rest >= divisor, rest, divisor, fraction


def fmod(dividend: Value, divisor: Value) -> Value:
    if not dividend.dtype.is_float:
        return select(divisor == 0, 0, dividend - quotient(dividend, divisor) * divisor)
    top, bottom = abs(dividend), abs(divisor)
    is_defined = is_finite(top) & (bottom > 0)
    is_long = is_defined & (top >= bottom)
    safe = select(is_long, bottom, 1)
    long = repeat(_long_division_step, select(is_long, top, 0), safe, split(safe)[0])
    careful = select(is_long, long, select(is_defined, top, math.nan))
    is_short = (top / bottom < 2.0**top.dtype.fraction_bits) & is_finite(bottom)
    return copy_sign(rare(~is_short, careful, _short_remainder(top, bottom)), dividend)
