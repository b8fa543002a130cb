"""The form in which an operator is declared, and the dtype rules that follow from a declaration."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from uncann.base import dtypes
from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, DType, computed_in
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.base.socs import Family
from uncann.engine.promotion import Standing, Typed, common_dtype, integer_dtype_for, require_fit
from uncann.engine.signatures import ElementFunction
from uncann.ir.values import Value, cast, constant


class Role(Enum):
    """What a parameter takes, and what the body is given for it."""

    OPERAND = auto()  # an array or a scalar, promoted with the other operands
    CONDITION = auto()  # a bool array or scalar, which takes no part in promotion
    TOLERANCE = auto()  # a Python number that is not negative; a float64 value, read at run time
    FLAG = auto()  # a mode: the bool itself
    DTYPE = auto()  # a mode: the DType itself


class Result(Enum):
    """How the result's dtype follows from the operands' common dtype."""

    COMMON = auto()
    CHOSEN = auto()  # the common dtype, and the result may be an operand, so a scalar must fit it
    FLOAT = auto()  # the common dtype, or float32 in place of an integer or bool
    BOOL = auto()
    COMPARISON = auto()  # bool, and a scalar is first rounded to a 16-bit array's dtype
    BODY = auto()  # whatever the body returns


class Aclnn(NamedTuple):
    """One aclnn entry point of an operator, and what it accepts."""

    name: str
    header: str
    parameters: tuple[str, ...]  # the operator's, in their C spelling
    dtypes: tuple[DType, ...]
    families: tuple[Family, ...]
    out_dtypes: tuple[DType, ...]
    mixed_dtypes: bool  # whether the inputs may differ, and `out` be anything the result casts to
    broadcasts: bool
    only_nd_format: bool = False

    def dtypes_on(self, family: Family, *, out: bool = False) -> tuple[DType, ...]:
        offered = (self.out_dtypes if out else self.dtypes) if family in self.families else ()
        return tuple(dtype for dtype in offered if dtype is not dtypes.BFLOAT16 or family.has_bfloat16)


class Operator(ElementFunction):
    def __init__(
        self,
        body: Callable[..., Value],
        *,
        result: Result,
        accepts: tuple[DType, ...],
        roles: Mapping[str, Role],
        special: Mapping[str, tuple[float, ...]],
        ulp: tuple[float, float],
        aclnn: tuple[Aclnn, ...],
    ) -> None:
        landmarks = {number for numbers in special.values() for number in numbers}
        if Role.TOLERANCE in roles.values():
            landmarks.add(0)
        super().__init__(body.__name__, inspect.signature(body), tuple(sorted(landmarks)))
        self.body = body
        self.result = result
        self.accepts = accepts
        self.roles = tuple(roles.get(name, Role.OPERAND) for name in self.parameters)
        self.aclnn = aclnn
        self._special = special
        self._ulp = ulp

    def error_bound(self, dtype: DType) -> float:
        """The largest error of a result of this dtype against the exact value, in units in the last place."""
        single, double = self._ulp
        if not dtype.is_float or single == 0:
            return 0
        return 0.51 if dtype.is_half else single if dtype is FLOAT32 else double

    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed:
        given = list(zip(self.parameters, self.roles, arguments, strict=True))
        operands = {name: each for name, role, each in given if role is Role.OPERAND and isinstance(each, Typed)}
        standing = max(each.standing for each in arguments if isinstance(each, Typed))
        common = self._common_dtype(operands, standing)
        working = computed_in(common) if common.is_float else integer_dtype_for(operands, common)
        if working is FLOAT32 and any(_is_long_integer(operands[name]) for name in self._special):
            working = FLOAT64  # float32 would lose whether an exponent is odd

        prepared = {
            name: self._operand(name, operands[name], common, working)
            if role is Role.OPERAND
            else _attribute(name, role, argument)
            for name, role, argument in given
        }
        value = self.body(**prepared)
        if self.result is Result.BODY:
            return Typed.of(value, max(standing, Standing.ZERO_DIMENSIONAL))
        dtype = BOOL if self.result in (Result.BOOL, Result.COMPARISON) else common
        return Typed(cast(value, computed_in(dtype)), dtype, standing)

    def _common_dtype(self, operands: Mapping[str, Typed], standing: Standing) -> DType:
        if self.result is Result.BODY:
            (only,) = operands.values()
            return only.dtype
        common = common_dtype(operands, standing)
        if common not in self.accepts:
            seen = " and ".join(f"{name!r} is {operand.dtype}" for name, operand in operands.items())
            raise UncannTypeError(f"{seen}; allowed: {dtypes.listed(self.accepts)}")
        if common.is_float:
            return common
        if self.result is Result.FLOAT:
            return FLOAT64 if standing is Standing.NUMBER else FLOAT32
        if self.result is Result.CHOSEN:
            require_fit(operands, common)
        return common

    def _operand(self, name: str, operand: Typed, common: DType, working: DType) -> Value:
        if operand.number is not None and operand.number in self._special.get(name, ()):
            return constant(operand.number, working)
        value = operand.value
        is_scalar = operand.standing is not Standing.ARRAY and operand.dtype is not common
        if self.result is Result.COMPARISON and common.is_half and is_scalar:
            value = cast(value, common)  # so that an element that was set to 0.1 equals 0.1
        return cast(value, working)


def _is_long_integer(operand: Typed) -> bool:
    return isinstance(operand.number, int) and not -(2**24) <= operand.number < 2**24


def _attribute(name: str, role: Role, argument: Typed | Hashable) -> object:
    if not isinstance(argument, Typed):
        return argument
    if role is Role.CONDITION:
        if argument.dtype is not BOOL:
            raise UncannTypeError(f"{name!r} is {argument.dtype}; allowed: bool")
        return argument.value
    if argument.standing is not Standing.NUMBER:
        raise UncannTypeError(f"{name!r} must be a Python number, not an array")
    if argument.number is not None and not argument.number >= 0:
        raise UncannValueError(f"{name!r} is {argument.number}; allowed: 0 or more")
    return cast(argument.value, FLOAT64)
