"""The backward pass of a function of elements, which is a function of elements again."""

import inspect
from collections.abc import Hashable, Sequence
from typing import NoReturn

from uncann.base.errors import UncannTypeError
from uncann.engine.operands import Operand
from uncann.engine.promotion import Standing, Typed
from uncann.engine.signatures import Argument, ElementFunction, Trace
from uncann.engine.views import View
from uncann.ir.derivatives import gradients
from uncann.ir.graph import new_input


class Gradient(ElementFunction):
    """Takes the arguments of `forward`, and then a gradient or None for each of its results.

    Gives the gradients of the `wanted` arguments, each with the results' shape. Nothing is kept from the forward
    pass: computing an element again is cheaper than storing and loading it.
    """

    def __init__(self, forward: ElementFunction, wanted: tuple[int, ...], results: int) -> None:
        names = (*forward.parameters, *(f"grad_{len(forward.parameters) + at}_" for at in range(results)))
        signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names])
        super().__init__(f"the gradient of {forward.name}", signature, forward.landmarks)
        self.max_nodes = 8 * forward.max_nodes
        self.forward, self._wanted, self._count = forward, wanted, len(forward.parameters)

    def apply(self, arguments: Sequence[Typed | Hashable]) -> NoReturn:
        raise UncannTypeError("a gradient cannot be called inside a fused function")

    def _new_trace(self, arguments: Sequence[Argument], ranked: bool) -> Trace:
        # From the trace that the forward pass ran: what the body reads may have changed since.
        own, grads = arguments[: self._count], arguments[self._count :]
        forward = self.forward.trace(own, ranked=ranked)
        positions = [at for at, each in enumerate(own) if isinstance(each, Operand)]
        variables = [value for at, value in zip(positions, forward.inputs, strict=True) if at in self._wanted]
        pairs = zip(forward.results, grads, strict=True)
        seeds = [(result, new_input(grad.dtype)) for result, grad in pairs if isinstance(grad, Operand)]
        found = zip(gradients(seeds, variables), variables, strict=True)
        results = tuple(Typed(value, each.dtype, Standing.ARRAY) for value, each in found)
        return Trace([*forward.inputs, *(grad for _, grad in seeds)], results)

    def views(self, trace: Trace, arguments: Sequence[Argument]) -> dict[int, View]:
        own = arguments[: self._count]
        views = self.forward.views(self.forward.trace(own), own)
        self.has_views = self.forward.has_views
        return views
