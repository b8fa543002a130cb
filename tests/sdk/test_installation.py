import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sdk.conftest import run
from uncann import acl
from uncann.acl import unmodelled
from uncann.base.errors import UncannError
from uncann.sdk.build import installation
from uncann.sdk.build.builds import Builder
from uncann.sdk.codegen import headers, interface, interpreter
from uncann.sdk.kernels import binaries

# The operators' headers are all written alike, and aclnn_ops_math.h includes every one.
HOST_HEADERS = [
    name
    for at, name in enumerate(sorted(headers.host_headers()))
    if "aclnnop/" not in name or "_ops_" in name or at % 40 == 0
]
HELLO = '#include <stdio.h>\n#include "acl/acl.h"\nint main() { puts(aclrtGetSocName()); return 0; }\n'


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "language",
    ["-xc -std=c99", "-xc++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0", "-xc++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=1"],
)
def test_each_header_compiles_alone(toolkit, compiler, language):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    files = [toolkit.root / "include" / name for name in HOST_HEADERS]
    outcome = run(compiler, *language.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", *files)
    assert outcome == (0, "", "")


def test_the_headers_define_only_prefixed_names():
    for text in headers.host_headers().values():
        own = re.sub(
            r"\b(__(asm__|attribute__|has_include|builtin_\w+)|return)\b", "", text
        )  # these are the compiler's
        own = re.sub(r"(typedef struct \w+) \{[^}]*\}", r"\1", own)  # a member's name is its struct's own
        names = re.findall(r"#define (\w+)|(\w+) = -?\d|(\w+)\(|(\w+);", own)
        assert [name for name in map("".join, names) if not name.upper().startswith(("ACL", "UNCANN_"))] == []


def test_c_has_every_function_that_python_has(toolkit):
    in_python = {name for name in acl.__all__ if not isinstance(getattr(acl, name), int | type)}
    libraries = (toolkit.root / f"lib64/lib{name}.so" for name in ("ascendcl", "nnopbase", "opapi"))
    symbols = run("nm", "--dynamic", "--defined-only", *libraries)[1].split()
    in_python |= {name for name in vars(binaries) if name.startswith("aclrt")}
    for_linking = {"aclAppLog", *unmodelled.SUBJECTS}
    assert for_linking <= set(symbols)
    assert in_python == {name for name in symbols if name.lower().startswith("acl")} - for_linking
    assert "aclnnPow2GetWorkspaceSize" in {each.name for each in interface.functions()["aclnnop/aclnn_pow2.h"]}


@pytest.mark.parametrize("missing", ["", "-lascendcl", "-lnnopbase", "-lopapi"])
def test_a_build_needs_the_libraries_that_it_needs_on_a_card(toolkit, tmp_path, missing):
    needed = {"-lascendcl": "aclrtMalloc", "-lnnopbase": "aclCreateTensor", "-lopapi": "aclnnAbs"}
    calls = "".join(f"void {name}(); {name}();" for name in needed.values())
    (tmp_path / "main.c").write_text(f"int main() {{ {calls} }}")
    libraries = [each for each in needed if each != missing]
    status, _, errors = toolkit.run("gcc", "main.c", f"-L{toolkit.root}/lib64", *libraries, folder=tmp_path)
    assert bool(status) == bool(missing)
    assert needed.get(missing, "") in errors


ENDINGS = """#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "acl/acl.h"
int main(int count, char **words) {
    aclrtSetDevice(0);
    if (words[1][0] == 'y') aclrtFree((void *)64);
    int child, status = atoi(words[3]);
    if (vfork() == 0) _exit(0);
    if (wait(&child) < 0 || child != 0) abort();
    if (words[2][1] == 'e') _exit(status);
    _Exit(status);
}"""


@pytest.mark.parametrize(
    ("words", "status"), [("no _exit 0", 0), ("yes _exit 0", 1), ("yes _Exit 256", 1), ("yes _exit 7", 7)]
)
def test_an_error_fails_a_program_that_skips_its_destructors(toolkit, words, status):
    (source := toolkit.folder / "endings.cpp").write_text(ENDINGS)
    assert toolkit.run(toolkit.build(source), *words.split())[0] == status


def test_the_layout_that_builds_expect(toolkit):
    machine = os.uname().machine
    paths = ["acllib/include/acl/acl.h", "fwkacllib/lib64/libascendcl.so", "runtime/lib64/stub/libnnopbase.so", "opp"]
    paths += [f"{machine}-linux/lib64/libacl_op_compiler.so", "../../driver/lib64/driver/libascend_hal.so"]
    assert [path for path in paths if not (toolkit.root / path).exists()] == []
    assert os.path.samefile(toolkit.environment["ASCEND_CUSTOM_PATH"] + "/ascend-toolkit/latest", toolkit.root)
    script = 'set -eu; source "$1/bin/setenv.bash"; source "$1/../set_env.sh"; echo "$LD_LIBRARY_PATH"'
    output = run("bash", "-c", script, "bash", toolkit.root, environment={"LD_LIBRARY_PATH": "/mine"})[1]
    assert output == toolkit.environment["LD_LIBRARY_PATH"] + ":/mine\n"


def test_an_awkward_cache_folder_made_by_several_at_once_and_then_damaged(tmp_path, uncann):
    cache = str(tmp_path / '缓存 it\'s "$(here)" too')
    command, environment = [sys.executable, "-m", "uncann", "env"], os.environ | {"UNCANN_CACHE_DIR": cache}
    racers = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    (exports,) = {racer.communicate()[0] for racer in racers}
    root = run("sh", "-c", 'eval "$1"; printf %s "$ASCEND_HOME_PATH"', "sh", exports)[1]
    assert root.startswith(cache)
    os.truncate(f"{root}/lib64/libascendcl.so", 3000)
    (tmp_path / "main.c").write_text(HELLO)
    assert uncann("run", "main.c", UNCANN_CACHE_DIR=cache) == (0, "Ascend910B3\n", "")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one bit": flip_a_bit,
    "not executable": lambda path: path.chmod(0o600),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_build_is_made_again(toolkit, tmp_path, damage):
    (tmp_path / "ascend-toolkit").symlink_to(toolkit.root.parent)
    builder = Builder(installation.Installation.at(tmp_path))

    def built():
        source = builder.folder_of({"main.c": "int main() { return 42; }"}) / "main.c"
        return builder.link(builder.objects([str(source)]), [])

    first = built().stat().st_ino
    assert built().stat().st_ino == first
    for pattern in ("builds/*", "builds/*[!m]", "generated/*/*"):
        for path in list(tmp_path.glob(pattern)):
            damage(path)
        assert run(built())[0] == 42


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_installation_is_noticed(tmp_path, damage):
    (program := tmp_path / "program").write_text("#!/bin/sh")
    program.chmod(0o755)
    (tmp_path / ".contents").write_bytes(installation.contents(tmp_path))
    assert installation.is_whole(tmp_path)
    damage(program)
    assert not installation.is_whole(tmp_path)


def test_a_cache_that_cannot_be_written(tmp_path, uncann):
    (tmp_path / "file").touch()
    status, exports, _ = uncann("env", UNCANN_CACHE_DIR=str(tmp_path / "file"), TMPDIR=str(tmp_path))
    assert status == 0
    assert f"ASCEND_HOME_PATH={tmp_path}/uncann-" in exports


def test_a_missing_compiler_or_libpython(tmp_path, uncann, monkeypatch):
    status, _, errors = uncann("env", PATH=str(tmp_path), CXX="", UNCANN_CACHE_DIR=str(tmp_path))
    assert status == 2
    assert "apt install g++" in errors
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    monkeypatch.setattr("sysconfig.get_config_var", {"LDVERSION": "3.99"}.get)
    with pytest.raises(UncannError, match=r"apt install libpython3\.99"):
        interpreter.find_libpython()


def test_msprof_runs_the_program(toolkit):
    show = "printenv UNCANN_SUMMARY"
    for words in (["op", "simulator", "--output=prof", *show.split()], [f"--application={show}", "--launch-count=2"]):
        status, output, errors = toolkit.run("msprof", *words)
        assert (status, output, "estimates" in errors) == (0, "1\n", True)
    assert toolkit.run("msprof", "op", "false")[0] == 1
    assert toolkit.run("msprof", "op")[0] == 2
