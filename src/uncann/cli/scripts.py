"""Running a Python program in this process, as `python FILE ARGS` would."""

import atexit
import gc
import sys
import threading
import traceback
import types
from pathlib import Path

import typer

from uncann.aicore.launches import KernelError
from uncann.base import text
from uncann.base.errors import UncannError
from uncann.base.files import PACKAGE_FOLDER
from uncann.sdk.options import Options
from uncann.sdk.runs import Run


def execute(code: types.CodeType, program: str, arguments: list[str]) -> bool:
    """True if it ended well.

    Like Python, this waits for the program's threads, runs its hooks and drops its objects.
    """
    module = types.ModuleType("__main__")
    module.__file__ = program
    sys.modules["__main__"], sys.argv = module, [program, *arguments]
    sys.path.insert(0, str(Path(program).resolve().parent))
    succeeded = _run(code, module)
    threading._shutdown()  # type: ignore[attr-defined]  # joining by hand would hang on an idle executor's workers
    atexit._run_exitfuncs()
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    gc.collect()
    return succeeded


def _run(code: types.CodeType, module: types.ModuleType) -> bool:
    try:
        exec(code, vars(module))
    except KernelError as error:
        typer.echo("\n".join(getattr(error, "__notes__", ())), err=True, nl=hasattr(error, "__notes__"))
        return False
    except SystemExit as error:
        if isinstance(error.code, str):
            typer.echo(error.code, err=True)
        return not error.code
    except Exception as error:
        shown = traceback.TracebackException.from_exception(error)
        del shown.stack[0]
        if isinstance(error, UncannError):  # the mistake is in the user's frames
            shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(PACKAGE_FOLDER)]
            shown.__cause__, shown.__suppress_context__ = None, True
        sys.stderr.writelines(shown.format())
        return False
    return True


def _main(program: str, *arguments: str) -> bool:
    started = Run(Options.from_environment())
    succeeded = execute(text.compiled_python(program), program, list(arguments))
    started.finish(reports_leaks=succeeded)
    return succeeded and not started.reporter.has_failed


if __name__ == "__main__":
    sys.exit(not _main(*sys.argv[1:]))
