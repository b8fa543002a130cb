"""When each pipe would be busy. Every time here is an estimate."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uncann.aicore.costs import LAUNCH_NANOSECONDS
from uncann.aicore.findings import Site
from uncann.aicore.pipes import PIPES, Pipe
from uncann.base.files import write_whole
from uncann.base.socs import Soc


class Span(NamedTuple):
    name: str
    site: Site
    block: int
    pipe: Pipe
    start: float  # nanoseconds
    duration: float


class Timeline:
    def __init__(self, kernel: str, soc: Soc, block_dim: int) -> None:
        self._kernel, self._soc = kernel, soc
        self._spans: list[Span] = []
        self._busy = [0.0] * len(PIPES)
        self._bytes_moved = 0
        # With more blocks than cores, a core takes its next block when it has finished one.
        self._core_ends = [float(LAUNCH_NANOSECONDS)] * min(block_dim, soc.cores)

    @property
    def microseconds(self) -> float:
        """The estimated time of the launch."""
        return max(*self._core_ends, self._memory_limit) / 1000

    @property
    def busy(self) -> dict[str, float]:
        """The share of that time for which each pipe is busy, averaged over the cores in use."""
        available = self.microseconds * 1000 * len(self._core_ends)
        return {pipe.name: self._busy[pipe] / available for pipe in PIPES}

    @property
    def bottleneck(self) -> str:
        """The busiest pipe, or "memory" if the chip's bandwidth is the limit."""
        busy = self.busy
        return "memory" if self._memory_limit > max(self._core_ends) else max(busy, key=busy.__getitem__)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a trace that Perfetto opens."""
        save_trace([self], Path(path))

    def __str__(self) -> str:
        shares = ", ".join(f"{pipe} {share:.0%}" for pipe, share in self.busy.items())
        return f"estimated {self.microseconds:.1f} µs; busy: {shares}; bottleneck: {self.bottleneck}"

    @property
    def _memory_limit(self) -> float:
        return LAUNCH_NANOSECONDS + self._bytes_moved / self._soc.memory_gb_per_second

    def _events(self, origin: float) -> Iterator[dict[str, Any]]:
        for span in self._spans:
            # Whole nanoseconds, so that rounding never makes neighbours overlap, which Perfetto rejects.
            start, end = round(origin + span.start), round(origin + span.start + span.duration)
            yield {
                "name": span.name,
                "ph": "X",
                "pid": span.block % len(self._core_ends) + 1,
                "tid": _track(span.block % len(self._core_ends), span.pipe),
                "ts": start / 1000,
                "dur": max(end - start - 1, 0) / 1000,
                "args": {"kernel": self._kernel, "block": span.block, "at": f"{span.site.file}:{span.site.line}"},
            }


class Recorder:
    """Fills a timeline while its launch runs."""

    def __init__(self, timeline: Timeline) -> None:
        self.busy = timeline._busy
        self._timeline, self._ends = timeline, timeline._core_ends
        self.cores = len(self._ends)

    def add(self, span: Span, bytes_moved: int = 0) -> None:
        self._timeline._spans.append(span)
        self._timeline._bytes_moved += bytes_moved

    def start_of(self, block: int) -> float:
        return self._ends[block % self.cores]

    def end(self, block: int, time: float) -> None:
        self._ends[block % self.cores] = time


def spans_of(timeline: Timeline) -> Sequence[Span]:
    return timeline._spans


def _track(core: int, pipe: Pipe) -> int:
    return 1000 + core * 10 + pipe


def save_trace(timelines: Sequence[Timeline], path: Path) -> None:
    """Launches one after another, in Chrome's trace format. The file is replaced whole or not at all."""
    events: list[dict[str, Any]] = []
    for core in range(max((len(timeline._core_ends) for timeline in timelines), default=0)):
        named = {"ph": "M", "pid": core + 1}
        events.append(named | {"name": "process_name", "args": {"name": f"core {core} (estimated)"}})
        events += [named | {"name": "thread_name", "tid": _track(core, p), "args": {"name": p.name}} for p in PIPES]
    origin = 0.0
    for timeline in timelines:
        events += timeline._events(origin)
        origin += timeline.microseconds * 1000
    write_whole(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}))
