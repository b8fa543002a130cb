"""How launches are checked, and who hears of their reports."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace

from uncann.aicore.findings import Rule
from uncann.aicore.launches import Report
from uncann.base import socs
from uncann.base.errors import UncannValueError
from uncann.base.socs import Soc


def print_warnings(report: Report, failed: bool) -> None:
    """A failed launch says it all in its exception."""
    for finding in () if failed else report.findings:
        print(finding, file=sys.stderr)


@dataclass(frozen=True)
class Settings:
    soc: Soc | None = None
    auto_sync: bool = True
    strict: bool = False
    ignored: tuple[str, ...] = ()
    listener: Callable[[Report, bool], None] = print_warnings

    @property
    def chip(self) -> Soc:
        return self.soc or socs.current()


# `uncann run` replaces this, so that its choices hold in every thread of the program.
defaults = Settings()
_current: ContextVar[Settings | None] = ContextVar("uncann settings", default=None)


def current() -> Settings:
    return _current.get() or defaults


def changed(soc: str | None, auto_sync: bool | None, strict: bool | None, ignore: Iterable[str] | str) -> Settings:
    rules, settings = (ignore,) if isinstance(ignore, str) else tuple(ignore), current()
    for rule in rules:
        if rule not in tuple(Rule):
            raise UncannValueError(f"there is no rule {rule!r} to ignore; the rules are {', '.join(Rule)}")
    return replace(
        settings,
        soc=settings.soc if soc is None else socs.find(soc),
        auto_sync=settings.auto_sync if auto_sync is None else auto_sync,
        strict=settings.strict if strict is None else strict,
        ignored=settings.ignored + rules,
    )


@contextlib.contextmanager
def options(
    *,
    soc: str | None = None,
    auto_sync: bool | None = None,
    strict: bool | None = None,
    ignore: Iterable[str] | str = (),
) -> Iterator[None]:
    """Change how the launches inside a `with` block are run.

    `soc` replaces UNCANN_SOC. `auto_sync=False` takes away the ordering that the vendor's compiler inserts.
    `strict` makes a warning fail a launch, and `ignore` silences rules by name.
    """
    token = _current.set(changed(soc, auto_sync, strict, ignore))
    try:
        yield
    finally:
        _current.reset(token)
