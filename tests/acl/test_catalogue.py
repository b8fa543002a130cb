"""Every aclnn entry point, in Python and from C++."""

import csv
import functools
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.acl.conftest import CODES
from tests.samples import BFLOAT16, DTYPES
from tests.sdk.conftest import PUBLISHED, Toolkit
from uncann import acl
from uncann.ops import OPERATORS
from uncann.sdk.codegen import interface

TABLE = PUBLISHED / "facts/operators.tsv"
ENTRIES = {
    entry.name.removeprefix("aclnn"): (name, entry) for name, each in OPERATORS.items() for entry in each.entry_points
}
SHAPE = (3, 3)
VALUES = {"mode": 2, "approximate": 1, "decimals": 1, "axis": 0, "numAxes": -1, "eps": 0.125, "dtype": "float16"}
VALUES |= {"size": (2, 3, 3), "dims": (1, 0), "min": 1, "max": 2, "rtol": 0.5, "nan": 1.5, "scale": 2}

# Where the array function does not take C's arguments in C's order.
IN_PYTHON = {
    "Gelu": lambda x: uc.gelu(x, "tanh"),
    "GeluBackward": lambda grad, x: uc.gelu_backward(grad, x, approximate="tanh"),
    "GeluV2": lambda x, form: uc.gelu(x, ("none", "tanh")[form]),
    "HardswishBackward": lambda grad, x: uc.hardswish_backward(grad, x, closed=True),
    "InplaceFillDiagonal": uc.fill_diagonal,
    "LogitGrad": lambda x, grad, eps: uc.logit_backward(grad, x, eps),
    "MaxN": uc.max_n,
    "MinN": uc.min_n,
    "Sum": uc.add_n,
    **{
        f"{form}DivMod{scalar}": lambda x, y, mode: uc.div(x, y, rounding_mode=(None, "trunc", "floor")[mode])
        for form in ("", "Inplace")
        for scalar in ("", "s")
    },
}


def arguments_for(entry, dtype):
    """By name, without the output."""
    random = np.random.default_rng(0)

    def array():
        numbers = random.integers(-16, 16, SHAPE) / 4
        return (numbers if dtype.kind in "fV" else np.abs(numbers) + 1).astype(dtype)

    makers = {"MASK": lambda: array() > 2, "LIST": lambda: [array() for _ in range(3)], "TEXT": lambda: "tanh"}
    makers |= dict.fromkeys(("TENSOR", "IN_PLACE", "UNUSED"), array) | {"BOOL": lambda: True}
    return {
        name: makers[passed.name]() if passed.name in makers else VALUES.get(name, 3)
        for name, passed, _ in entry.parameters
        if passed.name != "OUT"
    }


def expected_for(name, arguments):
    operator, _ = ENTRIES[name]
    given = [value for key, value in arguments.items() if key != "buffer"]
    if name in IN_PYTHON:
        result = IN_PYTHON[name](*given)
    else:
        result = getattr(uc, operator)(**dict(zip(OPERATORS[operator].parameters, given, strict=False)))
    return result.astype(given[0].dtype) if "selfRef" in arguments else result


def handles_for(card, entry, arguments, out):
    makers = {
        "SCALAR": lambda value: acl.aclCreateScalar(value, acl.ACL_INT32),
        "AXES": acl.aclCreateIntArray,
        "LIST": lambda arrays: acl.aclCreateTensorList(list(map(card.tensor, arrays))),
        "DTYPE": CODES.get,
    }
    handles = {}
    for name, passed, _ in entry.parameters:
        value = arguments.get(name, out)
        handles[name] = (
            card.tensor(value) if isinstance(value, np.ndarray) else makers.get(passed.name, lambda same: same)(value)
        )
    return handles


def usual_dtype(entry):
    return np.dtype("float32" if "float32" in map(str, entry.rules.dtypes) else "int32")


def run(card, name, arguments, like):
    handles = handles_for(card, ENTRIES[name][1], arguments, np.zeros_like(like))
    card.launch(name, *handles.values())
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    return card.download(card.addresses[handles.get("out") or handles["selfRef"]], like)


@pytest.mark.parametrize("name", ENTRIES)
def test_it_gives_what_the_array_function_gives(card, findings, name):
    arguments = arguments_for(ENTRIES[name][1], usual_dtype(ENTRIES[name][1]))
    expected = expected_for(name, arguments)
    assert samples.same_bits(run(card, name, arguments, expected), expected)
    assert findings.taken() == []


