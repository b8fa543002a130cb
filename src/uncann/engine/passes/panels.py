"""A matrix product through NumPy's BLAS. What that cannot read or write as it is goes through panels, by our loops."""

import contextlib
import ctypes
import itertools
import math
from collections.abc import Callable, Sequence
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.backends._launcher import Launch, address_of, empty
from uncann.backends.cpu import blas
from uncann.base.sizes import align_up
from uncann.engine.layout import broadcast_shape, dense_strides
from uncann.engine.loops import Loop
from uncann.engine.operands import Operand, Shape
from uncann.engine.passes.factors import Formula, Product

PANEL = 1 << 20  # elements. BLAS packs each panel again, which only long sides repay.
_SMALL_PANEL = 1 << 17  # which holds a batch of small matrices, and stays in the second cache
_DEEPEST = 4096
_LINE = 64
# Multiplications in one matrix product. Below these BLAS takes one thread itself, and above them more threads pay.
_ON_ONE_THREAD = range(1 << 13, 1 << 25)


class _Matrices(NamedTuple):
    """One of the three in a block."""

    array_at: Callable[[int], NDArray[Any]]
    loop: Launch | None  # between its operands and its panel
    size: int  # of the panel, in bytes


def _array_maker(dtype: str, shape: Shape, strides: Shape, operand: Operand) -> Callable[[int], NDArray[Any]]:
    low, high = operand._replace(address=0).bounds
    memory_at: Callable[[int], Any] = (ctypes.c_char * (high - low)).from_address
    element = np.dtype(dtype)
    return lambda address: np.ndarray(shape, element, memory_at(address + low), -low, strides)


def _cut(operand: Operand, block: Shape) -> Operand:
    return operand._replace(shape=tuple(map(min, operand.shape, block)))


def _evenly(length: int, most: int) -> int:
    return -(-length // -(-length // max(most, 1)))


class Panels:
    def __init__(self, product: Product) -> None:
        self._product, self._down = product, len(product.shape) - product.depth - 2
        self._converts = [not product.is_ready(each) for each in (product.left, product.right)]
        self._converts.append(not product.is_stored_as_summed)
        self._groups = [product.left.operands, product.right.operands, [*product.after.operands, product.out]]
        self._axes = [
            [(start, min(step, length - start)) for start in range(0, length, step)]
            for length, step in zip(product.shape, self._block(), strict=True)
        ]
        shapes = itertools.product(*({length for _, length in axis} for axis in self._axes))
        self._blocks = {shape: [self._matrices(at, shape) for at in range(3)] for shape in shapes}
        sizes = (align_up(max(each[at].size for each in self._blocks.values()), _LINE) for at in range(3))
        self._offsets = [0, *itertools.accumulate(sizes)]
        self._is_small = math.prod(max(self._blocks)[self._down :]) in _ON_ONE_THREAD
        self._in_place: list[tuple[Callable[[int], NDArray[Any]], int]] = []
        if not any(self._converts):
            pairs = zip(self._blocks[product.shape], self._groups, strict=True)
            self._in_place = [(each.array_at, group[-1].address) for each, group in pairs]

    def _block(self) -> Shape:
        if not any(self._converts):
            return self._product.shape
        *batch, rows, columns = self._product.shape[: self._down + 2]
        deep, *group = self._product.shape[self._down + 2 :]
        deep = _evenly(deep, _DEEPEST // math.prod(group))
        depth = deep * math.prod(group)
        rows = _evenly(rows, PANEL // max(depth, min(columns, math.isqrt(PANEL))))
        columns = _evenly(columns, PANEL // max(depth, rows))
        room = _SMALL_PANEL // max(rows * depth, columns * depth, rows * columns)
        for axis in reversed(range(len(batch))):
            batch[axis] = _evenly(batch[axis], room)
            room //= batch[axis]
        return (*batch, rows, columns, deep, *group)

    def _matrices(self, which: int, block: Shape) -> _Matrices:
        product, down, loop = self._product, self._down, None
        dtype, operands = product.summed_in, [_cut(each, block) for each in self._groups[which]]
        matrix = operands[-1]
        if self._converts[which]:
            shape = broadcast_shape(operands)
            # In the order of its source, which BLAS takes either way round.
            order, source = list(range(len(shape))), operands[-1 if which == 2 else 0]
            first, second = ((down, down + 2), (down + 1, down + 2), (down, down + 1))[which]
            if 0 < abs(source.strides[first]) < abs(source.strides[second]):
                order.append(order.pop(first))
            steps = dense_strides(tuple(shape[axis] for axis in order), dtype.size)
            matrix = Operand("", dtype, shape, tuple(steps[order.index(axis)] for axis in range(len(shape))), 0, None)
            if which == 2:
                loop = Loop(product.after.graph(product.out.dtype, dtype), [matrix, *operands]).compile()
            else:
                factor: Formula = product.right if which else product.left
                loop = Loop(factor.graph(dtype), [*operands, matrix]).compile()
        rows, columns = zip(matrix.shape[down : down + 2], matrix.strides[down : down + 2], strict=True)
        deep = math.prod(matrix.shape[down + 2 :]), matrix.strides[-1]
        lengths, strides = zip(*((rows, deep), (deep, columns), (rows, columns))[which], strict=True)
        array_at = _array_maker(
            dtype.name, (*matrix.shape[:down], *lengths), (*matrix.strides[:down], *strides), matrix
        )
        return _Matrices(array_at, loop, 0 if loop is None else matrix.size * dtype.size)

    def run(self, addresses: tuple[int, ...], /) -> None:
        with np.errstate(all="ignore"):
            if self._in_place:
                np.matmul(*[array_at(addresses[at]) for array_at, at in self._in_place])
            else:
                with blas.one_thread() if self._is_small else contextlib.nullcontext():
                    self._run_blocks(addresses)

    def _run_blocks(self, addresses: Sequence[int]) -> None:
        scratch = empty(np.dtype(np.uint8), (self._offsets[-1] + _LINE,), (1,))
        panels = [align_up(address_of(scratch), _LINE) + offset for offset in self._offsets]
        held: list[object] = [None, None]
        deep = self._down + 2
        for block in itertools.product(*self._axes):
            starts, shape = zip(*block, strict=True)
            parts, arrays = self._blocks[shape], []
            for which, (array_at, loop, _) in enumerate(parts):
                places = [addresses[each.address] + sum(map(mul, starts, each.strides)) for each in self._groups[which]]
                if which < 2 and loop is not None and held[which] != (places, loop):
                    loop.run((*places, panels[which]))
                    held[which] = places, loop
                arrays.append(array_at(places[-1] if loop is None else panels[which]))
            left, right, sums = arrays
            if starts[deep]:
                sums += np.matmul(left, right)
            else:
                np.matmul(left, right, sums)
            if loop is not None and starts[deep] + shape[deep] == self._product.shape[deep]:
                loop.run((panels[2], *places))
