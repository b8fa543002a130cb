"""A folder laid out as a CANN installation, made on first use and kept in the cache.

Its path depends only on the Python environment, so programs that were built against it outlive an upgrade.
`latest` is a link to the build for the package as it is now, and is moved only when that build is whole.
"""

import contextlib
import fcntl
import json
import os
import platform
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uncann.backends import cache
from uncann.base.errors import UncannError
from uncann.base.files import PACKAGE_FOLDER, checksum
from uncann.base.text import c_string
from uncann.sdk.build import toolchain
from uncann.sdk.codegen import interpreter, shadows

_SDK = Path(PACKAGE_FOLDER, "sdk")
_LIBRARY = "libuncann.so"
# Each name is a link to one of three libraries. They have no soname, so a program records the names that it linked.
_LIBRARIES = {
    _LIBRARY: """ascendcl acl_rt acl_op_compiler acl_op_executor runtime ascend_hal ascendalog unified_dlog c_sec
        platform register tiling_api graph graph_base exe_graph ge_runner ge_compiler msprofiler profapi
        error_manager mmpa hccl acl_tdt_channel""",
    "libuncann_tensors.so": "nnopbase",
    "libuncann_operators.so": "opapi opapi_math opapi_nn aclnn_math aclnn_ops_infer aclnn_ops_train",
}
_LIBRARY_OF_HEADERS = dict(zip(("acl", "aclnn", "aclnnop"), _LIBRARIES, strict=True))
_OTHER_PATHS = {
    "devlib": "lib64",
    "bin/ccec": "bin/bisheng",
    "compiler/tikcpp/tikcfw": "include",
    "compiler/tikcpp/ascendc_kernel_cmake": "cmake",
    "tools/tikcpp/ascendc_kernel_cmake": "cmake",
    "tools/tikicpulib/lib/cmake": "cmake",
    "tools/tikicpulib/lib/include": "include",
}
_ROOT_VARIABLES: tuple[str, ...] = (
    "ASCEND_HOME_PATH",
    "ASCEND_TOOLKIT_HOME",
    "ASCEND_HOME",
    "ASCEND_INSTALL_PATH",
    "CANN_INSTALL_DIR",
)
_ROOT_VARIABLES += ("ASCEND_HOME_DIR",)


class Installation:
    def __init__(self, base: Path, version: str) -> None:
        self.base, self.version = base, version
        self.root = base / "ascend-toolkit" / "latest"
        self.include, self.lib = self.root / "include", self.root / "lib64"
        self.vendor = self.root / "opp" / "vendors" / "customize"  # the headers and library of installed operators
        self.operators = base / "opp" / "operators"  # a link to where they are kept

    @classmethod
    def at(cls, base: Path) -> "Installation":
        """The one that is there, without looking whether it is up to date."""
        return cls(base, (base / "ascend-toolkit" / "latest").resolve().name)

    @property
    def variables(self) -> dict[str, str]:
        return {
            **dict.fromkeys((*_ROOT_VARIABLES, "DDK_PATH"), str(self.root)),
            "ASCEND_CUSTOM_PATH": str(self.base),
            "ASCEND_OPP_PATH": str(self.root / "opp"),
            "ASCEND_CUSTOM_OPP_PATH": str(self.vendor),
            "NPU_HOST_LIB": str(self.lib),
        }

    @property
    def search_paths(self) -> dict[str, list[str]]:
        """Folders that go in front of what the variables hold."""
        paths = {
            "LD_LIBRARY_PATH": [str(self.vendor / "op_api" / "lib"), str(self.lib)],
            # For a build that looks for its operator's package in a folder that msopgen would have made.
            "CPATH": [str(self.vendor / "op_api" / "include")],
            "LIBRARY_PATH": [str(self.vendor / "op_api" / "lib")],
            "CMAKE_PREFIX_PATH": [str(self.root / "cmake")],
            "PATH": [str(self.root / "bin")],
        }
        if wheel := shadows.wheel_folders():
            paths["CPATH"].append(str(self.root / shadows.ORDINARY))
            paths["C_INCLUDE_PATH"] = paths["CPLUS_INCLUDE_PATH"] = [str(self.root / shadows.SYSTEM), *wheel]
        return paths

    def exports(self) -> str:
        """For a POSIX shell. Running it twice changes nothing more."""
        lines = [f"export {name}={shlex.quote(value)}" for name, value in self.variables.items()]
        for name, folders in self.search_paths.items():
            front = shlex.quote(":".join(folders))
            lines.append(
                f'case "${{{name}-}}:" in {front}:*) ;; *) export {name}={front}"${{{name}:+:${name}}}" ;; esac'
            )
        return "".join(f"{line};\n" for line in lines)

    def environment(self) -> dict[str, str]:
        paths = {name: [*folders, os.environ.get(name, "")] for name, folders in self.search_paths.items()}
        return {**os.environ, **self.variables, **{name: ":".join(filter(None, each)) for name, each in paths.items()}}


