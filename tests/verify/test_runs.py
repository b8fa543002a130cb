import math
import shlex
import shutil

import numpy as np
import pytest

import uncann as uc
from tests.verify.conftest import ROOT, attribute, case, tensor
from uncann import verify
from uncann.ops import OPERATORS
from uncann.verify import data, references
from uncann.verify.claims import Claims
from uncann.verify.generation import Generator
from uncann.verify.targets.built_in import BuiltIn

FEW = {"shapes": [[1], [9], [70], [200]]}
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


@pytest.mark.sample(3)
@pytest.mark.parametrize("target", ["aclnnIsClose", "Pow", uc.where, "add_n", "prelu", "permute", "cast"])
def test_a_built_in(target):
    results = verify.check(target, dtypes=["bf16", "int32", "bool"]).results
    assert {"bfloat16", "int32"} <= {name for each in results for name in each.dtypes.split("+")}


def test_every_built_in_has_cases_that_can_be_named():
    for name in references.NAMES:
        generator = Generator(BuiltIn(name, Claims(), None), 0)
        generator.combinations = generator.combinations[:1]
        cases = generator.cases({generator.combinations[0]: [3]})
        assert len(cases) > 5
        assert all(repr(generator.named(each.name)) == repr(each) for each in cases[::7])


def test_what_the_cases_hold():
    generator = Generator(BuiltIn("add", Claims(dtypes=("float32",)), None), 0)
    cases = {each.name: each for each in generator.cases({("float32", "float32"): [8, 4096]})}
    for part in ("/0d/", "/0/", "/3x1+1x5/", "strided", "same", "in-place", "overlap", "/a1"):
        assert any(part in name for name in cases)
    first, second = list(data.arguments_of(cases["float32/4096/special"]).values())[:2]
    pairs = set(zip(first.view(np.uint32), second.view(np.uint32), strict=True))
    special = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1e-45, np.finfo(np.float32).max]).view(np.uint32)
    assert {(one, other) for one in special for other in special} <= pairs
    assert len(set(data.arguments_of(cases["float32/4096/distinct"])["input"])) == 4096


def test_a_built_in_is_held_to_its_bound(monkeypatch):
    monkeypatch.setattr(OPERATORS["sigmoid"], "_ulp", (1, 1))
    (failure,) = verify.run("sigmoid", dtypes="float32").failures
    assert (failure.smallest.cause, failure.smallest.size) == ("rounding", 1)


def test_a_standard_that_cannot_be_met_is_noted():
    assert "even a perfectly rounded one" in str(verify.check("sigmoid", dtypes="float16", shapes="4096"))


def test_lengths_follow_the_tiling():
    results = verify.check(ROOT / "examples/kernels/heaviside.py", dtypes="float16").results
    edges = (16, 128, 8192, 2 * 8192, 40 * 8192)
    assert {edge + step for edge in edges for step in (0, 1)} <= {each.size for each in results}
    assert {"37+1", "37+0d"} <= {each.shapes for each in results}
    assert "3x5+5" not in {each.shapes for each in results}  # which its shape inference refuses


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [
        ("while length == 9: pass", "hang", "shift.py:9: it was still running after 1 s"),
        ("length == 9 and time.sleep(99)", "hang", "shift.py:9: it was still running"),
        ("length == 9 and os.abort()", "crash", "shift.py:9: the process was ended by a signal"),
        ("length == 9 and (print('last words'), os._exit(3))", "crash", "printed: last words"),
        ("1 / (length - 9)", "error", "shift.py:9: ZeroDivisionError"),
        ("length == 9 and exit()", "error", "SystemExit"),
        ("shift += (length == 9) * np.float32(time.time_ns() % 9973 * 1e-5)", "nondeterministic", "different bits"),
    ],
)
@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_case_stops_no_other(shift, fault, cause, words, jobs, case_file):
    path = case_file(*(case("", tensor("x", shape=[length])) for length in (8, 9, 10)))
    report = verify.run(path, op=shift(before=fault), timeout=1 if cause == "hang" else None, jobs=jobs, atol=1)
    assert [each.cause for each in report.results] == [None, cause, None]
    assert words in str(report)


