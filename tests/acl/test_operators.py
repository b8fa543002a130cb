import itertools

import numpy as np
import pytest

from tests.samples import BFLOAT16
from uncann import acl

POW2_DTYPES = [np.dtype(each) for each in ("int8", "uint8", "int16", "int32", "float16", BFLOAT16, "float32")]
PROMOTED = """
    int8     int16    int16    int32    float16 bfloat16 float32
    int16    uint8    int16    int32    float16 bfloat16 float32
    int16    int16    int16    int32    float16 bfloat16 float32
    int32    int32    int32    int32    float16 bfloat16 float32
    float16  float16  float16  float16  float16 float32  float32
    bfloat16 bfloat16 bfloat16 bfloat16 float32 bfloat16 float32
    float32  float32  float32  float32  float32 float32  float32
"""
NAMES = {
    "Sigmoid": ["self", "out"],
    "Heaviside": ["input", "values", "out"],
    "HardsigmoidBackward": ["gradOutput", "self", "out"],
    "Pow2": ["x1", "x2", "out"],
    "IsClose": ["self", "other", "rtol", "atol", "equalNan", "out"],
}


def f32(*numbers, shape=-1):
    return np.array(numbers, np.float32).reshape(shape)


def valid_arguments(name, shape=(2, 3), dtype="float32"):
    attributes = {"rtol": 0.0, "atol": 0.0, "equalNan": False}
    arguments = {each: attributes.get(each, np.ones(shape, dtype)) for each in NAMES[name]}
    return arguments | ({"out": np.ones(shape, bool)} if name == "IsClose" else {})


def refusal(card, name, arguments):
    size, executor, status = card.phase_one(name, *arguments.values())
    assert (size, executor) == (0, None)
    message = acl.aclGetRecentErrMsg()
    assert f"aclnn{name}GetWorkspaceSize: " in message
    return status, message


def test_the_heaviside_example(card):
    x, values = f32(-1, -1, 0, 0, 0, 0, 5, 7, shape=(2, 4)), f32(-1, -1, 0, 1, 2, 3, 4, 5, shape=(2, 4))
    assert card.run("Heaviside", x, values, np.zeros_like(x)).ravel().tolist() == [0, 0, 0, 1, 2, 3, 1, 1]


def test_the_hardsigmoid_backward_example(card):
    grad, x = f32(*range(1, 9), shape=(4, 2)), f32(-4, -2, -1, 0, 1, 2, 3, 4, shape=(4, 2))
    result = card.run("HardsigmoidBackward", grad, x, np.zeros_like(x))
    np.testing.assert_array_equal(result.ravel(), f32(0, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1, 0, 0))


def test_the_isclose_example(card):
    x, y, out = (
        f32(*range(8), shape=(4, 2)),
        f32(1, 1, 1, 2, 1, 2, 3, 3, shape=(4, 2)),
        np.zeros((4, 2), bool),
    )
    assert card.run("IsClose", x, y, 1.0, 1.0, False, out).ravel().tolist() == [1, 1, 1, 1, 0, 1, 1, 1]
    assert card.run("IsClose", y, x, 1.0, 1.0, False, out).all()


def test_the_pow2_example(card):
    base, exponent = f32(99, -1, -2, 0, *range(4, 10240)), f32(0, 1, 2, 0, *[2] * 10236)
    result = card.run("Pow2", base, exponent, np.zeros_like(base))
    assert result[:5].tolist() == [1, -1, 4, 1, 16]
    np.testing.assert_array_equal(result[4:4097], base[4:4097] ** 2)
    np.testing.assert_allclose(result[4097:], base[4097:].astype(float) ** 2, rtol=2**-23)


def test_the_sigmoid_example(card):
    x = np.full(8 * 2048, 5.5, np.float32)
    assert (card.run("Sigmoid", x, np.zeros_like(x)).view(np.uint32) == 0x3F7EF543).all()


@pytest.mark.parametrize(
    ("pair", "promoted"),
    list(zip(itertools.product(POW2_DTYPES, repeat=2), PROMOTED.split(), strict=True)),
    ids=str,
)
def test_all_49_pairs_of_pow2(card, pair, promoted):
    base, exponent = np.arange(18).reshape(2, 1, 9) % 7, np.array([0, 1, 3, 6]).reshape(1, 4, 1)
    # A float32 `out` shows the type that an integer power wrapped in.
    for out in (promoted, "float32"):
        with np.errstate(over="ignore"):
            expected = (base**exponent).astype(promoted if "int" in promoted else float).astype(out)
        result = card.run("Pow2", base.astype(pair[0]), exponent.astype(pair[1]), np.zeros((2, 4, 9), out))
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", [*POW2_DTYPES, *map(np.dtype, ("int64", "float64", "bool"))], ids=str)
def test_all_ten_types_of_isclose_and_sigmoid(card, dtype):
    x = np.array([0, 1, 4, 9]).astype(dtype)
    wide = x.astype(float)
    result = card.run("IsClose", x.reshape(4, 1), x, 0.5, 0.75, True, np.zeros((4, 4), bool))
    np.testing.assert_array_equal(result, np.isclose(wide.reshape(4, 1), wide, 0.5, 0.75))
    np.testing.assert_allclose(card.run("Sigmoid", x, np.zeros(4, "f4")), 1 / (1 + np.exp(-wide)), rtol=3e-7)


