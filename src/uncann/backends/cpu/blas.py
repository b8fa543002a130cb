"""One BLAS thread while many small products run.

More threads gain little on those, and they spin while another thread or process has their core. Beside one busy
process, that made a launch on the Cube five times as slow.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from uncann.base import forking

_holders: set[object] = set()  # the limit is the process's, and calls on several threads may overlap
_counts: list[int] = []


@functools.cache
def _libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController  # it would slow down `import uncann`

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    holder = object()
    try:
        with forking.lock:
            if not _holders:
                _counts[:] = [each.get_num_threads() for each in _libraries()]
            _holders.add(holder)
            for each in _libraries():
                each.set_num_threads(1)
        yield
    finally:
        with forking.lock:
            _holders.discard(holder)
            for each, count in () if _holders else zip(_libraries(), _counts, strict=False):
                each.set_num_threads(count)
