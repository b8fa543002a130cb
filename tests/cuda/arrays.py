"""A least library of CUDA arrays, which speaks only DLPack."""

import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from tests.samples import BFLOAT16
from uncann.backends.cuda import driver
from uncann.interop import dlpack


def call(ordinal, name, *arguments):
    from cuda.bindings import driver as bindings

    with driver.gpu(ordinal).current():
        status, *results = getattr(bindings, name)(*arguments)
    if status == bindings.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        pytest.skip("needs more of the GPU's memory")
    assert not status, status
    return results


class Memory:
    def __init__(self, size, ordinal=0):
        self.ordinal, self.address = ordinal, int(call(ordinal, "cuMemAlloc", max(size, 1))[0])
        weakref.finalize(self, call, ordinal, "cuMemFree", self.address).atexit = False


class Array:
    def __init__(self, memory, offset, dtype, shape, strides):
        self.memory, self.offset, self.dtype, self.shape, self.strides = memory, offset, np.dtype(dtype), shape, strides
        self.streams = []

    def __dlpack_device__(self):
        return 2, self.memory.ordinal

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        interface = {"version": 3, "data": (self.memory.address + self.offset, False), "shape": self.shape}
        interface |= {"typestr": "<u2" if self.dtype == BFLOAT16 else self.dtype.str, "strides": self.strides}
        capsule = np.asarray(SimpleNamespace(__array_interface__=interface, owner=self)).__dlpack__(
            max_version=max_version
        )
        tensor, _ = dlpack._open(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = 4 if self.dtype == BFLOAT16 else tensor.code
        return capsule


def base_of(view):
    return base_of(view.base) if isinstance(view.base, np.ndarray) else view


def to_gpu(*views, ordinal=0):
    """With the same strides, the same alignment within their buffers, and the same overlap."""
    memories, arrays = {}, []
    for view in views:
        base = base_of(view)
        if id(base) not in memories:
            memories[id(base)] = memory = Memory(base.nbytes, ordinal)
            if base.nbytes:
                call(ordinal, "cuMemcpyHtoD", memory.address, base.ctypes.data, base.nbytes)
        offset = view.ctypes.data - base.ctypes.data if view.size else 0
        arrays.append(Array(memories[id(base)], offset, view.dtype, view.shape, view.strides))
    return arrays


def fetched(address, size, ordinal=0):
    raw = np.empty(size, np.uint8)
    if size:
        call(ordinal, "cuMemcpyDtoH", raw.ctypes.data, address, size)
    return raw


def to_host(array):
    """Any producer's array."""
    capsule = array.__dlpack__(stream=1, max_version=(1, 0))
    tensor, _ = dlpack._open(capsule)
    name = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}[tensor.code] + str(tensor.bits) * (
        tensor.code != 6
    )
    dtype, shape = np.dtype(name), tensor.shape[: tensor.rank] if tensor.rank else []
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = [each * dtype.itemsize for each in tensor.strides[: tensor.rank]] if tensor.strides and shape else None
    reaches = [
        stride * (length - 1) for stride, length in zip(strides or np.empty(shape, dtype).strides, shape, strict=True)
    ]
    before, size = -sum(min(each, 0) for each in reaches), sum(map(abs, reaches)) + dtype.itemsize
    raw = fetched(tensor.data + tensor.byte_offset - before, size, tensor.device_id)
    return np.ndarray(shape, dtype, raw, before, strides)
