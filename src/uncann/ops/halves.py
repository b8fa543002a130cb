"""What is done to the two halves of an axis."""

from uncann.ir.values import Value, fma


def turned(own: Value, other: Value, cos: Value, sin: Value) -> Value:
    return fma(own, cos, other * sin)
