"""The operations of the IR, and the expressions that operators and expansions are written with.

Nothing here promotes: the operands of an operation have one dtype, and a Python number takes the dtype of
the value beside it. Each float operation rounds once, as IEEE 754 says; integers wrap.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Hashable, Sequence
from enum import StrEnum, auto
from typing import NoReturn, TypeAlias

from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, SIGNED_OF_SIZE, UNSIGNED_OF_SIZE, DType


class Op(StrEnum):
    INPUT = auto()
    CONSTANT = auto()

    # Only in a trace: `simplify` removes them.
    COMPOSITE = auto()  # see composites.py
    VIEW = auto()  # see engine/views.py
    ALONG = auto()  # see engine/frames.py
    SQUEEZE = auto()

    # Of a whole row: see reductions.py. engine/passes cuts a graph at these.
    REDUCE = auto()
    SCAN = auto()
    LENGTH = auto()
    COLUMN = auto()

    # The upper level. `expansions` rewrites these into the operations below.
    CAST = auto()
    EXP = auto()
    EXP2 = auto()
    EXPM1 = auto()
    EXP_TIMES = auto()
    LOG = auto()
    LOG2 = auto()
    LOG10 = auto()
    LOG1P = auto()
    POW = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    SINC = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    ATAN2 = auto()
    SINH = auto()
    COSH = auto()
    TANH = auto()
    ASINH = auto()
    ACOSH = auto()
    ATANH = auto()
    ERF = auto()
    ERFC = auto()
    ERFINV = auto()
    NORMAL_TAIL = auto()
    LGAMMA = auto()
    DIGAMMA = auto()
    FMOD = auto()
    QUOTIENT = auto()

    CONVERT = auto()  # the processor's own conversion: undefined for a float outside an integer's range
    BITCAST = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # of integers, undefined where it would trap
    FMA = auto()
    NEGATE = auto()
    ABS = auto()
    SQRT = auto()
    COPY_SIGN = auto()
    ROUND = auto()
    FLOOR = auto()
    CEIL = auto()
    TRUNC = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    EQUAL = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    SELECT = auto()
    RARE = auto()
    REPEAT = auto()
    LOOKUP = auto()


Number: TypeAlias = bool | int | float
Term: TypeAlias = "Value | Number"


class Value:
    """One element's worth of a computation: an operation and the values it reads."""

    __slots__ = ("attribute", "dtype", "op", "operands")

    def __init__(self, op: Op, dtype: DType, operands: tuple[Value, ...] = (), attribute: Hashable = None) -> None:
        self.op = op
        self.dtype = dtype
        self.operands = operands
        self.attribute = attribute

    @property
    def number(self) -> Number | None:
        """The value of a constant; None for anything else."""
        return decode(self.attribute) if self.op is Op.CONSTANT else None

    def __bool__(self) -> NoReturn:
        raise TypeError("an IR value has no truth value; use select()")

    def __add__(self, other: Term) -> Value:
        return operation(Op.ADD, self, other)

    def __radd__(self, other: Number) -> Value:
        return operation(Op.ADD, other, self)

    def __sub__(self, other: Term) -> Value:
        return operation(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Number) -> Value:
        return operation(Op.SUBTRACT, other, self)

    def __mul__(self, other: Term) -> Value:
        return operation(Op.MULTIPLY, self, other)

    def __rmul__(self, other: Number) -> Value:
        return operation(Op.MULTIPLY, other, self)

    def __truediv__(self, other: Term) -> Value:
        return operation(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Number) -> Value:
        return operation(Op.DIVIDE, other, self)

    def __neg__(self) -> Value:
        return operation(Op.NEGATE, self)

    def __abs__(self) -> Value:
        return operation(Op.ABS, self) if self.dtype.signed else self

    def __and__(self, other: Term) -> Value:
        return operation(Op.AND, self, other)

    def __or__(self, other: Term) -> Value:
        return operation(Op.OR, self, other)

    def __xor__(self, other: Term) -> Value:
        return operation(Op.XOR, self, other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __lshift__(self, other: Term) -> Value:
        return operation(Op.SHIFT_LEFT, self, other)

    def __rshift__(self, other: Term) -> Value:
        return operation(Op.SHIFT_RIGHT, self, other)

    def __eq__(self, other: Term) -> Value:  # type: ignore[override]
        return Value(Op.EQUAL, BOOL, _alike(self, other))

    def __ne__(self, other: Term) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Term) -> Value:
        return Value(Op.LESS, BOOL, _alike(self, other))

    def __le__(self, other: Term) -> Value:
        return Value(Op.LESS_EQUAL, BOOL, _alike(self, other))

    def __gt__(self, other: Term) -> Value:
        return Value(Op.LESS, BOOL, _alike(other, self))

    def __ge__(self, other: Term) -> Value:
        return Value(Op.LESS_EQUAL, BOOL, _alike(other, self))


