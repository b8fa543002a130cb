"""`uncann run`: a Python program, with a report of every kernel that it launches."""

import os
import sys
import traceback
import types
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from uncann.aicore.launches import KernelError, Report
from uncann.aicore.timeline import Timeline, save_trace
from uncann.ascendc import settings
from uncann.base.errors import UncannValueError
from uncann.cli.exits import FAILED, reporting_errors

_SUMMARIES = 20  # a program may launch thousands of kernels


class _Listener:
    def __init__(self, keeps_timelines: bool) -> None:
        self.launches = self.failures = 0
        self.timelines: list[Timeline] = []
        self._keeps_timelines = keeps_timelines
        self._printed: set[tuple[str, str, str, int]] = set()

    def __call__(self, report: Report, failed: bool) -> None:
        self.launches, self.failures = self.launches + 1, self.failures + failed
        if self._keeps_timelines:
            self.timelines.append(report.timeline)
        new = [
            each for each in report.findings if (each.rule, each.severity, each.file, each.line) not in self._printed
        ]
        self._printed.update((each.rule, each.severity, each.file, each.line) for each in new)
        sys.stdout.flush()
        for finding in new:
            typer.echo(finding, err=True)
        if new or self.launches <= _SUMMARIES:
            typer.echo(report.summary, err=True)


def run(
    program: Annotated[str, typer.Argument(metavar="FILE", help="A Python program.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The program's own.")] = None,
    soc: Annotated[str | None, typer.Option(help="The chip to model; the default is UNCANN_SOC's.")] = None,
    trace: Annotated[Path | None, typer.Option(help="Write the estimated timeline here, for Perfetto.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE", help="Silence a rule; may be repeated.")] = None,
    auto_sync: Annotated[bool, typer.Option(help="Assume the ordering that the vendor's compiler inserts.")] = True,
) -> None:
    """Run a program with every check on. Exits with 1 after any error, even one that the program caught."""
    listener = _Listener(keeps_timelines=trace is not None)
    with reporting_errors():
        chosen = settings.changed(soc, auto_sync, strict, ignore or ())
        os.environ["UNCANN_SOC"] = chosen.chip.name
        code = _compile(program)
        if trace is not None:
            trace = trace.absolute()  # the program may change directory
            if trace.is_dir() or not os.access(trace.parent, os.W_OK) or not trace.parent.is_dir():
                raise UncannValueError(f"cannot write the trace to {trace}")
    settings.defaults = replace(chosen, listener=listener)
    succeeded = _execute(code, program, arguments or [])
    if listener.launches > _SUMMARIES:
        typer.echo(f"{listener.launches} launches, {listener.failures} failed", err=True)
    if trace is not None:
        with reporting_errors():
            save_trace(listener.timelines, trace)
    if listener.failures or not succeeded:
        raise typer.Exit(FAILED)


def _compile(program: str) -> types.CodeType:
    if Path(program).suffix.lower() != ".py":
        raise UncannValueError(f"{program} is not a Python program; the name must end in .py")
    source = Path(program).read_bytes()
    # Python itself takes UTF-8 or a declared encoding. Editors on Windows also save in these two.
    attempts: list[bytes | str] = [source]
    for encoding in ["utf-16"] if source[:2] in (b"\xff\xfe", b"\xfe\xff") else ["gb18030"]:
        try:
            source.decode()
        except UnicodeDecodeError:
            attempts.append(source.decode(encoding, errors="replace"))
    for attempt in attempts:
        try:
            return compile(attempt, program, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            problem = f"{program}:{getattr(error, 'lineno', None) or 1}: {getattr(error, 'msg', error)}"
    raise UncannValueError(problem)


def _execute(code: types.CodeType, program: str, arguments: list[str]) -> bool:
    """As `python FILE ARGS` would."""
    module = types.ModuleType("__main__")
    module.__file__ = program
    sys.modules["__main__"], sys.argv = module, [program, *arguments]
    sys.path.insert(0, str(Path(program).resolve().parent))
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
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return False
    return True
