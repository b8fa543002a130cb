"""The kernel of kernels.cpp. Like a pybind function, the call holds the GIL."""

import ctypes
import os

import torch

_launch = ctypes.PyDLL(os.environ["KERNELS"]).launch
_launch.argtypes = (ctypes.c_uint32, *[ctypes.c_void_p] * 3, ctypes.c_uint32, ctypes.c_uint32)


def twice(x, out=None, *, blocks=1, reads=None, writes=None):
    out = torch.empty_like(x) if out is None else out
    stream = torch.npu.current_stream().npu_stream
    _launch(blocks, stream, x.data_ptr(), out.data_ptr(), reads or x.numel(), writes or x.numel())  # the launch
    return out
