"""A matrix product, with a formula before it for each factor and one after it. It is planned from layouts alone."""

import itertools
import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from uncann.backends._launcher import address_of
from uncann.base.dtypes import DType
from uncann.engine.devices import refuse_gpu
from uncann.engine.layout import broadcast_shape, dense_strides
from uncann.engine.loops import Loop
from uncann.engine.operands import Operand
from uncann.engine.passes.factors import Formula, Product, lined_up
from uncann.engine.passes.panels import PANEL, Panels
from uncann.engine.passes.rows import RowLoop
from uncann.ir.graph import capture, new_input
from uncann.ir.reductions import total
from uncann.ir.simplify import simplify
from uncann.ir.values import Value, cast

_LINE = 64
_FEW_ROWS = 4  # whose sums fit in the registers together
_WORTH_BLAS = 1 << 10  # multiplications
_WORTH_BLAS_FOR_A_VECTOR = 1 << 14
_WORTH_CONVERTING = 16  # times that each element is read


class Runs(Protocol):
    def run(self, addresses: tuple[int, ...], /) -> None: ...


class Matmul:
    """`out[..., i, j] = after(the sum of left[..., i, :] * right[..., j, :], its own operands)`.

    So `right` is given transposed. The sum is taken in `summed_in`, over the factors' last `depth` axes. The operands
    of `after` broadcast to `out`, which overlaps no other operand. Floats may go to BLAS, and integers never do.
    """

    def __init__(
        self, left: Formula, right: Formula, after: Formula, out: Operand, summed_in: DType, depth: int = 1
    ) -> None:
        self.operands = [*left.operands, *right.operands, *after.operands, out]  # whose addresses a run takes
        refuse_gpu(self.operands)
        self._product = lined_up(left, right, after, out, summed_in, depth)
        self._runs: Runs | None = None

    def compile(self) -> Runs:
        """Only for an `out` that has elements."""
        if self._runs is None:
            self._runs = _planned(self._product)
        return self._runs


def _planned(product: Product) -> Runs:
    least = _WORTH_BLAS_FOR_A_VECTOR if 1 in (product.rows, product.columns) else _WORTH_BLAS
    if not product.summed_in.is_float or math.prod(product.shape) < least:
        return _sums(
            product, 1, [*product.left.operands, *product.right.operands, *product.after.operands, product.out]
        )
    narrow = product if product.rows <= product.columns else product.transposed()
    # Converting a panel for so few rows would cost more than the product.
    if narrow.rows <= _FEW_ROWS and not narrow.is_ready(narrow.right) and _is_read_in_order(narrow):
        return _FewRows(narrow)
    return Panels(product)


def _is_read_in_order(product: Product) -> bool:
    """Where the depth has several axes, the row engine can only go along it."""
    strides = product.right.operands[0].strides
    return product.depth == 1 or abs(strides[-product.depth - 1]) >= max(map(abs, strides[-product.depth :]))


def _sums(product: Product, lefts: int, operands: Sequence[Operand]) -> Runs:
    """One trip over `right` for several sums. `operands` are each sum's of `left`, those of `right`, each sum's of
    `after`, and the outputs."""
    inputs = [new_input(each.dtype) for each in operands[:-lefts]]
    unread = iter(inputs)

    def value_of(formula: Formula, *leading: Value) -> Value:
        return formula.body(*leading, *itertools.islice(unread, len(formula.operands)))

    *rows, right = [cast(value_of(each), product.summed_in) for each in [product.left] * lefts + [product.right]]
    results = [cast(value_of(product.after, total(row * right)), product.out.dtype) for row in rows]
    return RowLoop(simplify(capture(inputs, results)), operands, tuple(range(-product.depth, 0))).compile()


class _FewRows:
    """Each row of `left` is an operand of its own, so `right` is read and converted once."""

    def __init__(self, product: Product) -> None:
        self._sources, self._conversion = [each.address for each in product.left.operands], None
        shape, dtype = broadcast_shape(product.left.operands), product.summed_in
        is_worthwhile = product.columns >= _WORTH_CONVERTING and math.prod(shape) <= PANEL
        if is_worthwhile and not (
            product.is_ready(product.left) and product.left.operands[0].strides[-1] == dtype.size
        ):
            copy = Operand("", dtype, shape, dense_strides(shape, dtype.size), -1, None)  # its address comes last
            self._conversion = Loop(product.left.graph(dtype), [*product.left.operands, copy]).compile()
            self._size, product = copy.size * dtype.size, product._replace(left=Formula([copy]))
        axis = len(product.shape) - product.depth - 2

        def by_rows(operands: Sequence[Operand]) -> list[tuple[Operand, int]]:
            cut = [each._replace(shape=(*each.shape[:axis], 1, *each.shape[axis + 1 :])) for each in operands]
            return [(each, row * each.strides[axis]) for row in range(product.rows) for each in cut]

        placed = by_rows(product.left.operands) + [(each, 0) for each in product.right.operands]
        placed += by_rows(product.after.operands) + by_rows([product.out])
        self._places = [(each.address, offset) for each, offset in placed]
        self._launch = _sums(product, product.rows, [each for each, _ in placed])

    def run(self, addresses: tuple[int, ...], /) -> None:
        if self._conversion is not None:
            copy = np.empty(self._size + _LINE, np.uint8)
            addresses += (address_of(copy) + _LINE & -_LINE,)
            self._conversion.run((*[addresses[at] for at in self._sources], addresses[-1]))
        self._launch.run(tuple([addresses[at] + offset for at, offset in self._places]))
