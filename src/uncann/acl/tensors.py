"""aclTensor. A descriptor copies its arguments and owns no device memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from uncann.acl import calls
from uncann.acl.calls import (
    address_from,
    entry_point,
    integer,
    is_null,
    items_of,
    member,
    null,
    null_and_status,
    sizes,
    unsigned,
)
from uncann.acl.constants import aclDataType, aclFormat
from uncann.acl.handles import Handles
from uncann.base import dtypes
from uncann.base.errors import UncannError
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_PARAM_NULLPTR
from uncann.diagnostics.source_lines import Place
from uncann.engine.layout import dense_strides

DTYPES = {
    aclDataType.ACL_FLOAT: dtypes.FLOAT32,
    aclDataType.ACL_FLOAT16: dtypes.FLOAT16,
    aclDataType.ACL_BF16: dtypes.BFLOAT16,
    aclDataType.ACL_DOUBLE: dtypes.FLOAT64,
    aclDataType.ACL_BOOL: dtypes.BOOL,
    **{aclDataType[f"ACL_{dtype.name.upper()}"]: dtype for dtype in dtypes.INTEGERS},
}


class Layout(NamedTuple):
    shape: tuple[int, ...]
    data_type: aclDataType
    strides: tuple[int, ...]  # in elements, like the offset
    offset: int
    format: aclFormat
    storage_shape: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Tensor:
    layout: Layout
    address: int
    origin: Place
    handle: int = 0
    in_layer: Any = None  # what an operator's own aclnn layer knows of it besides


tensors = Handles[Tensor]("tensor", "aclCreateTensor", "aclDestroyTensor", ACLNN_ERR_PARAM_NULLPTR)
creator = entry_point(null, ACLNN_ERR_PARAM_INVALID)
getter = entry_point(null_and_status, ACLNN_ERR_PARAM_INVALID)
action = entry_point(invalid=ACLNN_ERR_PARAM_INVALID)


def _layout(viewDims: Any, dataType: int, stride: Any, offset: int, format: int, storageDims: Any) -> Layout:
    shape = sizes("viewDims", viewDims)
    strides = dense_strides(shape, 1) if stride is None else sizes("stride", stride)
    if len(strides) != len(shape):
        raise UncannError(f"'stride' has {len(strides)} entries; allowed: {len(shape)}, one for each of 'viewDims'")
    return Layout(
        shape,
        member("dataType", dataType, aclDataType),
        strides,
        unsigned("offset", offset),
        member("format", format, aclFormat),
        # Callers that work out an empty view's storage from its last element get a negative length.
        tuple(integer("storageDims", each) for each in items_of("storageDims", storageDims))
        if 0 in shape
        else sizes("storageDims", storageDims),
    )


@creator
def aclCreateTensor(
    viewDims: Sequence[int],
    dataType: int,
    stride: Sequence[int] | None,
    offset: int,
    format: int,
    storageDims: Sequence[int] | None,
    tensorData: int | None,
) -> int | None:
    """A view of device memory, or None. Strides and the offset count elements; no strides means contiguous."""
    layout = _layout(viewDims, dataType, stride, offset, format, storageDims)
    tensor = Tensor(layout, address_from("tensorData", tensorData), calls.place)
    tensor.handle = tensors.add(tensor)
    return tensor.handle


@action
def aclInitTensor(
    tensor: int,
    viewDims: Sequence[int],
    dataType: int,
    stride: Sequence[int] | None,
    offset: int,
    format: int,
    storageDims: Sequence[int] | None,
    tensorData: int | None,
) -> int:
    """Describe something else with a tensor that exists."""
    changed, layout = tensors.get("tensor", tensor), _layout(viewDims, dataType, stride, offset, format, storageDims)
    changed.address, changed.layout = address_from("tensorData", tensorData), layout
    return ACL_SUCCESS


@action
def aclDestroyTensor(tensor: int | None) -> int:
    """Queued work does not need the descriptor, so it may go straight after phase two."""
    if not is_null(tensor):
        tensors.remove("tensor", tensor)
    return ACL_SUCCESS


@getter
def aclGetViewShape(tensor: int) -> tuple[tuple[int, ...] | None, int]:
    return tensors.get("tensor", tensor).layout.shape, ACL_SUCCESS


@getter
def aclGetViewStrides(tensor: int) -> tuple[tuple[int, ...] | None, int]:
    return tensors.get("tensor", tensor).layout.strides, ACL_SUCCESS


@getter
def aclGetStorageShape(tensor: int) -> tuple[tuple[int, ...] | None, int]:
    return tensors.get("tensor", tensor).layout.storage_shape, ACL_SUCCESS


@getter
def aclGetViewOffset(tensor: int) -> tuple[int | None, int]:
    return tensors.get("tensor", tensor).layout.offset, ACL_SUCCESS


@getter
def aclGetDataType(tensor: int) -> tuple[int | None, int]:
    return tensors.get("tensor", tensor).layout.data_type, ACL_SUCCESS


@getter
def aclGetFormat(tensor: int) -> tuple[int | None, int]:
    return tensors.get("tensor", tensor).layout.format, ACL_SUCCESS


@getter
def aclGetRawTensorAddr(tensor: int) -> tuple[int | None, int]:
    return tensors.get("tensor", tensor).address or None, ACL_SUCCESS


@action
def aclSetRawTensorAddr(tensor: int, addr: int | None) -> int:
    tensors.get("tensor", tensor).address = address_from("addr", addr)
    return ACL_SUCCESS