def test_the_standard_or_the_declared_tolerance(shift):
    rough = {"value": "np.float32((x.get_value(each) + shift) * 1.00001)"}
    assert verify.run(shift(**rough), **FEW).passed
    assert not verify.run(shift(**rough), ulp=4, **FEW).passed
    own = "reference=lambda x, shift: x + shift, tolerance={asc.float32: asc.Tolerance(1e-6)}"
    assert not verify.run(shift(**rough, options=own), **FEW).passed
    assert verify.run(shift(**rough, options=own), rtol=1e-4, **FEW).passed
    report = verify.run(shift(value="np.float32((x.get_value(each) + shift) * 1.0005)"), **FEW)
    assert {each.size for each in report.failures[0].results} == {70, 200}  # only the mean is too large


def test_only_claims_are_tested(shift, tmp_path, command):
    file = shift(tiling="assert length % 8 == 0", value="abs(x.get_value(each)) + 2")
    assert command(file, "--shape=16", "--attr", "shift=2")[0] == 1
    assert command(file, "--shape=15", "--attr", "shift=2", "--range=0:1")[0] == 1
    assert command(file, "--shape=2,8", "--attr", "shift=2", "--range", "x=0:inf")[0] == 0
    claims = 'MULTIPLE_OF = 8\r\nshapes = ["4x4"]\r\nattributes = {shift = 2}\r\n[fp32]\r\nranges = [0, 9]\r\n'
    (tmp_path / "shift.claims.toml").write_bytes(claims.encode("utf-16"))
    assert command(file)[0] == 0
    status, output = command(file, "--range=-1:1", "--seed=5")
    assert status == 1
    assert command(*shlex.split(output.partition("replay: uncann test ")[2].splitlines()[0]))[0] == 1


def test_sizes_stay_multiples(shift):
    file = shift(before="if length > 4096: return", value="x.get_value(each) + shift * (each != 50)")
    report = verify.run(file, multiple_of=24, case=["float32/240/distinct"])
    assert report.failures[0].smallest.size == 72


def test_references(shift, tmp_path):
    file = shift(value="np.tanh(np.float32(x.get_value(each)))", options="")
    (tmp_path / "golden.py").write_text(
        "import numpy\ndef tanh(x):\n    assert x.dtype == float\n    return numpy.tanh(x)"
    )
    for reference in ("numpy.tanh", f"{tmp_path}/golden.py:tanh", np.tanh):
        verify.check(file, reference=reference, **FEW)
    assert not verify.run(file, reference="np.sin", **FEW).passed
    for reference, words in ((lambda x: 1 / 0, "ZeroDivisionError"), (lambda x: None, "returned None")):
        assert all(
            each.status == "skipped" and words in each.reason
            for each in verify.run(file, reference=reference, **FEW).results
        )
    assert "the reference's has (1, 9)" in str(verify.run(file, reference=lambda x: x[None], shapes=[9]))
    verify.check(shift(name="AddCustom", options=""), **FEW)


def test_a_reference_from_pytorch():
    pytest.importorskip("torch")
    verify.check("tanh", reference="torch.tanh", dtypes="float16", shapes=[4096])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("sigmod", "did you mean sigmoid?"),
        ("aclnnRmsNorm", "aclnnRmsNorm is built in, but uncann test has references only for the element-wise"),
        ("nothing.py:x", "no such file"),
        ("nothing.json", "No such file"),
        ("{shift}:other", "has no operator 'other'"),
        ("{shift} --reference=numpy.nothing", "was not found"),
        ("{shift} --reference=nothing", "allowed: a built-in operator"),
        ("{shift} --dtype=int8", "takes no int8; allowed: float32"),
        ("{shift} --attr=scale=1", "no attribute 'scale'; allowed: shift"),
        ("{shift} --range=z=0:1", "no input 'z'"),
        ("{shift} --range=2:1", "a low end and then a high end"),
        ("{shift} --shape=3x-1", "shapes such as 8x2048"),
        ("{shift} --shape=3+3", "has 1 input, not 2"),
        ("{shift} --html={shift}", "an input of this run"),
        ("{shift} --json={shift}/report.json", "not a writable folder"),
        ("abs --op=abs", "'abs' is not one"),
        ("abs --ulp=1 --rtol=1", "either ulp"),
        ("abs --case=7", "no case '7'"),
        ("abs --case=float32/8/distinct@0:9", "within each axis"),
        ("abs -j0", "allowed: 1 to"),
        ("abs --max-memory=lots", "such as 512M"),
        ("abs --timeout=-1", "0 for no limit"),
        ("abs --ignore=all", "no rule 'all'"),
        ("abs --claims={shift}", "not valid TOML"),
    ],
)
def test_what_cannot_be_started(words, said, shift, command):
    status, output = command(*words.format(shift=shift()).split())
    assert (status, len(output.splitlines())) == (2, 1)
    assert said in output