def _shim_flags() -> list[str]:
    """For testing the library itself under a sanitizer."""
    return toolchain.words("UNCANN_LIBRARY_FLAGS")


def is_private(folder: Path) -> bool:
    """Programs load code from an installation, so it must be this user's alone."""
    details = folder.lstat()
    is_own = details.st_uid == os.geteuid() and stat.S_ISDIR(details.st_mode) and not details.st_mode & 0o022
    return is_own and os.access(folder, os.W_OK)


def _base() -> Path:
    name = "sdk-" + cache.key_for(sys.executable and os.path.dirname(sys.executable), str(_SDK), *_shim_flags())[:12]
    with contextlib.suppress(OSError):
        cache.directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (cache.directory().absolute() / name, Path(tempfile.gettempdir(), f"uncann-{os.geteuid()}-{name}")):
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            # Search paths and -Wl split at the marks.
            if is_private(folder) and not {":", ";", ","} & set(str(folder)):
                return folder
    raise UncannError(f"cannot make an installation in {cache.directory()}; set UNCANN_CACHE_DIR to a folder of yours")


def _version() -> str:
    facts = [sys.version, *interpreter.package_folders(), *shadows.wheel_folders()]
    for folder, subfolders, names in os.walk(PACKAGE_FOLDER):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            details = os.stat(os.path.join(folder, name))
            facts.append(f"{name} {details.st_size} {details.st_mtime_ns}")
    return cache.key_for(*facts)[:12]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    with open(folder / ".lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def current() -> Installation:
    installation = Installation(_base(), _version())
    root = installation.root
    with locked(installation.base):
        if root.resolve().name != installation.version or not is_whole(root):
            _make(installation)
    return installation


def contents(folder: Path) -> bytes:
    """The checksum of each file and link, to be kept as the folder's `.contents`."""
    paths = (each for each in folder.rglob("*") if each.is_symlink() or each.is_file())
    return json.dumps({str(each.relative_to(folder)): checksum(each) for each in paths}).encode()


def is_whole(folder: Path) -> bool:
    """Cleaners of caches and temporary folders take files one by one, and a full disk or a crash cuts them short."""
    try:
        listed = json.loads((folder / ".contents").read_bytes())
        return bool(listed) and all(checksum(folder / name) == expected for name, expected in listed.items())
    except (OSError, ValueError, AttributeError):
        return False


def _make(installation: Installation) -> None:
    root = installation.root
    root.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as work:
        staged = Path(work, "staged")
        _fill(staged, Path(work), installation)
        (staged / ".contents").write_bytes(contents(staged))
        shutil.rmtree(root.with_name(installation.version), ignore_errors=True)
        staged.rename(root.with_name(installation.version))
        link(root, Path(installation.version))
    for other in root.parent.iterdir():
        if other.name not in (root.name, installation.version):
            shutil.rmtree(other, ignore_errors=True)
    _link(root.parent, {"set_env.sh": "latest/set_env.sh"})
    _link(installation.base, {"opp/built-in/op_proto/inc": "ascend-toolkit/latest/include/op_proto"})
    _link(installation.base, {"driver/lib64/driver/libascend_hal.so": f"ascend-toolkit/latest/lib64/{_LIBRARY}"})


def write_all(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))


def link(path: Path, target: Path) -> None:
    if not path.is_symlink() or path.readlink() != target:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)  # a copy of the cache has followed the link
        (staged := path.with_name(f".{os.urandom(8).hex()}")).symlink_to(target)
        staged.replace(path)


