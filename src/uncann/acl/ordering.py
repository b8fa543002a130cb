"""Queued work, and what is certain to have finished.

Work runs when something waits for it, so a program behaves the same way every time. Whether the program did
wait is judged apart from that: work stays pending, even after it has run, until the host has synchronised
with it. Another stream has waited for it if the stream's clock, which events advance, has reached its number.
"""

import itertools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from uncann.acl import access, calls, gates
from uncann.acl.allocations import Block
from uncann.acl.calls import Failure, report
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate
from uncann.engine.operands import Operand
from uncann.engine.overlap import share_memory

# A card blocks the launching thread when a queue is full. Here the oldest work is finished instead.
QUEUE_DEPTH = 1024
WORKSPACE = "workspace"

Clock = Mapping["Stream", int]  # for each stream, the number of the last work that is waited for


@dataclass(eq=False)
class Stream:
    device: int
    pending: deque["Work"] = field(default_factory=deque)
    waited_for: Clock = field(default_factory=dict)  # replaced, never changed, so that work can share it
    fault: Failure | None = None  # what the next synchronisation returns
    ended_by: tuple[str, Place] | None = None  # the call that took its context away
    is_default: bool = False
    capture: Any = None  # see captures.py
    parent: "Stream | None" = None  # of a model's own stream: the one that runs the model, and gets its faults
    has_run: int = 0  # the number of its latest work that has run ahead
    # Work is entered in its blocks only when someone else asks who uses a block. A loop on one stream never does.
    entered: int = 0

    @property
    def clock(self) -> Clock:
        return {**self.waited_for, self: self.pending[-1].number} if self.pending else self.waited_for

    def fail(self, status: int, message: str) -> None:
        """Only the first fault is kept."""
        stream = self.parent or self
        stream.fault = stream.fault or Failure(status, message)
        _faulty.add(stream)


@dataclass(eq=False, slots=True)
class Use:
    """Bytes that some work reads or writes."""

    name: str
    block: Block
    start: int
    stop: int
    writes: bool
    view: Operand | None = None  # if there may be gaps between the elements; its own address does not count

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start >= self.block.size

    def mark_written(self) -> None:
        self.block.written.add(self.start - self.block.address, self.stop - self.block.address, self.view)

    def elements(self, view: Operand) -> NDArray[Any]:
        """As unsigned integers, to be used while the block is open."""
        start = self.start - self.block.address
        return np.ndarray(view.shape, f"u{view.dtype.size}", self.block.raw, start, view.strides)

    def clashes_with(self, other: "Use") -> bool:
        if not (self.writes or other.writes) or self.stop <= other.start or other.stop <= self.start:
            return False
        first, second = (use.view._replace(address=use.start) if use.view else None for use in (self, other))
        return share_memory(first or (self.start, self.stop), second or (other.start, other.stop))


@dataclass(eq=False, slots=True)
class Work:
    number: int
    stream: Stream
    name: str
    place: Place
    uses: Sequence[Use]
    waited_for: Clock
    run: Callable[[], object] | None  # None once it has
    when_finished: Callable[[], None] | None = None


_number = attrgetter("number")
_busy: set[Stream] = set()
_faulty: WeakSet[Stream] = WeakSet()
_latest = 0  # work's number


def submit(stream: Stream, run: Callable[[], object] | None, uses: Sequence[Use] = ()) -> Work:
    """Queue the running call's work. `run` is None for work that has been done ahead of time."""
    has_moved = False
    for use in uses:
        if use.writes and not use.block.written.is_whole and use.name != WORKSPACE:
            use.mark_written()
        has_moved |= use.block.has_moved
    if has_moved and run is not None:
        run = partial(access.run_opened, [use.block for use in uses], run)
    return enqueue(stream, run, uses)


def enqueue(stream: Stream, run: Callable[[], object] | None, uses: Sequence[Use]) -> Work:
    """What is left of `submit` when it has been given the same work before."""
    global _latest
    if len(stream.pending) >= QUEUE_DEPTH:
        make_room(stream)
    _busy.add(stream)
    if len(_busy) > 1:
        check_order(uses, stream)
    _latest += 1
    stream.pending.append(work := Work(_latest, stream, calls.name, calls.place, uses, stream.waited_for, run))
    return work


def latest() -> int:
    return _latest


def make_room(stream: Stream) -> None:
    while len(stream.pending) >= QUEUE_DEPTH:
        oldest = stream.pending[0]
        finish({**oldest.waited_for, stream: oldest.number})


def wait(stream: Stream, clock: Clock) -> None:
    """Make the stream's later work wait."""
    merged = {each: max(stream.waited_for.get(each, 0), clock.get(each, 0)) for each in {*stream.waited_for, *clock}}
    stream.waited_for = {each: number for each, number in merged.items() if each.pending}


def gates_before(clock: Clock) -> list[gates.Gate]:
    return [gate for gate in gates.closed if gate.number <= clock.get(gate.stream, 0)]


def is_held(clock: Clock) -> bool:
    """For a question, which must not wait for a callback."""
    if held := gates_before(clock):
        gates.want(held)
        gates.sleep(0.001)
    return bool(gates_before(clock))


