"""PyTorch tensors. This module is imported only once a tensor has been seen."""

import functools
from typing import Any

import torch
from torch.utils import _python_dispatch

from uncann.backends import _launcher
from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.operands import LEGACY_STREAM, Device, Operand, Shape
from uncann.interop import duals
from uncann.interop.eager import never_compiled
from uncann.interop.library import Allocator, Library, unsupported_dtype

TO_TORCH = {dtype: getattr(torch, dtype.name) for dtype in dtypes.ALL}
FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}
_CPU = torch.device("cpu")
_KEY, _MODE = torch._C.DispatchKey, torch._C._TorchDispatchModeKey
_is_in_pre_dispatch = functools.partial(torch._C._dispatch_tls_is_dispatch_key_included, _KEY.PreDispatch)

# If one of these gives anything but False or 0, PyTorch may have to see a call, and the fast path leaves it to Python.
# With a module's namespace, a name and a value, it is asked only while that variable has another value, and is given
# the call's arguments.
_MODE_PROBES = (
    (torch._C._is_torch_function_mode_enabled,),
    (torch._C._len_torch_dispatch_stack,),
    (torch._C._is_tracing,),
    (never_compiled(lambda *_: _is_in_pre_dispatch()), vars(_python_dispatch), "_is_in_torch_dispatch_mode", False),
    *duals.PROBES,
)


