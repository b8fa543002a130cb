"""The foreach family, against PyTorch in float64."""

import ctypes
import re
from types import SimpleNamespace

import numpy as np
import pytest

from tests.samples import BFLOAT16
from uncann import acl
from uncann.acl.entries import ENTRIES, schedule

torch = pytest.importorskip("torch")

POINTS = {name.removeprefix("aclnn"): each.point for name, each in ENTRIES.items() if name.startswith("aclnnForeach")}
SHAPES = [(2, 3), (0, 2), (1, 5)]
ROW = [1.5, 2.0, 0.75]


def tensor_list(card, arrays):
    tensors = list(map(card.tensor, arrays))
    return acl.aclCreateTensorList(tensors), tensors


def run(card, name, arguments, like):
    """Lists of arrays are made tensor lists. An argument "out" stands for the output, which starts as `like`."""
    out, tensors = tensor_list(card, like)
    given = [
        tensor_list(card, each)[0] if isinstance(each, list) else out if each is OUT else each for each in arguments
    ]
    card.launch(name, *given, out)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    return [card.download(card.addresses[t], a) if a.size else a for t, a in zip(tensors, like, strict=True)]


OUT = object()


def scalar(value):
    return acl.aclCreateScalar(value, acl.ACL_INT64 if isinstance(value, int) else acl.ACL_FLOAT)


def in_torch(name, operands):
    function = re.sub("(List|Scalar).*", "", name.removeprefix("Foreach")).lower()
    if function in ("add", "sub", "addcmul", "addcdiv") and len(operands) > 2:
        return getattr(torch, function)(
            *operands[:-1], **{"value" if "addc" in function else "alpha": float(operands[-1])}
        )
    return getattr(torch, {"copy": "clone"}.get(function, function))(*operands)


@pytest.mark.parametrize("name", [name for name in POINTS if not re.search("Round|Zero", name)])
def test_it_is_the_function_for_each_tensor(card, findings, name):
    random, arguments, columns = np.random.default_rng(0), [], []
    for parameter, passed, _ in POINTS[name].parameters[:-1]:
        if passed.name == "LIST":
            columns.append([random.uniform(0.1, 0.9, shape).astype(np.float32) for shape in SHAPES])
            arguments.append(columns[-1])
            continue
        columns.append(row := ROW if parameter == "scalars" else ROW[:1] * 3)
        if passed.name == "TENSOR":
            arguments.append(np.float32(row if parameter == "scalars" else row[:1]))
        else:
            arguments.append(
                scalar(row[0]) if passed.name == "SCALAR" else acl.aclCreateScalarList(list(map(scalar, row)))
            )
    results = run(card, name, arguments, [np.zeros(shape, np.float32) for shape in SHAPES])
    for result, *operands in zip(results, *columns, strict=True):
        expected = in_torch(name, [torch.tensor(each, dtype=torch.float64) for each in operands])
        np.testing.assert_allclose(result, expected, 1e-6, 1e-7)
    assert findings.taken() == []


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (1, [-2, -0, 0, 2, 2, 3, 4]),
        (2, [-3, -1, 0, 1, 2, 2, 4]),
        (3, [-2, -0, 1, 2, 3, 3, 4]),
        (4, [-3, -0, 1, 2, 3, 3, 4]),
        (5, [-2, -0, 0, 1, 2, 2, 4]),
        (6, [-3, -1, 1, 1, 3, 3, 4]),
        (7, [-0.5, -0.25, 0.5, 0.5, 0.5, 0.75, 0]),
    ],
)
def test_rounding(card, mode, expected):
    x = [np.float32([-2.5, -0.25, 0.5, 1.5, 2.5, 2.75, 4])]
    assert run(card, "ForeachRoundOffNumber", [x, np.int8([mode])], x)[0].tolist() == expected
    assert run(card, "ForeachRoundOffNumberV2", [x, scalar(mode)], x)[0].tolist() == expected


