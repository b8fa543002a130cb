"""A built-in operator, called as a program calls it: through the runtime and aclnn's two phases."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from uncann import acl
from uncann.acl.entries import ENTRIES
from uncann.engine.aclnn_signatures import EntryPoint, Passed
from uncann.ops import OPERATORS
from uncann.verify import formatting
from uncann.verify.case_files import Given
from uncann.verify.cases import Tensor
from uncann.verify.claims import Claims
from uncann.verify.formats import Array, rounded
from uncann.verify.metrics import Bound, Expected
from uncann.verify.targets import built_in
from uncann.verify.targets.aclnn_calls import CODES, Card, poisoned
from uncann.verify.targets.base import Arguments, Misfit, Produced, Reference, Refusal, Target, Unjudged
from uncann.verify.targets.binding import Parameter, as_given, bind, without_outputs

_TENSORS = (Passed.TENSOR, Passed.MASK, Passed.UNUSED, Passed.IN_PLACE, Passed.LIST)
_IN_PLACE_OF_NONE = {"alpha": 1, "value": 1, "rounding_mode": 0}


@functools.cache
def _entries() -> dict[str, tuple[str, EntryPoint]]:
    folds = {operator: name for name, operator in built_in.FOLDS.items()}

    def function(name: str, entry: EntryPoint) -> str:
        if entry.parameters[0].passed is Passed.LIST:
            return folds[name]
        return "fill_diagonal" if entry.name == "aclnnInplaceFillDiagonal" else name

    return {
        formatting.plain(entry.name): (function(name, entry), entry)
        for name, operator in OPERATORS.items()
        for entry in operator.entry_points
    }


def named(text: str) -> tuple[str, EntryPoint] | None:
    """The entry point, with the array function whose meaning it has."""
    return _entries().get(_key(text))


def _key(text: str) -> str:
    return "aclnn" + formatting.plain(text).removeprefix("aclnn").removesuffix("getworkspacesize")


def why_untested(text: str) -> str | None:
    """For a built-in entry point that `named` does not find."""
    name = next((name for name in ENTRIES if formatting.plain(name) == _key(text)), None)
    return name and f"{name} is built in, but uncann test has references only for the element-wise entry points"


class Entry(Target):
    def __init__(self, function: str, entry: EntryPoint, claims: Claims, reference: tuple[str, Reference] | None):
        self.name, self.claims, self._function, self._entry = entry.name, claims, function, entry
        self.reference = reference[0] if reference else "uncann's own"
        self._reference = reference[1] if reference else None
        self._passed = {name: passed for name, passed, _ in entry.parameters if passed is not Passed.OUT}
        self.defaults = self._defaults_of(function, entry)
        self._parameters = [
            Parameter(name, passed in _TENSORS, passed not in _TENSORS, not (is_optional or name in self.defaults))
            for name, passed, is_optional in entry.parameters
            if passed is not Passed.OUT
        ]

    @staticmethod
    def _defaults_of(function: str, entry: EntryPoint) -> dict[str, Any]:
        """C has none, but a file written for PyTorch leaves out what has one there."""
        defaults: dict[str, Any] = {name: None for name, passed, _ in entry.parameters if passed is Passed.UNUSED}
        if function in OPERATORS and not entry.rules.prepare:
            used = (each for each in entry.parameters if each.passed not in (Passed.OUT, Passed.UNUSED))
            for (name, _, is_optional), own in zip(
                used, OPERATORS[function].signature.parameters.values(), strict=False
            ):
                default = _IN_PLACE_OF_NONE.get(own.name) if own.default is None else own.default
                if default not in (own.empty, None) and not is_optional:
                    defaults[name] = default
        return defaults

    def fit(self, given: Sequence[Given]) -> Arguments:
        arguments = self.defaults | bind(self._parameters, given, self.name)
        return {name: self._as_in_c(name, arguments.get(name)) for name in self._passed}

    def fit_refused(self, given: Sequence[Given]) -> Arguments:
        inputs = without_outputs(self._parameters, given)
        outputs = [each.value for each in given if each not in inputs and isinstance(each.value, Tensor)]
        return {**self.fit(given), **({"out": outputs[0]} if outputs and "selfRef" not in self._passed else {})}

    def _as_in_c(self, name: str, value: Any) -> Any:
        passed = self._passed[name]
        if passed is Passed.LIST and isinstance(value, Tensor):
            return [value]
        if passed is Passed.DTYPE:
            value = next((dtype for dtype, code in CODES.items() if code == value), value)
            value = formatting.dtype_name(str(value))
        elif value is None:
            return None
        elif passed in (Passed.INT, Passed.INT64) and isinstance(value, str) and self._function in OPERATORS:
            choices = next((each.choices for each in OPERATORS[self._function].usages if value in each.choices), ())
            value = choices.index(value) if choices else value
        kinds = {Passed.LIST: list, Passed.AXES: list, Passed.TEXT: str, Passed.DTYPE: str}
        if not isinstance(value, kinds.get(passed, Tensor if passed in _TENSORS else int | float)):
            seen = "a list" if isinstance(value, list) else formatting.quoted(value)
            raise Misfit(f"{self.name}: {name!r} is {seen}; allowed: {passed.name.lower()}")
        if passed is Passed.FLOAT:
            return float(rounded(np.array(value, np.float64), "float32"))
        return float(value) if passed is Passed.DOUBLE and isinstance(value, int) else value

    def _meant(self, arguments: Arguments) -> dict[str, Any]:
        """The array function's arguments."""
        values = [
            arguments[name] != 0 if passed is Passed.MASK else arguments[name]
            for name, passed in self._passed.items()
            if passed is not Passed.UNUSED
        ]
        if self._entry.rules.prepare and self._function in OPERATORS:
            values = list(self._entry.rules.prepare(*values))
        pairs = zip(built_in.parameters_of(self._function), values, strict=False)
        return {parameter.name: value for parameter, value in pairs if value is not None}

    def expected(self, arguments: Arguments) -> Sequence[Expected]:
        (own,) = built_in.expected_of(self._function, meant := self._meant(arguments), ranked=False)
        dtype = arguments["selfRef"].dtype if "selfRef" in arguments else own.dtype
        if self._reference is not None:
            own = self._reference(*built_in.split(meant))[0]
        return [own._replace(dtype=dtype)]

    def as_reference(self, inputs: Sequence[Any], attributes: Arguments) -> list[Expected]:
        """For a custom operator that stands in for this entry point."""
        given = as_given(inputs, attributes)
        try:
            bound = self.defaults | bind(self._parameters, given, self.name)
            arguments = {
                name: bound.get(name) if passed in _TENSORS else self._as_in_c(name, bound.get(name))
                for name, passed in self._passed.items()
            }
        except Refusal as error:
            raise Unjudged(f"the reference {error}") from None
        return [self.expected(arguments)[0]._replace(dtype=None, signed_zeros=False)]

    def bound(self, dtype: str) -> Bound:
        return self.claims.bound_for(dtype) or built_in.bound_of(self._function, dtype)

    def _like_output(self, arguments: Arguments, expected: Sequence[Expected]) -> Array:
        """With no answer from the reference it must still be plausible, or the call is refused for our mistake."""
        if (given := arguments.get("selfRef", arguments.get("out"))) is not None:
            return np.asarray(given)
        if expected:
            return np.broadcast_to(np.zeros((), expected[0].dtype), expected[0].values.shape)
        members = (one for each in arguments.values() for one in (each if isinstance(each, list) else [each]))
        arrays = [each for each in members if isinstance(each, np.ndarray)] or [np.zeros(1)]
        dtype, shape = arrays[0].dtype, arrays[0].shape
        with contextlib.suppress(ValueError):
            shape = np.broadcast_shapes(*(each.shape for each in arrays))
        small = {name: np.ones(1, each.dtype) for name, each in arguments.items() if isinstance(each, np.ndarray)}
        for values in ({}, self.defaults):
            with contextlib.suppress(Unjudged):
                meant = self._meant({**arguments, **small, **values})
                dtype = built_in.expected_of(self._function, meant, ranked=False)[0].dtype or dtype
                break
        return np.broadcast_to(np.zeros((), dtype), shape)

    def call(self, arguments: Arguments, expected: Sequence[Expected], layout: str) -> Produced:
        out = poisoned(self._like_output(arguments, expected))
        with contextlib.ExitStack() as cleanup:
            card = Card(cleanup)
            handles = {
                name: card.handle(passed, arguments.get(name, out)) for name, passed, _ in self._entry.parameters
            }
            card.run([getattr(acl, self.name + each) for each in ("GetWorkspaceSize", "")], list(handles.values()))
            card.download(handles["selfRef" if "selfRef" in handles else "out"], out)
        return Produced([out])
