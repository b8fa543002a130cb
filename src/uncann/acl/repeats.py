"""Launches that have passed every check of memory, and so need none when they come again.

That holds until memory is freed, moved, made unreachable or loses its contents, or a stream ends. Each calls `forget`.
"""

import contextlib
from collections.abc import Callable
from typing import Any

_MOST = 1 << 14

known: dict[object, tuple[Any, ...]] = {}  # the arguments of `ordering.enqueue`
_changes = 0


def learn(key: object, launch: Callable[..., Any], *arguments: object) -> None:
    """Make the launch. The work that it gives, if any, is remembered if nothing has changed meanwhile."""
    before = _changes
    if (work := launch(*arguments)) is not None and before == _changes:
        if len(known) >= _MOST:
            known.clear()
        with contextlib.suppress(TypeError):  # an array may stand for a number
            known[key] = (work.stream, work.run, work.uses)


def forget() -> None:
    known.clear()
    exclude()


def exclude() -> None:
    """The running launch has a finding, or its checks depend on its data."""
    global _changes
    _changes += 1
