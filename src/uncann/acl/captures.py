"""Work that is recorded in place of being queued, and what is illegal while that goes on."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from uncann.acl import calls
from uncann.acl.calls import Misuse
from uncann.acl.constants import aclmdlRICaptureMode
from uncann.acl.ordering import Stream
from uncann.base import status
from uncann.diagnostics.findings import Rule
from uncann.diagnostics.source_lines import Place, locate

_GLOBAL = aclmdlRICaptureMode.ACL_MODEL_RI_CAPTURE_MODE_GLOBAL
_RELAXED = aclmdlRICaptureMode.ACL_MODEL_RI_CAPTURE_MODE_RELAXED
Counts = dict[Stream, int]  # of each stream's tasks


class Task(NamedTuple):
    stream: Stream
    name: str
    place: Place
    queue: Callable[[Stream], object]  # checks and queues it, as the call would have


@dataclass(eq=False)
class Capture:
    stream: Stream
    mode: aclmdlRICaptureMode
    place: Place
    thread: int = field(default_factory=threading.get_ident)
    tasks: list[Task] = field(default_factory=list)
    # For each stream that has joined, how much of every stream's work it has waited for, its own included.
    seen: dict[Stream, Counts] = field(default_factory=dict)
    spoilt_by: Misuse | None = None
    handle: int = 0

    def __str__(self) -> str:
        return f"the capture from {locate(self.place)}"

    def join(self, stream: Stream, counts: Counts) -> None:
        stream.capture, seen = self, self.seen.setdefault(stream, {stream: 0})
        seen |= {each: max(count, seen.get(each, 0)) for each, count in counts.items()}

    def add(self, stream: Stream, queue: Callable[[Stream], object], *, is_work: bool = True) -> None:
        self.tasks.append(Task(stream, calls.name, calls.place, queue))
        self.seen[stream][stream] += is_work

    def close(self) -> None:
        active.remove(self)
        for stream in self.seen:
            stream.capture = None

    def refusal(self, message: str, code: int) -> Misuse:
        """It makes the capture fail as well."""
        error = Misuse(Rule.UNSUPPORTED, message, code)
        self.spoilt_by = self.spoilt_by or Misuse(Rule.UNSUPPORTED, f"{calls.name} ({locate(calls.place)})", code)
        return error


class _Thread(threading.local):
    mode = _GLOBAL


active: list[Capture] = []
thread = _Thread()


def capture_of(stream: Stream) -> Capture | None:
    """For a call that gives the stream work."""
    if stream.is_default:
        for each in active:
            if each.thread == threading.get_ident() and each.stream.device == stream.device:
                message = f"the default stream cannot be used during {each}; name a stream"
                raise each.refusal(message, status.ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT)
    capture: Capture | None = stream.capture
    return capture


def issue(stream: Stream, queue: Callable[[Stream], object]) -> None:
    if (capture := capture_of(stream)) is None:
        queue(stream)
    else:
        capture.add(stream, queue)


def refuse_wait(capture: Capture | None, what: str, code: int = status.ACL_ERROR_RT_STREAM_CAPTURED) -> None:
    if capture is not None:
        raise capture.refusal(f"{what} is part of {capture}, where nothing runs; call aclmdlRICaptureEnd first", code)


def refuse_wait_for_device(device: int) -> None:
    refuse_wait(next((each for each in active if each.stream.device == device), None), "a stream of the device")


def refuse_unsafe() -> None:
    """For a copy or a fill that waits."""
    for each in active:
        is_bound = each.thread == threading.get_ident() or (each.mode is _GLOBAL and thread.mode is _GLOBAL)
        if is_bound and _RELAXED not in (each.mode, thread.mode):
            raise each.refusal(
                f"it is not allowed during {each}; queue it, with any host memory from aclrtMallocHost, or switch to "
                f"{_RELAXED.name} with aclmdlRICaptureThreadExchangeMode",
                status.ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT,
            )
