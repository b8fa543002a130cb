"""Copies from one device to another. torch_npu gives all but the plainest to graph operators, which uncann lacks."""

import functools
import warnings
from typing import Any

import torch

_DEVICE = "PrivateUse1"


@functools.cache
def install() -> Any:
    """Every copy then passes through Python, so this waits until the program uses a device other than the first."""
    library, operator = torch.library.Library("aten", "IMPL"), torch.ops.aten.copy_.default
    kernel = functools.partial(_copy, torch.library.get_kernel(operator, _DEVICE).call_boxed)
    with warnings.catch_warnings(action="ignore"):  # that a kernel is overridden
        library.impl(operator, kernel, _DEVICE, with_keyset=True, allow_override=True)
    return library  # a registration lasts as long as its library


def _copy(original: Any, keys: Any, target: torch.Tensor, source: torch.Tensor, non_blocking: bool = False) -> Any:
    def dense_copy(tensor: torch.Tensor, device: torch.device) -> Any:
        return original(keys, torch.empty(target.shape, dtype=target.dtype, device=device), tensor, non_blocking)

    if target.device != source.device and target.device.type == source.device.type:
        if not source.is_contiguous() or (source.shape, source.dtype) != (target.shape, target.dtype):
            source = dense_copy(source, source.device)
        if not target.is_contiguous():
            source = dense_copy(source, target.device)
    return original(keys, target, source, non_blocking)
