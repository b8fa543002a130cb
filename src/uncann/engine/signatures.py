"""A function of elements, and its graph for each signature that it is called with."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TypeAlias

from uncann.base.dtypes import DType
from uncann.base.errors import UncannValueError
from uncann.engine.operands import Operand
from uncann.engine.promotion import Standing, Typed
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.simplify import simplify
from uncann.ir.values import Number, Value, cast

MAX_NODES = 4096

# Anything else than an operand is a mode: a value, such as equal_nan, that selects the code.
Argument: TypeAlias = Operand | Hashable


class Trace:
    """What a function computes for one signature. Its inputs are the operands among the arguments."""

    def __init__(self, inputs: Sequence[Value], result: Typed) -> None:
        self.dtype = result.dtype
        self._inputs, self._result = inputs, result.value
        self._graphs: dict[DType, Graph] = {}
        if (count := len(self.graph_for(self.dtype).nodes)) > MAX_NODES:
            raise UncannValueError(f"it has {count} operations; at most {MAX_NODES} can be fused")

    def graph_for(self, stored: DType) -> Graph:
        """The graph whose result is stored as `stored`."""
        if stored not in self._graphs:
            self._graphs[stored] = simplify(capture(self._inputs, [cast(self._result, stored)]))
        return self._graphs[stored]


class ElementFunction(ABC):
    """An operator or a fused function."""

    def __init__(self, name: str, signature: inspect.Signature, landmarks: tuple[float, ...]) -> None:
        self.name = name
        self.signature = signature
        self.parameters = tuple(signature.parameters)
        self.landmarks = landmarks
        self._traces: dict[Hashable, Trace] = {}

    @abstractmethod
    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed:
        """Check the dtypes, promote, and build the expression."""

    def trace(self, arguments: Sequence[Argument], *, ranked: bool = True) -> Trace:
        """Without `ranked`, a 0-d operand counts like any tensor, as it does in aclnn."""
        key = (ranked, *(self._key_of(argument) for argument in arguments))
        if (trace := self._traces.get(key)) is None:
            inputs: list[Value] = []
            typed: list[Typed | Hashable] = []
            for argument in arguments:
                if isinstance(argument, Operand):
                    inputs.append(new_input(argument.dtype))
                    typed.append(Typed.of(inputs[-1], _standing(argument, ranked), argument.number))
                else:
                    typed.append(argument)
            trace = self._traces[key] = Trace(inputs, self.apply(typed))
        return trace

    def _key_of(self, argument: Argument) -> Hashable:
        if not isinstance(argument, Operand):
            return type(argument), argument
        if argument.number is None:
            return argument.dtype, not argument.shape
        return argument.dtype, scalar_class(argument.number, self.landmarks)


def _standing(operand: Operand, ranked: bool) -> Standing:
    if operand.number is not None:
        return Standing.NUMBER
    return Standing.ZERO_DIMENSIONAL if ranked and not operand.shape else Standing.ARRAY


def scalar_class(number: Number, landmarks: Sequence[float]) -> Hashable:
    """All that a trace may know of a scalar: its order against each landmark, and an integer's width.

    The launcher's fast path tells scalars apart in the same way.
    """
    if isinstance(number, float) and math.isnan(number):
        return "nan"
    place = sum((number > landmark) + (number >= landmark) for landmark in landmarks)
    if isinstance(number, float):
        return (place,)
    return place, number < 0, (~number if number < 0 else number).bit_length()
