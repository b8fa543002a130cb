"""The element types, and PyTorch's rules for combining them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum


class Kind(IntEnum):
    """The categories of promotion, lowest first."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. There is one object for each, so compare them with `is`."""

    name: str
    kind: Kind
    size: int
    signed: bool = True
    fraction_bits: int = 0

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def is_float(self) -> bool:
        return self.kind is Kind.FLOAT

    @property
    def is_half(self) -> bool:
        """Whether this is float16 or bfloat16, which are stored but not computed in."""
        return self.kind is Kind.FLOAT and self.size == 2

    @property
    def exponent_bias(self) -> int:
        return (1 << (self.bits - self.fraction_bits - 2)) - 1

    @property
    def infinity_bits(self) -> int:
        return (2 * self.exponent_bias + 1) << self.fraction_bits

    def encode(self, number: float) -> int | None:
        """The bits of `number` in this float type, or None if it is NaN or would have to be rounded."""
        sign, magnitude = (math.copysign(1, number) < 0) << (self.bits - 1), abs(number)
        if magnitude in (0, math.inf):
            return sign | (self.infinity_bits if magnitude else 0)
        exponent = max(math.frexp(magnitude)[1] - 1, 1 - self.exponent_bias)
        significand = math.ldexp(magnitude, self.fraction_bits - exponent)
        if exponent > self.exponent_bias or not significand.is_integer():
            return None
        # A normal number's leading 1 carries into the exponent field.
        return sign | (((exponent + self.exponent_bias - 1) << self.fraction_bits) + int(significand))

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type or bool."""
        if self.kind is Kind.BOOL:
            return 0, 1
        if self.signed:
            return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1
        return 0, (1 << self.bits) - 1

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


BOOL = DType("bool", Kind.BOOL, 1, signed=False)
INT8 = DType("int8", Kind.INTEGER, 1)
INT16 = DType("int16", Kind.INTEGER, 2)
INT32 = DType("int32", Kind.INTEGER, 4)
INT64 = DType("int64", Kind.INTEGER, 8)
UINT8 = DType("uint8", Kind.INTEGER, 1, signed=False)
UINT16 = DType("uint16", Kind.INTEGER, 2, signed=False)
UINT32 = DType("uint32", Kind.INTEGER, 4, signed=False)
UINT64 = DType("uint64", Kind.INTEGER, 8, signed=False)
FLOAT16 = DType("float16", Kind.FLOAT, 2, fraction_bits=10)
BFLOAT16 = DType("bfloat16", Kind.FLOAT, 2, fraction_bits=7)
FLOAT32 = DType("float32", Kind.FLOAT, 4, fraction_bits=23)
FLOAT64 = DType("float64", Kind.FLOAT, 8, fraction_bits=52)

FLOATS = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)
INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, BOOL)
BY_NAME = {dtype.name: dtype for dtype in ALL}

SIGNED_OF_SIZE = {1: INT8, 2: INT16, 4: INT32, 8: INT64}
UNSIGNED_OF_SIZE = {1: UINT8, 2: UINT16, 4: UINT32, 8: UINT64}


def promote(first: DType, second: DType) -> DType | None:
    """The type that two tensors combine into, or None where aclnn and PyTorch define none."""
    if first is second:
        return first
    low, high = sorted((first, second), key=lambda dtype: (dtype.kind, dtype.size, dtype.signed))
    if high.is_float:
        return FLOAT32 if low.is_half and high.is_half else high
    if {low, high} & {UINT16, UINT32, UINT64}:
        return None
    return INT16 if (low, high) == (UINT8, INT8) else high


def can_cast(source: DType, target: DType) -> bool:
    """Whether a result may be stored in `target` without an explicit cast."""
    return source.kind <= target.kind


def computed_in(dtype: DType) -> DType:
    """The type that arithmetic on `dtype` is done in."""
    return FLOAT32 if dtype.is_half else dtype


def listed(dtypes: Iterable[DType]) -> str:
    return ", ".join(dtype.name for dtype in dtypes)
