"""Expressions frozen into a list of nodes that can be hashed, printed, rewritten and lowered."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from uncann.base.dtypes import DType
from uncann.base.errors import UncannValueError
from uncann.ir.values import Op, Value, decode


class Node(NamedTuple):
    op: Op
    dtype: DType
    operands: tuple[int, ...]
    attribute: Hashable


@dataclass(frozen=True)
class Graph:
    """Nodes in an order where operands come first. Input k is node k; no node appears twice."""

    inputs: tuple[DType, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    _hash: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.nodes, self.outputs)))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Graph, (self.inputs, self.nodes, self.outputs)  # the hash differs in another process

    @property
    def output_dtypes(self) -> tuple[DType, ...]:
        return tuple(self.nodes[index].dtype for index in self.outputs)

    def __str__(self) -> str:
        lines = [f"%{index}: {node.dtype} = {_describe(node)}" for index, node in enumerate(self.nodes)]
        return "\n".join([*lines, f"return {_references(self.outputs)}"])


def _references(indices: Sequence[int]) -> str:
    return ", ".join(f"%{index}" for index in indices)


def _describe(node: Node) -> str:
    if node.op is Op.INPUT:
        return f"input {node.attribute}"
    if node.op is Op.CONSTANT:
        return repr(decode(node.attribute))
    text = f"{node.op} {_references(node.operands)}"
    if isinstance(node.attribute, Graph):
        return "\n    ".join([text, *str(node.attribute).splitlines()])
    # An integer only says how carefully the same formula is to be expanded.
    return text if isinstance(node.attribute, int | None) else f"{text} for {node.attribute}"


def new_input(dtype: DType) -> Value:
    return Value(Op.INPUT, dtype)


def capture(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    """Freeze what `outputs` depend on, merging equal expressions."""
    index_of_node = {Node(Op.INPUT, value.dtype, (), at): at for at, value in enumerate(inputs)}
    index_of_value = {id(value): at for at, value in enumerate(inputs)}
    # An explicit stack, because a user's expression may be deeper than Python's recursion limit.
    pending = list(reversed(outputs))
    while pending:
        value = pending[-1]
        if id(value) in index_of_value:
            pending.pop()
        elif missing := [operand for operand in value.operands if id(operand) not in index_of_value]:
            pending.extend(reversed(missing))
        elif value.op is Op.INPUT:
            raise UncannValueError("it uses a traced value that was kept from another call")
        else:
            operands = tuple(index_of_value[id(operand)] for operand in value.operands)
            node = Node(value.op, value.dtype, operands, value.attribute)
            index_of_value[id(value)] = index_of_node.setdefault(node, len(index_of_node))
    return Graph(
        tuple(value.dtype for value in inputs),
        tuple(index_of_node),
        tuple(index_of_value[id(value)] for value in outputs),
    )


def rewrite(graph: Graph, rule: Callable[[Value], Value]) -> Graph:
    """Replace each node by what `rule` makes of it. The rule sees operands that are already replaced."""
    inputs = [new_input(dtype) for dtype in graph.inputs]
    return capture(inputs, substitute(graph, inputs, rule))


def substitute(
    graph: Graph, inputs: Sequence[Value], rule: Callable[[Value], Value] = lambda same: same
) -> list[Value]:
    """The graph's outputs as expressions of these inputs."""
    values = list(inputs)
    for node in graph.nodes[len(values) :]:
        operands = tuple(values[index] for index in node.operands)
        values.append(rule(Value(node.op, node.dtype, operands, node.attribute)))
    return [values[index] for index in graph.outputs]


def with_another_input(graph: Graph, dtype: DType) -> Graph:
    """It comes last, and nothing reads it."""
    inputs = [new_input(each) for each in graph.inputs]
    return capture([*inputs, new_input(dtype)], substitute(graph, inputs))


def repeat(step: Callable[..., Sequence[Value]], *state: Value) -> Value:
    """Apply `step` to the state until it is done, and give the first part of the final state.

    `step(*state)` returns `(again, *next_state)`. It runs while any lane asks for more, so further steps
    must leave the first part of a finished lane as it is.
    """
    inputs = [new_input(value.dtype) for value in state]
    return Value(Op.REPEAT, state[0].dtype, state, capture(inputs, step(*inputs)))
