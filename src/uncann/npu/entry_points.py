"""The C functions as torch_npu and its extensions get them: at the user's Python line, and raising there."""

import functools
import re
import sys
from collections.abc import Callable
from typing import Any

from uncann.acl import allocations, calls, memory, ordering
from uncann.base.sizes import BLOCK
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Site
from uncann.diagnostics.reporter import Reporter
from uncann.diagnostics.source_lines import Place
from uncann.npu import raising, startup, surface, tensors

# What these make keeps the C++ caller's place, which tells torch_npu's own objects from the program's leaks.
_MAKES = re.compile("Create|Malloc|GetWorkspaceSize|CaptureBegin")
_LAUNCHES = re.compile(r"aclnn(?!Init$|Finalize$|Calculate|\w+GetWorkspaceSize$)|aclopCompileAndExecute|uncann_launch")


def _answering(name: str, from_place: Callable[..., Any], invalid: int = 1) -> Callable[..., Any]:
    """In the form that `entry_point` gives."""
    function = functools.partial(from_place, 0)
    vars(function).update(from_place=from_place, invalid=invalid, __name__=name)
    return function


def _new_tensor(caller: Place, size: int, device: int, stream: int | None) -> int:
    with calls.lock:
        calls.name, calls.place = "torch.empty", raising.users_line() or caller
        try:
            return tensors.allocate(size, device, stream or 0)
        except MemoryError as error:
            raising.raise_on_return(sys.modules["torch"].OutOfMemoryError(f"NPU out of memory: {error}"))
            return 0


ALLOCATOR = {
    "uncann_new_tensor": _answering("uncann_new_tensor", _new_tensor),
    "uncann_FreeTensor": _answering("uncann_FreeTensor", lambda caller, address: tensors.free(address)),
}


def _for_storage(name: str, maker: Callable[..., Any], padding: int) -> Callable[..., Any]:
    def allocate(caller: Place, size: int, *policy: int) -> Any:
        if size <= padding or not startup.is_torch_npus(caller):
            return vars(getattr(memory, name))["from_place"](caller, size, *policy)
        address, status = vars(maker)["from_place"](raising.users_line() or caller, size - padding, *policy)
        if address and (block := allocations.find(address)) is not None:
            block.is_tensor = True
        return address, status

    return allocate


# What bypasses our allocator: a storage made apart from a tensor, which comes with padding, and pinned memory.
_STORAGES = {
    "aclrtMallocAlign32": _for_storage("aclrtMallocAlign32", memory.aclrtMalloc, BLOCK),
    "aclrtMallocHost": _for_storage("aclrtMallocHost", memory.aclrtMallocHost, 0),
}


def _before_choosing(caller: Place, device: int) -> None:
    if device:
        from uncann.npu import copies  # it imports torch

        copies.install()


def _before_limiting_waits(caller: Place, timeout: int) -> None:
    """A process group may be the first to use the runtime, and this is its first call."""
    if startup.is_torch_npus(caller):
        raising.raise_on_return(surface.refusal("HCCL"))


_BEFORE: dict[str, Callable[..., None]] = {
    "aclInit": lambda caller, *arguments: startup.before_opening(),
    "aclrtSetDevice": _before_choosing,
    "aclrtSetOpWaitTimeout": _before_limiting_waits,
}


def adapted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    inner = _STORAGES.get(name) or vars(function)["from_place"]
    keeps_place, launches = bool(_MAKES.search(name)), bool(_LAUNCHES.match(name))
    before = _BEFORE.get(name)

    def from_place(caller: Place, *arguments: Any) -> Any:
        with calls.lock:
            reporter = settings.current().reporter
            heard = reporter.heard
            if before is not None:
                before(caller, *arguments)
            result = inner(caller if keeps_place else raising.users_line() or caller, *arguments)
            ordering.run_ahead()  # so that a fault comes in the call that has queued it
            if reporter.heard != heard or (launches and result):
                _tell(reporter, heard, has_failed=launches and bool(result))
            return ACL_SUCCESS if launches else result

    return _answering(name, from_place, vars(function)["invalid"])


def _tell(reporter: Reporter, heard: int, *, has_failed: bool) -> None:
    found, site = reporter.since(heard), raising.users_line()
    is_named = site is None or all(Site(each.finding.file, each.finding.line) == site for each in found)
    notes = [] if is_named else [f"{site}: note: called from here"]
    if notes and any(each.is_new for each in found):
        reporter.say_of_finding(notes[0])
    lines = [str(each.finding) for each in found if each.has_failed]
    if has_failed and not lines:
        lines = [calls.aclGetRecentErrMsg() or "the launch has failed"]
    if lines:
        ordering.forget_faults()  # or they would fail a later test
        raising.raise_on_return(raising.CheckError("\n".join(lines + notes)))
