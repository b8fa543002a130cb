"""What the C library must know to start this Python, with this uncann, from any process."""

import importlib.util
import os
import sys
import sysconfig
from pathlib import Path

from uncann.base.errors import UncannError
from uncann.base.text import c_string

PROTOCOL = 5  # of native/services.h
_PACKAGES = ("uncann", "numpy", "llvmlite", "ml_dtypes", "platformdirs", "charset_normalizer")

# Any Python that loads the library must be able to read this, if only to say that it is the wrong one.
_BOOTSTRAP = """
import os, sys
try:
    if sys.version_info[:2] != {version!r}:
        raise ValueError("this installation is for Python %d.%d, and the program's is %d.%d; run `uncann env` from "
                         "an uncann that is installed for that one" % ({version!r} + sys.version_info[:2]))
    {importing}
    from uncann.sdk.bridge import attach
    attach(services, os.fsdecode({base!r}))
except BaseException as error:
    os.write(2, ("uncann: %s\\n" % (error,)).encode("utf-8", "replace"))
"""


def find_libpython() -> Path:
    variable, version = sysconfig.get_config_var, sysconfig.get_config_var("LDVERSION")
    names = [variable("INSTSONAME"), f"libpython{version}.so.1.0", f"libpython{version}.so"]
    roots = [Path(each) for each in (variable("LIBDIR"), os.path.join(sys.base_prefix, "lib")) if each]
    for folder in [*roots, *(root / (variable("MULTIARCH") or "") for root in roots)]:
        for name in names:
            if name and ".so" in name and (folder / name).is_file():
                return folder / name
    raise UncannError(
        f"C and C++ programs need libpython{version}.so, and {sys.executable} has none; install it "
        f"(apt install libpython{version}, or dnf install python3-libs), or use a Python built with --enable-shared"
    )


def package_folders() -> list[str]:
    """They may come from PYTHONPATH, which a C program's Python ignores."""
    specifications = filter(None, map(importlib.util.find_spec, _PACKAGES))
    return list(dict.fromkeys(str(Path(each.origin or "").parent.parent) for each in specifications))


def importing() -> str:
    """A line of Python that imports this uncann, even where that Python has another installed."""
    folders = f"list(map(os.fsdecode, {list(map(os.fsencode, package_folders()))!r}))"
    return (
        f"folders = {folders}; sys.path += [each for each in folders if each not in sys.path]; "
        "sys.path.insert(0, folders[0]); import uncann; sys.path.remove(folders[0])"
    )


def header(base: str) -> str:
    bootstrap = _BOOTSTRAP.format(base=os.fsencode(base), version=sys.version_info[:2], importing=importing())
    characters = os.fsencode(sys.executable).decode("utf-8", "surrogateescape")
    return (
        f"static const int PROTOCOL = {PROTOCOL};\n"
        f"static const char LIBPYTHON[] = {c_string(str(find_libpython()))};\n"
        f"static const char EXECUTABLE[] = {c_string(sys.executable)};\n"
        f"static const wchar_t EXECUTABLE_TEXT[] = {{{', '.join(str(ord(each)) for each in characters)}, 0}};\n"
        f"static const char BOOTSTRAP[] = {c_string(repr(bootstrap))};\n"
    )
