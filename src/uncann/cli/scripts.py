"""Running a Python program in this process, as `python FILE ARGS` or `python -m MODULE ARGS` would."""

import atexit
import gc
import importlib.util
import os
import runpy
import sys
import threading
import traceback
import types
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

import typer

from uncann.aicore.launches import KernelError
from uncann.base import text
from uncann.base.errors import UncannError, UncannValueError
from uncann.base.files import PACKAGE_FOLDER
from uncann.sdk.options import Options
from uncann.sdk.runs import Run


class Program(NamedTuple):
    name: str
    is_module: bool
    arguments: list[str]

    def check(self) -> None:
        if not self.is_module:
            text.compiled_python(self.name)
            return
        package = self.name.partition(".")[0]
        if not package or not (PathFinder.find_spec(package, [os.getcwd()]) or importlib.util.find_spec(package)):
            raise UncannValueError(f"there is no module named {self.name!r}")

    def command(self) -> list[str]:
        """It runs this in a new process, with the options that its environment has."""
        return [
            sys.executable,
            "-P",
            "-m",
            __name__,
            "module" if self.is_module else "file",
            self.name,
            *self.arguments,
        ]

    def run(self, options: Options) -> int:
        """Gives the exit status, which is a module's own unless that hides an error."""
        started = Run(options)
        status = self._execute()
        started.finish(reports_leaks=not status)
        return (status if self.is_module else bool(status)) or int(started.reporter.has_failed)

    def _execute(self) -> int:
        """Like Python, this waits for the program's threads, runs its hooks and drops its objects."""
        sys.modules["__main__"], sys.argv = types.ModuleType("__main__"), [self.name, *self.arguments]
        status = _status_of(self._start)
        threading._shutdown()  # type: ignore[attr-defined]  # joining by hand would hang on an idle executor's workers
        atexit._run_exitfuncs()
        sys.modules["__main__"] = types.ModuleType("__main__")
        gc.collect()
        return status

    def _start(self) -> None:
        if self.is_module:
            sys.path.insert(0, os.getcwd())
            runpy._run_module_as_main(self.name)  # type: ignore[attr-defined]  # what `python -m` calls
            return
        sys.path.insert(0, str(Path(self.name).resolve().parent))
        sys.modules["__main__"].__file__ = self.name
        exec(text.compiled_python(self.name), vars(sys.modules["__main__"]))


def _status_of(start: Callable[[], None]) -> int:
    try:
        start()
    except KernelError as error:
        typer.echo("\n".join(getattr(error, "__notes__", ())), err=True, nl=hasattr(error, "__notes__"))
        return 1
    except SystemExit as error:
        if isinstance(error.code, str):
            typer.echo(error.code, err=True)
        return (error.code % 256 or 1) if isinstance(error.code, int) and error.code else int(bool(error.code))
    except Exception as error:
        shown = traceback.TracebackException.from_exception(error)
        del shown.stack[:2]
        if isinstance(error, UncannError):  # the mistake is in the user's frames
            shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(PACKAGE_FOLDER)]
            shown.__cause__, shown.__suppress_context__ = None, True
        sys.stderr.writelines(shown.format())
        return 1
    return 0


if __name__ == "__main__":
    chosen = Options.from_environment()
    os.environ.pop("UNCANN_TRACE")  # or the program's children would overwrite it
    sys.exit(Program(sys.argv[2], sys.argv[1] == "module", sys.argv[3:]).run(chosen))
