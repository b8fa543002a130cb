"""The operator's derivatives, in reverse mode and in forward mode. Each is a call of the operator again."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from uncann.api.calls import Outline
from uncann.api.pytorch.definition import APPLY, describe, read, unboxed
from uncann.base.dtypes import FLOAT32
from uncann.engine.layout import broadcast_shape
from uncann.engine.views import View
from uncann.interop import duals
from uncann.interop.pytorch import FROM_TORCH, is_recording, wants_gradient


def _summed_back(grad: Any, tensor: Any, view: View | None) -> Any:
    """From the results' shape to the tensor's own."""
    if view is None:
        return grad.sum_to_size(tensor.shape).to(tensor.device, tensor.dtype)
    grad = grad.sum_to_size([1 if axis is None else tensor.shape[axis] for axis in view.axes])
    order = sorted(range(len(view.axes)), key=lambda at: view.axes[at] or 0)
    return grad.permute(order).reshape(tensor.shape).to(tensor.device, tensor.dtype)


def _below_autograd(tensors: Sequence[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    with torch._C._AutoDispatchBelowAutograd():
        return list(APPLY(tensors, numbers, call))


class _Apply(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """Records one level, as a built-in operator does. torch.func's outer levels get the call from the dispatcher.

    PyTorch turns differentiation off around `forward` and `jvp`, which would hide them from those levels.
    """

    @staticmethod
    def forward(call: str, numbers: list[Any] | None, enabled: tuple[bool, bool], *tensors: Any) -> tuple[Any, ...]:
        with torch.set_grad_enabled(enabled[0]), forward_ad._set_fwd_grad_enabled(enabled[1]):
            return tuple(_below_autograd(tensors, numbers, call))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        call, context.numbers, _, *tensors = inputs
        context.recipe, context.dispatcher, _ = read(call, tensors, context.numbers)  # keeps a fused function alive
        context.shape, context.are_floats = output[0].shape, [each.is_floating_point() for each in output]
        context.save_for_backward(*tensors)
        context.save_for_forward(*tensors)
        context.set_materialize_grads(False)
        context.mark_non_differentiable(*(each for each in output if not each.is_floating_point()))

    @staticmethod
    def backward(context: Any, *grads: Any) -> tuple[Any, ...]:
        recipe, tensors = context.recipe, context.saved_tensors
        positions = recipe.tensor_positions
        wanted = {positions[at]: tensors[at] for at, is_wanted in enumerate(context.needs_input_grad[3:]) if is_wanted}
        views, whole = {}, context.shape
        if context.dispatcher.function.has_views:
            given = recipe.given(tensors, context.numbers or (), unboxed)
            outline = Outline(context.dispatcher.function, given, describe)
            views = {outline.arguments.positions[at]: view for at, view in outline.views.items()}
            whole = broadcast_shape(outline.inputs)
        # A sum of many 16-bit terms should not start from rounded ones.
        own = tuple(FROM_TORCH[each.dtype] for each in wanted.values())
        stored = tuple(
            FLOAT32 if dtype.is_half and each.shape != whole else dtype
            for dtype, each in zip(own, wanted.values(), strict=True)
        )
        call = (
            recipe.step(wanted, len(grads)),
            (*recipe.arguments, *((None,) if grad is None else "tensor" for grad in grads)),
            None if stored == own else tuple(each.name for each in stored),
        )
        found = APPLY([*tensors, *(grad for grad in grads if grad is not None)], context.numbers, repr(call))
        summed = {at: _summed_back(grad, wanted[at], views.get(at)) for at, grad in zip(wanted, found, strict=True)}
        return None, None, None, *map(summed.get, positions)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> tuple[Any, ...]:
        recipe = context.recipe
        varied = {at: each for at, each in zip(recipe.tensor_positions, tangents[3:], strict=True) if each is not None}
        call = recipe.step(varied, "tangent"), (*recipe.arguments, *["tensor"] * len(varied)), recipe.stored
        with forward_ad._set_fwd_grad_enabled(True):
            primals = [forward_ad.unpack_dual(each, level=0).primal for each in context.saved_tensors]
            found = APPLY([*primals, *varied.values()], context.numbers, repr(call))
        return tuple(each if is_float else None for each, is_float in zip(found, context.are_floats, strict=True))


def record(tensors: Sequence[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    """The operator's kernel for the Autograd key."""
    if duals.has_tangent(*tensors):
        if is_recording():
            duals.note_dual_in_a_graph()
    elif not any(map(wants_gradient, tensors)):
        return _below_autograd(tensors, numbers, call)
    # An inference tensor has no version counter, so only a copy of it can be saved.
    tensors = [each.clone() if each.is_inference() else each for each in tensors]
    enabled = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    with enable_single_level_autograd_function():
        return list(_Apply.apply(call, numbers, enabled, *tensors))
