"""An operator's parameters and results, as PyTorch declares them."""

import json
import keyword
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from uncann.ascendc.operators import Operator
from uncann.base import dtypes
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.sdk.projects.definitions import Attribute, Definition
from uncann.sdk.projects.operators import ProjectOperator

REQUIRED: Any = object()
_TYPES = {bool: "bool", int: "int", float: "float", str: "str"}


class Argument(NamedTuple):
    name: str
    type: str  # without the mark of an optional one
    default: Any = REQUIRED
    is_optional: bool = False
    is_written: bool = False

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("Tensor")

    def declared(self, at: int, *, may_default: bool) -> str:
        name = self.name + "_" if keyword.iskeyword(self.name) else self.name
        kind = self.type.replace("Tensor", f"Tensor(a{at}!)") if self.is_written else self.type
        text = f"{kind}{'?' if self.is_optional else ''} {name}"
        return text if self.default is REQUIRED or not may_default else f"{text}={_literal(self.default)}"


class Signature:
    """The inputs come first, then the required attributes, and then the others."""

    def __init__(self, operator: Operator) -> None:
        if isinstance(operator, ProjectOperator):
            definition = operator.definition
            if not definition.outputs or any(each.is_list for each in definition.outputs):
                raise UncannValueError("it has no outputs, or a dynamic one, and a schema needs their number")
            self.inputs = [_input(definition, at) for at in range(len(definition.inputs))]
            attributes = list(map(_project_attribute, definition.attributes))
            self.sources = list(map(definition.source_of, definition.outputs))
            self.computed = [each.has_computed_shape for each in definition.outputs]
        else:
            self.inputs = [Argument(name, "Tensor") for name in operator.inputs]
            attributes = [_python_attribute(operator, name) for name in operator.attributes]
            self.sources, self.computed = [None] * len(operator.outputs), [False] * len(operator.outputs)
        if not any(each.is_tensor for each in self.inputs):
            raise UncannValueError("it has no tensor among its inputs, and PyTorch needs one to choose the device")
        self.attributes = sorted(attributes, key=lambda each: each.default is not REQUIRED)
        self.arguments = [*self.inputs, *self.attributes]
        # The positions of the outputs that are new tensors. The others are inputs, changed in place.
        self.returned = [at for at, source in enumerate(self.sources) if source is None]
        self.written = [each.name for each in self.inputs if each.is_written]
        self._positions = {each.name: at for at, each in enumerate(self.arguments)}
        if len(self._positions) < len(self.arguments):
            raise UncannValueError("an input and an attribute have one name, which a schema does not allow")

    @property
    def schema(self) -> str:
        last = max((at for at, each in enumerate(self.arguments) if each.default is REQUIRED), default=0)
        declared = (each.declared(at, may_default=at >= last) for at, each in enumerate(self.arguments))
        results = ", ".join(["Tensor"] * len(self.returned))
        return f"({', '.join(declared)}) -> {results if len(self.returned) == 1 else f'({results})'}"

    def split(self, given: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        """The inputs and the attributes. PyTorch leaves out the last arguments if they have their defaults."""
        count = len(self.inputs)
        inputs = [*given[:count], *[None] * (count - len(given))]
        pairs = zip(self.attributes, given[count:], strict=False)
        return inputs, {each.name: value for each, value in pairs if value is not None}

    def packed(self, results: Sequence[Any]) -> Any:
        return results[0] if len(results) == 1 else tuple(results) or None


def _input(definition: Definition, at: int) -> Argument:
    """What the host reads is passed as numbers, as it is to aclnn. A trace then has the values too."""
    parameter, dtype = definition.inputs[at], definition.combinations[0][at]
    if parameter.scalar_kind:
        kind = "Scalar" if parameter.scalar_kind == "Scalar" else "Scalar[]"
    elif parameter.is_on_host:
        kind = "float[]" if dtype.is_float else "bool[]" if dtype is dtypes.BOOL else "int[]"
    else:
        kind = "Tensor[]" if parameter.is_list else "Tensor"
    is_written = any(each.name == parameter.name for each in definition.outputs)
    if kind not in ("Tensor", "Tensor[]") and (is_written or parameter.is_list):
        raise UncannValueError(f"the host reads {parameter.name!r}, so it cannot be dynamic or an output too")
    if is_written and parameter.is_optional:
        raise UncannValueError(f"{parameter.name!r} is changed in place, so it cannot be optional")
    return Argument(
        parameter.name, kind, None if parameter.is_optional else REQUIRED, parameter.is_optional, is_written
    )


def _project_attribute(attribute: Attribute) -> Argument:
    kind, default = attribute.type.replace("string", "str").replace(" list", "[]"), attribute.default
    if attribute.is_required:
        return Argument(attribute.name, kind)
    if kind.startswith("float"):  # the shortest decimal that is the same float32
        default = np.float32(default).astype(str).astype(float).tolist()
    return _with_default(attribute.name, kind, default)


def _python_attribute(operator: Operator, name: str) -> Argument:
    """Its type is that of its default, and of the values that it is tested with."""
    default, *others = map(_plain, (operator.attributes[name], *operator.attribute_values.get(name, ())))
    values = [each for each in (default, *others) if each is not None]
    is_list = any(isinstance(each, list) for each in values)
    items = [item for each in values for item in (each if isinstance(each, list) else [each])]
    kinds = {float if {int, float} == set(map(type, items)) else type(each) for each in items}
    if len(kinds) != 1 or not kinds <= set(_TYPES) or any(isinstance(each, list) != is_list for each in values):
        raise UncannTypeError(
            f"the attribute {name!r} has the default {operator.attributes[name]!r}; allowed: a number, text or a list "
            "of one such type, or None or [] with such values in 'attribute_values'"
        )
    return _with_default(name, _TYPES[kinds.pop()] + ("[]" if is_list else ""), default)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _with_default(name: str, kind: str, default: Any) -> Argument:
    """None stands for a default that a schema cannot spell, such as NaN or a list of lists."""
    try:
        (parsed,) = torch._C.parse_schema(f"f({kind} x={_literal(default)}) -> ()").arguments
        if default is not None and parsed.default_value == default:
            return Argument(name, kind, default)
    except (RuntimeError, IndexError, ValueError):
        pass
    return Argument(name, kind, None, is_optional=True)


def _literal(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)
