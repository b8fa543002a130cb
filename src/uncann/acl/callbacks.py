"""Host functions in a stream's order. Each runs on a thread of its own, which first finishes the work before it."""

import contextlib
import ctypes
import os
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from uncann.acl import calls, captures, gates, ordering
from uncann.acl.calls import Failure, Misuse, entry_point, integer, is_null, member, report, unsigned
from uncann.acl.constants import aclrtCallbackBlockType
from uncann.acl.gates import Gate
from uncann.acl.ordering import Clock, Stream
from uncann.acl.streams import stream_of
from uncann.base import status
from uncann.base.errors import UncannError
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import locate

# A callback that nobody waits for is this late, so that a host which goes on without waiting is caught.
_DELAY = 0.02  # seconds
_InC = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@dataclass(eq=False)
class _Callback:
    call: Callable[[], object]
    after: Clock
    gate: Gate  # closed only if it blocks
    due: float


@dataclass(eq=False)
class _Thread:
    number: int | None  # None once it has ended
    queue: list[_Callback] = field(default_factory=list)


class _Life:
    """Only a thread's own storage has it, so it ends with the thread."""

    def __init__(self, thread: _Thread) -> None:
        self.thread = thread

    def __del__(self) -> None:
        self.thread.number = None
        for each in list(self.thread.queue):
            each.gate.thread = None


_subscribed = WeakKeyDictionary[Stream, _Thread]()
_own_threads = WeakKeyDictionary[Stream, _Thread]()  # for aclrtLaunchHostFunc; each lives while it has callbacks
_local = threading.local()


def _after_fork() -> None:
    """The child has only the thread that forked, so a wait for another's callback must not go on."""
    _own_threads.clear()
    for gate in gates.closed:
        if gate.thread != threading.get_ident():
            gate.thread = None


os.register_at_fork(after_in_child=_after_fork)


def _bound(function: Any, argument: Any) -> Callable[[], object]:
    if is_null(function):
        raise UncannError("'fn' is null; allowed: a function of one argument")
    return partial(function if callable(function) else _InC(unsigned("fn", function)), argument)


def _queue(thread: _Thread, call: Callable[[], object], blocks: bool, stream: Stream) -> None:
    after = stream.clock
    gate = Gate(stream, ordering.submit(stream, None).number, calls.place, thread.number)
    thread.queue.append(_Callback(call, after, gate, time.monotonic() + _DELAY))
    if blocks:
        gates.closed.append(gate)
    gates.notify()


def _process(thread: _Thread, deadline: float) -> bool:
    """Run one callback, if there is one by then."""
    while True:
        now = time.monotonic()
        ready = next((each for each in thread.queue if not ordering.gates_before(each.after)), None)
        if ready is not None:
            gate = ready.gate
            is_passed = not gate.stream.pending or gate.stream.pending[0].number > gate.number
            if gate.is_wanted or is_passed or now >= min(ready.due, deadline):
                break
        elif now >= deadline:
            return False
        gates.sleep(min(deadline, ready.due if ready else deadline) - now)
    thread.queue.remove(ready)
    try:
        ordering.finish(ready.after)
        with gates.unlocked():
            ready.call()
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as SystemExit, which would end the thread that later callbacks need
        last = traceback.format_exception_only(error)[-1].strip()
        finding = report(Rule.CRASH, Severity.ERROR, f"the callback raised {last}", gate.place)
        gate.stream.fail(status.ACL_ERROR_RT_INTERNAL_ERROR, str(finding))
    finally:
        gates.lift(gate)
    return True


def _serve(thread: _Thread) -> None:
    with calls.lock:
        while thread.queue:
            _process(thread, float("inf"))
        thread.number = None


def _queue_on_own_thread(call: Callable[[], object], stream: Stream) -> None:
    ordering.make_room(stream)  # the thread may end during that wait
    if (thread := _own_threads.get(stream)) is None or thread.number is None:
        thread = _own_threads[stream] = _Thread(None)
        (started := threading.Thread(target=_serve, args=(thread,), name="uncann callbacks", daemon=True)).start()
        thread.number = started.ident
    _queue(thread, call, True, stream)


def _numbered(number: int) -> _Thread | None:
    return next((each for stream, each in _subscribed.items() if each.number == number and not stream.ended_by), None)


