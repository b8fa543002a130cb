"""The outputs' shapes and dtypes, for inputs that need no memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from uncann.ascendc.operators import Operator, output_shapes, whole_lengths
from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError
from uncann.engine.operands import Shape
from uncann.interop.arrays import to_numpy_dtype
from uncann.interop.library import unsupported_dtype
from uncann.interop.pytorch import FROM_TORCH
from uncann.sdk.projects.execution import matching
from uncann.sdk.projects.host import Described, Request
from uncann.sdk.projects.operators import ProjectOperator
from uncann.sdk.pytorch.schemas import Signature

Inputs = list[list[Described]]  # the tensors of each input
Attributes = Mapping[str, Any]


def members_of(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else () if given is None else (given,)


def dtype_of(name: str, tensor: Any) -> DType:
    if tensor.dtype not in FROM_TORCH:
        raise unsupported_dtype(name, tensor.dtype)
    return FROM_TORCH[tensor.dtype]


class Inference:
    def __init__(self, operator: Operator, signature: Signature, infer_shape: Callable[..., Any] | None) -> None:
        self.operator, self.signature, self.infer_shape = operator, signature, infer_shape
        self.is_in_python = infer_shape is not None or not isinstance(operator, ProjectOperator)

    def describe(self, given: Sequence[Any]) -> Inputs:
        """Numbers that the host reads become arrays here, with the dtype that aclnn would give them."""
        pairs = list(zip(self.signature.inputs, given, strict=True))
        inputs = [
            [Described(dtype_of(each.name, member), tuple(member.shape)) for member in members_of(value)]
            if each.is_tensor
            else []
            for each, value in pairs
        ]
        for at, (each, value) in enumerate(pairs):
            if not each.is_tensor and value is not None:
                inputs[at] = [self._numbers(at, np.array(value), inputs)]
        return inputs

    def _numbers(self, at: int, values: np.ndarray[Any, Any], others: Inputs) -> Described:
        assert isinstance(self.operator, ProjectOperator)
        definition = self.operator.definition
        parameter = definition.inputs[at]
        if isinstance(dtype := parameter.converted_to, str):
            like = definition.input_called(dtype)
            dtype = others[like][0].dtype if like is not None and others[like] else None
        offered = [combination[at] for combination in matching(definition, others)]
        dtype = dtype or next((each for each in offered if each.name == values.dtype.name), offered[0])
        if values.dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                converted = values.astype(to_numpy_dtype(dtype))
            if dtype.is_float or np.array_equal(converted, values):
                return Described(dtype, values.shape, converted)
        raise UncannTypeError(f"{parameter.name!r} is {values.tolist()}; allowed: values of {dtype}")

    def in_python(self, inputs: Inputs, attributes: Attributes) -> list[Shape]:
        """The lengths may be symbolic."""
        given: list[Any] = []
        for each, members in zip(self.signature.inputs, inputs, strict=True):
            items = [shape if values is None else values.tolist() for _, shape, values in members]
            given.append(items if each.type == "Tensor[]" else next(iter(items), None))
        inferred = (self.infer_shape or self.operator.infer_shape)(*given, **{**self.operator.attributes, **attributes})
        return output_shapes(inferred, len(self.operator.outputs))

    def shapes(self, inputs: Inputs, attributes: Attributes) -> list[Shape]:
        """The lengths are plain integers."""
        if self.is_in_python:
            return list(whole_lengths(self.in_python(inputs, attributes)))
        return [each.shape for each in self._of_project(inputs, attributes)]

    def dtypes(self, inputs: Inputs, attributes: Attributes) -> Sequence[DType]:
        """The lengths are plain integers, and matter only to a project that must choose among combinations."""
        if not isinstance(self.operator, ProjectOperator):
            return self.operator.output_dtypes([each.dtype for (each,) in inputs])
        first, *others = (each[len(inputs) :] for each in matching(self.operator.definition, inputs))
        if set(others) <= {first} or not self.operator.definition.infers_shapes:
            return first
        return [each.dtype for each in self._of_project(inputs, attributes)]

    def _of_project(self, inputs: Inputs, attributes: Attributes) -> list[Described]:
        operator = self.operator
        assert isinstance(operator, ProjectOperator)
        request = Request(operator.definition, operator.chip, inputs, [], operator.checked_attributes(attributes))
        return [each for (each,) in operator.with_outputs(request, ()).outputs]
