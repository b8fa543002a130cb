"""CPU tensors over the bytes of "npu" tensors, so that views, strides and overlaps stay as they are."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from uncann.acl import access, allocations, calls, captures, ordering, streams
from uncann.acl.ordering import Use
from uncann.base.dtypes import UNSIGNED_OF_SIZE
from uncann.base.status import ACL_ERROR_RT_STREAM_CAPTURED
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Site
from uncann.engine.operands import Operand
from uncann.npu import raising


class Mirrors:
    """For one piece of work on a stream. They are valid until it ends."""

    def __init__(self, stack: contextlib.ExitStack[Any]) -> None:
        self.uses, self._stack = list[Use](), stack
        self._storages: dict[int, Any] = {}

    def of(self, tensor: torch.Tensor, name: str, *, writes: bool) -> torch.Tensor:
        if not tensor.numel():
            return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cpu")
        size, address, base = tensor.element_size(), tensor.data_ptr(), tensor.untyped_storage().data_ptr()
        shape, strides = tuple(tensor.shape), tuple(step * size for step in tensor.stride())
        span = size + sum((length - 1) * step for length, step in zip(shape, strides, strict=True))
        block = allocations.on_device(name, address, span)
        unit = UNSIGNED_OF_SIZE[min(size, 8)]
        view = Operand(name, unit, (*shape, size // unit.size), (*strides, unit.size), 0, None)
        is_dense = span == tensor.numel() * size
        self.uses.append(Use(name, block, address, address + span, writes, None if is_dense else view))
        if base not in self._storages:
            self._stack.enter_context(access.opened([block]))
            raw = block.raw[base - block.address : block.size]
            self._storages[base] = torch.from_numpy(raw).untyped_storage()
        mirror = torch.empty(0, dtype=tensor.dtype, device="cpu")
        mirror.set_(self._storages[base], tensor.storage_offset(), shape, tensor.stride())
        mirror = mirror.conj() if tensor.is_conj() else mirror
        return torch._neg_view(mirror) if tensor.is_neg() else mirror


@contextlib.contextmanager
def as_work(name: str, handle: int) -> Iterator[Mirrors]:
    """The body runs at once, but counts as queued on the stream, so a missing wait is still found.

    It must not call torch_npu, which another thread may be holding while it waits for the runtime.
    """
    with calls.lock, contextlib.ExitStack() as stack:
        calls.name, calls.place = name, users_line()
        stream, mirrors = streams.stream_of(handle), Mirrors(stack)
        if (capture := captures.capture_of(stream)) is not None:
            raise capture.refusal(f"{name} runs on the CPU, which {capture} cannot hold", ACL_ERROR_RT_STREAM_CAPTURED)
        ordering.run_all()
        yield mirrors
        heard = (reporter := settings.current().reporter).heard
        ordering.submit(stream, None, mirrors.uses)
        if errors := [str(each.finding) for each in reporter.since(heard) if each.has_failed]:
            raise raising.CheckError("\n".join(errors))


def store(name: str, handle: int, pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> None:
    """Each pair is an "npu" tensor, and its values on the CPU."""
    with as_work(name, handle) as mirrors:
        for target, values in pairs:
            mirrors.of(target, "out", writes=True).copy_(values)


def users_line() -> Site:
    return raising.users_line() or Site("torch_npu", 0)
