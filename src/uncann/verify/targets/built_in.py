"""A built-in operator, called as an array function."""

import functools
import inspect
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

import uncann
from uncann.base import dtypes
from uncann.base.errors import UncannError, UncannValueError
from uncann.engine.roles import MODES, Role
from uncann.ops import OPERATORS, ROW_OPERATORS
from uncann.verify import formatting, references
from uncann.verify.case_files import Given
from uncann.verify.claims import Claims
from uncann.verify.formats import HAS_LONG_DOUBLE, Array, Shape, dtype_named, limits
from uncann.verify.metrics import Bound, Expected
from uncann.verify.targets import variants
from uncann.verify.targets.base import Arguments, Generable, Produced, Reference, Refusal, Scope, Unjudged
from uncann.verify.targets.binding import Parameter, as_given, bind

FOLDS = {"add_n": "add", "max_n": "maximum", "min_n": "minimum"}
_MADE_FROM = FOLDS | {"fill_diagonal": "masked_fill"}
NAMES = {
    formatting.plain(alias): name
    for name in [*OPERATORS, *_MADE_FROM]
    for alias in (name, *(OPERATORS[name].aliases if name in OPERATORS else ()))
}
_SYNONYMS = {"max": "maximum", "min": "minimum", "power": "pow", "to": "cast", "invert": "bitwise_not"}
_LIBRARIES = re.compile(r"^(torch\.(nn\.functional\.|special\.|tensor\.|ops\.aten\.)?|numpy\.|np\.|f\.)|\.default$")

_TENSOR_ROLES = (Role.OPERAND, Role.CONDITION, Role.CONVERTED)
_LAYOUTS = ("strided", "reversed", "transposed", "offset", "same", "scalar", "in-place", "overlap", "strided-out")
_MIXED = [("float16", "float32"), ("bfloat16", "float16"), ("int32", "float16"), ("uint8", "int8"), ("bool", "int64")]


def named_in_file(function: str) -> str | None:
    """The fixed list of what a case's `name` can stand for."""
    bare = formatting.plain(_LIBRARIES.sub("", function.strip().lower()))
    return NAMES.get(bare) or _SYNONYMS.get(bare)


@functools.cache
def parameters_of(name: str) -> list[Parameter]:
    declared = inspect.signature(getattr(uncann, name)).parameters if name in _MADE_FROM else None
    if declared is not None:
        listed = [each for each in declared.values() if each.name != "out"]
        return [Parameter(each.name, at == 0, at > 0, each.default is each.empty) for at, each in enumerate(listed)]
    operator = (OPERATORS | ROW_OPERATORS)[name]
    return [
        Parameter(each.name, usage.role in _TENSOR_ROLES, at > 0, each.default is each.empty)
        for at, (each, usage) in enumerate(zip(operator.signature.parameters.values(), operator.usages, strict=True))
    ]


def with_modes_spelled(name: str, arguments: Arguments) -> dict[str, Any]:
    """Files and C give a dtype as text, a shape as a list, a flag as a number and a choice by its position."""
    spelled = dict(arguments)
    if name in OPERATORS:
        for parameter, usage in zip(OPERATORS[name].parameters, OPERATORS[name].usages, strict=True):
            if usage.role in MODES and parameter in arguments:
                spelled[parameter] = _mode(usage.role, usage.choices, arguments[parameter])
    return spelled


def _mode(role: Role, choices: Sequence[Any], value: Any) -> Any:
    if role is Role.DTYPE and isinstance(value, str) and (dtype := formatting.dtype_name(value)):
        return dtype_named(dtype)
    if role is Role.AXES and isinstance(value, list):
        return tuple(value)
    if role is Role.CHOICE and type(value) is int and 0 <= value < len(choices):
        return choices[value]
    return bool(value) if role is Role.FLAG and value in (0, 1) else value


def split(arguments: Arguments) -> tuple[list[Any], dict[str, Any]]:
    """As a user's reference takes them: the inputs, and the attributes."""
    inputs = {name: each for name, each in arguments.items() if isinstance(each, np.ndarray) or name == "tensors"}
    return list(inputs.values()), {name: each for name, each in arguments.items() if name not in inputs}


def expected_of(name: str, arguments: Arguments, *, ranked: bool = True) -> list[Expected]:
    try:
        expected = references.expected(name, with_modes_spelled(name, arguments), ranked=ranked)
    except (TypeError, ValueError, OverflowError) as error:
        raise Unjudged(f"the reference for {name} has no answer: {error}") from None
    if expected.dtype == np.float64 and not HAS_LONG_DOUBLE:
        raise Unjudged("this machine has no type wider than float64 for the reference")
    return [expected]


def bound_of(name: str, dtype: str) -> Bound:
    return Bound(ulp=OPERATORS[_MADE_FROM.get(name, name)].error_bound(dtypes.BY_NAME[dtype]))


