"""How launcher/shortcuts.c repeats the calls that a program makes for every operator.

A descriptor or an executor is made again if the arguments are the same, to the byte or to the object, as ones that
Python has accepted. Equal descriptors then share one layout or value, which is what makes phase one's key cheap.
"""

import ctypes
import dataclasses
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from uncann.acl import handles
from uncann.acl.executors import Executor, executors
from uncann.acl.handles import Handles
from uncann.acl.tensors import DTYPES, Tensor, tensors
from uncann.acl.values import SEQUENCES, scalars
from uncann.backends._launcher import Shortcut
from uncann.diagnostics import settings
from uncann.sdk.bridge.adapters import plainly
from uncann.sdk.codegen.prototypes import Prototype, c_type

_Kind = IntEnum("_Kind", "CALLS REMOVES MAKES", start=0)
_Part = IntEnum("_Part", "WORD KEPT ITEMS SIZED TEXT VALUE MEMBER MEMBERS VARIABLE CONTEXT ENTRY", start=0)

_VALUES: dict[str, Handles[Any]] = {"Scalar": scalars} | {
    kind: table for kind, table in SEQUENCES.items() if kind.endswith("Array")
}
_SIZE_OF = {int(code): dtype.size for code, dtype in DTYPES.items()}
_SIZES = tuple(_SIZE_OF.get(code, 0) for code in range(max(_SIZE_OF) + 1))
# Whatever can choose the chip.
_CHIP = (
    (_Part.VARIABLE, 0, 0, b"UNCANN_SOC"),
    (_Part.CONTEXT, 0, 0, settings.chosen),
    (_Part.ENTRY, 0, 0, vars(settings), "defaults"),
)


def _part(prototype: Prototype, at: int) -> tuple[Any, ...] | None:
    parameter, positions = prototype.parameters[at], {each.name: at for at, each in enumerate(prototype.parameters)}
    kind = parameter.type.removeprefix("const ").removeprefix("acl").removesuffix(" *")
    if parameter.length is not None:
        return _Part.ITEMS, at, positions[parameter.length], ctypes.sizeof(c_type(parameter.type))
    if "*" not in parameter.type:
        return _Part.WORD, at
    if kind == "void":
        return (_Part.SIZED, at, positions["dataType"], _SIZES) if parameter.name == "value" else (_Part.KEPT, at)
    if kind in _VALUES:
        return _Part.VALUE, at, 0, _VALUES[kind].live
    if kind in ("Tensor", "TensorList"):
        part = _Part.MEMBER if kind == "Tensor" else _Part.MEMBERS
        return part, at, 0, tensors.live, vars(Tensor)["layout"], SEQUENCES["TensorList"].live
    return (_Part.TEXT, at) if kind == "char" else None


def _maker(prototype: Prototype, table: Handles[Any], made: Any = None, given: int = 0) -> Shortcut | None:
    """The first `given` fields of `made` get the value, the address or the tensors, the place and the handle."""
    inputs = sum(each.is_input for each in prototype.parameters)
    parts = (*(_part(prototype, at) for at in range(inputs)), *_CHIP * prototype.is_phase_one)
    if None in parts:
        return None
    fields = dataclasses.fields(made) if made else ()
    slots, defaults = tuple(vars(made)[each.name] for each in fields), tuple(each.default for each in fields[given:])
    results = inputs if prototype.is_phase_one else -1
    return Shortcut(_Kind.MAKES, table.live, table.origins, handles.numbers, parts, results, made, slots, defaults)


def shortcut_for(prototype: Prototype, function: Callable[..., Any]) -> Shortcut | None:
    """`function` is that of `uncann.acl`, or of torch_npu's allocator."""
    name, count = prototype.name, len(prototype.parameters)
    if prototype.is_phase_one:
        return _maker(prototype, executors, Executor, 2)
    if name == "aclCreateTensor":
        return _maker(prototype, tensors, Tensor, 4)
    if (table := _VALUES.get(name.removeprefix("aclCreate"))) is not None:
        return _maker(prototype, table)
    for table in (tensors, *_VALUES.values()):
        if name == table.destroyer:
            return Shortcut(_Kind.REMOVES, table.live, table.origins, table.ends.append, name)
    is_phase_two = prototype.types == ["void *", "uint64_t", "aclOpExecutor *", "void *"]
    is_plain = is_phase_two or "Destroy" in name or name.startswith("uncann_")
    return Shortcut(_Kind.CALLS, plainly(name, function), count) if is_plain else None
