"""aclTensorDesc, aclDataBuffer and aclopAttr. They belong to an older interface, and test harnesses keep them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncann.acl.calls import (
    Misuse,
    address_from,
    entry_point,
    is_null,
    items_of,
    member,
    null,
    null_and_status,
    unsigned,
)
from uncann.acl.constants import aclDataType, aclFormat, aclMemType
from uncann.acl.handles import Handles
from uncann.acl.tensors import DTYPES
from uncann.base.errors import UncannError
from uncann.base.status import ACL_ERROR_API_NOT_SUPPORT, ACL_ERROR_INVALID_PARAM, ACL_SUCCESS
from uncann.diagnostics.findings import Rule

_ATTRIBUTE_KINDS = ("Bool", "Int", "Float", "String", "DataType", "ListBool", "ListInt", "ListFloat", "ListListInt")
_SIZES = {data_type: dtype.size for data_type, dtype in DTYPES.items()} | {
    aclDataType.ACL_COMPLEX32: 4,
    aclDataType.ACL_COMPLEX64: 8,
    aclDataType.ACL_COMPLEX128: 16,
    **{each: 1 for each in aclDataType if "FLOAT8" in each.name},
}


@dataclass
class _Description:
    data_type: aclDataType
    shape: tuple[int, ...]
    format: aclFormat
    name: str = ""
    placement: aclMemType = aclMemType.ACL_MEMTYPE_DEVICE

    @property
    def count(self) -> int:
        return 0 if any(length < 0 for length in self.shape) else math.prod(self.shape)


_descriptions = Handles[_Description](
    "tensor description", "aclCreateTensorDesc", "aclDestroyTensorDesc", ACL_ERROR_INVALID_PARAM
)
_buffers = Handles[list[int]]("data buffer", "aclCreateDataBuffer", "aclDestroyDataBuffer", ACL_ERROR_INVALID_PARAM)
_attributes = Handles[dict[str, Any]]("attribute set", "aclopCreateAttr", "aclopDestroyAttr", ACL_ERROR_INVALID_PARAM)

_pointer = entry_point(null, ACL_ERROR_INVALID_PARAM)
_number = entry_point(lambda status: 0, ACL_ERROR_INVALID_PARAM)
_member = entry_point(lambda status: -1, ACL_ERROR_INVALID_PARAM)
_status = entry_point(invalid=ACL_ERROR_INVALID_PARAM)


@_number
def aclDataTypeSize(dataType: int) -> int:
    """Bytes; 0 for a type that has no whole number of them."""
    return _SIZES.get(member("dataType", dataType, aclDataType), 0)


def aclFloat16ToFloat(value: int) -> float:
    """The number that 16 bits stand for."""
    return float(np.uint16(value).view(np.float16))


def aclFloatToFloat16(value: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.float32(value).astype(np.float16).view(np.uint16))


def _shape(dims: Sequence[int] | None) -> tuple[int, ...]:
    shape = items_of("dims", dims)
    if not all(isinstance(length, int | np.integer) for length in shape):
        raise UncannError(f"'dims' is {shape}; allowed: integers")
    return shape


@_pointer
def aclCreateTensorDesc(dataType: int, dims: Sequence[int] | None, format: int) -> int | None:
    shape = _shape(dims)
    described = _Description(member("dataType", dataType, aclDataType), shape, member("format", format, aclFormat))
    return _descriptions.add(described)


@_pointer
def aclDestroyTensorDesc(desc: int | None) -> None:
    if not is_null(desc):
        _descriptions.remove("desc", desc)


@_member
def aclGetTensorDescType(desc: int) -> int:
    return _descriptions.get("desc", desc).data_type


@_member
def aclGetTensorDescFormat(desc: int) -> int:
    return _descriptions.get("desc", desc).format


@_number
def aclGetTensorDescSize(desc: int) -> int:
    described = _descriptions.get("desc", desc)
    return described.count * _SIZES.get(described.data_type, 0)


@_number
def aclGetTensorDescElementCount(desc: int) -> int:
    return _descriptions.get("desc", desc).count


@_number
def aclGetTensorDescNumDims(desc: int) -> int:
    return len(_descriptions.get("desc", desc).shape)


def _length(desc: int, index: int) -> int:
    shape = _descriptions.get("desc", desc).shape
    if unsigned("index", index) >= len(shape):
        raise UncannError(f"'index' is {index}; allowed: less than {len(shape)}")
    return shape[index]


@_member
def aclGetTensorDescDim(desc: int, index: int) -> int:
    return _length(desc, index)


@entry_point(null_and_status, ACL_ERROR_INVALID_PARAM)
def aclGetTensorDescDimV2(desc: int, index: int) -> tuple[int | None, int]:
    return _length(desc, index), ACL_SUCCESS


@_pointer
def aclSetTensorDescName(desc: int, name: str | None) -> None:
    _descriptions.get("desc", desc).name = name or ""


@_pointer
def aclGetTensorDescName(desc: int) -> str | None:
    return _descriptions.get("desc", desc).name


@_status
def aclSetTensorFormat(desc: int, format: int) -> int:
    _descriptions.get("desc", desc).format = member("format", format, aclFormat)
    return ACL_SUCCESS


@_status
def aclSetTensorShape(desc: int, dims: Sequence[int] | None) -> int:
    _descriptions.get("desc", desc).shape = _shape(dims)
    return ACL_SUCCESS


@_status
def aclSetTensorPlaceMent(desc: int, memType: int) -> int:
    _descriptions.get("desc", desc).placement = member("memType", memType, aclMemType)
    return ACL_SUCCESS


@_pointer
def aclCreateDataBuffer(data: int | None, size: int) -> int | None:
    return _buffers.add([address_from("data", data), unsigned("size", size)])


@_status
def aclUpdateDataBuffer(dataBuffer: int, data: int | None, size: int) -> int:
    _buffers.get("dataBuffer", dataBuffer)[:] = address_from("data", data), unsigned("size", size)
    return ACL_SUCCESS


@_status
def aclDestroyDataBuffer(dataBuffer: int) -> int:
    """The memory stays."""
    _buffers.remove("dataBuffer", dataBuffer)
    return ACL_SUCCESS


@_pointer
def aclGetDataBufferAddr(dataBuffer: int) -> int | None:
    return _buffers.get("dataBuffer", dataBuffer)[0] or None


@_number
def aclGetDataBufferSize(dataBuffer: int) -> int:
    return _buffers.get("dataBuffer", dataBuffer)[1]


@_number
def aclGetDataBufferSizeV2(dataBuffer: int) -> int:
    return _buffers.get("dataBuffer", dataBuffer)[1]


@_pointer
def aclopCreateAttr() -> int | None:
    return _attributes.add({})


@_pointer
def aclopDestroyAttr(attr: int | None) -> None:
    if not is_null(attr):
        _attributes.remove("attr", attr)


def _attribute_setter(name: str) -> Callable[..., int]:
    def set_attribute(attr: int, attrName: str, *attrValue: Any) -> int:
        _attributes.get("attr", attr)[attrName] = attrValue
        return ACL_SUCCESS

    set_attribute.__name__ = set_attribute.__qualname__ = name
    return _status(set_attribute)


def _refusal(name: str) -> Callable[..., int]:
    def refuse(*arguments: Any) -> int:
        """Refused: it runs an operator from an offline model, or compiles one."""
        message = "offline models are not modelled; call the operator's two aclnn entry points, or use ge::Session"
        if name.startswith("aclopCompile") and arguments:
            message = f"running the graph operator {arguments[0]!r} alone is not modelled; use aclnn, or ge::Session"
        raise Misuse(Rule.UNSUPPORTED, message, ACL_ERROR_API_NOT_SUPPORT)

    refuse.__name__ = refuse.__qualname__ = name
    return _status(refuse)


ENTRY_POINTS = {
    **{name: _attribute_setter(name) for name in (f"aclopSetAttr{kind}" for kind in _ATTRIBUTE_KINDS)},
    **{
        name: _refusal(name)
        for name in ("aclopSetModelDir", "aclopExecuteV2", "aclopCompileAndExecute", "aclopCompileAndExecuteV2")
    },
}
