"""Views of an entry point's operands along one axis."""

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


def narrowed(operand: Operand, axis: int, start: int, count: int, step: int = 1) -> Operand:
    stride = operand.strides[axis]
    return operand._replace(
        shape=replaced(operand.shape, axis, count),
        strides=replaced(operand.strides, axis, stride * step if count > 1 else stride),
        address=operand.address + start * stride,
    )


def split(operand: Operand, axis: int, outer: int, inner: int) -> Operand:
    """With two axes in place of one, whose length is their product."""
    stride = operand.strides[axis]
    shape, strides = (
        replaced(operand.shape, axis, outer, inner),
        replaced(operand.strides, axis, stride * inner, stride),
    )
    return operand._replace(shape=shape, strides=strides)


def as_bits(operand: Operand) -> Operand:
    return operand._replace(dtype=UNSIGNED_OF_SIZE[operand.dtype.size])
