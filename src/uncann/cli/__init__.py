"""The `uncann` command."""

import typer

from uncann.cli.describe import info, ops

app = typer.Typer(
    help="CANN's element-wise operator stack, without the card.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(ops)
app.command()(info)
