"""Derivatives: a backward pass that is another operator, and no forward mode."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch._library.autograd import make_autograd_impl

from uncann.ascendc.operators import Operator
from uncann.base.errors import UncannValueError
from uncann.interop import duals
from uncann.interop.kinds import is_tensor
from uncann.sdk.pytorch.schemas import REQUIRED, Signature
from uncann.sdk.pytorch.shapes import members_of

_REMEDY = "rename them, or give 'backward' as a function"


def refuse_tangents(handle: Any, title: str) -> None:
    """A torch.library.custom_op would drop them in silence."""
    differentiated = make_autograd_impl(handle._opoverload, handle)

    def kernel(keys: Any, *arguments: Any) -> Any:
        if any(is_tensor(each) and duals.is_dual(each) for value in arguments for each in members_of(value)):
            raise UncannValueError(f"{title} is given a dual tensor, and has no forward-mode derivative; use detach()")
        return differentiated(keys, *arguments)

    for key in ("AutogradCPU", "AutogradPrivateUse1"):
        handle._lib.impl(handle._name, kernel, key, with_keyset=True)


class Backward:
    """Matches two operators' parameters by name. Its methods are what torch.library.register_autograd takes."""

    def __init__(self, forward: Operator, backward: Operator) -> None:
        self._name, self._backward_name = forward.name, backward.name
        self._own, self._other = own, other = Signature(forward), Signature(backward)
        self.run: Callable[..., Any] = backward
        if other.written or any(each.type == "Tensor[]" for each in (*own.inputs, *other.inputs)):
            raise UncannValueError("with a list of tensors or an in-place output, give 'backward' as a function")
        self._outputs = [forward.outputs[at] for at in own.returned]
        known = {*(each.name for each in own.arguments), *self._outputs}
        if missing := [each.name for each in other.attributes if each.default is REQUIRED and each.name not in known]:
            raise UncannValueError(f"{backward.name} requires {missing[0]!r}, which is no attribute here; {_REMEDY}")
        self._kept = [each.name for each in other.arguments if each.name in known]

        def is_float(at: int) -> bool:
            return any(combination[at].is_float for combination in forward.dtypes)

        inputs = [each.name for at, each in enumerate(own.inputs) if each.is_tensor and is_float(at)]
        outputs = [forward.outputs[at] for at in own.returned if is_float(len(own.inputs) + at)]
        unknown = [each.name for each in other.inputs if each.name not in known]
        self._taken = _paired(f"{backward.name}'s inputs", unknown, outputs)
        self._given = _paired(f"{backward.name}'s outputs", backward.outputs, inputs)
        if lost := [name for name in outputs if name not in self._taken.values()]:
            raise UncannValueError(f"{backward.name} takes no gradient of {lost[0]!r}; {_REMEDY}")
        self._defaults = forward.attributes

    def setup_context(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        values = dict(zip((each.name for each in self._own.arguments), inputs, strict=True))
        values |= zip(self._outputs, output if isinstance(output, tuple) else [output], strict=True)
        tensors = {*self._outputs, *(each.name for each in self._own.inputs if each.is_tensor)}
        ctx.names = [name for name in self._kept if name in tensors]
        ctx.save_for_backward(*(values[name] for name in ctx.names))
        ctx.values = {
            name: self._defaults.get(name) if values[name] is None else values[name]
            for name in self._kept
            if name not in tensors
        }

    def backward(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        of_outputs = dict(zip(self._outputs, gradients, strict=True))
        values = ctx.values | dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        values |= {name: of_outputs[output] for name, output in self._taken.items()}
        results = self.run(*(values.get(each.name, each.default) for each in self._other.arguments))
        of_inputs = dict(zip(self._given.values(), results if isinstance(results, tuple) else [results], strict=True))
        # PyTorch leaves out the last arguments if they have their defaults.
        wanted = list(zip(self._own.arguments, ctx.needs_input_grad, strict=False))
        if lost := [each.name for each, is_needed in wanted if is_needed and each.name not in of_inputs]:
            raise UncannValueError(f"{self._name}: {self._backward_name} gives no gradient for {lost[0]!r}; detach it")
        return tuple(of_inputs[each.name] if is_needed else None for each, is_needed in wanted)


def _paired(what: str, gradients: Sequence[str], values: Sequence[str]) -> Mapping[str, str]:
    """What each is the gradient of: by a name such as dx, grad_x or x_grad, and else by order."""
    named = {
        each: value
        for each in gradients
        for value in values
        if re.fullmatch(rf"(d|grad)_?{re.escape(value)}|{re.escape(value)}(_?grad)?", each, re.IGNORECASE)
    }
    unnamed, left = [each for each in gradients if each not in named], [v for v in values if v not in named.values()]
    if (unnamed and len(unnamed) != len(left)) or len(set(named.values())) < len(named):
        raise UncannValueError(
            f"{what} {', '.join(gradients)} cannot be paired with the gradients of {', '.join(values) or 'nothing'}; "
            f"{_REMEDY}"
        )
    named |= zip(unnamed, left, strict=False)
    return {each: named[each] for each in gradients}
