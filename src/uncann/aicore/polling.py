"""Noticing a loop that waits for another core's write. Cores run one at a time, so it would never end."""

from collections.abc import Hashable

# Reads of GM in a row during which the core did nothing that it had not done before.
_LIMIT = 50_000
_LIMIT_ALONE = 500_000  # with no block still to run, a long finite loop is the likelier reason
_REMEMBERED = 4096  # a longer cycle is taken for work


class Polling:
    def __init__(self, is_last_block: bool) -> None:
        self._limit = _LIMIT_ALONE if is_last_block else _LIMIT
        self._seen: set[Hashable] = set()
        self.reads = 0

    def note(self, step: Hashable) -> None:
        if step not in self._seen:
            if len(self._seen) >= _REMEMBERED:
                self._seen.clear()
            self._seen.add(step)
            self.reads = 0

    def is_stuck(self, step: Hashable, reads: int = 1) -> bool:
        self.note(step)
        self.reads += reads
        return self.reads >= self._limit
