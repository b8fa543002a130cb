"""Who may touch device memory: the runtime and kernels, and never the host.

A block's bytes start out away from its address, so the runtime reaches them at no cost. A C++ kernel needs them at
the address. They move there for good when one first does, and from then on their pages are opened for each use.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from uncann.acl import repeats
from uncann.acl.allocations import Block
from uncann.backends._launcher import set_access

_launch: set[Block] | None = None  # what is open to the running kernel


def _open(block: Block) -> None:
    if not block.users:
        set_access(block.address, block.reserved, True)
    block.users += 1


def _close(block: Block) -> None:
    block.users -= 1
    if not block.users:
        set_access(block.address, block.reserved, False)


@contextlib.contextmanager
def opened(used: Iterable[Block]) -> Iterator[None]:
    """For the runtime's own accesses."""
    with contextlib.ExitStack() as stack:
        for block in used:
            if block.has_moved:
                _open(block)
                stack.callback(_close, block)
        yield


def run_opened(used: Iterable[Block], run: Callable[[], object]) -> None:
    if not (moved := [block for block in used if block.has_moved]):
        run()
        return
    with opened(moved):
        run()


@contextlib.contextmanager
def launching() -> Iterator[None]:
    """While a kernel runs. Queued work must have run, since it knows where the bytes were."""
    global _launch
    _launch = reached = set[Block]()
    try:
        yield
    finally:
        _launch = None
        for block in reached:
            _close(block)


def is_launching() -> bool:
    return _launch is not None


def reach(block: Block) -> None:
    """Open a live block to the running kernel."""
    assert _launch is not None
    if block.range is None or block in _launch:
        return
    _open(block)
    _launch.add(block)
    if not block.has_moved:
        repeats.forget()
        raw = np.frombuffer(block.range.mapping, np.uint8, len(block.raw), block.range.offset)
        for start, stop in block.written.ranges():
            raw[start:stop] = block.raw[start:stop]
        block.mapping, block.raw, block.shift, block.has_moved = block.range.mapping, raw, 0, True
