"""Tensors and scalars. A descriptor copies its arguments and owns no device memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.acl.calls import Handles, entry_point, is_null, member, null, unsigned
from uncann.acl.constants import aclDataType, aclFormat
from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_PARAM_NULLPTR
from uncann.engine.layout import dense_strides
from uncann.ir.values import Number

DTYPES = {
    aclDataType.ACL_FLOAT: dtypes.FLOAT32,
    aclDataType.ACL_FLOAT16: dtypes.FLOAT16,
    aclDataType.ACL_BF16: dtypes.BFLOAT16,
    aclDataType.ACL_DOUBLE: dtypes.FLOAT64,
    aclDataType.ACL_BOOL: dtypes.BOOL,
    **{aclDataType[f"ACL_{dtype.name.upper()}"]: dtype for dtype in dtypes.INTEGERS},
}


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    data_type: aclDataType
    strides: tuple[int, ...]  # in elements, like the offset
    offset: int
    format: aclFormat
    storage_shape: tuple[int, ...]
    address: int


class Scalar(NamedTuple):
    number: Number
    dtype: DType


tensors = Handles[Tensor]("a tensor from aclCreateTensor that is not yet destroyed", ACLNN_ERR_PARAM_NULLPTR)
scalars = Handles[Scalar]("a scalar from aclCreateScalar that is not yet destroyed", ACLNN_ERR_PARAM_NULLPTR)


def _sizes(name: str, given: Any) -> tuple[int, ...]:
    try:
        items = () if given is None else tuple(given)
    except TypeError:
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: a sequence of integers") from None
    return tuple(unsigned(f"{name}[{at}]", item) for at, item in enumerate(items))


@entry_point(null, ACLNN_ERR_PARAM_INVALID)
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
    shape = _sizes("viewDims", viewDims)
    strides = dense_strides(shape, 1) if stride is None else _sizes("stride", stride)
    if len(strides) != len(shape):
        raise UncannError(f"'stride' has {len(strides)} entries; allowed: {len(shape)}, one for each of 'viewDims'")
    return tensors.add(
        Tensor(
            shape,
            member("dataType", dataType, aclDataType),
            strides,
            unsigned("offset", offset),
            member("format", format, aclFormat),
            _sizes("storageDims", storageDims),
            0 if tensorData is None else unsigned("tensorData", tensorData),
        )
    )


@entry_point(invalid=ACLNN_ERR_PARAM_INVALID)
def aclDestroyTensor(tensor: int | None) -> int:
    """Queued work does not need the descriptor, so it may go straight after phase two."""
    if not is_null(tensor):
        tensors.remove("tensor", tensor)
    return ACL_SUCCESS


@entry_point(null, ACLNN_ERR_PARAM_INVALID)
def aclCreateScalar(value: Number, dataType: int) -> int | None:
    """A number of the given type, or None. `value` is the number itself, where C takes a pointer to it."""
    data_type = member("dataType", dataType, aclDataType)
    dtype = DTYPES.get(data_type)
    if dtype is None:
        raise UncannError(f"'dataType' is {data_type.name}; allowed: {', '.join(each.name for each in DTYPES)}")
    number = value.item() if isinstance(value, np.generic) else value
    if not isinstance(number, int | float):
        raise UncannError(f"'value' is of type {type(value).__name__}; allowed: a real number")
    if not dtype.is_float and not (isinstance(number, int) and dtype.limits[0] <= number <= dtype.limits[1]):
        raise UncannError(f"'value' is {number}; {dtype} holds the integers {dtype.limits[0]} to {dtype.limits[1]}")
    return scalars.add(Scalar(number, dtype))


@entry_point(invalid=ACLNN_ERR_PARAM_INVALID)
def aclDestroyScalar(scalar: int | None) -> int:
    if not is_null(scalar):
        scalars.remove("scalar", scalar)
    return ACL_SUCCESS
