"""Operator projects: from C++ through aclnn, and from Python."""

import os
import re
import shutil

import numpy as np
import pytest

from tests.sdk.conftest import ROOT
from tests.sdk.test_programs import promised
from uncann import ascendc as asc
from uncann.base.errors import UncannError
from uncann.sdk import load_operator

EXAMPLE = ROOT / "examples/cpp/operator_project"
PROJECTS = ROOT / "tests/sdk/projects"


@pytest.fixture(scope="module")
def squared_error():
    return load_operator(EXAMPLE)


@pytest.fixture
def changed(tmp_path_factory):
    """A copy of the example with some text replaced. It is always in one place, so most of it is compiled once."""

    def change(old, new):
        shutil.rmtree(project := tmp_path_factory.getbasetemp() / "project", ignore_errors=True)
        shutil.copytree(EXAMPLE, project)
        for path in project.glob("op_*/*"):
            path.write_text(path.read_text().replace(old, new))
        return project

    return change


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
def test_the_example_on_arrays(squared_error, dtype):
    random = np.random.default_rng(0)
    for shape in [(), (0, 3), (7,), (3, 8191), (2, 40, 4099)]:
        x, target = random.integers(-9, 9, (2, *shape)).astype(dtype)
        x, target = np.asarray(x).T, np.asarray(target).T
        for scale in (1, 3):
            (result,), report, tiling = squared_error.run(x, target, scale=scale)
            assert (result.dtype, result.tolist()) == (dtype, (scale * (x - target) ** 2).tolist())
            assert not x.size or (report.findings, tiling.key) == ([], scale != 1)
    assert isinstance(squared_error, asc.Operator)


def test_bad_calls_from_python(squared_error, tmp_path):
    x = np.ones(4, np.float32)
    for call, words in [
        (lambda: squared_error(x, x.astype(np.float16)), "'target' is float16; allowed: \\(float16, float16\\), "),
        (lambda: squared_error(x, x[:3]), "SquaredError: the tiling function returned GRAPH_FAILED"),
        (lambda: squared_error(x, x, scale="1"), "'scale' is '1'; allowed: float"),
        (lambda: squared_error(x), "takes the 2 inputs"),
        (lambda: load_operator(tmp_path), "is not an operator project"),
        (lambda: load_operator(EXAMPLE, "Other"), "allowed: SquaredError"),
    ]:
        with pytest.raises(UncannError, match=words):
            call()
    with asc.options(soc="Ascend310P3"), pytest.raises(UncannError, match="configured for ascend910b, ascend910_93"):
        squared_error(x, x)


def test_a_failure_has_its_line_and_the_tiling(changed):
    x = np.ones(100, np.float32)
    with pytest.raises(asc.KernelError) as raised:
        load_operator(changed("set_length(length)", "set_length(length - 1)"))(x, x)
    (finding,) = raised.value.findings
    assert (finding.rule, os.path.basename(finding.file), finding.line) == ("unwritten-output", "squared_error.cpp", 36)
    assert (
        "tiling key 0, 196608 of 196608 bytes of UB, tiling {length=99, tile=8192, scale=1}"
        in raised.value.__notes__[0]
    )


def test_a_tiling_function_that_crashes(changed):
    x = np.ones(100, np.float32)
    with pytest.raises(
        UncannError, match=r"squared_error_tiling.cpp:\d+: error: the tiling function crashed with SIGFPE"
    ):
        load_operator(changed("(length + tile - 1) / tile", "tile / (length - 100)"))(x, x)


def test_a_kernel_that_never_ends(changed):
    x = np.ones(100, np.float32)
    operator = load_operator(changed("Mul(out", "[] { for (volatile int on = 1; on;) {} }(), AscendC::Mul(out"))
    with pytest.raises(asc.KernelError, match=r"still running after 0.3 s"), asc.options(timeout=0.3):
        operator(x, x)
    with pytest.raises(UncannError, match="the timeout is -1"), asc.options(timeout=-1):
        operator(x, x)


