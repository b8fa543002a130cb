"""What is exported: a function, and which of its parameters become inputs and attributes."""

import contextlib
import inspect
import itertools
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.api.arguments import Mode, normalise
from uncann.api.replays import Replay
from uncann.api.tracing import record
from uncann.backends._launcher import ArrayFunction
from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, INT32, DType
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.engine.declarations import Operator
from uncann.engine.promotion import Category, Typed
from uncann.engine.roles import MODES, Role
from uncann.engine.signatures import Trace
from uncann.export import lookup, names
from uncann.export.formulas import Formula, written_out
from uncann.export.program import Inexpressible
from uncann.interop import kinds
from uncann.ir.graph import Graph, new_input
from uncann.ir.values import Op, Value, cast
from uncann.verify import formatting, references
from uncann.verify.targets.modules import described

_REQUIRED = inspect.Parameter.empty
_TENSORS = (Role.OPERAND, Role.CONDITION, Role.CONVERTED)
_TYPES = {bool: "bool", int: "int", float: "float", str: "string"}
_MOST_VARIANTS = 64  # as many as a claims file may list
_MOST_CONDITIONS = 3  # that are looked for, since each choice of them takes a trace
_UNWRITABLE = re.compile("[\0\x7f\ud800-\udfff]")


class Input(NamedTuple):
    parameter: str
    name: str
    is_condition: bool


class Attribute(NamedTuple):
    parameter: str
    name: str
    values: tuple[Any, ...]  # those of a mode are all that it takes, and those of a number are the ones to test
    default: Any  # None if it is required
    is_mode: bool
    is_tolerance: bool

    @property
    def type(self) -> str:
        return _TYPES[type(self.values[0])]


