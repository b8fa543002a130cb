"""A project's operator as a custom operator, callable on arrays."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from uncann.aicore.allocations import Use
from uncann.aicore.launches import KernelError
from uncann.ascendc.arguments import Placed, as_input
from uncann.ascendc.operators import Operator, Outcome, Tiling, library_for
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.base.socs import Soc
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Finding, Rule, Severity
from uncann.diagnostics.reporter import LibraryReporter
from uncann.engine import layout
from uncann.engine.operands import Shape
from uncann.interop.eager import never_compiled
from uncann.sdk.build import installation
from uncann.sdk.build.builds import in_parallel
from uncann.sdk.projects.definitions import Attribute, Definition, Parameter
from uncann.sdk.projects.execution import Elements, Execution, Given, matching
from uncann.sdk.projects.folders import Folder
from uncann.sdk.projects.host import Described, Request

_ALLOWED: dict[str, Any] = {
    "int": int | np.integer,
    "float": int | float | np.number,
    "bool": bool | np.bool_,
    "string": str,
}


class ProjectOperator(Operator):
    """An optional input may be None, and a dynamic one is a list. Its own C++ does inference, tiling and the work."""

    def __init__(self, opened: Folder, definition: Definition) -> None:
        assert opened.project is not None
        self.opened, self._project, self.name = opened, opened.project, definition.name
        self.inputs, self.outputs = ([each.name for each in side] for side in (definition.inputs, definition.outputs))
        self.attributes = {each.name: None if each.is_required else each.default for each in definition.attributes}
        self.reference, self.tolerance, self.input_range, self.nonfinite = None, {}, {}, None
        self.attribute_values = {}

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"<operator {self.name} of {self._project.folder}>"

    @property
    def definition(self) -> Definition:
        """On the chip that a call would run on."""
        own = next(each for each in self._project.definitions if each.name == self.name)
        return own.on(own.chip_for(settings.current().chip, is_chosen=False))

    @property
    def dtypes(self) -> Sequence[Sequence[DType]]:  # type: ignore[override]
        return self.definition.combinations

    @property
    def folder(self) -> Path:
        return self._project.folder

    @property
    def chip(self) -> Soc:
        return self.definition.chip

    def prebuild(self, combinations: Sequence[Sequence[DType]]) -> None:
        in_parallel(operator.call, self._project.builds(self.definition, self.chip, list(map(tuple, combinations))))

    def keeps_shape(self, shape: Shape) -> bool:
        """Whether inference gives every output the shape of the inputs."""
        definition, count = self.definition, len(self.inputs)
        tensors = [[Described(dtype, shape)] for dtype in definition.combinations[0]]
        defaults = [each.default for each in definition.attributes]
        request = Request(definition, self.chip, tensors[:count], tensors[count:], defaults)
        return definition.infers_shapes and all(each == shape for each, _ in self._project.infer(request))

    def check_callable(self, *, has_shapes: bool) -> None:
        outputs = self.definition.outputs
        if not outputs or not (self.definition.infers_shapes or has_shapes) or any(each.is_list for each in outputs):
            raise UncannValueError(
                "a call on arrays needs shape inference, and outputs that are not dynamic; use aclnn"
            )

    def checked_attributes(self, given: Mapping[str, Any]) -> list[Any]:
        return [_value(each, given) for each in self.definition.attributes]

    def compile(self, *arrays: Any, **attributes: Any) -> NoReturn:
        raise UncannTypeError(f"{self.name}: only a kernel in Python can be compiled; a C++ one can read memory unseen")

    def run(self, *arrays: Any, **attributes: Any) -> Outcome:
        return self.run_with(arrays, attributes, ())

    @never_compiled
    def run_with(self, arrays: Sequence[Any], attributes: Mapping[str, Any], shapes: Sequence[Shape]) -> Outcome:
        """The outputs have `shapes` if the project infers none."""
        try:
            return self._run(arrays, attributes, shapes)
        except KernelError:
            raise
        except UncannError as error:
            raise error.within(self.name) from None

    def _run(self, arrays: Sequence[Any], attributes: Mapping[str, Any], shapes: Sequence[Shape]) -> Outcome:
        definition = self.definition
        self._check_names(arrays, attributes)
        placed = [_members(parameter, given) for parameter, given in zip(definition.inputs, arrays, strict=True)]
        inputs = [
            [_described(parameter, each) for each in members]
            for parameter, members in zip(definition.inputs, placed, strict=True)
        ]
        request = Request(definition, self.chip, inputs, [], self.checked_attributes(attributes))
        request = self.with_outputs(request, shapes)

        library, given_inputs = (
            library_for([each for members in placed for each in members]),
            [list(map(_given, members)) for members in placed],
        )
        memories, given_outputs = [], []
        for parameter, ((dtype, shape, _),) in zip(definition.outputs, request.outputs, strict=True):
            memories.append(library.allocate(parameter.name, dtype, shape, layout.dense_strides(shape, dtype.size))[0])
            elements = _elements(Placed(parameter.name, memories[-1], Use.OUTPUT))
            source = definition.source_of(parameter)
            elements[...] = 0 if source is None else given_inputs[source][0].elements
            given_outputs.append([Given(elements, source is None or given_inputs[source][0].unwritten)])
            if source is not None:
                given_inputs[source] = given_outputs[-1]

        def finished() -> tuple[Any, ...]:
            pairs = zip(memories, request.outputs, strict=True)
            arrays = [library.finish(memory, members[0].dtype) for memory, members in pairs]
            for at, shape in computed.items():
                arrays[at] = arrays[at].reshape(-1)[: math.prod(shape)].reshape(shape)
            return tuple(arrays)

        report = tiling = None
        computed: dict[int, Shape] = {}
        if definition.launches_when_empty or any(members[0].elements.size for members in given_outputs):
            execution = Execution(self._project, request)
            report, launch, computed = execution.run(given_inputs, given_outputs)
            if launch.publish(report):
                error = KernelError(report)
                error.outputs = finished()
                if isinstance(settings.current().reporter, LibraryReporter):
                    error.add_note(launch.context)
                raise error
            tiling = Tiling(
                execution.tiled.block_dim, execution.tiled.data, execution.tiled.key, execution.tiled.workspace_size
            )
        return Outcome(finished(), report, tiling)

    def with_outputs(self, request: Request, shapes: Sequence[Shape]) -> Request:
        self.check_callable(has_shapes=len(shapes) == len(self.outputs))
        definition, count = self.definition, len(request.inputs)
        candidates = [combination[count:] for combination in matching(definition, request.inputs)]
        if not definition.infers_shapes:
            return request._replace(outputs=[[Described(*each)] for each in zip(candidates[0], shapes, strict=True)])
        inferred = self._project.infer(request._replace(outputs=[[Described(dtype, ())] for dtype in candidates[0]]))
        for at, source in enumerate(map(definition.source_of, definition.outputs)):
            if source is not None:  # it is that input, so inference need not say anything
                inferred[at] = request.inputs[source][0].shape, request.inputs[source][0].dtype
        if (made := tuple(dtype for _, dtype in inferred)) not in candidates:
            _warn_of_dtypes(definition)
        dtypes = next((each for each in candidates if each == made), candidates[0])
        if any(length < 0 for shape, _ in inferred for length in shape):
            raise UncannValueError(
                f"shape inference gave {[shape for shape, _ in inferred]}; each length must be known"
            )
        return request._replace(
            outputs=[[Described(dtype, shape)] for (shape, _), dtype in zip(inferred, dtypes, strict=True)]
        )


def _warn_of_dtypes(definition: Definition) -> None:
    """An aclnn call is given its outputs, so only a graph would fail."""
    if definition.functions["infer_type"] and Rule.GRAPH not in (chosen := settings.current()).ignored:
        message = f"inference gives {definition.name}'s outputs dtypes that no kernel has, so a graph would fail"
        finding = Finding(Rule.GRAPH.value, Severity.WARNING.value, *definition.site_of_function("infer_type"), message)
        chosen.reporter.note(finding, failed=chosen.strict)


def _members(parameter: Parameter, given: Any) -> list[Placed]:
    if parameter.is_list and not isinstance(given, list | tuple):
        raise UncannTypeError(f"{parameter.name!r} is of type {type(given).__name__}; allowed: a list of arrays")
    arrays = given if parameter.is_list else [] if given is None and parameter.is_optional else [given]
    return [as_input(parameter.name, each) for each in arrays]


def _elements(placed: Placed) -> Elements:
    return placed.allocation.raw.view(f"u{placed.operand.dtype.size}").reshape(placed.operand.shape)


def _given(placed: Placed) -> Given:
    unwritten = placed.allocation.unwritten
    return Given(_elements(placed), not placed.allocation.is_initialised if unwritten is None else unwritten)


def _described(parameter: Parameter, placed: Placed) -> Described:
    return Described(placed.operand.dtype, placed.operand.shape, _elements(placed) if parameter.is_on_host else None)


def _value(attribute: Attribute, given: Mapping[str, Any]) -> Any:
    if attribute.name not in given and attribute.is_required:
        raise UncannTypeError(f"the attribute {attribute.name!r} is required")
    value, (kind, _, is_list) = given.get(attribute.name, attribute.default), attribute.type.partition(" ")
    items: list[Any] | None = [value]
    for _ in is_list.split():
        is_nested = items is not None and all(isinstance(each, list | tuple) for each in items)
        items = [item for each in items for item in each] if items is not None and is_nested else None
    if items is None or not all(
        isinstance(each, _ALLOWED[kind]) and (kind != "int" or abs(each) < 2**63) for each in items
    ):
        raise UncannTypeError(f"{attribute.name!r} is {value!r}; allowed: {attribute.type}")
    return value


def open_folder(folder: str | os.PathLike[str]) -> Folder:
    return Folder(installation.current(), Path(os.path.abspath(folder)))


def load(opened: Folder, name: str | None) -> Operator:
    if (project := opened.project) is None:
        raise UncannValueError(
            f"{opened.path} has an aclnn layer and no kernel, so it can be called only through aclnn"
        )
    remarks = opened.check()
    definitions = {each.name: each for each in opened.definitions}
    if name in project.refused:
        raise UncannValueError(project.refused[name])
    for remark in remarks:
        settings.current().reporter.say(remark)
    if name not in definitions and (name is not None or len(definitions) > 1):
        raise UncannValueError(f"load_operator: 'name' is {name!r}; allowed: {', '.join(definitions)}")
    return ProjectOperator(opened, definitions[name or next(iter(definitions))])
