"""A function of `uncann.acl` as the C function that a prototype describes."""

import _thread
import contextlib
import ctypes
import os
import struct
import threading
from collections.abc import Callable
from typing import Any

from uncann.acl import calls
from uncann.acl.calls import Failure
from uncann.acl.constants import STRUCTS
from uncann.acl.tensors import DTYPES
from uncann.base import dtypes, status
from uncann.base.errors import UncannError
from uncann.sdk.codegen.prototypes import Parameter, Prototype, c_type

_TEXT = "const char *"
_MAX_ITEMS = 1 << 24  # more is a length that was never set

# C keeps the pointers. A message may go with its thread's next one, and the few other texts stay for good.
_texts: dict[str, ctypes.Array[ctypes.c_char]] = {}
_messages = threading.local()


def _pointee(name: str) -> Any:
    return c_type(name.removesuffix("*").strip())


def _scalar(value: int | None, data_type: Any) -> Any:
    dtype = DTYPES.get(data_type)
    if value is None or dtype is None:
        return None
    raw = ctypes.string_at(value, dtype.size)
    if not dtype.is_float:
        number = int.from_bytes(raw, "little", signed=dtype.signed)
        return bool(number) if dtype is dtypes.BOOL else number
    raw = bytes(2) + raw if dtype is dtypes.BFLOAT16 else raw
    return struct.unpack({2: "e", 4: "f", 8: "d"}[len(raw)], raw)[0]


def _reader(at: int, parameter: Parameter, positions: dict[str, int]) -> Callable[[tuple[Any, ...]], Any] | None:
    """None if the argument passes as it is."""
    if parameter.length is None:
        if parameter.is_output:
            return lambda given: _pointee(parameter.type).from_address(given[at]).value
        if struct := STRUCTS.get(parameter.type.removeprefix("const ").removesuffix(" *")):
            return lambda given: given[at] and struct.from_address(given[at])
        if parameter.type in (_TEXT, "char *"):
            return lambda given: given[at] and os.fsdecode(ctypes.string_at(given[at]))
        if (parameter.type, parameter.name) == ("void *", "value"):
            return lambda given: _scalar(given[at], given[positions["dataType"]])
        return None
    length_at, pointer = positions[parameter.length], ctypes.POINTER(c_type(parameter.type))

    def read_items(given: tuple[Any, ...]) -> Any:
        address, length = given[at], given[length_at]
        if address is None and (parameter.may_be_null or length == 0):
            return None
        if address is None or not 0 <= length <= _MAX_ITEMS:
            seen = "null" if address is None else "not null"
            raise UncannError(
                f"{parameter.name!r} is {seen} and {parameter.length!r} is {length}; allowed: that many items"
            )
        return pointer.from_buffer(ctypes.c_void_p(address))[:length]

    return read_items


def _writer(
    at: int, parameter: Parameter, positions: dict[str, int], new_array: Callable[[int], int]
) -> Callable[[tuple[Any, ...], Any], None]:
    target = _pointee(parameter.c_type)

    def write(given: tuple[Any, ...], result: Any) -> None:
        if result is not None or target is ctypes.c_void_p:
            target.from_address(given[at]).value = result

    def write_items(given: tuple[Any, ...], items: Any) -> None:
        if items is not None:
            address = new_array(len(items))
            (ctypes.c_int64 * len(items)).from_address(address)[:] = items
            ctypes.c_uint64.from_address(given[positions[parameter.length or ""]]).value = len(items)
            write(given, address)

    return write_items if parameter.length else write


def _kept(text: str | None, function: str) -> int | None:
    if text is None:
        return None
    buffer = ctypes.create_string_buffer(text.encode(errors="surrogateescape"))
    if function == "aclGetRecentErrMsg":
        _messages.latest = buffer
        return ctypes.addressof(buffer)
    return ctypes.addressof(_texts.setdefault(text, buffer))


def _failed(error: BaseException, name: str, caller: int, invalid: int) -> int:
    with contextlib.suppress(BaseException), calls.lock:
        calls.name, calls.place = name, caller
        code = calls.fail(error, invalid)
        if isinstance(error, KeyboardInterrupt):
            _thread.interrupt_main()  # for the Python program around the C code
        return code
    return status.ACL_ERROR_INTERNAL_ERROR


def plainly(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that takes only handles and sizes, and gives only a status."""
    from_place, invalid = vars(function)["from_place"], vars(function)["invalid"]

    def call(*given: int) -> Any:
        try:
            return from_place(*given)
        except BaseException as error:
            return _failed(error, name, given[0], invalid)

    return call


def adapt(prototype: Prototype, function: Callable[..., Any], new_array: Callable[[int], int]) -> Any:
    """A ctypes callback that takes the caller's address before the prototype's parameters. It never raises."""
    parameters, name = list(enumerate(prototype.parameters)), prototype.name
    positions = {parameter.name: at for at, parameter in parameters}
    lengths = {parameter.length for _, parameter in parameters}
    inputs = [(at, _reader(at, p, positions)) for at, p in parameters if p.is_input and p.name not in lengths]
    writers = [_writer(at, p, positions, new_array) for at, p in parameters if p.is_output]
    written = [positions[each] for _, p in parameters if p.is_output for each in (p.name, p.length) if each]

    from_place, invalid = vars(function)["from_place"], vars(function)["invalid"]
    if_null = status.ACLNN_ERR_PARAM_NULLPTR if invalid == status.ACLNN_ERR_PARAM_INVALID else invalid
    returns_status, returns_text = prototype.result in ("aclError", "aclnnStatus"), prototype.result == _TEXT

    def call(caller: int, *given: Any) -> Any:
        try:
            for at in written:
                if given[at] is None:
                    raise Failure(if_null, f"{prototype.parameters[at].name!r} is null; allowed: where to put a result")
            result = from_place(caller, *[read(given) if read else given[at] for at, read in inputs])
            if not writers or not isinstance(result, tuple):
                return _kept(result, name) if returns_text else result
            for write, each in zip(writers, result, strict=False):
                write(given, each)
            return result[-1]
        except BaseException as error:
            code = _failed(error, name, caller, invalid)
            return code if returns_status else 0

    argument_types = [c_type(parameter.c_type) for parameter in prototype.parameters]
    return ctypes.CFUNCTYPE(c_type(prototype.result), ctypes.c_size_t, *argument_types)(call)
