"""A custom operator: definition, shape inference, tiling and kernel, callable on arrays."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from uncann.aicore.allocations import Use
from uncann.aicore.launches import KernelError, Report
from uncann.aicore.taint import POISON
from uncann.ascendc.arguments import Placed, as_input
from uncann.ascendc.compiled_operators import CompiledOperator, Replays
from uncann.ascendc.kernels import Kernel
from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.base.socs import Soc
from uncann.diagnostics import settings
from uncann.engine import layout
from uncann.engine.operands import Operand, Shape
from uncann.interop import kinds
from uncann.interop.eager import never_compiled
from uncann.interop.library import Library
from uncann.isa.decoding import element_type, integer

Range = tuple[float, float]
Ranges = Mapping[str, Range]


class TilingContext(NamedTuple):
    """What a tiling function sees. `soc` has `name`, `cores` and `ub_bytes`."""

    soc: Soc
    input_shapes: tuple[Shape, ...]
    input_dtypes: tuple[DType, ...]
    output_shapes: tuple[Shape, ...]
    output_dtypes: tuple[DType, ...]
    attributes: Mapping[str, Any]


class Tiling(NamedTuple):
    """What a tiling function returns. `data` is the kernel's last argument."""

    block_dim: int
    data: Any = None
    key: int = 0
    workspace_bytes: int = 0


class Tolerance(NamedTuple):
    """An operator's claim: |result - reference| <= atol + rtol * |reference|."""

    rtol: float = 0
    atol: float = 0


class Outcome(NamedTuple):
    outputs: tuple[Any, ...]
    report: Report | None  # None if the outputs are empty, so that nothing was launched
    tiling: Tiling | None


def same_shape(*shapes: Shape, **attributes: Any) -> Shape:
    """Shape inference for inputs that must all have the output's shape."""
    if not shapes:
        raise UncannValueError("it has no inputs to take a shape from; give it an infer_shape")
    if any(len(each) != len(shapes[0]) or each != shapes[0] for each in shapes):  # symbolic lengths have no hash
        raise UncannValueError(f"the inputs have the shapes {', '.join(map(str, shapes))}; they must be equal")
    return shapes[0]


def broadcast_shape(*shapes: Shape, **attributes: Any) -> Shape:
    """Shape inference by NumPy's broadcasting."""
    return layout.broadcast_shape(
        [Operand(f"input {at}", dtypes.BOOL, each, (), 0, None) for at, each in enumerate(shapes)]
    )


def output_shapes(inferred: Any, count: int) -> list[Shape]:
    """What an `infer_shape` returned, as a shape for each output."""
    if not isinstance(inferred, Sequence | np.ndarray):
        raise UncannTypeError(f"infer_shape returned {inferred!r}; allowed: a shape, or a list of shapes")
    shapes = [inferred] * count if all(hasattr(each, "__index__") for each in inferred) else inferred
    if len(shapes) != count:
        raise UncannValueError(f"infer_shape returned {len(shapes)} shapes for {count} outputs")
    return list(map(tuple, shapes))


def whole_lengths(shapes: Sequence[Shape]) -> tuple[Shape, ...]:
    return tuple(tuple(integer("an output's length", length) for length in shape) for shape in shapes)


def library_for(inputs: Sequence[Placed]) -> Library:
    """The kind of array that the outputs are."""
    return kinds.leading(each.library for each in inputs)


