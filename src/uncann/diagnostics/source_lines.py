"""Where a call came from. For C that is a return address, which is looked up only when a finding needs it."""

import ctypes
import functools
import os
import re
import sys
from typing import TypeAlias

from uncann.base.files import PACKAGE_FOLDER
from uncann.diagnostics.findings import Site

# A tuple of addresses is a backtrace, innermost first.
Place: TypeAlias = Site | int | tuple[int, ...]

_LOCATION = re.compile(r"(.+):([1-9]\d*)(?: \(discriminator \d+\))?")
_NO_LINE = re.compile(r"[^?].*:[0?](?: \(discriminator \d+\))?")
_NOT_THE_USERS = re.compile(
    r"^/(usr/)?(lib|include)|/include/c\+\+/|/ascend-toolkit/[^/]+/(include|lib64|src)/|/generated/\w+/calls\.cpp$"
)
_PYTHONS = re.compile(r"^<frozen |/(site|dist)-packages/|/lib(64)?/python3|/libpython3")
_ROW = re.compile(r"(.+?) +(\d+|-) +(0x[0-9a-f]+|0)\b")
_LARGE_BINARY = 20 << 20
_FIXED_ADDRESS = 2  # ELF's ET_EXEC


class _Module(ctypes.Structure):
    """dladdr's Dl_info."""

    _fields_ = (("path", ctypes.c_char_p), ("base", ctypes.c_size_t), ("symbol", ctypes.c_void_p * 2))


def locate(place: Place) -> Site:
    """The source line, or without debug information the binary and an offset, as line 0."""
    if isinstance(place, Site):
        return place
    if not isinstance(place, int) and (site := users_site(place)) is not None:
        return site
    sites = [_locate(address) for address in ((place,) if isinstance(place, int) else place)]
    own = [site for site in sites if not _NOT_THE_USERS.search(os.path.abspath(site.file))]
    return (own or sites)[0]


def users_site(backtrace: tuple[int, ...]) -> Site | None:
    """The innermost source line that is neither the system's nor Python's."""
    for address in backtrace:
        module = _module_at(address)
        if module is not None and not is_pythons(module[0]) and (site := _locate(address)).line:
            return site
    return None


def caller_elsewhere(backtrace: Place) -> Site | None:
    """The next of the user's lines that is in another file than the innermost."""
    if isinstance(backtrace, Site | int):
        return None
    innermost, *others = (users_site(backtrace[at:]) for at in range(len(backtrace) + 1))
    return next((each for each in others if each and innermost and each.file != innermost.file), None)


def is_pythons(path: str) -> bool:
    """Whether a file belongs to the interpreter, an installed package or uncann."""
    is_interpreter = path == os.path.realpath(sys.executable)
    return is_interpreter or path.startswith(PACKAGE_FOLDER) or bool(_PYTHONS.search(path))


def shown(path: str) -> str:
    """A path as the user would type it here."""
    try:
        return os.path.normpath(path).removeprefix(os.getcwd() + os.sep)
    except OSError:
        return path


def binary_of(address: int) -> str:
    module = _module_at(address)
    return module[0] if module else ""


def _module_at(address: int) -> tuple[str, int] | None:
    """The binary's path and where it is loaded."""
    module = _Module()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(module)):
        return None
    return _file_mapped_at(module.base, module.path), module.base


@functools.lru_cache(maxsize=4096)
def _locate(address: int) -> Site:
    if (module := _module_at(address)) is None:
        return Site(f"{address:#x}", 0)
    path, base = module
    # The return address is past the call, and may belong to the next line.
    is_fixed = ctypes.c_uint16.from_address(base + 16).value == _FIXED_ADDRESS
    offset = address - 1 - (0 if is_fixed else base)
    bare = Site(f"{shown(path)}+{offset:#x}", 0)
    if _NOT_THE_USERS.search(path):
        return bare
    lines = _output_of("addr2line", "--inlines", "--exe", path, hex(offset)).splitlines()
    # clang gives no line to an instruction that it has merged or moved. The one before is nearest.
    while lines and _NO_LINE.fullmatch(lines[0]) and (earlier := _before(path, offset)) is not None:
        lines = _output_of("addr2line", "--inlines", "--exe", path, hex(offset := earlier)).splitlines()
    sites = [Site(found[1], int(found[2])) for found in map(_LOCATION.fullmatch, lines) if found]
    if sites and os.path.getsize(path) < _LARGE_BINARY:
        # addr2line 2.40 gives the main file's name for the first header in DWARF 5. readelf has it right.
        name = next((name for start, stop, name in _line_table(path) if start <= offset < stop), sites[0].file)
        if os.path.basename(name) != os.path.basename(sites[0].file):
            sites[0] = Site(name, sites[0].line)
    own = (site for site in sites if not _NOT_THE_USERS.search(os.path.normpath(site.file)))
    return next((Site(shown(site.file), site.line) for site in own), bare)


def _before(path: str, offset: int) -> int | None:
    """The last address of the row before the one that has `offset`."""
    rows = _line_table(path) if os.path.getsize(path) < _LARGE_BINARY else ()
    return next((start - 1 for start, stop, _ in rows if start <= offset < stop), None)


@functools.lru_cache(maxsize=8)
def _line_table(path: str) -> list[tuple[int, int, str]]:
    """Ranges of addresses, and the file of each."""
    paths: dict[str, str] = {}
    ranges, previous = [], None
    for line in _output_of("readelf", "--wide", "--debug-dump=decodedline", path).splitlines():
        if row := _ROW.match(line):
            if previous is not None:
                ranges.append((previous[0], int(row[3], 16), previous[1]))
            previous = None if row[2] == "-" else (int(row[3], 16), paths.get(row[1]) or row[1])
        elif line.endswith(":") and "/" in line:
            paths[os.path.basename(line[:-1])] = line[:-1].removeprefix("CU: ")
    return ranges


def _output_of(*command: str) -> str:
    import subprocess  # most programs never get here

    # A preloaded sanitizer must not follow us into the tool.
    environment = {"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath}
    try:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)


@functools.lru_cache(maxsize=256)
def _file_mapped_at(address: int, name: bytes) -> str:
    """dladdr gives the `name` that the program was started by, which a change of directory spoils."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            rows = (line.rstrip(b"\n").split(maxsplit=5) for line in maps)
            return os.fsdecode(next((row[-1] for row in rows if int(row[0].split(b"-")[0], 16) == address), name))
    except OSError:
        return os.fsdecode(name)
