"""A function of elements, and its graph for each signature that it is called with."""

import functools
import inspect
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from uncann.base.dtypes import DType
from uncann.base.errors import UncannValueError
from uncann.engine.frames import Frame, frame_of
from uncann.engine.operands import Operand
from uncann.engine.promotion import Category, Rules, Typed
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.simplify import simplify
from uncann.ir.values import Number, Op, Value, cast

# Anything else than an operand is a mode: a value, such as equal_nan, that selects the code.
Argument: TypeAlias = Operand | Hashable


class Trace:
    """What a function computes for one signature. Its inputs are the operands among the arguments."""

    def __init__(self, inputs: Sequence[Value], returned: Typed | tuple[Typed, ...]) -> None:
        self.is_single = isinstance(returned, Typed)
        results = [returned] if isinstance(returned, Typed) else returned
        self.dtypes = tuple(result.dtype for result in results)
        self.inputs, self.results = inputs, [result.value for result in results]
        self._stored_as = [result.stored_as for result in results]
        self._graphs: dict[tuple[DType, ...], Graph] = {}
        written = capture(inputs, self.results)
        self.has_rows = any(node.op is Op.ALONG for node in written.nodes)
        self.with_views = written if self.has_rows or any(node.op is Op.VIEW for node in written.nodes) else None

    def graph_for(self, stored: tuple[DType, ...]) -> Graph:
        """The graph whose results are stored as these dtypes."""
        if stored not in self._graphs:
            rows = zip(self.results, self._stored_as, self.dtypes, stored, strict=True)
            values = [cast(other(to) if other and to is not own else value, to) for value, other, own, to in rows]
            self._graphs[stored] = simplify(capture(self.inputs, values))
        return self._graphs[stored]

    @functools.cached_property
    def text(self) -> str:
        """The same in any process for the same expression."""
        return re.sub(r" at 0x[0-9a-f]+", "", f"{capture(self.inputs, self.results)} as {self.dtypes} {self.is_single}")


class ElementFunction(ABC):
    """An operator, a fused function, or one made from either."""

    max_nodes = 4096
    has_views = False  # or rows, in any trace so far

    def __init__(self, name: str, signature: inspect.Signature, special_values: tuple[float, ...]) -> None:
        self.name = name
        self.signature = signature
        self.parameters = tuple(signature.parameters)
        self.special_values = special_values
        self._traces: dict[Hashable, Trace] = {}

    @abstractmethod
    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed | tuple[Typed, ...]:
        """Check the dtypes, promote, and build the expression."""

    def respelled(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """Under the parameters' own names."""
        return keywords

    def trace(self, arguments: Sequence[Argument], rules: Rules) -> Trace:
        key = rules, self.key_of(arguments)
        if (trace := self._traces.get(key)) is None:
            trace = self._new_trace(arguments, rules)
            if (count := len(trace.graph_for(trace.dtypes).nodes)) > self.max_nodes:
                raise UncannValueError(f"it has {count} operations; at most {self.max_nodes} can be fused")
            self.has_views |= trace.with_views is not None
            self._traces[key] = trace
        return trace

    def check_numbers(self, arguments: Sequence[Argument]) -> bool:
        """Check what a trace cannot know of the scalars. It says whether each call like this one needs that."""
        return False

    def _new_trace(self, arguments: Sequence[Argument], rules: Rules) -> Trace:
        inputs, typed = stand_ins(arguments, rules)
        return Trace(inputs, self.apply(typed))

    def frame(self, trace: Trace, arguments: Sequence[Argument]) -> Frame:
        """How the inputs line up, and which axes are reduced."""
        if trace.with_views is None:
            return Frame({})
        return frame_of(trace.with_views, [each for each in arguments if isinstance(each, Operand)])

    def key_of(self, arguments: Sequence[Argument]) -> Hashable:
        """All that a trace may know of these arguments."""
        return tuple(map(self._key_of, arguments))

    def _key_of(self, argument: Argument) -> Hashable:
        if not isinstance(argument, Operand):
            return type(argument), argument
        if argument.integer is not None:
            return argument.dtype, True, scalar_class(argument.integer, self.special_values)
        if argument.number is None:
            return argument.dtype, not argument.shape
        return argument.dtype, scalar_class(argument.number, self.special_values)


def stand_ins(
    arguments: Sequence[Argument], rules: Rules = Rules.PYTORCH
) -> tuple[list[Value], list[Typed | Hashable]]:
    """An input for each operand, and the arguments with those inputs in the operands' places."""
    inputs: list[Value] = []
    typed: list[Typed | Hashable] = []
    for argument in arguments:
        if isinstance(argument, Operand):
            inputs.append(new_input(argument.dtype))
            number = argument.number if argument.integer is None else argument.integer
            stand_in = Typed.of(inputs[-1], _category(argument, rules), number)
            typed.append(stand_in._replace(is_exact=rules is Rules.EXACT))
        else:
            typed.append(argument)
    return inputs, typed


def _category(operand: Operand, rules: Rules) -> Category:
    if operand.number is not None:
        return Category.NUMBER
    return Category.ZERO_DIMENSIONAL if rules is not Rules.ACLNN and not operand.shape else Category.ARRAY


def scalar_class(number: Number, special_values: Sequence[float]) -> Hashable:
    """All that a trace may know of a scalar: its order against each special value, and an integer's width.

    The launcher's fast path tells scalars apart in the same way.
    """
    if isinstance(number, float) and math.isnan(number):
        return "nan"
    place = sum((number > special_value) + (number >= special_value) for special_value in special_values)
    if isinstance(number, float):
        return (place,)
    return place, number < 0, (~number if number < 0 else number).bit_length()
