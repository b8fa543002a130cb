"""The parts of kernel_operator.h that are written from the model's own declarations."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from uncann.aicore.instructions import (
    casts,
    control,
    copies,
    elementwise,
    library,
    movement,
    parameters,
    reductions,
    selection,
)
from uncann.aicore.instructions.table import INSTRUCTIONS, OLDER_NAMES
from uncann.aicore.pipes import Pipe
from uncann.base import dtypes
from uncann.sdk.kernels import wire

# An overload is "template parameters | parameters". A parameter is `kind name`, where these kinds are short for
# a type and for what is sent to the model. One with no name is sent only, and any other kind is a C++ type.
_KINDS = {
    "T": ("const LocalTensor<T> &", "{}"),
    "U": ("const LocalTensor<U> &", "{}"),
    "bytes": ("const LocalTensor<uint8_t> &", "{}"),
    "offsets": ("const LocalTensor<uint32_t> &", "{}"),
    "global": ("const GlobalTensor<T> &", "{}"),
    "int": ("int64_t ", "{}"),
    "bool": ("bool ", "{}"),
    "value": ("uncann::Value ", "{}"),
    "mask": ("uncann::Mask ", "{}"),
    "shape": ("const uint32_t *", "uncann::shape({}, dim)"),
}
_ONE, _TWO = "typename T, bool isSetMask = true", "typename T, typename U, bool isSetMask = true"
_LIBRARY = "typename T, bool = false, bool = false"
_MASKED = "mask mask, int repeatTime"
_STRIDES = "int dstRepStride, int srcBlkStride, int srcRepStride"


def _vector(operands: str, strides: str, template: str = _ONE) -> list[str]:
    return [f"{template} | {operands}, int count", f"{template} | {operands}, {_MASKED}, {strides}"]


def _with_scratch(operands: str) -> list[str]:
    return [f"{_LIBRARY} | {operands}{tail}" for tail in ("", ", int count", ", bytes tmp", ", bytes tmp, int count")]


def _around_scratch(head: str, tail: str, template: str = "typename T") -> list[str]:
    return [f"{template} | {head}, {tail}", f"{template} | {head}, bytes tmp, {tail}"]


_UNARY, _BINARY = "UnaryRepeatParams params", "BinaryRepeatParams params"
_BARE = "int dstBlockStride, int dstRepeatStride"
_COPIES = ("T dst, global src", "global dst, T src", "T dst, T src")
# Four numbers in braces fit both kinds of struct. As default template arguments, the Ext kinds lose that tie.
_EXTENDED = "typename T, typename Sizes = DataCopyExtParams, typename Padding = DataCopyPadExtParams<T>"
_BROADCAST = "typename T, int32_t dim, int32_t axis, bool = false | T dst, T src, shape dstShape, shape srcShape"

# By operand rules, which several rows of the table share.
_OVERLOADS: dict[Callable[..., Any], list[str]] = {
    copies.data_copy: [
        f"typename T | {sides}, {size}" for sides in _COPIES for size in ("int count", "DataCopyParams params")
    ],
    copies.data_copy_pad: [
        *(f"typename T | {sides}, DataCopyParams params" for sides in _COPIES),
        *(f"{_EXTENDED} | {sides}, Sizes params" for sides in _COPIES),
        "typename T | T dst, global src, DataCopyParams params, DataCopyPadParams pad",
        f"{_EXTENDED} | T dst, global src, Sizes params, Padding pad",
    ],
    copies.fill: ["typename T | global dst, int count, value value = 0"],
    elementwise.copy: [f"{_ONE} | T dst, T src, {_MASKED}, CopyRepeatParams params"],
    elementwise.unary: _vector("T dst, T src", _UNARY),
    elementwise.binary: _vector("T dst, T src0, T src1", _BINARY),
    elementwise.logical: _vector("T dst, T src0, T src1", _BINARY),
    elementwise.with_scalar: _vector("T dst, T src, value scalar", _UNARY),
    elementwise.shift: _vector("T dst, T src, int bits", _UNARY),
    elementwise.scaled_into: _vector("T dst, U src, value scalar", _UNARY, _TWO),
    elementwise.binary_into: _vector("T dst, U src0, U src1", _BINARY, _TWO),
    elementwise.duplicate: _vector("T dst, value scalar", _BARE),
    casts.run: _vector("T dst, U src, RoundMode mode", _UNARY, _TWO),
    selection.select: _vector("T dst, U selMask, T src0, value src1, SELMODE mode", _BINARY, _TWO),
    movement.create_vec_index: _vector("T dst, value first", _BARE),
    movement.arange: ["typename T | T dst, value first, value step, int count"],
    movement.brcb: ["typename T | T dst, T src, int repeatTime, BrcbRepeatParams params"],
    movement.gather: [
        "typename T | T dst, T src, offsets offsets, int base, int count",
        f"typename T | T dst, T src, offsets offsets, int base, {_MASKED}, int dstRepStride",
    ],
    movement.gather_mask: [
        f"{template} | T dst, T src, {pattern}, bool reduceMode, int mask, GatherMaskParams params, result kept"
        for template, pattern in (
            ("typename T, typename U, GatherMaskMode = GatherMaskMode::VERSION_V2", "U pattern"),
            ("typename T, GatherMaskMode = GatherMaskMode::VERSION_V2", "int pattern"),
        )
    ],
    movement.broadcast: [_BROADCAST, f"{_BROADCAST}, bytes tmp"],
    movement.pad: _around_scratch("T dst, T src, PadParams params", "PadTiling tiling"),
    movement.un_pad: _around_scratch("T dst, T src, UnPadParams params", "UnPadTiling tiling"),
    reductions.whole_tensor: _vector("T dst, T src, T work", "int srcRepStride"),
    reductions.each_repeat: [
        f"{_ONE} | T dst, T src, {_MASKED}, {_STRIDES}, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX"
    ],
    reductions.each_group: [f"{_ONE} | T dst, T src, int repeatTime, mask mask, {_STRIDES}"],
    reductions.row_sums: _around_scratch("T dst, T src", "SumParams params"),
    library.one_input: _with_scratch("T dst, T src"),
    library.two_inputs: _with_scratch("T dst, value src0, value src1"),
    library.swish: [f"{_LIBRARY} | T dst, T src, int count, value beta"],
    library.clamp: [f"{_LIBRARY} | T dst, T src, bytes tmp, value scalar, int count"],
    control.set_flag: ["HardEvent event | uncann::word(event), int id"],
    control.wait_flag: ["HardEvent event | uncann::word(event), int id"],
    control.pipe_barrier: ["pipe_t pipe | uncann::word(pipe)"],
    control.sync_all: ["bool = true |", "bool = true, typename T | global space, T ub, int cores = 0"],
    control.between_blocks: ["bool = true, typename T | global space, T ub, int block, int id"],
    control.set_atomic: ["typename T | uncann::dtype<T>()"],
    control.set_atomic_none: ["|"],
    control.set_vector_mask: [
        f"typename T, MaskMode = MaskMode::NORMAL | {words}" for words in ("int length", "value high, value low")
    ],
    control.reset_mask: ["|"],
    control.set_mask_mode: ["|"],
    control.set_deq_scale: ["| value scale"],
    control.clean_cache: [
        "typename T, CacheLine lines, DcciDst = DcciDst::CACHELINE_ALL | global dst, uncann::word(lines)"
    ],
}


def _overloads(name: str, run: Callable[..., Any]) -> list[str]:
    if run is selection.compare:
        second, strides = ("value", _UNARY) if name == "CompareScalar" else ("T", _BINARY)
        return _vector(f"U dst, T src0, {second} src1, CMPMODE mode", strides, _TWO)
    if run is reductions.whole_tensor and name != "ReduceSum":
        return [f"{each}, bool calIndex = false" for each in _OVERLOADS[run]]
    return _OVERLOADS[run]


def _function(spelling: str, name: str, overload: str) -> str:
    template, _, listed = (part.strip() for part in overload.partition("|"))
    declared, sent, result = [], [], ""
    for parameter in filter(None, listed.split(", ")):
        kind, _, rest = parameter.partition(" ")
        own = rest.partition(" ")[0]
        if not rest:
            sent.append(kind)
        elif kind == "result":
            declared.append(f"uint64_t &{own}")
            result = f"{own} = "
        else:
            c_type, word = _KINDS.get(kind, (f"const {kind} &", "uncann::word({})"))
            declared.append(c_type + rest)
            sent.append(word.format(own))
    if "isSetMask" in template and "mask mask" in listed:
        sent.append("uncann::masking(isSetMask)")
    return (
        f"{f'template <{template}>' if template else 'inline'}\n"
        f"void {spelling}({', '.join([*declared, 'uncann::Site site = uncann::Site()'])}) {{\n"
        f'    {result}uncann::issue(site, "{name}", {{{", ".join(sent)}}}){".first" * bool(result)};\n}}'
    )


def _header(name: str, include: str, lines: Iterator[str]) -> str:
    guard = f"UNCANN_{name.upper()}_H"
    start = (
        f"// Generated by uncann.\n#ifndef {guard}\n#define {guard}\n#if defined(__cplusplus) && __cplusplus >= 201703L"
    )
    return "\n".join([start, include, *lines, "#endif\n#endif\n"])


def _instructions() -> Iterator[str]:
    yield "namespace AscendC {"
    for spelling, name in {**{name: name for name in INSTRUCTIONS}, **OLDER_NAMES, "Compares": "CompareScalar"}.items():
        yield f"// {INSTRUCTIONS[name].summary}"
        yield from (_function(spelling, name, each) for each in _overloads(name, INSTRUCTIONS[name].run))
    yield "}  // namespace AscendC"
    yield _function("pipe_barrier", "PipeBarrier", "| pipe_t pipe")
    for spelling, name in (("set_flag", "SetFlag"), ("wait_flag", "WaitFlag")):
        yield _function(spelling, name, "| pipe_t source, pipe_t destination, int id")


def _camel(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


def _enumeration(enumeration: type[Enum]) -> tuple[str, str]:
    """Its declaration, and its name from outside."""
    if enumeration is Pipe:
        return f"enum pipe_t {{ {', '.join(f'PIPE_{pipe.name}' for pipe in Pipe)} }};", "pipe_t"
    name, members = enumeration.__name__, ", ".join(enumeration.__members__)
    members += ", LCM = VECCALC" * (name == "TPosition")
    # Kernels write the members of these with their scope and without.
    scope = "" if name in ("HardEvent", "ReduceOrder", "SELMODE") else "class "
    return f"namespace AscendC {{ enum {scope}{name} {{ {members} }}; }}", f"AscendC::{name}"


def _struct(record: type[Any]) -> str:
    fields = [(_camel(each.name), each) for each in dataclasses.fields(record)]
    members, arguments = [], []
    for name, field in fields:
        c_type = "double" if field.name in wire.REAL_FIELDS else "int64_t"
        default = 0 if field.default is dataclasses.MISSING else int(field.default)
        is_gap = name.endswith("Stride") and issubclass(record, parameters.DataCopyParams)
        members.append(f"union {{ int64_t {name}, {name[:3]}Gap; }};" if is_gap else f"{c_type} {name};")
        arguments.append(f"uncann::Field<{c_type}> {name}_ = {default}")
    # Not from one number alone, which would make a count and a struct the same overload.
    required = [each.partition(" = ")[0] for each in arguments[:2]]
    defaults = ", ".join(each.partition(" = ")[2] for each in arguments)
    return (
        f"namespace AscendC {{\nstruct {record.__name__} {{\n    {' '.join(members)}\n"
        f"    constexpr {record.__name__}() : {record.__name__}({defaults}) {{}}\n"
        f"    constexpr {record.__name__}({', '.join([*required, *arguments[2:]])})\n"
        f"        : {', '.join(f'{name}({name}_.number)' for name, _ in fields)} {{}}\n}};\n}}"
    )


def _parameters() -> Iterator[str]:
    codes = {dtype: at for at, dtype in enumerate(wire.DTYPES)}
    yield "namespace uncann {\ntemplate <typename T>\nconstexpr int32_t dtype_of() {"
    for c_type, dtype in (("half", dtypes.FLOAT16), ("bfloat16_t", dtypes.BFLOAT16), ("Nibble", wire.DTYPES[-1])):
        yield f"    if (std::is_same_v<T, {c_type}>) return {codes[dtype]};"
    yield f"    if (std::is_same_v<T, bool>) return {codes[dtypes.BOOL]};"
    for dtype in (dtypes.FLOAT32, dtypes.FLOAT64, *dtypes.INTEGERS):
        # Whatever else has the size of an unsigned integer is moved as one.
        test = "std::is_floating_point_v<T> && " if dtype.is_float else "std::is_signed_v<T> && " * dtype.signed
        yield f"    if ({test}sizeof(T) == {dtype.size}) return {codes[dtype]};"
    yield '    static_assert(8 % sizeof(T) == 0, "an element has 1, 2, 4 or 8 bytes");\n    return 0;\n}'
    yield "template <typename T>\nValue dtype() { return Value(DTYPE, dtype_of<T>(), 0); }\n}"
    for at, enumeration in enumerate(wire.ENUMERATIONS):
        declaration, name = _enumeration(enumeration)
        yield declaration
        yield f"namespace uncann {{ inline Value word({name} member) {{ return Value(MEMBER, {at}, int(member)); }} }}"
    for at, record in enumerate(wire.STRUCTS):
        # A tiling goes through memory, so kernel_tiling.h gives it narrow fields.
        is_tiling = record.__name__.endswith("Tiling")
        name = record.__name__ if is_tiling else f"AscendC::{record.__name__}"
        yield "" if is_tiling else _struct(record)
        body = f"return Value(FIELDS, {at}, int64_t(&all));"
        yield f"namespace uncann {{ inline Value word(const {name} &all) {{ {body} }} }}"
    yield """namespace AscendC {
using QuePosition = TPosition;
template <typename T>
struct DataCopyPadExtParams : DataCopyPadParams {
    using DataCopyPadParams::DataCopyPadParams;
};
}"""


def kernel_headers() -> dict[str, str]:
    """By path under include/."""
    return {
        "uncann/parameters.h": _header(
            "parameters", '#include "../kernel_tiling/kernel_tiling.h"\n#include "basics.h"', _parameters()
        ),
        "uncann/instructions.h": _header("instructions", '#include "queues.h"', _instructions()),
    }