@pytest.mark.parametrize("name", ENTRIES)
def test_dtypes_that_are_not_listed_and_null_pointers(card, name):
    _, entry = ENTRIES[name]
    dtype = usual_dtype(entry)
    check = getattr(acl, f"aclnn{name}GetWorkspaceSize")
    handles = handles_for(card, entry, arguments_for(entry, dtype), np.zeros(SHAPE, dtype))
    for parameter, passed, is_optional in entry.parameters:
        if passed.name in ("TENSOR", "MASK", "OUT", "IN_PLACE", "LIST", "SCALAR", "AXES", "TEXT") and not is_optional:
            assert check(*(handles | {parameter: None}).values())[2] == 161001
    for other in DTYPES:
        if other.name not in map(str, entry.rules.dtypes):
            handles = handles_for(card, entry, arguments_for(entry, other), np.zeros(SHAPE, other))
            assert check(*handles.values())[2] == 161002
            assert "allowed on Ascend910B3: " + ", ".join(map(str, entry.rules.dtypes)) in acl.aclGetRecentErrMsg()


def test_optional_arguments(card):
    x, two = np.float32([[-3, 1, 3]]), acl.aclCreateScalar(2.0, acl.ACL_FLOAT)
    assert card.run("Clamp", x, None, two, x).tolist() == [[-3, 1, 2]]
    assert card.run("ClampTensor", x, np.float32([0]), None, x).tolist() == [[0, 1, 3]]
    assert card.run("Scale", x, x[0], None, 1, 1, True, x).tolist() == [[9, 1, 9]]
    assert samples.same_bits(card.run("Swish", x, None, x), uc.silu(x))
    assert samples.same_bits(card.run("LogSigmoidBackward", x, x, x[:0], x), uc.log_sigmoid_backward(x, x))
    assert card.run("SWhere", np.uint8([2, 0, 1]), x, -x, x).tolist() == [[-3, -1, 3]]


def test_a_scalar_is_what_its_type_holds(card):
    tenth = acl.aclCreateScalar(0.1, acl.ACL_FLOAT16)
    assert card.run("Muls", np.float64([1]), tenth, np.float64([0])).tolist() == [np.float16(0.1)]


def test_phase_one_refuses(card, monkeypatch):
    x, half = np.ones(2, np.float32), acl.aclCreateScalar(0.5, acl.ACL_FLOAT)
    deep, narrow = np.ones((1,) * 9, np.float32), x.astype(BFLOAT16)
    for soc, name, arguments, words in [
        ("910B3", "InplaceCopy", (deep, deep), "'selfRef' has 9 dimensions; allowed: at most 8"),
        ("910B3", "Expm1", (x.astype(float),) * 2, "allowed on Ascend910B3: float16, bfloat16, float32, int64, bool"),
        ("310P3", "Cast", (x, acl.ACL_BF16, narrow), "allowed on Ascend310P3: float16, float32"),
        ("310P3", "Cast", (narrow, acl.ACL_FLOAT, x), "allowed on Ascend310P3: float16, float32"),
        ("910B3", "Cast", (x, acl.ACL_FLOAT16, x), "'out' is float32; allowed: float16"),
        ("910B3", "InplaceAdds", (x.astype(np.int32), half, half), "the result is float32"),
        ("910B3", "Add", (*[x.astype(np.int32)] * 2, half, x), "'alpha' is a float"),
        ("910B3", "InplaceMul", (x[:1], x), "'selfRef' has shape"),
        ("910B3", "DivMod", (x, x, 3, x), "'mode' is 3; allowed: 0 to 2"),
        ("910B3", "GeluBackwardV2", (x, x, "erf", x), "allowed: 'none' or 'tanh'"),
        ("910B3", "Sum", (acl.aclCreateTensorList([]), x), "0 tensors"),
    ]:
        monkeypatch.setenv("UNCANN_SOC", f"Ascend{soc}")
        assert card.phase_one(name, *arguments)[2] == 161002
        assert words in acl.aclGetRecentErrMsg()


def in_cpp(passed, value):
    if isinstance(value, np.ndarray):
        sizes, octets = (", ".join(map(str, each)) for each in (value.shape, value.tobytes()))
        return f"tensor({{{sizes}}}, {CODES[value.dtype.name]}, {{{octets}}})"
    return {
        "SCALAR": lambda: f"scalar({value})",
        "AXES": lambda: f"axes({{{', '.join(map(str, value))}}})",
        "LIST": lambda: f"list({{{', '.join(in_cpp(None, each) for each in value)}}})",
        "DTYPE": lambda: f"aclDataType({CODES[value]})",
        "TEXT": lambda: f'const_cast<char *>("{value}")',
    }.get(passed.name, lambda: str(value).lower())()


