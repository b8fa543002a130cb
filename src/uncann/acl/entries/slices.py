"""Axes and views of an entry point's operands."""

from uncann.base.dtypes import UNSIGNED_OF_SIZE
from uncann.engine.frames import axes_named
from uncann.engine.operands import Operand, Shape


def axis_of(operand: Operand, dim: int) -> int:
    """Counted from the left. An operand with no axes takes 0 and -1, for the axis that `with_an_axis` gives it."""
    shape = operand.shape or (1,)
    axes_named(shape, (dim,))
    return dim % len(shape)


def with_an_axis(operand: Operand) -> Operand:
    return operand if operand.shape else operand._replace(shape=(1,), strides=(0,))


def replaced(shape: Shape, axis: int, *lengths: int) -> Shape:
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def as_bits(operand: Operand) -> Operand:
    return operand._replace(dtype=UNSIGNED_OF_SIZE[operand.dtype.size])
