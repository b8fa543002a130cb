"""What happens between torch_npu's first call of the runtime and its first operator."""

import os
import sys
from collections.abc import Callable

from uncann.acl import executors, leaks
from uncann.diagnostics import settings
from uncann.diagnostics.source_lines import Place, binary_of
from uncann.npu import surface

# torch_npu reads these once, after it has called the runtime, so they win over what a script has exported.
_SETTINGS = {
    "TASK_QUEUE_ENABLE": "0",  # its second thread would wait for the GIL, and would lose errors
    "PYTORCH_NO_NPU_MEMORY_CACHING": "1",  # for the few storages that bypass our allocator
    "PYTORCH_NPU_ALLOC_CONF": "",
}

# Each gives the lines that it has for the end of a run.
summaries: list[Callable[[], list[str]]] = []
_is_prepared = _has_opened = False


def prepare() -> bool:
    """Called at the first use of each function of the C library. True if torch_npu is loaded."""
    global _is_prepared
    if not _is_prepared and (npu := sys.modules.get("torch_npu.npu")) is not None:
        _is_prepared = True
        _override_settings()
        npu._lazy_call(start)
    return _is_prepared


def _override_settings() -> None:
    """os.environ keeps what the program has put there."""
    for name, value in _SETTINGS.items():
        if value:
            os.putenv(name, value)
        else:
            os.unsetenv(name)


def is_torch_npus(place: Place) -> bool:
    return isinstance(place, int) and os.path.basename(binary_of(place)) == "libtorch_npu.so"


def before_opening() -> None:
    """Called from aclInit, the last moment at which torch_npu takes another allocator."""
    global _has_opened
    if _has_opened:
        return
    _has_opened = True
    _override_settings()
    executors.least_workspace = 0
    leaks.is_excused = is_torch_npus
    settings.defaults.reporter.repeats_captured = True
    surface.replace_allocator()


def start() -> None:
    """Called once, when torch_npu has opened its device and before its first operator."""
    from uncann.npu import fallback  # it imports torch

    fallback.install()
    summaries.append(fallback.summary)
    surface.skip_warnings()
    surface.print_from_host()
    surface.leave_out_unmodelled()


def summary() -> list[str]:
    return [line for lines in summaries for line in lines()]
