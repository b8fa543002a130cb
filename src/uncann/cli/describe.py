"""`uncann ops` and `uncann info`."""

import os
import platform
from typing import TYPE_CHECKING, Annotated

import typer

from uncann.backends import cache, toolchain
from uncann.backends.cpu import machine
from uncann.base import dtypes, socs
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError
from uncann.cli.exits import reporting_errors
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.declarations import Operator
from uncann.engine.row_operators import RowOperator
from uncann.engine.shaped_operators import ShapedOperator
from uncann.ops import OPERATORS, ROW_OPERATORS, SHAPED_OPERATORS

if TYPE_CHECKING:  # rich is slow to import, and most commands do without it
    from rich.table import Table


def _show(table: "Table") -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 400  # a row to a line, for grep
    console.print(table)


def ops(
    soc: Annotated[str | None, typer.Option(help="The chip to list for; the default is UNCANN_SOC's.")] = None,
) -> None:
    """List the operators, and the dtypes that their aclnn entry points take on a SoC."""
    from rich import box
    from rich.table import Table

    from uncann.acl.entries import ENTRIES

    with reporting_errors():
        chip = socs.current() if soc is None else socs.find(soc)
    table = Table("Function", "Takes", "ULP", box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("aclnn", no_wrap=True)
    table.add_column(f"On {chip.name}")
    table.columns[0].no_wrap = True
    table.caption = (
        "ULP is the error bound in float32, with * of the largest term. For an operator over rows, d is the depth of "
        "the row's tree, and docs/operators.md says of what the ULP is. Dtypes are the manual's unless marked assumed."
    )
    for name, operator in sorted((OPERATORS | ROW_OPERATORS | SHAPED_OPERATORS).items()):
        for aclnn in [(entry.name, _offered(entry.rules, chip)) for entry in operator.entry_points] or [("", "")]:
            table.add_row(name, _summary(operator.accepts), _bound(operator), *aclnn)
    for name, (point, _) in sorted(ENTRIES.items()):
        table.add_row("", "", "", name, _offered(point.rules, chip))
    _show(table)


def _summary(accepted: tuple[DType, ...]) -> str:
    return "all" if accepted == dtypes.ALL else ", ".join(dict.fromkeys(each.kind.name.lower() for each in accepted))


def _bound(operator: Operator) -> str:
    if isinstance(operator, RowOperator | ShapedOperator):
        return "" if operator.is_predicate else str(operator.bound)
    bound = operator.error_bound(dtypes.FLOAT32)
    return "" if operator.is_predicate else f"{bound:g}" + ("*" if operator.cancels else "")


def _offered(rules: Aclnn, chip: socs.Soc) -> str:
    if chip.family not in rules.families:
        return "not offered"
    is_assumed = rules.is_assumed or chip.family not in (socs.Family.A2, socs.Family.A3)
    return dtypes.listed(rules.dtypes_on(chip.family)) + (" (assumed)" if is_assumed else "")


def info() -> None:
    """Show the processor, the threads, the cache and the SoC in use."""
    from importlib import metadata

    from rich.table import Table

    with reporting_errors():
        target, chip = toolchain.host(), socs.current()
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row("uncann", metadata.version("uncann"))
    table.add_row("Python", f"{platform.python_version()}, NumPy {metadata.version('numpy')}")
    table.add_row("LLVM", f"{toolchain.version()}, llvmlite {metadata.version('llvmlite')}")
    table.add_row("Processor", f"{target.processor} ({platform.machine()}), {target.simd}")
    table.add_row("Threads", str(machine.get_num_threads()))
    table.add_row("Cache", _cache_summary())
    table.add_row("SoC", f"{chip.name} ({chip.family}), modelled: {chip.cores} cores, {chip.ub_bytes} bytes of UB each")
    table.add_row("GPU", f"{_gpu_summary()}. Only an earlier revision of the CUDA path has run on hardware")
    _show(table)


def _gpu_summary() -> str:
    from uncann.backends.cuda import driver

    try:
        gpus = [driver.gpu(ordinal) for ordinal in range(driver.count())]
        return ", ".join(f"cuda:{each.ordinal} {each.name} (sm_{each.capability})" for each in gpus) or "none"
    except UncannError as error:
        return f"none: {str(error).rstrip('.')}"


def _cache_summary() -> str:
    folder = cache.directory()
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    writable = os.path.isdir(existing) and os.access(existing, os.W_OK)
    return f"{folder}, {len(cache.entries())} kernels" + ("" if writable else "; not writable, so nothing is added")
