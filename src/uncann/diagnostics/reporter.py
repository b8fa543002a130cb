"""Who hears of findings and launches."""

import contextlib
import re
import sys
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from uncann.diagnostics.findings import Finding, Severity, Site

_SUMMARIES = 20  # a program may launch thousands of kernels


class Report(Protocol):
    """Of one launch."""

    @property
    def findings(self) -> Sequence[Finding]: ...
    @property
    def summary(self) -> str: ...
    @property
    def timeline(self) -> Any: ...


class Heard(NamedTuple):
    finding: Finding
    is_new: bool
    has_failed: bool


def _identity(finding: Finding) -> tuple[str, str, Site]:
    return finding.rule, finding.severity, Site(finding.file, finding.line)


class Reporter:
    """Prints each finding once on standard error, and counts what failed."""

    def __init__(self, *, summarises: bool = False, keeps_timelines: bool = False) -> None:
        self.launches = self.failed_launches = 0
        self.failures = self.heard = 0
        self.repeats_captured = False  # pytest shows nothing that a passing test has printed
        self._captured: list[str] = []
        self._latest: deque[Heard] = deque(maxlen=64)
        self.timelines: list[Any] = []
        self.before_printing: Callable[[], object] = lambda: None
        self.on_finding: Callable[[], object] = lambda: None
        self.on_failure: Callable[[], object] = lambda: None
        self.on_building: Callable[[], object] = lambda: None
        self._summarises, self._keeps_timelines = summarises, keeps_timelines
        self._on_host: Counter[tuple[str, str, Site, str]] = Counter()
        self._in_kernels: set[tuple[str, str, Site]] = set()

    @property
    def has_failed(self) -> bool:
        return self.failures > 0

    def log(self, line: str) -> None:
        """What the user's own code logs."""
        self.say(line)

    def say(self, text: object) -> None:
        self.before_printing()
        # A stream that is missing, closed or full must not cost the exit status.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stderr.write(f"{text}\n")
            sys.stderr.flush()

    def say_of_finding(self, text: object) -> None:
        self.say(text)
        if self.repeats_captured and sys.stderr is not sys.__stderr__:
            self._captured.append(str(text))

    def _hear(self, finding: Finding, is_new: bool, has_failed: bool) -> None:
        self.heard += 1
        self._latest.append(Heard(finding, is_new, has_failed))
        if is_new:
            self.say_of_finding(finding)
            self.on_finding()

    def since(self, heard: int) -> list[Heard]:
        """The findings after so many, or the latest of them."""
        return list(self._latest)[max(len(self._latest) - (self.heard - heard), 0) :]

    def note(self, finding: Finding, *, failed: bool) -> None:
        """A finding on the host."""
        # A helper's line may make several kinds of mistake.
        key = (*_identity(finding), re.sub(r"0x\w+|(?<![:\d])\d+", "", finding.message))
        self._on_host[key] += 1
        self._hear(finding, self._on_host[key] == 1, failed)
        if failed:
            self.fail()

    def fail(self) -> None:
        self.failures += 1
        self.on_failure()

    def launched(self, report: Report, *, failed: bool, context: str = "") -> None:
        """`context` says more about the launch. For one that fails as an earlier one did, it is left out."""
        self.launches, self.failed_launches = self.launches + 1, self.failed_launches + failed
        if self._keeps_timelines:
            self.timelines.append(report.timeline)
        new = [finding for finding in report.findings if _identity(finding) not in self._in_kernels]
        self._in_kernels.update(map(_identity, new))
        has_errors = any(finding.severity == Severity.ERROR for finding in report.findings)
        for finding in report.findings:
            self._hear(finding, finding in new, failed and (finding.severity == Severity.ERROR or not has_errors))
        if context and (new or not failed):
            self.say(context)
        if self._summarises and (new or self.launches <= _SUMMARIES):
            self.say(report.summary)
        if failed:
            self.fail()

    def close(self) -> None:
        for line in self._captured:
            self.say(line)
        if self._captured and self.has_failed:  # pytest may just have said that all passed
            self.say("uncann: the findings above fail this run, even where a test has caught them")
        for (rule, severity, site, _), count in self._on_host.items():
            if count > 1:
                self.say(f"{site}: note: that {severity} came {count} times [{rule}]")
        if self._summarises and self.launches > _SUMMARIES:
            self.say(f"{self.launches} launches, {self.failed_launches} failed")


class SilentReporter(Reporter):
    """For a caller that reads each launch's report itself."""

    def __init__(self) -> None:
        super().__init__()
        self.on_host: list[Finding] = []
        self.reports: list[Report] = []
        self.context = ""

    def note(self, finding: Finding, *, failed: bool) -> None:
        self.on_host.append(finding)
        self.failures += failed

    def log(self, line: str) -> None:
        pass  # an error's text is in the status's message

    def launched(self, report: Report, *, failed: bool, context: str = "") -> None:
        self.reports.append(report)
        self.failures += failed
        self.context = context


class LibraryReporter(Reporter):
    """For a Python program outside `uncann run`. A failed launch says it all in its exception."""

    def launched(self, report: Report, *, failed: bool, context: str = "") -> None:
        for finding in () if failed else report.findings:
            self.say(finding)
