"""Executors: what phase one hands to phase two, and the checks of memory that wait until then."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from uncann.acl import allocations, calls, captures, devices, ordering, repeats, streams
from uncann.acl.calls import Misuse, address_from, is_null, report, unsigned
from uncann.acl.handles import Handles
from uncann.acl.ordering import WORKSPACE, Stream, Use, Work
from uncann.acl.tensors import Tensor, action, tensors
from uncann.acl.values import SEQUENCES
from uncann.base.errors import UncannError
from uncann.base.sizes import BLOCK
from uncann.base.status import (
    ACL_ERROR_RT_STREAM_CAPTURED,
    ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
    ACL_SUCCESS,
    ACLNN_ERR_INNER,
    ACLNN_ERR_INNER_NULLPTR,
    ACLNN_ERR_PARAM_NULLPTR,
)
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import locate
from uncann.engine.operands import Operand

# The least that a call asks for, so that its caller's workspace code runs, as it would on a card.
least_workspace = 512
_COPY = "aclnnInplaceCopy"


class Slot(NamedTuple):
    """Where a tensor goes in a call. The operand's address counts from `tensorData`."""

    operand: Operand
    stop: int  # of its bytes; 0 if it has none
    is_dense: bool
    writes: bool
    parameter: int  # its position among the inputs and outputs, which a list's members share
    is_in_place: bool = False  # an output that counts as an input too

    @classmethod
    def of(cls, operand: Operand, writes: bool, parameter: int) -> "Slot":
        stop = operand.bounds[1] if operand.size else 0
        return cls(operand, stop, stop - operand.address == operand.size * operand.dtype.size, writes, parameter)


class Call(Protocol):
    """A checked call. It holds no address, so executors can share it."""

    name: str
    workspace_size: int
    is_empty: bool

    @property
    def slots(self) -> Sequence[Slot | None]:
        """None for an optional input that was left out."""

    def submit(self, stream: Stream, uses: Sequence[Use]) -> Work | None:
        """`uses` has one for each slot that has bytes, and then the workspace's if there is one.

        Gives the work, if queueing it again is all that the same call with the same addresses would do.
        """


@dataclass(eq=False, slots=True)
class Executor:
    call: Call
    tensors: list[Tensor | None]
    is_repeatable: bool = False
    may_repeat: bool = True


executors = Handles[Executor]("executor", "phase one", "aclDestroyAclOpExecutor", ACLNN_ERR_PARAM_NULLPTR)


def workspace_for(needed: int) -> int:
    return max(needed, least_workspace)


def phase_two(name: str | None) -> Callable[..., int]:
    def launch(workspace: int | None, workspaceSize: int, executor: int, stream: int | None) -> int:
        """Queue the call that phase one checked. That uses the executor up, unless it is repeatable."""
        planned, live = executors.get("executor", executor), tensors.live
        key: list[object] = [planned.call, name, calls.place, devices.thread.context, stream, workspace, workspaceSize]
        for each in planned.tensors:
            key.append(each and each.handle in live and each.address)
        try:
            known = None if captures.active else repeats.known.get(tuple(key))
        except TypeError:  # the checks name the argument
            known = None
        if known is not None and _is_as_before(planned.call, known[2]):
            ordering.enqueue(*known)
        elif name and planned.call.name != name:
            message = f"'executor' comes from {planned.call.name}GetWorkspaceSize; allowed: one of {name}'s"
            raise Misuse(Rule.USE_AFTER_FREE, message)
        else:
            repeats.learn(tuple(key), _launch, planned, workspace, workspaceSize, stream)
        if not planned.is_repeatable:
            executors.end(executor)
        return ACL_SUCCESS

    if name is None:
        return launch
    launch.__name__ = launch.__qualname__ = name
    return action(launch)


run = phase_two(None)  # any operator's, inside another call


def _is_as_before(call: Call, uses: Sequence[Use]) -> bool:
    """A tensor's memory may have become a new tensor's since, which nothing has written."""
    new = [use for use in uses if use.block.is_tensor and not use.block.written.is_whole and use.name != WORKSPACE]
    if new and not (getattr(call, "is_one_loop", False) and all(use.writes for use in new)):
        return False
    for use in new:
        use.mark_written()
    return True


