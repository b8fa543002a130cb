"""Events. What one can be used for depends on the call and the flags that made it."""

import time
from dataclasses import dataclass, field

from uncann.acl import calls, captures, devices, ordering
from uncann.acl.calls import Failure, Misuse, entry_point, null_and_status, report, unsigned
from uncann.acl.constants import FLAGS, aclrtEventRecordedStatus, aclrtEventWaitStatus
from uncann.acl.handles import Handles
from uncann.acl.ordering import Clock, Stream
from uncann.acl.streams import stream_of
from uncann.base import status
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate

_SYNC, _TIME_LINE = "ACL_EVENT_SYNC", "ACL_EVENT_TIME_LINE"


@dataclass(eq=False)
class _Record:
    stream: Stream
    clock: Clock = field(default_factory=dict)
    seconds: float = 0
    capture: captures.Capture | None = None
    seen: captures.Counts = field(default_factory=dict)  # of the capture's work

    def make(self, stream: Stream) -> None:
        ordering.submit(stream, self.stamp)
        self.clock = stream.clock

    def stamp(self) -> None:
        self.seconds = time.perf_counter()


@dataclass(eq=False)
class _Event:
    maker: str
    origin: Place
    flags: int
    record: _Record | None = None

    def __str__(self) -> str:
        return f"from {self.maker} ({locate(self.origin)})"


_events = Handles[_Event]("event", "aclrtCreateEvent", "aclrtDestroyEvent", status.ACL_ERROR_RT_PARAM_INVALID)


def _create(flags: int) -> tuple[int | None, int]:
    devices.current_context()
    return _events.add(_Event(calls.name, calls.place, unsigned("flag", flags))), ACL_SUCCESS


def _with_flag(name: str, handle: int, flag: str) -> _Event:
    event = _events.get(name, handle)
    if not event.flags & FLAGS[flag]:
        raise Misuse(Rule.UNSUPPORTED, f"{name!r} comes {event} without {flag}; add that flag")
    return event


def _resettable(handle: int) -> _Event:
    event = _events.get("event", handle)
    if event.maker == aclrtCreateEventExWithFlag.__name__:
        message = f"'event' comes {event}; allowed: one from aclrtCreateEventWithFlag with {_SYNC}"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_FEATURE_NOT_SUPPORT)
    return _with_flag("event", handle, _SYNC)


@entry_point(null_and_status)
def aclrtCreateEvent() -> tuple[int | None, int]:
    """An event that can both order streams and time them."""
    return _create(FLAGS[_SYNC] | FLAGS[_TIME_LINE])


@entry_point(null_and_status)
def aclrtCreateEventWithFlag(flag: int) -> tuple[int | None, int]:
    """A stream can wait for it with ACL_EVENT_SYNC, and it has a time with ACL_EVENT_TIME_LINE."""
    return _create(flag)


@entry_point(null_and_status)
def aclrtCreateEventExWithFlag(flag: int) -> tuple[int | None, int]:
    """As aclrtCreateEventWithFlag, but it is recorded again without a reset, and cannot be reset."""
    return _create(flag)


@entry_point()
def aclrtDestroyEvent(event: int) -> int:
    _events.remove("event", event)
    return ACL_SUCCESS


@entry_point()
def aclrtRecordEvent(event: int, stream: int | None) -> int:
    """Make the event stand for the work that the stream has been given so far."""
    recorded, record = _events.get("event", event), _Record(stream_of(stream))
    if (capture := captures.capture_of(record.stream)) is None:
        record.make(record.stream)
    else:
        record.capture, record.seen = capture, dict(capture.seen[record.stream])
        capture.add(record.stream, record.make, is_work=False)
    recorded.record = record
    return ACL_SUCCESS