def _plain(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else number


def _is_pair(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return is_sequence and len(value) == 2 and all(isinstance(_plain(each), numbers.Real) for each in value)


def _is_tolerance(value: Any) -> bool:
    return _is_pair(value) and all(0 <= each < np.inf for each in value)


@dataclass
class Operator:
    """The kernel's arguments are the inputs, the outputs, the workspace and the tiling data, in that order.

    Each entry of `dtypes` is one supported combination: the inputs' dtypes and then the outputs'.
    `infer_shape(*input_shapes, **attributes)` gives the shape of every output, or a list with one for each.
    `reference(*arrays, **attributes)` gives the right answer, which the kernel claims to meet within the
    `tolerance` for its output's dtype while each input is within its `input_range`. That is the least and the
    greatest value, for all inputs or in a map from their names, or a function of the inputs' dtypes that gives either.
    An input that has no range is tested over its whole dtype.
    `nonfinite` says whether NaN and the infinities are claimed too; by default they are unless the range is finite.
    `attribute_values` lists for an attribute the values that `uncann test` tries in place of its default.
    `axes`, `lengths` and `terms` are for a product or another sum, and mean what they do in a claims file.
    """

    name: str
    _: KW_ONLY
    inputs: Sequence[str]
    outputs: Sequence[str]
    dtypes: Sequence[Sequence[Any]]
    tiling: Callable[[TilingContext], Tiling]
    kernel: Kernel
    infer_shape: Callable[..., Any] = same_shape
    attributes: Mapping[str, Any] = field(default_factory=dict)  # with their defaults
    reference: Callable[..., Any] | None = None
    tolerance: Mapping[Any, Tolerance] = field(default_factory=dict)
    input_range: Range | Ranges | Callable[..., Range | Ranges] = field(default_factory=dict)
    nonfinite: bool | None = None
    attribute_values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    axes: Mapping[str, Sequence[str | int]] | None = None
    lengths: Mapping[str, Any] | None = None
    terms: str | Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise UncannTypeError(f"{self.name}: 'kernel' is {self.kernel!r}; allowed: a function under @kernel")
        count = len(self.inputs) + len(self.outputs)
        for combination in self.dtypes:
            if not isinstance(combination, list | tuple) or len(combination) != count:
                raise UncannValueError(
                    f"{self.name}: {combination!r} in 'dtypes' must list {count} dtypes, inputs first"
                )
        for name, values in self.attribute_values.items():
            if name not in self.attributes or not isinstance(values, list | tuple) or not values:
                raise UncannValueError(f"{self.name}: {name!r} in 'attribute_values' must be an attribute, with a list")
        try:
            self.kernel.signature.bind(*range(count + 2))
        except TypeError:
            wanted = ", ".join([*self.inputs, *self.outputs, "workspace", "tiling"])
            raise UncannTypeError(
                f"{self.name}: the kernel takes {self.kernel.signature}; it must take ({wanted})"
            ) from None
        self.dtypes = [tuple(map(element_type, combination)) for combination in self.dtypes]
        self._check_claims()
        self.tolerance = {element_type(dtype): claim for dtype, claim in self.tolerance.items()}

    def _check_claims(self) -> None:
        if not isinstance(self.tolerance, Mapping) or not all(map(_is_tolerance, self.tolerance.values())):
            raise UncannValueError(
                f"{self.name}: 'tolerance' is {self.tolerance!r}; allowed: a map from an output's dtype to a "
                "Tolerance of finite numbers, 0 or more"
            )
        if not isinstance(self.nonfinite, bool | np.bool_ | None):
            raise UncannTypeError(f"{self.name}: 'nonfinite' is {self.nonfinite!r}; allowed: True, False or None")
        if not callable(self.input_range):
            self.ranges_for()

    def ranges_for(self, *input_dtypes: Any) -> Ranges:
        """The claimed range of the inputs, for one combination of dtypes."""
        try:
            given = self.input_range
            given = given(*map(element_type, input_dtypes)) if callable(given) else given
        except Exception as error:
            raise UncannValueError(f"{self.name}: 'input_range' raised {error!r}") from error
        ranges = given if isinstance(given, Mapping) else dict.fromkeys(self.inputs, given)
        for name, ends in ranges.items():
            if name not in self.inputs:
                raise UncannValueError(f"{self.name}: 'input_range' names {name!r}; allowed: {', '.join(self.inputs)}")
            if ends is not None and not (_is_pair(ends) and ends[0] <= ends[1]):
                raise UncannValueError(
                    f"{self.name}: 'input_range' is {given!r}; allowed: a low end and then a high end, for all inputs "
                    f"or by name, as in {{{name!r}: (-8, 8)}}"
                )
        return {name: (_plain(ends[0]), _plain(ends[1])) for name, ends in ranges.items() if ends is not None}

    @never_compiled
    def __call__(self, *arrays: Any, **attributes: Any) -> Any:
        """The output, or a tuple of the outputs."""
        if (result := kinds.overridden(self.__call__, arrays, attributes)) is not NotImplemented:
            return result
        outputs = self.run(*arrays, **attributes).outputs
        return outputs[0] if len(outputs) == 1 else outputs

    @never_compiled
    def run(self, *arrays: Any, **attributes: Any) -> Outcome:
        """The outputs, with the launch's report and the tiling."""
        return self.run_through(self.kernel.launch, arrays, attributes)

    @never_compiled
    def compile(self, *arrays: Any, **attributes: Any) -> CompiledOperator:
        """The operator as fused loops, with these attributes as its defaults.

        Each new set of shapes, dtypes and attributes first runs once on the model: at once for `arrays`, if they
        are given. A kernel that is not element-wise raises CompileError with the line.
        """
        try:
            self._check_attribute_names(attributes)
        except UncannError as error:
            raise error.within(self.name) from None
        compiled = CompiledOperator(self, vars(self).setdefault("_replays", Replays()), attributes)
        if arrays:
            compiled(*arrays)
        return compiled

    def run_through(
        self, launch: Callable[..., Report], arrays: Sequence[Any], attributes: Mapping[str, Any]
    ) -> Outcome:
        """Internal: `launch` stands in for the kernel's."""
        try:
            inputs, context = self._check(arrays, attributes)
        except UncannError as error:
            raise error.within(self.name) from None
        library = library_for(inputs)
        memories, outputs = [], []
        for name, shape, dtype in zip(self.outputs, context.output_shapes, context.output_dtypes, strict=True):
            memories.append(library.allocate(name, dtype, shape, layout.dense_strides(shape, dtype.size))[0])
            outputs.append(Placed(name, memories[-1], Use.OUTPUT))
            outputs[-1].allocation.dtype = dtype  # another library's bfloat16 is allocated as integers
            outputs[-1].allocation.raw.fill(POISON)

        report = tiling = None
        if any(output.operand.size for output in outputs):
            tiling = self.tiling(context)
            if not isinstance(tiling, Tiling):
                raise UncannTypeError(f"{self.name}: the tiling function returned {tiling!r}; allowed: a Tiling")
            space = np.full(integer("workspace_bytes", tiling.workspace_bytes), POISON, np.uint8)
            arguments = [*inputs, *outputs, Placed("workspace", space, Use.WORKSPACE), tiling.data]
            try:
                report = launch(tiling.block_dim, arguments, {}, tiling.key)
            except KernelError as error:
                error.add_note(f"{self.name} on the shapes {context.input_shapes}, with {tiling}")
                error.outputs = tuple(map(library.finish, memories, context.output_dtypes))
                raise
        return Outcome(tuple(map(library.finish, memories, context.output_dtypes)), report, tiling)

    def _check_names(self, arrays: Sequence[Any], attributes: Mapping[str, Any]) -> None:
        if len(arrays) != len(self.inputs):
            raise UncannTypeError(f"it takes the {len(self.inputs)} inputs {', '.join(self.inputs)}, not {len(arrays)}")
        self._check_attribute_names(attributes)

    def _check_attribute_names(self, attributes: Mapping[str, Any]) -> None:
        if unknown := [name for name in attributes if name not in self.attributes]:
            raise UncannTypeError(
                f"it has no attribute {unknown[0]!r}; allowed: {', '.join(self.attributes) or 'none'}"
            )
        if followed := [name for name, value in attributes.items() if kinds.is_followed(value)]:
            raise UncannTypeError(f"{followed[0]!r} is a tensor that PyTorch is following; pass a plain number")

    def _check(self, arrays: Sequence[Any], attributes: Mapping[str, Any]) -> tuple[list[Placed], TilingContext]:
        self._check_names(arrays, attributes)
        inputs = list(map(as_input, self.inputs, arrays))
        given = tuple(each.operand.dtype for each in inputs)
        made = self.output_dtypes(given)
        attributes, shapes = {**self.attributes, **attributes}, tuple(each.operand.shape for each in inputs)
        inferred = whole_lengths(output_shapes(self.infer_shape(*shapes, **attributes), len(self.outputs)))
        return inputs, TilingContext(settings.current().chip, shapes, given, inferred, made, attributes)

    def output_dtypes(self, given: Sequence[DType]) -> tuple[DType, ...]:
        """For inputs of these dtypes."""
        combination = next((each for each in self.dtypes if tuple(each[: len(given)]) == tuple(given)), None)
        if combination is None:
            seen = ", ".join(f"{name!r} is {dtype}" for name, dtype in zip(self.inputs, given, strict=True))
            allowed = ", ".join(f"({dtypes.listed(each[: len(given)])})" for each in self.dtypes)
            raise UncannTypeError(f"{seen}; allowed: {allowed}")
        return tuple(combination[len(given) :])
