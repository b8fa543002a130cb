"""Handles are numbers and never addresses, so no misuse of one can touch memory."""

import itertools
from collections import deque
from typing import Any, Generic, TypeVar

from uncann.acl import calls
from uncann.acl.calls import Failure, Misuse, is_null
from uncann.base.errors import UncannError
from uncann.diagnostics.findings import Rule
from uncann.diagnostics.source_lines import Place, locate

_Object = TypeVar("_Object")
_REMEMBERED = 1024  # dead handles of each kind whose end a finding can name
numbers = itertools.count(1 << 56, 0x10)  # no address is this high

TABLES: list["Handles[Any]"] = []


def kind_of(handle: int) -> str | None:
    return next((table.noun for table in TABLES if handle in table.live), None)


class Handles(Generic[_Object]):
    """Objects of one kind, by handle. No handle is used twice, so a stale one is always recognised."""

    def __init__(self, noun: str, maker: str, destroyer: str, if_null: int) -> None:
        self.noun, self.destroyer = noun, destroyer
        self._allowed = f"a live {noun} from {maker}"
        self._if_null = if_null
        self.live: dict[int, _Object] = {}
        self.origins: dict[int, Place] = {}  # of those that the program has to destroy
        self.ends: deque[tuple[int, str, Place]] = deque(maxlen=_REMEMBERED)
        TABLES.append(self)

    def add(self, created: _Object, *, can_leak: bool = True, handle: int = 0) -> int:
        """What the runtime itself owns cannot leak."""
        handle = handle or next(numbers)
        self.live[handle] = created
        if can_leak:
            self.origins[handle] = calls.place
        return handle

    def get(self, name: str, handle: Any, if_null: int | None = None) -> _Object:
        try:
            return self.live[handle]
        except (KeyError, TypeError):
            pass
        if is_null(handle):
            raise Failure(if_null or self._if_null, f"{name!r} is null; allowed: {self._allowed}")
        if not isinstance(handle, int):
            raise UncannError(f"{name!r} is of type {type(handle).__name__}; allowed: {self._allowed}")
        seen = self.fate(handle)
        raise Misuse(Rule.USE_AFTER_FREE, f"{name!r} is {handle:#x}{seen and ', ' + seen}; allowed: {self._allowed}")

    def fate(self, handle: int) -> str:
        for _, function, place in (each for each in reversed(self.ends.copy()) if each[0] == handle):
            return f"which {function} {'destroyed' if function == self.destroyer else 'used up'} at {locate(place)}"
        return f"a handle of another kind ({noun})" if (noun := kind_of(handle)) else ""

    def remove(self, name: str, handle: Any) -> _Object:
        removed = self.get(name, handle)
        self.end(handle)
        return removed

    def end(self, handle: int) -> None:
        del self.live[handle]
        self.origins.pop(handle, None)
        self.ends.append((handle, calls.name, calls.place))
