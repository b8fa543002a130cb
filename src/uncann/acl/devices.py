"""Initialisation, devices and streams.

A stream is a deferred queue. Its work runs, in order, when something waits for it, so a program that
forgets to wait fails the same way every time.
"""

import numbers
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from uncann.acl.calls import Failure, Handles, entry_point, is_null, null, null_and_status
from uncann.base import socs, status
from uncann.base.status import ACL_SUCCESS

DEVICE_COUNT = 8
# A card blocks the launching thread when its queue is full. Here the oldest work is done instead.
_QUEUE_DEPTH = 1024


@dataclass(eq=False)
class Stream:
    device: int


class _Work(NamedTuple):
    stream: Stream
    run: Callable[[], object]


@dataclass
class _Runtime:
    initialised: bool = False
    finalised: bool = False
    thread: threading.local = field(default_factory=threading.local)
    queue: deque[_Work] = field(default_factory=deque)  # of all streams, in the order of submission


_runtime = _Runtime()
_streams = Handles[Stream]("a stream that is not yet destroyed", status.ACL_ERROR_RT_PARAM_INVALID)
_default_streams = [Stream(device) for device in range(DEVICE_COUNT)]


def current_device() -> int:
    device: int | None = getattr(_runtime.thread, "device", None)
    if device is None:
        raise Failure(status.ACL_ERROR_RT_CONTEXT_NULL, "this thread has no device; call aclrtSetDevice first")
    return device


def stream_of(handle: int | None) -> Stream:
    return _default_streams[current_device()] if is_null(handle) else _streams.get("stream", handle)


def submit(stream: Stream, run: Callable[[], object]) -> None:
    if len(_runtime.queue) >= _QUEUE_DEPTH:
        _runtime.queue.popleft().run()
    _runtime.queue.append(_Work(stream, run))


def drain(chosen: Callable[[Stream], bool] = lambda stream: True) -> None:
    queue, skipped = _runtime.queue, list[_Work]()
    try:
        while queue:
            work = queue.popleft()
            if chosen(work.stream):
                work.run()
            else:
                skipped.append(work)
    finally:
        queue.extendleft(reversed(skipped))


def _check_device(device: object) -> None:
    if not isinstance(device, numbers.Integral) or not 0 <= int(device) < DEVICE_COUNT:
        raise Failure(
            status.ACL_ERROR_RT_INVALID_DEVICEID,
            f"'deviceId' is {device!r}; allowed: 0 to {DEVICE_COUNT - 1}",
        )


@entry_point(invalid=status.ACL_ERROR_INVALID_PARAM)
def aclInit(configPath: str | os.PathLike[str] | None = None) -> int:
    """Start the runtime. The configuration file sets dumping and profiling on a card; it is not read here."""
    if _runtime.initialised:
        raise Failure(status.ACL_ERROR_REPEAT_INITIALIZE, "already initialised; call aclFinalize first")
    socs.current()  # a misspelt UNCANN_SOC is best reported here
    _runtime.initialised, _runtime.finalised = True, False
    return ACL_SUCCESS


@entry_point()
def aclFinalize() -> int:
    """Finish all queued work and stop the runtime. aclInit may start it again."""
    if _runtime.finalised:
        raise Failure(status.ACL_ERROR_REPEAT_FINALIZE, "already finalised")
    drain()
    _streams.live.clear()
    _runtime.initialised, _runtime.finalised, _runtime.thread = False, True, threading.local()
    return ACL_SUCCESS


@entry_point(null)
def aclrtGetSocName() -> str | None:
    """The chip that UNCANN_SOC selects."""
    return socs.current().name


def aclrtGetDeviceCount() -> tuple[int, int]:
    return DEVICE_COUNT, ACL_SUCCESS


@entry_point()
def aclrtSetDevice(deviceId: int) -> int:
    """Choose the calling thread's device."""
    _check_device(deviceId)
    _runtime.thread.device = deviceId
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtGetDevice() -> tuple[int | None, int]:
    return current_device(), ACL_SUCCESS


@entry_point()
def aclrtResetDevice(deviceId: int) -> int:
    """Finish the device's work, and leave the calling thread without it."""
    _check_device(deviceId)
    drain(lambda stream: stream.device == deviceId)
    if getattr(_runtime.thread, "device", None) == deviceId:
        _runtime.thread.device = None
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtCreateStream() -> tuple[int | None, int]:
    return _streams.add(Stream(current_device())), ACL_SUCCESS


@entry_point()
def aclrtDestroyStream(stream: int) -> int:
    """Finish the stream's work and destroy it."""
    destroyed = _streams.remove("stream", stream)
    drain(lambda each: each is destroyed)
    return ACL_SUCCESS


@entry_point()
def aclrtSynchronizeStream(stream: int | None) -> int:
    """Finish the stream's work. None is the default stream."""
    wanted = stream_of(stream)
    drain(lambda each: each is wanted)
    return ACL_SUCCESS


@entry_point()
def aclrtSynchronizeDevice() -> int:
    device = current_device()
    drain(lambda stream: stream.device == device)
    return ACL_SUCCESS
