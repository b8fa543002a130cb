"""Calls inside torch.compile. It traces `call`, and keeps `_by_key` whole in its graph."""

import operator
from typing import Any

import torch

from uncann.api import autograd  # noqa: F401  (registers the operator before anything is traced)
from uncann.api.dispatch import BY_KEY, Dispatcher
from uncann.backends.cpu._launcher import ArrayFunction

# A compiled graph may outlive the last other reference to a fused function.
_in_graphs: set[Dispatcher] = set()


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _by_key(key: str, /, *positional: Any, **keywords: Any) -> Any:
    _in_graphs.add(dispatcher := BY_KEY[key])
    return dispatcher.array_function(*positional, **keywords)


_outside_the_graph = torch.compiler.disable(operator.call)


def call(function: ArrayFunction, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if torch.compiler.is_compiling() and any(
        isinstance(each, torch.Tensor) for each in (*positional, *keywords.values())
    ):
        return _by_key(function._key, *positional, **keywords)
    return _outside_the_graph(function, *positional, **keywords)
