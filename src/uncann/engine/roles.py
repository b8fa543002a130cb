"""What an operator's parameter takes. Its annotation in the body says which."""

import inspect
from collections.abc import Hashable
from enum import Enum, auto
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args, get_origin

from uncann.base.dtypes import DType
from uncann.engine.operands import Shape
from uncann.ir.values import Value


class Role(Enum):
    OPERAND = auto()  # an array or a scalar, promoted with the other operands
    # These take no part in promotion.
    CONDITION = auto()  # bool
    COEFFICIENT = auto()  # cast to the operands' working dtype, but never from a float to an integer
    LIMIT = auto()  # the same, and a float is truncated for integer operands
    THRESHOLD = auto()  # the same, but it is only compared with, so under Rules.EXACT it keeps its value
    CONVERTED = auto()  # cast to the result's dtype, whatever it is
    PRECISE = auto()  # a Python number, as a float64 that is read at run time
    TOLERANCE = auto()  # the same, and not negative
    ORDER = auto()  # the same as PRECISE, and None and "fro" mean 2
    # Modes: the body gets the argument itself, and each one has code of its own.
    FLAG = auto()
    DTYPE = auto()
    INTEGER = auto()
    AXES = auto()
    DIMS = auto()  # an integer, or a sequence of them
    CHOICE = auto()


MODES = (Role.FLAG, Role.DTYPE, Role.INTEGER, Role.AXES, Role.DIMS, Role.CHOICE)

Condition: TypeAlias = Annotated[Value, Role.CONDITION]
Converted: TypeAlias = Annotated[Value, Role.CONVERTED]
# Each is a Value in the body, and a number as a default.
Coefficient: TypeAlias = Annotated[Any, Role.COEFFICIENT]
Limit: TypeAlias = Annotated[Any, Role.LIMIT]
Threshold: TypeAlias = Annotated[Any, Role.THRESHOLD]
Precise: TypeAlias = Annotated[Any, Role.PRECISE]
Tolerance: TypeAlias = Annotated[Any, Role.TOLERANCE]
Order: TypeAlias = Annotated[Any, Role.ORDER]
# Each is a tuple in the body.
Dims: TypeAlias = Annotated[Any, Role.DIMS]
Lengths: TypeAlias = Annotated[Shape, Role.DIMS]

_PLAIN: dict[object, Role] = {Value: Role.OPERAND, Value | None: Role.OPERAND}
_PLAIN |= {bool: Role.FLAG, int: Role.INTEGER, DType: Role.DTYPE, Shape: Role.AXES}
_PLAIN |= {bool | None: Role.FLAG, int | None: Role.INTEGER, DType | None: Role.DTYPE}


class Usage(NamedTuple):
    role: Role
    is_optional: bool  # None is allowed, as a mode
    choices: tuple[Hashable, ...] = ()

    @property
    def is_mode(self) -> bool:
        return self.role in MODES

    @classmethod
    def of(cls, parameter: inspect.Parameter) -> "Usage":
        annotation, is_optional = parameter.annotation, parameter.default is None or parameter.annotation is Dims
        if get_origin(annotation) is Literal:
            return cls(Role.CHOICE, is_optional, get_args(annotation))
        return cls(_PLAIN.get(annotation) or annotation.__metadata__[0], is_optional)
