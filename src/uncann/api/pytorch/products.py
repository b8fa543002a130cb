"""The operator `uncann::matmul`, for matrices and batches of them in one dtype. Its derivatives are itself again."""

import math
from typing import Any

import torch
from torch._C import _functorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from uncann.api.functions import FUNCTIONS
from uncann.api.pytorch.batching import BATCHED
from uncann.api.pytorch.definition import LIBRARY
from uncann.interop import duals
from uncann.interop.pytorch import is_recording, wants_gradient

LIBRARY.define("matmul(Tensor input, Tensor other) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
_MATMUL = torch.ops.uncann.matmul.default


def multiply(left: Any, right: Any) -> Any:
    if left.dim() == 1:
        return multiply(left.unsqueeze(0), right).squeeze(-1 if right.dim() == 1 else -2)
    return _MATMUL(left, right.unsqueeze(1)).squeeze(-1) if right.dim() == 1 else _MATMUL(left, right)


def _on_memory(left: Any, right: Any) -> Any:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        return FUNCTIONS["matmul"](left, right)


def _without_memory(left: Any, right: Any) -> Any:
    return left.new_empty((*torch.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1]))


def _below_autograd(left: Any, right: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return _MATMUL(left, right)


class _Product(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """It records one level, as the function of autograd.py does."""

    @staticmethod
    def forward(enabled: tuple[bool, bool], left: Any, right: Any) -> Any:
        with torch.set_grad_enabled(enabled[0]), forward_ad._set_fwd_grad_enabled(enabled[1]):
            return _below_autograd(left, right)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        context.save_for_backward(*inputs[1:])
        context.save_for_forward(*inputs[1:])
        context.set_materialize_grads(False)

    @staticmethod
    def backward(context: Any, grad: Any) -> tuple[Any, ...]:
        (left, right), of_left, of_right = context.saved_tensors, None, None
        if grad is not None and context.needs_input_grad[1]:
            of_left = _MATMUL(grad, right.mT).sum_to_size(left.shape)
        if grad is not None and context.needs_input_grad[2]:
            if right.dim() == 2:  # one product sums over the batch too
                left, grad = (each.reshape(math.prod(each.shape[:-1]), each.shape[-1]) for each in (left, grad))
            of_right = _MATMUL(left.mT, grad).sum_to_size(right.shape)
        return None, of_left, of_right

    @staticmethod
    def jvp(context: Any, _: None, along_left: Any, along_right: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):
            left, right = (forward_ad.unpack_dual(each, level=0).primal for each in context.saved_tensors)
            pairs = (along_left, right), (left, along_right)
            first, *others = (_MATMUL(one, other) for one, other in pairs if one is not None and other is not None)
            return sum(others, first)


def _record(*tensors: Any) -> Any:
    if duals.has_tangent(*tensors):
        if is_recording():
            duals.note_dual_in_a_graph()
    elif not any(map(wants_gradient, tensors)):
        return _below_autograd(*tensors)
    enabled = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    with enable_single_level_autograd_function():
        return _Product.apply(enabled, *(each.clone() if each.is_inference() else each for each in tensors))


def _under_vmap(*tensors: Any) -> Any:
    level = _functorch.current_level()
    pairs = [_functorch._unwrap_batched(each, level) for each in tensors]
    rank = max(each.dim() for each in tensors)
    with torch._C._ExcludeDispatchKeyGuard(BATCHED):
        if all(axis is None for _, axis in pairs):
            return _MATMUL(*tensors)
        moved = (
            each if axis is None else each.movedim(axis, 0)[(slice(None), *[None] * (rank + 1 - each.dim()))]
            for each, axis in pairs
        )
        result = _MATMUL(*moved)
    return _functorch._add_batch_dim(result, 0, level)


LIBRARY.impl("matmul", _on_memory, "CPU")
LIBRARY.impl("matmul", _record, "Autograd")
LIBRARY.impl("matmul", _under_vmap, "FuncTorchBatched")
torch.library.register_fake("uncann::matmul", _without_memory, lib=LIBRARY)
