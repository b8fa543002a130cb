"""Catching a host that touches page-locked memory while a queued copy still has it.

The C libraries protect the pages and note the first access. A page is protected only if every byte of it
that the program owns is part of the copy, so a correct program never faults.
"""

import contextlib
import mmap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from uncann.acl.allocations import Block
from uncann.acl.calls import report
from uncann.acl.ordering import Use
from uncann.base.sizes import align_up
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate


class Protector(Protocol):
    def protect(self, start: int, size: int, may_read: bool) -> int:
        """A slot, or -1 if all are taken."""

    def release(self, slot: int) -> tuple[int, ...]:
        """The backtrace of the access, if there was one."""


class _Guard(NamedTuple):
    slot: int
    use: Use
    place: Place


protector: Protector | None = None
_guards: dict[Block, _Guard] = {}


def watch(use: Use, place: Place) -> bool:
    """True if any of it is protected. An earlier guard of the block gives way."""
    block = use.block
    lift(block)
    start = align_up(use.start, mmap.PAGESIZE)
    is_last = use.stop == block.address + block.size
    stop = align_up(use.stop, mmap.PAGESIZE) if is_last else use.stop // mmap.PAGESIZE * mmap.PAGESIZE
    if protector is not None and start < stop and (slot := protector.protect(start, stop - start, not use.writes)) >= 0:
        _guards[block] = _Guard(slot, use, place)
    return block in _guards


def lift(block: Block) -> _Guard | None:
    """Gives the guard if nothing has touched it."""
    guard = _guards.pop(block, None)
    if guard is None or protector is None or not (backtrace := protector.release(guard.slot)):
        return guard
    report_access(guard.use, guard.place, backtrace)
    return None


def report_access(use: Use, copy: Place, where: Place) -> None:
    verb, doing = ("uses", "writing") if use.writes else ("changes", "reading")
    if use.block.is_tensor and not locate(where).line:
        where = copy  # the access is somewhere in PyTorch
    report(
        Rule.UNSYNCHRONIZED,
        Severity.ERROR,
        f"the host {verb} {use.block} while aclrtMemcpyAsync ({locate(copy)}) may still be {doing} them; "
        "call aclrtSynchronizeStream first",
        where,
    )


def end(use: Use) -> None:
    """The host has waited for the copy."""
    if use.block in _guards and _guards[use.block].use is use:
        lift(use.block)


def lifted(uses: Sequence[Use]) -> contextlib.AbstractContextManager[None]:
    """For the runtime's own accesses."""
    return _lifted(uses) if _guards else contextlib.nullcontext()


@contextlib.contextmanager
def _lifted(uses: Sequence[Use]) -> Iterator[None]:
    guards = [guard for use in uses if (guard := lift(use.block))]
    try:
        yield
    finally:
        for guard in guards:
            watch(guard.use, guard.place)


def lift_all() -> None:
    for block in list(_guards):
        lift(block)
