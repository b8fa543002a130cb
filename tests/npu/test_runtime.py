"""The real torch_npu on uncann. A few processes serve all these tests, since each takes seconds to start."""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.sdk.conftest import run

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("torch_npu") and shutil.which("g++")), reason="needs torch_npu and g++"
)
PROGRAMS = Path(__file__).parent / "programs"


def in_shell(*command, **changes):
    script = 'eval "$("$0" -m uncann env)" && exec timeout 120 "$@"'
    return run("sh", "-c", script, sys.executable, *command, environment=os.environ | changes, folder=PROGRAMS)


def line(file, comment):
    (number,) = (at for at, text in enumerate((PROGRAMS / file).read_text().splitlines(), 1) if text.endswith(comment))
    return f"{file}:{number}"


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    library = tmp_path_factory.mktemp("kernels") / "kernels.so"
    status, _, errors = in_shell("bisheng", "-xasc", "-shared", "-fPIC", "kernels.cpp", "-o", library)
    assert status == 0, errors
    return str(library)


@pytest.fixture(scope="module")
def correct(kernels):
    return in_shell(sys.executable, "correct.py", KERNELS=kernels)


@pytest.mark.parametrize("name", re.findall(r"^def (check_\w+)", (PROGRAMS / "correct.py").read_text(), re.M))
def test_in_a_shell(correct, name):
    assert f"{name} passed" in correct[1], correct[1] + correct[2]


def test_a_correct_program_ends_in_silence(correct):
    status, output, errors = correct
    assert (status, errors) == (0, "")
    assert output.endswith("at exit 2.0\n")


@pytest.fixture(scope="module")
def mistakes(kernels, tmp_path_factory):
    """They run in a worker of xdist's. Gives the status, standard error, and each failure's message."""
    report = tmp_path_factory.mktemp("mistakes") / "report.xml"
    options = ["-n", "1", "--noconftest", "-c", os.devnull, "-p", "no:cacheprovider", f"--junitxml={report}"]
    command = [sys.executable, "-m", "uncann", "run", "-m", "pytest", "mistakes.py", "-m", "not slow", *options]
    status, output, errors = run(*command, environment=os.environ | {"KERNELS": kernels}, folder=PROGRAMS)
    cases = {each.get("name"): each for each in ElementTree.parse(report).iter("testcase")}
    assert "" not in cases, output
    return status, errors, {name: "".join(each.get("message") for each in case) for name, case in cases.items()}


LAUNCH, WRITE = line("launching.py", "the launch"), line("kernels.cpp", "the write")
FAILURES = {
    "read_past_an_input": ("out-of-bounds", "'x'", line("kernels.cpp", "the read"), LAUNCH),
    "race": ("core-overlap", WRITE, LAUNCH),
    "the_same_race_again": ("core-overlap", WRITE, LAUNCH),
    "no_blocks": ("unsupported", "blockDim is 0", LAUNCH),
    "race_in_backward": ("core-overlap", WRITE, LAUNCH),
    "unwritten_gradient": ("uninitialized", line("mistakes.py", "the backward")),
    "unwritten_after_reuse": ("uninitialized", line("mistakes.py", "the reuse")),
    "unwritten_through_a_copy": ("uninitialized", "aclnnAdds"),
    "index_out_of_range": ("out-of-bounds", line("mistakes.py", "the index")),
    "fallback_that_does_not_wait": ("unsynchronized", line("mistakes.py", "the fallback")),
    "host_that_does_not_wait": ("unsynchronized", line("mistakes.py", "the copy") + ": error"),
    "storage_has_no_padding": ("out-of-bounds", "has 64 elements", LAUNCH),
    "stream_that_does_not_wait": ("unsynchronized", line("mistakes.py", "the side stream")),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_finding_fails_its_own_test(mistakes, name):
    (rule, *parts), message = FAILURES[name], mistakes[2][f"test_{name}"]
    assert message.startswith("uncann.npu.raising.CheckError: ")
    assert [part for part in (f"[{rule}]", *parts) if part not in message] == [], message
    assert "libtorch" not in message


def test_the_other_tests_pass(mistakes):
    status, errors, messages = mistakes
    assert [message for name, message in messages.items() if name.startswith("test_passes")] == [""] * 4
    assert status == 1
    assert "fail this run, even where a test has caught them" in errors


def test_a_passing_tests_warning_is_shown(mistakes):
    assert f"{line('mistakes.py', 'the tail')}: warning: this copies 32 bytes that twice (" in mistakes[1]
    assert re.search(rf"{WRITE}: warning: .*'y'.*\[out-of-bounds]\n{LAUNCH}: note: called from here", mistakes[1])
    assert "[leak]" not in mistakes[1]


def test_a_script_and_its_spawned_child_under_the_command():
    status, output, errors = run(sys.executable, "-m", "uncann", "run", "spawning.py", folder=PROGRAMS)
    assert (status, output) == (1, "False [1.0, 2.0]\n"), errors  # the child's caught error counts
    assert f"{line('spawning.py', 'the mistake')}: error: " in errors
    assert re.search(r"CPU kernels.*median \(1\)", errors)
