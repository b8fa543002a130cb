"""A finished graph as a function again. Unlike a Python body, it means the same in any process and at any time."""

import inspect
from collections.abc import Hashable, Sequence

from uncann.base.errors import UncannTypeError
from uncann.engine.frames import Frame, Rows
from uncann.engine.promotion import Category, Typed
from uncann.engine.signatures import Argument, ElementFunction, Trace
from uncann.ir.graph import Graph, substitute
from uncann.ir.values import cast


class Frozen(ElementFunction):
    """Takes an operand for each of the graph's inputs, and gives a tuple."""

    def __init__(self, name: str, graph: Graph, rows: Rows | None = None) -> None:
        kind = inspect.Parameter.POSITIONAL_ONLY
        parameters = [inspect.Parameter(f"operand_{at}", kind) for at in range(len(graph.inputs))]
        super().__init__(name, inspect.Signature(parameters), ())
        self._graph, self.max_nodes = graph, 2 * len(graph.nodes)
        self._rows, self.has_views = rows, rows is not None

    def frame(self, trace: Trace, arguments: Sequence[Argument]) -> Frame:
        return Frame({}, self._rows)

    def apply(self, arguments: Sequence[Typed | Hashable]) -> tuple[Typed, ...]:
        inputs = []
        for name, argument, dtype in zip(self.parameters, arguments, self._graph.inputs, strict=True):
            if not isinstance(argument, Typed) or argument.dtype is not dtype:
                raise UncannTypeError(
                    f"{name!r} is {getattr(argument, 'dtype', argument)}, and was declared as {dtype}"
                )
            inputs.append(cast(argument.value, dtype))
        return tuple(Typed.of(value, Category.ARRAY) for value in substitute(self._graph, inputs))