def test_a_kernel_function_without_its_return(changed):
    x = np.ones(100, np.float32)
    project = changed("Mul(out", "[]() -> int {}(), AscendC::Mul(out")
    with pytest.raises(asc.KernelError, match=r"squared_error.cpp:29: .* without returning its value"):
        load_operator(project)(x, x)


def test_a_dtype_macro_that_no_search_of_the_text_finds(changed):
    operator = load_operator(changed("DTYPE_X", "DTYPE\\\n_X"))
    for dtype in ("float32", "int32"):
        assert operator(np.array([5, -1], dtype), np.array([2, 1], dtype)).tolist() == [9, 4]


def test_the_example_through_aclnn(uncann):
    status, output, errors = uncann("run", "--op", EXAMPLE, EXAMPLE / "main.cpp", "--strict", "--show-tiling")
    assert (status, output.split()) == (0, promised(EXAMPLE / "main.cpp"))
    assert "tiling key 1, 196608 of 196608 bytes of UB, tiling {length=5, tile=8192, scale=0.5}" in errors


def test_a_short_upload_reaches_a_projects_kernel(uncann, tmp_path):
    header = (EXAMPLE.parent / "aclnn/example.h").read_text()
    (tmp_path / "example.h").write_text(header.replace("values.data(), bytes,", "values.data(), bytes - 4,"))
    (tmp_path / "main.cpp").write_text((EXAMPLE / "main.cpp").read_text().replace("../aclnn/", ""))
    status, _, errors = uncann("run", "--op", EXAMPLE, tmp_path / "main.cpp")
    assert status == 1
    assert "fills element 4 of 'error' with data that comes from 'target' before it was written" in errors


def test_an_installed_project_outlives_its_folder(uncann, toolkit, changed):
    project = changed("bytes);\n        outputs.FreeTensor(out);", "bytes);")
    assert uncann("install", project)[0] == 0
    shutil.rmtree(project)
    try:
        vendor = toolkit.root / "opp/vendors/customize/op_api"
        program = toolkit.build(EXAMPLE / "main.cpp", libraries=("-lcust_opapi", "-lnnopbase", "-lascendcl"))
        assert (vendor / "lib/libcust_opapi.so").exists()
        for status, output, errors in (toolkit.run(program), uncann("run", EXAMPLE / "main.cpp")):
            assert (status, output.split()) == (0, promised(EXAMPLE / "main.cpp"))
            assert "project/op_kernel/squared_error.cpp:27: warning: this tensor is never freed" in errors
            assert "/generated/" not in errors
    finally:
        assert uncann("install", "--remove", "SquaredError")[0] == 0
    assert list(vendor.glob("include/*")) == []
    assert uncann("install", "--remove", "SquaredError")[0] == 2


def test_a_project_that_does_not_build_installs_nothing(uncann, toolkit, changed):
    status, _, errors = uncann("install", changed("Mul(out", "Mult(out"))
    assert status == 2
    assert "squared_error.cpp:29:" in errors
    assert list(toolkit.root.glob("opp/operators/*.json")) == []


def test_no_option_hides_a_kernels_compile_error(uncann, changed):
    command = ("run", "--op", changed("Mul(out", "Mult(out"), EXAMPLE / "main.cpp", "--ignore", "unsupported")
    status, _, errors = uncann(*command)
    assert status == 1
    assert re.search(r"uncann: cannot build .*\n(.*\n)*.*squared_error.cpp:29:\d+: error: .*Mult", errors)
    assert "[unsupported]" not in errors


def test_what_is_not_built_or_not_called_is_named(uncann, changed):
    project = changed("", "")
    (project / "op_host/op_api").mkdir()
    (project / "op_host/support.cpp").write_text(
        "// core.SetOpSupportInfo(0);\ntemplate <class T>\nvoid add(T &core) { core.SetCheckSupport(0); }\n"
    )
    (project / "op_host/op_api/aclnn_sigmoid.cpp").write_text("#error never built")
    status, _, errors = uncann("run", "--op", project, ROOT / "examples/cpp/aclnn/sigmoid.cpp")
    assert status == 1
    assert "op_api/aclnn_sigmoid.cpp: note: uncann does not build this file" in errors
    assert re.findall(r"support.cpp:(\d): note: .* never calls .* (\w+)", errors) == [("3", "SetCheckSupport")]


