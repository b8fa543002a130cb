"""Internal formats, such as FRACTAL_NZ. None is modelled: a tensor stays as it is, as if they were not allowed."""

from collections.abc import Callable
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
    for name in ("_npu_format_cast", "_npu_format_cast.aclnn", "_npu_format_cast.input_dtype", "npu_format_cast_.acl_format")
)


def cast(original: Any, keys: Any, tensor: torch.Tensor, acl_format: int, *others: Any, **keywords: Any) -> Any:
    """In place of the `original` kernel, which is left the formats that only name a tensor's axes."""
    if (wanted := calls.member("acl_format", acl_format, aclFormat)) in _KEPT:
        return original.call_boxed(keys, tensor, acl_format, *others, **keywords)
    message = (
        f"npu_format_cast: the internal format {wanted.name} is not modelled, so the tensor stays as it is; "
        "operators give the same values, but a kernel that expects the other layout does not"
    )
    with calls.lock:
        calls.report(Rule.UNSUPPORTED, Severity.WARNING, message, users_line())
    return tensor
