"""`uncann run`."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from uncann.base import socs, text
from uncann.base.errors import UncannValueError
from uncann.cli import supervision
from uncann.cli.exits import COULD_NOT_RUN, FAILED, reporting_errors, say
from uncann.npu import versions
from uncann.sdk import programs
from uncann.sdk.build import debugger, installation
from uncann.sdk.build.builds import Builder
from uncann.sdk.build.translation import has_auto_sync
from uncann.sdk.kernels import build_findings, platforms
from uncann.sdk.options import Options
from uncann.sdk.projects import layout, vendor
from uncann.sdk.projects.store import Record


class WithProgramArguments(TyperCommand):
    """Keeps what follows `--`, or `-m MODULE`, apart from the files and the options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["program arguments"] = args[end + 1 :]
        if "-m" in args[:end]:
            end = args.index("-m") + 2
            ctx.meta["program arguments"] = args[end:]
        return super().parse_args(ctx, args[:end])


def run(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="C or C++ sources, or one .py file. What follows -- goes to the program."),
    ] = None,
    module: Annotated[
        str | None, typer.Option("-m", metavar="MODULE", help="Run a Python module, with all that follows.")
    ] = None,
    soc: Annotated[str | None, typer.Option(help="The chip to model; the default is UNCANN_SOC's.")] = None,
    trace: Annotated[Path | None, typer.Option(help="Write the estimated timeline here, for Perfetto.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE", help="Silence a rule; may be repeated.")] = None,
    auto_sync: Annotated[bool, typer.Option(help="Assume the ordering that the vendor's compiler inserts.")] = True,
    cce_auto_sync: Annotated[str, typer.Option(metavar="on|off", help="The same, as that compiler spells it.")] = "on",
    include: Annotated[list[str] | None, typer.Option("-I", metavar="DIR", help="Search here for headers.")] = None,
    define: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")] = None,
    op: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="An operator project that it calls.")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds for a C++ kernel (default 120); 0 for no limit.")
    ] = None,
    show_tiling: Annotated[
        bool, typer.Option("--show-tiling", help="Print each C++ launch's tiling and UB use.")
    ] = False,
    show_passes: Annotated[
        bool, typer.Option("--show-passes", help="Print the passes of each hand-written aclnn call and graph.")
    ] = False,
    gdb: Annotated[bool, typer.Option("--gdb", help="Run in gdb, and stop at the first finding.")] = False,
) -> None:
    """Build and run a program with every check on. Exits with 1 after any error, even one that it ignored."""
    arguments = context.meta["program arguments"]
    with reporting_errors():
        if soc is not None:
            os.environ["UNCANN_SOC"] = socs.find(soc).name
        options = Options.from_environment()
        options = replace(
            options,
            strict=strict or options.strict,
            ignore=(*options.ignore, *(ignore or ())),
            auto_sync=auto_sync and options.auto_sync and has_auto_sync([f"--cce-auto-sync={cce_auto_sync}"]),
            summary=True,
            timeout=0 if gdb else options.timeout if timeout is None else timeout,
            show_tiling=show_tiling or options.show_tiling,
            show_passes=show_passes or options.show_passes,
            breaks=gdb,
            trace=str(trace.absolute()) if trace else options.trace,  # the program may change directory
        )
        options.checked()
        if (files := files or []) and module is not None:
            raise UncannValueError(f"give {', '.join(files)} or -m {module}, not both; a file's arguments go after --")
        if not files and module is None:
            raise UncannValueError("name a file to run, or a module with -m")
        if len(files) == 1:
            _refuse_a_project(Path(files[0]))
        if module is not None or any(Path(file).suffix.lower() == ".py" for file in files):
            if include or define or op or gdb:
                raise UncannValueError(
                    "-I, -D, --op and --gdb are for C++; Python has uncann.sdk.load_operator and pdb"
                )
            raise typer.Exit(_run_python(files, module, arguments, options))
        flags = [*(f"-I{os.path.abspath(each)}" for each in include or ()), *(f"-D{each}" for each in define or ())]
        passed = _run_program(files, flags + (["-O0"] if gdb else []), op or [], arguments, options)
    if not passed:
        raise typer.Exit(FAILED)