@pytest.mark.parametrize("dtypes", list(itertools.product(POW2_DTYPES[4:], repeat=3)), ids=str)
def test_mixed_precision_in_hardsigmoid_backward(card, dtypes):
    grad, x, out = (np.array(data).astype(dtype) for data, dtype in zip(([5, 7], [1, 3], [9, 9]), dtypes, strict=True))
    np.testing.assert_array_equal(card.run("HardsigmoidBackward", grad, x, out), np.array([5 / 6, 0]).astype(out.dtype))


def test_a_0_d_tensor_promotes_like_any_other(card):
    assert card.run("Pow2", np.int8([2]), np.array(9, np.int32), np.int32([0])).tolist() == [512]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(), (2, 1, 2, 1, 2, 1, 2, 3), (0,), (2, 0, 3)])
def test_ranks_empty_tensors_and_the_workspace(card, name, shape):
    arguments = valid_arguments(name, shape).values()
    size, _, status = card.phase_one(name, *arguments)
    assert status == 0
    assert size == 0 if 0 in shape else 0 < size <= 4096
    expected = {"Sigmoid": 0.7310586, "HardsigmoidBackward": 1 / 6}.get(name, 1)
    np.testing.assert_allclose(card.run(name, *arguments), np.full(shape, expected), rtol=3e-7)


def test_views_with_strides_offsets_and_overlap(card):
    storage = np.arange(40, dtype=np.float32)
    address = card.upload(storage)

    def view(strides, offset):
        return acl.aclCreateTensor([3, 4], acl.ACL_FLOAT, strides, offset, acl.ACL_FORMAT_ND, [40], address)

    card.launch("Pow2", view([1, 3], 5), view([0, 0], 2), view([8, 2], 6))
    expected = storage.copy()
    expected[6:30:2] = (storage[5:17].reshape(4, 3).T ** 2).ravel()
    np.testing.assert_array_equal(card.download(address, storage), expected)


@pytest.mark.parametrize("name", NAMES)
def test_each_tensor_is_checked(card, name):
    valid = valid_arguments(name)
    for parameter in (each for each, argument in valid.items() if isinstance(argument, np.ndarray)):
        good = valid[parameter]
        destroyed = card.tensor(good)
        assert acl.aclDestroyTensor(destroyed) == 0
        for bad, code, words in [
            (None, 161001, "is null"),
            (destroyed, 161002, "which aclDestroyTensor destroyed at"),
            (good.astype("uint32"), 161002, "has the dtype uint32 (ACL_UINT32); allowed on Ascend910B3: "),
            (good.astype("complex64"), 161002, "has the dtype ACL_COMPLEX64"),
            (good.reshape((1,) * 7 + (2, 3)), 161002, "has 9 dimensions; allowed: at most 8"),
            (good.reshape(3, 2), 161002, "has shape (3, 2)" if name != "Sigmoid" else "(3, 2)"),
            (
                card.tensor(good, acl.ACL_FORMAT_FRACTAL_NZ),
                161002,
                "has the format ACL_FORMAT_FRACTAL_NZ; allowed",
            ),
        ]:
            status, message = refusal(card, name, valid | {parameter: bad})
            assert status == code
            assert f"'{parameter}'" in message
            assert words in message or (name == "HardsigmoidBackward" and "(3, 2)" in message)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("Heaviside", {"values": np.ones((2, 3), "f2")}, "'values' is float16; allowed: float32"),
        ("Heaviside", {"out": np.ones((2, 3), "f2")}, "'out' is float16; allowed: float32"),
        ("Heaviside", {"input": np.ones((2, 3), "f8")}, "'input' has the dtype float64"),
        ("HardsigmoidBackward", {"self": np.ones(3, "f4")}, "'self' has shape (3,); allowed: (2, 3)"),
        ("IsClose", {"other": np.ones((2, 3), "i4")}, "'other' is int32; allowed: float32"),
        ("IsClose", {"out": np.ones((2, 3), "u1")}, "allowed on Ascend910B3: bool"),
        ("IsClose", {"rtol": -1.0}, "'rtol' is -1.0; allowed: 0 or more"),
        ("IsClose", {"atol": "1"}, "'atol' is of type str"),
        ("Pow2", {"x1": np.ones((2, 3), "i8")}, "'x1' has the dtype int64"),
        ("Pow2", {"out": np.ones((2, 3), "i4")}, "'out' is int32 and the result is float32"),
        ("Pow2", {"out": np.ones((1, 2, 3), "f4")}, "it must have the result's shape (2, 3)"),
        ("Sigmoid", {"out": np.ones((2, 3), "i4")}, "'out' has the dtype int32"),
    ],
)
def test_each_operators_own_rules(card, name, changes, words):
    status, message = refusal(card, name, valid_arguments(name) | changes)
    assert status == 161002
    assert words in message


