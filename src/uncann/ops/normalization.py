"""Operators that scale each element by what its row comes to."""

from uncann.base.dtypes import FLOAT64, FLOATS, DType
from uncann.engine.roles import Lengths, Tolerance
from uncann.engine.row_operators import Bound, Gives
from uncann.ir import functions as f
from uncann.ir.composites import differentiated_by
from uncann.ir.expansions.exponential import raised_decay
from uncann.ir.reductions import Combiner, average, length, may_have_lost, reduce, total
from uncann.ir.values import Value, at_least, cast, constant, fma, rare, sqrt
from uncann.ops.registry import row_operator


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


def _inverse_root(squares: Value, eps: Value) -> Value:
    return 1 / sqrt(squares / length() + eps)


def _moments(input: Value) -> tuple[Value, Value, Value]:
    """A number near the mean; what remains of the mean; the squares about the mean, summed. The last two are float64.

    One pass does for most rows. A second is for those where the mean is large beside the spread, or a square is out
    of range.
    """
    whole, squares = cast(total(input), FLOAT64), total(input * input)
    mean = whole / length()
    spread = cast(squares, FLOAT64) - mean * whole
    is_rough = may_have_lost(squares) | (spread * 4.5 < cast(squares, FLOAT64))
    distance = cast(input, FLOAT64) - cast(near := cast(mean, input.dtype), FLOAT64)
    remainder = total(distance, is_rough) / length()
    careful = at_least(total(distance * distance, is_rough) - remainder * remainder * length(), 0)
    return near, rare(is_rough, remainder, 0), rare(is_rough, careful, spread)


def inverse_deviation(input: Value, eps: Value) -> Value:
    """`1 / sqrt(var + eps)`, in float64."""
    return _inverse_root(_moments(input)[2], eps)


def inverse_rms(input: Value, eps: Value) -> Value:
    """`1 / sqrt(mean(input ** 2) + eps)`, in float64."""
    return _inverse_root(reduce(Combiner.SQUARES, input), eps)


def _of_standardized(grad: Value, input: Value, eps: Value) -> Value:
    output = standardized(input, eps)
    return (grad - average(grad) - output * average(grad * output)) * cast(inverse_deviation(input, eps), input.dtype)


@differentiated_by(_of_standardized, of_rows=True)
def standardized(input: Value, eps: Value) -> Value:
    (near, remainder, _), scale = _moments(input), inverse_deviation(input, eps)
    return fma(input - near, cast(scale, input.dtype), cast(-remainder * scale, input.dtype))


def _of_scaled_by_rms(grad: Value, input: Value, eps: Value) -> Value:
    output = scaled_by_rms(input, eps)
    return (grad - output * average(grad * output)) * cast(inverse_rms(input, eps), input.dtype)


@differentiated_by(_of_scaled_by_rms, of_rows=True)
def scaled_by_rms(input: Value, eps: Value) -> Value:
    return input * cast(inverse_rms(input, eps), input.dtype)


def affine(value: Value, weight: Value | None, bias: Value | None) -> Value:
    if weight is None:
        return value if bias is None else value + bias
    return value * weight if bias is None else fma(value, weight, bias)


@row_operator(Gives.SAME, Bound(6, 6.25, "|result - bias| + |weight| + |bias|"), accepts=FLOATS)
def layer_norm(
    input: Value,
    normalized_shape: Lengths,
    weight: Value | None = None,
    bias: Value | None = None,
    eps: Tolerance = 1e-5,
) -> Value:
    """`(input - mean) / sqrt(var + eps) * weight + bias`, over the last axes, whose lengths are `normalized_shape`."""
    return affine(standardized(input, eps), weight, bias)


@row_operator(Gives.SAME, Bound(7, 0.5, "the result"), accepts=FLOATS)
def rms_norm(input: Value, normalized_shape: Lengths, weight: Value | None = None, eps: Tolerance = None) -> Value:
    """`input / sqrt(mean(input ** 2) + eps) * weight`, over the last axes, whose lengths are `normalized_shape`.

    By default `eps` is 2^-23, or 2^-52 in float64.
    """
    eps = constant(2.0**-input.dtype.fraction_bits, FLOAT64) if eps is None else eps
    return affine(scaled_by_rms(input, eps), weight, None)
