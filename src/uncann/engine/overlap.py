"""Whether operands share memory. The hard cases go to NumPy's exact solver."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from uncann.base.dtypes import UINT8
from uncann.engine.layout import broadcast_strides
from uncann.engine.operands import Operand

# The problem is NP-hard. Past this much work the answer is "they may", which is always the safe one.
_MAX_WORK = 100_000


def must_copy(source: Operand, out: Operand, may_be_in_place: bool = True) -> bool:
    """Whether writing `out` could change an element of `source` that is still to be read."""
    (low, high), (out_low, out_high) = source.bounds, out.bounds
    if high <= out_low or out_high <= low:
        return False
    in_place = (
        may_be_in_place
        and source.address == out.address
        and source.dtype.size == out.dtype.size
        and broadcast_strides(source, out.shape) == broadcast_strides(out, out.shape)
    )
    return not in_place and _share(_footprint(source), _footprint(out))


def share_memory(first: Operand | tuple[int, int], second: Operand | tuple[int, int]) -> bool:
    """For operands, or for ranges of addresses that are known to meet."""
    if not isinstance(first, Operand) and not isinstance(second, Operand):
        return True
    one, other = (
        each if isinstance(each, Operand) else Operand("", UINT8, (each[1] - each[0],), (1,), each[0], None)
        for each in (first, second)
    )
    return _share(_footprint(one), _footprint(other))


def overlaps_itself(operand: Operand) -> bool:
    axes = sorted((abs(step), length) for length, step in zip(operand.shape, operand.strides, strict=True))
    reach, nested = operand.dtype.size, True
    for stride, length in axes:
        if length > 1:
            nested = nested and stride >= reach
            reach += stride * (length - 1)
    if nested:
        return False
    # If two elements meet, shifting both shows one in the first slice of the first axis where they differ.
    view = _footprint(operand)
    while view.ndim:
        if _share(view[:1], view[1:]):
            return True
        view = view[0, ...]
    return False


def _footprint(operand: Operand) -> np.ndarray[Any, Any]:
    """An array over the same bytes. It is never read."""
    axes = [(length, step) for length, step in zip(operand.shape, operand.strides, strict=True) if length > 1]
    interface = {
        "version": 3,
        "data": (operand.address + 1, True),  # NumPy refuses a null address, and only distances matter
        "typestr": f"|V{operand.dtype.size}",
        "shape": tuple(length for length, _ in axes),
        "strides": tuple(step for _, step in axes),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _share(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_MAX_WORK))  # type: ignore[arg-type]
    except (np.exceptions.TooHardError, OverflowError):
        return True
