"""A launch on torch_npu's tensors, as work of the current stream.

The kernel runs on copies, as a project's does under aclnn, and outside the runtime's lock: a block's thread may
collect a tensor, and freeing that takes the lock.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from uncann.acl import access, calls, captures, executors, ordering, streams, unwritten
from uncann.acl.ordering import Stream, Use
from uncann.acl.written import lanes
from uncann.aicore import allocations
from uncann.ascendc.arguments import Placed
from uncann.base.errors import UncannValueError
from uncann.base.status import ACL_ERROR_RT_FEATURE_NOT_SUPPORT
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Site
from uncann.engine.layout import is_dense
from uncann.engine.operands import Operand
from uncann.engine.overlap import overlaps_itself
from uncann.interop.arrays import from_numpy_dtype, to_numpy_dtype
from uncann.interop.pytorch import TO_TORCH
from uncann.npu.raising import CheckError
from uncann.sdk.pytorch.schemas import Argument
from uncann.sdk.pytorch.shapes import dtype_of, members_of


class Launch:
    def __init__(self, name: str, caller: Site | None, device: Any) -> None:
        self._name, self._caller, self._device = name, caller or Site(name, 0), device
        self._stream = torch.npu.current_stream(device).npu_stream

    def read(self, parameters: Sequence[Argument], given: Sequence[Any]) -> list[Any]:
        """The inputs, with each tensor `Placed`."""
        pairs = list(zip(parameters, given, strict=True))
        views = [_view(each.name, tensor) for each, value in pairs if each.is_tensor for tensor in members_of(value)]
        with self._queued(views, writes=False) as uses:
            placed = iter(list(map(_copied, views, uses)))
        inputs = []
        for each, value in pairs:
            members = [next(placed) for _ in members_of(value)] if each.is_tensor else [value]
            inputs.append(members if each.type == "Tensor[]" else next(iter(members), None))
        return inputs

    def write(self, names: Sequence[str], outputs: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
        """Each output goes into its target, or into a new tensor."""
        tensors = [
            torch.empty(output.shape, dtype=_torch_dtype(output), device=self._device) if target is None else target
            for output, target in zip(outputs, targets, strict=True)
        ]
        views = list(map(_view, names, tensors))
        for view in views:
            if view.size and overlaps_itself(view):
                raise UncannValueError(f"{view.name!r} is changed in place, and its elements share memory; clone it")
        with self._queued(views, writes=True) as uses:
            for view, use, output in zip(views, uses, outputs, strict=True):
                if use is not None:
                    use.elements(view)[...] = output.view(f"u{view.dtype.size}")
        return tensors

    @contextlib.contextmanager
    def _queued(self, views: Sequence[Operand], *, writes: bool) -> Iterator[list[Use | None]]:
        """Earlier work has run by then. As on a card, the host has still not waited for any of it."""
        with torch.npu.device(self._device), calls.lock:
            calls.name, calls.place = self._name, self._caller
            stream = streams.stream_for_launch(self._stream)
            if (capture := captures.capture_of(stream)) is not None:
                raise capture.refusal(f"{capture} cannot keep this launch", ACL_ERROR_RT_FEATURE_NOT_SUPPORT)
            uses = [_use(each, stream, writes) if each.size else None for each in views]
            ordering.run_all()
            calls.name, calls.place = self._name, self._caller
            failures = (reporter := settings.current().reporter).failures
            ordering.submit(stream, None, used := [each for each in uses if each is not None])
            if reporter.failures > failures:
                raise CheckError(calls.aclGetRecentErrMsg())
            with access.opened(each.block for each in used):
                yield uses


def _torch_dtype(array: np.ndarray[Any, Any]) -> Any:
    dtype = from_numpy_dtype(array.dtype)
    assert dtype is not None
    return TO_TORCH[dtype]


def _view(name: str, tensor: Any) -> Operand:
    dtype = dtype_of(name, tensor)
    strides = tuple(step * dtype.size for step in tensor.stride())
    return Operand(name, dtype, tuple(tensor.shape), strides, tensor.data_ptr(), tensor)


def _use(view: Operand, stream: Stream, writes: bool) -> Use:
    start, stop = view.bounds
    block = executors.reachable(view.name, start, stop - start, stream)
    # The stream's record of it must not keep the tensor alive.
    return Use(view.name, block, start, stop, writes, None if is_dense(view) else view._replace(owner=None))


def _copied(view: Operand, use: Use | None) -> Placed:
    """The model is told which bytes nothing has written."""
    dtype = to_numpy_dtype(view.dtype)
    elements = np.empty(view.shape, dtype) if use is None else use.elements(view).copy().view(dtype)
    placed = Placed(view.name, elements, allocations.Use.INPUT)
    if use is not None and (missing := unwritten.in_use(use)) is not None and (flags := lanes(missing, view)).any():
        placed.allocation.is_initialised = False
        placed.allocation.unwritten = None if flags.all() else flags.reshape(-1)
    return placed
