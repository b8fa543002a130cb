"""Internal formats, such as FRACTAL_NZ. None is modelled: a tensor stays as it is, as if they were not allowed."""

import sys
import traceback
from typing import Any

import torch

from uncann.acl import calls
from uncann.acl.checks import PLAIN_FORMATS
from uncann.acl.constants import aclFormat
from uncann.diagnostics.findings import Rule, Severity
from uncann.npu.mirrors import users_line

_KEPT = (*PLAIN_FORMATS, aclFormat.ACL_FORMAT_UNDEFINED)
CASTS = tuple(
    f"npu::{name}"
    for name in (
        "_npu_format_cast",
        "_npu_format_cast.aclnn",
        "_npu_format_cast.input_dtype",
        "npu_format_cast_.acl_format",
    )
)
# Either would send torch_npu from aclnn to graph operators. They choose how a result is computed, and not what it is.
_OFF = {"ALLOW_INTERNAL_FORMAT": "disable", "jitCompile": "disable"}


def keep_to_aclnn() -> None:
    native = sys.modules["torch_npu"]._C
    set_options = native._npu_setOption
    set_options(_OFF)
    native._npu_setOption = lambda options: set_options({name: _OFF.get(name, each) for name, each in options.items()})


def cast(original: Any, keys: Any, tensor: torch.Tensor, acl_format: int, *others: Any, **keywords: Any) -> Any:
    """In place of the `original` kernel, which is left the formats that only name a tensor's axes."""
    if (wanted := calls.member("acl_format", acl_format, aclFormat)) in _KEPT:
        return original.call_boxed(keys, tensor, acl_format, *others, **keywords)
    message = (
        f"npu_format_cast: the internal format {wanted.name} is not modelled, so the tensor stays as it is; "
        "operators give the same values, but a kernel that expects the other layout does not"
    )
    # Module.npu() casts weights that only torch_npu's own operators read.
    if not any(frame.f_code.co_name == "cast_weight" for frame, _ in traceback.walk_stack(None)):
        with calls.lock:
            calls.report(Rule.UNSUPPORTED, Severity.WARNING, message, users_line())
    return tensor
