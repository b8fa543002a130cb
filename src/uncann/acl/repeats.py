"""Launches that have passed every check of memory, and so need none when they come again.

That holds until memory is freed, moved, made unreachable or loses its contents. Each of those calls `forget`.
"""

from typing import Any

_MOST = 1 << 14

known: dict[object, Any] = {}
changes = 0  # a launch is remembered only if this stands still during it


def remember(key: object, launch: object) -> None:
    if len(known) >= _MOST:
        known.clear()
    known[key] = launch


def forget() -> None:
    known.clear()
    exclude()


def exclude() -> None:
    """The running launch has a finding, or its checks depend on its data."""
    global changes
    changes += 1
