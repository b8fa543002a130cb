"""Building the user's sources, with objects and programs cached by what went into them."""

import contextlib
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uncann.backends.cpu import cache
from uncann.base.errors import UncannValueError
from uncann.sdk import toolchain
from uncann.sdk.installation import Installation
from uncann.sdk.preprocessing import preprocess

SUFFIXES = (".cpp", ".cc", ".cxx", ".asc", ".c")
_KEPT = 500  # objects and programs; the least recently used go

# A tail call would hide the caller's line. Kernels reinterpret memory freely, and the card contracts nothing.
_FLAGS = ("-g", "-O1", "-fPIC", "-fno-optimize-sibling-calls", "-fno-strict-aliasing", "-ffp-contract=off")


class Builder:
    def __init__(self, installation: Installation, flags: Sequence[str] = ()) -> None:
        self._installation, self._compiler = installation, toolchain.compiler()
        self._folder = installation.base / "builds"
        self._folder.mkdir(exist_ok=True)
        searched = [installation.include / each for each in ("", "aclnn", "aclnnop", "acl")]
        self._flags = [*_FLAGS, *flags, *(f"-I{folder}" for folder in searched)]
        details = os.stat(self._compiler[0])
        self._identity = (installation.version, *self._compiler, f"{details.st_size} {details.st_mtime_ns}")

    def program(self, sources: Sequence[str], libraries: Sequence[str] = ()) -> Path:
        lib = self._installation.lib
        return self.link(self.objects(sources), [*libraries, f"-L{lib}", "-lascendcl", "-Xlinker", f"-rpath={lib}"])

    def objects(self, sources: Sequence[str]) -> list[Path]:
        for source in sources:
            if Path(source).suffix.lower() not in SUFFIXES:
                raise UncannValueError(f"{source} is not a program; the name must end in .py, {', '.join(SUFFIXES)}")
            open(source, "rb").close()  # says why it cannot be read
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(self._object, sources))

    def _object(self, source: str) -> Path:
        if source.endswith(".c"):
            language, processed, command = (
                "c",
                "cpp-output",
                [*self._compiler, *self._flags, *toolchain.words("CFLAGS")],
            )
        else:
            language, processed = "c++", "c++-cpp-output"
            command = [*self._compiler, "-std=gnu++17", *self._flags, *toolchain.words("CXXFLAGS")]
        text, warnings = preprocess([*command, "-x", language], source)

        def make(target: Path) -> None:
            target.with_suffix(".i").write_bytes(text)
            own = [word for word in command if not word.startswith("-I")]
            printed = toolchain.run([*own, "-x", processed, "-c", target.with_suffix(".i"), "-o", target], source)
            sys.stderr.write(warnings + printed)

        return self._cached(".o", make, os.getcwd(), *command, hashlib.sha256(text).hexdigest())

    def link(self, objects: Sequence[Path], options: Sequence[str]) -> Path:
        extra = toolchain.words("LDFLAGS")
        command = [
            *self._compiler,
            *toolchain.words("CXXFLAGS"),
            *map(str, objects),
            *options,
            *extra,
            "-pthread",
            "-ldl",
        ]

        def make(target: Path) -> None:
            sys.stderr.write(toolchain.run([*command, "-o", target], "the program"))

        # The user's own libraries may have changed.
        return self._cached("", make, *command, os.urandom(8).hex() if extra else "")

    def _cached(self, suffix: str, make: Callable[[Path], None], *key: str) -> Path:
        target = self._folder / (cache.key_for(*self._identity, *map(ascii, key))[:24] + suffix)
        with contextlib.suppress(FileNotFoundError):
            os.utime(target)
            if target.stat().st_size:
                return target
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as work:
            make(Path(work, target.name))
            Path(work, target.name).replace(target)
        with contextlib.suppress(OSError):
            for old in sorted(self._folder.glob("[!.]*"), key=os.path.getmtime)[:-_KEPT]:
                old.unlink()
        return target
