"""The aclnn entry points of a project's operator."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.acl import access, ordering, unwritten
from uncann.acl.calls import Failure, is_null
from uncann.acl.checks import operand_for
from uncann.acl.executors import Executor, Slot, executors, phase_two
from uncann.acl.operators import phase_one_entry
from uncann.acl.ordering import Stream, Use
from uncann.acl.tensors import Tensor, tensors
from uncann.acl.values import SEQUENCES, Scalar, scalars
from uncann.acl.written import lanes
from uncann.base import dtypes, status
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError, UncannValueError
from uncann.base.socs import Soc
from uncann.diagnostics import settings
from uncann.engine.layout import dense_strides, is_dense
from uncann.interop.arrays import to_numpy_dtype
from uncann.sdk.build.builds import Builder
from uncann.sdk.build.toolchain import BuildError
from uncann.sdk.codegen.prototypes import Prototype, two_phases
from uncann.sdk.kernels.blocks import on_device
from uncann.sdk.projects.definitions import Attribute, Definition, Parameter
from uncann.sdk.projects.execution import Execution, Given, matching
from uncann.sdk.projects.host import Described, HostFailure, Request
from uncann.sdk.projects.sources import Project

INNER = "Inner"  # as a prefix: the pair that a hand-written one calls
_SCALAR_TYPES = {"int": "int64_t ", "float": "double ", "bool": "bool ", "string": "char *"}
_NO_SCALAR = Scalar(0, dtypes.FLOAT32)
_RESERVED = re.compile(
    r"workspaceSize|executor|alignas|and|asm|auto|bool|break|case|catch|char|class|const|continue|default|delete|do|"
    r"double|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|not|"
    r"operator|or|out|private|protected|public|register|restrict|return|short|signed|sizeof|static|struct|switch|template|"
    r"this|throw|true|try|typedef|typename|union|unsigned|using|value|virtual|void|volatile|while|xor"
)


class _Form(NamedTuple):
    """One of the ways to call phase one."""

    name: str  # of its phase two
    version: int
    has_arrays: bool  # for the inputs that tiling reads; otherwise they are tensors, and tiling gets no values

    @property
    def phase_one(self) -> str:
        return f"{self.name}{'' if self.has_arrays else 'Tensor'}GetWorkspaceSize"


def _forms(definition: Definition, prefix: str) -> Iterator[_Form]:
    versions = {0, *(each.version for each in definition.inputs), *(each.version for each in definition.attributes)}
    for version in sorted(versions):
        yield (form := _Form(f"aclnn{prefix}{definition.name}{f'V{version}' if version else ''}", version, True))
        if any(each.is_on_host and not each.scalar_kind and each.version <= version for each in definition.inputs):
            yield form._replace(has_arrays=False)


def _offered(definition: Definition, at: int) -> list[DType]:
    return list(dict.fromkeys(combination[at] for combination in definition.combinations))


def _value_kind(definition: Definition, at: int, form: _Form) -> str:
    """What the caller passes in place of a tensor, if anything."""
    parameter, dtype = definition.inputs[at], definition.combinations[0][at]
    if parameter.scalar_kind or not (parameter.is_on_host and form.has_arrays):
        return parameter.scalar_kind
    return "FloatArray" if dtype.is_float else "BoolArray" if dtype is dtypes.BOOL else "IntArray"


def _passed_outputs(definition: Definition) -> list[Parameter]:
    return [each for each in definition.outputs if definition.source_of(each) is None]


def _parameters(definition: Definition, form: _Form) -> list[str]:
    def tensor_type(parameter: Parameter) -> str:
        return "const aclTensorList *" if parameter.is_list else "const aclTensor *"

    def declared() -> Iterator[tuple[str, str]]:
        for at, each in enumerate(definition.inputs):
            if each.version <= form.version:
                kind = _value_kind(definition, at, form)
                yield f"const acl{kind} *" if kind else tensor_type(each), each.name
        for attribute in (each for each in definition.attributes if each.version <= form.version):
            item, _, depth = attribute.type.partition(" ")
            if depth == "list list":
                raise UncannValueError(
                    f"{definition.name}: aclnn has no type for the ListListInt {attribute.name!r}; "
                    "call the operator through load_operator or uncann test"
                )
            yield _SCALAR_TYPES.get(attribute.type) or f"const acl{item.title()}Array *", attribute.name
        yield from ((tensor_type(each), each.name) for each in _passed_outputs(definition))

    names: list[str] = []
    parameters = []
    for c_type, name in declared():
        while name in names or _RESERVED.fullmatch(name):
            name += "_"
        names.append(name)
        parameters.append(c_type + name)
    return parameters


def prototypes(definition: Definition, prefix: str = "") -> list[Prototype]:
    found = []
    for form in _forms(definition, prefix):
        first, second = two_phases(form.phase_one.removesuffix("GetWorkspaceSize"), _parameters(definition, form))
        found += [first, second] if form.has_arrays else [first]
    return found


class _Call:
    def __init__(
        self,
        project: Project,
        definition: Definition,
        form: _Form,
        given: Sequence[Any],
        on_launch: Callable[[], object],
    ) -> None:
        soc = definition.chip
        self.name, self._on_launch, self._form = form.name, on_launch, form
        self._definition = definition = definition.on(soc)
        self.slots: list[Slot | None] = []
        self.tensors: list[Tensor | None] = []
        remaining = iter(given)
        handles = {at: next(remaining) for at, each in enumerate(definition.inputs) if each.version <= form.version}
        # Tensors first, since the others may take their dtypes.
        inputs: list[list[Described]] = [[] for _ in definition.inputs]
        for at in sorted(handles, key=lambda at: bool(_value_kind(definition, at, form))):
            inputs[at] = self._input(at, handles[at], soc, inputs)
        attributes = [
            _attribute(each, next(remaining)) if each.version <= form.version else each.default
            for each in definition.attributes
        ]
        outputs = [
            self._tensors(each, len(inputs) + at, next(remaining), soc, True) if source is None else inputs[source]
            for at, each in enumerate(definition.outputs)
            for source in [definition.source_of(each)]
        ]
        matching(definition, [*inputs, *outputs])
        has_nothing = bool(outputs) and all(0 in each.shape for members in outputs for each in members)
        self.must_wait = any(each.has_computed_shape for each in definition.outputs)
        self.is_empty = has_nothing and not definition.launches_when_empty
        self._request = Request(definition, soc, inputs, outputs, attributes)
        self._execution = None if self.is_empty else built(project, prepared(project, self._request))
        self.workspace_size = self._execution.tiled.workspace_size if self._execution else 0

    def _input(self, at: int, handle: int | None, soc: Soc, others: Sequence[Sequence[Described]]) -> list[Described]:
        definition = self._definition
        parameter, kind = definition.inputs[at], _value_kind(definition, at, self._form)
        if not kind:
            is_changed = not definition.outputs or any(each.name == parameter.name for each in definition.outputs)
            return self._tensors(parameter, at, handle, soc, is_changed)
        if parameter.is_optional and is_null(handle):
            return []
        if kind == "Scalar":
            numbers, preferred = scalars.get(parameter.name, handle)
            values = np.array(numbers)
        elif kind == "ScalarList":
            members = [scalars.get(parameter.name, each) for each in SEQUENCES[kind].get(parameter.name, handle)]
            values, preferred = np.array([each.number for each in members]), (members or [_NO_SCALAR])[0].dtype
        else:
            values, preferred = np.array(SEQUENCES[kind].get(parameter.name, handle)), dtypes.INT64
        if isinstance(wanted := parameter.converted_to, str):
            like = definition.input_called(wanted)
            wanted = others[like][0].dtype if like is not None and others[like] else None
        offered = [combination[at] for combination in matching(definition, others)]
        dtype = wanted or (preferred if preferred in offered else offered[0])
        return [Described(dtype, values.shape, values.astype(to_numpy_dtype(dtype)))]

    def _tensors(self, parameter: Parameter, at: int, handle: int | None, soc: Soc, writes: bool) -> list[Described]:
        if parameter.is_optional and is_null(handle):
            self.slots.append(None)
            self.tensors.append(None)
            return []
        members = SEQUENCES["TensorList"].get(parameter.name, handle) if parameter.is_list else [handle]
        allowed = _offered(self._definition, at)
        described = []
        for member in members:
            tensor = tensors.get(parameter.name, member)
            operand = operand_for(parameter.name, tensor.layout, allowed, soc)
            if not (parameter.is_made_contiguous or is_dense(operand)):
                raise UncannError(f"{parameter.name!r} is not contiguous; add AutoContiguous() to its definition")
            self.slots.append(Slot.of(operand, writes, at))
            self.tensors.append(tensor)
            described.append(Described(operand.dtype, operand.shape))
        return described

    def submit(self, stream: Stream, uses: Sequence[Use]) -> None:
        """The kernel runs now, as a direct launch does."""
        with on_device():
            for use in uses:
                access.reach(use.block)
            self._launch(stream, uses)

    def _launch(self, stream: Stream, uses: Sequence[Use]) -> None:
        assert self._execution is not None
        remaining = iter(uses)
        views = iter([_view(slot, next(remaining) if slot.stop else None) for slot in self.slots if slot is not None])
        ordering.submit(stream, None, uses)

        def given(described: Described) -> Given:
            values = described.values
            return next(views) if values is None else Given(values.view(f"u{described.dtype.size}"))

        inputs = [list(map(given, members)) for members in self._request.inputs]
        outputs = [
            list(map(given, members)) if self._definition.source_of(parameter) is None else []
            for parameter, members in zip(self._definition.outputs, self._request.outputs, strict=True)
        ]
        self._on_launch()
        report, launch, shapes = self._execution.run(inputs, outputs)
        for slot, tensor in zip(self.slots, self.tensors, strict=True):
            if slot and tensor and (shape := shapes.get(slot.parameter - len(inputs))) is not None:
                tensor.layout = tensor.layout._replace(shape=shape, strides=dense_strides(shape, 1))
        launch.publish(report)
        if launch.status:
            stream.fail(launch.status, str(report.errors[-1]))


def _view(slot: Slot, use: Use | None) -> Given:
    operand = slot.operand
    if use is None:
        return Given(np.empty(operand.shape, f"u{operand.dtype.size}"))
    if use.block.written.is_empty:
        return Given(use.elements(operand), True)
    missing = unwritten.in_use(use)
    return Given(use.elements(operand), False if missing is None else lanes(missing, operand).reshape(-1))


def _attribute(attribute: Attribute, given: Any) -> Any:
    kind, _, is_list = attribute.type.partition(" ")
    if given is None and not attribute.is_required:
        return attribute.default
    if given is None and not is_list:
        raise Failure(status.ACLNN_ERR_PARAM_NULLPTR, f"{attribute.name!r} is null")
    return SEQUENCES[f"{kind.title()}Array"].get(attribute.name, given) if is_list else given


@contextlib.contextmanager
def reporting_host_failures(code: int) -> Iterator[None]:
    try:
        yield
    except HostFailure as error:
        if error.finding is not None:
            settings.current().reporter.note(error.finding, failed=True)
        raise Failure(code, str(error)) from None


@contextlib.contextmanager
def reporting_build_errors(builder: Builder) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        # It is no finding, so that no option silences it.
        builder.say_once(f"uncann: {error}\n")
        settings.current().reporter.fail()
        raise Failure(status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR, str(error)) from None


def prepared(project: Project, request: Request) -> Execution:
    with reporting_host_failures(status.ACLNN_ERR_INNER_TILING_ERROR):
        return Execution(project, request)


def built(project: Project, execution: Execution) -> Execution:
    with reporting_build_errors(project.builder):
        execution.build()
    return execution


def functions(
    project: Project, definition: Definition, on_launch: Callable[[], object], prefix: str = ""
) -> dict[str, Callable[..., Any]]:
    def phase_one(form: _Form) -> Callable[..., Any]:
        def check(*given: Any) -> tuple[int, int | None, int]:
            call = _Call(project, definition, form, given, on_launch)
            return call.workspace_size, executors.add(Executor(call, call.tensors)), status.ACL_SUCCESS

        check.__name__ = form.phase_one
        return phase_one_entry(check)

    forms = list(_forms(definition, prefix))
    return {each.phase_one: phase_one(each) for each in forms} | {each.name: phase_two(each.name) for each in forms}