def as_reference(name: str) -> Reference:
    """For a custom operator with the same meaning."""

    def reference(inputs: Sequence[Any], attributes: Arguments) -> list[Expected]:
        given = as_given(inputs, attributes)
        try:
            (own,) = expected_of(name, bind(parameters_of(name), given, name), ranked=False)
        except Refusal as error:
            raise Unjudged(f"the reference {error}") from None
        return [own._replace(dtype=None, signed_zeros=False)]

    return reference


class BuiltIn(Generable):
    def __init__(self, name: str, claims: Claims, reference: tuple[str, Reference] | None) -> None:
        self.name, self.claims, self._parameters = name, claims, parameters_of(name)
        self.reference = reference[0] if reference else "uncann's own"
        self._reference = reference[1] if reference else None

    def fit(self, given: Sequence[Given]) -> Arguments:
        return bind(self._parameters, given, self.name)

    def expected(self, arguments: Arguments) -> Sequence[Expected]:
        if self._reference is None:
            return expected_of(self.name, arguments)
        return self._reference(*split(arguments))

    def bound(self, dtype: str) -> Bound:
        return self.claims.bound_for(dtype) or bound_of(self.name, dtype)

    def call(self, arguments: Arguments, expected: Sequence[Expected], layout: str) -> Produced:
        given = with_modes_spelled(self.name, arguments)
        if expected and expected[0].dtype is not None:
            given |= _with_out(given, np.zeros(expected[0].values.shape, expected[0].dtype), layout)
        try:
            return Produced([np.asarray(getattr(uncann, self.name)(**given))])
        except UncannError as error:
            raise Refusal(str(error)) from None

    def scope(self) -> Scope:
        if self.name not in references.NAMES:
            raise UncannValueError(f"{self.name} has no reference; add one to uncann/verify/references/table.py")
        usage = references.usage(self.name)
        required = [each.name for each in self._parameters if each.is_required and each.takes_tensor]
        inputs = [name for name in required if name not in usage.variants[0] and name not in self.claims.attributes]
        variants.check_names(self.name, self.claims, inputs, [each.name for each in self._parameters[1:]])
        usages = OPERATORS[self.name].usages if self.name in OPERATORS else ()
        roles = {each.name: usage.role for each, usage in zip(self._parameters, usages, strict=False)}
        lists = ["tensors"] * (self.name in FOLDS)

        def combination(first: str, other: str) -> tuple[str, ...]:
            operands = iter([first, *[other] * len(inputs)])
            return tuple("bool" if roles.get(name) is Role.CONDITION else next(operands) for name in inputs)

        def accepts(combination: tuple[str, ...], shapes: tuple[Shape, ...], attributes: Arguments) -> bool:
            # Only the form matters, and the reference is asked so that a wrong refusal is caught.
            forms = shapes if usage.shapes else [tuple(min(length, 2) for length in each) for each in shapes]
            arrays = [np.ones(shape, dtype_named(dtype)) for dtype, shape in zip(combination, forms, strict=True)]
            given = {name: [each] if name in lists else each for name, each in zip(inputs, arrays, strict=True)}
            try:
                expected_of(self.name, given | dict(attributes))
            except Unjudged:
                return False
            return len(set(shapes)) == 1 or bool(usage.shapes) or self.claims.broadcast is not False

        pairs = [*((name, name) for name in dtypes.BY_NAME), *_MIXED]
        axes = [name for name, role in roles.items() if role is Role.AXES]
        return Scope(
            inputs,
            list(dict.fromkeys(combination(*pair) for pair in pairs)),
            variants.variants(usage.variants, self.claims.attributes, axes),
            [each for each in _LAYOUTS if self._reference is None or each != "scalar"],
            lambda name, combination: limits(combination[inputs.index(name)]),
            accepts,
            usage.span,
            usage.shapes,
            2**10 if usage.is_slow else 2**18,
            True,
            lists,
        )


def _with_out(given: Arguments, out: Array, layout: str) -> dict[str, Any]:
    """The arguments to replace. An input that `out` overlaps is a copy, since a case is run twice."""
    if layout == "strided-out":
        return {"out": np.zeros(2 * out.size, out.dtype)[::-2].reshape(out.shape)}
    alike = (name for name, each in given.items() if isinstance(each, np.ndarray) and each.dtype == out.dtype)
    if layout not in ("in-place", "overlap") or not (name := next(alike, "")) or given[name].shape != out.shape:
        return {}
    shift = int(layout == "overlap")
    space = np.concatenate([given[name].reshape(-1), np.zeros(shift, out.dtype)])
    return {name: space[: out.size].reshape(out.shape), "out": space[shift:].reshape(out.shape)}
