"""Phase one: what an aclnn entry point accepts on the current SoC."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uncann.acl.constants import aclFormat
from uncann.acl.tensors import DTYPES, Layout
from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError
from uncann.base.socs import Soc
from uncann.engine.declarations import Aclnn, Operator, Role
from uncann.engine.operands import Operand, from_number
from uncann.engine.plans import check_cast, check_output
from uncann.engine.signatures import Trace

MAX_RANK = 8
TENSOR_ROLES = (Role.OPERAND, Role.CONDITION)

# These only name the axes of plain strided data. The other formats are blocked layouts.
PLAIN_FORMATS = tuple(
    aclFormat[f"ACL_FORMAT_{name}"] for name in ("ND", "NC", "NCL", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC")
)


def check_call(operator: Operator, spelling: Aclnn, soc: Soc, described: Sequence[Any]) -> tuple[Trace, list[Operand]]:
    """From each tensor's layout and each attribute's value: the trace, and its operands with `out` last."""
    if soc.family not in spelling.families:
        raise UncannError(f"not offered on {soc.name}; allowed: {', '.join(spelling.families)} (set UNCANN_SOC)")
    given = dict(zip((*spelling.parameters, "out"), described, strict=True))
    operands = {name: _operand(name, each, spelling, soc) for name, each in given.items() if isinstance(each, Layout)}
    _check_agreement(operands, spelling)

    arguments = [
        operands.get(name) or (from_number(name, float.fromhex(each)) if isinstance(each, str) else each)
        for name, each in list(given.items())[:-1]
    ]
    inputs = [argument for argument in arguments if isinstance(argument, Operand)]
    trace, out = operator.trace(arguments, ranked=False), operands["out"]
    check_cast(trace, out, spelling.dtypes_on(soc.family, out=True))
    check_output(trace, inputs, out)
    return trace, [*inputs, out]


def _operand(name: str, layout: Layout, spelling: Aclnn, soc: Soc) -> Operand:
    allowed = spelling.dtypes_on(soc.family, out=name == "out")
    return operand_for(name, layout, allowed, soc, PLAIN_FORMATS[:1] if spelling.only_nd_format else PLAIN_FORMATS)


def operand_for(
    name: str, layout: Layout, allowed: Sequence[DType], soc: Soc, formats: Sequence[aclFormat] = PLAIN_FORMATS
) -> Operand:
    """Its address counts from `tensorData`, which phase one does not look at."""
    dtype = DTYPES.get(layout.data_type)
    if dtype is None or dtype not in allowed:
        seen = f"{dtype} ({layout.data_type.name})" if dtype else layout.data_type.name
        raise UncannError(f"{name!r} has the dtype {seen}; allowed on {soc.name}: {dtypes.listed(allowed)}")
    if layout.format not in formats:
        names = ", ".join(each.name for each in formats)
        raise UncannError(f"{name!r} has the format {layout.format.name}; allowed: {names}")
    if len(layout.shape) > MAX_RANK:
        raise UncannError(f"{name!r} has {len(layout.shape)} dimensions; allowed: at most {MAX_RANK}")
    strides = tuple(stride * dtype.size for stride in layout.strides)
    return Operand(name, dtype, layout.shape, strides, layout.offset * dtype.size, None)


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


def attribute(name: str, role: Role, given: Any) -> bool | str:
    """A flag, or a number in hexadecimal, which as a key tells the two zeros apart and lets NaN equal itself."""
    if not isinstance(given, int | float | np.floating | np.integer | np.bool_):
        wanted = "a bool" if role is Role.FLAG else "a real number"
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: {wanted}")
    if isinstance(given, int) and given.bit_length() > 1023:
        raise UncannError(f"{name!r} is too large for a double")
    return bool(given) if role is Role.FLAG else float(given).hex()
