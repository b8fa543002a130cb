"""The backward pass of a function of elements, which is a function of elements again."""

import inspect
from collections.abc import Hashable, Sequence

from uncann.engine.promotion import Standing, Typed
from uncann.engine.signatures import Argument, ElementFunction, Trace
from uncann.engine.views import View
from uncann.ir.derivatives import gradients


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

    def apply(self, arguments: Sequence[Typed | Hashable]) -> tuple[Typed, ...]:
        results = self.forward.apply(arguments[: self._count])
        pairs = zip([results] if isinstance(results, Typed) else results, arguments[self._count :], strict=True)
        seeds = [(result.value, grad.value) for result, grad in pairs if isinstance(grad, Typed)]
        variables = [each for at, each in enumerate(arguments) if at in self._wanted and isinstance(each, Typed)]
        found = gradients(seeds, [each.value for each in variables])
        return tuple(Typed(value, each.dtype, Standing.ARRAY) for value, each in zip(found, variables, strict=True))

    def views(self, trace: Trace, arguments: Sequence[Argument]) -> dict[int, View]:
        own = arguments[: self._count]
        views = self.forward.views(self.forward.trace(own), own)
        self.has_views = self.forward.has_views
        return views
