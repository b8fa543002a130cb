"""Joins array functions to PyTorch, Dask and pickle. Each is imported when a call first needs it."""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from uncann.api.dispatch import Dispatcher
from uncann.backends._launcher import ArrayFunction, publish_call
from uncann.base import forking
from uncann.engine.shaped_operators import ShapedOperator


@functools.cache
def _router() -> Callable[[Dispatcher, Sequence[Any], Any], Any]:
    with forking.lock:
        from uncann.api.pytorch import routing
    return routing.route


class _Fronts:
    def define_torch_operator(self) -> None:
        _router()

    def route(self, dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
        return _router()(dispatcher, given, out)

    def apply_to_dask(self, dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
        with forking.lock:
            from uncann.api.dask import calls, shaped
        if out is None and isinstance(dispatcher.function, ShapedOperator):
            return shaped.apply(dispatcher.function, given)
        return calls.apply(dispatcher, given, out)

    def reduce(self, function: ArrayFunction, body: Callable[..., Any] | None) -> str | tuple[Any, ...]:
        with forking.lock:
            from uncann.api import pickling
        return pickling.reduce(function, body)

    def deep_copy(self, function: ArrayFunction, body: Callable[..., Any], memo: dict[int, Any]) -> ArrayFunction:
        with forking.lock:
            from uncann.api import pickling
        return pickling.deep_copy(function, body, memo)


def _call_under_a_tracer(self: ArrayFunction, /, *positional: Any, **keywords: Any) -> Any:
    """What torch.compile sees of a call. It runs the import for real, and that tells it what to do with the rest."""
    if "torch" not in sys.modules:
        return operator.call(self, *positional, **keywords)
    from uncann.api.pytorch import compiled

    return compiled.call(self, positional, keywords)


def install() -> None:
    Dispatcher.fronts = _Fronts()
    publish_call(_call_under_a_tracer)
