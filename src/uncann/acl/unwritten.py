"""Device memory that nothing has written, for whatever reads it."""

import re

import numpy as np

from uncann.acl import calls
from uncann.acl.calls import report
from uncann.acl.ordering import Use
from uncann.acl.written import Mask
from uncann.diagnostics.findings import Rule, Severity

# Programs use these on tensors that they have only partly filled, such as a cache.
_MOVES = re.compile(
    "aclnn(Inplace)?(Gather|IndexSelect|IndexCopy|IndexFill|Scatter$|Cat|Stack|Repeat|Slice|Roll|ConstantPad|Tri[lu])"
)


def in_use(use: Use) -> Mask | None:
    """A flag for each unwritten byte from a use's first to its last, or None if there is none."""
    block = use.block
    if block.written.is_whole or block.device is None:
        return None
    return block.written.missing(use.start - block.address, use.stop - block.address)


def restore(use: Use, missing: Mask) -> None:
    """Work that is marked as writing the whole use leaves these of its bytes without a value."""
    block = use.block
    start, stop = use.start - block.address, use.stop - block.address
    block.written.remove(start, stop)
    block.written.add_where(start, ~missing)


def report_read(use: Use, flags: Mask, unit: str, severity: Severity) -> None:
    """`flags` has one for each byte or element that is read."""
    if use.block.is_tensor and _MOVES.match(calls.name) and use.name != "index":
        return
    count, first = np.count_nonzero(flags), np.unravel_index(flags.argmax(), flags.shape)
    where = int(first[0]) if len(first) == 1 else list(map(int, first))
    part = "all" if count == flags.size else f"{count} of the"
    since = "" if count == flags.size else f", first {unit} {where}"
    message = f"{calls.name} reads {use.name!r}, but nothing has written {part} {flags.size} {unit}s{since}"
    report(Rule.UNINITIALIZED, severity, f"{message} ({use.block}); check the size of what fills them")


def report_left(use: Use, flags: Mask) -> None:
    """A launch gets a pointer that may be a view's, so what it has missed is known only when the host takes it."""
    message = (
        f"this copies {np.count_nonzero(flags)} bytes that {use.block.left_by} has left unwritten, first byte "
        f"{flags.argmax()} ({use.block}); check that the blocks and tiles add up to the length, tail included"
    )
    report(Rule.UNWRITTEN_OUTPUT, Severity.WARNING, message)
