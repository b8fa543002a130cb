"""An access to closed device memory: a kernel following a pointer, or the host's mistake."""

import mmap
import sys

from uncann.acl import access, allocations, calls
from uncann.backends._launcher import watch_faults
from uncann.base.sizes import align_up
from uncann.diagnostics.findings import Rule, Severity, Site
from uncann.diagnostics.source_lines import Place, is_pythons, users_site


def watch() -> None:
    watch_faults(_on_fault)


def _on_fault(address: int, frames: bytes) -> bool:
    """Runs in a signal handler, on the thread that made the access. True if it may try again."""
    block = allocations.find(address)
    if access.is_launching():
        # A kernel may follow a pointer that it found in memory. Its other faults are the launch's to report.
        is_live = block is not None and block.freed_at is None
        if block is None or not is_live or address - block.address >= align_up(block.reserved, mmap.PAGESIZE):
            return False
        access.reach(block)
        return True
    what = f"byte {address - block.address} of {block}" if block else f"{address:#x}"
    freed = block.fate if block else ""
    message = f"the host uses device memory ({what}{freed}), which crashes on a card; copy it with aclrtMemcpy"
    backtrace = tuple(memoryview(frames).cast("P"))
    if calls.phase_one:
        message = (
            f"{calls.phase_one} uses device memory ({what}), which crashes on a card; phase one only records, so "
            "take such values as an aclScalar or an aclIntArray, or read them in the kernel"
        )
        calls.report(Rule.OP_API, Severity.ERROR, message, users_site(backtrace) or calls.place)
        return False
    calls.report(Rule.CRASH, Severity.ERROR, message, _place(backtrace))
    return False


def _place(backtrace: tuple[int, ...]) -> Place:
    if calls.lock._is_owned():  # type: ignore[attr-defined]  # a call was given it in place of the host's memory
        return calls.place
    if (site := users_site(backtrace)) is not None:
        return site
    frame = sys._getframe().f_back
    while frame is not None and is_pythons(frame.f_code.co_filename):
        frame = frame.f_back
    return backtrace if frame is None else Site(frame.f_code.co_filename, frame.f_lineno)
