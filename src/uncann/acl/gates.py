"""Callbacks that hold their streams back, and the host's waits for them. Only these waits give up the lock."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from uncann.acl import calls
from uncann.base.status import ACL_ERROR_RT_STREAM_SYNC_TIMEOUT
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate

_SLICE = 0.05  # seconds


@dataclass(eq=False)
class Gate:
    stream: Any  # ordering.Stream
    number: int  # of its place among the work
    place: Place
    thread: int | None  # that must run the callback; None once that thread has ended
    is_wanted: bool = False  # whether the host has asked for it


closed: list[Gate] = []
let_forks_pass: Callable[[], object] = lambda: None  # noqa: E731  (a C program's fork waits for the calls under way)
_changed = threading.Event()


def notify() -> None:
    global _changed
    _changed.set()
    _changed = threading.Event()


@contextlib.contextmanager
def unlocked() -> Iterator[None]:
    """Other threads' calls go on meanwhile."""
    lock: Any = calls.lock
    name, place, depth = calls.name, calls.place, 0
    while lock._is_owned():
        lock.release()
        depth += 1
    try:
        yield
    finally:
        for _ in range(depth):
            lock.acquire()
        calls.name, calls.place = name, place


def sleep(seconds: float = _SLICE) -> None:
    """It may end early, and does at `notify`."""
    changed = _changed
    with unlocked():
        changed.wait(min(seconds, _SLICE))
        let_forks_pass()


def want(gates: list[Gate]) -> None:
    for gate in gates:
        gate.is_wanted = True
    notify()


def lift(gate: Gate) -> None:
    if gate in closed:
        closed.remove(gate)
        notify()


def wait_for(gates: list[Gate], rule: Rule = Rule.DEADLOCK, why: str = "") -> None:
    """A wait that cannot end is a finding, and a fault of the callback's stream."""
    want(gates)
    for gate in gates:
        started = time.monotonic()
        while gate in closed and not (cause := _hopeless(gate, time.monotonic() - started)):
            sleep()
        if gate in closed:
            message = f"{calls.name} waits for the callback from {locate(gate.place)}{why}, {cause}"
            gate.stream.fail(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, str(calls.report(rule, Severity.ERROR, message)))
            lift(gate)


def _hopeless(gate: Gate, seconds: float) -> str:
    if gate.thread is None:
        return (
            "whose thread has ended; synchronise the stream before a fork, and before an aclrtProcessReport loop ends"
        )
    if gate.thread == threading.get_ident():
        return "which only this thread can finish; wait in another thread than the one that runs callbacks"
    if 0 < (limit := settings.current().timeout) < seconds:
        return f"which has not returned after {limit:g} s; call aclrtProcessReport in its thread, and let it return"
    return ""
