"""The two entry points of each aclnn operator, made from its declaration."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from uncann.acl import devices, memory
from uncann.acl.calls import Failure, Handles, entry_point, is_null, unsigned
from uncann.acl.checks import plan_call
from uncann.base.errors import UncannError
from uncann.base.status import ACL_SUCCESS, ACLNN_ERR_PARAM_INVALID, ACLNN_ERR_PARAM_NULLPTR
from uncann.engine.declarations import Aclnn, Operator
from uncann.engine.operands import Operand
from uncann.engine.plans import Plan
from uncann.ops import OPERATORS

# Nothing is stored there. Asking for some makes a caller's workspace code run, as it would on a card.
WORKSPACE_SIZE = 512


class _Executor(NamedTuple):
    operator: str
    plan: Plan
    tensors: list[Operand]

    @property
    def workspace_size(self) -> int:
        return 0 if self.plan.is_empty else WORKSPACE_SIZE


_executors = Handles[_Executor]("an executor from phase one that has not been launched", ACLNN_ERR_PARAM_NULLPTR)


def _phase_one(operator: Operator, spelling: Aclnn) -> Callable[..., tuple[int, int | None, int]]:
    names = (*spelling.parameters, "out")
    signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names])

    def check(given: tuple[Any, ...]) -> tuple[int, int | None, int]:
        executor = _Executor(spelling.name, *plan_call(operator, spelling, given))
        return executor.workspace_size, _executors.add(executor), ACL_SUCCESS

    check.__name__ = f"{spelling.name}GetWorkspaceSize"
    guarded = entry_point(lambda status: (0, None, status), ACLNN_ERR_PARAM_INVALID)(check)

    def phase_one(*given: Any) -> tuple[int, int | None, int]:
        if len(given) != len(names):
            raise TypeError(f"{check.__name__}{signature} takes {len(names)} arguments, not {len(given)}")
        return guarded(given)

    phase_one.__name__ = phase_one.__qualname__ = check.__name__
    phase_one.__doc__ = f"Check a call and return (workspaceSize, executor, status).\n\n{operator.body.__doc__}"
    vars(phase_one)["__signature__"] = signature
    return phase_one


def _phase_two(name: str) -> Callable[..., int]:
    def phase_two(workspace: int | None, workspaceSize: int, executor: int, stream: int | None) -> int:
        """Queue the call that phase one checked. That uses the executor up."""
        planned = _executors.get("executor", executor)
        if planned.operator != name:
            raise UncannError(f"'executor' comes from {planned.operator}GetWorkspaceSize; allowed: one of {name}'s")
        if not planned.plan.is_empty:
            _check_memory(planned, workspace, workspaceSize)
        devices.submit(devices.stream_of(stream), planned.plan.run)
        _executors.remove("executor", executor)
        return ACL_SUCCESS

    phase_two.__name__ = phase_two.__qualname__ = name
    return entry_point(invalid=ACLNN_ERR_PARAM_INVALID)(phase_two)


def _check_memory(planned: _Executor, workspace: int | None, size: int) -> None:
    needed = planned.workspace_size
    if is_null(workspace):
        raise Failure(ACLNN_ERR_PARAM_NULLPTR, f"'workspace' is null; phase one asked for {needed} bytes")
    if unsigned("workspaceSize", size) < needed:
        raise UncannError(f"'workspaceSize' is {size}; phase one asked for {needed} bytes")
    memory.device_block("workspace", unsigned("workspace", workspace), needed)
    for tensor in planned.tensors:
        if tensor.owner is None:
            raise Failure(ACLNN_ERR_PARAM_NULLPTR, f"{tensor.name!r} was created with a null 'tensorData'")


ENTRY_POINTS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for operator in OPERATORS.values()
    for spelling in operator.aclnn
    for function in (_phase_one(operator, spelling), _phase_two(spelling.name))
}
