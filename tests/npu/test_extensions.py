"""Builds against a copy of torch_npu's headers in which CANN's hold #error, and runs the example's own tests."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.sdk.conftest import ROOT, run

WHEEL = importlib.util.find_spec("torch_npu")
pytestmark = pytest.mark.skipif(not (WHEEL and shutil.which("g++")), reason="needs torch_npu and g++")

OF_CANN = """acl/acl acl/acl_base acl/acl_base_mdl acl/acl_base_rt acl/acl_dump acl/acl_mdl acl/acl_op
    acl/acl_op_compiler acl/acl_platform acl/acl_prof acl/acl_rt acl/acl_rt_allocator acl/acl_rt_api
    acl/acl_rt_memory_soma acl/acl_tdt acl/acl_tdt_queue acl/error_codes/ge_error_codes acl/error_codes/rt_error_codes
    acl/ops/acl_cblas acl/super_kernel ge/ge_api_error_codes ge/ge_api_types ge/ge_error_codes graph/ascend_string
    graph/attr_value graph/c_types graph/ge_error_codes graph/gnode graph/graph graph/inference_context graph/operator
    graph/operator_factory graph/operator_reg graph/resource_context graph/tensor graph/types"""
ACL, HCCL = "third_party/acl/inc/", "third_party/hccl/inc/"
DUMMIES = [f"{folder}{name}.h" for name in OF_CANN.split() for folder in ("", ACL)]
DUMMIES += [f"{HCCL}hccl/hccl.h", f"{HCCL}hccl/hccl_types.h"]
EVERY_SPELLING = "".join(f'#include "{name}"\n#include <{name}>\n' for name in [*DUMMIES, "hccl/hccl.h"])


class Shell:
    """One that has run `uncann env`, as if the wheel were the copy."""

    def __init__(self, folder):
        wheel, self.folder = Path(WHEEL.origin).parent, folder
        self.wheel, self.include = folder / "torch_npu", folder / "torch_npu/include"
        unread = {wheel / "include" / name for name in DUMMIES}
        shutil.copytree(
            wheel / "include", self.include, ignore=lambda at, names: [n for n in names if Path(at, n) in unread]
        )
        (self.wheel / "lib").symlink_to(wheel / "lib")
        for path in (self.include / name for name in DUMMIES):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("#error the copy in the wheel\n")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        script = 'eval "$(python3 -m uncann env)" && env -0'
        listing = run("sh", "-c", script, environment=os.environ | {"PATH": path})[1]
        listing = listing.replace(str(wheel / "include"), str(self.include))
        self.environment = dict(each.split("=", 1) for each in listing.split("\0") if each)

    def run(self, *command, folder=None):
        return run(*command, environment=self.environment, folder=folder or self.folder)

    def check(self, *command, folder=None):
        status, output, errors = self.run(*command, folder=folder)
        assert status == 0, output + errors
        return output + errors


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    made = Shell(tmp_path_factory.mktemp("extensions"))
    (made.folder / "every.cpp").write_text(EVERY_SPELLING)
    return made


@pytest.fixture(scope="module")
def with_torch():
    return f"-I{Path(importlib.util.find_spec('torch').origin).parent}/include"


@pytest.fixture(params=["g++", "clang++"])
def compiler(request):
    return shutil.which(request.param) or pytest.skip(f"needs {request.param}")


def test_the_dummies_stop_a_build_outside_that_shell(shell):
    assert len(DUMMIES) == 74
    errors = run("g++", "-E", f"-I{shell.include}", "every.cpp", folder=shell.folder)[2]
    assert all(f"{name}:1:2: error: #error" in errors for name in DUMMIES)


@pytest.mark.parametrize("option", ["-I", "-isystem"])
def test_our_headers_come_first(shell, compiler, with_torch, option):
    folders = [f"{option}torch_npu/include/{each}" for each in (ACL, HCCL, "")]
    assert "aclrtMalloc" in shell.check(compiler, "-E", *folders, with_torch, "every.cpp")


def test_every_header_compiles(shell, compiler):
    assert shell.check(compiler, "-std=c++17", "-fsyntax-only", f"-I{shell.include}", "every.cpp") == ""


def test_a_makefile_for_c(shell):
    (shell.folder / "plain.c").write_text(f'#include "{ACL}acl/acl.h"\n#include <acl/acl_prof.h>\naclError status;\n')
    (shell.folder / "Makefile").write_text(f"CFLAGS = -std=c99 -Wall -pedantic -Werror -I{shell.include}\n")
    shell.check("make", "plain.o")
    assert (shell.folder / "plain.o").is_file()


@pytest.mark.parametrize("option", ["-I", "-isystem"])
def test_another_build_keeps_its_own_headers_and_abi(shell, compiler, tmp_path, option):
    (tmp_path / "mine/graph").mkdir(parents=True)
    (tmp_path / "mine/graph/graph.h").write_text("constexpr int mine = 0;\n")
    (tmp_path / "a.cpp").write_text(
        '#include <cstddef>\n#include <graph/graph.h>\nstatic_assert(_GLIBCXX_USE_CXX11_ABI == mine, "");\n'
    )
    strict = ["-Wall", "-pedantic", "-Werror", "-D_GLIBCXX_USE_CXX11_ABI=0", "-fsyntax-only"]
    assert shell.check(compiler, *strict, option, "mine", "a.cpp", folder=tmp_path) == ""


def test_the_old_abi_is_overridden_aloud_with_pytorch(shell, compiler, with_torch, tmp_path):
    (tmp_path / "a.cpp").write_text('#include <cstddef>\nstatic_assert(_GLIBCXX_USE_CXX11_ABI == 1, "");\n')
    command = [compiler, "-Werror", "-D_GLIBCXX_USE_CXX11_ABI=0", "-fsyntax-only", with_torch, "a.cpp"]
    assert "_GLIBCXX_USE_CXX11_ABI=0, so 1 is used" in shell.check(*command, folder=tmp_path)


BUILDERS = f"""
import ctypes, glob, sys
import setuptools
from torch.utils import cpp_extension
from torch_npu.utils import cpp_extension as of_npu