def test_only_pow2_insists_on_the_nd_format(card):
    x = np.ones((1, 1, 2, 3), np.float32)
    assert card.phase_one("Sigmoid", card.tensor(x, acl.ACL_FORMAT_NCHW), x)[2] == 0
    assert card.phase_one("Pow2", card.tensor(x, acl.ACL_FORMAT_NCHW), x, x)[2] == 161002


@pytest.mark.parametrize(
    ("soc", "offered", "has_bfloat16"),
    [
        ("Ascend910B1", "Sigmoid Heaviside HardsigmoidBackward Pow2 IsClose", True),
        ("Ascend910_9391", "Sigmoid Heaviside HardsigmoidBackward IsClose", True),
        ("Ascend950PR", "Sigmoid Heaviside HardsigmoidBackward IsClose", True),
        ("Ascend910A", "Sigmoid HardsigmoidBackward IsClose", False),
        ("Ascend310P3", "Sigmoid HardsigmoidBackward IsClose", False),
        ("Ascend310B4", "HardsigmoidBackward", False),
        ("KirinX90", "Heaviside HardsigmoidBackward", False),
    ],
)
def test_support_by_soc(card, monkeypatch, soc, offered, has_bfloat16):
    monkeypatch.setenv("UNCANN_SOC", soc)
    assert acl.aclrtGetSocName() == soc
    for name, dtype in itertools.product(NAMES, ("float16", "bfloat16")):
        status = card.phase_one(name, *valid_arguments(name, dtype=dtype).values())[2]
        assert status == (0 if name in offered.split() and (has_bfloat16 or dtype == "float16") else 161002)
        assert status == 0 or soc in acl.aclGetRecentErrMsg()


def test_a_tensor_outside_device_memory_faults_as_on_the_card(card, findings):
    x = np.ones(4, np.float32)
    address = card.upload(x)
    for offset, stride, data, words in [
        (1, 1, address, "'self' needs 20 bytes, but its memory has 16"),
        (0, 2**62, address, "'self' needs"),
        (0, 1, x.ctypes.data, "a host pointer"),
    ]:
        tensor = acl.aclCreateTensor([4], acl.ACL_FLOAT, [stride], offset, acl.ACL_FORMAT_ND, [4], data)
        card.launch("Sigmoid", tensor, x)
        assert [acl.aclrtSynchronizeStream(card.stream) for _ in range(2)] == [507035, 0]
        assert words in acl.aclGetRecentErrMsg()
        assert findings.taken() == ["out-of-bounds error"]


def test_a_tensor_without_memory_passes_phase_one_only(card):
    x, out, wide = (acl.aclCreateTensor(shape, 0, None, 0, 2, shape, None) for shape in ([4], [4], [2, 4]))
    assert acl.aclnnHeavisideGetWorkspaceSize(wide, x, wide)[2] == 0
    size, executor, status = acl.aclnnSigmoidGetWorkspaceSize(x, out)
    assert status == 0
    assert acl.aclnnSigmoid(acl.aclrtMalloc(size)[0], size, executor, card.stream) == 161001
    assert "'self' was created with a null 'tensorData'" in acl.aclGetRecentErrMsg()


def test_phase_two_checks_and_spends_the_executor(card):
    size, executor, _ = card.phase_one("Sigmoid", *valid_arguments("Sigmoid").values())
    workspace, _ = acl.aclrtMalloc(size)
    for function, arguments, status, words in [
        (acl.aclnnSigmoid, (workspace, size, None, card.stream), 161001, "'executor' is null"),
        (acl.aclnnSigmoid, (None, size, executor, card.stream), 161001, "'workspace' is null"),
        (acl.aclnnSigmoid, (workspace, size - 1, executor, card.stream), 161002, "'workspaceSize' is"),
        (acl.aclnnSigmoid, (workspace + 8, size, executor, card.stream), 161002, "'workspace' needs"),
        (acl.aclnnSigmoid, (workspace, size, executor, executor), 161002, "'stream' is 0x"),
        (acl.aclnnPow2, (workspace, size, executor, card.stream), 161002, "comes from aclnnSigmoid"),
        (acl.aclnnSigmoid, (workspace, size, executor, None), 0, ""),
        (acl.aclnnSigmoid, (workspace, size, executor, None), 161002, "which aclnnSigmoid used up at"),
    ]:
        assert function(*arguments) == status
        assert words in (acl.aclGetRecentErrMsg() or "")
