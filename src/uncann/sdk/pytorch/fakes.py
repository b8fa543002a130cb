"""The kernel for fake and meta tensors, whose lengths may be symbolic."""

import dataclasses
import math
import re
import traceback
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import torch

from uncann.base.errors import UncannError, UncannValueError
from uncann.diagnostics import settings
from uncann.diagnostics.reporter import SilentReporter
from uncann.engine.operands import Shape
from uncann.interop.pytorch import TO_TORCH
from uncann.sdk.pytorch import formulas
from uncann.sdk.pytorch.formulas import Fit, Point
from uncann.sdk.pytorch.shapes import Attributes, Inference, Inputs, members_of

_STAND_IN = 64  # for a length that depends on data
_MOST_ELEMENTS = 2**31  # in a trial, since host code often counts in 32 bits
_RUNS_GRAPHS = re.compile(r"^<eval_with_key>|/torch/(fx/|_inductor/|_functorch/_aot_autograd/)")
_REMEDY = "pass torch_operator an infer_shape"


class _Variables(NamedTuple):
    """Each length of the inputs in turn: a plain one as it is, and a symbolic one as ~(its variable's number)."""

    lengths: tuple[int, ...]
    given: Point

    def point_of(self, lengths: Sequence[int]) -> Point | None:
        values = dict(zip(self.lengths, lengths, strict=True))
        pairs = zip(self.lengths, lengths, strict=True)
        if any(length != (own if own >= 0 else values[own]) for own, length in pairs):
            return None
        return tuple(values[~at] for at in range(len(self.given)))

    def put_into(self, inputs: Inputs, point: Point) -> Inputs:
        lengths = (each if each >= 0 else point[~each] for each in self.lengths)
        return [[each._replace(shape=tuple(next(lengths) for _ in each.shape)) for each in own] for own in inputs]


