"""Which library an argument belongs to."""

import sys
from typing import Any

import numpy as np

from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError
from uncann.interop.arrays import Arrays, Lists, Numbers, NumpyScalars, from_numpy_dtype
from uncann.interop.dlpack import Foreign
from uncann.interop.library import Library

ARRAYS, LISTS, NUMPY_SCALARS, NUMBERS = Arrays(), Lists(), NumpyScalars(), Numbers()


def library_of(name: str, argument: object) -> Library:
    if isinstance(argument, np.ndarray):
        return ARRAYS
    if isinstance(argument, np.generic):
        return NUMPY_SCALARS
    if isinstance(argument, int | float):
        return NUMBERS
    if isinstance(argument, list | tuple):
        return LISTS
    if isinstance(argument, _torch_type("Tensor")):
        from uncann.interop.pytorch import TENSORS

        return TENSORS
    if hasattr(type(argument), "__dlpack__"):
        return Foreign(argument)
    raise UncannTypeError(
        f"{name!r} is of type {type(argument).__name__}; allowed: a NumPy array, a PyTorch or DLPack tensor, "
        "a real number, or a list of real numbers"
    )


def is_dtype(argument: object) -> bool:
    return isinstance(argument, (DType, np.dtype, type, _torch_type("dtype")))


def to_dtype(name: str, given: Any) -> DType:
    """Our dtype for a name, or for NumPy's, PyTorch's or Python's spelling of one."""
    dtype: DType | None = None
    if isinstance(given, DType):
        dtype = given
    elif isinstance(given, _torch_type("dtype")):
        dtype = dtypes.BY_NAME.get(str(given).removeprefix("torch."))
    elif isinstance(given, str):
        dtype = dtypes.BY_NAME.get(given)
    elif isinstance(given, np.dtype | type):
        try:
            dtype = from_numpy_dtype(np.dtype(given))
        except TypeError:  # an abstract type such as numpy.floating
            dtype = None
    if dtype is None:
        raise UncannTypeError(f"{name!r} is {given!r}; allowed: {dtypes.listed(dtypes.ALL)}")
    return dtype


def _torch_type(name: str) -> Any:
    """A class of PyTorch's for isinstance, without importing it: no instance exists before that."""
    return getattr(sys.modules.get("torch"), name, ())