def _link(folder: Path, targets: Mapping[str, str]) -> None:
    for name, target in targets.items():
        link(folder / name, Path(os.path.relpath(folder / target, (folder / name).parent)))


def _fill(root: Path, work: Path, installation: Installation) -> None:
    from uncann.sdk.codegen import generated, macro_guards  # a warm start does not need it

    shutil.copytree(_SDK / "toolkit", root, copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(root):
        os.chmod(folder, 0o755)  # the package's may be read-only
    write_all(root, generated.files(installation.base, installation.root))
    write_all(root / "include", macro_guards.files(root / "include"))
    for program in (root / "bin").iterdir():
        program.chmod(0o755)
    write_all(root, dict.fromkeys(("set_env.sh", "bin/setenv.bash"), installation.exports()))
    _build_libraries(root, work, installation)
    (installation.base / "opp" / "vendors").mkdir(parents=True, exist_ok=True)
    links = {
        f"lib64/{stub}lib{name}.so": f"lib64/{library}"
        for library, names in _LIBRARIES.items()
        for name in names.split()
        for stub in ("", "stub/")
    }
    for twin in ("acllib", "fwkacllib", "runtime", f"{platform.machine()}-linux"):
        links |= {f"{twin}/include": "include", f"{twin}/lib64": "lib64", f"{twin}/devlib": "lib64"}
    _link(root, links | _OTHER_PATHS)
    (root / "opp").symlink_to("../../opp")  # what is published there outlives a new build


def _build_libraries(root: Path, work: Path, installation: Installation) -> None:
    """A linker finds a function only under the name that CANN has it in. Loading any one loads them all."""
    from uncann.acl import unmodelled
    from uncann.sdk.codegen import headers, interface, level_0

    functions = interface.functions()
    sources = "".join(f"#include {c_string(each.name)}\n" for each in sorted(_SDK.glob("native/*.cpp")))
    write_all(work, {"interpreter.h": interpreter.header(str(installation.base)), "native.cpp": sources})
    for folder, library in _LIBRARY_OF_HEADERS.items():
        declared = dict.fromkeys(
            each for name in functions if name.startswith(f"{folder}/") for each in functions[name]
        )
        included = [name for name in functions if not name.startswith("aclnnop/")]
        source = headers.entry_points(included, declared, may_repeat=folder != "acl") + headers.second_names(declared)
        source += headers.unmodelled(unmodelled.SUBJECTS if folder == "acl" else ())
        write_all(work, {f"{library}.cpp": source + (level_0.definitions() if folder == "aclnnop" else "")})
    # The program alone: flags in CXX are for the user's code.
    command = [word for word in toolchain.compiler() if not word.startswith("-")]
    command += ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-pthread", *_shim_flags()]
    command += [f"-I{folder}" for folder in (root / "include", _SDK / "native", work)]

    def compiled(name: str) -> Path:
        level = "-O2" if name == "native" else "-O0"  # the entry points are many, and only forward their arguments
        toolchain.run([*command, level, "-c", work / f"{name}.cpp", "-o", work / f"{name}.o"], "the runtime library")
        return work / f"{name}.o"

    def linked(library: str, needed: Iterable[str]) -> None:
        objects = [work / f"{library}.o", *([native] if library == _LIBRARY else [])]
        options = [
            "-shared",
            "-Wl,-z,nodelete",
            f"-Wl,-rpath,{installation.lib}",
            f"-L{root / 'lib64'}",
            "-ldl",
            "-lrt",
        ]
        options += ["-Wl,--no-as-needed", *(f"-l:{each}" for each in needed), "-Wl,--as-needed"]
        toolchain.run([*command, *objects, *options, "-o", root / "lib64" / library], "the runtime library")

    with ThreadPoolExecutor() as pool:
        native, *_ = pool.map(compiled, ("native", *_LIBRARIES))
    (root / "lib64").mkdir()
    others = [library for library in _LIBRARIES if library != _LIBRARY]
    linked(_LIBRARY, ())
    for library in others:
        linked(library, [_LIBRARY])
    linked(_LIBRARY, others)
