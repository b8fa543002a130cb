"""What the smooth activations share: exp(-|u|) of an argument in twice the precision.

A rounded u would not do. Its error is multiplied by |u| in the exponential, which is up to 100 ULP in float32's tail.
"""

from uncann.base.dtypes import FLOAT32, FLOAT64
from uncann.ir.functions import exp_times
from uncann.ir.pairs import Pair
from uncann.ir.values import Value, cast, constant, rare, select

# Below these, the exponential is so small that a product with it may lose digits.
TAIL = {FLOAT32: -80.0, FLOAT64: -700.0}


def wide(value: Value) -> Value:
    """For a formula with too many roundings to hold float32's bound. float64's bound is twice as loose."""
    return cast(value, FLOAT64)


def exact(value: Value) -> Pair:
    return Pair(value, constant(0, value.dtype))


def product(value: Value, factor: Value) -> Pair:
    """Of a value and a float64."""
    return Pair.of(factor, value.dtype).scaled(value)


def folded(u: Pair) -> Pair:
    """-|u|."""
    return Pair(-abs(u.high), u.low if u.low.number == 0 else select(u.high < 0, u.low, -u.low))


def with_tail(usual: Value, u: Pair, grad: Value, factor: Value) -> Value:
    """`usual`, but `grad * factor * exp(u)` where u is far below 0."""
    dtype = grad.dtype
    tail = exp_times(wide(u.high), wide(u.low), wide(grad), wide(factor))
    return rare(u.high < TAIL[dtype], cast(tail, dtype), cast(usual, dtype))
