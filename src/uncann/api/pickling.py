"""An array function is pickled by name where another process can import it, and otherwise by its body."""

import functools
import importlib.util
import pickle
import sys
from collections.abc import Callable
from typing import Any

from uncann.api.composed import folded
from uncann.api.fusion import fuse
from uncann.backends.cpu._launcher import ArrayFunction
from uncann.engine.declarations import Folded


def reduce(function: ArrayFunction, body: Callable[..., Any] | None) -> str | tuple[Any, ...]:
    if isinstance(function._dispatcher.function, Folded):
        return folded, (function.__name__, len(function._dispatcher.function.parameters))
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    # A worker's __main__ is not the script that the function is in.
    if body is None or (found is function and function.__module__ != "__main__"):
        return function.__qualname__
    if importlib.util.find_spec("cloudpickle") is None:
        return function.__qualname__ if found is function else (fuse, (body,))
    import cloudpickle

    return _restore, (cloudpickle.dumps(body),)


@functools.lru_cache(maxsize=256)
def _restore(body: bytes) -> ArrayFunction:
    """Kept, since a worker is sent the function again with each block, and should trace it once."""
    return fuse(pickle.loads(body))