def test_a_project_that_is_never_launched_fails_the_run(uncann):
    source = ROOT / "examples/cpp/aclnn/sigmoid.cpp"
    status, output, errors = uncann("run", "--op", EXAMPLE, source)
    assert (status, output.split()) == (1, promised(source))
    assert f"{EXAMPLE}: error: the program never launched aclnnSquaredError's kernel" in errors


def test_a_projects_own_build_turns_auto_sync_off(changed, capsys):
    project = changed("", "")
    (project / "op_kernel/CMakeLists.txt").write_text("add_ops_compile_options(ALL OPTIONS --cce-auto-sync=off)")
    with open(project / "op_kernel/squared_error.cpp", "a") as file:
        file.write("#warning look here\n")
    x = np.ones(100, np.float32)
    with pytest.raises(asc.KernelError, match=r"\[race\]"):
        load_operator(project)(x, x)
    assert "warning: #warning look here" in capsys.readouterr().err


def test_template_keys_and_an_operator_with_a_built_in_name(uncann):
    status, output, errors = uncann("run", "--op", PROJECTS / "sigmoid", ROOT / "examples/cpp/aclnn/sigmoid.cpp")
    assert (status, output.split()) == (0, ["23"] * 3), errors
    assert "aclnnSigmoid is the operator of" in errors
    assert "on Ascend310B1" in errors
    sigmoid = load_operator(PROJECTS / "sigmoid")
    assert sigmoid(np.zeros(12, np.float32)).tolist() == [52] * 12
    with pytest.raises(UncannError, match="not among ASCENDC_TPL_SEL's"):
        sigmoid(np.zeros(2, np.float32))


def test_a_project_replaces_an_entry_point_with_other_parameters(changed, uncann):
    project = changed("SquaredError", "AddRmsNorm")
    main = (project / "main.cpp").read_text().replace("SquaredError", "AddRmsNorm")
    (project / "main.cpp").write_text(main.replace("aclnn_squared_error.h", "aclnn_add_rms_norm.h"))
    (project / "op_kernel/squared_error.cpp").rename(kernel := project / "op_kernel/add_rms_norm.cpp")
    kernel.write_text(kernel.read_text().replace("squared_error(", "add_rms_norm("))
    status, output, errors = uncann("run", "--op", project, project / "main.cpp", f"-I{ROOT}/examples/cpp/aclnn")
    assert (status, output.split()) == (0, promised(EXAMPLE / "main.cpp")), errors
    assert "aclnnAddRmsNorm is the operator of" in errors
    assert load_operator(project)(np.float32([3]), np.float32([1])).tolist() == [4]


def test_every_kind_of_parameter(uncann):
    status, output, errors = uncann("run", "--op", PROJECTS / "tally", PROJECTS / "tally/main.cpp", "--strict")
    assert (status, output) == (0, "1 2 3 4 5 0 7 9 11 \n"), errors
    parts, bias = [np.int32([1]), np.int32([[2, 3]])], np.int32([100])
    result = load_operator(PROJECTS / "tally")(
        parts, bias, np.int64([10, 20]), np.zeros(1, np.int32), label="ab", steps=[1]
    )
    assert [each.tolist() for each in result] == [[1], [106 + 30 + 2 + 1]]


def test_tiling_data_that_is_saved_over_its_object(changed, capsys):
    x = np.ones(0x100, np.float32)
    operator = load_operator(changed("->GetData()", ""))
    with pytest.raises(asc.KernelError) as raised:
        operator(x, x)
    assert "tiling {length=0, tile=0, scale=0}" in raised.value.__notes__[0]
    assert re.search(r"squared_error_tiling.cpp:\d+: warning: SaveToBuffer .* add ->GetData", capsys.readouterr().err)
