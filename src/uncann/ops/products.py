"""The matrix product."""

from uncann.base import dtypes
from uncann.base.dtypes import BOOL, FLOAT64, INT64, NUMBERS, DType, computed_in
from uncann.base.errors import UncannTypeError
from uncann.engine.operands import Operand, Shape
from uncann.engine.passes.factors import Formula, as_matrices, product_shape
from uncann.engine.passes.matmul import Matmul
from uncann.engine.shaped_operators import Array, InWords
from uncann.ir.values import cast
from uncann.ops.registry import shaped_operator

_MOST_EXACT_TERMS = 1 << 21  # of 16-bit integers, in a float64


@shaped_operator(None, InWords("k", "the sum of the magnitudes of its k terms"), accepts=NUMBERS)
def matmul(input: Array, other: Array) -> tuple[Shape, DType]:
    """The matrix product over the last two axes; the others broadcast. A vector is a row on the left and a column on
    the right. 16-bit floats are summed in float32, and integers are exact, and wrap."""
    if (dtype := dtypes.promote(input.dtype, other.dtype)) is None or dtype is BOOL:
        raise UncannTypeError(
            f"'input' is {input.dtype} and 'other' is {other.dtype}; allowed: a common type of number"
        )
    return product_shape(input, other), dtype


def multiplying(input: Operand, other: Operand, out: Operand, dtype: DType) -> Matmul:
    left, right, out = as_matrices(input, other, out)
    summed_in, after = computed_in(dtype), Formula()
    if dtype.is_float and out.dtype.size > summed_in.size:  # a wider `out` gets the digits that it can hold
        summed_in = out.dtype
    elif not dtype.is_float and dtype.size <= 2 and left.shape[-1] <= _MOST_EXACT_TERMS:  # so that BLAS can do it
        summed_in, after = FLOAT64, Formula((), lambda total: cast(cast(total, INT64), dtype))
    return Matmul(Formula([left]), Formula([right]), after, out, summed_in)
