"""Phase two of an entry point that is a list of steps."""

import ctypes
import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from uncann.acl import access, calls, ordering, repeats, unwritten
from uncann.acl.calls import Misuse, report
from uncann.acl.chains import lay_out
from uncann.acl.entries.steps import Caution, InNumpy, Part, Step
from uncann.acl.executors import Slot, workspace_for
from uncann.acl.ordering import Stream, Use
from uncann.acl.passes import Storage
from uncann.acl.written import Mask, lanes
from uncann.base.status import (
    ACL_ERROR_INTERNAL_ERROR,
    ACL_ERROR_RT_MEMORY_ALLOCATION,
    ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
)
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place
from uncann.engine.operands import Operand
from uncann.engine.overlap import must_copy
from uncann.engine.passes.matmul import Runs

_Bound = list[tuple[Runs, tuple[int, ...]]]  # each step, with its addresses


class Schedule:
    """A checked call. It holds no address, so executors can share it."""

    def __init__(self, name: str, steps: Sequence[Step], slots: Sequence[tuple[Slot, Storage]]) -> None:
        self.name, self._steps, self.is_empty = name, steps, not steps
        # A call that only takes note of its tensors does so at once, so later calls on any stream can rely on it.
        self._only_looks = bool(steps) and not any(step.writes for step in steps)
        self.slots = [slot for slot, _ in slots]
        used = [each for each in slots if each[0].stop]
        offsets, size = lay_out([(step.operands, 0) for step in steps])
        self.workspace_size = workspace_for(size) if steps and not self._only_looks else 0

        # An address is that of a launch's use, and an offset. After the tensors' uses come the workspace, and zero.
        self._origins = {storage: (at, -slot.operand.address) for at, (slot, storage) in enumerate(used)}
        self._origins |= {storage: (len(used), offset) for storage, offset in offsets.items()}
        self._places = [list(map(self._origin, step.operands)) for step in steps]

        # What is read of the values from before the call, and what is written of a tensor that is not written whole.
        self._reads: list[tuple[int, int, Operand, Part | None]] = []
        self._parts_written: list[tuple[int, int, Part]] = []
        written: set[int] = set()
        for step in steps:
            for view, part in [
                *((each, None) for each in step.reads),
                *((each.view, each) for each in step.parts_read),
            ]:
                at, offset = self._origin(view)
                if view.size and 0 <= at < len(used) and at not in written:
                    self._reads.append((at, offset, view, part))
            for part in step.parts_written:
                at, offset = self._origin(part.view)
                self._parts_written += [] if at in written else [(at, offset, part)]
            written.update(self._origin(each)[0] for each in step.writes)
        self._untouched = {at for at, (slot, _) in enumerate(used) if slot.writes and at not in written}
        self._touched = [at for at in range(len(used)) if at not in self._untouched]
        self._only_step: dict[int, int | None] = {}  # that uses a tensor, or None if several do
        for number, places in enumerate(self._places):
            for at in {at for at, _ in places}:
                self._only_step[at] = None if at in self._only_step else number
        self._compiled: list[Runs] | None = None

    def _origin(self, view: Operand) -> tuple[int, int]:
        use, offset = self._origins.get(view.owner, (-1, 0)) if isinstance(view.owner, Storage) else (-1, 0)
        return use, offset + view.address

    def submit(self, stream: Stream, uses: Sequence[Use]) -> ordering.Work | None:
        for at, offset, view, part in self._reads:
            if not uses[at].block.written.is_whole and (missing := _missing(uses[at], offset, view)) is not None:
                flags = lanes(missing, view).any(axis=-1)
                if part is not None:
                    flags = flags & self._elements(part, uses)
                if flags.any():
                    unwritten.report_read(uses[at], np.atleast_1d(flags), "element", Severity.ERROR)
        left = [self._left_unwritten(*each, uses) for each in self._parts_written]
        overlapped = self._inputs_to_copy(uses)
        # Compiling now keeps LLVM out of a program's last synchronisation, which may come while it exits.
        self._compiled = self._compiled or [step.compile() for step in self._steps]
        starts = [*(use.start + use.block.shift for use in uses), 0]
        if self._untouched:
            uses = [
                dataclasses.replace(use, writes=False) if at in self._untouched else use for at, use in enumerate(uses)
            ]
        bound = None if overlapped else self._bound(starts)
        run = functools.partial(self._run, bound, starts, overlapped, stream, calls.place)
        work = ordering.submit(stream, run, uses)
        if self._only_looks:
            ordering.run_ahead()
        for use, missing in filter(None, left):
            unwritten.restore(use, missing)
        return None if self._only_looks else work

    def _inputs_to_copy(self, uses: Sequence[Use]) -> dict[int, int]:
        """The sizes of those that an output could overwrite before they are read.

        Outputs that overlap get only a warning, since real programs point those that they do not need at one buffer.
        """
        sizes, outputs = {}, []
        for at, out in _clashes(uses, self._touched):
            if uses[at].writes:
                outputs.append(sorted((at, out)))
            elif not self._is_in_place(uses, at, out):
                sizes[at] = uses[at].stop - uses[at].start
        if outputs:
            names = " and ".join(repr(uses[at].name) for at in min(outputs))
            message = f"{calls.name}: the outputs {names} overlap, so either may overwrite the other; keep them apart"
            report(Rule.ALIASING, Severity.WARNING, message)
        return sizes

    def _is_in_place(self, uses: Sequence[Use], source: int, out: int) -> bool:
        """Whether one loop alone uses both, and reads each element before it writes that one."""
        if (number := self._only_step.get(source)) is None or self._only_step[out] != number:
            return False
        step = self._steps[number]
        *reads, written = (
            view._replace(address=uses[at].start + offset)
            for view, (at, offset) in zip(step.operands, self._places[number], strict=True)
            if at in (source, out)
        )
        return step.is_element_wise and len(step.writes) == 1 and not any(must_copy(each, written) for each in reads)

    def _elements(self, part: Part, uses: Sequence[Use]) -> Mask:
        """Earlier work must run first if it may make the indices. The host has still not waited for it."""
        places = [self._origin(each) for each in part.indices]
        if places:
            repeats.exclude()
            ordering.run_all()
        addresses = tuple(uses[at].start + uses[at].block.shift + offset for at, offset in places)
        try:
            with access.opened([uses[at].block for at, _ in places]):
                flags = InNumpy(part.where, part.indices).run(addresses)
        except Misuse:  # the step will report it
            flags = False
        return np.broadcast_to(flags, part.view.shape)

    def _left_unwritten(self, at: int, offset: int, part: Part, uses: Sequence[Use]) -> tuple[Use, Mask] | None:
        if _missing(use := uses[at], offset, part.view) is None or (missing := unwritten.in_use(use)) is None:
            return None
        lanes(missing[offset:], part.view)[self._elements(part, uses)] = False
        return use, missing

    def _bound(self, starts: list[int]) -> _Bound:
        addresses = (tuple([starts[use] + offset for use, offset in places]) for places in self._places)
        return list(zip(self._compiled or (), addresses, strict=True))

    def _run(
        self, bound: _Bound | None, starts: list[int], overlapped: dict[int, int], stream: Stream, place: Place
    ) -> None:
        """`overlapped` has the sizes of the inputs that share memory with an output. The steps read copies of them."""
        try:
            if bound is None:
                copies, starts = {at: np.empty(size, np.uint8) for at, size in overlapped.items()}, starts.copy()
                for at, copy in copies.items():
                    starts[at] = ctypes.memmove(copy.ctypes.data, starts[at], len(copy))
                bound = self._bound(starts)
            for step, addresses in bound:
                try:
                    step.run(addresses)
                except Caution as caution:
                    report(caution.rule, Severity.WARNING, f"{self.name}: {caution}", place)
        except Exception as error:  # it must not reach the waiting call, which has other work to finish
            rule, status, message = _fault(error)
            stream.fail(status, str(report(rule, Severity.ERROR, f"{self.name}: {message}", place)))


