"""Rows that are too long for one block. The tree is that of ir/reductions.py, and so are the bits."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from uncann.api.dask.blocks import function_for, mapped
from uncann.backends.lowering import reached
from uncann.base.dtypes import DType
from uncann.engine.frames import Axes, Extent, Rows, per_row, row_shape
from uncann.interop.arrays import to_numpy_dtype
from uncann.ir.expansions.reductions import expand_reductions, running_step
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.reductions import CHUNK, Combiner, reduce
from uncann.ir.values import Op, Value


def in_pieces(name: str, graph: Graph, inputs: Sequence[Any], rows: Rows, whole: Any) -> list[Any]:
    """The results, with all their axes. `whole` has the shape and the chunks that the inputs broadcast to."""
    graph = expand_reductions(graph, length := math.prod(row_shape(whole.shape, rows.axes)))
    arrays = dict(enumerate(inputs))

    def computed(at: int, shape: Sequence[int]) -> Any:
        """A node that follows, element by element, from those in `arrays`."""
        nodes = sorted(reached(graph, [at], arrays, usual=False))
        values = {each: new_input(graph.nodes[each].dtype) for each in nodes if each in arrays}
        read = dict(values)
        for each in (each for each in nodes if each not in read):
            op, dtype, operands, attribute = graph.nodes[each]
            values[each] = Value(op, dtype, tuple(map(values.__getitem__, operands)), attribute)
        if at not in arrays:
            (found,) = mapped(name, capture(list(read.values()), [values[at]]), [arrays[each] for each in read])
        else:
            found = da.asarray(arrays[at])
        lengths = (1,) * (whole.ndim - found.ndim) + found.shape
        if lengths == tuple(shape):
            return found[(None,) * (whole.ndim - found.ndim)]
        own = ((1,),) * (whole.ndim - found.ndim) + found.chunks
        sides = zip(lengths, shape, own, whole.chunks, strict=True)
        return da.broadcast_to(found, shape, tuple(kept if has == wants else new for has, wants, kept, new in sides))

    for at, (op, dtype, operands, attribute) in enumerate(graph.nodes):
        if op is Op.LENGTH:
            arrays[at] = np.array(length, np.float64)
        elif op is Op.COLUMN:
            arrays[at] = _columns(whole, rows.axes).astype(to_numpy_dtype(dtype))
        elif op is Op.SCAN:
            arrays[at] = _scanned(computed(operands[0], whole.shape), dtype, *rows.axes)
        elif isinstance(attribute, Combiner):
            arrays[at] = _reduced(computed(operands[0], whole.shape), attribute, dtype, rows.axes)
    shapes = (whole.shape if each is Extent.ELEMENTS else per_row(whole.shape, rows.axes) for each in rows.extents)
    return list(map(computed, graph.outputs, shapes))


def _columns(whole: Any, axes: Axes) -> Any:
    found = 0
    for axis in axes:
        places = da.arange(whole.shape[axis], chunks=(whole.chunks[axis],), dtype=np.int64)
        found = found * whole.shape[axis] + places[(..., *[None] * (-axis - 1))]
    return found


def _flattened(array: Any, count: int) -> Any:
    """Its last axes as one, in blocks that are no larger than they were."""
    kept, lengths, room = array.ndim - count, array.shape[-count:], math.prod(array.chunksize[-count:])
    # A block is one run of the row if it has the later axes whole, and one index of the earlier ones.
    cut = next(at for at in range(count) if math.prod(lengths[at + 1 :]) <= room)
    steps = (*[1] * cut, room // math.prod(lengths[cut + 1 :]), *lengths[cut + 1 :])
    array = array.rechunk(dict(enumerate(steps, kept)))
    name, runs = f"flatten-{tokenize(array, count)}", list(np.ndindex(array.numblocks[kept:]))
    sizes = tuple(map(math.prod, itertools.product(*array.chunks[kept:])))
    tasks = {
        (name, *outer, at): (np.reshape, (array.name, *outer, *run), (*shape, sizes[at]))
        for outer, shape in zip(
            np.ndindex(array.numblocks[:kept]), itertools.product(*array.chunks[:kept]), strict=True
        )
        for at, run in enumerate(runs)
    }
    layers = HighLevelGraph.from_collections(name, tasks, [array])
    return da.Array(layers, name, (*array.chunks[:kept], sizes), meta=np.empty((0,) * (kept + 1), array.dtype))


def _one_level(block: Any, graph: Graph) -> Any:
    """A result for each chunk along the last axis."""
    fold, (count, rest) = (
        function_for("a reduction", graph, Rows((-1,), (Extent.ROWS,))),
        divmod(block.shape[-1], CHUNK),
    )
    (chunks,) = fold(block[..., : count * CHUNK].reshape(*block.shape[:-1], count, CHUNK))
    return np.concatenate([chunks[..., 0], *(fold(block[..., -rest:]) if rest else ())], -1)


def _reduced(terms: Any, combiner: Combiner, dtype: DType, axes: Axes) -> Any:
    graph = capture([term := new_input(dtype)], [reduce(combiner, term)])
    array = da.moveaxis(terms, axes, range(-len(axes), 0))
    array = _flattened(array, len(axes)) if len(axes) > 1 else array
    step, example = -(-array.chunksize[-1] // CHUNK) * CHUNK, np.empty((0,) * array.ndim, to_numpy_dtype(dtype))
    # Each edge between blocks moves to the nearest one between chunks.
    ends = {min(round(end / CHUNK) * CHUNK, array.shape[-1]) for end in itertools.accumulate(array.chunks[-1][:-1])}
    array = array.rechunk({array.ndim - 1: tuple(np.diff(sorted({0, *ends, array.shape[-1]})).tolist())})
    while True:
        chunks = (*array.chunks[:-1], tuple(-(-each // CHUNK) for each in array.chunks[-1]))
        array = array.map_blocks(
            functools.partial(_one_level, graph=graph), chunks=chunks, meta=example, token=combiner
        )
        if array.shape[-1] == 1:
            return da.moveaxis(array[(..., *[None] * (len(axes) - 1))], range(-len(axes), 0), axes)
        array = array.rechunk({array.ndim - 1: step})


def _scan_block(block: Any, before: Any, graph: Graph, axis: int) -> tuple[Any, list[Any]]:
    """The running sums, and the state after them. `before` is that pair for the previous block.

    Each part of the state is a plain running sum of terms that depend only on the earlier parts.
    """
    step, block = function_for("cumsum", graph), np.moveaxis(block, axis, -1)
    states: list[Any] = [np.zeros((), to_numpy_dtype(dtype)) for dtype in graph.inputs[1:]]
    after = []
    for at, zero in enumerate(states):
        carried = before[1][at] if before else np.zeros((*block.shape[:-1], 1), zero.dtype)
        with np.errstate(all="ignore"):
            sums = np.concatenate([carried, step(block, *states)[1 + at]], -1).cumsum(-1, zero.dtype)
        states[at] = sums[..., :-1]
        after.append(sums[..., -1:].copy())
    return np.moveaxis(step(block, *states)[0], -1, axis), after


def _first(pair: tuple[Any, Any]) -> Any:
    return pair[0]


def _scanned(terms: Any, dtype: DType, axis: int) -> Any:
    result, state, following = running_step(term := new_input(dtype))
    scan = functools.partial(_scan_block, graph=capture([term, *state], [result, *following]), axis=axis)
    name, tasks = f"cumsum-{tokenize(terms, axis)}", dict[Any, Any]()
    for index in np.ndindex(terms.numblocks):
        earlier = list(index)
        earlier[axis] -= 1
        tasks[f"{name}-state", *index] = (
            scan,
            (terms.name, *index),
            (f"{name}-state", *earlier) if index[axis] else None,
        )
        tasks[name, *index] = _first, (f"{name}-state", *index)
    layers = HighLevelGraph.from_collections(name, tasks, [terms])
    return da.Array(layers, name, terms.chunks, meta=np.empty((0,) * terms.ndim, to_numpy_dtype(dtype)))