def _launch(planned: Executor, workspace: int | None, size: int, stream: int | None) -> Work | None:
    call, target = planned.call, streams.stream_for_launch(stream)
    if call.is_empty:
        return None
    space = _workspace(call.workspace_size, workspace, size)
    _check_descriptors(planned)
    if (capture := captures.capture_of(target)) is None:
        return _submit(planned, space, target)
    if getattr(call, "must_wait", False):
        message = f"the host has to wait for the shapes that it computes, which {capture} does not allow"
        raise capture.refusal(message, ACL_ERROR_RT_STREAM_CAPTURED)
    capture.add(target, functools.partial(_replay, Executor(call, list(map(copy.copy, planned.tensors))), space))
    return None


def _replay(planned: Executor, space: int, stream: Stream) -> None:
    if (known := repeats.known.get((planned, stream))) is not None:
        ordering.enqueue(*known)
    else:
        repeats.learn((planned, stream), _submit, planned, space, stream)


def _workspace(needed: int, workspace: int | None, size: int) -> int:
    if not needed:
        return 0
    if is_null(workspace):
        message = f"'workspace' is null; phase one asked for {needed} bytes"
        raise Misuse(Rule.OUT_OF_BOUNDS, message, ACLNN_ERR_PARAM_NULLPTR)
    if unsigned("workspaceSize", size) < needed:
        raise Misuse(Rule.OUT_OF_BOUNDS, f"'workspaceSize' is {size}; phase one asked for {needed} bytes")
    return unsigned(WORKSPACE, workspace)


def _used(planned: Executor) -> list[tuple[Slot, Tensor]]:
    pairs = zip(planned.call.slots, planned.tensors, strict=True)
    return [(slot, tensor) for slot, tensor in pairs if slot is not None and tensor is not None and slot.stop]


def _check_descriptors(planned: Executor) -> None:
    for slot, tensor in _used(planned):
        name = slot.operand.name
        if not tensor.address:
            message = f"{name!r} was created with a null 'tensorData'; give it memory before the launch"
            raise Misuse(Rule.OUT_OF_BOUNDS, message, ACLNN_ERR_PARAM_NULLPTR)
        if tensor.handle not in tensors.live:
            message = f"{calls.name} uses {name!r}, {tensors.fate(tensor.handle) or 'which is destroyed'}"
            report(Rule.USE_AFTER_FREE, Severity.WARNING, f"{message}; destroy it after the last launch")


def _submit(planned: Executor, space: int, stream: Stream) -> Work | None:
    call, uses, workspace = planned.call, list[Use](), list[Use]()
    if space:
        block = reachable(WORKSPACE, space, call.workspace_size, stream)
        workspace.append(Use(WORKSPACE, block, space, space + call.workspace_size, True))
    for (operand, stop, is_dense, writes, _, _), tensor in _used(planned):
        address = tensor.address
        try:
            block = reachable(operand.name, address, stop, stream)
        except Misuse as error:
            fault(stream, error, f" ({operand.name!r} was made at {locate(tensor.origin)})")
            return None
        uses.append(
            Use(operand.name, block, address + operand.address, address + stop, writes, None if is_dense else operand)
        )
        if workspace and block is workspace[0].block and workspace[0].clashes_with(uses[-1]):
            message = f"{calls.name}: the workspace overlaps {operand.name!r}; give it memory of its own"
            report(Rule.ALIASING, Severity.WARNING, message)
    return call.submit(stream, uses + workspace)


def reachable(name: str, address: int, count: int, stream: Stream) -> allocations.Block:
    block = allocations.on_device(name, address, count)
    if block.device != stream.device and not devices.can_reach(stream.device, block.device):
        raise Misuse(
            Rule.OUT_OF_BOUNDS,
            f"{name!r} is on device {block.device}, and the stream on {stream.device}; copy it, or enable peer access",
        )
    return block


def fault(stream: Stream, error: Misuse, note: str = "") -> None:
    """A card takes such a launch, and faults when it gets to it."""
    finding = report(error.rule, Severity.ERROR, f"{calls.name}: {error}{note}")
    stream.fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, str(finding))


