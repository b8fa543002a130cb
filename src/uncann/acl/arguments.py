"""An entry point's arguments as a key for phase one: layouts and values, with no handle and no address."""

import ctypes
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from uncann.acl.calls import Failure, integer, is_null, member
from uncann.acl.constants import aclDataType
from uncann.acl.tensors import Tensor, tensors
from uncann.acl.values import SEQUENCES, scalars
from uncann.base.dtypes import FLOAT64, DType
from uncann.base.errors import UncannError
from uncann.base.status import ACLNN_ERR_PARAM_NULLPTR
from uncann.engine.aclnn_signatures import LISTS, TENSORS, Parameter, Passed
from uncann.ir.values import Number

# A reader gets the parameter's name and its argument, and adds the tensors that it finds to a list.
Found = list[Tensor | None]
Reader = Callable[[str, Any, Found], Hashable]


def _tensor(name: str, handle: Any, found: Found) -> Hashable:
    found.append(tensor := tensors.get(name, handle))
    return tensor.layout


def _unused(name: str, handle: Any, found: Found) -> None:
    found.append(None if is_null(handle) else tensors.get(name, handle))


def _list(name: str, handle: Any, found: Found) -> Hashable:
    members = SEQUENCES["TensorList"].get(name, handle)
    return tuple(_tensor(f"{name}[{at}]", each, found) for at, each in enumerate(members))


def _keyed(number: Number, dtype: DType = FLOAT64) -> Hashable:
    """A float in hexadecimal, which tells the two zeros apart and lets NaN equal itself."""
    return dtype, number.hex() if isinstance(number, float) else number


def number_of(keyed: tuple[DType, Number | str]) -> Number:
    _, number = keyed
    return float.fromhex(number) if isinstance(number, str) else number


def _scalar(name: str, handle: Any, found: Found) -> Hashable:
    return _keyed(*scalars.get(name, handle))


def _scalars(name: str, handle: Any, found: Found) -> Hashable:
    members = SEQUENCES["ScalarList"].get(name, handle)
    return tuple(_scalar(f"{name}[{at}]", each, found) for at, each in enumerate(members))


def _real(name: str, given: Any, wanted: str = "a real number") -> float:
    if not isinstance(given, int | float | np.floating | np.integer | np.bool_):
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: {wanted}")
    if isinstance(given, int) and given.bit_length() > 1023:
        raise UncannError(f"{name!r} is too large for a double")
    return float(given)


def _text(name: str, given: Any, found: Found) -> str:
    if given is None:
        raise Failure(ACLNN_ERR_PARAM_NULLPTR, f"{name!r} is null; allowed: a string")
    return given.decode(errors="replace") if isinstance(given, bytes) else str(given)


_READERS: dict[Passed, Reader] = {
    **dict.fromkeys(TENSORS, _tensor),
    Passed.UNUSED: _unused,
    **dict.fromkeys(LISTS, _list),
    Passed.SCALAR: _scalar,
    Passed.AXES: lambda name, handle, found: SEQUENCES["IntArray"].get(name, handle),
    Passed.BOOLS: lambda name, handle, found: SEQUENCES["BoolArray"].get(name, handle),
    Passed.FLOATS: lambda name, handle, found: SEQUENCES["FloatArray"].get(name, handle),
    Passed.SCALARS: _scalars,
    Passed.DTYPE: lambda name, given, found: member(name, given, aclDataType),
    Passed.TEXT: _text,
    Passed.BOOL: lambda name, given, found: bool(_real(name, given, "a bool")),
    **dict.fromkeys((Passed.INT8, Passed.INT, Passed.INT64), lambda name, given, found: integer(name, given)),
    Passed.FLOAT: lambda name, given, found: _keyed(ctypes.c_float(_real(name, given)).value),
    Passed.DOUBLE: lambda name, given, found: _keyed(_real(name, given)),
}


def reader_for(parameter: Parameter) -> Reader:
    read = _READERS[parameter.passed]

    def read_optional(name: str, given: Any, found: Found) -> Hashable:
        if not is_null(given):
            return read(name, given, found)
        found += [None] * (parameter.passed in TENSORS or parameter.passed in LISTS)
        return None

    return read_optional if parameter.is_optional else read