def test_a_missing_reference(shift, command):
    assert command(shift(options="")) == (
        2,
        "uncann: Shift has no reference; give one, as in --reference numpy.tanh or file.py:function\n",
    )


@needs_compiler
def test_a_project(tmp_path, case_file):
    project = shutil.copytree(ROOT / "examples/cpp/operator_project", tmp_path / "project")
    results = verify.check(project, dtypes="float32").results
    assert any("strided" in each.case for each in results)
    assert not any("+" in each.shapes for each in results)
    assert not verify.run(project, dtypes="float32", broadcast=True, case="float32/3x5+5/mixed").passed
    verify.check(case_file(case("", tensor("a"), tensor("b"), attribute("scale", "float", math.pi))), op=project)

    kernel = project / "op_kernel/squared_error.cpp"
    kernel.write_text(kernel.read_text().replace("sources[side][at]", "sources[side][0]"))
    (failure,) = verify.run(project, dtypes="float32").failures
    assert failure.smallest.cause == "structural"
    assert "core 1, tile 0, written by DataCopyPad at " in failure.smallest.details[-1]
    assert failure.smallest.details[-1].endswith("squared_error.cpp:36")

    kernel.write_text(kernel.read_text().replace("Mul(out,", "Mull(out,"))
    with pytest.raises(uc.UncannError, match="Mull"):
        verify.run(project, dtypes="float32")


@needs_compiler
def test_a_report_names_the_chip_and_the_limit_that_applied(tmp_path, case_file, monkeypatch):
    monkeypatch.delenv("UNCANN_SOC", raising=False)
    project = shutil.copytree(ROOT / "examples/cpp/operator_project", tmp_path / "project")
    definition, kernel = project / "op_host/squared_error_def.cpp", project / "op_kernel/squared_error.cpp"
    definition.write_text(definition.read_text().replace('.AddConfig("ascend910b")', ""))
    kernel.write_text(kernel.read_text().replace("GET_TILING_DATA(", "for (volatile int i = 0; !i;); GET_TILING_DATA("))
    cases = case_file(case("", tensor("a"), tensor("b"), attribute("scale", "float", 1.0)))
    report = verify.run(cases, op=project, timeout=3)
    assert report.soc == "Ascend910_9391"
    assert "after 1.5 s; end the loop, or raise --timeout, of which a run gets half" in report.results[0].reason
    assert "UNCANN_TIMEOUT" not in str(report)


@needs_compiler
def test_a_projects_wrong_answer_comes_with_its_tilings_fields(tmp_path):
    project = shutil.copytree(ROOT / "examples/cpp/operator_project", tmp_path / "project")
    kernel = project / "op_kernel/squared_error.cpp"
    kernel.write_text(kernel.read_text().replace("Sub(out", "Add(out"))
    report = verify.run(project, dtypes=["float32"], shapes=[[9]], reference=lambda a, b, scale: scale * (a - b) ** 2)
    assert "length=9" in report.failures[0].smallest.tiling


def test_a_kernels_source_is_not_read_as_a_case_file():
    with pytest.raises(uc.UncannValueError, match="give the folder that holds op_host"):
        verify.run(ROOT / "examples/cpp/operator_project/op_kernel/squared_error.cpp")


def test_a_new_operator_is_asked_for_its_reference(monkeypatch):
    monkeypatch.setattr(references, "NAMES", ())
    with pytest.raises(uc.UncannValueError, match="sigmoid has no reference; add one"):
        verify.run("sigmoid")
