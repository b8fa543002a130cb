"""Operators that line an operand up in a way of their own. That changes strides, and adds no pass over memory."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from uncann.base.errors import UncannValueError
from uncann.engine.layout import broadcast_shape, dense_strides
from uncann.engine.operands import Operand, Shape
from uncann.ir.graph import Graph
from uncann.ir.values import Op, Value


class View(NamedTuple):
    shape: Shape
    # For each axis, the source's that it follows, counted from the right as -1, -2; None if it only repeats.
    axes: tuple[int | None, ...]

    @classmethod
    def whole(cls, shape: Shape) -> "View":
        return cls(shape, tuple(range(-len(shape), 0)))

    def is_whole(self, shape: Shape) -> bool:
        # Axes first: comparing two symbolic lengths would tie a traced graph to the answer.
        return self.axes == View.whole(shape).axes and self.shape == shape

    def then(self, outer: "View") -> "View":
        axes = (None if axis is None or -axis > len(self.axes) else self.axes[axis] for axis in outer.axes)
        return View(outer.shape, tuple(axes))

    def of(self, operand: Operand) -> Operand:
        steps = (0 if axis is None or operand.shape[axis] == 1 else operand.strides[axis] for axis in self.axes)
        return operand._replace(shape=self.shape, strides=tuple(steps))


def viewed(rule: Callable[..., View], value: Value, *others: Value, modes: tuple[Hashable, ...] = ()) -> Value:
    """`value` as `rule(its shape, the shapes of the others, *modes)` lines it up."""
    return Value(Op.VIEW, value.dtype, (value, *others), (rule, modes))


def views_in(graph: Graph, inputs: Sequence[Operand]) -> dict[int, View]:
    """How to read the inputs, by position, so that the graph's VIEW nodes have nothing left to do."""
    reached: list[dict[int, View]] = [{at: View.whole(operand.shape)} for at, operand in enumerate(inputs)]

    def merged(nodes: Sequence[int]) -> dict[int, View]:
        found: dict[int, View] = {}
        for at, view in (each for node in nodes for each in reached[node].items()):
            if found.setdefault(at, view) != view:
                raise UncannValueError(f"{inputs[at].name!r} is read in two layouts; pass it twice, as two arguments")
        return found

    for node in graph.nodes[len(inputs) :]:
        if node.op is not Op.VIEW:
            reached.append(merged(node.operands))
            continue
        assert isinstance(node.attribute, tuple)
        rule, modes = node.attribute
        shapes = [
            broadcast_shape([view.of(inputs[at]) for at, view in reached[operand].items()]) for operand in node.operands
        ]
        outer, sources = rule(*shapes, *modes), reached[node.operands[0]]
        is_plain = outer.is_whole(shapes[0])
        if not is_plain and not sources:
            raise UncannValueError("a constant has no shape to rearrange; pass it in as an argument")
        reached.append(sources if is_plain else {at: view.then(outer) for at, view in sources.items()})
    return {at: view for at, view in merged(graph.outputs).items() if not view.is_whole(inputs[at].shape)}


def through(views: Mapping[int, View], inputs: Sequence[Operand]) -> list[Operand]:
    return [views[at].of(operand) if at in views else operand for at, operand in enumerate(inputs)]


def narrowed(operand: Operand, axis: int, start: int, length: int) -> Operand:
    shape = list(operand.shape)
    shape[axis] = length
    return operand._replace(shape=tuple(shape), address=operand.address + start * operand.strides[axis])


def permuted(operand: Operand, axes: Sequence[int]) -> Operand:
    shape, strides = (tuple(each[axis] for axis in axes) for each in (operand.shape, operand.strides))
    return operand._replace(shape=shape, strides=strides)


def split(operand: Operand, axis: int, lengths: Shape) -> Operand:
    """With several axes in place of one."""
    axis, shape, strides = axis % len(operand.shape), operand.shape, operand.strides
    steps = dense_strides(lengths, strides[axis])
    return operand._replace(
        shape=(*shape[:axis], *lengths, *shape[axis + 1 :]), strides=(*strides[:axis], *steps, *strides[axis + 1 :])
    )
