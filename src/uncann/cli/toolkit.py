"""`uncann env` and `uncann install`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from uncann.cli.exits import reporting_errors, say
from uncann.npu import versions
from uncann.sdk.build import installation
from uncann.sdk.projects import vendor


def env() -> None:
    """Print the exports that point a build at uncann as its CANN installation. Use: eval "$(uncann env)"."""
    with reporting_errors():
        vendor.refresh(made := installation.current(), say)
    if mismatch := versions.mismatch():
        say(mismatch)
    typer.echo(os.fsencode(made.exports()), nl=False)


def install(
    project: Annotated[str, typer.Argument(metavar="DIR", help="A folder with op_host and op_kernel.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take out the operator that has this name instead.")] = False,
) -> None:
    """Install an operator project for every build of this user's, with its aclnn header and libcust_opapi."""
    from uncann.sdk.projects import registry  # it loads the whole model

    with reporting_errors():
        made = installation.current()
        if remove:
            vendor.users_store(made, say).remove(project)
            vendor.refresh(made, say)
        else:
            registry.install(made, Path(project), say)
