"""Numbers on the scalar unit, and how they go in and out of memory."""

import numbers
import operator
from typing import Any

import numpy as np

from uncann.aicore.core import running
from uncann.aicore.data import Data
from uncann.aicore.findings import ALL_BITS
from uncann.aicore.garbage import EVERY_BIT, Garbage, number_of
from uncann.base.dtypes import BFLOAT16, DType, Kind
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.interop.arrays import to_numpy_dtype


def _is_real(number: Any) -> bool:
    return number.dtype.kind in "biufV" if isinstance(number, np.generic) else isinstance(number, numbers.Real)


def decode(data: Data, dtype: DType) -> Any:
    """Integers are Python's, which widen as C's do. Floats are NumPy's, which round as C's do."""
    if dtype is BFLOAT16:
        number = (data.raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)[0]
    else:
        number = data.raw.view(to_numpy_dtype(dtype))[0]
    number = number if dtype.is_float else number.item()
    if data.doubts is None:
        return number
    bits = int.from_bytes(data.doubts.astype(np.uint8).tobytes(), "little", signed=dtype.signed)
    return Garbage(number, int(data.doubts.max()) | ALL_BITS, EVERY_BIT if dtype.is_float else bits)


def encode(name: str, value: Any, dtype: DType) -> Data:
    """`value` converted as a C cast would."""
    number = number_of(value)
    if not _is_real(number):
        raise UncannTypeError(f"{name!r} is of type {type(value).__name__}; allowed: a real number")
    if dtype.is_float or dtype.limits == (0, 1):
        with np.errstate(over="ignore"):
            raw = np.array([float(number)]).astype(to_numpy_dtype(dtype)).view(np.uint8)
    else:
        whole = int(number if isinstance(number, int) else np.nan_to_num(number))
        raw = np.frombuffer((whole % (1 << 8 * dtype.size)).to_bytes(dtype.size, "little"), np.uint8)
    if not isinstance(value, Garbage):
        is_poison = dtype.is_float and number != number and _has_poisons_payload(float(number))
        escaped = running.core.escaped if is_poison else 0
        return Data(raw, np.full(dtype.size, escaped, np.int32) if escaped else None)
    bits = value.bits if dtype.kind is Kind.INTEGER else EVERY_BIT
    masks = np.frombuffer((bits % (1 << 8 * dtype.size)).to_bytes(dtype.size, "little"), np.uint8).astype(np.int32)
    return Data(raw, np.where(masks, value.doubt & ~ALL_BITS | masks, 0).astype(np.int32) if masks.any() else None)


def _has_poisons_payload(not_a_number: float) -> bool:
    """Arithmetic keeps a NaN's payload, so garbage is known again after the checker has lost track of it."""
    return int(np.float64(not_a_number).view(np.uint64)) >> 45 & 0x7F == 0x7F


def integer(name: str, value: Any, least: int | None = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UncannTypeError(f"{name!r} is of type {type(value).__name__}; allowed: an integer") from None
    if least is not None and number < least:
        raise UncannValueError(f"{name!r} is {number}; allowed: {least} or more")
    return number
