"""Operators that give one value for each row, and the running sum."""

import math

from uncann.base.dtypes import BOOL, FLOAT64, FLOATS, INT64, NUMBERS, DType
from uncann.base.errors import UncannValueError
from uncann.engine.roles import Dims, Order, Precise
from uncann.engine.row_operators import Bound, Gives
from uncann.ir import functions as f
from uncann.ir.composites import with_gradient_of
from uncann.ir.reductions import Combiner, average, length, reduce, running_total, total
from uncann.ir.values import Value, at_least, cast, has_sign_bit, is_finite, is_nan, rare, select, sqrt
from uncann.ops import arithmetic
from uncann.ops.moments import moments_of, over, squares_of
from uncann.ops.registry import row_operator

_EXACT = Bound(0, 0, "")


@row_operator(Gives.TOTAL, Bound(0, 1, "the sum of the magnitudes"))
def sum(input: Value, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Value:
    """The sum over the axes `dim`, or over all. Integers and bool are summed as int64."""
    return total(input)


@row_operator(Gives.SAME, Bound(1, 1, "the mean of the magnitudes"), accepts=FLOATS)
def mean(input: Value, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Value:
    """The mean over the axes `dim`, or over all. It is NaN for an empty row."""
    return average(input)


@row_operator(Gives.TOTAL, Bound(1, 0, "the result, in float64 times the count"))
def prod(input: Value, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Value:
    """The product over the axes `dim`, or over all. Floats are multiplied in float64, and integers as int64."""
    if not input.dtype.is_float:
        return reduce(Combiner.PRODUCT, input)
    usual = reduce(Combiner.PRODUCT, wide := cast(input, FLOAT64))
    # One lane may overflow while another holds a zero, or factors that bring the product back into range.
    is_lost = ~is_finite(usual) | (usual == 0)
    size = f.exp2(total(f.log2(abs(wide)), is_lost))
    is_even = (total(cast(has_sign_bit(wide), INT64), is_lost) & 1) == 0
    return cast(with_gradient_of(usual, rare(is_lost, select(is_even, size, -size), usual)), input.dtype)


@row_operator(Gives.SAME, _EXACT, smooth=False)
def amax(input: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    """The largest element over the axes `dim`, or over all. It is NaN if any element is."""
    return reduce(Combiner.MAXIMUM, input)


@row_operator(Gives.SAME, _EXACT, smooth=False)
def amin(input: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    """The smallest element over the axes `dim`, or over all. It is NaN if any element is."""
    return reduce(Combiner.MINIMUM, input)


def position_of(found: Value, input: Value) -> Value:
    return reduce(Combiner.FIRST, (input == found) | is_nan(input) if input.dtype.is_float else input == found)


@row_operator(Gives.INDEX, _EXACT, accepts=NUMBERS, smooth=False)
def argmax(input: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    """The index of the first largest element, or of the first NaN. Without `dim`, it counts in row-major order."""
    return position_of(amax(input), input)


@row_operator(Gives.INDEX, _EXACT, accepts=NUMBERS, smooth=False)
def argmin(input: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    """The index of the first smallest element, or of the first NaN. Without `dim`, it counts in row-major order."""
    return position_of(amin(input), input)


@row_operator(Gives.BOOL, _EXACT, smooth=False)
def all(input: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    """Whether no element over the axes `dim`, or over all, is zero."""
    return reduce(Combiner.ALL, cast(input, BOOL))


@row_operator(Gives.BOOL, _EXACT, smooth=False)
def any(input: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    """Whether an element over the axes `dim`, or over all, is not zero."""
    return reduce(Combiner.ANY, cast(input, BOOL))


def _variance(input: Value, unbiased: bool | None, correction: Value | None) -> tuple[Value, Value]:
    """Of the row times a factor; and that factor."""
    if unbiased is not None and correction is not None:
        raise UncannValueError("'unbiased' and 'correction' are both given; give one of them")
    factor, _, _, spread = moments_of(input, growth=1.125)
    return spread / at_least(length() - (int(unbiased is not False) if correction is None else correction), 0), factor


def _root(square: Value) -> Value:
    """As in PyTorch, its gradient at 0 is 0."""
    return select(square == 0, 0, sqrt(square))


@row_operator(Gives.SAME, Bound(6, 2, "the result"), accepts=FLOATS)
def var(
    input: Value, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Precise = None
) -> Value:
    """The sum of the squared distances from the mean, divided by the count less `correction`, which is 1 by default."""
    variance, factor = _variance(input, unbiased, correction)
    return cast(over(over(variance, factor), factor), input.dtype)


@row_operator(Gives.SAME, Bound(4, 1, "the result"), accepts=FLOATS)
def std(
    input: Value, dim: Dims = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Precise = None
) -> Value:
    """The square root of `var`."""
    variance, factor = _variance(input, unbiased, correction)
    return cast(over(_root(variance), factor), input.dtype)


@row_operator(
    Gives.SAME,
    Bound(4, 1, "the result, in float64 divided by |p| if that is below 1"),
    accepts=FLOATS,
    special={"p": (-math.inf, 0, 1, 2, math.inf)},
)
def norm(input: Value, p: Order = 2, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Value:
    """The vector norm `sum(|input| ** p) ** (1 / p)`. `p` may be infinite, or 0 to count what is not zero."""
    size = arithmetic.abs(input)
    if p.number == 2:
        squares, factor = squares_of(input)
        return cast(over(_root(squares), factor), input.dtype)
    if p.number == 1:
        return total(size)
    if p.number == 0:
        return cast(total(cast(input != 0, INT64)), input.dtype)
    if p.number is not None:
        return amax(size) if p.number > 0 else amin(size)
    # Over the element that counts most, so that no power leaves the range.
    wide = cast(size, FLOAT64)
    chief = select(p > 0, reduce(Combiner.LARGEST, wide), reduce(Combiner.SMALLEST, wide))
    scale = select(is_finite(chief) & (chief > 0), chief, 1)
    powers = total(select((wide == 0) & (p > 0), 0, f.power(wide / scale, p)))
    return cast(select((powers == 0) & (p > 0), 0, f.power(powers, 1 / p) * scale), input.dtype)


@row_operator(Gives.FLOAT, Bound(6, 1.5, "the largest of 1, |result| and |amax(input)|"))
def logsumexp(input: Value, dim: Dims, keepdim: bool = False) -> Value:
    """`log(sum(exp(input)))`, without overflow. It is -inf for an empty row, and for one of -inf."""
    largest = reduce(Combiner.LARGEST, input)
    shift = select(is_finite(largest), largest, 0)
    return f.log(total(f.exp(input - shift))) + shift


@row_operator(Gives.TOTAL, Bound(1, 0, "the sum of the magnitudes so far"))
def cumsum(input: Value, dim: int, *, dtype: DType | None = None) -> Value:
    """The running sum along `dim`. It is kept with twice the digits of the result."""
    return running_total(input)