def constant(number: Number, dtype: DType) -> Value:
    """`number` rounded or wrapped to `dtype`, which is not a 16-bit float."""
    attribute: bytes | int
    if dtype.is_float:
        if dtype is FLOAT32:
            number = ctypes.c_float(number).value
        # Bytes, because as floats 0.0 equals -0.0 and NaN differs from itself.
        attribute = struct.pack(">d", number)
    else:
        low, high = dtype.limits
        attribute = (int(number) - low) % (high - low + 1) + low
    return Value(Op.CONSTANT, dtype, (), attribute)


def decode(attribute: Hashable) -> Number:
    """The number in a constant's attribute."""
    if isinstance(attribute, bytes):
        return float(struct.unpack(">d", attribute)[0])
    assert isinstance(attribute, int)
    return attribute


def _alike(*terms: Term) -> tuple[Value, ...]:
    dtypes = {term.dtype for term in terms if isinstance(term, Value)}
    if len(dtypes) != 1:
        raise TypeError(f"the operands of an IR operation must have one dtype, not {dtypes}")
    (dtype,) = dtypes
    return tuple(term if isinstance(term, Value) else constant(term, dtype) for term in terms)


def operation(op: Op, *terms: Term) -> Value:
    operands = _alike(*terms)
    return Value(op, operands[0].dtype, operands)


def cast(value: Value, dtype: DType) -> Value:
    """Round once, to nearest even. Integers wrap; a float truncates and saturates, and NaN gives 0."""
    return value if value.dtype is dtype else Value(Op.CAST, dtype, (value,))


def second_rounding(value: Value, dtype: DType) -> Value:
    """A cast of a value that is a result in its own right, and so must not be computed less precisely."""
    return Value(Op.CAST, dtype, (value,), True)


def convert(value: Value, dtype: DType) -> Value:
    return value if value.dtype is dtype else Value(Op.CONVERT, dtype, (value,))


def bitcast(value: Value, dtype: DType) -> Value:
    return value if value.dtype is dtype else Value(Op.BITCAST, dtype, (value,))


def bits_of(value: Value) -> Value:
    """The same bits as an unsigned integer."""
    return bitcast(value, UNSIGNED_OF_SIZE[value.dtype.size])


def sqrt(value: Value) -> Value:
    return operation(Op.SQRT, value)


def round_even(value: Value) -> Value:
    return operation(Op.ROUND, value)


def floor(value: Value) -> Value:
    return operation(Op.FLOOR, value)


def ceil(value: Value) -> Value:
    return operation(Op.CEIL, value)


def trunc(value: Value) -> Value:
    return operation(Op.TRUNC, value)


def copy_sign(magnitude: Term, sign: Value) -> Value:
    return operation(Op.COPY_SIGN, magnitude, sign)


def fma(left: Term, right: Term, addend: Term) -> Value:
    """`left * right + addend` with one rounding. Nothing else is ever contracted."""
    return operation(Op.FMA, left, right, addend)


def is_nan(value: Value) -> Value:
    return value != value


def is_finite(value: Value) -> Value:
    return abs(value) < float("inf")


def has_sign_bit(value: Value) -> Value:
    return bitcast(value, SIGNED_OF_SIZE[value.dtype.size]) < 0


def select(condition: Value, if_true: Term, if_false: Term) -> Value:
    arms = _alike(if_true, if_false)
    return Value(Op.SELECT, arms[0].dtype, (condition, *arms))


def rare(condition: Value, unusual: Term, usual: Term) -> Value:
    """A select that seldom picks `unusual`, so a back end computes that only when some lane needs it."""
    arms = _alike(unusual, usual)
    return Value(Op.RARE, arms[0].dtype, (condition, *arms))


def at_most(value: Value, limit: Term) -> Value:
    """Like `at_least`, it passes on a NaN `value`, and ignores a NaN `limit`."""
    return select(value > limit, limit, value)


def at_least(value: Value, limit: Term) -> Value:
    return select(value < limit, limit, value)


def maximum(left: Value, right: Value) -> Value:
    """NaN if either is."""
    return select((left > right) | is_nan(left), left, right)


def minimum(left: Value, right: Value) -> Value:
    return select((left < right) | is_nan(left), left, right)


def lookup(table: tuple[float, ...], index: Value) -> Value:
    """A float64 from a table. The index must be within it in every lane, also in those that are not wanted."""
    return Value(Op.LOOKUP, FLOAT64, (index,), table)


def one_of_eight(table: Sequence[float], index: Value) -> Value:
    """A float32, by the low three bits of a 32-bit integer. A register can hold such a table, so this is quick."""
    return Value(Op.LOOKUP, FLOAT32, (index,), tuple(table))


def polynomial(variable: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule; the lowest power comes first."""
    total = constant(coefficients[-1], variable.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, variable, coefficient)
    return total