# The kinds of parameter that no element-wise entry point has. Each call writes one float32, and `x` holds 40 and 2.
OTHER_KINDS = {
    "ForeachAddScalarList, list({one}), scalars({scalar(2)}), list({out})": 3,
    "GeluMul, x, nullptr, out": 80,
    "LayerNormBackward, one, one, axes({1}), one, one, nullptr, nullptr, mask({0, 0, 1}), nullptr, nullptr, out": 1,
}


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_from_cpp(tmp_path):
    calls, expected = [], []
    for name, (_, entry) in ENTRIES.items():
        arguments = arguments_for(entry, usual_dtype(entry))
        result = expected_for(name, arguments)
        written = {
            key: in_cpp(passed, arguments.get(key, np.zeros_like(result))) for key, passed, _ in entry.parameters
        }
        out = "out" if "out" in written else "selfRef"
        calls.append(f"CALL({name}, {written[out]}, {', '.join((written | {out: 'out'}).values())})")
        expected.append(result)
    calls.append(f"Tensor x = {in_cpp(None, np.float32([[40, 2]]))}, one = {in_cpp(None, np.float32([1]))};")
    for call, value in OTHER_KINDS.items():
        name, arguments = call.split(", ", 1)
        expected.append(result := np.float32([[value]] if name == "GeluMul" else [value]))
        calls.append(f"CALL({name}, {in_cpp(None, result * 0)}, {arguments})")
    (tmp_path / "calls.h").write_text("\n".join(calls))
    toolkit = Toolkit(tmp_path)
    status, output, errors = toolkit.run(
        toolkit.build(Path(__file__).with_name("every_call.cpp"), f"-I{tmp_path}"), UNCANN_IGNORE="leak"
    )
    assert (status, errors) == (0, "")
    for name, line, wanted in zip([*ENTRIES, *OTHER_KINDS], output.split(), expected, strict=True):
        assert samples.same_bits(np.frombuffer(bytes.fromhex(line), wanted.dtype).reshape(wanted.shape), wanted), name


def published_rows():
    with TABLE.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.skipif(not TABLE.exists(), reason="UNCANN_TEST_PUBLISHED has no table of entry points")
def test_the_published_names_headers_and_types():
    rows, declared = published_rows(), interface.functions()
    assert {row["aclnn_name"] for row in rows} == {f"aclnn{name}" for name in ENTRIES}
    for row in rows:
        header = declared["aclnnop/" + row["header"].removesuffix("?")]
        prototype = next(each for each in header if each.name == row["aclnn_name"] + "GetWorkspaceSize")
        types = [re.sub(r"const|\w+$| ", "", each) for each in row["parameters"].split(", ")]
        assert [re.sub("const| ", "", each.c_type) for each in prototype.parameters[:-2]] == types


@pytest.mark.skipif(not TABLE.exists(), reason="UNCANN_TEST_PUBLISHED has no table of entry points")
def test_the_published_pytorch_equivalents(card):
    torch, checked = pytest.importorskip("torch"), 0
    for row in published_rows():
        name, expression = row["aclnn_name"].removeprefix("aclnn"), row["torch_equivalent"].replace("=?", "='tanh'")
        if re.search("torch_npu|gradient of|beta \\* self", expression) or name in (
            "Scale",
            "Prelu",
            "HardswishBackward",
        ):
            continue
        arguments = arguments_for(ENTRIES[name][1], usual_dtype(ENTRIES[name][1]))
        names = [each.split()[-1] for each in row["parameters"].split(", ")]
        in_torch = {"mode": "floor", "approximate": "tanh", "dtype": torch.float16}
        scope = {"torch": torch, "F": torch.nn.functional, "aten": torch.ops.aten, "functools": functools}
        for key, value in zip(names, arguments.values(), strict=False):
            scope[key] = list(map(torch.tensor, value)) if isinstance(value, list) else in_torch.get(key, value)
            scope[key] = torch.tensor(value) if isinstance(value, np.ndarray) else scope[key]
        if name in ("InplaceFillTensor", "InplaceMaskedFillTensor"):
            arguments["value"], scope["value"] = np.array(2.5, np.float32), torch.tensor(2.5)
        if name == "LogSigmoidBackward":
            scope["buffer"] = torch.exp(-scope["self"].abs())
        expected = eval(expression, scope)
        expected = (expected[0] if isinstance(expected, tuple) else expected).contiguous().numpy()
        np.testing.assert_allclose(run(card, name, arguments, expected), expected, 1e-5, 1e-6, err_msg=name)
        checked += 1
    assert checked > 265
