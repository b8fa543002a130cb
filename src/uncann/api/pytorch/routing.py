"""Which calls of an array function PyTorch must see, and how they become calls of the operator."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.overrides import handle_torch_function, has_torch_function

from uncann.api.arguments import Mode, normalise
from uncann.api.calls import Call, Outline
from uncann.api.dispatch import Dispatcher
from uncann.api.functions import FUNCTIONS, INNER
from uncann.api.pytorch import autograd, batching, products, shapes
from uncann.api.pytorch.definition import APPLY, APPLY_JIT, LIBRARY, describe, in_graphs, unboxed
from uncann.api.pytorch.serialization import Recipe, name_for
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.engine.devices import refuse_gpu, require_one_device
from uncann.engine.operands import Shape
from uncann.engine.plans import check_fit, refuse_overlap, refuse_overlap_with_itself
from uncann.engine.roles import Role
from uncann.engine.shaped_operators import ShapedOperator
from uncann.interop import kinds, pytorch
from uncann.interop.arrays import to_numpy_dtype

_NUMBERS = (int, float, torch.SymInt)
_FOLLOWED = (torch.Tensor, torch.SymInt, torch.SymFloat)

LIBRARY.impl("apply", autograd.record, "Autograd")
LIBRARY.impl("apply", batching.under_vmap, "FuncTorchBatched")
LIBRARY.impl("apply", batching.under_legacy_vmap, "Batched")


def route(dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
    """The call's result; or NotImplemented, if it can run on the tensors' memory without PyTorch."""
    outs = [each for each in (out if isinstance(out, tuple | list) else [out]) if each is not None]
    tensors = [each for each in (*given, *outs) if isinstance(each, torch.Tensor)]
    if any(map(torch.nn.parameter.is_lazy, tensors)):
        return NotImplemented  # reading it gives the error that names it
    if has_torch_function((*given, *outs)):
        positional, keywords = dispatcher.unbind(given)
        if out is not None:
            keywords["out"] = out
        return handle_torch_function(dispatcher.array_function, (*given, *outs), *positional, **keywords)
    is_needed = (
        pytorch.is_recording()
        or (out is None and any(map(pytorch.wants_gradient, tensors)))
        or not all(map(pytorch.is_plain, tensors))
        # A mode that only looks on has no way to see another library's array being written.
        or (pytorch.is_in_dispatch_mode() and all(isinstance(each, torch.Tensor) for each in outs))
    )
    if not (tensors and is_needed):
        return NotImplemented
    try:
        if dispatcher.array_function is FUNCTIONS["expand"] and shapes.is_traced(given[1]):
            return FUNCTIONS["clone"](_as_tensor("input", given[0]).expand(given[1]), out=out)
        if isinstance(dispatcher.function, ShapedOperator):
            return _apply_shaped(dispatcher.function, given, out)
        return _apply(dispatcher, given, out)
    except UncannError as error:
        raise error.within(dispatcher.function.name) from error.__cause__


@contextmanager
def _hidden_from_jit() -> Iterator[None]:
    """While torch.jit.trace runs, a tensor's lengths are tensors too."""
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)


def _as_tensor(name: str, argument: Any) -> Any:
    if isinstance(argument, torch.Tensor):
        return argument
    operand = kinds.library_of(name, argument).read(name, argument)
    with _hidden_from_jit():
        if operand.device is not None:
            return torch.from_dlpack(FUNCTIONS["clone"](argument))
        # A copy, because PyTorch takes neither negative strides nor NumPy's bfloat16, and cannot see a later change.
        copy = FUNCTIONS["clone"](argument, out=np.empty(operand.shape, to_numpy_dtype(operand.dtype)))
        return torch.from_numpy(copy.view(f"i{operand.dtype.size}")).view(pytorch.TO_TORCH[operand.dtype])


def _split(dispatcher: Dispatcher, given: Sequence[Any]) -> tuple[dict[str, Any], list[Any], tuple[Any, ...]]:
    """The operator's tensors by name, its numbers, and the recipe's arguments."""
    function = dispatcher.function
    tensors, numbers, arguments = {}, [], list[object]()
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        if isinstance(argument, Mode):
            if torch._C._is_tracing() and shapes.is_traced(original):
                raise UncannTypeError(f"{name!r} is traced, and the graph would freeze it; pass plain integers")
            arguments.append(Recipe.spell(name, argument.value))
        elif isinstance(argument, torch.SymFloat):
            # As a scalar argument, each new value would make torch.compile start again.
            arguments.append("float")
            tensors[name] = torch.ones((), dtype=torch.float64, device="cpu") * argument
        elif isinstance(argument, _NUMBERS) and not isinstance(argument, np.generic):
            arguments.append("size" if isinstance(argument, torch.SymInt) else "number")
            numbers.append(argument)
        else:
            arguments.append("tensor")
            tensors[name] = _as_tensor(name, argument)
    return tensors, numbers, tuple(arguments)


def _stored_in(name: str, memory: Any, result: DType, shape: Shape, outline: Outline) -> DType:
    if not isinstance(memory, torch.Tensor) or (operand := describe(name, memory)) is None:
        raise UncannTypeError(f"{name!r} must be a tensor when PyTorch traces or transforms the call")
    pytorch.check_version_counter(name, memory)
    require_one_device(outline.arguments.inputs, [operand])
    check_fit(result, shape, operand)
    return operand.dtype


