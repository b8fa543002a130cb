"""A driver with two devices and no GPU. NVIDIA's own bindings call it as they would the real one.

It has no function that waits for a stream, except the plain copies that the tests use.
"""

import ctypes
import mmap
import re
import subprocess
import traceback
from ctypes import POINTER, c_char_p, c_int, c_uint, c_uint64, c_void_p
from pathlib import Path

from tests.cuda.on_host import host_function

INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT, INVALID_HANDLE, NOT_READY, ILLEGAL_ADDRESS = 1, 2, 201, 400, 600, 700
CAPTURE_UNSUPPORTED, RELAXED = 900, 2
WORD, OUT = c_uint64, POINTER(c_uint64)
BLOCKING_STREAM = 0x6600


def takes(*types):
    def mark(method):
        method.types = types
        return method

    return mark


class Driver:
    def __init__(self, folder):
        path = self._path = folder / "libcuda.so.1"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source, "-o", path], check=True)
        self._library = ctypes.CDLL(str(path))
        self.calls, self.contexts, self.events = [], [], {}
        self.memory, self._functions, self._callbacks, self._next = {}, [], {}, 1 << 56
        self.is_busy = False  # whether events are still pending
        self.is_capturing, self.capture_mode = False, 0  # on some other stream
        self.only_blocks = None  # a function from a launch's number of blocks to those that are run
        self._resolve = ctypes.CFUNCTYPE(c_void_p, c_char_p)(lambda name: self._callback(name.decode()))
        c_void_p.in_dll(self._library, "resolve").value = ctypes.cast(self._resolve, c_void_p).value

    def counter(self, name):
        return ctypes.c_int64.in_dll(self._library, name)

    def _callback(self, name):
        if not hasattr(method := getattr(self, name, None), "types"):
            return None

        def call(*arguments):
            try:
                if not self.contexts and not re.match("cuInit|cuDevice|cuCtx|cuDriver", name):
                    return INVALID_CONTEXT
                self.calls.append((name, *(each for each in arguments if isinstance(each, int))))
                return method(*arguments) or 0
            except Exception:
                traceback.print_exc()
                return INVALID_VALUE

        return ctypes.cast(
            self._callbacks.setdefault(name, ctypes.CFUNCTYPE(c_int, *method.types)(call)), c_void_p
        ).value

    @takes(c_uint)
    def cuInit(self, flags):
        assert flags == 0

    @takes(POINTER(c_int))
    def cuDeviceGetCount(self, count):
        count[0] = 2

    @takes(POINTER(c_int), c_int)
    def cuDeviceGet(self, device, ordinal):
        device[0] = 10 + ordinal

    @takes(POINTER(c_int), c_int, c_int)
    def cuDeviceGetAttribute(self, value, attribute, device):
        value[0] = {10: {75: 9, 76: 0}, 11: {75: 7, 76: 5}}[device][attribute]

    @takes(c_void_p, c_int, c_int)
    def cuDeviceGetName(self, name, size, device):
        ctypes.memmove(name, b"Stand-in\0", 9)

    @takes(OUT, c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0] = 90 + device

    @takes(OUT)
    def cuCtxGetCurrent(self, context):
        context[0] = self.contexts[-1] if self.contexts else 0

    @takes(WORD)
    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)

    @takes(OUT)
    def cuCtxPopCurrent(self, context):
        context[0] = self.contexts.pop()

    @takes(OUT, c_char_p)
    def cuModuleLoadData(self, module, image):
        ptx = image.decode()
        assert int(re.search(r"\.target sm_(\d+)", ptx)[1]) <= {100: 90, 101: 75}[self.contexts[-1]]
        sizes = [int(bits) // 8 for bits in re.findall(r"\.param \.[bu](\d+) ", ptx)]
        function = host_function(ptx, self._path)
        self._functions.append((function, sizes, int(re.search(r"\.reqntid (\d+)", ptx)[1]), self.contexts[-1]))
        module[0] = len(self._functions)

    @takes(OUT, WORD, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        assert name == b"kernel"
        function[0] = module

    @takes(WORD, *[c_uint] * 7, WORD, POINTER(c_void_p), c_void_p)
    def cuLaunchKernel(
        self, handle, blocks, grid_y, grid_z, threads, block_y, block_z, shared, stream, pointers, extra
    ):
        function, sizes, required, context = self._functions[handle - 1]
        if context != self.contexts[-1]:
            return INVALID_HANDLE
        assert (grid_y, grid_z, threads, block_y, block_z, shared, extra) == (1, 1, required, 1, 1, 0, None)
        assert 0 < blocks < 2**31
        assert sum(sizes) <= 4096
        words = (WORD * len(sizes))(
            *(int.from_bytes(ctypes.string_at(pointers[at], size), "little") for at, size in enumerate(sizes))
        )
        table = (WORD * 3 * 4096).in_dll(self._library, "allocations")
        own = [(start, size, host) for start, (size, host, _, owner) in self.memory.items() if owner == context]
        table[: len(own)], self.counter("allocation_count").value, self.counter("faults").value = own, len(own), 0
        for first, count in [(each, 1) for each in self.only_blocks(blocks)] if self.only_blocks else [(0, blocks)]:
            function(words, first, count, threads)
        return ILLEGAL_ADDRESS if self.counter("faults").value else 0

    @takes(OUT, WORD)
    def cuMemAlloc(self, address, size):
        if size > 1 << 36:
            return OUT_OF_MEMORY
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # MAP_NORESERVE
        self.memory[self._next] = size, ctypes.addressof(ctypes.c_char.from_buffer(memory)), memory, self.contexts[-1]
        address[0], self._next = self._next, self._next + size // 256 * 256 + 512
        return 0

    @takes(OUT, WORD, WORD)
    def cuMemAllocAsync(self, address, size, stream):
        return self.cuMemAlloc(address, size)

    @takes(WORD)
    def cuMemFree(self, address):
        del self.memory[address]

    @takes(WORD, WORD)
    def cuMemFreeAsync(self, address, stream):
        return self._unsafe() or self.cuMemFree(address)

    def _unsafe(self):
        return CAPTURE_UNSUPPORTED * (self.is_capturing and self.capture_mode != RELAXED)

    @takes(POINTER(c_int))
    def cuThreadExchangeStreamCaptureMode(self, mode):
        mode[0], self.capture_mode = self.capture_mode, mode[0]

    @takes(WORD, POINTER(c_uint))
    def cuStreamGetFlags(self, stream, flags):
        flags[0] = stream != BLOCKING_STREAM

    def _on_host(self, address, size):
        return next(
            host + address - start
            for start, (own, host, *_) in self.memory.items()
            if 0 <= address - start <= own - size
        )

    @takes(WORD, c_void_p, WORD)
    def cuMemcpyHtoD(self, target, source, size):
        ctypes.memmove(self._on_host(target, size), source, size)

    @takes(WORD, c_void_p, WORD, WORD)
    def cuMemcpyHtoDAsync(self, target, source, size, stream):
        assert size <= 1 << 16, "a longer copy from pageable memory may wait for the stream"
        self.cuMemcpyHtoD(target, source, size)

    @takes(c_void_p, WORD, WORD)
    def cuMemcpyDtoH(self, target, source, size):
        ctypes.memmove(target, self._on_host(source, size), size)

    @takes(OUT, c_uint)
    def cuEventCreate(self, event, flags):
        event[0] = self._next = self._next + 256
        self.events[event[0]] = None

    @takes(WORD, WORD)
    def cuEventRecord(self, event, stream):
        assert event in self.events
        self.events[event] = stream

    @takes(WORD, WORD, c_uint)
    def cuStreamWaitEvent(self, stream, event, flags):
        self.calls.append(("waits", stream, self.events[event]))

    @takes(WORD)
    def cuEventQuery(self, event):
        return self._unsafe() or (NOT_READY if self.is_busy and self.events[event] else 0)

    @takes(WORD)
    def cuEventDestroy(self, event):
        del self.events[event]
