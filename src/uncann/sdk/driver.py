"""The installation's `bisheng`: the system's C++ compiler, taught Ascend C's launches and options.

`--with COMPILER` first makes it a CMake compiler launcher.
"""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from uncann.base import socs, text
from uncann.base.errors import UncannError
from uncann.diagnostics.findings import Rule, Severity
from uncann.sdk.build import installation, toolchain
from uncann.sdk.build.builds import FLAGS, SUFFIXES, library_options, search_options
from uncann.sdk.build.translation import NO_CHECK, Translation, for_the_system, joined
from uncann.sdk.kernels import platforms
from uncann.sdk.options import Options

_OF_LINKER = ("-l", "-L", "-Wl,", "-shared", "-static", "-rdynamic")
_OF_PYTORCH = ("torch/library.h", "torch/all.h", "pybind11/pybind11.h")


def _soc_options(words: list[str]) -> list[str]:
    settings = dict(word.partition("=")[::2] for word in words if word.startswith("--"))
    if name := settings.get("--npu-soc") or settings.get("--cce-soc-version"):
        soc = socs.find(name)
    elif architecture := settings.get("--npu-arch"):
        if (found := platforms.for_architecture(architecture.removeprefix("dav-"))) is None:
            raise UncannError(f"--npu-arch={architecture} is no chip that uncann knows; try dav-2201")
        soc = found
    else:
        return [f"-D{macro}" for macro in platforms.macros(socs.current())]
    return [f'-DUNCANN_BUILD_SOC="{soc.name}"', *(f"-D{macro}" for macro in platforms.macros(soc))]


def _without_rewriting(option: str) -> str:
    """PyTorch's headers hold no kernel. As system headers they are neither rewritten nor checked."""
    is_pytorchs = option.startswith("-I") and any(Path(option[2:], name).is_file() for name in _OF_PYTORCH)
    return f"-isystem{option[2:]}" if is_pytorchs else option


def _with_response_files(words: list[str], open_files: tuple[str, ...] = ()) -> Iterator[str]:
    for word in words:
        if not word.startswith("@"):
            yield word
            continue
        if word in open_files:
            raise UncannError(f"the response file {word[1:]} includes itself")
        content = text.read(word[1:])
        try:
            inner = shlex.split(content)
        except ValueError as error:
            raise UncannError(f"{word[1:]} cannot be split into words: {error}") from None
        yield from _with_response_files(inner, (*open_files, word))


def _drive(base: str, words: list[str]) -> int:
    made = installation.Installation.at(Path(base))
    compiler, words = ([words[1]], words[2:]) if words[:1] == ["--with"] else (toolchain.compiler(), words)
    words = list(_with_response_files(words))
    output = words[words.index("-o") + 1] if "-o" in words[:-1] else None
    words = joined(word for at, word in enumerate(words) if "-o" not in (word, words[at - 1] if at else ""))
    sources = [word for word in words if word.endswith((*SUFFIXES, ".cce")) and not word.startswith("-")]
    rest = [word for word in words if word not in (*sources, "-c") and not word.startswith("-x")]
    options = [_without_rewriting(word) for word in rest if word.startswith("-") and not word.startswith(_OF_LINKER)]
    # The headers need C++17, whatever the build asks for.
    options = [word for word in options if word not in ("-std=c++11", "-std=c++14", "-std=gnu++11", "-std=gnu++14")]
    command = [*compiler, "-std=gnu++17", *options, *FLAGS, *_soc_options(words), *search_options(made)]
    command += [NO_CHECK] if Rule.DEVICE_CPP in Options.from_environment().ignore else []
    with tempfile.TemporaryDirectory() as work:
        objects, is_refused = [], False
        for at, source in enumerate(sources):
            target = Path(output or Path(source).stem + ".o") if "-c" in words else Path(work, f"{at}.o")
            translation = Translation(command, source)
            sys.stderr.write(translation.compile(target) + "".join(f"{each}\n" for each in translation.findings))
            if any(each.severity == Severity.ERROR for each in translation.findings):
                is_refused = True
                if target.is_file():
                    target.unlink()
            objects.append(str(target))
        if is_refused or "-c" in words:
            return int(is_refused)
        has_inputs = objects or any(not word.startswith("-") for word in rest)
        return subprocess.call(
            [
                *compiler,
                *objects,
                *for_the_system(rest),
                *(library_options(made) if has_inputs else []),
                "-o",
                output or "a.out",
            ]
        )


def main(base: str) -> int:
    try:
        return _drive(base, sys.argv[1:])
    except (UncannError, OSError) as error:
        print(f"uncann: {error}", file=sys.stderr)
        return 1
