"""CUDA arrays of libraries other than PyTorch, through DLPack."""

import math
import sys
import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np

from uncann.backends.cuda import driver
from uncann.base.dtypes import DType
from uncann.engine.layout import dense_strides
from uncann.engine.operands import LEGACY_STREAM, Device, Operand, Shape
from uncann.interop.arrays import from_numpy_dtype, to_numpy_dtype
from uncann.interop.dlpack import CUDA, Foreign, relabelled
from uncann.interop.library import unsupported_dtype


class OnGpu(Foreign):
    """DLPack cannot ask a library for its stream. It asks it to have its data ready on ours, the default one."""

    precedence = 4

    def __init__(self, example: Any, ordinal: int) -> None:
        super().__init__(example)
        self.device: Device = Device(ordinal, LEGACY_STREAM, is_callers=False)

    def allocate(self, name: str, dtype: DType, shape: Shape, strides: Shape) -> tuple[Any, Operand]:
        array = DeviceArray(self.device.ordinal, dtype, shape)
        return array, Operand(
            name, dtype, shape, dense_strides(shape, dtype.size), array.address, array, device=self.device
        )

    def _offered(self, allocated: Any, dtype: DType) -> Any:
        return allocated

    def _unconsumed(self, allocated: Any, dtype: DType) -> Any:
        return allocated


class Cupy(OnGpu):
    """Not through DLPack, where some of its versions garble a negative stride, and managed memory has no device."""

    finishes_in_place = True

    def __init__(self, example: Any, ordinal: int) -> None:
        super().__init__(example, ordinal)
        self._cupy = sys.modules["cupy"]
        with self._cupy.cuda.Device(ordinal):
            self.device = Device(ordinal, self._cupy.cuda.get_current_stream().ptr or LEGACY_STREAM)

    def allocate(self, name: str, dtype: DType, shape: Shape, strides: Shape) -> tuple[Any, Operand]:
        with self._cupy.cuda.Device(self.device.ordinal):
            array = self._cupy.empty(shape, to_numpy_dtype(dtype))
        return array, self.read(name, array)

    def read(self, name: str, array: Any) -> Operand:
        if (dtype := from_numpy_dtype(array.dtype)) is None or not array.dtype.isnative:
            raise unsupported_dtype(name, array.dtype)
        return Operand(name, dtype, array.shape, array.strides, array.data.ptr, array, device=self.device)

    def finish(self, allocated: Any, dtype: DType) -> Any:
        return allocated


def library_for(array: Any, ordinal: int) -> OnGpu:
    is_cupy = isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))
    return Cupy(array, array.device.id) if is_cupy else OnGpu(array, ordinal)


class DeviceArray:
    """A dense result in memory of our own, which any consumer of DLPack takes without a copy."""

    def __init__(self, ordinal: int, dtype: DType, shape: Shape) -> None:
        self.dtype, self.shape, self._gpu = dtype, shape, driver.gpu(ordinal)
        with self._gpu.current():
            self.address = self._gpu.allocate(math.prod(shape) * dtype.size, LEGACY_STREAM)
        self._users: set[int] = set()  # streams
        weakref.finalize(self, _free, self._gpu, self.address, self._users).atexit = False

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self._gpu.ordinal

    def __dlpack__(
        self, *, stream: int | None = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("this array can only be shared, on its own device")
        if stream not in (None, -1, 0, LEGACY_STREAM):
            with self._gpu.current():
                # It may be destroyed before this is freed, so it is remembered only if it must be.
                if self._gpu.is_non_blocking(stream):
                    self._users.add(stream)
                self._gpu.order(LEGACY_STREAM, stream)
        # NumPy writes the capsule and its deleter, and never reads the memory.
        interface = {"version": 3, "data": (self.address, False), "typestr": f"u{self.dtype.size}", "shape": self.shape}
        bits: Any = np.asarray(SimpleNamespace(__array_interface__=interface, owner=self))
        options = {"max_version": max_version} if max_version and np.lib.NumpyVersion(np.__version__) >= "2.1.0" else {}
        return relabelled(bits.__dlpack__(**options), self.dtype, self.__dlpack_device__())


def _free(gpu: driver.Gpu, address: int, users: set[int]) -> None:
    with gpu.current():
        for stream in users:
            gpu.order(stream, LEGACY_STREAM)
        gpu.free(address, LEGACY_STREAM)
