"""A graph as one task for each block."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from uncann.api.dispatch import Dispatcher
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannValueError
from uncann.engine.frames import Extent, Rows
from uncann.engine.frozen import Frozen
from uncann.interop.arrays import to_numpy_dtype
from uncann.ir.graph import Graph


@functools.lru_cache(maxsize=256)
def function_for(name: str, graph: Graph, rows: Rows | None = None) -> ArrayFunction:
    return Dispatcher(Frozen(name, graph, rows)).array_function


@dataclass(frozen=True)
class _Task:
    """It holds the graph and not the function, whose body might read other values later, or on a worker."""

    name: str
    graph: Graph
    rows: Rows | None
    scalars: list[Any]  # one for each input, or None where it comes in blocks

    def __call__(self, *blocks: Any) -> Any:
        left, function = map(np.asanyarray, blocks), function_for(self.name, self.graph, self.rows)
        results = function(*(next(left) if each is None else each for each in self.scalars))
        return results if len(results) > 1 else results[0]


def mapped(name: str, graph: Graph, inputs: Sequence[Any], rows: Rows | None = None) -> list[Any]:
    """The inputs are Dask arrays, or NumPy's with no axes. With `rows`, each block must hold whole ones."""
    arrays = [each for each in inputs if isinstance(each, da.Array)]
    rank = max((array.ndim for array in arrays), default=0)
    indexed = [each for array in arrays for each in (array, tuple(range(rank - array.ndim, rank)))]
    task = _Task(name, graph, rows, [None if isinstance(each, da.Array) else each for each in inputs])
    examples = [np.empty((0,) * rank, to_numpy_dtype(dtype)) for dtype in graph.output_dtypes]
    try:
        whole = da.blockwise(task, tuple(range(rank)), *indexed, meta=examples[0], token=name)
    except ValueError as error:
        raise UncannValueError(f"Dask cannot line the blocks up: {error}") from error

    def result(at: int) -> Any:
        axes = rows.axes if rows and rows.extents[at] is Extent.ROWS else ()
        chunks = tuple((1,) if axis in axes else each for axis, each in enumerate(whole.chunks, -rank))
        if len(examples) == 1:
            return da.Array(whole.dask, whole.name, chunks, meta=examples[0])
        # Each block of `whole` is a tuple, so one pass makes all the results.
        return whole.map_blocks(operator.getitem, at, chunks=chunks, meta=examples[at])

    return list(map(result, range(len(examples))))
