"""How a program is checked, and who hears of the findings."""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from uncann.base import socs
from uncann.base.errors import UncannValueError
from uncann.base.socs import Soc
from uncann.diagnostics.findings import Rule
from uncann.diagnostics.reporter import LibraryReporter, Reporter


@dataclass(frozen=True)
class Settings:
    soc: Soc | None = None
    auto_sync: bool = True
    strict: bool = False
    ignored: tuple[str, ...] = ()
    timeout: float = 120  # seconds for one launch of a C++ kernel; 0 for no limit
    shows_tiling: bool = False
    shows_passes: bool = False
    keeps_writes: bool = False
    blocks_run: int | None = None  # the rest are left out, which is a cheap way to learn a kernel's tiling
    reporter: Reporter = field(default_factory=LibraryReporter)

    @property
    def chip(self) -> Soc:
        return self.soc or socs.current()


# `uncann run` replaces this, so that its choices hold in every thread of the program.
defaults = Settings()
chosen: ContextVar[Settings | None] = ContextVar("uncann settings", default=None)


def current() -> Settings:
    return chosen.get() or defaults


def changed(
    soc: str | None, auto_sync: bool | None, strict: bool | None, ignore: Iterable[str] | str, timeout: float | None
) -> Settings:
    rules, settings = (ignore,) if isinstance(ignore, str) else tuple(ignore), current()
    for rule in rules:
        if rule not in tuple(Rule):
            raise UncannValueError(f"there is no rule {rule!r} to ignore; the rules are {', '.join(Rule)}")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 <= timeout < 1e9):
        raise UncannValueError(f"the timeout is {timeout!r}; allowed: a number of seconds, or 0 for none")
    return replace(
        settings,
        soc=settings.soc if soc is None else socs.find(soc),
        auto_sync=settings.auto_sync if auto_sync is None else auto_sync,
        strict=settings.strict if strict is None else strict,
        ignored=settings.ignored + rules,
        timeout=settings.timeout if timeout is None else timeout,
    )


@contextlib.contextmanager
def options(
    *,
    soc: str | None = None,
    auto_sync: bool | None = None,
    strict: bool | None = None,
    ignore: Iterable[str] | str = (),
    timeout: float | None = None,
) -> Iterator[None]:
    """Change how the launches inside a `with` block are run.

    `soc` replaces UNCANN_SOC. `auto_sync=False` takes away the ordering that the vendor's compiler inserts.
    `strict` makes a warning fail a launch, and `ignore` silences rules by name. `timeout` is the seconds that
    a launch of a C++ kernel may take, or 0 for no limit.
    """
    with using(changed(soc, auto_sync, strict, ignore, timeout)):
        yield


@contextlib.contextmanager
def using(settings: Settings) -> Iterator[None]:
    token = chosen.set(settings)
    try:
        yield
    finally:
        chosen.reset(token)
