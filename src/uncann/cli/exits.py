"""The command's exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from uncann.base.errors import UncannError

FAILED = 1
COULD_NOT_RUN = 2


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except (UncannError, OSError) as error:
        typer.echo(f"uncann: {error}", err=True)
        raise typer.Exit(COULD_NOT_RUN) from None
