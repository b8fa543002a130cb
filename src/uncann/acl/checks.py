"""Phase one: what an aclnn entry point accepts on the current SoC, and the plan for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uncann.acl import descriptors, memory
from uncann.acl.constants import aclFormat
from uncann.acl.descriptors import Tensor
from uncann.base import dtypes, socs
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError
from uncann.engine.declarations import Aclnn, Operator, Role
from uncann.engine.operands import Operand, from_number
from uncann.engine.plans import Plan, check_cast
from uncann.engine.signatures import Argument

MAX_RANK = 8
TENSOR_ROLES = (Role.OPERAND, Role.CONDITION)

# These only name the axes of plain strided data. The other formats are blocked layouts.
_PLAIN_FORMATS = tuple(
    aclFormat[f"ACL_FORMAT_{name}"] for name in ("ND", "NC", "NCL", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC")
)


def plan_call(operator: Operator, spelling: Aclnn, given: Sequence[Any]) -> tuple[Plan, list[Operand]]:
    """The plan for the arguments and `out`, and its tensors. Null pointers are reported first, as on a card."""
    parameters = list(zip((*spelling.parameters, "out"), (*operator.roles, Role.OPERAND), given, strict=True))
    tensors = {name: descriptors.tensors.get(name, each) for name, role, each in parameters if role in TENSOR_ROLES}
    soc = socs.current()
    if soc.family not in spelling.families:
        raise UncannError(f"not offered on {soc.name}; allowed: {', '.join(spelling.families)} (set UNCANN_SOC)")
    operands = {name: _operand(name, tensor, spelling, soc) for name, tensor in tensors.items()}
    _check_agreement(operands, spelling)

    arguments = [operands.get(name) or _attribute(name, role, each) for name, role, each in parameters[:-1]]
    inputs = [argument for argument in arguments if isinstance(argument, Operand)]
    trace, out = operator.trace(arguments, ranked=False), operands["out"]
    check_cast(trace, out, spelling.dtypes_on(soc.family, out=True))
    return Plan(trace, inputs, out), list(operands.values())


def _operand(name: str, tensor: Tensor, spelling: Aclnn, soc: socs.Soc) -> Operand:
    dtype = _dtype(name, tensor, spelling.dtypes_on(soc.family, out=name == "out"), soc)
    formats = _PLAIN_FORMATS[:1] if spelling.only_nd_format else _PLAIN_FORMATS
    if tensor.format not in formats:
        allowed = ", ".join(each.name for each in formats)
        raise UncannError(f"{name!r} has the format {tensor.format.name}; allowed: {allowed}")
    if len(tensor.shape) > MAX_RANK:
        raise UncannError(f"{name!r} has {len(tensor.shape)} dimensions; allowed: at most {MAX_RANK}")

    strides = tuple(stride * dtype.size for stride in tensor.strides)
    operand = Operand(name, dtype, tensor.shape, strides, tensor.address + tensor.offset * dtype.size, None)
    # A tensor may be described before it has memory. Phase two refuses to run without it.
    if not tensor.address or not operand.size:
        return operand
    return operand._replace(owner=memory.device_block(name, tensor.address, operand.bounds[1] - tensor.address))


def _dtype(name: str, tensor: Tensor, allowed: Sequence[DType], soc: socs.Soc) -> DType:
    dtype = descriptors.DTYPES.get(tensor.data_type)
    if dtype is None or dtype not in allowed:
        seen = f"{dtype} ({tensor.data_type.name})" if dtype else tensor.data_type.name
        raise UncannError(f"{name!r} has the dtype {seen}; allowed on {soc.name}: {dtypes.listed(allowed)}")
    return dtype


def _check_agreement(operands: Mapping[str, Operand], spelling: Aclnn) -> None:
    first, *others = operands.values()
    for other in others:
        # An output with dtypes of its own, such as a comparison's, need not match the inputs.
        is_bound = other.name != "out" or spelling.out_dtypes == spelling.dtypes
        if not spelling.mixed_dtypes and is_bound and other.dtype is not first.dtype:
            raise UncannError(f"{other.name!r} is {other.dtype}; allowed: {first.dtype}, the dtype of {first.name!r}")
        if not spelling.broadcasts and other.shape != first.shape:
            raise UncannError(
                f"{other.name!r} has shape {other.shape}; allowed: {first.shape}, the shape of {first.name!r}"
            )


def _attribute(name: str, role: Role, given: Any) -> Argument:
    if not isinstance(given, int | float | np.floating | np.integer | np.bool_):
        wanted = "a bool" if role is Role.FLAG else "a real number"
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: {wanted}")
    if isinstance(given, int) and given.bit_length() > 1023:
        raise UncannError(f"{name!r} is too large for a double")
    return bool(given) if role is Role.FLAG else from_number(name, float(given))
