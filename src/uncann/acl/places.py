"""Where a call came from. For C that is a return address, which is looked up only when a finding needs it."""

import ctypes
import functools
import os
import re
from typing import TypeAlias

from uncann.aicore.findings import Site

# A tuple of addresses is a backtrace, innermost first.
Place: TypeAlias = Site | int | tuple[int, ...]

_LOCATION = re.compile(r"(.+):([1-9]\d*)(?: \(discriminator \d+\))?")
_NOT_THE_USERS = re.compile(r"^/(usr/)?(lib|include)|/include/c\+\+/|/ascend-toolkit/[^/]+/(include|lib64)/")
_FIXED_ADDRESS = 2  # ELF's ET_EXEC


class _Module(ctypes.Structure):
    """dladdr's Dl_info."""

    _fields_ = (("path", ctypes.c_char_p), ("base", ctypes.c_size_t), ("symbol", ctypes.c_void_p * 2))


def locate(place: Place) -> Site:
    """The source line, or without debug information the binary and an offset, as line 0."""
    if isinstance(place, Site):
        return place
    sites = [_locate(address) for address in ((place,) if isinstance(place, int) else place)]
    own = [site for site in sites if not _NOT_THE_USERS.search(os.path.abspath(site.file))]
    return (own or sites)[0]


def shown(path: str) -> str:
    """A path as the user would type it here."""
    try:
        return os.path.normpath(path).removeprefix(os.getcwd() + os.sep)
    except OSError:
        return path


@functools.lru_cache(maxsize=4096)
def _locate(address: int) -> Site:
    import subprocess  # most programs never get here

    module = _Module()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(module)):
        return Site(f"{address:#x}", 0)
    path = _file_mapped_at(module.base) or os.fsdecode(module.path)
    # The return address is past the call, and may belong to the next line.
    is_fixed = ctypes.c_uint16.from_address(module.base + 16).value == _FIXED_ADDRESS
    offset = address - 1 - (0 if is_fixed else module.base)
    bare = Site(f"{shown(path)}+{offset:#x}", 0)
    if _NOT_THE_USERS.search(path):
        return bare
    try:
        # A preloaded sanitizer must not follow us into the tool.
        done = subprocess.run(
            ["addr2line", "--inlines", "--exe", path, hex(offset)],
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
    except (OSError, subprocess.SubprocessError):
        return bare
    for line in os.fsdecode(done.stdout).splitlines():
        if (found := _LOCATION.fullmatch(line)) and not _NOT_THE_USERS.search(os.path.normpath(found[1])):
            return Site(shown(found[1]), int(found[2]))
    return bare


def _file_mapped_at(address: int) -> str | None:
    """dladdr gives the name that the program was started by, which a change of directory spoils."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            rows = (line.rstrip(b"\n").split(maxsplit=5) for line in maps)
            return next((os.fsdecode(row[-1]) for row in rows if int(row[0].split(b"-")[0], 16) == address), None)
    except OSError:
        return None
