"""Initialisation, devices and contexts."""

import numbers
import os
import threading
from dataclasses import dataclass, field
from weakref import WeakSet

from uncann.acl import calls, captures, configuration, ordering, repeats
from uncann.acl.calls import Failure, entry_point, null, null_and_status
from uncann.acl.constants import aclrtRunMode
from uncann.acl.handles import Handles
from uncann.acl.ordering import Stream
from uncann.base import status
from uncann.base.errors import UncannError
from uncann.base.socs import DEVICE_COUNT
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics import settings

_VERSION = (1, 12, 0)  # of the interface, which is not CANN's release number


class Context:
    def __init__(self, device: int, *, is_default: bool = False) -> None:
        self.device, self.is_default = device, is_default
        self.default_stream = Stream(device, is_default=True)
        self.streams = WeakSet([self.default_stream])
        self.handle = _contexts.add(self, can_leak=not is_default)

    def end(self) -> None:
        """Its work is finished first, and its streams end with it."""
        for stream in list(self.streams):
            if stream.capture is not None:
                stream.capture.close()
            ordering.finish(stream.clock)
            stream.ended_by = (calls.name, calls.place)
        _contexts.remove("context", self.handle)
        repeats.forget()


@dataclass
class _Device:
    default_context: Context
    users: int = 0  # aclrtSetDevice calls that no aclrtResetDevice has undone
    peers: set[int] = field(default_factory=set)


class _Thread(threading.local):
    context: Context | None = None


_contexts = Handles[Context]("context", "aclrtCreateContext", "aclrtDestroyContext", status.ACL_ERROR_RT_CONTEXT_NULL)
_devices: dict[int, _Device] = {}
thread = _Thread()
_is_initialised = _is_finalised = False


def context_if_any() -> Context | None:
    context = thread.context
    return context if context is not None and context.handle in _contexts.live else None


def current_context() -> Context:
    if (context := context_if_any()) is None:
        raise Failure(status.ACL_ERROR_RT_CONTEXT_NULL, "this thread has no device; call aclrtSetDevice first")
    return context


def can_reach(device: int | None, other: int | None) -> bool:
    return device == other or (device in _devices and other in _devices[device].peers)


def checked(name: str, device: object) -> int:
    if not isinstance(device, numbers.Integral) or not 0 <= int(device) < DEVICE_COUNT:
        raise Failure(status.ACL_ERROR_RT_INVALID_DEVICEID, f"{name!r} is {device!r}; allowed: 0 to {DEVICE_COUNT - 1}")
    return int(device)


def _opened(device: int) -> _Device:
    if device not in _devices:
        _devices[device] = _Device(Context(device, is_default=True))
    return _devices[device]


@entry_point(invalid=status.ACL_ERROR_INVALID_PARAM)
def aclInit(configPath: str | os.PathLike[str] | None = None) -> int:
    """Start the runtime. The configuration file must be JSON, or empty."""
    global _is_initialised, _is_finalised
    if _is_initialised:
        raise Failure(status.ACL_ERROR_REPEAT_INITIALIZE, "already initialised; call aclFinalize first")
    if configPath:
        configuration.check(configPath)
    settings.current().chip  # noqa: B018  (a misspelt setting is best reported here)
    _is_initialised, _is_finalised = True, False
    return ACL_SUCCESS


@entry_point()
def aclFinalize() -> int:
    """Finish all queued work and stop the runtime. aclInit may start it again."""
    global _is_initialised, _is_finalised
    if _is_finalised:
        raise Failure(status.ACL_ERROR_REPEAT_FINALIZE, "already finalised")
    for context in list(_contexts.live.values()):
        context.end()
    _devices.clear()
    _is_initialised, _is_finalised = False, True
    return ACL_SUCCESS


@entry_point()
def aclnnInit(configPath: str | os.PathLike[str] | None = None) -> int:
    """The operators need no start of their own."""
    return ACL_SUCCESS


@entry_point()
def aclnnFinalize() -> int:
    return ACL_SUCCESS


@entry_point(null)
def aclrtGetSocName() -> str | None:
    """The chip that UNCANN_SOC selects."""
    return settings.current().chip.name


@entry_point()
def aclrtGetVersion() -> tuple[int, int, int, int]:
    return (*_VERSION, ACL_SUCCESS)


@entry_point()
def aclrtGetRunMode() -> tuple[int, int]:
    return aclrtRunMode.ACL_HOST, ACL_SUCCESS


@entry_point()
def aclrtGetDeviceCount() -> tuple[int, int]:
    return DEVICE_COUNT, ACL_SUCCESS


@entry_point()
def aclrtSetDevice(deviceId: int) -> int:
    """Give the calling thread the device's default context."""
    device = _opened(checked("deviceId", deviceId))
    device.users += 1
    thread.context = device.default_context
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtGetDevice() -> tuple[int | None, int]:
    return current_context().device, ACL_SUCCESS


@entry_point()
def aclrtResetDevice(deviceId: int) -> int:
    """Finish the device's work and undo one aclrtSetDevice. The last one ends the default context."""
    _finish(checked("deviceId", deviceId))
    if (device := _devices.get(deviceId)) is not None:
        device.users -= 1
        if device.users <= 0:
            _devices.pop(deviceId).default_context.end()
    return ACL_SUCCESS


def _finish(device: int) -> None:
    for stream in ordering.busy_streams():
        if stream.device == device:
            ordering.finish(stream.clock)


def synchronize() -> int:
    captures.refuse_wait_for_device(device := current_context().device)
    _finish(device)
    contexts = [context for context in _contexts.live.values() if context.device == device]
    ordering.raise_fault([stream for context in contexts for stream in context.streams])
    return ACL_SUCCESS


@entry_point()
def aclrtSynchronizeDevice() -> int:
    return synchronize()


@entry_point()
def aclrtSynchronizeDeviceWithTimeout(timeout: int) -> int:
    """The limit is for a card's speed, so it never ends the wait here."""
    return synchronize()


@entry_point(null_and_status)
def aclrtDeviceCanAccessPeer(deviceId: int, peerDeviceId: int) -> tuple[int | None, int]:
    return int(checked("deviceId", deviceId) != checked("peerDeviceId", peerDeviceId)), ACL_SUCCESS


@entry_point()
def aclrtDeviceEnablePeerAccess(peerDeviceId: int, flags: int = 0) -> int:
    """Let the current device's operators and copies use the peer's memory."""
    _opened(current_context().device).peers.add(checked("peerDeviceId", peerDeviceId))
    return ACL_SUCCESS


@entry_point()
def aclrtDeviceDisablePeerAccess(peerDeviceId: int) -> int:
    _opened(current_context().device).peers.discard(checked("peerDeviceId", peerDeviceId))
    repeats.forget()
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtCreateContext(deviceId: int) -> tuple[int | None, int]:
    """A new context, which becomes the calling thread's."""
    thread.context = Context(checked("deviceId", deviceId))
    return thread.context.handle, ACL_SUCCESS


@entry_point()
def aclrtDestroyContext(context: int) -> int:
    ended = _contexts.get("context", context)
    if ended.is_default:
        raise UncannError("'context' is a device's default context; aclrtResetDevice ends that")
    ended.end()
    if thread.context is ended and ended.device in _devices:
        thread.context = _devices[ended.device].default_context
    return ACL_SUCCESS


@entry_point()
def aclrtSetCurrentContext(context: int) -> int:
    thread.context = _contexts.get("context", context)
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtGetCurrentContext() -> tuple[int | None, int]:
    return current_context().handle, ACL_SUCCESS