def finish(clock: Clock) -> None:
    """The host waits."""
    if gates.closed:
        gates.wait_for(gates_before(clock))
    done = []
    for stream, number in clock.items():
        pending = stream.pending
        while pending and pending[0].number <= number:
            done.append(work := pending.popleft())
            if work.number <= stream.entered:
                _leave(work)
        if not pending:
            _busy.discard(stream)
    if len(clock) > 1:
        done.sort(key=_number)
    for work in done:
        if work.run is not None:
            work.run()
        if work.when_finished is not None:
            work.when_finished()


def _pending_after(stream: Stream, number: int) -> list[Work]:
    return list(itertools.takewhile(lambda work: work.number > number, reversed(stream.pending)))[::-1]


def run_ahead() -> None:
    """Do all queued work now, unless a callback holds it back. The host has still not waited for it."""
    if len(_busy) == 1 and not gates.closed:  # as after each of a framework's calls
        (stream,) = _busy
        if len(pending := stream.pending) > 1 and pending[-2].number <= stream.has_run:
            work = pending[-1]
            run, work.run, stream.has_run = work.run, None, work.number
            if run is not None:
                run()
            return
    for work in sorted((each for stream in _busy for each in _pending_after(stream, stream.has_run)), key=_number):
        if gates.closed and gates_before({**work.waited_for, work.stream: work.number}):
            continue
        run, work.run, work.stream.has_run = work.run, None, work.number
        if run is not None:
            run()


def run_all() -> None:
    """Before work that is done at its launch."""
    while gates.closed:
        gates.wait_for(list(gates.closed), Rule.UNSUPPORTED, ", since this launch needs earlier results at once here")
    run_ahead()


def busy_streams() -> list[Stream]:
    return list(_busy)


def raise_fault(streams: Sequence[Stream]) -> None:
    """A card reports a kernel's fault to whoever waits for it."""
    faults = [stream.fault for stream in streams if stream.fault is not None]
    for stream in streams:
        stream.fault = None
    if faults:
        raise faults[0]


def forget_faults() -> None:
    for stream in _faulty:
        stream.fault = None
    _faulty.clear()


def _enter(work: Work, use: Use) -> None:
    """A block has the latest work on each range, by stream and by whether it writes."""
    use.block.pending.setdefault((work.stream, use.writes), {})[use.start, use.stop] = (work, use)


def _leave(work: Work) -> None:
    for use in work.uses:
        ranges = use.block.pending.get((work.stream, use.writes), {})
        if ranges.get((use.start, use.stop), (None,))[0] is work:
            del ranges[use.start, use.stop]
            if not ranges:
                del use.block.pending[work.stream, use.writes]


def _enter_others(own: Stream | None) -> None:
    known = own.waited_for if own else {}
    for stream in _busy:
        last = stream.pending[-1].number if stream.pending else 0
        if stream.entered < last and stream is not own and known.get(stream, 0) < last:
            for work in _pending_after(stream, stream.entered):
                for use in work.uses:
                    _enter(work, use)
            stream.entered = last


def users_of(block: Block) -> list[tuple[Work, Use]]:
    """The latest pending work of each stream on each range of the block."""
    _enter_others(None)
    return [user for ranges in block.pending.values() for user in ranges.values()]


def hand_on(old: Block, new: Sequence[Block]) -> None:
    """Other blocks have taken over its addresses."""
    for work, use in users_of(old):
        for block in new:
            if block.address <= use.start < block.address + block.size:
                use.block = block
                _enter(work, use)


def check_order(uses: Sequence[Use], stream: Stream | None = None, *, is_fill: bool = False) -> None:
    """Report pending work that clashes with the running call, which is on `stream` or else on the host."""
    _enter_others(stream)
    known = stream.waited_for if stream else {}
    for use in uses:
        if use.block.pending and (
            clashes := [
                (work, other)
                for (owner, writes), ranges in use.block.pending.items()
                if owner is not stream and (writes or use.writes)
                for work, other in ranges.values()
                if work.number > known.get(owner, 0 if stream else use.block.since) and use.clashes_with(other)
            ]
        ):
            # A program that clears a whole pool or cache is dropping the work on its parts, as after a warm-up.
            is_reset = is_fill and use.is_whole and not any(other.is_whole for _, other in clashes)
            _report_clash(use, *min(clashes, key=lambda clash: clash[0].number), stream, is_reset)
            return


def _report_clash(use: Use, work: Work, other: Use, stream: Stream | None, is_reset: bool) -> None:
    remedy = "record an event there and wait for it here" if stream else "call aclrtSynchronizeStream first"
    report(
        Rule.UNSYNCHRONIZED,
        Severity.WARNING if is_reset or use.name == other.name == WORKSPACE else Severity.ERROR,
        f"{calls.name} {'writes' if use.writes else 'reads'} {use.name!r} while {work.name} "
        f"({locate(work.place)}){' on another stream' if stream else ''} may still be "
        f"{'writing' if other.writes else 'reading'} it as {other.name!r}; {remedy}"
        + (", unless nothing that this work gives is used, which is assumed" if is_reset else ""),
    )
