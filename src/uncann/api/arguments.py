"""From what a caller passes to what the engine takes."""

import contextlib
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.backends._launcher import MAX_VIEW_RANK
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.declarations import Folded, Operator
from uncann.engine.gradients import Derived
from uncann.engine.operands import Operand
from uncann.engine.promotion import Rules
from uncann.engine.roles import Role, Usage
from uncann.engine.signatures import Argument, ElementFunction
from uncann.interop import kinds
from uncann.interop.library import Library

# Stands in for arguments that have no memory, and gives None for the others.
Describe = Callable[[str, Any], Operand | None]


class Mode(NamedTuple):
    """An argument that selects the code and is not passed to it."""

    value: Hashable


class Arguments(NamedTuple):
    values: list[Argument]
    inputs: list[Operand]
    positions: tuple[int, ...]  # of the inputs among the parameters
    library: Library  # makes the result
    repeatable: bool  # whether the fast path would read from the same objects what was read here
    rules: Rules


def read_arguments(function: ElementFunction, given: Sequence[Any], describe: Describe | None = None) -> Arguments:
    values: list[Argument] = []
    inputs, positions, repeatable = [], [], True
    chosen: Library = kinds.NUMBERS
    rules = Rules.PYTORCH if any(map(kinds.is_tensor, given)) else Rules.EXACT
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        if isinstance(argument, Mode):
            values.append(argument.value)
            # The fast path knows any other mode by its identity, which says nothing of what it holds now.
            repeatable &= not isinstance(argument.value, int | tuple) or _is_frozen(original)
            continue
        described = describe and describe(name, argument)
        library = kinds.NUMBERS if described else kinds.library_of(name, argument)
        inputs.append(described or library.read(name, argument))
        if rules is Rules.EXACT and _is_numpy_integer(argument):
            inputs[-1] = inputs[-1]._replace(integer=int(argument))
        values.append(inputs[-1])
        positions.append(position)
        repeatable = repeatable and argument is original
        if (library.precedence, library.priority) > (chosen.precedence, chosen.priority):
            chosen = library
    return Arguments(values, inputs, tuple(positions), chosen, repeatable, rules)


def _is_numpy_integer(argument: Any) -> bool:
    return isinstance(argument, np.ndarray | np.generic) and not argument.ndim and argument.dtype.kind in "iu"


def _is_frozen(mode: Any) -> bool:
    if type(mode) is list:  # the fast path reads a short one by value
        return len(mode) <= MAX_VIEW_RANK and all(type(each) is int for each in mode)
    return all(type(each) in (int, bool) for each in (mode if isinstance(mode, tuple) else [mode]))


def usages_of(function: ElementFunction) -> tuple[Usage, ...]:
    """Of the leading parameters that declare one."""
    if isinstance(function, Derived):
        return usages_of(function.forward)
    return function.usages if isinstance(function, Operator | Folded) else ()


def normalise(function: ElementFunction, position: int, argument: Any) -> Any:
    """A `Mode`, or else something to read an operand from."""
    name = function.parameters[position]
    if position >= len(usages := usages_of(function)):
        # A fused function declares no roles, so the argument's type decides.
        is_mode = argument is None or isinstance(argument, bool | str) or kinds.is_dtype(argument)
        return Mode(argument) if is_mode else argument
    role, is_optional, choices = usages[position]
    if argument is None and is_optional:
        return Mode(None)
    match role:
        case Role.DTYPE:
            return Mode(kinds.to_dtype(name, argument))
        case Role.FLAG:
            if not isinstance(argument, int | np.bool_) or argument not in (0, 1):
                raise UncannTypeError(f"{name!r} is {argument!r}; allowed: True or False")
            return Mode(bool(argument))
        case Role.CHOICE:
            if not isinstance(argument, str) or argument not in choices:
                raise UncannValueError(f"{name!r} is {argument!r}; allowed: {', '.join(map(repr, choices))}")
            return Mode(choices[choices.index(argument)])  # a plain string, whatever subclass it came as
        case Role.INTEGER | Role.AXES:
            try:
                return Mode(operator.index(argument) if role is Role.INTEGER else tuple(map(operator.index, argument)))
            except TypeError as error:
                wanted = "an integer" if role is Role.INTEGER else "a sequence of integers"
                when = ", known when it is traced" if isinstance(error, UncannTypeError) else ""  # from a traced value
                raise UncannTypeError(f"{name!r} is {argument!r}; allowed: {wanted}{when}") from None
        case Role.DIMS:
            items = argument if isinstance(argument, list | tuple) else [argument]
            with contextlib.suppress(TypeError):
                if not any(isinstance(each, bool) for each in items):
                    return Mode(tuple(map(operator.index, items)))
            raise UncannTypeError(f"{name!r} is {argument!r}; allowed: an integer, or a sequence of integers")
        case Role.ORDER if argument is None or isinstance(argument, str):
            if argument not in (None, "fro"):
                raise UncannValueError(f"{name!r} is {argument!r}; allowed: a number, or 'fro'")
            return 2
        case Role.TOLERANCE | Role.PRECISE | Role.ORDER if (
            isinstance(argument, np.generic) and argument.dtype.kind in "fiu"
        ):
            return float(argument)
    return argument
