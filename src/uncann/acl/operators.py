"""The two entry points of each aclnn operator, made from its declaration."""

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from uncann.acl import ordering
from uncann.acl.calls import WrongCall, entry_point
from uncann.acl.checks import TENSOR_ROLES, attribute, check_call
from uncann.acl.executors import Executor, Slot, executors, phase_two
from uncann.acl.ordering import Stream, Use
from uncann.acl.tensors import Tensor, tensors
from uncann.aicore import settings
from uncann.base.socs import Soc
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_PARAM_INVALID
from uncann.engine.declarations import Aclnn, Operator, Role
from uncann.engine.overlap import must_copy
from uncann.engine.plans import Loop, Plan
from uncann.ops import OPERATORS

# Nothing is stored there. Asking for some makes a caller's workspace code run, as it would on a card.
WORKSPACE_SIZE = 512

phase_one_entry = entry_point(lambda status: (0, None, status), ACLNN_ERR_PARAM_INVALID)


class _BuiltIn:
    def __init__(self, operator: Operator, spelling: Aclnn, soc: Soc, described: Sequence[Hashable]) -> None:
        self._trace, self._operands = check_call(operator, spelling, soc, described)
        *_, out = self._operands
        self._positions = [at for at, operand in enumerate(self._operands) if operand.number is None]
        self.slots: Sequence[Slot | None] = [
            Slot.of(self._operands[at], self._operands[at] is out, parameter)
            for parameter, at in enumerate(self._positions)
        ]
        self.name, self.is_empty = spelling.name, out.size == 0
        self.workspace_size = 0 if self.is_empty else WORKSPACE_SIZE
        self._loop = Loop(self._trace.graph_for(out.dtype), self._operands)
        self._addresses = [operand.address for operand in self._operands]

    def submit(self, stream: Stream, uses: Sequence[Use]) -> None:
        # Compiling now keeps LLVM out of a program's last synchronisation, which may come while it exits.
        launch, addresses, out = self._loop.compile(), self._addresses.copy(), uses[-2]
        may_overlap = False
        for position, use in zip(self._positions, uses, strict=False):
            addresses[position] = use.start
            may_overlap |= use.start < out.stop and out.start < use.stop and use is not out
        if may_overlap:
            *inputs, output = (each._replace(address=at) for each, at in zip(self._operands, addresses, strict=True))
            if any(must_copy(source, output) for source in inputs):
                ordering.submit(stream, Plan(self._trace, inputs, output).run, uses)
                return
        ordering.submit(stream, functools.partial(self._run, launch.run, tuple(addresses)), uses)

    def _run(self, run: Callable[[tuple[int, ...]], None], addresses: tuple[int, ...]) -> None:
        """A method, so that queued work keeps this call's scalars alive."""
        run(addresses)


def _phase_one(operator: Operator, spelling: Aclnn) -> Callable[..., tuple[int, int | None, int]]:
    names = (*spelling.parameters, "out")
    parameters = list(zip(names, (*operator.roles, Role.OPERAND), strict=True))
    is_tensor = [role in TENSOR_ROLES for _, role in parameters]
    tensor_names = [(at, name) for at, name in enumerate(names) if is_tensor[at]]
    attributes = [(at, name, role) for at, (name, role) in enumerate(parameters) if not is_tensor[at]]
    signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names])

    @functools.lru_cache(maxsize=1024)
    def checked(soc: Soc, *described: Hashable) -> _BuiltIn:
        return _BuiltIn(operator, spelling, soc, described)

    def check(*given: Any) -> tuple[int, int | None, int]:
        if len(given) != len(names):
            raise WrongCall(f"{check.__name__}{signature} takes {len(names)} arguments, not {len(given)}")
        # Null pointers are reported first, as on a card.
        described = list(given)
        found: list[Tensor | None] = []
        for at, name in tensor_names:
            found.append(tensor := tensors.get(name, given[at]))
            described[at] = tensor.layout
        for at, name, role in attributes:
            described[at] = attribute(name, role, given[at])
        call = checked(settings.current().chip, *described)
        return call.workspace_size, executors.add(Executor(call, found)), ACL_SUCCESS

    check.__name__ = check.__qualname__ = f"{spelling.name}GetWorkspaceSize"
    check.__doc__ = f"Check a call and return (workspaceSize, executor, status).\n\n{operator.body.__doc__}"
    vars(check)["__signature__"] = signature
    return phase_one_entry(check)


ENTRY_POINTS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for operator in OPERATORS.values()
    for spelling in operator.aclnn
    for function in (_phase_one(operator, spelling), phase_two(spelling.name))
}
