"""Expressions that bring their own derivative, where that of their parts would be slow, rough or unlike PyTorch's."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from uncann.ir.values import Op, Value

# From the result's gradient and the operands, the gradients of the leading operands. The others get none.
Pullback: TypeAlias = Callable[..., Value | Sequence[Value]]


class Composite(NamedTuple):
    body: Callable[..., Value]
    pullback: Pullback


class RowComposite(Composite):
    """A function of a row whose Jacobian is symmetric, so that its pullback passes a tangent on too."""


def differentiated_by(
    pullback: Pullback, *, of_rows: bool = False
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Make a function of values one node of a trace. Its result has its first operand's dtype."""

    def decorate(body: Callable[..., Value]) -> Callable[..., Value]:
        definition = (RowComposite if of_rows else Composite)(body, pullback)

        @functools.wraps(body)
        def call(*operands: Value) -> Value:
            return Value(Op.COMPOSITE, operands[0].dtype, operands, definition)

        return call

    return decorate


detached = differentiated_by(lambda grad, value: ())(lambda value: value)
# Its second operand, which is a careful way to compute its first.
with_gradient_of = differentiated_by(lambda grad, plain, careful: grad)(lambda plain, careful: careful)
