"""Operators that scale each element by what its row comes to."""

from uncann.base.dtypes import FLOAT64, FLOATS, DType
from uncann.engine.roles import Lengths, Tolerance
from uncann.engine.row_operators import Bound, Gives
from uncann.ir import functions as f
from uncann.ir.composites import differentiated_by
from uncann.ir.expansions.exponential import raised_decay
from uncann.ir.reductions import Combiner, average, length, reduce, total
from uncann.ir.values import Value, at_least, at_most, cast, constant, fma, select, sqrt
from uncann.ops.moments import Moments, moments_of, squares_of, times
from uncann.ops.registry import row_operator

_GROWTH = 4.5  # so that one pass does where the mean is under 1.87 deviations, as in a uniform sample from 0 to 1
WITHOUT_EPS = {"eps": (0,)}


def softmax_backward(grad: Value, output: Value) -> Value:
    return output * (grad - total(grad * output))


@differentiated_by(lambda grad, input: softmax_backward(grad, _shares(input)), of_rows=True)
def _shares(input: Value) -> Value:
    weight = raised_decay(input - reduce(Combiner.LARGEST, input))
    return weight * (1 / total(weight))


@row_operator(Gives.SAME, Bound(10, 1.5, "the result times 1 + (amax(input) - input) / 8"), accepts=FLOATS)
def softmax(input: Value, dim: int, dtype: DType | None = None) -> Value:
    """`exp(input) / sum(exp(input))` along `dim`. A row of -inf, or one with NaN or +inf, gives NaN."""
    return _shares(input)


@row_operator(Gives.SAME, Bound(6, 1.5, "the larger of 1 and |result|"), accepts=FLOATS)
def log_softmax(input: Value, dim: int, dtype: DType | None = None) -> Value:
    """The logarithm of `softmax`, which stays right where that underflows."""
    distance = input - reduce(Combiner.LARGEST, input)
    return distance - f.log(total(f.exp(distance)))


def _inverse_root(squares: Value, factor: Value, eps: Value) -> Value:
    return 1 / sqrt(squares / length() + times(times(eps, factor), factor))


def _deviation(input: Value, eps: Value) -> tuple[Moments, Value, Value]:
    """The moments, and two numbers whose product is `1 / sqrt(var + eps)`."""
    moments = moments_of(input, _GROWTH, eps)
    # Where `eps` is all that there is, it must not be scaled away.
    factor = moments.factor if moments.factor.number == 1 else select(moments.spread == 0, 1, moments.factor)
    return moments, _inverse_root(moments.spread, factor, eps), factor


def inverse_deviation(input: Value, eps: Value) -> Value:
    """`1 / sqrt(var + eps)`, in float64."""
    return times(*_deviation(input, eps)[1:])


def inverse_rms(input: Value, eps: Value) -> Value:
    """`1 / sqrt(mean(input ** 2) + eps)`, in float64."""
    squares, factor = squares_of(input, eps)
    return times(_inverse_root(squares, factor, eps), factor)


def _of_standardized(grad: Value, input: Value, eps: Value) -> Value:
    output = standardized(input, eps)
    return (grad - average(grad) - output * average(grad * output)) * cast(inverse_deviation(input, eps), input.dtype)


@differentiated_by(_of_standardized, of_rows=True)
def standardized(input: Value, eps: Value) -> Value:
    (factor, near, remainder, _), scale, _ = _deviation(input, eps)
    if input.dtype is FLOAT64 or eps.number == 0:  # without eps, the scale may be beyond float32
        distance = times(cast(input, FLOAT64), factor) - cast(near, FLOAT64)
        return cast(fma(distance, scale, -remainder * scale), input.dtype)
    # A quarter of the distance cannot overflow, and four times the scale is a normal number.
    return fma(fma(input, 0.25, near * -0.25), cast(scale * 4, input.dtype), cast(-remainder * scale, input.dtype))


def _of_scaled_by_rms(grad: Value, input: Value, eps: Value) -> Value:
    output = scaled_by_rms(input, eps)
    return (grad - output * average(grad * output)) * cast(inverse_rms(input, eps), input.dtype)


@differentiated_by(_of_scaled_by_rms, of_rows=True)
def scaled_by_rms(input: Value, eps: Value) -> Value:
    squares, factor = squares_of(input, eps)
    scale = _inverse_root(squares, factor, eps)
    if input.dtype is FLOAT64:  # a small element of a large row would not survive the factor
        return input * at_least(factor, 1) * (scale * at_most(factor, 1))
    return cast(cast(input, FLOAT64) * scale, input.dtype) if eps.number == 0 else input * cast(scale, input.dtype)


def affine(value: Value, weight: Value | None, bias: Value | None) -> Value:
    if weight is None:
        return value if bias is None else value + bias
    return value * weight if bias is None else fma(value, weight, bias)


@row_operator(Gives.SAME, Bound(6, 6.25, "|result - bias| + |weight| + |bias|"), accepts=FLOATS, special=WITHOUT_EPS)
def layer_norm(
    input: Value,
    normalized_shape: Lengths,
    weight: Value | None = None,
    bias: Value | None = None,
    eps: Tolerance = 1e-5,
) -> Value:
    """`(input - mean) / sqrt(var + eps) * weight + bias`, over the last axes, whose lengths are `normalized_shape`."""
    return affine(standardized(input, eps), weight, bias)


@row_operator(Gives.SAME, Bound(7, 0.5, "the result"), accepts=FLOATS, special=WITHOUT_EPS)
def rms_norm(input: Value, normalized_shape: Lengths, weight: Value | None = None, eps: Tolerance = None) -> Value:
    """`input / sqrt(mean(input ** 2) + eps) * weight`, over the last axes, whose lengths are `normalized_shape`.

    By default `eps` is 2^-23, or 2^-52 in float64.
    """
    eps = constant(2.0**-input.dtype.fraction_bits, FLOAT64) if eps is None else eps
    return affine(scaled_by_rms(input, eps), weight, None)
