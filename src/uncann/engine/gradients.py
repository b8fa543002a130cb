"""The derivatives and the batched form of a function of elements, which are functions of elements again."""

import inspect
from collections.abc import Hashable, Sequence
from typing import NoReturn

from uncann.base.errors import UncannTypeError
from uncann.engine.frames import Extent, Frame, Rows, runs_along, unsqueezing
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand
from uncann.engine.promotion import Category, Rules, Typed
from uncann.engine.signatures import Argument, ElementFunction, Trace
from uncann.engine.views import View, through
from uncann.ir.derivatives import gradients, tangents
from uncann.ir.graph import new_input


class Derived(ElementFunction):
    """Takes the arguments of `forward`, and then `extra` more."""

    def __init__(self, what: str, forward: ElementFunction, extra: int) -> None:
        names = (*forward.parameters, *(f"grad_{len(forward.parameters) + at}_" for at in range(extra)))
        signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names])
        super().__init__(f"the {what} of {forward.name}", signature, forward.special_values)
        self.max_nodes = 8 * forward.max_nodes
        self.forward, self._count = forward, len(forward.parameters)

    def apply(self, arguments: Sequence[Typed | Hashable]) -> NoReturn:
        raise UncannTypeError(f"{self.name} cannot be called inside a fused function")

    def _forward_frame(self, arguments: Sequence[Argument]) -> Frame:
        own = arguments[: self._count]
        frame = self.forward.frame(self.forward.trace(own, Rules.PYTORCH), own)
        self.has_views |= self.forward.has_views
        return frame


def _operands(arguments: Sequence[Argument]) -> list[Operand]:
    return [each for each in arguments if isinstance(each, Operand)]


def _inputs_at(arguments: Sequence[Argument], chosen: Sequence[int]) -> list[int]:
    """From positions among the arguments to those among the inputs."""
    positions = [at for at, each in enumerate(arguments) if isinstance(each, Operand)]
    return [positions.index(at) for at in chosen]


class Gradient(Derived):
    """Takes the arguments of `forward`, and then a gradient or None for each of its results.

    Gives the gradients of the `wanted` arguments, each with the shape that the arguments broadcast to. In a function
    of rows, an argument with one value for each row gets one. Nothing is kept from the forward pass: computing an
    element again is cheaper than storing and loading it.
    """

    def __init__(self, forward: ElementFunction, wanted: tuple[int, ...], results: int) -> None:
        super().__init__("gradient", forward, results)
        self._wanted = wanted

    def _new_trace(self, arguments: Sequence[Argument], rules: Rules) -> Trace:
        # From the trace that the forward pass ran: what the body reads may have changed since.
        own, grads = arguments[: self._count], arguments[self._count :]
        forward = self.forward.trace(own, rules)
        variables = [forward.inputs[at] for at in _inputs_at(own, self._wanted)]
        pairs = zip(forward.results, grads, strict=True)
        seeds = [(result, new_input(grad.dtype)) for result, grad in pairs if isinstance(grad, Operand)]
        inputs, (_, per_row) = [*forward.inputs, *(grad for _, grad in seeds)], self._lined_up(arguments)
        row_inputs = None if per_row is None else [inputs[at] for at in per_row]
        found = zip(gradients(seeds, variables, row_inputs), variables, strict=True)
        return Trace(inputs, tuple(Typed(value, each.dtype, Category.ARRAY) for value, each in found))

    def key_of(self, arguments: Sequence[Argument]) -> Hashable:
        return super().key_of(arguments), self._lined_up(arguments)[1]

    def frame(self, trace: Trace, arguments: Sequence[Argument]) -> Frame:
        return self._lined_up(arguments)[0]

    def _lined_up(self, arguments: Sequence[Argument]) -> tuple[Frame, tuple[int, ...] | None]:
        """The frame; and in a function of rows, the inputs that have one value for each row."""
        views, rows = frame = self._forward_frame(arguments)
        if rows is None:
            return frame, None
        inputs = _operands(arguments)
        seeded = [at for at, each in enumerate(arguments) if at >= self._count and isinstance(each, Operand)]
        for position, at in zip(seeded, _inputs_at(arguments, seeded), strict=True):
            if rows.extents[position - self._count] is Extent.SQUEEZED:
                views[at] = unsqueezing(inputs[at].shape, rows.axes)
        per_row = tuple(at for at, each in enumerate(through(views, inputs)) if not runs_along(each, rows.axes))
        extents = (Extent.ROWS if at in per_row else Extent.ELEMENTS for at in _inputs_at(arguments, self._wanted))
        return Frame(views, Rows(rows.axes, tuple(extents))), per_row


class Tangent(Derived):
    """Takes the arguments of `forward`, and then a tangent for each of the `varied` ones. Gives the results'."""

    def __init__(self, forward: ElementFunction, varied: tuple[int, ...]) -> None:
        super().__init__("tangent", forward, len(varied))
        self._varied = varied

    def _new_trace(self, arguments: Sequence[Argument], rules: Rules) -> Trace:
        own = arguments[: self._count]
        forward = self.forward.trace(own, rules)
        seeds = [new_input(each.dtype) for each in arguments[self._count :] if isinstance(each, Operand)]
        variables = [forward.inputs[at] for at in _inputs_at(own, self._varied)]
        found = tangents(forward.results, list(zip(variables, seeds, strict=True)))
        results = tuple(Typed(value, dtype, Category.ARRAY) for value, dtype in zip(found, forward.dtypes, strict=True))
        return Trace([*forward.inputs, *seeds], results)

    def frame(self, trace: Trace, arguments: Sequence[Argument]) -> Frame:
        """A tangent is read as its argument is."""
        (views, rows), first = self._forward_frame(arguments), len(_operands(arguments))
        sources = enumerate(_inputs_at(arguments, self._varied), first - len(self._varied))
        return Frame(views | {at: views[source] for at, source in sources if source in views}, rows)


class Batched(Derived):
    """`forward` for each index of the first axis of the `batched` arguments, which is the results' first axis too.

    Promotion and views go by the shapes without that axis.
    """

    has_views = True

    def __init__(self, forward: ElementFunction, batched: tuple[int, ...]) -> None:
        super().__init__("batched form", forward, 0)
        self._batched = batched

    def _samples(self, arguments: Sequence[Argument]) -> list[Argument]:
        return [
            each._replace(shape=each.shape[1:], strides=each.strides[1:])
            if at in self._batched and isinstance(each, Operand)
            else each
            for at, each in enumerate(arguments)
        ]

    def trace(self, arguments: Sequence[Argument], rules: Rules) -> Trace:
        return self.forward.trace(self._samples(arguments), rules)

    def frame(self, trace: Trace, arguments: Sequence[Argument]) -> Frame:
        samples = self._samples(arguments)
        views, rows = self.forward.frame(trace, samples)
        inputs, sampled = _operands(arguments), _operands(samples)
        rank = len(broadcast_shape(through(views, sampled)))
        for at in _inputs_at(arguments, self._batched):
            shape, view = inputs[at].shape, views.get(at) or View.whole(sampled[at].shape)
            gap = rank - len(view.shape)
            if gap or at in views:
                views[at] = View((shape[0], *[1] * gap, *view.shape), (-len(shape), *[None] * gap, *view.axes))
        return Frame(views, rows)
