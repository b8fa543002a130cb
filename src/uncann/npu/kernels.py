"""Which of torch_npu's kernels can run, from the entry points that each one calls."""

import ctypes
import os
from pathlib import Path
from typing import Any

import torch

from uncann.acl.operators import BUILT_IN

TABLE = Path(__file__).with_name("kernels.txt")
GRAPH_OPERATOR = "aclop"  # in the table, for a kernel that has no aclnn form

# A kernel that has other entry points does without these.
_DISPENSABLE = {
    *("AddmmWeightNz", "BatchMatMulWeightNz", "MatmulWeightNz"),  # for internal formats
    *("IndexFill", "InplaceIndexFill"),  # it takes an older one in their place
    *("Complex", "LessScalar"),  # for a copy of complex numbers, and for a CPU scalar on the left of >=
}
_ONLY_IF_COMPATIBLE = {"FastLayerNorm", "GroupNormSwish"}
_COMPLEX = "aten::_fft_"  # whose products are ours, but not of complex numbers
# The first calls a fused operator that we lack, and the second expects the padding of torch_npu's own LSTM.
_NEVER = ("aten::lstm_cell", "aten::_pad_packed_sequence")
_NEEDS_ALL = "npu::npu_one_hot"  # its entry points are steps, and not choices
_ALWAYS = ("aten::resize_", "npu::npu_format_cast_")  # their graph operators are for internal formats


def operator_named(name: str) -> Any:
    """None if there is no such operator: the wheel has kernels for some that this torch has dropped."""
    namespace, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), packet, None), overload or "default", None)


def lacking() -> dict[str, list[str]]:
    """The kernels that cannot run, with the entry points that they miss. One that has no aclnn form misses none.

    A fused operator has an entry point for each generation of CANN or each mode, so one is enough.
    """
    called = {name: rest for name, *rest in map(str.split, TABLE.read_text().splitlines()[1:])}
    offered, found = (
        _offered({each for listed in called.values() for each in listed}),
        {name: list[str]() for name in _NEVER},
    )
    is_compatible = os.environ.get("TORCH_NPU_USE_COMPATIBLE_IMPL") == "1"
    dispensable = _DISPENSABLE if is_compatible else _DISPENSABLE | _ONLY_IF_COMPATIBLE
    for name, listed in called.items():
        missing = [each for each in listed if each not in offered]
        does_without = (name.startswith("npu::") and name != _NEEDS_ALL) or dispensable.issuperset(missing)
        if name not in _ALWAYS and (missing == listed or not does_without or name.startswith(_COMPLEX)):
            found[name] = [f"aclnn{each}" for each in missing if each != GRAPH_OPERATOR]
    return found


def _offered(names: set[str]) -> set[str]:
    """Ours, and those of the user's own operators, which torch_npu looks for first."""
    found = {point.name.removeprefix("aclnn") for point in BUILT_IN}
    for folder in filter(None, os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(":")):
        try:
            library = ctypes.CDLL(f"{folder}/op_api/lib/libcust_opapi.so")
        except OSError:
            continue
        found.update(name for name in names if hasattr(library, f"aclnn{name}GetWorkspaceSize"))
    return found
