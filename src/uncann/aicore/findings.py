"""What the checker has to say, and the causes that it remembers for bytes that cannot be trusted."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Rule(StrEnum):
    UB_OVERFLOW = "ub-overflow"
    UNALIGNED = "unaligned"
    OUT_OF_BOUNDS = "out-of-bounds"
    TRUNCATED_COPY = "truncated-copy"
    UNINITIALIZED = "uninitialized"
    UNWRITTEN_OUTPUT = "unwritten-output"
    RACE = "race"
    CORE_OVERLAP = "core-overlap"
    DEADLOCK = "deadlock"
    FLAG = "flag"
    QUEUE = "queue"
    ALIASING = "aliasing"
    UNSUPPORTED = "unsupported"
    # In C++ kernels:
    ASSERT = "assert"
    CRASH = "crash"
    TIMEOUT = "timeout"
    # On the host:
    USE_AFTER_FREE = "use-after-free"
    UNSYNCHRONIZED = "unsynchronized"
    LEAK = "leak"


class Severity(StrEnum):
    ERROR = "error"  # the card would fault, hang, or give wrong or unrepeatable output
    WARNING = "warning"  # a rule was broken, and it did no harm in this run


class Site(NamedTuple):
    file: str
    line: int  # 0 for a place in a binary that has no debug information

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def seen_from(self, other: "Site") -> str:
        return f"line {self.line}" if self.file == other.file else str(self)


@dataclass
class Finding:
    rule: str
    severity: str
    file: str
    line: int
    message: str
    count: int = 1
    detail: str = ""  # further lines, such as the UB budget

    def __str__(self) -> str:
        times = f" ({self.count} times)" if self.count > 1 else ""
        head = f"{Site(self.file, self.line)}: {self.severity}: {self.message}{times} [{self.rule}]"
        return "\n    ".join([head, *self.detail.splitlines()])


class Stop(BaseException):
    """Ends a launch after a finding that the card would not survive. A kernel's `except` does not catch it."""


class Cause(NamedTuple):
    """Why some bytes cannot be trusted. That becomes an error only if they reach an output."""

    rule: Rule
    site: Site
    text: str
    is_harmful: bool


# A doubt is an integer: 0 for a sound byte, or else a cause's number above a mask of the affected bits.
# Harmful causes have the larger numbers, so the maximum of several doubts is the one to report.
ALL_BITS = 0xFF
_HARMFUL = 1 << 30


def is_harmful(doubts: Any) -> Any:
    """For each of an array of doubts."""
    return doubts >= _HARMFUL


class Findings:
    def __init__(self, ignored: Iterable[str] = ()) -> None:
        self.ignored = frozenset(ignored)
        self._found: dict[Hashable, Finding] = {}
        self._causes: list[Cause] = []
        self._doubts: dict[Cause, int] = {}

    def add(
        self, rule: Rule, severity: Severity, site: Site, message: str, *, tag: Hashable = None, detail: str = ""
    ) -> None:
        """Findings with the same rule, line and tag are one, with the message of the first of the worst."""
        finding = self._found.get((rule, site, tag))
        if finding is None:
            self._found[rule, site, tag] = Finding(rule.value, severity.value, *site, message, detail=detail)
            return
        finding.count += 1
        if severity is Severity.ERROR and finding.severity != severity:
            finding.severity, finding.message = severity.value, message

    def escalate(self, rule: Rule, site: Site, harm: str) -> None:
        """A warning has turned out to do harm."""
        finding = self._found[rule, site, None]
        if finding.severity != Severity.ERROR:
            finding.severity, finding.detail = Severity.ERROR.value, harm

    def doubt(self, rule: Rule, site: Site, text: str, *, is_harmful: bool = True) -> int:
        cause = Cause(rule, site, text, is_harmful)
        if cause not in self._doubts:
            self._doubts[cause] = _HARMFUL * is_harmful | len(self._causes) << 8 | ALL_BITS
            self._causes.append(cause)
        return self._doubts[cause]

    def cause_of(self, doubt: int) -> Cause:
        return self._causes[(doubt & ~_HARMFUL) >> 8]

    def first(self) -> Finding | None:
        return next((each for each in self._found.values() if each.rule not in self.ignored), None)

    def has(self, rule: Rule, site: Site) -> bool:
        return (rule, site, None) in self._found

    def listed(self, stopped_by: Rule | None) -> list[Finding]:
        """A rule that stopped the launch is listed even if it is ignored: the outputs are incomplete."""
        return [each for each in self._found.values() if each.rule not in self.ignored or each.rule == stopped_by]