class Tensors(Library):
    precedence = 3
    finishes_in_place = True
    _place = _CPU

    def __init__(self) -> None:
        if (exchange := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)) is not None:
            plain_types = (torch.Tensor, torch.nn.Parameter)
            on_write = torch._C._increment_version
            _launcher.register_tensor_modes(_MODE_PROBES, torch.Tensor.is_inference, torch.is_inference_mode_enabled)
            _launcher.register_tensor_types(plain_types, exchange, on_write, _storage_end, torch.is_grad_enabled)

    def read(self, name: str, array: Any) -> Operand:
        dtype = _check(name, array)
        # These two stand for values that are not in memory, and so may a subclass with a `__torch_function__`.
        with torch._C._DisableFuncTorch():
            tensor = torch.zeros_like(array, device=self._place) if array._is_zerotensor() else array.resolve_neg()
        try:
            address, end = tensor.data_ptr(), _storage_end(tensor)
        except RuntimeError as error:  # NotImplementedError is one too
            raise UncannTypeError(f"{name!r} is a tensor without memory of its own: {error}") from None
        strides = tuple(stride * dtype.size for stride in tensor.stride())
        writable = _is_alias(tensor, array) and not _lacks_version_counter(array)
        operand = Operand(name, dtype, tuple(tensor.shape), strides, address, tensor, writable, device=self.device)
        if operand.size and operand.bounds[1] > end:
            raise UncannValueError(f"{name!r} has shape {operand.shape}, but its storage has been freed or shrunk")
        return operand

    def read_output(self, name: str, array: Any) -> Operand:
        operand = self.read(name, array)
        check_version_counter(name, array)
        if not operand.writable:
            raise UncannValueError(f"{name!r} is a lazily negated, all-zero or computed view, and cannot be written")
        return operand

    def note_write(self, array: Any) -> None:
        torch.autograd.graph.increment_version(array)

    def allocate(self, name: str, dtype: DType, shape: Shape, strides: Shape) -> tuple[Any, Operand]:
        with torch._C._DisableFuncTorch():  # under torch.func it would be a wrapper, with no memory
            tensor = _allocate(self._place, dtype, shape, tuple(stride // dtype.size for stride in strides))
        return tensor, self.read(name, tensor)

    def reusable(self, allocated: Any) -> Any:
        with torch.inference_mode(False):
            return torch.empty_like(allocated) if allocated.is_inference() else allocated

    def allocator(self, dtype: DType) -> Allocator | None:
        return functools.partial(_allocate, self._place, dtype)


class CudaTensors(Tensors):
    """Those of one device, with the stream that is current there now."""

    precedence = 4

    def __init__(self, place: Any) -> None:
        self._place = place
        self.device = Device(place.index, torch.cuda.current_stream(place).cuda_stream or LEGACY_STREAM)


def library_for(tensor: Any) -> Tensors:
    return CudaTensors(tensor.device) if _is_on_gpu(tensor) else TENSORS


def _is_on_gpu(tensor: Any) -> bool:
    return bool(tensor.is_cuda) and not torch.version.hip  # PyTorch calls AMD's GPUs cuda too


def _storage_end(tensor: Any) -> int:
    storage = tensor.untyped_storage()
    start: int = storage.data_ptr()
    return start and start + storage.nbytes()


def _is_alias(first: Any, second: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return first is second or bool(torch._C._is_alias_of(first, second))


def _allocate(place: Any, dtype: DType, shape: Shape, steps: Shape | None) -> Any:
    try:
        if steps is None:
            return torch.empty(size=shape, dtype=TO_TORCH[dtype], device=place)  # by name, it is parsed 1 µs sooner
        return torch.empty_strided(shape, steps, dtype=TO_TORCH[dtype], device=place)
    except RuntimeError as error:
        if place is not _CPU:  # callers catch its OutOfMemoryError, and any other is an earlier kernel's fault
            raise
        raise MemoryError(f"cannot allocate a {dtype} tensor of shape {shape}") from error


def dtype_of(name: str, tensor: Any) -> DType:
    """After the checks that need no memory."""
    if torch.nn.parameter.is_lazy(tensor):
        raise UncannValueError(f"{name!r} is a parameter that is not yet initialised")
    if not (tensor.is_cpu or tensor.is_meta or _is_on_gpu(tensor)):
        raise UncannValueError(f"{name!r} is on the device {tensor.device}; allowed: cpu, meta, or NVIDIA's cuda")
    if tensor.layout is not torch.strided or tensor.is_nested:
        layout = "nested" if tensor.is_nested else tensor.layout
        raise UncannTypeError(f"{name!r} is a {layout} tensor; only dense tensors are supported")
    if tensor.dtype not in FROM_TORCH:
        raise unsupported_dtype(name, tensor.dtype)
    return FROM_TORCH[tensor.dtype]


def is_in_dispatch_mode() -> bool:
    return bool(torch._C._len_torch_dispatch_stack()) and not _is_excluded(_KEY.Python)


def is_recording() -> bool:
    """Whether one of PyTorch's tracers is making a graph, from which a write that it does not see would be missing."""
    if torch._C._is_tracing() or (_is_in_pre_dispatch() and not _is_excluded(_KEY.PreDispatch)):
        return True
    return is_in_dispatch_mode() and any(
        torch._C._get_dispatch_mode(key) is not None for key in (_MODE.PROXY, _MODE.FAKE, _MODE.FUNCTIONAL)
    )


def _is_excluded(key: Any) -> bool:
    return bool(torch._C._dispatch_tls_is_dispatch_key_excluded(key))


def has_own_dispatch(tensor: Any) -> bool:
    return type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def _is_wrapped(tensor: Any) -> bool:
    """By vmap, grad, jvp or functionalize."""
    functorch = torch._C._functorch
    return bool(functorch.is_functorch_wrapped_tensor(tensor) or functorch.is_legacy_batchedtensor(tensor))


def has_memory(tensor: Any) -> bool:
    return not (has_own_dispatch(tensor) or _is_wrapped(tensor) or tensor.is_meta)


def is_plain(tensor: Any) -> bool:
    """Whether its elements are all that there is to it, a wish for gradients aside."""
    return has_memory(tensor) and not duals.is_dual(tensor)


def _lacks_version_counter(tensor: Any) -> bool:
    return bool(tensor.is_inference()) and not torch.is_inference_mode_enabled()


def check_version_counter(name: str, tensor: Any) -> None:
    if _lacks_version_counter(tensor):
        raise UncannValueError(f"{name!r} is an inference tensor, which can be written only in inference mode")


def wants_gradient(tensor: Any) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled())


def is_followed(tensor: Any) -> bool:
    """Whether PyTorch would lose something if only its elements were read."""
    return is_recording() or wants_gradient(tensor) or not is_plain(tensor)


def refuse_gradient(name: str, tensor: Any) -> None:
    if wants_gradient(tensor):
        raise UncannValueError(
            f"{name!r} requires a gradient, which `out=`, plans and kernels cannot give; use torch.no_grad()"
        )


def _check(name: str, tensor: Any) -> DType:
    """That its memory can be used without PyTorch's knowledge. Array functions send other tensors to PyTorch."""
    dtype = dtype_of(name, tensor)
    if is_recording():
        raise UncannTypeError(
            f"{name!r} is a tensor that PyTorch is tracing, and the graph would miss this call; make a plan before "
            "tracing, and call a kernel through uncann.sdk.torch_operator"
        )
    if tensor.is_meta:
        raise UncannValueError(f"{name!r} is on the device meta, and plans and kernels need memory")
    if has_own_dispatch(tensor):
        raise UncannTypeError(f"{name!r} is a {type(tensor).__name__}, which has arithmetic of its own")
    if _is_wrapped(tensor):
        raise UncannTypeError(f"{name!r} belongs to a transform of torch.func, which plans and kernels cannot follow")
    refuse_gradient(name, tensor)
    if duals.is_dual(tensor):
        raise UncannValueError(f"{name!r} is a dual tensor, and plans and kernels give no tangent; use detach()")
    return dtype


TENSORS = Tensors()