def _refuse_a_project(path: Path) -> None:
    """Or its kernel's file, which would fail to compile on names that only the project's build gives."""
    is_kernel = path.absolute().parent.name == "op_kernel" and path.suffix != ".py" and path.is_file()
    if is_kernel and "main" not in text.read(path):
        path = Path(os.path.normpath(path / "../.."))
    if layout.is_operator_folder(path):
        raise UncannValueError(
            f"{path} is an operator project, not a program; use uncann test {path}, "
            f"or run a program that calls it with --op {path}"
        )


def _run_python(files: list[str], module: str | None, arguments: list[str], options: Options) -> int:
    """Gives the exit status. Returns in the program's process too, which then ends as Python does."""
    from uncann.cli import scripts  # it loads the whole model, which a C++ run needs only in its own process

    if len(files) > 1:
        raise UncannValueError(f"a Python program is one file, not {', '.join(files)}; put its arguments after --")
    program = scripts.Program(files[0] if module is None else module, module is not None, arguments)
    program.check()
    made = None
    if versions.is_installed():
        vendor.refresh(made := installation.current(), say)
        if mismatch := versions.mismatch():
            say(mismatch)
    with _scratch() as folder:
        options = replace(options, failure_file=str(folder / "failed"))
        if (status := supervision.fork()) is None:
            if made is not None:  # the loader reads its search path only as a process starts
                os.execve(sys.executable, program.command(), made.environment() | options.as_environment())
            return program.run(options)
        if program.is_module and status > 0:
            return status
        return 0 if _has_passed(status, folder / "failed", is_quiet=status in (FAILED, COULD_NOT_RUN)) else FAILED


def _run_program(
    files: list[str], flags: list[str], folders: list[Path], arguments: list[str], options: Options
) -> bool:
    made = installation.current()
    installed, chosen = vendor.refresh(made, say), dict[str, Record]()
    if folders:
        from uncann.sdk.projects import registry  # it loads the whole model

        chosen = registry.for_one_run(made, folders, flags, say)
    sources, searched = programs.interface(made, installed | chosen)
    macros = [f"-D{macro}" for macro in platforms.macros(socs.current())]
    program = Builder(made, [*flags, *macros, *searched]).program([*files, *sources])
    with _scratch() as folder:
        start = programs.Start(made, chosen, flags, options, folder)
        command = debugger.command(program, arguments, folder) if options.breaks else [Path(files[0]).stem, *arguments]
        if (status := supervision.fork()) is None:
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
                signal.signal(number, signal.SIG_DFL)
            os.execve(command[0] if options.breaks else program, command, start.environment)
        passed = _has_passed(status, start.failure) and not _has_unlaunched_errors(program, options)
        lines, has_tested_all = start.untested()
        for line in lines if passed else ():  # a failure may be why it got no further
            say(line)
        return has_tested_all and passed


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """A folder in which the program leaves word for this process, which alone removes it."""
    folder, owner = Path(tempfile.mkdtemp(prefix="uncann-run-")), os.getpid()
    try:
        yield folder
    finally:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)


def _has_passed(status: int, failure: Path, *, is_quiet: bool = False) -> bool:
    """However the program ended, an error that it had counts."""
    if status < 0:
        say(f"uncann: the program was ended by a signal: {signal.strsignal(-status)}")
    elif status and not (is_quiet or failure.exists()):
        say(f"uncann: the program exited with status {status}")
    return status == 0 and not failure.exists()


def _has_unlaunched_errors(program: Path, options: Options) -> bool:
    """Of a program that passed. It would have failed if it had launched a kernel that has any."""
    findings = [each for each in build_findings.in_binary(program) if each.rule not in options.ignore]
    for each in findings:
        say(str(each))
    return bool(findings)