def test_a_long_list_in_place(card, findings):
    arrays = [np.arange(count, dtype=np.int32).reshape((count,) if count != 1 else ()) for count in range(70)]
    results = run(card, "ForeachAddListV2", [OUT, OUT, scalar(2)], arrays)
    assert all(np.array_equal(result, 3 * x) for result, x in zip(results, arrays, strict=True))
    assert run(card, "ForeachZeroInplace", [], arrays[2:4])[1].tolist() == [0, 0, 0]
    assert run(card, "ForeachAbs", [[]], []) == []
    assert findings.taken() == []


@pytest.mark.parametrize(("starts", "copies"), [((0, 4, 8), 0), ((4, 8, 0), 3), ((1, 5, 9), 3), ((0, 8, 4), 2)])
def test_inputs_are_copied_only_if_an_output_could_overwrite_them(card, findings, monkeypatch, starts, copies):
    copied, move = [], ctypes.memmove
    address = card.upload(memory := np.arange(13, dtype=np.float32))
    x, out = (
        acl.aclCreateTensorList(
            [acl.aclCreateTensor((4,), acl.ACL_FLOAT, None, at, acl.ACL_FORMAT_ND, (13,), address) for at in side]
        )
        for side in ((0, 4, 8), starts)
    )
    monkeypatch.setattr(schedule, "ctypes", SimpleNamespace(memmove=lambda *given: copied.append(1) or move(*given)))
    card.launch("ForeachNeg", x, out)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    expected = memory.copy()
    for source, start in zip((0, 4, 8), starts, strict=True):
        expected[start : start + 4] = -memory[source : source + 4]
    assert card.download(address, memory).tolist() == expected.tolist()
    assert (len(copied), findings.taken()) == (copies, [])


def test_other_dtypes(card):
    x = [np.float32([1, 3]).astype(BFLOAT16)]
    assert run(card, "ForeachMulScalar", [x, np.float32([1.5])], x)[0].tolist() == [1.5, 4.5]
    assert run(card, "ForeachCopy", [x], [np.float32([0, 0])])[0].tolist() == [1, 3]
    assert run(card, "ForeachPowScalar", [[np.int32([2, -3])], np.int32([3])], [np.int32([0, 0])])[0].tolist() == [
        8,
        -27,
    ]


def test_phase_one_refuses(card, monkeypatch):
    x, whole = np.ones(2, np.float32), np.ones(2, np.int32)
    for name, arguments, words in [
        ("Abs", ([x], [x, x]), "'x' has 1 members; allowed: 2"),
        ("Abs", ([x[:1]], [x]), "'x[0]' has shape (1,); allowed: (2,)"),
        ("Neg", ([x, whole], [x, whole]), "'x[1]' is int32; allowed: float32"),
        ("Exp", ([whole], [whole]), "allowed on Ascend910B3: float16, bfloat16, float32"),
        ("Copy", ([x], [whole]), "'out[0]' is int32; allowed: float32"),
        ("AddScalar", ([x], x, [x]), "'scalar' has shape (2,)"),
        ("AddScalar", ([x], whole[:1], [x]), "'scalar' is int32; allowed with lists of float32: float32"),
        ("AddScalarV2", ([whole], scalar(0.5), [whole]), "the result is float"),
        ("AddScalarList", ([x], acl.aclCreateScalarList([scalar(1.0), scalar(2.0)]), [x]), "'scalars' has 2 members"),
        ("AddcmulScalarList", ([x], [x], [x], x, [x]), "'scalars' has shape (2,)"),
        ("RoundOffNumberV2", ([x], scalar(0.5), [x]), "'roundMode' is 0.5; allowed: an integer"),
    ]:
        handles = [tensor_list(card, each)[0] if isinstance(each, list) else each for each in arguments]
        assert card.phase_one(f"Foreach{name}", *handles)[2] == 161002
        assert words in acl.aclGetRecentErrMsg()
    assert card.phase_one("ForeachAbs", None, None)[2] == 161001
    monkeypatch.setenv("UNCANN_SOC", "Ascend310P3")
    assert card.phase_one("ForeachAbs", *(tensor_list(card, [x])[0] for _ in range(2)))[2] == 161002
    assert "not offered on Ascend310P3" in acl.aclGetRecentErrMsg()
