"""The operator `uncann::apply`, with its kernels for tensors that have memory and for those that have none."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from uncann.api.calls import Call, Outline
from uncann.api.dispatch import Dispatcher
from uncann.api.pytorch.serialization import EXAMPLES, Recipe
from uncann.engine.devices import refuse_gpu, require_one_device
from uncann.engine.operands import Device, Operand, from_number
from uncann.interop.pytorch import TO_TORCH, dtype_of

# A traced graph may outlive the last other reference to a fused function.
in_graphs: set[Dispatcher] = set()

LIBRARY = torch.library.Library("uncann", "DEF")
# None stands for no numbers, because torch.export cannot save an empty list of them.
LIBRARY.define("apply(Tensor[] tensors, Scalar[]? numbers, str call) -> Tensor[]", tags=(torch.Tag.pt2_compliant_tag,))
# torch.jit.trace cannot record a list of scalars, so it is given them as JSON.
LIBRARY.define("apply_jit(Tensor[] tensors, str numbers, str call) -> Tensor[]")
APPLY, APPLY_JIT = torch.ops.uncann.apply.default, torch.ops.uncann.apply_jit.default


def describe(name: str, argument: Any) -> Operand | None:
    """A tensor or a symbolic number as an operand without memory."""
    if isinstance(argument, torch.SymInt | torch.SymFloat):
        return from_number(name, EXAMPLES["size" if isinstance(argument, torch.SymInt) else "float"])
    if not isinstance(argument, torch.Tensor):
        return None
    dtype = dtype_of(name, argument)
    strides = tuple(step * dtype.size for step in argument.stride())
    device = Device(argument.device.index, 0) if argument.is_cuda else None
    return Operand(name, dtype, tuple(argument.shape), strides, 0, None, device=device)


def unboxed(number: Any) -> Any:
    return EXAMPLES["float"] if isinstance(number, FakeTensor | FunctionalTensor) else number.item()


def read(call: str, tensors: Sequence[Any], numbers: Sequence[Any] | None) -> tuple[Recipe, Dispatcher, list[Any]]:
    """From the operator's arguments to the function and its own."""
    recipe = Recipe.parse(call)
    given = recipe.given(tensors, numbers or (), unboxed)
    return recipe, recipe.dispatcher(given, describe), given


def _on_memory(tensors: list[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    # Every mode has seen this call by now, and must not be sent it again.
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        recipe, dispatcher, given = read(call, tensors, numbers)
        if recipe.stored is None:
            result = dispatcher.call_in_order(given)
        else:
            result = Call(dispatcher.function, given, None, recipe.dtypes).run()
    return list(result) if isinstance(result, tuple) else [result]


def _without_memory(tensors: list[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    """For fake tensors and meta tensors."""
    recipe, dispatcher, given = read(call, tensors, numbers)
    in_graphs.add(dispatcher)
    outline = Outline(dispatcher.function, given, describe)
    require_one_device(outline.arguments.inputs)
    if outline.rows is not None:
        refuse_gpu(outline.arguments.inputs)
    leader = min(tensors, key=lambda each: each.is_cpu)
    results = zip(outline.layouts(), recipe.dtypes or outline.trace.dtypes, strict=True)
    return [leader.new_empty_strided(*own, dtype=TO_TORCH[dtype]) for own, dtype in results]


def _from_jit(tensors: list[Any], numbers: str, call: str) -> Any:
    return APPLY(tensors, json.loads(numbers) or None, call)


LIBRARY.impl("apply", _on_memory, "CPU")
LIBRARY.impl("apply", _on_memory, "CUDA")
torch.library.register_fake("uncann::apply", _without_memory, lib=LIBRARY)
LIBRARY.impl("apply_jit", _from_jit, "CompositeImplicitAutograd")
LIBRARY.impl("apply_jit", _from_jit, "FuncTorchBatchedDecomposition")
