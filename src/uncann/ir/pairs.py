"""Arithmetic in twice the precision. A low part means nothing once its high part has overflowed."""

from fractions import Fraction
from typing import NamedTuple

from uncann.base.dtypes import DType
from uncann.ir.values import Term, Value, cast, constant, fma

PI = Fraction("3.141592653589793238462643383279502884197169399375105820974944")
LOG_OF_2 = Fraction("0.6931471805599453094172321214581765680755")
LOG_OF_10 = Fraction("2.3025850929940456840179914546843642076011")


def parts_of(number: Fraction, dtype: DType, count: int = 2) -> list[float]:
    """Floats whose sum is `number`, largest first."""
    parts = []
    for _ in range(count):
        parts.append(float(constant(float(number), dtype).number or 0))
        number -= Fraction(parts[-1])
    return parts


class Pair(NamedTuple):
    """A number as the unevaluated sum of two floats, for twice the precision."""

    high: Value
    low: Value

    @classmethod
    def of(cls, number: Fraction | Value, dtype: DType) -> "Pair":
        """A constant, or a float64."""
        if isinstance(number, Fraction):
            return cls(*(constant(part, dtype) for part in parts_of(number, dtype)))
        high = cast(number, dtype)
        return cls(
            high, constant(0, dtype) if number.dtype is dtype else cast(number - cast(high, number.dtype), dtype)
        )

    @classmethod
    def sum_in_any_order(cls, left: Value, right: Value) -> "Pair":
        high = left + right
        taken = high - left
        return cls(high, (left - (high - taken)) + (right - taken))

    @classmethod
    def sum(cls, larger: Term, smaller: Value) -> "Pair":
        """The exact sum, provided that `larger` is zero or has the larger exponent."""
        high = smaller + larger
        return cls(high, smaller - (high - larger))

    @classmethod
    def product(cls, left: Value, right: Value) -> "Pair":
        high = left * right
        return cls(high, fma(left, right, -high))

    def times(self, other: "Pair") -> "Pair":
        high, low = Pair.product(self.high, other.high)
        return Pair(high, fma(self.high, other.low, fma(self.low, other.high, low)))

    def scaled(self, factor: Value) -> "Pair":
        high, low = Pair.product(self.high, factor)
        return Pair(high, fma(self.low, factor, low))

    def added_to(self, high: Term, low: Term) -> "Pair":
        """This plus a larger number that is given in two parts."""
        total = Pair.sum(high, self.high)
        return Pair(total.high, total.low + (self.low + low))
