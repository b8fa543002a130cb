"""A C++ kernel's arguments as the model's objects, and the results as words."""

import ctypes
import dataclasses
import os
import struct
from collections.abc import Callable
from typing import Any

from uncann.aicore.core import Core
from uncann.aicore.findings import Rule
from uncann.aicore.global_memory import Allocation
from uncann.aicore.tensors import GlobalTensor, LocalTensor
from uncann.aicore.unified_buffer import Buffer
from uncann.sdk.kernels import wire
from uncann.sdk.kernels.wire import Kind

_MEMBERS = [list(enumeration) for enumeration in wire.ENUMERATIONS]
_LAYOUTS = [
    struct.Struct(
        "".join(
            "I" if record.__name__.endswith("Tiling") else "d" if field.name in wire.REAL_FIELDS else "q"
            for field in dataclasses.fields(record)
        )
    )
    for record in wire.STRUCTS
]
_REAL, _INTEGER = struct.Struct("d"), struct.Struct("q")
_DTYPE_CODES = {dtype: at for at, dtype in enumerate(wire.DTYPES)}
_LEASE_BITS = 40


def text_at(address: int) -> str:
    return os.fsdecode(ctypes.string_at(address))


class Words:
    """For one block, whose objects and buffers the words refer to by number."""

    def __init__(self, core: Core, allocation_at: Callable[[Core, int], Allocation]) -> None:
        self._core, self._allocation_at = core, allocation_at
        self._objects: list[object] = [None]
        self._buffers: list[Buffer] = []
        self._numbers: dict[Buffer, int] = {}
        self._text = ctypes.create_string_buffer(1)

    def read(self, address: int | None, count: int) -> tuple[list[Any], dict[str, Any]]:
        arguments, keywords = [], {}
        for kind, code, first, end, origin, _, _ in wire.WORD.iter_unpack(
            ctypes.string_at(address or 0, count * wire.WORD.size)
        ):
            if kind == Kind.LOCAL:
                arguments.append(self.local(code, first, end, origin))
            elif kind == Kind.GLOBAL:
                arguments.append(self.in_memory(code, first, end, origin))
            elif kind == Kind.UNMASKED:
                keywords["is_set_mask"] = False
            elif kind != Kind.NOTHING:
                arguments.append(self._plain(kind, code, first))
        return arguments, keywords

    def local(self, code: int, address: int, end: int, origin: int) -> Any:
        number = origin >> _LEASE_BITS
        if not 0 < number <= len(self._buffers):
            self._core.fault(Rule.QUEUE, "a LocalTensor here has no memory; take one from a queue or a TBuf first")
        tensor = LocalTensor._in(self._core, self._buffers[number - 1], wire.DTYPES[code])
        tensor.address, tensor._end, tensor.lease = address, end, origin & (1 << _LEASE_BITS) - 1
        return tensor

    def in_memory(self, code: int, address: int, end: int, origin: int) -> GlobalTensor:
        allocation, tensor = self._allocation_at(self._core, origin), GlobalTensor(wire.DTYPES[code])
        if not allocation.shape and not allocation.size % tensor.dtype.size:
            # A bare pointer's elements are those of the first tensor over it.
            allocation.dtype, allocation.shape = tensor.dtype, (allocation.size // tensor.dtype.size,)
        tensor._allocation, tensor.address = allocation, address - allocation.address
        tensor._end = end - allocation.address if end else None
        return tensor

    def _plain(self, kind: int, code: int, first: int) -> Any:
        match kind:
            case Kind.HANDLE:
                if not 0 < first < len(self._objects):
                    self._core.fault(Rule.QUEUE, "this object was set up by another block; make it inside the kernel")
                return self._objects[first]
            case Kind.DTYPE:
                return wire.DTYPES[code]
            case Kind.UNSIGNED:
                return first % 2**64
            case Kind.REAL:
                return _REAL.unpack(_INTEGER.pack(first))[0]
            case Kind.MEMBER:
                members = _MEMBERS[code]
                return members[first] if 0 <= first < len(members) else first
            case Kind.FIELDS:
                return wire.STRUCTS[code](*_LAYOUTS[code].unpack(ctypes.string_at(first, _LAYOUTS[code].size)))
            case Kind.WORDS:
                return (ctypes.c_uint64 * 2).from_address(first)[:]
            case Kind.SHAPE:
                return tuple((ctypes.c_uint32 * code).from_address(first))
            case Kind.TEXT:
                return text_at(first)
        return first

    def write(self, result: Any, word: wire.Word) -> None:
        if isinstance(result, LocalTensor):
            buffer = result.buffer
            if buffer not in self._numbers:
                self._buffers.append(buffer)
                self._numbers[buffer] = len(self._buffers)
            origin = self._numbers[buffer] << _LEASE_BITS | result.lease
            bounds = (min(each, 2**31 - 1) for each in (buffer.start, buffer.stop))
            fields = (Kind.LOCAL, _DTYPE_CODES[result.dtype], result.address, result._end, origin, *bounds)
            wire.WORD.pack_into(word, 0, *fields)
        elif isinstance(result, int):
            word.first = result
        elif isinstance(result, str):
            self._text = ctypes.create_string_buffer(os.fsencode(result))
            word.first = ctypes.addressof(self._text)
        else:
            word.first = len(self._objects)
            self._objects.append(result)
