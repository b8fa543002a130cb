"""Defining an operator in PyTorch's dispatcher."""

import functools
import keyword
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch

from uncann.ascendc.operators import Operator
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.sdk.projects import operators
from uncann.sdk.projects.definitions import file_name_of
from uncann.sdk.pytorch.calls import Call
from uncann.sdk.pytorch.fakes import Fake
from uncann.sdk.pytorch.gradients import Backward, refuse_tangents
from uncann.sdk.pytorch.schemas import Signature
from uncann.sdk.pytorch.shapes import Inference

NAMESPACE = "ascendc"
Function = Callable[..., Any]


class _Registered(NamedTuple):
    operator: Operator
    schema: str
    handle: Any  # what torch.library.custom_op returned
    overload: Any


_registered: dict[str, _Registered] = {}


def register(
    given: Any, name: str | None, backward: Any, setup_context: Function | None, infer_shape: Function | None
) -> Any:
    if (operator := _operator_for(given)) is None:
        raise UncannTypeError(f"torch_operator: 'operator' is {given!r}; allowed: an Operator, or a project's folder")
    try:
        return _register(operator, _qualified(operator, name), backward, setup_context, infer_shape)
    except UncannError as error:
        raise error.within(operator.name) from None


def _register(
    operator: Operator, name: str, backward: Any, setup_context: Function | None, infer_shape: Function | None
) -> Any:
    signature, title = Signature(operator), _title(name)
    for what, function in (("setup_context", setup_context), ("infer_shape", infer_shape)):
        if not (function is None or callable(function)):
            raise UncannTypeError(f"{what!r} is {function!r}; allowed: a function")
    if not isinstance(operator, operators.ProjectOperator):
        if infer_shape is not None:
            raise UncannTypeError("'infer_shape' is for a project; give it to the Operator")
    elif not (operator.definition.infers_shapes or infer_shape):
        raise UncannValueError("the project has no InferShape; pass torch_operator an infer_shape")
    if backward is not None and signature.written:
        raise UncannValueError(f"it changes {signature.written[0]!r} in place, so PyTorch allows it no backward")
    backward, setup_context = _gradient(operator, name, backward, setup_context)

    inference = Inference(operator, signature, infer_shape)
    fake = Fake(inference)
    handle = _define(name, operator, signature, Call(title, inference, fake).__call__)
    handle.register_fake(fake.__call__)
    if not signature.written:
        handle.register_autograd(backward or functools.partial(_no_backward, title), setup_context=setup_context)
    return handle


def _define(name: str, operator: Operator, signature: Signature, kernel: Function) -> Any:
    """With the same schema the definition is kept, so whatever holds the operator gets the new kernel."""
    earlier, schema = _registered.get(name), signature.schema
    if earlier is not None and earlier.schema == schema and earlier.overload is _overload(name):
        handle = earlier.handle
        handle.register_kernel(None, kernel)
    else:
        try:
            handle = torch.library.custom_op(name, kernel, mutates_args=signature.written, schema=schema)
        except (RuntimeError, ValueError) as error:
            raise UncannValueError(f"PyTorch cannot define {name}{schema}: {error}") from None
        refuse_tangents(handle, _title(name))
        if earlier is not None:  # its definition is gone, and a call of that would use freed memory
            vars(earlier.handle).update(vars(handle))
            handle.__dict__ = vars(earlier.handle)
    if earlier is not None and "torch._dynamo" in sys.modules:
        torch.compiler.reset()  # its graphs have the earlier shapes and backward in them
    _registered[name] = _Registered(operator, schema, handle, _overload(name))
    return handle


def _title(name: str) -> str:
    return f"torch.ops.{name.replace('::', '.')}"


def _overload(name: str) -> Any:
    namespace, own = name.split("::")
    return getattr(getattr(getattr(torch.ops, namespace), own, None), "default", None)


def _qualified(operator: Operator, name: str | None) -> str:
    chosen = file_name_of(operator.name) if name is None else name
    found = re.fullmatch(r"(?:([A-Za-z_]\w*)::)?([A-Za-z_]\w*)", chosen, re.ASCII) if isinstance(chosen, str) else None
    if found is None or any(keyword.iskeyword(each or "") for each in found.groups()):
        raise UncannValueError(f"'name' is {chosen!r}; allowed: an identifier, or two as in 'mine::sigmoid'")
    return f"{found[1] or NAMESPACE}::{found[2]}"


def _operator_for(given: Any) -> Operator | None:
    if isinstance(given, str | os.PathLike):
        return operators.load(operators.open_folder(given), None)
    return given if isinstance(given, Operator) else None


def _gradient(
    operator: Operator, name: str, backward: Any, setup_context: Function | None
) -> tuple[Function | None, Function | None]:
    registered = next((each for each in _registered.values() if each.handle is backward), None)
    if (other := registered.operator if registered else _operator_for(backward)) is None:
        if backward is None and setup_context is not None:
            raise UncannTypeError("'setup_context' needs a 'backward'")
        is_foreign = isinstance(
            backward, torch._ops.OperatorBase | torch._ops.OpOverloadPacket | torch.library.CustomOpDef
        )
        if backward is not None and (is_foreign or not callable(backward)):
            raise UncannTypeError(
                f"'backward' is {backward!r}; allowed: a function of ctx and the gradients, an Operator, a project's "
                "folder, or what torch_operator returned"
            )
        return backward, setup_context
    if setup_context is not None:
        raise UncannTypeError("'setup_context' is for a 'backward' that is a function")
    bound = Backward(operator, other)
    registered = registered or next((each for each in _registered.values() if each.operator is other), None)
    bound.run = registered.handle if registered else register(other, f"{name}_backward", None, None, None)
    return bound.backward, bound.setup_context


def _no_backward(title: str, *arguments: Any) -> NoReturn:
    raise RuntimeError(f"{title} has no backward; pass torch_operator one, or call register_autograd")
