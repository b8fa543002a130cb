"""Streams."""

from uncann.acl import calls, captures, devices, ordering, repeats
from uncann.acl.calls import Misuse, entry_point, is_null, null_and_status, report
from uncann.acl.constants import aclrtStreamStatus
from uncann.acl.handles import Handles
from uncann.acl.ordering import Stream
from uncann.base import status
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_RUNTIME_ERROR
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import locate

streams = Handles[Stream]("stream", "aclrtCreateStream", "aclrtDestroyStream", status.ACL_ERROR_RT_PARAM_INVALID)


def stream_of(handle: int | None) -> Stream:
    if is_null(handle):
        return devices.current_context().default_stream
    stream = streams.get("stream", handle)
    if stream.ended_by is not None:
        raise Misuse(Rule.USE_AFTER_FREE, _ended(stream) + "; make a new one", status.ACL_ERROR_RT_STREAM_CONTEXT)
    return stream


def _ended(stream: Stream) -> str:
    function, place = stream.ended_by or (calls.name, calls.place)
    return f"'stream' ended with its context, in {function} at {locate(place)}"


def stream_for_launch(handle: int | None) -> Stream:
    stream, context = stream_of(handle), devices.context_if_any()
    if context is None:
        message = f"{calls.name}: this thread has no device, which a card may refuse; call aclrtSetDevice first"
        report(Rule.UNSUPPORTED, Severity.WARNING, message)
    elif context.device != stream.device:
        raise Misuse(
            Rule.UNSUPPORTED,
            f"'stream' is on device {stream.device}, and this thread on {context.device}; call aclrtSetDevice first",
            ACLNN_ERR_RUNTIME_ERROR,
        )
    return stream


def _create_stream() -> tuple[int | None, int]:
    context = devices.current_context()
    context.streams.add(stream := Stream(context.device))
    return streams.add(stream), ACL_SUCCESS


@entry_point(null_and_status)
def aclrtCreateStream() -> tuple[int | None, int]:
    return _create_stream()


@entry_point(null_and_status)
def aclrtCreateStreamWithConfig(priority: int, flag: int) -> tuple[int | None, int]:
    """The priority and the flags tune a card's speed, and change nothing here."""
    return _create_stream()


def _destroy_stream(handle: int) -> int:
    captures.refuse_wait(streams.get("stream", handle).capture, "'stream'")
    stream = streams.remove("stream", handle)
    repeats.forget()
    if stream.ended_by is not None:
        report(Rule.USE_AFTER_FREE, Severity.WARNING, f"{calls.name}: {_ended(stream)}; destroy it before that")
    ordering.finish(stream.clock)
    return ACL_SUCCESS


@entry_point()
def aclrtDestroyStream(stream: int) -> int:
    """Finish the stream's work and destroy it."""
    return _destroy_stream(stream)


@entry_point()
def aclrtDestroyStreamForce(stream: int) -> int:
    return _destroy_stream(stream)


def synchronize(stream: Stream) -> int:
    if captures.active:
        captures.refuse_wait(captures.capture_of(stream), "'stream'")
    ordering.finish(stream.clock)
    if stream.fault is not None:
        ordering.raise_fault([stream])
    return ACL_SUCCESS


@entry_point()
def aclrtSynchronizeStream(stream: int | None) -> int:
    """Finish the stream's work. None is the default stream."""
    return synchronize(stream_of(stream))


@entry_point()
def aclrtSynchronizeStreamWithTimeout(stream: int | None, timeout: int) -> int:
    """The limit is for a card's speed, so it never ends the wait here."""
    return synchronize(stream_of(stream))


@entry_point(null_and_status)
def aclrtStreamQuery(stream: int | None) -> tuple[int | None, int]:
    """Asking finishes the work, so a polling loop ends at once, unless a callback has yet to return."""
    asked = stream_of(stream)
    if asked.capture is None and ordering.is_held(asked.clock):
        return aclrtStreamStatus.ACL_STREAM_STATUS_NOT_READY, ACL_SUCCESS
    return aclrtStreamStatus.ACL_STREAM_STATUS_COMPLETE, synchronize(asked)
