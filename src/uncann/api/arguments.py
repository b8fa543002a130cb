"""From what a caller passes to what the engine takes."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.base.errors import UncannTypeError
from uncann.engine.declarations import Operator, Role
from uncann.engine.operands import Operand
from uncann.engine.signatures import Argument, ElementFunction
from uncann.interop import kinds
from uncann.interop.library import Library


class Mode(NamedTuple):
    """An argument that selects the code and is not passed to it."""

    value: Hashable


class Arguments(NamedTuple):
    values: list[Argument]
    inputs: list[Operand]
    positions: tuple[int, ...]  # of the inputs among the parameters
    library: Library  # makes the result
    repeatable: bool  # whether the fast path would read from the same objects what was read here


def read_arguments(function: ElementFunction, given: Sequence[Any]) -> Arguments:
    values: list[Argument] = []
    inputs, positions, repeatable = [], [], True
    chosen: Library = kinds.NUMBERS
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        if isinstance(argument, Mode):
            values.append(argument.value)
            continue
        library = kinds.library_of(name, argument)
        inputs.append(library.read(name, argument))
        values.append(inputs[-1])
        positions.append(position)
        repeatable = repeatable and argument is original
        if library.precedence > chosen.precedence:
            chosen = library
    return Arguments(values, inputs, tuple(positions), chosen, repeatable)


def normalise(function: ElementFunction, position: int, argument: Any) -> Any:
    """A `Mode`, or else something to read an operand from."""
    name = function.parameters[position]
    if not isinstance(function, Operator):
        # A fused function declares no roles, so the argument's type decides.
        is_mode = argument is None or isinstance(argument, bool | str) or kinds.is_dtype(argument)
        return Mode(argument) if is_mode else argument
    match function.roles[position]:
        case Role.DTYPE:
            return Mode(kinds.to_dtype(name, argument))
        case Role.FLAG:
            if not isinstance(argument, int | np.bool_) or argument not in (0, 1):
                raise UncannTypeError(f"{name!r} is {argument!r}; allowed: True or False")
            return Mode(bool(argument))
        case Role.TOLERANCE if isinstance(argument, np.generic) and argument.dtype.kind in "fiu":
            return float(argument)
    return argument