def _fault(error: Exception) -> tuple[Rule, int, str]:
    if isinstance(error, Misuse):
        return error.rule, error.status or ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, str(error)
    if isinstance(error, MemoryError):
        return Rule.UNSUPPORTED, ACL_ERROR_RT_MEMORY_ALLOCATION, f"this machine ran out of memory: {error}"
    return Rule.UNSUPPORTED, ACL_ERROR_INTERNAL_ERROR, f"internal error: {error!r}"


def _missing(use: Use, offset: int, view: Operand) -> Mask | None:
    """A flag for each unwritten byte from the view's first to its last, or None if its elements have none."""
    written, start = use.block.written, use.start - use.block.address + offset
    stop = start + view.bounds[1] - view.address
    if written.covers(start, stop, view) or use.block.device is None:
        return None
    if (missing := written.missing(start, stop)) is not None and not lanes(missing, view).any():
        written.remember(start, view)
        return None
    return missing


def _clashes(uses: Sequence[Use], positions: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The pairs that share memory, of which the second is an output. Sorting keeps long lists quick."""
    inputs, outputs = list[int](), list[int]()  # that may reach the latest start
    for at in sorted(positions, key=lambda at: uses[at].start):
        use = uses[at]
        outputs = [each for each in outputs if uses[each].stop > use.start]
        pairs = [(at, each) for each in outputs]
        if use.writes:
            inputs = [each for each in inputs if uses[each].stop > use.start]
            pairs += [(each, at) for each in inputs]
        yield from ((one, out) for one, out in pairs if uses[one].clashes_with(uses[out]))
        (outputs if use.writes else inputs).append(at)
