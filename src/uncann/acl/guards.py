"""Catching a host that touches page-locked memory while a queued copy still has it.

The C libraries protect the pages and note the first access. A page is protected only if every byte of it
that the program owns is part of the copy, so a correct program never faults.
"""

import mmap
from typing import NamedTuple, Protocol

from uncann.acl import calls
from uncann.acl.blocks import Block
from uncann.acl.calls import report
from uncann.acl.ordering import Use
from uncann.acl.places import Place, locate
from uncann.aicore.data import align_up
from uncann.aicore.findings import Rule, Severity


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


def watch(use: Use) -> None:
    block = use.block
    lift(block)
    start = align_up(use.start, mmap.PAGESIZE)
    is_last = use.stop == block.address + block.size
    stop = align_up(use.stop, mmap.PAGESIZE) if is_last else use.stop // mmap.PAGESIZE * mmap.PAGESIZE
    if protector is not None and start < stop and (slot := protector.protect(start, stop - start, not use.writes)) >= 0:
        _guards[block] = _Guard(slot, use, calls.place)


def lift(block: Block) -> None:
    """Needed before the runtime itself touches the block."""
    guard = _guards.pop(block, None)
    if guard is not None and protector is not None and (backtrace := protector.release(guard.slot)):
        verb, doing = ("uses", "writing") if guard.use.writes else ("changes", "reading")
        report(
            Rule.UNSYNCHRONIZED,
            Severity.ERROR,
            f"the host {verb} {block} while aclrtMemcpyAsync ({locate(guard.place)}) may still be {doing} them; "
            "call aclrtSynchronizeStream first",
            backtrace,
        )


def lift_all() -> None:
    for block in list(_guards):
        lift(block)
