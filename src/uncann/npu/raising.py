"""Raising a finding in the Python code whose call caused it.

A status cannot do that. A direct launch has none, and when a launch fails inside a pybind function, torch_npu throws
without taking the GIL back, which crashes. So the C++ code carries on, as it would on a card, and the exception comes
when it returns.
"""

import functools
import sys
import threading
import weakref
from types import FrameType
from typing import NoReturn

from uncann.base.errors import UncannError
from uncann.base.files import PACKAGE_FOLDER
from uncann.diagnostics.findings import Site
from uncann.diagnostics.source_lines import is_pythons, shown

_BRIDGE = f"{PACKAGE_FOLDER}sdk/bridge/"
_NOT_THE_USERS = ("torch", "torch_npu")


class CheckError(UncannError, RuntimeError):
    """A call on the "npu" device has an error. The message is the findings."""


class _Files(dict[str, str]):
    """The user's files as they are shown, and an empty text for the others."""

    def __missing__(self, path: str) -> str:
        folders = tuple(f"{sys.modules[name].__path__[0]}/" for name in _NOT_THE_USERS if name in sys.modules)
        is_compiled = path.startswith("<eval_with_key>") or "/torchinductor_" in path
        self[path] = name = "" if is_compiled or is_pythons(path) or path.startswith(folders) else shown(path)
        return name


_files = _Files()


def _users_line(frame: FrameType | None) -> Site | None:
    while frame is not None:
        if name := _files[frame.f_code.co_filename]:
            return Site(name, frame.f_lineno)
        frame = frame.f_back
    return None


def users_line() -> Site | None:
    """On autograd's thread, that is the line which waits for it."""
    if (site := _users_line(sys._getframe(2))) is not None or threading.current_thread() is threading.main_thread():
        return site
    waiting = (each for each in sys._current_frames().values() if each.f_code.co_name == "_engine_run_backward")
    return _users_line(next(waiting, None))


def _caller() -> FrameType | None:
    """The Python code that has called into C++."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and not frame.f_code.co_filename.startswith(_BRIDGE):
        frame = frame.f_back
    while frame is not None and frame.f_code.co_filename.startswith(_BRIDGE):
        frame = frame.f_back
    return frame


def _raise(error: Exception, *ignored: object) -> NoReturn:
    __tracebackhide__ = True
    raise error from None


def _ignore(*event: object) -> None:
    pass


def raise_on_return(error: Exception) -> None:
    """Of several in one call, the first is raised."""
    torch, frame = sys.modules["torch"], _caller()
    if frame is None or frame.f_code.co_name == "_engine_run_backward":
        if torch._C._current_graph_task_id() != -1:
            torch.autograd.Variable._execution_engine.queue_callback(functools.partial(_raise, error))
    elif getattr(frame.f_trace, "func", None) is not _raise:
        # Python drops a tracer that raises, and then a debugger or a coverage tool gets its own back.
        tracer = functools.partial(_raise, error)
        weakref.finalize(tracer, sys.settrace, sys.gettrace()).atexit = False
        frame.f_trace, frame.f_trace_opcodes = tracer, True
        sys.settrace(_ignore)
