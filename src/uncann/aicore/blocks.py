"""A running block: a core, with all that the native side and a plan's functions may ask of it."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from uncann.aicore import _core, barriers, cross_core_flags
from uncann.aicore.allocations import Allocation
from uncann.aicore.arguments import tainted
from uncann.aicore.budget import judge_shared_scratch
from uncann.aicore.core import Core
from uncann.aicore.queues import check_event_ids
from uncann.aicore.state import DroppedTail
from uncann.aicore.tables import REGISTERS, ROWS, number_of_register
from uncann.aicore.taint import TaintRun, as_runs, for_each_byte
from uncann.aicore.tainted import lose_track
from uncann.aicore.tensors import GlobalTensor
from uncann.base.errors import UncannError
from uncann.base.pipes import HardEvent, Memory, Pipe
from uncann.diagnostics.findings import Rule, Severity
from uncann.interop.arrays import to_numpy_dtype
from uncann.isa import decoding
from uncann.isa.patterns import Tensor, VectorRegister, View
from uncann.isa.steps import Grade, Held, Reason, Register

_Question = IntEnum("_Question", "SIZE DISTANCE VALUE IS_ZERO REGISTER SAME_BUFFER")  # as in native/plans.h
IN_KEY, AS_NUMBER, AS_OBJECT = range(3)  # how an argument reached the core
_APART = -(2**63)
_DROPPED = Reason(Rule.TRUNCATED_COPY, "the elements that it dropped")


def _described(core: Core, at: int, given: Any) -> Any:
    if isinstance(given, _core.Tensor):
        return Tensor(at, "", given.dtype, Memory(core.buffer(given._index).memory) if given._is_local else None)
    if isinstance(given, _core.VectorRegister | VectorRegister):
        return VectorRegister(at, "", given._type if isinstance(given, _core.VectorRegister) else given.code)
    return given


class _Arguments:
    """Those of a call that has no plan yet. It notes what decoding asks."""

    def __init__(self, core: Core, given: Sequence[Any], keywords: Mapping[str, Any], passing: Sequence[int]) -> None:
        self._core, self._passing = core, passing
        self.values: Sequence[Any] = [
            _described(core, at, each) for at, each in enumerate((*given, *keywords.values()))
        ]
        self.keywords: Mapping[str, int] = {name: at for at, name in enumerate(keywords, len(given))}
        self.answers: dict[tuple[int, ...], int] = {}
        self.has_key = True

    def _ask(self, kind: int, first: int, second: int = 0, low: int = 0, high: int = 0) -> int:
        if (question := (kind, first, second, low, high)) not in self.answers:
            self.answers[question] = _core.answer(self._core, question)
        return self.answers[question]

    def depend_on(self, position: int) -> None:
        if self._passing[position] == AS_NUMBER:
            self._ask(_Question.VALUE, position)
        self.has_key &= self._passing[position] != AS_OBJECT

    def size(self, position: int) -> int:
        return self._ask(_Question.SIZE, position)

    def distance(self, first: int, second: int, low: int, high: int) -> int | None:
        if not (self.values[first].is_local and self.values[second].is_local):
            return None
        return None if (answer := self._ask(_Question.DISTANCE, first, second, low, high)) == _APART else answer

    def is_zero(self, position: int) -> bool:
        return bool(self._ask(_Question.IS_ZERO, position))

    def share_buffer(self, first: int, second: int) -> bool:
        return bool(self._ask(_Question.SAME_BUFFER, first, second))

    def register(self, register: Register) -> Any:
        number = self._ask(_Question.REGISTER, number_of_register(register))
        return None if number < 0 else self._core.launch.table.objects[number]

    def close(self) -> None:
        """The plan outlives the launch, and must not keep it."""
        vars(self).clear()


class Block(Core):
    def decode(
        self, number: int, root: int, given: Sequence[Any], keywords: Mapping[str, Any], passing: Sequence[int]
    ) -> None:
        row, table = ROWS[number], self.launch.table
        assert row is not None
        arguments = _Arguments(self, given, keywords, passing)
        try:
            loaded = table.load(decoding.decode(row, self.soc, arguments))
        except UncannError as error:
            raise error.within(row.python_name) from None
        # A key holds the addresses of classes and of their members.
        table.objects.append([type(each) for each in arguments.values])
        _core.add_plan(self, root if arguments.has_key else -1, list(arguments.answers), loaded)
        arguments.close()

    def run_function(self, number: int) -> int | None:
        result: int | None = self.launch.table.objects[number](self)
        return result

    def allocation(self, index: int) -> Allocation:
        return self.launch.allocation(index)

    def find_unwritten(self, index: int, start: int, stop: int) -> None:
        if (flags := self.allocation(index).unwritten_in(start, stop)) is not None:
            marked = self.launch.native.allocation(index)
            for low, high in np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist():
                marked.mark_unwritten(start + low, start + high)

    # For a plan's functions.

    def held(self, view: View) -> Held:
        raw, taints = self.temporary(*view.pattern.bounds)
        return Held(np.frombuffer(raw, np.uint8), for_each_byte(taints, len(raw)))

    def _refuse_replay(self) -> None:
        if self.launch.observer is not None:
            self.launch.observer.refuse(self, "computes in Python, which cannot be followed; run it on the model")

    def put(self, view: View, data: Held) -> None:
        self._refuse_replay()
        self.set_temporary(view.start, data.raw.tobytes(), as_runs(data.taints))

    def store(self, position: int, data: Held, offset: int = 0) -> None:
        self._refuse_replay()
        self.write(position, offset, data.raw.tobytes(), as_runs(data.taints))

    def pointed_at(self, address: int, size: int) -> Held:
        """The bytes of UB at the low 32 bits of what GetPhyAddr gave."""
        offset = (address - self.local_address) % 2**32
        raw, taints = self.read(min(address, offset), size)
        return Held(np.frombuffer(raw, np.uint8), for_each_byte(taints, size))

    def give(self, elements: Sequence[View]) -> int:
        held, self.given = list(map(self.held, elements)), []
        for view, (raw, taints) in zip(elements, held, strict=True):
            number = raw.view(to_numpy_dtype(view.dtype))[0]
            number = number if view.dtype.is_float else int(number)
            self.given.append(tainted(number, taints.tolist(), view.dtype) if taints.any() else number)
        if self._is_native and (taint := max(int(each.taints.max()) for each in held)):
            self.escaped = max(self.escaped, taint)
            lose_track(self, taint, "used in a scalar")
        return int.from_bytes(b"".join(each.raw.tobytes() for each in held), "little") % 2**63

    def drop_tail(self, target: int, source: int, start: int, stop: int, is_atomic: bool) -> None:
        dst = self.operand(target)
        if isinstance(dst, GlobalTensor):
            raw, taint = self.peek(self.address_of(source) + start, self.address_of(source) + stop)
            lost = None if taint or len(raw) < stop - start else np.frombuffer(raw, np.uint8)
            tail = DroppedTail(dst.allocation, dst.address + start, dst.address + stop, self.number, lost, is_atomic)
            self.launch.dropped.append(tail)
        else:
            taint = self.taint(self.launch.table.number_of(_DROPPED), Grade.HARMFUL)
            self.set_taint(dst.address + start, min(dst.address + stop, self.buffer(dst._index).stop), taint)

    def sync_all(self, is_for_vectors: bool) -> None:
        if not (is_for_vectors and self.is_cube):
            barriers.meet(self, "all", self.launch.blocks.vectors if is_for_vectors else self.launch.blocks.total)

    def sync_through(self, workspace: int, ub: int | None, blocks: int) -> None:
        barriers.sync_through(self, self.operand(workspace), None if ub is None else self.operand(ub), blocks)

    def raise_flag(self, flag: int, pipe: int, mode: int) -> None:
        cross_core_flags.raise_flag(self, flag, pipe, mode)

    def await_flag(self, flag: int) -> None:
        cross_core_flags.await_flag(self, flag)

    def start_turns(self, workspace: int, ub: int | None) -> None:
        barriers.start_turns(self, self.operand(workspace), None if ub is None else self.operand(ub))

    def await_turn(self, workspace: int) -> None:
        barriers.await_turn(self, self.operand(workspace))

    def end_turn(self, workspace: int) -> None:
        barriers.end_turn(self, self.operand(workspace))

    def signal(self, workspace: int, block: int, event: int) -> None:
        barriers.set_for_block(self, self.operand(workspace), block, event)

    def await_signal(self, workspace: int, block: int, event: int) -> None:
        barriers.wait_for_block(self, self.operand(workspace), block, event)

    # While a kernel is being compiled.

    def observe(self, plan: int, step: int, row: int, inputs: list[tuple[bytes, list[TaintRun]]]) -> None:
        assert self.launch.observer is not None
        self.launch.observer.step(self, self.launch.table.objects[plan], step, row, inputs)

    def observe_load(self, element: _core.Tensor) -> None:
        assert self.launch.observer is not None
        self.launch.observer.load(self, element)

    def observe_store(self, element: _core.Tensor, bits: int, taint: int) -> None:
        assert self.launch.observer is not None
        self.launch.observer.store(self, element, bits, taint)

    def is_always_same(self, index: int, start: int, stop: int) -> bool:
        assert self.launch.observer is not None
        return self.launch.observer.is_always_same(self, self.allocation(index), start, stop)

    def end(self) -> None:
        """The kernel has returned."""
        self.close_scope()
        self.require_fit()
        self.drain(0)
        for (source, target, number), site in dict(self.flags_left()).items():
            message = (
                f"SetFlag<{HardEvent((Pipe(source), Pipe(target))).name}>({number}) has no WaitFlag, so the flag stays "
                "set and lets a wait in the next kernel through early; wait for it before the kernel ends"
            )
            self.report(Rule.FLAG, Severity.ERROR, message, self.launch.site_of(site), tag="left")
        cross_core_flags.check_flags_left(self)
        judge_shared_scratch(self)
        check_event_ids(self)
        if self.tpipe is not None:
            self.tpipe._check_returned(self)
        for at, register in enumerate(REGISTERS):
            if register.remedy and (kept := self.register(at))[0] >= 0:
                message = (
                    f"this mode is still on when the kernel ends, and may reach the next one; call {register.remedy}"
                )
                self.report(Rule.FLAG, Severity.WARNING, message, self.launch.site_of(kept[1]), tag="left")
        self.launch.finished.add(self.block)