@entry_point()
def aclrtResetEvent(event: int, stream: int | None) -> int:
    """Later waits for the event wait for nothing. Those already queued are kept."""
    stream_of(stream)
    reset = _resettable(event)
    if reset.maker == aclrtCreateEvent.__name__:
        message = f"CANN 8.5 and later cannot reset an event {reset}; use aclrtCreateEventWithFlag with {_SYNC}"
        report(Rule.UNSUPPORTED, Severity.WARNING, f"{calls.name}: {message}")
    reset.record = None
    return ACL_SUCCESS


@entry_point()
def aclrtStreamWaitEvent(stream: int | None, event: int) -> int:
    waiting, record = stream_of(stream), _with_flag("event", event, _SYNC).record
    own = captures.capture_of(waiting)
    if record is None:
        return ACL_SUCCESS
    if own is not None and own is not record.capture:
        message = f"'stream' is part of {own}, and 'event' was recorded outside it; wait for it before the capture"
        raise own.refusal(message, status.ACL_ERROR_RT_CAPTURE_DEPENDENCY)
    if (capture := record.capture) is not None and capture in captures.active:
        capture.join(waiting, record.seen)
        capture.add(waiting, lambda lane: ordering.wait(lane, record.clock), is_work=False)
    else:
        _refuse_captured("event", record)
        ordering.wait(waiting, record.clock)
    return ACL_SUCCESS


def _refuse_captured(name: str, record: _Record) -> None:
    if record.capture in captures.active:
        captures.refuse_wait(record.capture, repr(name), status.ACL_ERROR_RT_EVENT_CAPTURED)
    if record.capture is not None:
        message = f"{name!r} was last recorded in {record.capture}, and means nothing outside it; record it again"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_EVENT_CAPTURED)


def _is_held(event: _Event) -> bool:
    return event.record is not None and event.record.capture is None and ordering.is_held(event.record.clock)


def _await(event: _Event) -> int:
    if (record := event.record) is not None:
        _refuse_captured("event", record)
        ordering.finish(record.clock)
        ordering.raise_fault([record.stream])
    return ACL_SUCCESS


@entry_point()
def aclrtSynchronizeEvent(event: int) -> int:
    return _await(_events.get("event", event))


@entry_point()
def aclrtSynchronizeEventWithTimeout(event: int, timeout: int) -> int:
    return _await(_events.get("event", event))


@entry_point(null_and_status)
def aclrtQueryEventStatus(event: int) -> tuple[int | None, int]:
    """Asking finishes the work, so a polling loop ends at once, unless a callback has yet to return."""
    if _is_held(asked := _events.get("event", event)):
        return aclrtEventRecordedStatus.ACL_EVENT_RECORDED_STATUS_NOT_READY, ACL_SUCCESS
    return aclrtEventRecordedStatus.ACL_EVENT_RECORDED_STATUS_COMPLETE, _await(asked)


@entry_point(null_and_status)
def aclrtQueryEventWaitStatus(event: int) -> tuple[int | None, int]:
    if _is_held(asked := _resettable(event)):
        return aclrtEventWaitStatus.ACL_EVENT_WAIT_STATUS_NOT_READY, ACL_SUCCESS
    return aclrtEventWaitStatus.ACL_EVENT_WAIT_STATUS_COMPLETE, _await(asked)


@entry_point(null_and_status)
def aclrtEventElapsedTime(startEvent: int, endEvent: int) -> tuple[float | None, int]:
    """Milliseconds on this machine, which say nothing of a card."""
    seconds = []
    for name, handle in (("startEvent", startEvent), ("endEvent", endEvent)):
        record = _with_flag(name, handle, _TIME_LINE).record
        if record is None:
            raise Failure(status.ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, f"{name!r} was never recorded")
        _refuse_captured(name, record)
        if (pending := record.stream.pending) and pending[0].number <= record.clock[record.stream]:
            message = f"the stream may not have reached {name!r}; call aclrtSynchronizeEvent first"
            raise Misuse(Rule.UNSYNCHRONIZED, message, status.ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID)
        seconds.append(record.seconds)
    return 1000 * (seconds[1] - seconds[0]), ACL_SUCCESS
