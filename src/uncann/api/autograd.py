"""Calls as the PyTorch operator `uncann::apply`, which has gradients and can be traced on fake tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from uncann.api.arguments import Mode, normalise
from uncann.api.calls import Call, Outline
from uncann.api.dispatch import Dispatcher
from uncann.api.functions import FUNCTIONS
from uncann.api.recipes import EXAMPLES, Recipe, name_for
from uncann.base.dtypes import FLOAT32
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.devices import require_one_device
from uncann.engine.operands import Device, Operand, from_number
from uncann.engine.plans import check_fit
from uncann.engine.views import View
from uncann.interop import kinds
from uncann.interop.arrays import to_numpy_dtype
from uncann.interop.pytorch import FROM_TORCH, TO_TORCH, dtype_of

_STAND_INS = (FakeTensor, FunctionalTensor)
_NUMBERS = (int, float, torch.SymInt)

# A traced graph may outlive the last other reference to a fused function.
in_graphs: set[Dispatcher] = set()


def _describe(name: str, argument: Any) -> Operand | None:
    if isinstance(argument, torch.SymInt | torch.SymFloat):
        return from_number(name, EXAMPLES["size" if isinstance(argument, torch.SymInt) else "float"])
    if not isinstance(argument, torch.Tensor):
        return None
    dtype = dtype_of(name, argument)
    strides = tuple(step * dtype.size for step in argument.stride())
    device = Device(argument.device.index, 0) if argument.is_cuda else None
    return Operand(name, dtype, tuple(argument.shape), strides, 0, None, device=device)


def _unboxed(number: Any) -> Any:
    return EXAMPLES["float"] if isinstance(number, _STAND_INS) else number.item()


def _read(call: str, tensors: Sequence[Any], numbers: Sequence[Any] | None) -> tuple[Recipe, Dispatcher, list[Any]]:
    recipe = Recipe.parse(call)
    given = recipe.given(tensors, numbers or (), _unboxed)
    return recipe, recipe.dispatcher(given, _describe), given


def _on_memory(tensors: list[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    recipe, dispatcher, given = _read(call, tensors, numbers)
    with torch.no_grad():
        if recipe.stored is None:
            result = dispatcher.call_in_order(given)
        else:
            result = Call(dispatcher.function, given, None, recipe.dtypes).run()
    return list(result) if isinstance(result, tuple) else [result]


def _on_fakes(tensors: list[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    recipe, dispatcher, given = _read(call, tensors, numbers)
    in_graphs.add(dispatcher)
    outline = Outline(dispatcher.function, given, _describe)
    require_one_device(outline.arguments.inputs)
    (shape, steps), leader = outline.shape_and_steps(), max(tensors, key=lambda each: each.is_cuda)
    return [
        leader.new_empty_strided(shape, steps, dtype=TO_TORCH[each]) for each in recipe.dtypes or outline.trace.dtypes
    ]


def _summed_back(grad: Any, tensor: Any, view: View | None) -> Any:
    """From the results' shape to the tensor's own."""
    if view is None:
        return grad.sum_to_size(tensor.shape).to(tensor.device, tensor.dtype)
    grad = grad.sum_to_size([1 if axis is None else tensor.shape[axis] for axis in view.axes])
    order = sorted(range(len(view.axes)), key=lambda at: view.axes[at] or 0)
    return grad.permute(order).reshape(tensor.shape).to(tensor.device, tensor.dtype)


class _Apply(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(call: str, numbers: list[Any] | None, *tensors: Any) -> tuple[Any, ...]:
        with torch._C._AutoDispatchBelowAutograd():
            return tuple(torch.ops.uncann.apply.default(tensors, numbers, call))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        call, context.numbers, *tensors = inputs
        context.recipe, context.dispatcher, _ = _read(call, tensors, context.numbers)  # keeps a fused function alive
        context.shape = output[0].shape
        context.save_for_backward(*tensors)
        context.set_materialize_grads(False)
        context.mark_non_differentiable(*(each for each in output if not each.is_floating_point()))

    @staticmethod
    def backward(context: Any, *grads: Any) -> tuple[Any, ...]:
        recipe, tensors = context.recipe, context.saved_tensors
        positions = [at for at, each in enumerate(recipe.arguments) if each in ("tensor", "float")]
        wanted = {positions[at]: tensors[at] for at, is_wanted in enumerate(context.needs_input_grad[2:]) if is_wanted}
        # A sum of many 16-bit terms should not start from rounded ones.
        own = tuple(FROM_TORCH[each.dtype] for each in wanted.values())
        stored = tuple(
            FLOAT32 if dtype.is_half and each.shape != context.shape else dtype
            for dtype, each in zip(own, wanted.values(), strict=True)
        )
        call = (
            f"{recipe.key}/{','.join(map(str, wanted))}:{len(grads)}",
            (*recipe.arguments, *((None,) if grad is None else "tensor" for grad in grads)),
            None if stored == own else tuple(each.name for each in stored),
        )
        found = _run([*tensors, *(grad for grad in grads if grad is not None)], context.numbers, repr(call))
        views = {}
        if context.dispatcher.function.has_views:
            given = recipe.given(tensors, context.numbers or (), _unboxed)
            outline = Outline(context.dispatcher.function, given, _describe)
            views = {outline.arguments.positions[at]: view for at, view in outline.views.items()}
        summed = {at: _summed_back(grad, wanted[at], views.get(at)) for at, grad in zip(wanted, found, strict=True)}
        return None, None, *map(summed.get, positions)


def _wants_gradients(tensors: Sequence[Any]) -> bool:
    return bool(torch.is_grad_enabled()) and any(each.requires_grad for each in tensors)


def _run(tensors: Sequence[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    if _wants_gradients(tensors) or torch._C._are_functorch_transforms_active():
        return list(_Apply.apply(call, numbers, *tensors))
    return list(_Apply.forward(call, numbers, *tensors))


_LIBRARY = torch.library.Library("uncann", "DEF")
# None stands for no numbers, because torch.export cannot save an empty list of them.
_LIBRARY.define("apply(Tensor[] tensors, Scalar[]? numbers, str call) -> Tensor[]", tags=(torch.Tag.pt2_compliant_tag,))
_LIBRARY.impl("apply", _on_memory, "CPU")
_LIBRARY.impl("apply", _on_memory, "CUDA")
_LIBRARY.impl("apply", _run, "Autograd")
torch.library.register_fake("uncann::apply", _on_fakes, lib=_LIBRARY)


def is_needed(given: Sequence[Any], out: Any) -> bool:
    tensors = [each for each in given if isinstance(each, torch.Tensor)]
    if any(isinstance(each, _STAND_INS) or torch._C._functorch.is_gradtrackingtensor(each) for each in tensors):
        return True
    if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None:
        return True  # a real tensor, such as a constant of the model that is being exported
    return out is None and _wants_gradients(tensors)


def _as_tensor(name: str, argument: Any) -> Any:
    if isinstance(argument, torch.Tensor):
        return argument
    operand = kinds.library_of(name, argument).read(name, argument)
    if operand.device is not None:
        return torch.from_dlpack(FUNCTIONS["clone"](argument))
    # A copy, because PyTorch takes neither negative strides nor NumPy's bfloat16, and cannot see a later change.
    copy = FUNCTIONS["clone"](argument, out=np.empty(operand.shape, to_numpy_dtype(operand.dtype)))
    return torch.from_numpy(copy.view(f"i{operand.dtype.size}")).view(TO_TORCH[operand.dtype])


def apply(dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
    function = dispatcher.function
    tensors, numbers, arguments = [], [], list[object]()
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        if isinstance(argument, Mode):
            arguments.append(Recipe.spell(name, argument.value))
        elif isinstance(argument, torch.SymFloat):
            # As a scalar argument, each new value would make torch.compile start again.
            arguments.append("float")
            tensors.append(torch.ones((), dtype=torch.float64, device="cpu") * argument)
        elif isinstance(argument, _NUMBERS) and not isinstance(argument, np.generic):
            arguments.append("size" if isinstance(argument, torch.SymInt) else "number")
            numbers.append(argument)
        else:
            arguments.append("tensor")
            tensors.append(_as_tensor(name, argument))
    # As the operator will see them, so that this is the very trace that it runs.
    given = Recipe("", tuple(arguments), None).given(tensors, numbers, _unboxed)
    outline = Outline(function, given, _describe)
    shape, _ = outline.shape_and_steps()
    key, dispatcher = name_for(dispatcher, outline.trace, tuple(arguments))

    # Only under a tracer is there an `out`. The operator has no side effects, so it is followed by a copy.
    outs, stored = outline.spread(out), list(outline.trace.dtypes)
    for at, (name, memory) in enumerate(outs):
        if memory is not None:
            if _wants_gradients([*tensors, memory]):
                raise UncannValueError("an operand requires a gradient, which `out=` cannot give; use torch.no_grad()")
            if not isinstance(memory, torch.Tensor) or (operand := _describe(name, memory)) is None:
                raise UncannTypeError(f"{name!r} must be a tensor while PyTorch traces the call")
            check_fit(stored[at], shape, operand)
            stored[at] = operand.dtype
    names = None if tuple(stored) == outline.trace.dtypes else tuple(each.name for each in stored)
    results = _run(tensors, numbers or None, repr((key, tuple(arguments), names)))
    return outline.pack(
        [each if memory is None else memory.copy_(each) for (_, memory), each in zip(outs, results, strict=True)]
    )
