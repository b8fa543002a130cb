"""Virtual memory, callbacks, captures and repeated calls from C++, and npu-smi."""

import re

import pytest

from tests.sdk.conftest import ROOT
from tests.sdk.test_programs import PROGRAMS, scenarios

SOURCE = PROGRAMS / "runtime.cpp"
LAUNCH = next(at for at, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("// the launch"))
AT_THE_LAUNCH = {
    "repeated_after_a_free": (LAUNCH, "error", "use-after-free"),
    "repeated_after_its_tensor_is_destroyed": (LAUNCH, "warning", "use-after-free"),
    "repeated_after_its_memory_loses_its_values": (LAUNCH, "error", "uninitialized"),
    "repeated_while_another_stream_writes": (LAUNCH, "error", "unsynchronized"),
}


@pytest.mark.parametrize(("name", "expected"), scenarios(SOURCE.name).items())
def test_scenario(toolkit, name, expected):
    status, output, errors = toolkit.run(toolkit.build(SOURCE, "-g", compiler="bisheng"), name)
    if (expected := AT_THE_LAUNCH.get(name, expected)) is None:
        assert (status, output, errors) == (0, "ended\n", "")
        return
    line, severity, rule = expected
    assert (status, output) == (int(severity == "error"), "ended\n"), errors
    assert re.match(rf".*runtime\.cpp:{line}: {severity}: .* \[{rule}\]\n", errors)


def test_npu_smi(toolkit):
    status, output, _ = toolkit.run("npu-smi", "info", UNCANN_SOC="Ascend310P3")
    rows = [line.split() for line in output.splitlines()]
    assert (status, rows[6][2]) == (0, "310P3")
    assert [row[1] for row in rows if "310P3" in row] == list("01234567")
    assert re.search(r"Total Count +: 8\n", toolkit.run("npu-smi", "info", "-l")[1])
    status, output, errors = toolkit.run("npu-smi", "info", "-t", "temp")
    assert (status, output, "`npu-smi info -t temp` is not modelled" in errors) == (2, "", True)


def test_a_projects_operator_is_captured(uncann, tmp_path):
    example = ROOT / "examples/cpp/operator_project"
    captured = """aclmdlRI model;
    DeviceTensor<char> space(ACL_INT8, {1}, std::vector<char>(workspace_size + 1));
    CHECK(aclmdlRICaptureBegin(card.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    CHECK(aclnnSquaredError(space.data, workspace_size, executor, card.stream));
    CHECK(aclmdlRICaptureEnd(card.stream, &model));
    error.print();
    CHECK(aclmdlRIExecute(model, -1) || aclmdlRIDestroy(model));"""
    source = re.sub(r"card\.run.*", captured, (example / "main.cpp").read_text())
    (tmp_path / "main.cpp").write_text(source)
    status, output, errors = uncann("run", "--op", example, "-I", example, "main.cpp")
    assert (status, output.split()) == (0, ["0"] * 5 + ["0.5", "2", "4.5", "0", "50"]), errors
