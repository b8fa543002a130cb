"""The form in which an operator is declared, and the dtype rules that follow from a declaration."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto

from uncann.backends._launcher import MAX_OPERANDS
from uncann.base import dtypes
from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, DType, computed_in
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.aclnn_signatures import Aclnn, EntryPoint
from uncann.engine.promotion import Category, Typed, common_dtype, exact_float_dtype, integer_dtype_for, require_fit
from uncann.engine.roles import Role, Usage
from uncann.engine.signatures import ElementFunction
from uncann.ir.expansions.casts import to_odd_float32
from uncann.ir.rounding_once import ARITHMETIC, for_one_rounding, split, to_odd
from uncann.ir.values import Value, cast, constant


class Result(Enum):
    """How the result's dtype follows from the operands' common dtype."""

    COMMON = auto()
    CHOSEN = auto()  # the common dtype, and the result may be an operand, so a scalar must fit it
    FLOAT = auto()  # the common dtype, or float32 in place of an integer or bool
    QUOTIENT = auto()  # as COMMON if a mode is given, and otherwise as FLOAT
    BOOL = auto()
    # bool, and a scalar is first rounded to a 16-bit array's dtype. Under Rules.EXACT only a Python float is, and the
    # body may get a 64-bit integer beside a float64.
    COMPARISON = auto()
    BODY = auto()  # whatever the body returns


# Each parameter's name and role, and its argument.
_Given = Sequence[tuple[str, Role, Typed | Hashable]]
_WORKED_ON = (Role.OPERAND, Role.COEFFICIENT, Role.LIMIT, Role.THRESHOLD)


class Operator(ElementFunction):
    def __init__(
        self,
        body: Callable[..., Value],
        result: Result,
        ulp: tuple[float, float],
        spellings: tuple[Aclnn, ...],
        *,
        accepts: tuple[DType, ...],
        special: Mapping[str, tuple[float, ...]],
        cancels: bool,
        smooth: bool,
        aliases: tuple[str, ...],
    ) -> None:
        signature = inspect.signature(body)
        self._wants_dtype = "result_dtype" in signature.parameters
        if self._wants_dtype:
            signature = signature.replace(parameters=list(signature.parameters.values())[:-1])
        self.usages = tuple(map(Usage.of, signature.parameters.values()))
        special_values = {number for numbers in special.values() for number in numbers}
        if any(usage.role is Role.TOLERANCE for usage in self.usages):
            special_values.add(0)
        super().__init__(body.__name__, signature, tuple(sorted(special_values)))
        self.body, self.result, self.accepts, self.cancels, self.aliases = body, result, accepts, cancels, aliases
        self.smooth, self._spellings, self._special, self._ulp = smooth, spellings, special, ulp
        self.defaults = tuple(each.default for each in signature.parameters.values() if each.default is not each.empty)
        self.required = len(self.parameters) - len(self.defaults)

    @property
    def entry_points(self) -> list[EntryPoint]:
        return [entry for spelling in self._spellings for entry in spelling.entry_points()]

    @property
    def is_predicate(self) -> bool:
        return self.result in (Result.BOOL, Result.COMPARISON)

    def converts(self, position: int) -> bool:
        """Whether its job is to give this argument another dtype."""
        return self.result is Result.BODY or self.usages[position].role is Role.CONVERTED

    def error_bound(self, dtype: DType) -> float:
        """The largest error of a result of this dtype against the exact value, in units in the last place.

        For an operator that `cancels`, that is the last place of its largest term.
        """
        single, double = self._ulp
        if not dtype.is_float or single == 0:
            return 0
        return 0.51 if dtype.is_half else single if dtype is FLOAT32 else double

    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed:
        given = list(zip(self.parameters, (usage.role for usage in self.usages), arguments, strict=True))
        operands = {name: each for name, role, each in given if role is Role.OPERAND and isinstance(each, Typed)}
        category = max(each.category for each in arguments if isinstance(each, Typed))
        common = self._common_dtype(operands, category, has_mode=any(isinstance(each, str) for each in arguments))
        working = computed_in(common) if common.is_float else integer_dtype_for(operands, common)
        if working is FLOAT32 and any(
            operands[name].number and operands[name].is_long_integer for name in self._special
        ):
            working = FLOAT64  # float32 would lose whether an exponent is odd

        is_exact = any(each.is_exact for each in arguments if isinstance(each, Typed))
        if is_exact and common.is_float and self.result is not Result.BODY:
            return self._exactly(given, common, working, category)
        kept = {
            name: cast(
                each.value, FLOAT64 if each.dtype.is_float else integer_dtype_for(operands | {name: each}, working)
            )
            for name, role, each in given
            if is_exact and role is Role.THRESHOLD and isinstance(each, Typed)
        }
        value = self._evaluated(given, common, working, kept)
        if self.result is Result.BODY:
            return Typed.of(value, max(category, Category.ZERO_DIMENSIONAL))._replace(is_exact=is_exact)
        dtype = BOOL if self.is_predicate else common
        return Typed(cast(value, computed_in(dtype)), dtype, category, None, is_exact)

    def _evaluated(self, given: _Given, common: DType, working: DType, ready: Mapping[str, Value]) -> Value:
        """`ready` has the values of the arguments that need no preparing."""
        prepared = {
            name: self._prepared(name, role, argument, common, working) if isinstance(argument, Typed) else argument
            for name, role, argument in given
        }
        return self.body(**{**prepared, **ready}, **({"result_dtype": common} if self._wants_dtype else {}))

    def _exactly(self, given: _Given, common: DType, working: DType, category: Category) -> Typed:
        """Under Rules.EXACT, for operands that combine into a float."""
        numbers = {name: each for name, role, each in given if role in _WORKED_ON and isinstance(each, Typed)}
        working = exact_float_dtype(list(numbers.values()), working)
        integers = {name: each.value for name, each in numbers.items() if each.is_long_integer and each.dtype.size == 8}
        if self.is_predicate:
            ready = {name: cast(each.value, working) for name, each in numbers.items() if not _follows(each)}
            ready |= integers if self.result is Result.COMPARISON else {}
            return Typed(cast(self._evaluated(given, common, working, ready), BOOL), BOOL, category, None, True)

        def in_float64(stored: DType) -> Value:
            is_odd = self.result is Result.CHOSEN and stored is not FLOAT64
            ready = {name: to_odd(split(each)) if is_odd else cast(each, FLOAT64) for name, each in integers.items()}
            return for_one_rounding(self._evaluated(given, common, FLOAT64, ready), list(ready.values()), stored)

        if working is FLOAT64:
            value = to_odd_float32(in_float64(common)) if common.is_half else cast(in_float64(common), common)
            return Typed(value, common, category, None, True, in_float64)
        value = cast(self._evaluated(given, common, working, {}), working)

        def stored_as(stored: DType) -> Value:
            rounds_twice = stored is FLOAT64 or (stored.is_half and value.op in ARITHMETIC)
            return in_float64(stored) if rounds_twice and self.error_bound(FLOAT32) else value

        return Typed(value, common, category, None, True, stored_as)

    def _common_dtype(self, operands: Mapping[str, Typed], category: Category, has_mode: bool) -> DType:
        if self.result is Result.BODY:
            (only,) = operands.values()
            return only.dtype
        common = common_dtype(operands, category)
        accepts = dtypes.NUMBERS if self.result is Result.QUOTIENT and has_mode else self.accepts
        if common not in accepts:
            seen = " and ".join(f"{name!r} is {operand.dtype}" for name, operand in operands.items())
            raise UncannTypeError(f"{seen}; allowed: {dtypes.listed(accepts)}")
        if common.is_float:
            return common
        if self.result is Result.FLOAT or (self.result is Result.QUOTIENT and not has_mode):
            return FLOAT64 if category is Category.NUMBER else FLOAT32
        if self.result is Result.CHOSEN:
            require_fit(operands, common)
        return common

    def _prepared(self, name: str, role: Role, argument: Typed, common: DType, working: DType) -> Value:
        value, number = argument.value, argument.number
        if role in (Role.PRECISE, Role.TOLERANCE, Role.ORDER):
            if argument.category is not Category.NUMBER:
                raise UncannTypeError(f"{name!r} must be a Python number, not an array")
            if role is Role.TOLERANCE and number is not None and not number >= 0:
                raise UncannValueError(f"{name!r} is {number}; allowed: 0 or more")
            working = FLOAT64
        if number is not None and number in self._special.get(name, ()):
            return constant(number, working)
        match role:
            case Role.CONDITION if argument.dtype is not BOOL:
                raise UncannTypeError(f"{name!r} is {argument.dtype}; allowed: bool")
            case Role.CONDITION:
                return value
            case Role.COEFFICIENT if argument.dtype.is_float and not common.is_float:
                raise UncannTypeError(f"{name!r} is a float, and the result is {common}; allowed: an integer")
            case Role.LIMIT | Role.THRESHOLD | Role.CONVERTED if not (
                argument.dtype.is_float or common.is_float or common is BOOL
            ):
                require_fit({name: argument}, common)
        is_scalar = argument.category is not Category.ARRAY and argument.dtype is not common
        # A comparison rounds so that an element that was set to 0.1 equals 0.1.
        if role is Role.CONVERTED or (self.result is Result.COMPARISON and common.is_half and is_scalar):
            value = cast(value, common)
        return cast(value, working)


class Folded(ElementFunction):
    """A binary operator over any number of operands, from the left."""

    @staticmethod
    def check_count(count: int) -> None:
        if not 1 <= count <= MAX_OPERANDS - 1:
            raise UncannValueError(f"the list has {count} tensors; allowed: 1 to {MAX_OPERANDS - 1}")

    def __init__(self, operator: Operator, count: int) -> None:
        self.check_count(count)
        parameters = [inspect.Parameter(f"tensors_{at}", inspect.Parameter.POSITIONAL_ONLY) for at in range(count)]
        super().__init__(operator.name, inspect.Signature(parameters), ())
        self.operator, self.usages = operator, (Usage(Role.OPERAND, False),) * count

    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed:
        total, *others = (each for each in arguments if isinstance(each, Typed))
        for other in others:
            total = self.operator.apply([total, other, *self.operator.defaults])
        return total


def _follows(operand: Typed) -> bool:
    """Whether an exact comparison gives it the arrays' dtype: a Python float, or an integer that all floats hold."""
    if operand.category is not Category.NUMBER:
        return False
    return operand.dtype.is_float or (operand.number is not None and -256 <= operand.number < 256)
