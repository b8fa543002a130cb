"""The operators that cut their operands' axes up, or multiply matrices, on Dask arrays."""

import math
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from uncann.api.arguments import read_arguments
from uncann.api.dask.calls import describe
from uncann.api.functions import FUNCTIONS, INNER
from uncann.base.errors import UncannValueError
from uncann.engine.operands import Operand
from uncann.engine.roles import Role
from uncann.engine.shaped_operators import ShapedOperator
from uncann.interop.arrays import to_numpy_dtype


def apply(function: ShapedOperator, given: Sequence[Any]) -> Any:
    arguments = read_arguments(function, given, describe)
    for each in arguments.inputs:
        if math.isnan(each.size):
            raise UncannValueError(f"the shape of {each.name!r} is not known; call compute_chunk_sizes first")
    values = [
        value if not isinstance(value, Operand) else da.asarray(original) if usage.role is Role.OPERAND else original
        for value, original, usage in zip(arguments.values, given, function.usages, strict=True)
    ]
    if function.inner is not None:
        parts = function.lay_out(*values)
        return parts.whole(INNER[function.name].call_in_order(parts.arguments), da.stack)
    shape, dtype = function.lay_out(*arguments.values)
    return _multiplied(values, np.empty((0,) * len(shape), to_numpy_dtype(dtype)))


def _multiplied(factors: Sequence[Any], example: Any) -> Any:
    """Each task gets whole rows and whole columns, so that a sum is rounded once."""
    left, right = factors
    row, depth, column = range(3)  # the batch's axes count from the right, below 0
    of_left, of_right = (row, depth)[-left.ndim :], (depth, column)[: right.ndim]
    indices = [*range(2 - max(left.ndim, right.ndim), 0), *of_left[:-1], *of_right[1:]]
    indexed = left, (*range(2 - left.ndim, 0), *of_left), right, (*range(2 - right.ndim, 0), *of_right)
    return da.blockwise(FUNCTIONS["matmul"], indices, *indexed, concatenate=True, meta=example, token="matmul")
