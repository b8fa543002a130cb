"""Calls on Dask arrays: checked now, and computed block by block when Dask is asked to."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from uncann.api.calls import Outline
from uncann.api.dispatch import Dispatcher
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine import layout
from uncann.engine.frozen import Frozen
from uncann.engine.operands import Operand
from uncann.engine.views import View
from uncann.interop import kinds
from uncann.interop.arrays import to_numpy_dtype
from uncann.ir.graph import Graph


def _describe(name: str, argument: Any) -> Operand | None:
    if not isinstance(argument, da.Array):
        if not isinstance(argument, np.ndarray | np.generic | int | float | list | tuple):
            raise UncannTypeError(f"{name!r} is of type {type(argument).__name__}; beside a Dask array, use NumPy's")
        return None
    # Its empty example block shows the dtype, and whether the blocks are masked or not NumPy's at all.
    example = argument._meta
    if not isinstance(example, np.ndarray | np.generic):
        raise UncannTypeError(f"{name!r} has blocks of type {type(example).__name__}; allowed: NumPy arrays")
    dtype = kinds.library_of(name, example).read(name, example).dtype
    return Operand(name, dtype, argument.shape, (0,) * argument.ndim, 0, None)


def _lined_up(array: Any, view: View) -> Any:
    followed = [axis % array.ndim for axis in view.axes if axis is not None]
    dropped = [axis for axis in range(array.ndim) if axis not in followed]
    index = (*[0] * len(dropped), *(None if axis is None else slice(None) for axis in view.axes))
    return da.broadcast_to(array.transpose(*dropped, *followed)[index] if array.ndim else array, view.shape)


@functools.lru_cache(maxsize=256)
def _function_for(name: str, graph: Graph) -> ArrayFunction:
    return Dispatcher(Frozen(name, graph)).array_function


@dataclass(frozen=True)
class _Task:
    """It holds the graph and not the function, whose body might read other values later, or on a worker."""

    name: str
    graph: Graph
    scalars: list[Any]  # one for each input, or None where it comes in blocks

    def __call__(self, *blocks: Any) -> Any:
        left = map(np.asanyarray, blocks)
        results = _function_for(self.name, self.graph)(*(next(left) if each is None else each for each in self.scalars))
        return results if len(results) > 1 else results[0]


def apply(dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
    if out is not None:
        raise UncannTypeError("'out' cannot be used with Dask arrays, which are computed later; use dask.array.store")
    dispatcher, given, _ = dispatcher.resolve(given, _describe)
    outline = Outline(dispatcher.function, given, _describe)
    if outline.rows is not None:
        raise UncannTypeError("a Dask array cannot be reduced")
    # A length is NaN until Dask has computed it.
    layout.broadcast_shape(
        [each._replace(shape=tuple(n if n == n else 1 for n in each.shape)) for each in outline.inputs]
    )
    scalars, arrays = list[Any](), []
    for at, (position, operand) in enumerate(zip(outline.arguments.positions, outline.inputs, strict=True)):
        if isinstance(given[position], da.Array) or operand.shape:
            array = da.asarray(given[position])
            arrays.append(_lined_up(array, outline.views[at]) if at in outline.views else array)
            scalars.append(None)
        else:
            scalars.append(np.array(given[position], to_numpy_dtype(operand.dtype)))

    trace, name, rank = outline.trace, dispatcher.function.name, max(array.ndim for array in arrays)
    indexed = [each for array in arrays for each in (array, tuple(range(rank - array.ndim, rank)))]
    task = _Task(name, trace.graph_for(trace.dtypes), scalars)
    examples = [np.empty((0,) * rank, to_numpy_dtype(dtype)) for dtype in trace.dtypes]
    try:
        whole = da.blockwise(task, tuple(range(rank)), *indexed, meta=examples[0], token=name)
    except ValueError as error:
        raise UncannValueError(f"Dask cannot line the blocks up: {error}") from error
    if len(examples) == 1:
        return outline.pack([whole])
    # Each block of `whole` is a tuple, so one pass makes all the results.
    return tuple(whole.map_blocks(operator.getitem, at, meta=example) for at, example in enumerate(examples))
