"""Write which aclnn entry points each of torch_npu's kernels can call, from the machine code of the installed wheel.

    uncann run -m tools.write_npu_kernels

A kernel names an entry point in a string, for dlsym. So its entry points are the strings that the functions which it
reaches refer to. This reads x86-64 only, and the table serves other processors too.
"""

import ctypes
import re
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from uncann.npu.kernels import GRAPH_OPERATOR, TABLE, operator_named

FORMAT_CAST = "NpuFormatCast"  # any kernel that resizes an output reaches it, for internal formats


class Library:
    def __init__(self) -> None:
        mapped = next(line for line in Path("/proc/self/maps").read_text().splitlines() if "libtorch_npu.so" in line)
        self.base, self.path = int(mapped.split("-")[0], 16), mapped.split(maxsplit=5)[5]
        self._file = Path(self.path).read_bytes()
        listed = re.findall(r"\] (\.\S+) +\w+ +(\w{16}) (\w+) (\w+)", self._readelf("-S"))
        self._sections = {name: [int(each, 16) for each in numbers] for name, *numbers in listed}
        # The unwinder's index has the start of every function, though the symbols are stripped.
        address, index = self._section(".eh_frame_hdr")
        self.starts = address + np.frombuffer(index, "<i4", offset=12)[::2].astype(np.int64)
        self.exported = {
            name: int(at, 16)
            for at, name in re.findall(r": (\w{16}) +\w+ FUNC +\w+ +\w+ +\d+ (\S+)", self._readelf("--dyn-syms"))
        }
        self.names = {}
        for section in (".rodata", ".rodata.str1.1", ".rodata.str1.8"):
            address, strings = self._section(section)
            for found in re.finditer(rb"acl(?:nn)?([A-Z]\w+)GetWorkspaceSize\0", strings):
                self.names[address + found.start()] = found[1].decode()
        self.references = self._references()

    def _readelf(self, option: str) -> str:
        return subprocess.run(["readelf", "-W", option, self.path], capture_output=True, text=True, check=True).stdout

    def _section(self, name: str) -> tuple[int, bytes]:
        address, offset, size = self._sections[name]
        return address, self._file[offset : offset + size]

    def _references(self) -> dict[int, set[int]]:
        """From each function to the functions and names that it calls, jumps to or takes the address of."""
        address, text = self._section(".text")
        code = np.frombuffer(text, np.uint8)
        jumps = np.flatnonzero(code[:-4] | 1 == 0xE9) + 1
        loads = np.flatnonzero(code[:-5] == 0x8D) + 2
        places = np.concatenate([jumps, loads[code[loads - 1] & 0xC7 == 5]])
        targets = address + places + 4 + np.ndarray(len(text) - 3, "<i4", text, strides=(1,))[places]
        stubs = self._stubs()
        is_known = np.isin(targets, [*self.starts, *self.names, *stubs])
        sources = self.starts[np.searchsorted(self.starts, address + places[is_known], "right") - 1]
        found = defaultdict(set)
        for source, target in zip(sources.tolist(), targets[is_known].tolist(), strict=True):
            found[source].add(stubs.get(target, target))
        return found

    def _stubs(self) -> dict[int, int]:
        """The library calls its own exported functions through these."""
        slots = {
            int(slot, 16): int(at, 16)
            for slot, at in re.findall(r"(\w{16}) +\w+ R_X86_64_JUMP_SLOT +(\w+)", self._readelf("-r"))
        }
        address, table = self._section(".plt")
        return {
            address + at: target
            for at in range(0, len(table), 16)
            if (target := slots.get(address + at + 6 + struct.unpack_from("<i", table, at + 2)[0]))
        }

    def reached(self, start: int) -> set[int]:
        seen, waiting = {start}, [start]
        while waiting:
            waiting += (new := self.references.get(waiting.pop(), set()) - seen)
            seen |= new
        return seen


def kernel_address(name: str, key: str) -> int:
    """Of the boxed function, which is the second word of a c10::KernelFunction."""
    kernel = torch.library.get_kernel(name, key)
    held = ctypes.c_size_t.from_address(id(kernel) + object.__basicsize__).value
    return ctypes.c_size_t.from_address(held + 8).value


def table() -> str:
    library = Library()
    graph_operator = next(at for name, at in library.exported.items() if name.endswith("9OpCommand3RunEv"))
    lines = [f"# Written by tools/write_npu_kernels.py from torch_npu {torch.__version__.rpartition('.')[0]}."]
    for name in sorted(torch._C._dispatch_get_registrations_for_dispatch_key("PrivateUse1")):
        if name.startswith(("aten::", "npu::")) and operator_named(name):
            reached = library.reached(kernel_address(name, "PrivateUse1") - library.base)
            called = sorted({library.names[at] for at in reached & library.names.keys()} - {FORMAT_CAST})
            # Nearly every kernel has a graph operator in reserve, which counts only if there is nothing else.
            if called := called or [GRAPH_OPERATOR] * (graph_operator in reached):
                lines.append(" ".join([name, *called]))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table())