of_npu.PYTORCH_NPU_INSTALL_PATH = wheel = sys.argv[1]
extension = of_npu.NpuExtension("built", ["small.cpp"], extra_compile_args=[f"-I{{wheel}}/include/{ACL}"])
builder = cpp_extension.BuildExtension.with_options(use_ninja=False)
setuptools.setup(ext_modules=[extension], cmdclass={{"build_ext": builder}}, script_args=["-q", "build_ext", "-i"])
libraries = glob.glob("./built*.so")
if cpp_extension.is_ninja_available():
    options = {{"extra_include_paths": [f"{{wheel}}/include"], "build_directory": ".", "is_python_module": False}}
    libraries.append(cpp_extension.load("loaded", ["small.cpp"], **options))
print("codes", {{ctypes.CDLL(each).code() for each in libraries}})
"""


def test_pytorchs_own_builders(shell, tmp_path):
    includes = f'#include <acl/acl.h>\n#include "{ACL}acl/acl_base.h"\n'
    (tmp_path / "small.cpp").write_text(f'{includes}extern "C" int code() {{ return ACL_BF16; }}\n')
    assert "codes {27}" in shell.check("python3", "-c", BUILDERS, shell.wheel, folder=tmp_path)


# Each fault is planted at one length, so that the example's own tests share the build.
RACES, OVERREADS = 200, 100
COPY_IN, COPY_OUT = "DataCopyPad(in, source[at], bytes,", "DataCopyPad(target[at], out, bytes);"
FAULTS = {
    COPY_OUT: f"{COPY_OUT}\nif (tiling.length == {RACES}) Duplicate(out, 0.0f, count);  // too early",
    COPY_IN: f"if (tiling.length == {OVERREADS}) DataCopy(in, source, 128); else  // too far\n{COPY_IN}",
}
PLANTED = f"""

def test_racing():
    torch.ops.example.softsign(torch.ones({RACES}).npu()).cpu()  # races


def test_overreading():
    torch.ops.example.softsign(torch.ones({OVERREADS}).npu()).cpu()  # reads too far


def test_afterwards():
    assert torch.ops.example.softsign(torch.ones(8).npu()).tolist() == [0.5] * 8
"""


@pytest.fixture(scope="module")
def example(shell):
    """A copy with the faults, after its tests have run."""
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    folder = shutil.copytree(
        ROOT / "examples/torch_npu/extension", shell.folder / "example", ignore=shutil.ignore_patterns("build")
    )
    kernel = (ROOT / "examples/cpp/direct_launch/softsign.cpp").read_text()
    for line, faulty in FAULTS.items():
        assert kernel.count(line) == 1
        kernel = kernel.replace(line, faulty)
    (folder / "softsign.cpp").write_text(kernel)
    shutil.copy(ROOT / "examples/cpp/direct_launch/softsign_tiling.h", folder)
    with open(folder / "test_operators.py", "a") as file:
        file.write(PLANTED)
    shell.check("python3", "-m", "uncann", "install", ROOT / "examples/cpp/operator_project")
    try:
        shell.check("cmake", "-B", "build", f"-DKERNELS={folder}", f"-Dtorch_npu_FOLDER={shell.wheel}", folder=folder)
        shell.check("cmake", "--build", "build", folder=folder)
        status, output, errors = shell.run("python3", "-m", "pytest", "--junitxml=results.xml", folder=folder)
    finally:
        shell.check("python3", "-m", "uncann", "install", "--remove", "SquaredError")
    assert status == 1, output + errors
    return folder


def problems(example):
    cases = ElementTree.parse(example / "results.xml").iter("testcase")
    return {case.get("name"): "".join(each.get("message", "") for each in case) for case in cases}


def place(path, comment):
    (number,) = (at for at, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(comment))
    return f"{path.name}:{number}"


def test_only_the_planted_faults_fail(example):
    found = problems(example)
    assert len(found) == 8
    assert [name for name, message in found.items() if message] == ["test_racing", "test_overreading"]


def test_a_race_names_the_kernels_line_and_the_tests(example):
    message = problems(example)["test_racing"]
    assert "[race]" in message
    assert place(example / "softsign.cpp", "too early") in message
    assert place(example / "test_operators.py", "# races") in message


def test_a_read_past_an_input_is_out_of_that_tensors_bounds(example):
    message = problems(example)["test_overreading"]
    assert f"of 'x', which has {OVERREADS} elements" in message
    assert "[out-of-bounds]" in message
    assert place(example / "softsign.cpp", "too far") in message
    assert place(example / "test_operators.py", "# reads too far") in message
