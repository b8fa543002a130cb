"""Which axes make a row in a call, and which shape each result has.

A trace marks what is reduced with `along`, and a result that loses those axes with `squeezed`. The shapes of a call
then settle both. All the reductions of one function are over the same rows.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from uncann.base.errors import UncannValueError
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand, Shape
from uncann.engine.views import View, through, views_in
from uncann.ir.graph import Graph
from uncann.ir.reductions import Combiner, varying_nodes
from uncann.ir.values import Op, Value

Axes = tuple[int, ...]  # in order, and counted from the right as -1, -2, so that broadcasting does not move them

_NEED_AN_ELEMENT = (Combiner.MAXIMUM, Combiner.MINIMUM, Combiner.FIRST)


class Extent(Enum):
    """What a result has a value for."""

    ELEMENTS = auto()
    ROWS = auto()  # the reduced axes stay, with length 1
    SQUEEZED = auto()  # each row, and those axes go


class Rows(NamedTuple):
    axes: Axes
    extents: tuple[Extent, ...]  # of the results

    def shape_of(self, result: int, whole: Shape) -> Shape:
        extent = self.extents[result]
        if extent is Extent.SQUEEZED:
            return tuple(length for axis, length in enumerate(whole, -len(whole)) if axis not in self.axes)
        return whole if extent is Extent.ELEMENTS else per_row(whole, self.axes)

    def lined_up(self, result: int, out: Operand) -> Operand:
        """With all the axes of the inputs."""
        return unsqueezing(out.shape, self.axes).of(out) if self.extents[result] is Extent.SQUEEZED else out


class Frame(NamedTuple):
    views: dict[int, View]  # the inputs that are not read as they are, by their position among the inputs
    rows: Rows | None = None


def along(rule: Callable[..., Axes], value: Value, *others: Value, modes: tuple[Hashable, ...] = ()) -> Value:
    """`value`, whose rows run along the axes that `rule(its shape, the shapes of the others, *modes)` gives."""
    return Value(Op.ALONG, value.dtype, (value, *others), (rule, modes))


def squeezed(value: Value) -> Value:
    return Value(Op.SQUEEZE, value.dtype, (value,))


def axes_named(shape: Shape, dims: tuple[int, ...] | None) -> Axes:
    """None and () name every axis. As in PyTorch, an array with no axes takes 0 and -1."""
    rank = max(len(shape), 1)
    for dim in dims or ():
        if not -rank <= dim < rank:
            raise UncannValueError(f"'dim' has {dim}, and the shape is {shape}; allowed: {-rank} to {rank - 1}")
    axes = sorted(dim % rank - rank for dim in dims or range(rank))
    if len(set(axes)) < len(axes):
        raise UncannValueError(f"'dim' is {dims}, which names an axis twice")
    return tuple(axes) if shape else ()


def per_row(shape: Shape, axes: Axes) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape, -len(shape)))


def row_shape(shape: Shape, axes: Axes) -> Shape:
    return tuple(shape[axis] if -axis <= len(shape) else 1 for axis in axes)


def runs_along(operand: Operand, axes: Axes) -> bool:
    return any(length != 1 for length in row_shape(operand.shape, axes))


def unsqueezing(shape: Shape, axes: Axes) -> View:
    lengths, followed = list(shape), list(View.whole(shape).axes)
    for axis in reversed(axes):
        if (place := len(lengths) + axis + 1) >= 0:
            lengths.insert(place, 1)
            followed.insert(place, None)
    return View(tuple(lengths), tuple(followed))


def frame_of(graph: Graph, inputs: Sequence[Operand]) -> Frame:
    views = views_in(graph, inputs)
    if not any(node.op is Op.ALONG for node in graph.nodes):
        return Frame(views)
    try:
        is_squeezed, beside_squeezed = _squeezed_parts(graph, inputs)
    except UncannValueError:
        is_squeezed, beside_squeezed = _without_leading_axes(graph, through(views, inputs)), []
        if not is_squeezed:
            raise
    axes, reduced = _axes_in(graph, viewed := through(views, inputs))
    for at in beside_squeezed:
        views[at] = views.get(at, View.whole(inputs[at].shape)).then(unsqueezing(viewed[at].shape, axes))

    whole = row_shape(broadcast_shape(viewed := through(views, inputs)), axes)
    for lengths in reduced:
        if lengths != whole:
            raise UncannValueError(
                f"it reduces rows of shape {lengths}, and other operands have rows of shape {whole}; "
                "make that reduction before the call"
            )
    if any(node.attribute in _NEED_AN_ELEMENT for node in graph.nodes if node.op is Op.REDUCE) and not math.prod(whole):
        raise UncannValueError(f"the rows are empty, with shape {whole}, so they have no largest or smallest element")

    varying = varying_nodes(graph, [runs_along(each, axes) for each in viewed])
    is_reduced = _above(graph, Op.ALONG)
    extents = (
        Extent.SQUEEZED if is_squeezed[at] else Extent.ROWS if is_reduced[at] and not varying[at] else Extent.ELEMENTS
        for at in graph.outputs
    )
    return Frame(views, Rows(axes, tuple(extents)))


def _values_read(graph: Graph, at: int) -> tuple[int, ...]:
    node = graph.nodes[at]
    return node.operands[:1] if node.op is Op.VIEW else node.operands


def _above(graph: Graph, op: Op) -> list[bool]:
    """For each node, whether it is such a node, or is computed from one."""
    found: list[bool] = []
    for at, node in enumerate(graph.nodes):
        found.append(node.op is op or any(found[each] for each in _values_read(graph, at)))
    return found


def _squeezed_parts(graph: Graph, inputs: Sequence[Operand]) -> tuple[list[bool], list[int]]:
    """Which nodes lack the reduced axes, and the inputs that broadcast against such nodes."""
    is_squeezed, is_reduced = _above(graph, Op.SQUEEZE), _above(graph, Op.ALONG)
    read_without, read_with = set[int](), {at for at in graph.outputs if not is_squeezed[at]}
    for at, node in reversed(list(enumerate(graph.nodes))):
        operands = _values_read(graph, at)
        if node.op is Op.VIEW and (is_reduced[at] or any(is_squeezed[each] for each in node.operands)):
            raise UncannValueError("it rearranges the result of a reduction; do that after the call")
        if node.op in (Op.ALONG, Op.SQUEEZE) and any(is_squeezed[each] for each in operands):
            raise UncannValueError("it reduces the result of a reduction; make two calls")
        lacks_axes = is_squeezed[at] and node.op is not Op.SQUEEZE
        if lacks_axes and any(is_reduced[each] and not is_squeezed[each] for each in operands):
            raise UncannValueError("it combines results with and without the reduced axes; use keepdim=True for all")
        if lacks_axes or (at in read_without and node.op is not Op.SQUEEZE):
            read_without.update(operands)
        if node.op is Op.SQUEEZE or at in read_with:
            read_with.update(operands)
    beside = [at for at, each in enumerate(inputs) if at in read_without and each.shape]
    for at in read_with.intersection(beside):
        raise UncannValueError(
            f"{inputs[at].name!r} has the reduced axes, and is combined with a result that has not; use keepdim=True"
        )
    return is_squeezed, beside


def _without_leading_axes(graph: Graph, inputs: Sequence[Operand]) -> list[bool]:
    """Which nodes lack the reduced axes, if those come first; otherwise nothing.

    Broadcasting puts such axes back, so `x - x.mean()` and `x - x.mean(0)` need no keepdim.
    """
    try:
        axes, rank = _axes_in(graph, inputs)[0], len(broadcast_shape(inputs))
    except UncannValueError:
        return []
    ranks, is_reduced = [len(each.shape) for each in inputs], _above(graph, Op.ALONG)
    for at, node in enumerate(graph.nodes[len(inputs) :], len(inputs)):
        own = max((ranks[each] for each in _values_read(graph, at)), default=0)
        if (node.op is Op.ALONG and own < rank) or (node.op is Op.VIEW and is_reduced[at]):
            return []
        ranks.append(own - len(axes) if node.op is Op.SQUEEZE else own)
    if axes != tuple(range(-rank, len(axes) - rank)):
        return []
    return [flag and own == rank - len(axes) for flag, own in zip(_above(graph, Op.SQUEEZE), ranks, strict=True)]


def _axes_in(graph: Graph, inputs: Sequence[Operand]) -> tuple[Axes, list[Shape]]:
    """The axes, and the shape of a row in each reduction."""
    found: list[tuple[Axes, Shape]] = []
    # For each node, stand-ins whose shapes broadcast to its own.
    under: list[dict[tuple[int, bool], Operand]] = [{(at, False): each} for at, each in enumerate(inputs)]
    for node in graph.nodes[len(inputs) :]:
        read = node.operands[:1] if node.op in (Op.VIEW, Op.ALONG) else node.operands
        parts = {key: each for operand in read for key, each in under[operand].items()}
        if node.op is Op.ALONG:
            assert isinstance(node.attribute, tuple)
            rule, modes = node.attribute
            shapes = [broadcast_shape(list(under[each].values())) for each in node.operands]
            axes = rule(*shapes, *modes)
            found.append((axes, row_shape(shapes[0], axes)))
            if axes != found[0][0]:
                raise UncannValueError(f"it reduces the axes {found[0][0]} and also {axes}; make two calls")
        elif node.op is Op.REDUCE and found:
            parts = {
                (at, True): each._replace(shape=per_row(each.shape, found[0][0])) for (at, _), each in parts.items()
            }
        under.append(parts)
    return found[0][0], [lengths for _, lengths in found]
