"""Broadcasting, and the order in which memory is walked."""

from collections.abc import Sequence

from uncann.backends.cpu.launches import Nest
from uncann.backends.cpu.memory import Access, step_of
from uncann.base.errors import UncannValueError
from uncann.engine.operands import Operand, Shape

# A row this short leaves most of a vector empty, so a long axis is worth taking even with a stride.
_SHORT_AXIS = 8
_LONG_AXIS = 32
_MOST_TRANSPOSED = 4
_FOLDED_BELOW, _FOLD_LENGTH, _FOLD_BYTES = 64, 2047, 16384


def broadcast_shape(operands: Sequence[Operand]) -> Shape:
    shape: Shape = ()
    for at, operand in enumerate(operands):
        merged = _broadcast(shape, operand.shape)
        if merged is None:
            rival = next(other for other in operands[:at] if _broadcast(other.shape, operand.shape) is None)
            raise UncannValueError(
                f"{rival.name!r} has shape {rival.shape} and {operand.name!r} has shape {operand.shape}, "
                "which do not broadcast; from the right, each pair of lengths must be equal or include a 1"
            )
        shape = merged
    return shape


def _broadcast(first: Shape, second: Shape) -> Shape | None:
    # Ranks first: comparing two symbolic lengths would tie a traced graph to the answer.
    if not first or (len(first) == len(second) and first == second):
        return second
    rank = max(len(first), len(second))
    pairs = list(zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second, strict=True))
    if any(1 not in (left, right) and left != right for left, right in pairs):
        return None
    return tuple(right if left == 1 else left for left, right in pairs)


def broadcast_strides(operand: Operand, shape: Shape) -> tuple[int, ...]:
    """The operand's stride along each axis of `shape`; 0 where it repeats."""
    own = [0 if length == 1 else stride for length, stride in zip(operand.shape, operand.strides, strict=True)]
    return (0,) * (len(shape) - len(own)) + tuple(own)


def dense_strides(shape: Shape, item_size: int, like: Sequence[Operand] = ()) -> tuple[int, ...]:
    """Strides without gaps. They follow the axis order that the full-size operands of `like` share."""
    if len(shape) == 1:
        return (item_size,)
    like = [operand for operand in like if len(operand.shape) == len(shape)]
    long_axes = [axis for axis, length in enumerate(shape) if length > 1]
    orders = {
        tuple(sorted(long_axes, key=lambda axis: -abs(operand.strides[axis])))
        for operand in like
        if len(long_axes) > 1 and operand.shape == shape and all(operand.strides[axis] for axis in long_axes)
    }
    order = list(range(len(shape)))
    if len(orders) == 1:
        for place, axis in zip(long_axes, orders.pop(), strict=True):
            order[place] = axis
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = item_size
        item_size *= max(shape[axis], 1)
    return tuple(strides)


def is_dense(operand: Operand) -> bool:
    """In row-major order, with no gaps, and in this machine's byte order."""
    step = operand.dtype.size
    for length, stride in zip(reversed(operand.shape), reversed(operand.strides), strict=True):
        if length > 1 and stride != step:
            return 0 in operand.shape
        step *= length
    return not operand.byte_swapped or not step


def merged(operands: Sequence[Operand], inputs: int) -> Nest:
    """The fewest loops that visit each element of the outputs, which follow the inputs, in the last one's order."""
    shape = operands[-1].shape
    by_axis = zip(*(broadcast_strides(operand, shape) for operand in operands), strict=True)
    axes = [(length, strides) for length, strides in zip(shape, by_axis, strict=True) if length != 1]
    if not axes:
        # As for a longer array, so that one element needs no kernel of its own.
        axes = [(1, tuple(each.dtype.size if each.shape or at >= inputs else 0 for at, each in enumerate(operands)))]
    axes.sort(key=lambda axis: -abs(axis[1][-1]))
    return _nest(joined(axes))


def joined(axes: Sequence[tuple[int, tuple[int, ...]]]) -> list[tuple[int, tuple[int, ...]]]:
    """Loops as a length and each operand's stride, outermost first. Neighbours become one where all strides allow."""
    kept = list(axes[:1])
    for length, strides in axes[1:]:
        outer_length, outer_strides = kept[-1]
        if all(outer == inner * length for outer, inner in zip(outer_strides, strides, strict=True)):
            kept[-1] = (outer_length * length, strides)
        else:
            kept.append((length, strides))
    return kept


def _nest(axes: Sequence[tuple[int, tuple[int, ...]]]) -> Nest:
    lengths, strides_by_axis = zip(*axes, strict=True)
    return Nest(lengths, tuple(zip(*strides_by_axis, strict=True)))


def arrange(nest: Nest, inputs: Sequence[Operand]) -> Nest:
    """The same loops in the order that suits a CPU's vectors and caches."""
    if len(nest.shape) < 2:
        return nest
    if fold := _fold(nest, inputs):
        return nest._replace(fold=fold)
    axes = list(zip(nest.shape, zip(*nest.strides, strict=True), strict=True))
    if axes[-1][0] < _SHORT_AXIS:
        long_axes = [at for at, (length, _) in enumerate(axes) if length >= _LONG_AXIS]
        if long_axes:
            axes.append(axes.pop(long_axes[-1]))
    if len(axes) > 2:
        _bring_crossing_axis_in(axes)
    if min((nest := _nest(axes)).shape[-2:]) < _SHORT_AXIS:
        return nest
    steps = zip(inputs, nest.strides, strict=False)
    transposed = [at for at, (each, own) in enumerate(steps) if own[-2] == each.dtype.size < abs(own[-1])]
    return nest._replace(transposed=tuple(transposed[:_MOST_TRANSPOSED]))


def _fold(nest: Nest, inputs: Sequence[Operand]) -> int:
    """How many rows to run as one, if they are short and only a broadcast row keeps them apart."""
    *_, rows, columns = nest.shape
    apart = [at for at, (*_, down, across) in enumerate(nest.strides) if down != across * columns]
    if columns >= _FOLDED_BELOW or rows < _LONG_AXIS or not apart or apart[-1] >= len(inputs):
        return 0
    if any(nest.strides[at][-2:] != (0, inputs[at].dtype.size) for at in apart):
        return 0
    row_bytes = columns * sum(inputs[at].dtype.size for at in apart)
    return min(_FOLD_BYTES // row_bytes, _FOLD_LENGTH // columns) // _LONG_AXIS * _LONG_AXIS


def _bring_crossing_axis_in(axes: list[tuple[int, tuple[int, ...]]]) -> None:
    """Make a transposed operand's own innermost axis the rows, so that a tile uses its whole cache lines."""
    for operand, inner in enumerate(axes[-1][1]):
        steps = [(abs(strides[operand]), at) for at, (_, strides) in enumerate(axes[:-1]) if strides[operand]]
        if steps and min(steps)[0] < abs(inner):
            axes.insert(-1, axes.pop(min(steps)[1]))
            return


def accesses(operands: Sequence[Operand], nest: Nest, inputs: int) -> tuple[Access, ...]:
    return tuple(
        Access(step_of(strides[-2 if at in nest.transposed else -1], each.dtype.size, at < inputs), each.byte_swapped)
        for at, (each, strides) in enumerate(zip(operands, nest.strides, strict=True))
    )
