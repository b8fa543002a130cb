"""The Python end of the C library. The library imports this on a program's first call."""

import ctypes
import importlib
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uncann import acl
from uncann.acl import gates, guards, unmodelled
from uncann.backends._launcher import fault_claimer, shortcut_functions
from uncann.base.errors import UncannError
from uncann.npu import entry_points, startup
from uncann.sdk.bridge import ending
from uncann.sdk.bridge.adapters import adapt
from uncann.sdk.bridge.routing import entry_point_for
from uncann.sdk.bridge.shortcuts import shortcut_for
from uncann.sdk.codegen.interpreter import PROTOCOL
from uncann.sdk.codegen.prototypes import Prototype
from uncann.sdk.options import Options
from uncann.sdk.projects import catalogue
from uncann.sdk.runs import Run

_MAX_FRAMES = 16
_MODULES = ("kernels.platforms", "bridge.questions", "kernels.binaries", "kernels.launches")
_Resolve = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
_Shortcut = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
_Finish = ctypes.CFUNCTYPE(None, ctypes.c_bool)


class _Services(ctypes.Structure):
    """native/services.h"""

    _fields_ = (
        ("protocol", ctypes.c_int),
        ("owns_interpreter", ctypes.c_int),
        ("flush_output", ctypes.CFUNCTYPE(None)),
        ("new_array", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)),
        ("protect", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_bool)),
        ("release", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)),
        ("let_forks_pass", ctypes.CFUNCTYPE(None)),
        ("resolve", _Resolve),
        ("finish", _Finish),
        ("claim_fault", ctypes.c_void_p),
        ("shortcut_of", _Shortcut),
        ("attempt", ctypes.c_void_p),
        ("learn", ctypes.c_void_p),
        ("has_failed", ctypes.c_int),
        ("is_closed", ctypes.c_int),
        ("must_break", ctypes.c_int),
        ("is_strict", ctypes.c_int),
        ("held", ctypes.POINTER(ending.Held)),
        ("held_count", ctypes.c_size_t),
    )


class _Bridge:
    def __init__(self, services: _Services, base: Path) -> None:
        self._services, self._base = services, base
        catalogue.base = base
        self._callbacks: list[Any] = []
        self._shortcuts: dict[int | None, object] = {}  # by the callback's address
        # Under `uncann run program.py` there is a run already.
        self._run = Run.current or Run(Options.from_environment())
        self._run.reporter.before_printing = services.flush_output
        self._run.on_failure = lambda: setattr(services, "has_failed", 1)
        if self._run.options.breaks:
            self._run.reporter.on_finding = lambda: setattr(services, "must_break", self._run.take_break())
        guards.protector, gates.let_forks_pass = self, services.let_forks_pass
        if not services.owns_interpreter:
            ending.after_exit_hooks(self._close)
        elif signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            # Importing `signal` takes Ctrl-C for Python, which would deliver it only inside a call.
            ctypes.CDLL(None).signal(signal.SIGINT, None)
        services.claim_fault = fault_claimer()
        services.attempt, services.learn = shortcut_functions()
        services.shortcut_of = _Shortcut(lambda target: (found := self._shortcuts.get(target)) and id(found))
        services.finish = _Finish(self._finish)
        services.resolve = _Resolve(self._resolve)

    def protect(self, start: int, size: int, may_read: bool) -> int:
        return int(self._services.protect(start, size, may_read))

    def release(self, slot: int) -> tuple[int, ...]:
        frames = (ctypes.c_size_t * _MAX_FRAMES)()
        depth = self._services.release(slot, frames)
        return tuple(frames[:depth])

    def _resolve(self, text: bytes) -> int | None:
        try:
            prototype = Prototype.parse(text.decode())
            function = entry_points.ALLOCATOR.get(prototype.name) or self._function(prototype)
            may_repeat = function is getattr(acl, prototype.name, None) or prototype.name in entry_points.ALLOCATOR
            if startup.prepare() and prototype.name not in entry_points.ALLOCATOR:
                function = entry_points.adapted(prototype.name, function)
            self._callbacks.append(callback := adapt(prototype, function, self._services.new_array))
            target = ctypes.cast(callback, ctypes.c_void_p).value
            if may_repeat:
                self._shortcuts[target] = shortcut_for(prototype, function)
            return target
        except BaseException as error:
            self._complain(error)
            return None

    def _function(self, prototype: Prototype) -> Callable[..., Any]:
        """A program that has no kernels never loads the model."""
        name = prototype.name
        if name in unmodelled.SUBJECTS:
            return unmodelled.refusal(name)
        if name.startswith("aclnn") and (function := entry_point_for(self._base, prototype)) is not None:
            return function
        modules = (importlib.import_module(f"uncann.sdk.{each}") for each in _MODULES)
        found: Callable[..., Any] | None = getattr(acl, name, None)
        found = found or next((vars(each)[name] for each in modules if name in vars(each)), None)
        if found is None:
            raise UncannError(f"{name} is not installed; run `uncann install` on its project again")
        return found

    def _finish(self, reports_leaks: bool) -> None:
        try:
            self._run.finish(reports_leaks=reports_leaks)
        except BaseException as error:
            self._complain(error)

    def _close(self) -> None:
        """Python is about to end, and the program around it has not."""
        services = self._services
        try:
            services.held = held = ending.hand_over()
            services.held_count, services.is_strict = len(held), self._run.options.strict
            self._run.finish(reports_leaks=False)
        except BaseException as error:
            self._complain(error)
        services.is_closed = 1

    def _complain(self, error: BaseException) -> None:
        self._run.reporter.say(f"uncann: {error if isinstance(error, UncannError | OSError) else repr(error)}")
        self._run.reporter.fail()


_bridges: dict[int, _Bridge] = {}
_lock = threading.Lock()


def attach(address: int, base: str) -> None:
    services = _Services.from_address(address)
    if services.protocol != PROTOCOL:
        raise UncannError("this library was made by another version of uncann; run `uncann env` again")
    with _lock:
        if address not in _bridges:
            _bridges[address] = _Bridge(services, Path(base))
