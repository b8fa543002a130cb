"""The `entry` decorator, and phase one of what it declares."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from uncann.acl.arguments import number_of
from uncann.acl.checks import PLAIN_FORMATS, attribute_for, check_agreement, check_offered, check_values, operand_for
from uncann.acl.constants import aclDataType, aclFormat
from uncann.acl.entries import weights
from uncann.acl.entries.schedule import Schedule
from uncann.acl.entries.steps import Steps
from uncann.acl.executors import Slot
from uncann.acl.passes import Storage
from uncann.acl.tensors import Layout
from uncann.base.dtypes import UINT8
from uncann.base.socs import Soc
from uncann.engine.aclnn_signatures import LISTS, TENSORS, WRITTEN, Aclnn, EntryPoint, Passed
from uncann.engine.operands import Operand
from uncann.engine.plans import refuse_overlap_with_itself

_Body = TypeVar("_Body", bound=Callable[..., object])


class Entry(NamedTuple):
    point: EntryPoint
    body: Callable[..., object]


ENTRIES: dict[str, Entry] = {}


def entry(*spellings: Aclnn) -> Callable[[_Body], _Body]:
    """Declare entry points by the steps that they take. The body runs in phase one, once for equal arguments.

    It gets a `Steps`, and then the C parameters in order. A tensor is an Operand whose `owner` is its Storage, and a
    scalar is an Operand whose `number` is set. Floats, integers and arrays are plain values, a list is a tuple, and
    null is None. Dtypes, formats and the chip have been checked. An UncannError gives ACLNN_ERR_PARAM_INVALID.
    In the in-place form of "[Inplace]Name(...)", `selfRef` comes again as the last argument.
    """

    def declare(body: _Body) -> _Body:
        for spelling in spellings:
            for point in spelling.entry_points():
                is_derived = f"[Inplace]{point.name.removeprefix('aclnnInplace')}(" in spelling.calls
                ENTRIES[point.name] = Entry(point, _in_place(body) if is_derived else body)
        return body

    return declare


def _in_place(body: Callable[..., object]) -> Callable[..., object]:
    return functools.wraps(body)(lambda steps, own, *others: body(steps, own, *others, own))


def check_entry(declared: Entry, soc: Soc, described: Sequence[Hashable]) -> Schedule:
    """From what arguments.py makes of each argument."""
    point, rules = declared.point, declared.point.rules
    check_offered(rules, soc)
    check_values(point, soc, described)
    slots: list[tuple[Slot, Storage]] = []
    alike: list[Operand] = []
    steps = Steps(soc)

    def tensor(name: str, layout: Layout, position: int) -> Operand:
        parameter = point.parameters[position]
        writes = parameter.passed in WRITTEN
        formats = PLAIN_FORMATS[:1] if rules.only_nd_format else PLAIN_FORMATS
        if name == rules.may_be_int4 and layout.data_type is aclDataType.ACL_INT4:
            layout = weights.as_bytes(name, layout)
        if is_fractal := name == rules.may_be_fractal and layout.format is aclFormat.ACL_FORMAT_FRACTAL_NZ:
            formats = (layout.format,)
        operand = operand_for(name, layout, rules.dtypes_on(soc.family, parameter.name, out=writes), soc, formats)
        if writes:
            refuse_overlap_with_itself(operand)
        slot = Slot.of(operand, writes, position)._replace(is_in_place=parameter.passed is Passed.IN_PLACE)
        slots.append((slot, storage := Storage()))
        steps.formats[name] = layout.format
        if parameter.name not in dict(rules.own_dtypes) and not (writes and rules.out_dtypes):
            alike.append(operand)
        if is_fractal and operand.size:
            steps.look(weights.requiring_prepared(operand), operand._replace(owner=storage))
        return operand._replace(owner=storage)

    arguments: list[Any] = []
    given: Any
    for position, ((name, passed, _), given) in enumerate(zip(point.parameters, described, strict=True)):
        if given is None or passed is Passed.UNUSED:
            if passed in TENSORS or passed in LISTS:  # it keeps its number among the inputs or the outputs
                absent = Operand(name, UINT8, (0,), (1,), 0, None)
                slots.append((Slot.of(absent, passed in WRITTEN, position), Storage()))
            arguments.append(None)
        elif passed in TENSORS:
            arguments.append(tensor(name, given, position))
        elif passed in LISTS:
            arguments.append(tuple(tensor(f"{name}[{at}]", each, position) for at, each in enumerate(given)))
        elif passed in (Passed.FLOAT, Passed.DOUBLE):
            arguments.append(number_of(given))
        else:
            arguments.append(attribute_for(name, passed, given, rules.dtypes_on(soc.family, out=True), soc))
    check_agreement(alike, rules)
    declared.body(steps, *arguments)
    return Schedule(point.name, steps.taken, slots)
