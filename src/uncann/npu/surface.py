"""Putting our allocator under torch_npu, and answering the calls that its own would have."""

import contextlib
import ctypes
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from uncann.acl import calls
from uncann.npu import statistics, tensors

# What is refused, by its function in torch_npu._C.
_REFUSED = {
    "_npu_memorySnapshot": "a memory snapshot",
    "_npu_record_memory_history": "the memory's history",
    "_npu_getCheckpointState": "a checkpoint of a memory pool",
    "_npu_setMemoryFraction": "a limit on the memory",
}
_kept: list[object] = []


def _address(function: Any) -> int | None:
    _kept.append(function)
    return ctypes.cast(function, ctypes.c_void_p).value


def replace_allocator() -> None:
    """A program that has chosen an allocator keeps it."""
    native, library = sys.modules["torch_npu"]._C, ctypes.CDLL("libascendcl.so")
    allocator = native._npu_customAllocator(
        _address(library.uncann_new_tensor), _address(library.uncann_release_tensor)
    )
    try:
        native._npu_changeCurrentAllocator(allocator)
    except RuntimeError:
        return
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))  # tensors outlive Python
    allocator.set_reset_fn(_address(ctypes.CFUNCTYPE(None)(tensors.empty_cache)))
    allocator.set_record_stream_fn(_address(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(tensors.record_stream)))
    _answer_for_it(native, sys.modules["torch"]._C)


def _answer_for_it(native: Any, torchs: Any) -> None:
    native._npu_memoryStats = torchs._accelerator_getDeviceStats = _up_to_date(statistics.of)
    native._npu_resetPeakMemoryStats = torchs._accelerator_resetPeakStats = _up_to_date(statistics.reset_peaks)
    native._npu_resetAccumulatedMemoryStats = _up_to_date(statistics.reset_totals)
    torchs._accelerator_resetAccumulatedStats = native._npu_resetAccumulatedMemoryStats
    torchs._accelerator_isAllocatorInitialized, torchs._accelerator_emptyCache = lambda: True, tensors.empty_cache
    native._npu_getMemoryFraction = lambda device: 1.0
    native._MemPool.__init__ = functools.partial(refuse, "a memory pool of the program's own")
    for name, subject in _REFUSED.items():
        setattr(native, name, functools.partial(refuse, subject))


def _up_to_date(function: Callable[[int], Any]) -> Callable[[int], Any]:
    def answer(device: int) -> Any:
        with calls.lock:
            tensors.collect()
            return function(device)

    return answer


def refusal(subject: str) -> NotImplementedError:
    return NotImplementedError(f"uncann does not model {subject}")


def refuse(subject: str, *arguments: object, **keywords: object) -> NoReturn:
    raise refusal(subject)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, warnings.catch_warnings(action="ignore"):
        error_output = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(error_output, 2)
            os.close(error_output)


def skip_warnings() -> None:
    """torch_npu warns once that its allocator pads, and once that internal formats are off. Both are our doing."""
    torch = sys.modules["torch"]
    with contextlib.suppress(OSError), _silenced():
        torch.UntypedStorage(1, device="npu")
        torch.empty_like(torch.empty(0, device="npu"), memory_format=torch.contiguous_format)


def _start_profiler(profile: Any) -> None:
    warnings.warn("uncann: the profiler is not modelled, so it records nothing", stacklevel=2)


def _step_profiler(profile: Any) -> None:
    profile.step_num += 1


def leave_out_unmodelled() -> None:
    """A profiled program runs, and records nothing. The rest is refused."""
    torch, torch_npu = sys.modules["torch"], sys.modules["torch_npu"]
    profile = torch_npu.profiler.profile
    profile.start, profile.step, profile.stop = _start_profiler, _step_profiler, lambda profile: None
    torch_npu._C._distributed_c10d.ProcessGroupHCCL.__init__ = functools.partial(refuse, "HCCL")
    torch.UntypedStorage._share_npu_ = functools.partial(
        refuse, "sharing a tensor between processes; send it as .cpu()"
    )


def print_from_host() -> None:
    """PyTorch computes on a tensor in order to print it, which would be an error for one from torch.empty."""
    printing = sys.modules["torch._tensor_str"]
    plain = printing._tensor_str

    def text_of(tensor: Any, indent: int) -> Any:
        return plain(tensor.cpu() if tensor.device.type == "npu" else tensor, indent)

    vars(printing)["_tensor_str"] = text_of