@action
def aclSetAclOpExecutorRepeatable(executor: int) -> int:
    """Let the executor be launched any number of times, until aclDestroyAclOpExecutor."""
    planned = executors.get("executor", executor, ACLNN_ERR_INNER_NULLPTR)
    addresses = {tensor.address for tensor in planned.tensors if tensor is not None}
    if planned.call.name == _COPY and len(addresses) == 1 and all(addresses):
        message = f"{_COPY} has one address for both sides, and such an executor cannot be used again"
        raise Misuse(Rule.UNSUPPORTED, message, ACLNN_ERR_INNER)
    if not planned.may_repeat:
        raise Misuse(Rule.UNSUPPORTED, f"{planned.call.name} has called AbandonCache(true)", ACLNN_ERR_INNER)
    planned.is_repeatable = True
    return ACL_SUCCESS


@action
def aclDestroyAclOpExecutor(executor: int | None) -> int:
    if not is_null(executor):
        executors.remove("executor", executor)
    return ACL_SUCCESS


def _positions(planned: Executor, writes: bool | None) -> list[int]:
    slots = list(enumerate(planned.call.slots))
    in_place = [at for at, slot in slots if slot is not None and slot.is_in_place]
    if writes is None:
        return [*range(len(slots)), *in_place]
    return [at for at, slot in slots if at in in_place or writes == (slot is not None and slot.writes)]


def _chosen(name: str, index: int, choices: Sequence[int]) -> int:
    if unsigned(name, index) >= len(choices):
        raise UncannError(f"{name!r} is {index}; allowed: less than {len(choices)}")
    return choices[index]


def _rebind(planned: Executor, position: int, handle: int, addr: int | None) -> int:
    tensor = tensors.get("tensor", handle, ACLNN_ERR_INNER_NULLPTR)
    if planned.tensors[position] is None:
        raise UncannError("that tensor was null in phase one")
    address = address_from("addr", addr)
    if not planned.is_repeatable:
        message = "the manual allows this only after aclSetAclOpExecutorRepeatable; call that first"
        report(Rule.UNSUPPORTED, Severity.WARNING, f"{calls.name}: {message}")
    if address % BLOCK:
        message = f"'addr' is not on {BLOCK} bytes, where the manual promises nothing; align it"
        report(Rule.UNALIGNED, Severity.WARNING, f"{calls.name}: {message}")
    tensor.address, planned.tensors[position] = address, tensor
    return ACL_SUCCESS


def _address_setter(name: str, writes: bool | None) -> Callable[..., int]:
    def set_address(executor: int, index: int, tensor: int, addr: int | None) -> int:
        """Point a tensor at other memory for the executor's next launches. `index` counts tensors only."""
        planned = executors.get("executor", executor, ACLNN_ERR_INNER_NULLPTR)
        tensors.get("tensor", tensor, ACLNN_ERR_INNER_NULLPTR)
        return _rebind(planned, _chosen("index", index, _positions(planned, writes)), tensor, addr)

    set_address.__name__ = set_address.__qualname__ = name
    return action(set_address)


def _member_setter(name: str, writes: bool | None) -> Callable[..., int]:
    def set_address(executor: int, irIndex: int, relativeIndex: int, tensors: int, addr: int | None) -> int:
        """The same for a member of a tensor list. `irIndex` counts a list as one."""
        planned = executors.get("executor", executor, ACLNN_ERR_INNER_NULLPTR)
        members = SEQUENCES["TensorList"].get("tensors", tensors, ACLNN_ERR_INNER_NULLPTR)
        groups: dict[int, list[int]] = {}
        for at in _positions(planned, writes):
            slot = planned.call.slots[at]
            groups.setdefault(slot.parameter if slot else -1 - at, []).append(at)
        group = groups[_chosen("irIndex", irIndex, list(groups))]
        position = _chosen("relativeIndex", relativeIndex, group)
        return _rebind(planned, position, _chosen("relativeIndex", relativeIndex, members), addr)

    set_address.__name__ = set_address.__qualname__ = name
    return action(set_address)


# The capital spellings are older, and still called.
ENTRY_POINTS = {
    name: make(name, writes)
    for prefix in ("acl", "Acl")
    for dynamic, make in (("", _address_setter), ("Dynamic", _member_setter))
    for side, writes in (("", None), ("Input", False), ("Output", True))
    for name in [f"{prefix}Set{dynamic}{side}TensorAddr"]
}
