"""Calls on Dask arrays: checked now, and computed block by block when Dask is asked to."""

import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from uncann.api.calls import Outline
from uncann.api.dask.blocks import mapped
from uncann.api.dask.long_rows import in_pieces
from uncann.api.dispatch import Dispatcher
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine import layout
from uncann.engine.frames import Extent, Rows, row_shape
from uncann.engine.operands import Operand
from uncann.engine.views import View
from uncann.interop import kinds
from uncann.interop.arrays import to_numpy_dtype
from uncann.ir.graph import Graph


def describe(name: str, argument: Any) -> Operand | None:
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


def _over_rows(name: str, graph: Graph, inputs: Sequence[Any], rows: Rows) -> list[Any]:
    arrays = [each for each in inputs if isinstance(each, da.Array)]
    rank = max(each.ndim for each in arrays)
    if not all(math.isfinite(math.prod(row_shape(each.shape, rows.axes))) for each in arrays):
        raise UncannValueError("the rows' length is not known, and it decides the bits; call compute_chunk_sizes first")
    # Never computed: it shows how Dask lines the blocks up.
    (whole, *_) = mapped(name, graph, inputs)
    row = math.prod(row_shape(whole.shape, rows.axes)) * max(each.dtype.itemsize for each in arrays)
    limit, is_whole = (
        parse_bytes(dask.config.get("array.chunk-size")),
        all(whole.numblocks[at] == 1 for at in rows.axes),
    )
    kept = Rows(rows.axes, tuple(Extent.ROWS if each is Extent.SQUEEZED else each for each in rows.extents))
    if is_whole:
        results = mapped(name, graph, inputs, kept)
    elif row > limit and whole.size != 0:
        if math.isnan(whole.size):
            raise UncannValueError("the rows are long, and their number is not known; call compute_chunk_sizes first")
        results = in_pieces(name, graph, inputs, kept, whole)
    else:
        wanted: dict[int, Any] = {}
        room = limit // max(row, 1)  # rows in a block
        for axis in reversed(range(-rank, 0)):
            if axis in rows.axes:
                wanted[axis] = -1
            elif (widest := whole.chunksize[axis]) > 0:  # and known
                wanted |= {axis: max(room, 1)} if widest > room else {}
                room //= widest
        results = mapped(name, graph, [_rechunked(each, wanted) for each in inputs], kept)
    index = tuple(0 if axis in rows.axes else slice(None) for axis in range(-rank, 0))
    return [each[index] if how is Extent.SQUEEZED else each for each, how in zip(results, rows.extents, strict=True)]


def _rechunked(array: Any, wanted: dict[int, Any]) -> Any:
    own = {axis + array.ndim: size for axis, size in wanted.items() if axis + array.ndim >= 0}
    return array.rechunk(own) if own else array


def apply(dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
    if out is not None:
        raise UncannTypeError("'out' cannot be used with Dask arrays, which are computed later; use dask.array.store")
    dispatcher, given, _ = dispatcher.resolve(given, describe)
    outline = Outline(dispatcher.function, given, describe)
    # A length is NaN until Dask has computed it.
    layout.broadcast_shape(
        [each._replace(shape=tuple(n if n == n else 1 for n in each.shape)) for each in outline.inputs]
    )
    inputs = []
    for at, (position, operand) in enumerate(zip(outline.arguments.positions, outline.inputs, strict=True)):
        if isinstance(given[position], da.Array) or operand.shape:
            array = da.asarray(given[position])
            inputs.append(_lined_up(array, outline.views[at]) if at in outline.views else array)
        else:
            inputs.append(np.array(given[position], to_numpy_dtype(operand.dtype)))
    name, graph, rows = dispatcher.function.name, outline.trace.graph_for(outline.trace.dtypes), outline.rows
    return outline.pack(mapped(name, graph, inputs) if rows is None else _over_rows(name, graph, inputs, rows))
