"""What happens between torch_npu's first call of the runtime and its first operator."""

import os
import sys
from collections.abc import Callable

# torch_npu reads these once, after it has called the runtime, so they win over what a script has exported.
_SETTINGS = {
    "TASK_QUEUE_ENABLE": "0",  # its second thread would wait for the GIL, and would lose errors
    "PYTORCH_NO_NPU_MEMORY_CACHING": "1",  # so that each tensor is an allocation, with bounds of its own
}

# Each gives the lines that it has for the end of a run.
summaries: list[Callable[[], list[str]]] = []
_is_prepared = False


def prepare() -> None:
    """Called at the first use of each function of the C library."""
    global _is_prepared
    if _is_prepared or (npu := sys.modules.get("torch_npu.npu")) is None:
        return
    _is_prepared = True
    os.environ.update(_SETTINGS)
    npu._lazy_call(start)


def start() -> None:
    """Called once, when torch_npu has opened its device and before its first operator."""
    from uncann.npu import fallback  # it imports torch

    fallback.install()
    summaries.append(fallback.summary)


def summary() -> list[str]:
    return [line for lines in summaries for line in lines()]