@entry_point()
def aclrtSubscribeReport(threadId: int, stream: int | None) -> int:
    """The thread, by `pthread_self()` or `threading.get_ident()`, will run the stream's callbacks."""
    target, number = stream_of(stream), unsigned("threadId", threadId)
    if target in _subscribed:
        message = "'stream' has a thread already; call aclrtUnSubscribeReport first"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_STREAM_SUBSCRIBE)
    thread = _numbered(number) or _Thread(number)
    for other, each in _subscribed.items():
        if each is thread and other.device != target.device and not other.ended_by:
            message = f"that thread serves device {other.device}, and 'stream' is on {target.device}; start another"
            raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_THREAD_SUBSCRIBE)
    _subscribed[target] = thread
    gates.notify()
    return ACL_SUCCESS


@entry_point()
def aclrtUnSubscribeReport(threadId: int, stream: int | None) -> int:
    target = stream_of(stream)
    thread = _subscribed.get(target)
    if thread is None or thread.number not in (None, unsigned("threadId", threadId)):
        message = "that thread is not subscribed to 'stream'; pass what aclrtSubscribeReport was given"
        raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_THREAD_SUBSCRIBE)
    del _subscribed[target]
    for left in [each for each in thread.queue if each.gate.stream is target]:
        message = f"{calls.name} comes before the callback from {locate(left.gate.place)} has run"
        if left.gate in gates.closed:
            report(Rule.DEADLOCK, Severity.ERROR, f"{message}, which stops the stream; synchronise the stream first")
        else:
            report(Rule.UNSYNCHRONIZED, Severity.WARNING, f"{message}, which it now never will; wait for it first")
        thread.queue.remove(left)
        gates.lift(left.gate)
    gates.notify()
    return ACL_SUCCESS


@entry_point()
def aclrtProcessReport(timeout: int) -> int:
    """Run this thread's next callback, waiting for one for so many milliseconds, or with -1 without a limit."""
    if integer("timeout", timeout) <= 0 and timeout != -1:
        raise UncannError(f"'timeout' is {timeout}; allowed: -1, or 1 or more milliseconds")
    deadline = float("inf") if timeout == -1 else time.monotonic() + timeout / 1000
    if (thread := _numbered(threading.get_ident())) is None:
        gates.sleep(0.001)  # programs start the thread first, and it must not keep their other calls out
        raise Failure(status.ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread has no stream; call aclrtSubscribeReport")
    if not hasattr(_local, "life") or _local.life.thread is not thread:
        _local.life = _Life(thread)
    while not _process(thread, min(deadline, time.monotonic() + 2 * _DELAY)):
        if thread not in _subscribed.values():
            raise Failure(status.ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread has been unsubscribed")
        if time.monotonic() >= deadline:
            raise Failure(status.ACL_ERROR_RT_REPORT_TIMEOUT, f"no callback came in {timeout} ms")
    return ACL_SUCCESS


@entry_point()
def aclrtLaunchCallback(fn: Any, userData: Any, blockType: int, stream: int | None) -> int:
    """Queue `fn(userData)` for the subscribed thread. With ACL_CALLBACK_BLOCK, later work waits for it to return."""
    target, call = stream_of(stream), _bound(fn, userData)
    blocks = member("blockType", blockType, aclrtCallbackBlockType) is aclrtCallbackBlockType.ACL_CALLBACK_BLOCK

    def queue(lane: Stream) -> None:
        _queue(_thread_of(target), call, blocks, lane)

    _thread_of(target)
    captures.issue(target, queue)
    return ACL_SUCCESS


def _thread_of(stream: Stream) -> _Thread:
    with contextlib.suppress(KeyError):
        return _subscribed[stream]
    message = "no thread is subscribed to 'stream'; call aclrtSubscribeReport first"
    raise Misuse(Rule.UNSUPPORTED, message, status.ACL_ERROR_RT_STREAM_NO_CB_REG)


@entry_point()
def aclrtLaunchHostFunc(stream: int | None, fn: Any, args: Any) -> int:
    """Queue `fn(args)` for a thread of the runtime's. Later work waits for it to return."""
    target, call = stream_of(stream), _bound(fn, args)
    if target in _subscribed:
        message = "'stream' has a thread from aclrtSubscribeReport, and the manual forbids mixing the two kinds"
        report(Rule.UNSUPPORTED, Severity.WARNING, f"{calls.name}: {message}; use aclrtLaunchCallback")
    captures.issue(target, partial(_queue_on_own_thread, call))
    return ACL_SUCCESS
