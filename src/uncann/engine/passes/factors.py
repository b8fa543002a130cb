"""The operands of a matrix product, on one list of axes: the batch, the rows, the columns and the depth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from uncann.base.dtypes import DType
from uncann.base.errors import UncannValueError
from uncann.engine.frames import unsqueezing
from uncann.engine.layout import broadcast_shape, broadcast_strides, joined
from uncann.engine.operands import Operand, Shape
from uncann.engine.views import permuted
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.simplify import simplify
from uncann.ir.values import Value, cast


def same(value: Value) -> Value:
    return value


class Formula(NamedTuple):
    operands: Sequence[Operand] = ()  # they broadcast against each other
    body: Callable[..., Value] = same  # of their elements, as they are stored

    def graph(self, result: DType, *leading: DType) -> Graph:
        inputs = [new_input(dtype) for dtype in (*leading, *(each.dtype for each in self.operands))]
        return simplify(capture(inputs, [cast(self.body(*inputs), result)]))


class Product(NamedTuple):
    """Every operand has all the axes. Its `address` is its position among the addresses of a run."""

    left: Formula
    right: Formula
    after: Formula
    out: Operand
    summed_in: DType
    shape: Shape
    depth: int  # how many axes are summed over

    @property
    def rows(self) -> int:
        return self.shape[-self.depth - 2]

    @property
    def columns(self) -> int:
        return self.shape[-self.depth - 1]

    def transposed(self) -> "Product":
        def swapped(numbers: Shape) -> Shape:
            at = -self.depth - 2
            return (*numbers[:at], numbers[at + 1], numbers[at], *numbers[at + 2 :])

        def turned(each: Operand) -> Operand:
            return each._replace(shape=swapped(each.shape), strides=swapped(each.strides))

        left, right, after = (Formula(list(map(turned, each)), body) for each, body in self[:3])
        return Product(right, left, after, turned(self.out), self.summed_in, swapped(self.shape), self.depth)

    def is_ready(self, factor: Formula) -> bool:
        """Whether BLAS can read it where it is."""
        (first, *others), graph = factor.operands, factor.graph(self.summed_in)
        return self.depth == 1 and not others and graph.outputs == (0,) and self._suits_blas(first)

    @property
    def is_stored_as_summed(self) -> bool:
        is_same = self.after.graph(self.out.dtype, self.summed_in).outputs == (0,)
        return is_same and self._suits_blas(self.out)

    def _suits_blas(self, matrix: Operand) -> bool:
        size, at = matrix.dtype.size, -self.depth - 2
        axes = sorted((step, n) for n, step in zip(matrix.shape[at:], matrix.strides[at:], strict=True) if n > 1)
        if matrix.byte_swapped or any(step <= 0 or step % size for step, _ in axes):
            return False
        return len(axes) < 2 or (axes[0][0] == size and axes[1][0] >= size * axes[0][1])


def lined_up(left: Formula, right: Formula, after: Formula, out: Operand, summed_in: DType, depth: int) -> Product:
    """Axes of the batch over which `right` repeats become rows, where the strides allow."""
    *batch, rows, columns = out.shape
    deep = broadcast_shape([each._replace(shape=each.shape[-depth:]) for each in (*left.operands, *right.operands)])
    of_left = [broadcast_strides(each, (*batch, rows, *deep)) for each in left.operands]
    of_right = [broadcast_strides(each, (*batch, columns, *deep)) for each in right.operands]
    strides = [
        *((*each[:-depth], 0, *each[-depth:]) for each in of_left),
        *((*each[: -depth - 1], 0, *each[-depth - 1 :]) for each in of_right),
        *((*broadcast_strides(each, out.shape), *[0] * depth) for each in (*after.operands, out)),
    ]
    axes = list(zip((*out.shape, *deep), zip(*strides, strict=True), strict=True))
    rights = slice(len(of_left), len(of_left) + len(of_right))
    outer = joined([axis for axis in axes[: -depth - 1] if axis[0] != 1])
    if not outer or any(outer[-1][1][rights]):
        outer.append((1, (0,) * len(strides)))
    shape, by_axis = zip(*outer, *axes[-depth - 1 :], strict=True)

    def placed(operands: Sequence[Operand], first: int, spans: Sequence[int]) -> list[Operand]:
        """They have the whole length on the axes in `spans`, even where they repeat."""
        found = []
        for at, each in enumerate(operands, first):
            steps = tuple(axis[at] for axis in by_axis)
            own = tuple(n if steps[axis] or axis in spans else 1 for axis, n in enumerate(shape, -len(shape)))
            found.append(each._replace(shape=own, strides=steps, address=at))
        return found

    down, across = -depth - 2, -depth - 1
    return Product(
        left._replace(operands=placed(left.operands, 0, [down, *range(-depth, 0)])),
        right._replace(operands=placed(right.operands, rights.start, [across, *range(-depth, 0)])),
        after._replace(operands=placed(after.operands, rights.stop, [])),
        placed([out], len(strides) - 1, [down, across])[0],
        summed_in,
        shape,
        depth,
    )


def product_shape(left: Operand, right: Operand) -> Shape:
    """As for `torch.matmul`: a vector is a row on the left and a column on the right, and that axis is dropped."""
    for each in (left, right):
        if not each.shape:
            raise UncannValueError(f"{each.name!r} has no axes; allowed: a vector, a matrix, or a batch of matrices")
    is_matrix = len(right.shape) > 1
    seen = f"{left.name!r} has shape {left.shape} and {right.name!r} has shape {right.shape}"
    if left.shape[-1] != (depth := right.shape[-1 - is_matrix]):
        raise UncannValueError(f"{seen}, so rows of {left.shape[-1]} elements meet columns of {depth}")
    try:
        batch = broadcast_shape([each._replace(shape=each.shape[:-2]) for each in (left, right)])
    except UncannValueError:
        raise UncannValueError(f"{seen}, whose batches do not broadcast") from None
    return (*batch, *left.shape[-2:-1], *(right.shape[-1:] if is_matrix else ()))


def as_matrices(left: Operand, right: Operand, out: Operand) -> tuple[Operand, Operand, Operand]:
    """From the operands of `torch.matmul` to those of a Matmul."""
    if len(right.shape) == 1:
        right, out = (unsqueezing(each.shape, (-1,)).of(each) for each in (right, out))
    if len(left.shape) == 1:
        left, out = (unsqueezing(each.shape, (-2,)).of(each) for each in (left, out))
    return left, permuted(right, (*range(-len(right.shape), -2), -1, -2)), out
