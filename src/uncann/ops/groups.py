"""Normalisation over groups of channels."""

from uncann.base.dtypes import FLOATS
from uncann.base.errors import UncannValueError
from uncann.engine.roles import Dims, Tolerance
from uncann.engine.row_operators import Gives, RowOperator
from uncann.engine.shaped_operators import Array, Parts, split
from uncann.ir.values import Value
from uncann.ops.normalization import WITHOUT_EPS, affine, standardized
from uncann.ops.registry import ROW_OPERATORS, shaped_operator

_BOUND = ROW_OPERATORS["layer_norm"].bound


def _by_rows(
    input: Value, dim: Dims, weight: Value | None = None, bias: Value | None = None, eps: Tolerance = 0
) -> Value:
    return affine(standardized(input, eps), weight, bias)


_by_rows.__name__ = "group_norm"


@shaped_operator(RowOperator(_by_rows, Gives.SAME, _BOUND, accepts=FLOATS, special=WITHOUT_EPS, smooth=True), _BOUND)
def group_norm(input: Array, num_groups: int, weight: Array = None, bias: Array = None, eps: Tolerance = 1e-5) -> Parts:
    """`(input - mean) / sqrt(var + eps) * weight + bias`, over each of `num_groups` groups of the channels, which are
    axis 1, together with all later axes. `weight` and `bias` have a number for each channel."""
    shape = tuple(input.shape)
    if len(shape) < 2:
        raise UncannValueError(f"'input' has shape {shape}; allowed: a batch, channels, and any further axes")
    if num_groups < 1 or shape[1] % num_groups:
        raise UncannValueError(f"'num_groups' is {num_groups}; allowed: a positive divisor of the {shape[1]} channels")
    for name, each in (("weight", weight), ("bias", bias)):
        if each is not None and tuple(each.shape) != shape[1:2]:
            raise UncannValueError(
                f"{name!r} has shape {tuple(each.shape)}; allowed: {shape[1:2]}, one for each channel"
            )
    axis, groups = 1 - len(shape), (num_groups, shape[1] // num_groups)
    factors = (None if each is None else split(each, -1, (*groups, *[1] * (len(shape) - 2))) for each in (weight, bias))
    return Parts((split(input, axis, groups), tuple(range(axis, 0)), *factors, eps), shape, (axis, groups))
