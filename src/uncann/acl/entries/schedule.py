"""Phase two of an entry point that is a list of steps."""

import ctypes
import functools
from collections.abc import Sequence

import numpy as np

from uncann.acl import calls, ordering, unwritten
from uncann.acl.calls import Misuse, report
from uncann.acl.chains import lay_out
from uncann.acl.entries.steps import Runs, Step
from uncann.acl.executors import WORKSPACE_SIZE, Slot
from uncann.acl.ordering import Stream, Use
from uncann.acl.passes import Storage
from uncann.acl.written import lanes
from uncann.base.status import ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
from uncann.diagnostics.findings import Severity
from uncann.diagnostics.source_lines import Place
from uncann.engine.operands import Operand


class Schedule:
    """A checked call. It holds no address, so executors can share it."""

    def __init__(self, name: str, steps: Sequence[Step], slots: Sequence[tuple[Slot, Storage] | None]) -> None:
        self.name, self._steps, self.is_empty = name, steps, not steps
        self.slots = [each and each[0] for each in slots]
        used = [each for each in slots if each and each[0].stop]
        offsets, size = lay_out([(step.operands, 0) for step in steps])
        self.workspace_size = max(size, WORKSPACE_SIZE) if steps else 0

        # An address is that of a launch's use, and an offset. After the tensors' uses come the workspace, and zero.
        origins = {storage: (at, -slot.operand.address) for at, (slot, storage) in enumerate(used)}
        origins |= {storage: (len(used), offset) for storage, offset in offsets.items()}

        def origin(view: Operand) -> tuple[int, int]:
            use, offset = origins.get(view.owner, (-1, 0)) if isinstance(view.owner, Storage) else (-1, 0)
            return use, offset + view.address

        self._places = [list(map(origin, step.operands)) for step in steps]
        self._inputs = [at for at, (slot, _) in enumerate(used) if not slot.writes]
        self._outputs = [at for at, (slot, _) in enumerate(used) if slot.writes]
        self._reads: list[tuple[int, int, Operand]] = []  # of what was there before the call
        written: set[object] = set()
        for step in steps:
            views = (
                each
                for each in step.reads
                if each.size and isinstance(each.owner, Storage) and each.owner not in written
            )
            self._reads += [(*place, each) for each in views if 0 <= (place := origin(each))[0] < len(used)]
            written.update(each.owner for each in step.writes)
        self._compiled: list[Runs] | None = None

    def submit(self, stream: Stream, uses: Sequence[Use]) -> None:
        for at, offset, view in self._reads:
            if not uses[at].block.written.is_whole:
                _check_written(uses[at], offset, view)
        # Compiling now keeps LLVM out of a program's last synchronisation, which may come while it exits.
        self._compiled = self._compiled or [step.compile() for step in self._steps]
        starts = [*(use.start + use.block.shift for use in uses), 0]
        overlapped = {
            at: uses[at].stop - uses[at].start
            for out in map(uses.__getitem__, self._outputs)
            for at in self._inputs
            if uses[at].block is out.block and uses[at].clashes_with(out)
        }
        run = functools.partial(self._run, self._compiled, starts, overlapped, stream, calls.place)
        ordering.submit(stream, run, uses)

    def _run(
        self, compiled: Sequence[Runs], starts: list[int], overlapped: dict[int, int], stream: Stream, place: Place
    ) -> None:
        """`overlapped` has the sizes of the inputs that share memory with an output. The steps read copies of them."""
        copies = {at: (ctypes.c_char * size)() for at, size in overlapped.items()}
        starts = starts.copy() if copies else starts
        for at, copy in copies.items():
            ctypes.memmove(copy, starts[at], len(copy))
            starts[at] = ctypes.addressof(copy)
        try:
            for step, places in zip(compiled, self._places, strict=True):
                step.run(tuple([starts[use] + offset for use, offset in places]))
        except Misuse as error:
            finding = report(error.rule, Severity.ERROR, f"{self.name}: {error}", place)
            stream.fail(error.status or ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, str(finding))


def _check_written(use: Use, offset: int, view: Operand) -> None:
    written, start = use.block.written, use.start - use.block.address + offset
    stop = start + view.bounds[1] - view.address
    if (
        written.covers(start, stop, view)
        or use.block.device is None
        or (missing := written.missing(start, stop)) is None
    ):
        return
    if (flags := lanes(missing, view).any(axis=-1)).any():
        unwritten.report_read(use, np.atleast_1d(flags), "element", Severity.ERROR)
    else:
        written.remember(start, view)
