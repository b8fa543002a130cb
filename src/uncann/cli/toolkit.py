"""`uncann env` and `uncann install`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from uncann.cli.exits import reporting_errors
from uncann.sdk import installation


def env() -> None:
    """Print the exports that point a build at uncann as its CANN installation. Use: eval "$(uncann env)"."""
    with reporting_errors():
        exports = installation.current().exports()
    typer.echo(os.fsencode(exports), nl=False)


def install(
    project: Annotated[str, typer.Argument(metavar="DIR", help="A folder with op_host and op_kernel.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take out the operator that has this name instead.")] = False,
) -> None:
    """Build an operator project into the installation, with its aclnn header and libcust_opapi."""
    from uncann.sdk.projects import registry  # it loads the whole model

    with reporting_errors():
        if remove:
            registry.remove(installation.current(), project)
        else:
            registry.install(installation.current(), Path(project), lambda line: typer.echo(line, err=True))