def _require_all_meta_or_none(inputs: dict[str, Any], outs: dict[str, Any]) -> None:
    placed = {name: each for name, each in inputs.items() if each.dim() or not each.is_cpu} | outs
    meta, other = ([name for name, each in placed.items() if each.is_meta is wanted] for wanted in (True, False))
    if meta and other:
        raise UncannValueError(
            f"{meta[0]!r} is on meta and {other[0]!r} is on {placed[other[0]].device}; move them to one device"
        )


def _require_own_memory(outs: dict[str, Any]) -> None:
    """As a plain call does, and before the first is written. A tensor without memory is known only by identity."""
    with torch._C.DisableTorchFunction():
        operands = [
            operand._replace(address=each.data_ptr())
            for name, each in outs.items()
            if pytorch.has_memory(each) and each.numel() and (operand := describe(name, each))
        ]
    for each in operands:
        refuse_overlap_with_itself(each)
    for first, second in itertools.combinations(operands, 2):
        refuse_overlap(first, second)
    for one, other in itertools.combinations(outs, 2):
        if outs[one] is outs[other]:
            raise UncannValueError(f"{one!r} and {other!r} are one tensor; each needs memory of its own")


def _run(named: dict[str, Any], numbers: list[Any], call: str) -> Any:
    tensors = list(named.values())
    try:
        if torch._C._is_tracing():
            return APPLY_JIT(tensors, json.dumps(numbers), call)
        return APPLY(tensors, numbers or None, call)
    except TypeError as error:
        subclasses = [(name, type(each).__name__) for name, each in named.items() if pytorch.has_own_dispatch(each)]
        if not subclasses or "NotImplemented" not in str(error):
            raise
        name, kind = subclasses[0]
        raise UncannTypeError(f"{name!r} is a {kind}, whose __torch_dispatch__ has no rule for {APPLY}") from error


def _apply(dispatcher: Dispatcher, given: Sequence[Any], out: Any) -> Any:
    # A fused function's body stays in the tracer's sight: a length that it reads would otherwise be frozen.
    dispatcher, originals, _ = dispatcher.resolve(given, _hidden_from_jit()(describe))
    tensors, numbers, arguments = _split(dispatcher, originals)
    with _hidden_from_jit():
        # As the operator will see them, so that this is the very trace that it runs.
        given = Recipe("", arguments, None).given(list(tensors.values()), numbers, unboxed)
        outline = Outline(dispatcher.function, given, describe)
        shapes_out = [shape for shape, _ in outline.layouts()]
        outs, stored = outline.spread(out), list(outline.trace.dtypes)
        for at, (name, memory) in enumerate(outs):
            if memory is not None:
                stored[at] = _stored_in(name, memory, stored[at], shapes_out[at], outline)
        written = {name: memory for name, memory in outs if memory is not None}
        _require_all_meta_or_none(tensors, written)
        _require_own_memory(written)
    for name, each in (tensors | written).items() if written else ():
        pytorch.refuse_gradient(name, each)

    is_constant = not any(isinstance(each, _FOLLOWED) for each in originals)
    if tensors and (not is_constant or any(each.is_cuda for each in tensors.values())):
        key, dispatcher = name_for(dispatcher, outline.trace, arguments)
        if pytorch.is_recording() or pytorch.is_in_dispatch_mode():
            in_graphs.add(dispatcher)
        names = None if tuple(stored) == outline.trace.dtypes else tuple(each.name for each in stored)
        results = _run(tensors, numbers, repr((key, arguments, names)))
    else:
        # Only `out` is a tensor, so the result is a constant, and is computed by the rules of the operands' library.
        arrays = [np.empty(shape, to_numpy_dtype(each)) for shape, each in zip(shapes_out, stored, strict=True)]
        Call(dispatcher.function, originals, outline.pack(arrays)).run()
        results = [_as_tensor(name, each) for (name, _), each in zip(outs, arrays, strict=True)]
    # The operator has no side effects, so `out` gets a copy.
    return outline.pack(
        [each if memory is None else memory.copy_(each) for (_, memory), each in zip(outs, results, strict=True)]
    )


def _apply_shaped(function: ShapedOperator, given: Sequence[Any], out: Any) -> Any:
    """The views are PyTorch's own, so it knows their derivatives."""
    values, tensors = [], {}
    for position, (name, usage) in enumerate(zip(function.parameters, function.usages, strict=True)):
        argument = normalise(function, position, given[position])
        if usage.role is Role.OPERAND and not isinstance(argument, Mode):
            argument = tensors[name] = _as_tensor(name, argument)
        values.append(argument.value if isinstance(argument, Mode) else argument)
    if out is not None and not isinstance(out, torch.Tensor):
        raise UncannTypeError("'out' must be a tensor when PyTorch traces or transforms the call")
    written = {} if out is None else {"out": out}
    _require_all_meta_or_none(tensors, written)
    with _hidden_from_jit():
        operands = [operand for name, each in (tensors | written).items() if (operand := describe(name, each))]
        _require_own_memory(written)
    refuse_gpu(operands)
    for name, each in (tensors | written).items() if written else ():
        pytorch.refuse_gradient(name, each)
    if function.inner is None:
        dtype = pytorch.TO_TORCH[function.lay_out(*operands[:2])[1]]
        result = products.multiply(*(each.to(dtype) for each in tensors.values()))
    else:
        parts = function.lay_out(*values)
        result = parts.whole(INNER[function.name].call_in_order(parts.arguments), torch.stack)
    if out is None:
        return result
    pytorch.check_version_counter("out", out)
    with _hidden_from_jit():
        check_fit(pytorch.FROM_TORCH[result.dtype], tuple(result.shape), operands[-1])
    return out.copy_(result)
