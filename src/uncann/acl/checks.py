"""Phase one: what an aclnn entry point accepts on the current SoC."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from uncann.acl.arguments import number_of
from uncann.acl.constants import aclFormat
from uncann.acl.executors import Slot
from uncann.acl.tensors import DTYPES, Layout
from uncann.base import dtypes
from uncann.base.dtypes import BOOL, UINT8, DType
from uncann.base.errors import UncannError
from uncann.base.socs import Soc
from uncann.engine.aclnn_signatures import Aclnn, EntryPoint, Passed
from uncann.engine.declarations import Folded, Operator, Result
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand, from_number
from uncann.engine.plans import check_cast, check_output
from uncann.engine.promotion import Rules
from uncann.engine.roles import Role
from uncann.engine.signatures import ElementFunction, Trace
from uncann.engine.views import through

MAX_RANK = 8

# These only name the axes of plain strided data. The other formats are blocked layouts.
PLAIN_FORMATS = tuple(
    aclFormat[f"ACL_FORMAT_{name}"] for name in ("ND", "NC", "NCL", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC")
)


class Checked(NamedTuple):
    trace: Trace
    operands: list[Operand]  # as the loop reads them, with the output last. A tensor's `owner` is its slot's index.
    slots: list[Slot | None]


def check_call(operator: Operator, entry: EntryPoint, soc: Soc, described: Sequence[Any]) -> Checked:
    """From what arguments.py makes of each argument."""
    rules = entry.rules
    check_offered(rules, soc)
    slots: list[Slot | None] = []
    bound: list[Operand] = []
    arguments: list[Any] = []
    outs: list[Operand] = []

    def tensor(name: str, layout: Layout, allowed: Sequence[DType], parameter: int, writes: bool = False) -> Operand:
        formats = PLAIN_FORMATS[:1] if rules.only_nd_format else PLAIN_FORMATS
        operand = operand_for(name, layout, allowed, soc, formats)._replace(owner=len(slots))
        slots.append(Slot.of(operand, writes, parameter))
        return operand

    taken = rules.dtypes_on(soc.family)
    for at, ((name, passed, _), given) in enumerate(zip(entry.parameters, described, strict=True)):
        if passed is Passed.UNUSED or (passed is Passed.TENSOR and given is None):
            slots.append(None)
            arguments += [None] * (passed is Passed.TENSOR)
        elif passed is Passed.OUT:
            outs.append(tensor(name, given, _out_dtypes(operator, rules, soc), at, True))
        elif passed is Passed.MASK:
            arguments.append(tensor(name, given, (BOOL, UINT8), at)._replace(dtype=BOOL))
        elif passed in (Passed.TENSOR, Passed.IN_PLACE, Passed.LIST):
            members = {f"{name}[{k}]": each for k, each in enumerate(given)} if passed is Passed.LIST else {name: given}
            operands = [tensor(each, layout, rules.dtypes_on(soc.family, name), at) for each, layout in members.items()]
            arguments += operands
            bound += operands
        else:
            arguments.append(attribute_for(name, passed, given, taken, soc))
    if not outs:
        outs.append(tensor("selfRef", described[0], taken, 0, True))
    (out,) = outs
    check_values(entry, soc, described)
    check_agreement(bound + [out] * (not operator.is_predicate), rules)

    function: ElementFunction = operator
    if entry.parameters[0].passed is Passed.LIST:
        function = _folded(operator, len(arguments))
    else:
        arguments = _completed(operator, entry, rules.prepare(*arguments) if rules.prepare else arguments)
    trace = function.trace(arguments, Rules.ACLNN)
    inputs = through(function.frame(trace, arguments).views, [each for each in arguments if isinstance(each, Operand)])
    (result,) = trace.dtypes
    if operator.result is Result.BODY and out.dtype is not result:
        raise UncannError(f"'out' is {out.dtype}; allowed: {result}, as 'dtype' says")
    check_cast(result, out, _out_dtypes(operator, rules, soc))
    check_output(result, broadcast_shape(inputs), out)
    return Checked(trace, [*inputs, out], slots)


_folded = functools.cache(Folded)


def check_offered(rules: Aclnn, soc: Soc) -> None:
    if soc.family not in rules.families:
        raise UncannError(f"not offered on {soc.name}; allowed: {', '.join(rules.families)} (set UNCANN_SOC)")


def _out_dtypes(operator: Operator, rules: Aclnn, soc: Soc) -> tuple[DType, ...]:
    offered = rules.dtypes_on(soc.family, out=True)
    return (*offered, BOOL) if operator.is_predicate and BOOL not in offered else offered


def attribute_for(name: str, passed: Passed, given: Any, taken: Sequence[DType], soc: Soc) -> Any:
    if passed is Passed.DTYPE:
        if DTYPES.get(given) not in taken:
            raise UncannError(f"{name!r} is {given.name}; allowed on {soc.name}: {dtypes.listed(taken)}")
        return DTYPES[given]
    if passed is Passed.SCALARS:
        return tuple(from_number(f"{name}[{at}]", number_of(each)) for at, each in enumerate(given))
    if given is None or passed not in (Passed.SCALAR, Passed.FLOAT, Passed.DOUBLE):
        return given
    return from_number(name, number_of(given))


def check_values(entry: EntryPoint, soc: Soc, described: Sequence[Any]) -> None:
    """The rules that only a few entry points have."""
    rules = entry.rules
    given = {each.name: value for each, value in zip(entry.parameters, described, strict=True) if value is not None}
    layouts = {name: each for name, each in given.items() if isinstance(each, Layout)}
    for name in (each.name for each in entry.parameters if each.passed is Passed.SCALAR and each.name in given):
        allowed = rules.dtypes_on(soc.family, name)
        if name in dict(rules.own_dtypes) and (dtype := given[name][0]) not in allowed:
            raise UncannError(f"{name!r} has the dtype {dtype}; allowed on {soc.name}: {dtypes.listed(allowed)}")
    if rules.not_negative is not None:
        name, flag = rules.not_negative
        if given[flag] and (number := number_of(given[name])) < 0:
            raise UncannError(f"{name!r} is {number}; allowed with {flag!r}: 0 or more")
    for name, layout in layouts.items():
        if not rules.takes_empty and 0 in layout.shape:
            raise UncannError(f"{name!r} is empty, with shape {layout.shape}; allowed: one element or more")
        first, model = next(iter(layouts.items()))
        # Where the ranks differ so must the formats, and the manual lets such tensors broadcast.
        if not rules.mixed_formats and layout.format is not model.format and len(layout.shape) == len(model.shape):
            raise UncannError(
                f"{name!r} has the format {layout.format.name}; allowed: {model.format.name}, the format of {first!r}"
            )


def _completed(operator: Operator, entry: EntryPoint, arguments: Sequence[Any]) -> list[Any]:
    """With the operator's defaults, and with its names for the modes that C numbers."""
    completed = list(arguments)
    for name, parameter in list(operator.signature.parameters.items())[len(completed) :]:
        is_number = isinstance(parameter.default, float)
        completed.append(from_number(name, parameter.default) if is_number else parameter.default)
    for at, (given, (role, _, choices)) in enumerate(zip(completed, operator.usages, strict=True)):
        if role is Role.CHOICE and given not in choices:
            is_numbered = isinstance(given, int)
            if not is_numbered or not 0 <= given < len(choices):
                allowed = f"0 to {len(choices) - 1}" if is_numbered else " or ".join(map(repr, choices))
                raise UncannError(f"{entry.parameters[at].name!r} is {given!r}; allowed: {allowed}")
            completed[at] = choices[given]
    return completed