class Subject:
    def __init__(self, target: str | ArrayFunction, settings: Mapping[str, Sequence[Any]]) -> None:
        """`settings` has values for the parameters that are not to be tensors."""
        self.function, self.summary, self.origin = lookup.find(target)
        self.built_in = self.function if isinstance(self.function, Operator) else None
        if unknown := sorted(set(settings) - set(self.function.parameters)):
            allowed = ", ".join(self.function.parameters)
            raise UncannValueError(f"there is no parameter {formatting.quoted(unknown[0])}; allowed: {allowed}")
        self.inputs: list[Input] = []
        self.attributes: list[Attribute] = []
        self._fixed: dict[str, Any] = {}
        for position, parameter in enumerate(self.function.signature.parameters.values()):
            self._classify(position, parameter, list(settings.get(parameter.name, ())))
        if not self.inputs:
            raise UncannValueError("it has no tensor: each parameter has a default or a value; allowed: one or more")
        if (count := len(self.variants())) > _MOST_VARIANTS:
            raise UncannValueError(
                f"its attributes' values make {count} combinations; allowed: {_MOST_VARIANTS}, so fix some with --attr"
            )
        if not self.built_in:
            conditions = self._conditions()
            self.inputs = [each._replace(is_condition=each in conditions) for each in self.inputs]

    @property
    def taken(self) -> list[str]:
        """The names of the inputs and then of the attributes."""
        return [each.name for each in self.inputs] + [each.name for each in self.attributes]

    @property
    def numbers(self) -> list[Attribute]:
        return [each for each in self.attributes if not each.is_mode]

    @property
    def modes(self) -> list[Attribute]:
        return [each for each in self.attributes if each.is_mode]

    def variants(self) -> list[dict[str, Any]]:
        every = itertools.product(*(each.values for each in self.attributes))
        return [{each.name: value for each, value in zip(self.attributes, values, strict=True)} for values in every]

    def _classify(self, position: int, parameter: inspect.Parameter, given: list[Any]) -> None:
        """Make it an input or an attribute, or leave it out."""
        usage = self.built_in.usages[position] if self.built_in else None
        role, default = usage and usage.role, parameter.default
        usual = references.usage(self.function.name).variants if usage else ({},)
        # The values that `uncann test` tries for a built-in operator.
        tried = [each[parameter.name] for each in usual if parameter.name in each]
        if not given and default is _REQUIRED and role in (None, *_TENSORS) and not tried:
            name = names.identifier(parameter.name, f"x{len(self.inputs) + 1}", self.taken)
            self.inputs.append(Input(parameter.name, name, role is Role.CONDITION))
            return
        if usage and position == 0:
            raise UncannValueError(f"{parameter.name!r} must be a tensor; to make it a number, export a fused function")
        if given == [None] or (not given and default is None and not (role is Role.OPERAND and tried[1:])):
            self._fixed[parameter.name] = None
            return
        if role is Role.AXES:
            raise Inexpressible("it rearranges its input, and an exported kernel only broadcasts")
        values = given or [each for each in (default, *tried) if each is not None and each is not _REQUIRED]
        values = [each.item() if isinstance(each, np.generic) else each for each in values]
        if not given and role in (Role.INTEGER, Role.DTYPE):  # too many to have a tiling key for each
            values = values[:1]
        if not given and isinstance(values[0], bool):
            values = [values[0], not values[0]]
        is_mode = role in MODES if usage else not all(type(each) in (int, float) for each in values)
        values = [self._checked(position, each, is_mode) for each in values]
        if not is_mode and ((usage and not given) or float in map(type, [default, *values])):
            values = list(map(float, values))
        if len(set(map(type, values))) > 1:
            raise UncannTypeError(f"{parameter.name!r} has the values {values}; allowed: values of one type")
        # The reference of a built-in operator knows its attributes by name.
        fallback = f"attribute{len(self.attributes) + 1}"
        name = parameter.name if usage else names.identifier(parameter.name, fallback, self.taken)
        # A built-in operator's reference keeps its own default, so with other values the attribute is required.
        stated = default in values and (is_mode or not given or default == values[0])
        default = values[values.index(default)] if stated else None if usage else values[0]
        unique = tuple(dict.fromkeys(values))
        self.attributes.append(Attribute(parameter.name, name, unique, default, is_mode, role is Role.TOLERANCE))

    def _checked(self, position: int, value: Any, is_mode: bool) -> Any:
        name = self.function.parameters[position]
        if is_mode and isinstance(mode := normalise(self.function, position, value), Mode):
            value = kinds.to_dtype(name, mode.value).name if kinds.is_dtype(mode.value) else mode.value
            if isinstance(value, str) and _UNWRITABLE.search(value):
                raise UncannValueError(
                    f"{name!r} is {formatting.quoted(value)}; allowed: text that C and TOML can hold"
                )
            if type(value) in _TYPES:
                return value
        elif not is_mode and type(value) in (int, float):
            if self.built_in and self.built_in.usages[position].role is Role.TOLERANCE and value < 0:
                raise UncannValueError(f"{name!r} is {value}; allowed: 0 or more")
            if abs(value) < 2**31 if isinstance(value, int) else math.isfinite(value) and abs(value) < 2.0**127:
                return value
        modes = "a bool or a string" if self.built_in else "a number, a bool or a string"
        allowed = modes if is_mode else "a finite number that float32 or int32 holds"
        raise UncannTypeError(f"{name!r} is {formatting.quoted(value)}; allowed: {allowed}")

    def _conditions(self) -> tuple[Input, ...]:
        """The fewest inputs that must be bool for the others to be numbers. A fused function does not declare them."""
        modes = self.variants()[0]
        for count in range(min(len(self.inputs), _MOST_CONDITIONS + 1)):
            for chosen, dtype in itertools.product(itertools.combinations(self.inputs, count), (FLOAT32, INT32)):
                with contextlib.suppress(UncannError):
                    self.traced([BOOL if each in chosen else dtype for each in self.inputs], modes)
                    return chosen
        return ()

    def combination(self, spelled: Sequence[DType]) -> tuple[DType, ...]:
        """The inputs' dtypes, from one for each, or one for all that are not conditions."""
        if len(spelled) == 1:
            return tuple(BOOL if each.is_condition else spelled[0] for each in self.inputs)
        if len(spelled) != len(self.inputs):
            inputs = ", ".join(each.parameter for each in self.inputs)
            raise UncannValueError(f"--dtype names {len(spelled)} dtypes; allowed: one, or one each for {inputs}")
        return tuple(spelled)

    def traced(self, combination: Sequence[DType], modes: Mapping[str, Any]) -> tuple[Graph, Formula]:
        """The graph's inputs are the tensors and then the numbers. It may know nothing of a number's value."""
        inputs = [
            *map(new_input, combination),
            *(new_input(INT32 if each.type == "int" else FLOAT32) for each in self.numbers),
        ]
        given: dict[str, Typed | Hashable] = dict(self._fixed)
        operands: list[Input | Attribute] = [*self.inputs, *self.numbers]
        for each, value in zip(operands, inputs, strict=True):
            is_tensor = isinstance(each, Input)
            value = cast(value, FLOAT64) if value.dtype.is_float and not is_tensor else value
            given[each.parameter] = Typed.of(value, Category.ARRAY if is_tensor else Category.NUMBER)
        for each in self.modes:
            mode = normalise(self.function, self.function.parameters.index(each.parameter), modes[each.name])
            given[each.parameter] = mode.value
        arguments = [given[name] for name in self.function.parameters]
        try:
            tape, constants = record(self.function, arguments)
        except UncannError:
            raise
        except Exception as error:
            raise UncannValueError(f"it could not be traced: {described(error)}") from None
        replay = Replay(self.function, tape, constants)
        trace = Trace(inputs, replay.apply(arguments))
        _require_plain_views(trace, inputs[len(combination) :])
        if len((graph := trace.graph_for(trace.dtypes)).nodes) > self.function.max_nodes:
            raise UncannValueError(f"it has {len(graph.nodes)} operations; allowed: {self.function.max_nodes}")
        renamed = {each.parameter: each.name for each in operands}
        spelled = [renamed.get(name, name) for name in self.function.parameters]
        return graph, written_out(replay.tape_for(arguments), constants, spelled)


def _require_plain_views(trace: Trace, numbers: Sequence[Value]) -> None:
    """A view of a number changes nothing."""
    if trace.has_rows:
        raise Inexpressible(lookup.OVER_ROWS)
    if (graph := trace.with_views) is None:
        return
    has_shape = [at < len(graph.inputs) - len(numbers) for at in range(len(graph.inputs))]
    for node in graph.nodes[len(has_shape) :]:
        if node.op is Op.VIEW and has_shape[node.operands[0]]:
            raise Inexpressible(
                "it lines an operand up along an axis of its own, and an exported kernel only broadcasts"
            )
        has_shape.append(any(has_shape[each] for each in node.operands))
