"""The two entry points of each aclnn operator, made from its declaration."""

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from uncann.acl import ordering, unwritten
from uncann.acl.arguments import Found, reader_for
from uncann.acl.calls import Misuse, WrongCall, entry_point
from uncann.acl.checks import check_call
from uncann.acl.entries import ENTRIES
from uncann.acl.entries.declaration import check_entry
from uncann.acl.executors import Call, Executor, executors, phase_two, workspace_for
from uncann.acl.ordering import Stream, Use, Work
from uncann.acl.reads import Reads
from uncann.base.socs import Soc
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_PARAM_INVALID
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn, EntryPoint, Passed
from uncann.engine.declarations import Operator
from uncann.engine.loops import Loop
from uncann.engine.overlap import must_copy
from uncann.engine.plans import Plan
from uncann.ops import OPERATORS

phase_one_entry = entry_point(lambda status: (0, None, status), ACLNN_ERR_PARAM_INVALID)


class _BuiltIn:
    is_one_loop = True  # which writes all of its output

    def __init__(self, operator: Operator, entry: EntryPoint, soc: Soc, described: Sequence[Hashable]) -> None:
        self._trace, self._operands, self.slots = check_call(operator, entry, soc, described)
        *_, out = self._operands
        self.name, self.is_empty = entry.name, out.size == 0
        self.workspace_size = 0 if self.is_empty else workspace_for(0)
        self._loop = Loop(self._trace.graph_for((out.dtype,)), self._operands)
        self._addresses = [operand.address for operand in self._operands]
        # For each tensor among the operands, where it is in them and in a launch's uses.
        used = [at for at, slot in enumerate(self.slots) if slot is not None]
        self._sources = [
            (at, used.index(each.owner)) for at, each in enumerate(self._operands) if type(each.owner) is int
        ]
        self._reads = Reads(self._loop.graph, self._operands, dict(self._sources))

    def submit(self, stream: Stream, uses: Sequence[Use]) -> Work:
        left = self._reads.check(uses)
        work = self._queue(stream, uses)
        if left is not None:
            unwritten.restore(uses[self._sources[-1][1]], left)
        return work

    def _queue(self, stream: Stream, uses: Sequence[Use]) -> Work:
        # Compiling now keeps LLVM out of a program's last synchronisation, which may come while it exits.
        launch, addresses, out = self._loop.compile(), self._addresses.copy(), uses[self._sources[-1][1]]
        may_overlap = False
        for position, source in self._sources:
            use = uses[source]
            addresses[position] = use.start + use.block.shift
            may_overlap |= use.start < out.stop and out.start < use.stop and use is not out
        if may_overlap:
            *inputs, output = (each._replace(address=at) for each, at in zip(self._operands, addresses, strict=True))
            if any(must_copy(source, output) for source in inputs):
                return ordering.submit(stream, Plan(self._trace, inputs, [output]).run, uses)
        return ordering.submit(stream, functools.partial(self._run, launch.run, tuple(addresses)), uses)

    def _run(self, run: Callable[[tuple[int, ...]], None], addresses: tuple[int, ...]) -> None:
        """A method, so that queued work keeps this call's scalars alive."""
        run(addresses)


class _Declared(NamedTuple):
    point: EntryPoint
    summary: str | None
    check: Callable[[Soc, Sequence[Hashable]], Call]
    repeats_first: bool  # the first tensor has a slot as an input, and another as the output


def _phase_one(declared: _Declared) -> Callable[..., tuple[int, int | None, int]]:
    entry, is_in_place = declared.point, declared.repeats_first
    readers = [(parameter.name, reader_for(parameter)) for parameter in entry.parameters]
    signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name, _ in readers])

    @functools.lru_cache(maxsize=1024)
    def checked(soc: Soc, *described: Hashable) -> Call:
        return declared.check(soc, described)

    def check(*given: Any) -> tuple[int, int | None, int]:
        if len(given) != len(readers):
            raise WrongCall(f"{check.__name__}{signature} takes {len(readers)} arguments, not {len(given)}")
        # Null pointers are reported first, as on a card.
        found: Found = []
        described = [read(name, each, found) for (name, read), each in zip(readers, given, strict=False)]
        call = checked(settings.current().chip, *described)
        if is_in_place:
            found.append(found[0])
        return call.workspace_size, executors.add(Executor(call, found)), ACL_SUCCESS

    check.__name__ = check.__qualname__ = f"{entry.name}GetWorkspaceSize"
    check.__doc__ = f"Check a call and return (workspaceSize, executor, status).\n\n{declared.summary}"
    vars(check)["__signature__"] = signature
    return phase_one_entry(check)


_DECLARED = [
    *(
        _Declared(
            point,
            operator.body.__doc__,
            functools.partial(_BuiltIn, operator, point),
            point.parameters[0].passed is Passed.IN_PLACE,
        )
        for operator in OPERATORS.values()
        for point in operator.entry_points
    ),
    *(
        _Declared(each.point, each.body.__doc__, functools.partial(check_entry, each), False)
        for each in ENTRIES.values()
    ),
]
BUILT_IN = [each.point for each in _DECLARED]


def _refuse(soc: Soc, described: Sequence[Hashable]) -> Call:
    raise Misuse(Rule.UNSUPPORTED, "uncann declares this operator so that programs link, and does not implement it")


NOT_BUILT = list(
    Aclnn(
        "GroupedMatmulV3(list x, list weight, list biasOptional?, list scaleOptional?, list offsetOptional?, "
        "list antiquantScaleOptional?, list antiquantOffsetOptional?, groupListOptional?, int64 splitItem, "
        "int64 groupType, const_out_list y)",
        (),
    ).entry_points()
)
_DECLARED += [_Declared(point, "Not implemented: every call fails.", _refuse, False) for point in NOT_BUILT]
ENTRY_POINTS: dict[str, Callable[..., Any]] = {
    function.__name__: function for each in _DECLARED for function in (_phase_one(each), phase_two(each.point.name))
}
