"""A checked run of a program: its reporter, its first failure, and the leaks and the trace at its end."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from uncann.acl.leaks import report_leaks
from uncann.diagnostics import settings
from uncann.diagnostics.reporter import Reporter
from uncann.npu import startup
from uncann.sdk.options import Options


class Run:
    """A program's run with every check on. A process has one."""

    current: "Run | None" = None

    def __init__(self, options: Options) -> None:
        self.options, self._is_finished = options, False
        self.reporter = Reporter(summarises=options.summary, keeps_timelines=bool(options.trace))
        self.on_failure: Callable[[], object] = lambda: None
        self.reporter.on_failure = self._fail
        settings.defaults = replace(options.checked(), reporter=self.reporter)
        Run.current = self

    def take_break(self) -> bool:
        """True once, if a debugger is waiting."""
        wanted, self.options = self.options.breaks, replace(self.options, breaks=False)
        return wanted

    def _fail(self) -> None:
        self.on_failure()
        if self.options.failure_file and os.path.isdir(os.path.dirname(self.options.failure_file)):
            Path(self.options.failure_file).touch()

    def finish(self, *, reports_leaks: bool = True) -> None:
        if self._is_finished:
            return
        self._is_finished = True
        if reports_leaks:
            report_leaks()
        self.reporter.close()
        for line in startup.summary() if self.options.summary else ():
            self.reporter.say(line)
        if self.options.trace:
            from uncann.aicore.timeline import save_trace

            save_trace(self.reporter.timelines, Path(self.options.trace))
