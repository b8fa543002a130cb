"""aclmdlRI: the work of a capture, to be run any number of times. Each run checks it against memory as it is then."""

from dataclasses import dataclass, field

from uncann.acl import calls, captures, executors, ordering, streams
from uncann.acl.calls import Misuse, entry_point, integer, member, null_and_status, report
from uncann.acl.captures import Capture
from uncann.acl.constants import aclmdlRICaptureMode, aclmdlRICaptureStatus
from uncann.acl.handles import Handles
from uncann.acl.ordering import Stream
from uncann.base import status
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import locate

_Status = aclmdlRICaptureStatus


@dataclass(eq=False)
class _Model:
    capture: Capture
    lanes: dict[Stream, Stream] = field(default_factory=dict)  # its own, in place of the streams that joined
    last_run: ordering.Clock = field(default_factory=dict)


_models = Handles[_Model]("model", "aclmdlRICaptureEnd", "aclmdlRIDestroy", status.ACL_ERROR_RT_PARAM_INVALID)


def exists(capture: Capture) -> bool:
    return capture.handle in _models.live


@entry_point()
def aclmdlRICaptureBegin(stream: int | None, mode: int) -> int:
    """Record the stream's work from now on, and that of streams which wait for its events. None of it runs."""
    target, chosen = streams.stream_of(stream), member("mode", mode, aclmdlRICaptureMode)
    if target.is_default:
        message = "the default stream cannot be captured; create a stream"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_FEATURE_NOT_SUPPORT)
    if target.capture is not None:
        raise Misuse(
            Rule.UNSUPPORTED, f"'stream' is part of {target.capture} already", status.ACL_ERROR_RT_STREAM_CAPTURED
        )
    captures.active.append(capture := Capture(target, chosen, calls.place))
    capture.join(target, {})
    capture.handle = _models.add(_Model(capture))
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclmdlRICaptureEnd(stream: int | None) -> tuple[int | None, int]:
    """Gives the model. A capture that fails has ended too."""
    target = streams.stream_of(stream)
    if (capture := target.capture) is None:
        message = "'stream' is not being captured; call aclmdlRICaptureBegin first"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_STREAM_NOT_CAPTURED)
    if capture.stream is not target:
        message = f"'stream' has only joined {capture}; pass the stream that began it"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_STREAM_CAPTURED)
    capture.close()
    try:
        _check(capture)
    except Misuse:
        _models.remove("modelRI", capture.handle)
        raise
    lanes = {each: Stream(each.device) for each in capture.seen if each is not target}
    _models.get("modelRI", capture.handle).lanes = lanes
    return capture.handle, ACL_SUCCESS


def _check(capture: Capture) -> None:
    if (cause := capture.spoilt_by) is not None:
        raise Misuse(Rule.UNSUPPORTED, f"{capture} has failed, in {cause}", cause.status)
    for stream, seen in capture.seen.items():
        if capture.seen[capture.stream].get(stream, -1) < seen[stream]:
            last = next(each for each in reversed(capture.tasks) if each.stream is stream)
            raise Misuse(
                Rule.UNSYNCHRONIZED,
                f"a stream has joined {capture} and not come back after {last.name} ({locate(last.place)}); "
                "record an event on it, and make the captured stream wait for that",
                status.ACL_ERROR_RT_STREAM_UNJOINED,
            )


@entry_point(lambda code: (None, None, code))
def aclmdlRICaptureGetInfo(stream: int | None) -> tuple[int | None, int | None, int]:
    """Whether the stream is being captured, and into which model."""
    if (capture := streams.stream_of(stream).capture) is None:
        return _Status.ACL_MODEL_RI_CAPTURE_STATUS_NONE, None, ACL_SUCCESS
    if capture.spoilt_by is not None:
        return _Status.ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED, capture.handle, ACL_SUCCESS
    return _Status.ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, capture.handle, ACL_SUCCESS


@entry_point(null_and_status)
def aclmdlRICaptureThreadExchangeMode(mode: int) -> tuple[int | None, int]:
    """Set the calling thread's mode, and give the one that it had."""
    captures.thread.mode, before = member("mode", mode, aclmdlRICaptureMode), captures.thread.mode
    return before, ACL_SUCCESS


def _ended(handle: int) -> _Model:
    model = _models.get("modelRI", handle)
    if model.capture in captures.active:
        message = f"{model.capture} goes on; call aclmdlRICaptureEnd first"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_MODEL_CAPTURED)
    return model


def _replay(model: _Model, stream: Stream) -> None:
    captured = model.capture.stream
    if stream.device != captured.device:
        raise Misuse(Rule.UNSUPPORTED, f"'stream' is on device {stream.device}, and the model on {captured.device}")
    if captured.ended_by is not None:
        message = f"the model ended with its context, in {captured.ended_by[0]} at {locate(captured.ended_by[1])}"
        raise Misuse(Rule.USE_AFTER_FREE, message, status.ACL_ERROR_RT_STREAM_CONTEXT)
    for lane in model.lanes.values():
        lane.parent = stream
    name, place = calls.name, calls.place
    for task in model.capture.tasks:
        calls.name, calls.place = task.name, task.place
        try:
            task.queue(model.lanes.get(task.stream, stream))
        except Misuse as error:
            executors.fault(stream, error, f" (when {name} runs it, at {locate(place)})")
    calls.name, calls.place, model.last_run = name, place, stream.clock


@entry_point()
def aclmdlRIExecuteAsync(modelRI: int, stream: int | None) -> int:
    """Queue the model's work, with the addresses and the scalars that it was captured with."""
    model, target = _ended(modelRI), streams.stream_for_launch(stream)
    if (capture := captures.capture_of(target)) is not None:
        raise capture.refusal(f"a model cannot be run inside {capture}", status.ACL_ERROR_RT_STREAM_CAPTURED)
    _replay(model, target)
    return ACL_SUCCESS


@entry_point()
def aclmdlRIExecute(modelRI: int, timeout: int) -> int:
    """Run the model's work and wait for it. It waits for no stream first."""
    integer("timeout", timeout)
    model = _ended(modelRI)
    _replay(model, own := Stream(model.capture.stream.device))
    return streams.synchronize(own)


@entry_point()
def aclmdlRIDestroy(modelRI: int) -> int:
    model = _ended(modelRI)
    if any(each.pending and each.pending[0].number <= number for each, number in model.last_run.items()):
        message = f"{calls.name}: the model may still be running; call aclrtSynchronizeStream first"
        report(Rule.USE_AFTER_FREE, Severity.WARNING, message)
    _models.remove("modelRI", modelRI)
    return ACL_SUCCESS