def operand_for(
    name: str, layout: Layout, allowed: Sequence[DType], soc: Soc, formats: Sequence[aclFormat] = PLAIN_FORMATS
) -> Operand:
    """Its address counts from `tensorData`, which phase one does not look at."""
    dtype = DTYPES.get(layout.data_type)
    if dtype is None or dtype not in allowed:
        seen = f"{dtype} ({layout.data_type.name})" if dtype else layout.data_type.name
        raise UncannError(f"{name!r} has the dtype {seen}; allowed on {soc.name}: {dtypes.listed(allowed)}")
    if layout.format not in formats:
        names = ", ".join(each.name for each in formats)
        raise UncannError(f"{name!r} has the format {layout.format.name}; allowed: {names}")
    if len(layout.shape) > MAX_RANK:
        raise UncannError(f"{name!r} has {len(layout.shape)} dimensions; allowed: at most {MAX_RANK}")
    strides = tuple(stride * dtype.size for stride in layout.strides)
    return Operand(name, dtype, layout.shape, strides, layout.offset * dtype.size, None)


def check_agreement(operands: Sequence[Operand], rules: Aclnn) -> None:
    for first, other in itertools.product(operands[:1], operands[1:]):
        if not rules.mixed_dtypes and other.dtype is not first.dtype:
            raise UncannError(f"{other.name!r} is {other.dtype}; allowed: {first.dtype}, the dtype of {first.name!r}")
        if not rules.broadcasts and other.shape != first.shape:
            raise UncannError(
                f"{other.name!r} has shape {other.shape}; allowed: {first.shape}, the shape of {first.name!r}"
            )