class Fake:
    def __init__(self, inference: Inference) -> None:
        self._inference, self._signature, self._name = inference, inference.signature, inference.operator.name
        self.assumed: dict[Hashable, dict[_Variables, Fit]] = {}  # by traces, for each form of call

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._signature.packed(self._outputs(arguments))
        except UncannError as error:
            raise error.within(self._name) from None

    def _outputs(self, arguments: Sequence[Any]) -> list[Any]:
        signature, inference = self._signature, self._inference
        given, attributes = signature.split(list(map(_fixed, arguments)))
        leader = leader_of(inference, given)
        inputs = inference.describe(given)
        symbols, variables = _variables_of(inputs)
        example = variables.put_into(inputs, variables.given)
        dtypes = inference.dtypes(example, attributes)
        if any(signature.computed) or (shapes := self._exact(inputs, attributes, is_symbolic=bool(symbols))) is None:
            shapes = self._fitted(example, attributes, symbols, variables)
        outputs = []
        for at in signature.returned:
            shape = self._from_data(at, len(shapes[at])) if signature.computed[at] else shapes[at]
            outputs.append(leader.new_empty(shape, dtype=TO_TORCH[dtypes[at]]))
        return outputs

    def _exact(self, inputs: Inputs, attributes: Attributes, *, is_symbolic: bool) -> list[Shape] | None:
        if not is_symbolic:
            return self._inference.shapes(inputs, attributes)
        try:
            return self._inference.in_python(inputs, attributes) if self._inference.is_in_python else None
        except Exception:
            return None  # it needs plain integers, or else it will raise again with them

    def _fitted(self, example: Inputs, attributes: Attributes, symbols: list[Any], variables: _Variables) -> list[Any]:
        def trial(point: Point) -> list[Shape] | None:
            inputs = variables.put_into(example, point)
            if _largest(inputs) >= max(_MOST_ELEMENTS, 4 * _largest(example)):
                return None
            try:
                shapes = self._inference.shapes(inputs, attributes)
            except Exception:
                return None  # and a real call with these lengths would raise
            return [shapes[at] for at in self._signature.returned]

        known = self.assumed.setdefault(self._form(example, attributes), {})
        if (fit := known.get(variables)) is None:
            shapes = self._inference.shapes(example, attributes)
            with settings.using(dataclasses.replace(settings.current(), reporter=SilentReporter())):
                fit = formulas.fit(trial, variables.given, [shapes[at] for at in self._signature.returned])
            known[variables] = fit
            if not fit.is_complete:
                message = "no formula fits the shapes that it infers, so each new length is traced again"
                warnings.warn(f"{self._name}: {message}; {_REMEDY}", stacklevel=1)
        for at in fit.fixed:
            if symbols[at].node.hint is None:
                raise UncannValueError(f"a length depends on data, and its inference needs the value; {_REMEDY}")
            torch._check(symbols[at] == fit.given[at])
        for (first, *others), least in fit.groups.items():
            for at in others:
                torch._check(symbols[at] == symbols[first])
            if least > 2:
                torch._check(symbols[first] >= least)
        fitted = (tuple(each.at(symbols, torch.sym_max, torch.sym_min) for each in own) for own in fit.formulas)
        return [next(fitted) if source is None else () for source in self._signature.sources]

    def _from_data(self, at: int, rank: int) -> list[Any]:
        try:
            context = torch.library.get_ctx()
        except RuntimeError:
            name = self._inference.operator.outputs[at]
            raise UncannValueError(
                f"the kernel computes the shape of {name!r}, and meta tensors have no data"
            ) from None
        return [context.new_dynamic_size() for _ in range(rank)]

    def _form(self, inputs: Inputs, attributes: Attributes) -> Hashable:
        """All of a call but its lengths."""
        tensors = tuple(
            tuple((dtype, len(shape), None if values is None else values.tobytes()) for dtype, shape, values in each)
            for each in inputs
        )
        return tensors, repr([attributes.get(each.name, each.default) for each in self._signature.attributes])

    def confirm(self, inputs: Inputs, attributes: Attributes, results: Sequence[Any]) -> None:
        """Raise if a graph is running that may have been traced with other shapes for these results."""
        lengths = _lengths(inputs)
        for variables, fit in list(self.assumed.get(self._form(inputs, attributes), {}).items()):
            if (point := variables.point_of(lengths)) is None or not fit.applies(point):
                continue
            for at, own, result in zip(self._signature.returned, fit.formulas, results, strict=True):
                traced, real = tuple(each.at(point) for each in own), tuple(result.shape)
                differs = len(traced) != len(real) if self._signature.computed[at] else traced != real
                if differs and any(
                    _RUNS_GRAPHS.search(each.f_code.co_filename) for each, _ in traceback.walk_stack(None)
                ):
                    raise UncannValueError(
                        f"{self._inference.operator.outputs[at]!r} has the shape {real}, and the formula that this "
                        f"graph was traced with gives {traced}; {_REMEDY}"
                    )


def leader_of(inference: Inference, given: Sequence[Any]) -> Any:
    """The first tensor, whose device all must have."""
    pairs = zip(inference.signature.inputs, given, strict=True)
    tensors = [(each.name, member) for each, value in pairs if each.is_tensor for member in members_of(value)]
    if not tensors:
        raise UncannValueError("the call has no tensor, and PyTorch needs one to choose the device")
    (first, leader), *others = tensors
    for name, tensor in others:
        if tensor.device != leader.device:
            raise UncannValueError(f"{first!r} is on {leader.device} and {name!r} on {tensor.device}; move one")
    return leader


def _fixed(value: Any) -> Any:
    """A symbolic number's value, for which PyTorch then guards the graph."""
    if isinstance(value, list | tuple):
        return list(map(_fixed, value))
    kind = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}.get(type(value))
    return value if kind is None else kind(value)


def _lengths(inputs: Inputs) -> list[Any]:
    return [length for members in inputs for each in members for length in each.shape]


def _largest(inputs: Inputs) -> int:
    return max(math.prod(each.shape) for members in inputs for each in members)


def _variables_of(inputs: Inputs) -> tuple[list[Any], _Variables]:
    symbols: dict[Any, Any] = {}
    lengths = []
    for length in _lengths(inputs):
        if isinstance(length, torch.SymInt) and not (expression := length.node.expr).is_number:
            symbols.setdefault(expression, length)
            lengths.append(~list(symbols).index(expression))
        else:
            lengths.append(int(length))
    given = tuple(_STAND_IN if each.node.hint is None else int(each.node.hint) for each in symbols.values())
    return list(symbols.values()), _Variables(tuple(lengths), given)
