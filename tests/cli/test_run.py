import json
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """\
import sys
import numpy as np
from uncann import ascendc as asc

@asc.kernel
def copy(x, y, count):  # 拷贝
    pipe, buffer = asc.TPipe(), asc.TBuf()
    pipe.init_buffer(buffer, 64)
    asc.duplicate(buffer.get(asc.float32), 1, 16)
    asc.adds(buffer.get(asc.float32), buffer.get(asc.float32), 1, 16)
    asc.pipe_barrier(asc.PIPE_ALL)
    asc.data_copy(y, buffer.get(asc.float32), count)

for _ in range(2):
    try:
        copy[1](*np.zeros((2, 16), np.float32), int(sys.argv[1]))
    except asc.KernelError:
        print("caught")
"""


@pytest.fixture
def run(tmp_path):
    def run(*arguments, source=None):
        (tmp_path / "my kernel.py").write_bytes(source or PROGRAM.encode())
        command = [sys.executable, "-m", "uncann", "run", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stderr

    return run


def test_a_clean_run_with_a_soc_and_a_trace(run, tmp_path):
    status, output = run("my kernel.py", "--soc", "ascend910_93", "--trace", "t.json", "--", 16)
    assert status == 0
    assert output.count("copy[1] on Ascend910_9391: no findings; estimated") == 2
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert [each["args"]["at"] for each in events if each["name"] == "DataCopy"] == ["my kernel.py:12"] * 2


def test_an_error_fails_the_run_even_if_caught_and_prints_once(run):
    status, output = run("my kernel.py", "--", 12)
    assert status == 1
    assert output.count("my kernel.py:12: error: DataCopy of 12 float32") == 1


@pytest.mark.parametrize(
    ("options", "count", "status", "words"),
    [
        ([], 8, 0, "warning: nothing writes 8"),
        (["--strict"], 8, 1, "warning: nothing writes 8"),
        (["--strict", "--ignore", "unwritten-output"], 8, 0, "no findings"),
        (["--no-auto-sync"], 16, 1, "[race]"),
        (["--cce-auto-sync=off"], 16, 1, "[race]"),
        (["--cce-auto-sync=of"], 16, 2, "allowed: on, off"),
        (["--ignore", "nothing"], 16, 2, "there is no rule 'nothing'"),
        (["--soc", "A100"], 16, 2, "unknown SoC 'A100'"),
        (["--trace", "no/such/folder.json"], 16, 2, "cannot write the trace"),
        (["--trace", "my kernel.py"], 16, 2, "would overwrite"),
        (["other.py"], 16, 2, "put its arguments after --"),
        ([], "many", 1, "ValueError: invalid literal"),
    ],
)
def test_options_and_exit_statuses(run, options, count, status, words):
    outcome = run("my kernel.py", *options, "--", count)
    assert outcome[0] == status
    assert words in outcome[1]


def test_an_error_in_a_thread_that_outlives_the_script(run):
    late = f"import threading\nthreading.Timer(0.2, exec, [{PROGRAM!r}, {{}}]).start()"
    assert run("my kernel.py", "--", 12, source=late.encode())[0] == 1


def test_an_error_fails_a_script_that_ends_at_once(run):
    assert run("my kernel.py", "--", 12, source=f"{PROGRAM}import os\nos._exit(0)".encode())[0] == 1


def test_a_misspelt_switch_in_the_environment(run, monkeypatch):
    monkeypatch.setenv("UNCANN_AUTO_SYNC", "of")
    status, output = run("my kernel.py", "--", 16)
    assert status == 2
    assert "UNCANN_AUTO_SYNC is 'of'; allowed: 0, " in output


def test_a_python_program_gets_the_hosts_findings(run):
    source = "from uncann import acl\nacl.aclrtSetDevice(0)\nfor _ in range(3): acl.aclrtMalloc(8)"
    assert run("my kernel.py", source=source.encode()) == (
        0,
        "my kernel.py:3: warning: 3 allocations made here (24 bytes) are never freed; call aclrtFree [leak]\n",
    )
    assert run("my kernel.py", source=f"{source}\nexit(1)".encode()) == (1, "")
    assert run("my kernel.py", source=f"{source}\nacl.aclrtFree(64)".encode())[0] == 1


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8-sig", "#"), ("gbk", "# coding: gbk")])
def test_sources_as_windows_saves_them(run, encoding, mark):
    status, output = run("my kernel.py", "--", 12, source=f"{mark}\n{PROGRAM}".replace("\n", "\r\n").encode(encoding))
    assert status == 1
    assert "my kernel.py:13: error: " in output


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("missing.py", "No such file"),
        ("main.txt", "the name must end in .py, .cpp"),
        ("my kernel.py", "my kernel.py:2: "),
    ],
)
def test_what_cannot_run(run, name, words):
    status, output = run(name, source=b"\ndef (:")
    assert status == 2
    assert words in output
    assert "Traceback" not in output


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[2].glob("examples/kernels/*.py")), ids=lambda path: path.stem
)
def test_the_examples(run, example):
    status, output = run(example, "--strict")
    assert status == 0
    assert "no findings" in output


@pytest.mark.parametrize("part", ["", "op_kernel/squared_error.cpp"])
def test_a_project_is_sent_to_the_commands_that_take_it(run, part):
    project = Path(__file__).parents[2] / "examples/cpp/operator_project"
    status, output = run(project / part)
    assert status == 2
    assert f"use uncann test {project}, or" in output


def test_a_module_gets_its_own_options_and_keeps_its_status(run):
    source = b"import sys; print(__name__, sys.argv[1:], file=sys.stderr); sys.exit(5)"
    status, output = run("--strict", "-m", "my kernel", "--soc", "-m", "--", "x", source=source)
    assert (status, output) == (5, "__main__ ['--soc', '-m', '--', 'x']\n")


def test_a_module_cannot_hide_an_error(run):
    assert run("-m", "my kernel", 12)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"), [(["-m", "absent"], "no module named 'absent'"), (["a.py", "-m", "b"], "not both")]
)
def test_a_module_that_cannot_run(run, arguments, message):
    status, output = run(*arguments)
    assert status == 2
    assert message in output
