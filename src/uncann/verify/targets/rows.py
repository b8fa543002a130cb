"""A built-in operator over rows, called as an array function."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import uncann
from uncann.base import dtypes
from uncann.base.errors import UncannError
from uncann.ops import ROW_OPERATORS
from uncann.verify import formatting
from uncann.verify.formats import FORMATS, HAS_LONG_DOUBLE, Shape, dtype_named, last_place, limits
from uncann.verify.metrics import Bound, Expected, OfRows, Sums
from uncann.verify.references import rows as references
from uncann.verify.targets import variants
from uncann.verify.targets.base import Arguments, Produced, Reference, Refusal, Scope, Unjudged
from uncann.verify.targets.binding import as_given, bind
from uncann.verify.targets.built_in import BuiltIn, parameters_of

NAMES = {formatting.plain(name): name for name in ROW_OPERATORS if name in references.FORMULAS}

_SHAPES: list[Shape] = [(1, 1), (19, 7), (3, 5, 33), (2, 513), (2, 4099)]
_LAYOUTS = ("strided", "reversed", "transposed", "offset")
_OTHER_VALUES: dict[str, list[Any]] = {"p": [1, 3, math.inf], "correction": [0], "eps": [0.0], "keepdim": [True]}


def _completed(name: str, arguments: Arguments) -> Arguments:
    """A norm is over the last axis unless the case says otherwise."""
    if "normalized_shape" not in ROW_OPERATORS[name].parameters:
        return arguments
    return {"normalized_shape": np.shape(arguments["input"])[-1:], **arguments}


def expected_of(name: str, arguments: Arguments) -> Expected:
    """Its slack is the declared bound."""
    try:
        values, unit, judged, stored, length = references.answer(name, _completed(name, arguments))
    except (TypeError, ValueError, OverflowError) as error:
        raise Unjudged(f"the reference for {name} has no answer: {error}") from None
    if stored not in FORMATS:
        return Expected(values, dtype_named(stored))
    if stored == "float64" and not HAS_LONG_DOUBLE:
        raise Unjudged("this machine has no type wider than float64 for the reference")
    unit = np.where(np.isfinite(unit), unit, 0).astype(values.dtype)
    slack = ROW_OPERATORS[name].bound(length) * last_place(unit, "float64" if stored == "float64" else "float32")
    own = 0 if dtypes.BY_NAME[stored].is_half else unit  # a 16-bit rounding is in the result's own last place
    return Expected(values, dtype_named(stored), own, judged=np.asarray(judged), sums=Sums(slack, unit))


def bound_of(name: str, dtype: str) -> Bound:
    return OfRows(ulp=0.5 if dtypes.BY_NAME[dtype].is_half and ROW_OPERATORS[name].bound.unit else 0)


def as_reference(name: str) -> Reference:
    """For a custom operator with the same meaning. It works along the last axis unless an attribute names another."""

    def reference(inputs: Sequence[Any], attributes: Arguments) -> list[Expected]:
        optional = [each._replace(is_required=each.name == "input") for each in parameters_of(name)]
        try:
            given = bind(optional, as_given(inputs, attributes), name)
        except Refusal as error:
            raise Unjudged(f"the reference {error}") from None
        along = {"dim": -1} if "dim" in ROW_OPERATORS[name].parameters else {}
        return [expected_of(name, along | given)._replace(dtype=None, sums=None)]

    return reference


class OverRows(BuiltIn):
    def expected(self, arguments: Arguments) -> Sequence[Expected]:
        return super().expected(arguments) if self._reference else [expected_of(self.name, arguments)]

    def bound(self, dtype: str) -> Bound:
        """Another reference has no units for the declared bound, and so is held to Ascend's standard."""
        return self.claims.bound_for(dtype) or (Bound() if self._reference else bound_of(self.name, dtype))

    def call(self, arguments: Arguments, expected: Sequence[Expected], layout: str) -> Produced:
        try:
            return Produced([np.asarray(getattr(uncann, self.name)(**_completed(self.name, arguments)))])
        except UncannError as error:
            raise Refusal(str(error)) from None

    def scope(self) -> Scope:
        parameters = ROW_OPERATORS[self.name].parameters
        variants.check_names(self.name, self.claims, ["input"], parameters[1:])
        usual: list[dict[str, Any]] = [{"dim": -1}, {"dim": 0}] if "dim" in parameters else [{}]
        usual += [usual[0] | {name: each} for name in parameters for each in _OTHER_VALUES.get(name, ())]

        def accepts(combination: tuple[str, ...], shapes: tuple[Shape, ...], attributes: Arguments) -> bool:
            try:
                expected_of(self.name, {"input": np.ones(shapes[0], dtype_named(combination[0])), **attributes})
            except Unjudged:
                return False
            return True

        return Scope(
            ["input"],
            [(name,) for name in dtypes.BY_NAME],
            variants.variants(usual, self.claims.attributes, ["normalized_shape"]),
            _LAYOUTS,
            lambda name, combination: limits(combination[0]),
            accepts,
            shapes=[(each,) for each in _SHAPES],
            largest=max(map(math.prod, _SHAPES)),
            nonfinite=True,
        )
