"""Entry points that pick elements by their indices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import Misuse
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.slices import as_bits, axis_of, replaced, with_an_axis
from uncann.acl.entries.steps import Caution, Part, Steps, require_rank, require_shape
from uncann.acl.written import Mask
from uncann.base.dtypes import BOOL, INT32, INT64
from uncann.base.errors import UncannValueError
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand, Shape
from uncann.ops.registry import NOT_310B, UP_TO_FLOAT32, USUAL

Array = NDArray[Any]
Key = tuple[Any, ...]  # what NumPy indexes an array with


def _indexed(calls: str, index: str = "index", **rules: Any) -> Aclnn:
    return Aclnn(calls, USUAL, mixed_dtypes=False, own_dtypes=((index, (INT32, INT64)),), **rules)


def in_range(name: str, indices: Array, length: int, lowest: int = 0) -> Array:
    ends = [indices.min(), indices.max()] if indices.size > 16 else indices.ravel().tolist()  # which is quicker
    if ends and not (lowest <= int(min(ends)) and int(max(ends)) < length):
        wide = indices.astype(np.int64).ravel()
        allowed = f"{lowest} to {length - 1}" if length else "no index, since the axis is empty"
        raise Misuse(
            Rule.OUT_OF_BOUNDS, f"{name!r} holds {wide[(wide < lowest) | (wide >= length)][0]}; allowed: {allowed}"
        )
    return indices


def _along(table: Operand, axis: int, name: str, *, from_the_end: bool = False) -> Callable[[Array], Key]:
    length, whole = table.shape[axis], (slice(None),) * axis
    return lambda indices: (*whole, in_range(name, indices, length, -length if from_the_end else 0))


def _flags(shape: Shape, key: Key) -> Mask:
    flags = np.zeros(shape, np.bool_)
    flags[key] = True
    return flags


def _gather(steps: Steps, table: Operand, axis: int, index: Operand, out: Operand, from_the_end: bool = False) -> None:
    require_shape(out, replaced(table.shape, axis, *index.shape))
    key = _along(table, axis, index.name, from_the_end=from_the_end)

    def take(source: Array, indices: Array, result: Array) -> None:
        places = key(indices)
        if source.flags.carray:  # `take` needs no temporary, but would copy the whole of any other table
            np.take(source, indices, axis, result, "wrap")
        else:
            result[...] = source[places]

    picked = Part(as_bits(table), lambda indices: _flags(table.shape, key(indices)), [index])
    steps.call(take, [picked, index], [as_bits(out)])


@entry(_indexed("GatherV2(self, int64 dim, index)"))
def gather_v2(steps: Steps, self: Operand, dim: int, index: Operand, out: Operand) -> None:
    """`numpy.take(self, index, dim)`. A negative index counts from the end."""
    _gather(steps, with_an_axis(self), axis_of(self, dim), index, out, from_the_end=True)


@entry(_indexed("IndexSelect(self, int64 dim, index)"))
def index_select(steps: Steps, self: Operand, dim: int, index: Operand, out: Operand) -> None:
    """`torch.index_select(self, dim, index)`."""
    require_rank(index, 0, 1)
    _gather(steps, with_an_axis(self), axis_of(self, dim), with_an_axis(index), with_an_axis(out))


@entry(_indexed("Embedding(weight, indices, const_out out)", "indices"))
def embedding(steps: Steps, weight: Operand, indices: Operand, out: Operand) -> None:
    """`weight[indices]`."""
    require_rank(weight, 2, 2)
    _gather(steps, weight, 0, indices, out)


@entry(_indexed("Gather(self, int64 dim, index)", is_assumed=True))
def gather(steps: Steps, self: Operand, dim: int, index: Operand, out: Operand) -> None:
    """`torch.gather(self, dim, index)`."""
    require_shape(out, index.shape)
    axis, table, index = axis_of(self, dim), with_an_axis(self), with_an_axis(index)
    if not index.size:
        return
    require_rank(index, len(table.shape), len(table.shape))
    limits = replaced(table.shape, axis, index.shape[axis])
    if any(length > limit for length, limit in zip(index.shape, limits, strict=True)):
        raise UncannValueError(f"'index' has shape {index.shape}; allowed: at most {limits}, to fit 'self'")

    def key(indices: Array) -> Key:
        grid = np.indices(index.shape, sparse=True)
        return *grid[:axis], in_range("index", indices, table.shape[axis]), *grid[axis + 1 :]

    def take(source: Array, indices: Array, result: Array) -> None:
        result[...] = source[key(indices)]

    picked = Part(as_bits(table), lambda indices: _flags(table.shape, key(indices)), [index])
    steps.call(take, [picked, index], [as_bits(with_an_axis(out))])


def _scatter(
    steps: Steps,
    self: Operand,
    key: Callable[..., Key],
    indices: Sequence[Operand],
    source: Operand,
    out: Operand,
    combine: np.ufunc | None = None,
) -> None:
    """`self`, with `source` put or combined at `key(*indices)`. In place, nothing else is read or written."""
    require_shape(out, self.shape)
    is_in_place, self, out = self is out, with_an_axis(self), with_an_axis(out)
    if combine is None:
        self, source, out = as_bits(self), as_bits(source), as_bits(out)

    def chosen(*given: Array) -> Mask:
        return _flags(self.shape, key(*given))

    def update(before: Array, values: Array, *others: Array) -> None:
        *given, result = others
        places = key(*given)
        if not is_in_place:
            result[...] = before
        if combine is not None:
            combine.at(result, places, values)
            return
        result[places] = values
        if given and given[0].size > 1 and (result[places] != values).any():
            message = f"{indices[0].name!r} names a place twice, for different values; on a card either may be kept"
            raise Caution(Rule.ALIASING, message)

    if is_in_place:
        read = Part(self, lambda: np.zeros((), np.bool_)) if combine is None else Part(self, chosen, indices)
        steps.call(update, [read, source, *indices], [Part(out, chosen, indices)])
    else:
        kept = Part(self, lambda *given: ~chosen(*given), indices) if combine is None else self
        steps.call(update, [kept, source, *indices], [out])


@entry(_indexed("[Inplace]IndexCopy(self, int64 dim, index, source)", families=NOT_310B))
def index_copy(steps: Steps, self: Operand, dim: int, index: Operand, source: Operand, out: Operand) -> None:
    """`torch.index_copy(self, dim, index, source)`."""
    require_rank(index, 0, 1)
    table, axis, source = with_an_axis(self), axis_of(self, dim), with_an_axis(source)
    require_shape(source, replaced(table.shape, axis, index.size))
    _scatter(steps, self, _along(table, axis, index.name), [with_an_axis(index)], source, out)


@entry(
    Aclnn(
        "[Inplace]IndexFillTensor(self, int64 dim, axes index, scalar value)",
        (*UP_TO_FLOAT32, INT32, INT64, BOOL),
        mixed_dtypes=False,
    )
)
def index_fill_tensor(steps: Steps, self: Operand, dim: int, index: Shape, value: Operand, out: Operand) -> None:
    """`torch.index_fill(self, dim, index, value)`."""
    axis = axis_of(self, dim)
    length = with_an_axis(self).shape[axis]
    for each in index:
        if not -length <= each < length:
            raise UncannValueError(f"'index' holds {each}; allowed: {-length} to {length - 1}")
    converted = steps.temporary(self.dtype, ())
    if self.size:
        steps.copy(value, converted)
    key = (*(slice(None),) * axis, np.array(index, np.int64))
    _scatter(steps, self, lambda: key, [], converted, out)


@entry(_indexed("[Inplace]Scatter(self, int64 dim, index, src, int64 reduce)"))
def scatter(steps: Steps, self: Operand, dim: int, index: Operand, src: Operand, reduce: int, out: Operand) -> None:
    """`torch.scatter(self, dim, index, src)`. `reduce` is 0 to replace, 1 to add and 2 to multiply."""
    if not 0 <= reduce <= 2:
        raise UncannValueError(f"'reduce' is {reduce}; allowed: 0 to 2")
    shape, axis, index, src = with_an_axis(self).shape, axis_of(self, dim), with_an_axis(index), with_an_axis(src)
    for each in (index, src):
        require_rank(each, len(shape), len(shape))
    limits = tuple(map(min, src.shape, replaced(shape, axis, src.shape[axis])))
    if any(length > limit for length, limit in zip(index.shape, limits, strict=True)):
        raise UncannValueError(
            f"'index' has shape {index.shape}; allowed: at most {limits}, to fit 'src' and {self.name!r}"
        )

    def key(indices: Array) -> Key:
        grid = np.indices(index.shape, sparse=True)
        return (*grid[:axis], in_range(index.name, indices, shape[axis]), *grid[axis + 1 :])

    _scatter(steps, self, key, [index], src._replace(shape=index.shape), out, (None, np.add, np.multiply)[reduce])
