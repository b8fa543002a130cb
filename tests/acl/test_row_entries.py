"""The entry points of reductions, norms and gated units, against PyTorch in float64."""

import csv
import math
import re

import numpy as np
import pytest

from tests.acl.conftest import CODES
from tests.samples import BFLOAT16
from tests.sdk.conftest import PUBLISHED
from uncann import acl
from uncann.acl.entries import ENTRIES
from uncann.sdk.codegen import interface

torch = pytest.importorskip("torch")
F, aten = torch.nn.functional, torch.ops.aten

_random = torch.Generator().manual_seed(0)


def numbers(*shape):
    """Sixteenths, which every float dtype holds, and which tie now and then."""
    return torch.randint(-40, 40, shape, generator=_random).double() / 16


X, G, W, B = numbers(3, 4, 6), numbers(3, 4, 6), numbers(6), numbers(6)
PLANE, CHANNELS, HALF = numbers(4, 6), numbers(4), numbers(3, 2, 6)
HOLES = torch.tensor([[1, math.nan, 3, math.nan], [2, 5, 5, 2], [-math.inf] * 4]).double()
EMPTY, ONE, WHOLE = numbers(3, 0), torch.tensor(1.5).double(), (X * 16).int()
SAME = "the dtype of the floats"


def gradients(function, grad, *inputs):
    leaves = [each.clone().requires_grad_() for each in inputs]
    return torch.autograd.grad(function(*leaves), leaves, grad)


def inverse_rms(x, count=1):
    return (x.square().mean(tuple(range(-count, 0)), keepdim=True) + 0.25).rsqrt()


def by_rms(x, weight):
    return F.rms_norm(x, weight.shape, weight, 0.25), inverse_rms(x, weight.dim()).float()


def by_moments(x, weight=W, bias=B):
    return aten.native_layer_norm(x, (6,), weight, bias, 0.25)


def gated(activation, dim, order=1):
    return lambda x: activation(x.chunk(2, dim)[::order][0]) * x.chunk(2, dim)[::order][1]


def tanh_gelu(x):
    return F.gelu(x, approximate="tanh")


def in_float32(first, *rest):
    return first, *(each.float() for each in rest)


MOMENTS = by_moments(X)[1:]
OF_LAYER_NORM = gradients(lambda *given: by_moments(*given)[0], G, X, W, B)

# The name, the inputs, and the outputs. A float64 tensor stands for the dtype under test, and None for a null pointer.
CASES = [
    ("Softmax", (X, 1), X.softmax(1)),
    ("Softmax", (HOLES, -1), HOLES.softmax(-1)),
    ("Softmax", (ONE, 0), ONE.softmax(0)),
    ("Softmax", (EMPTY, 1), EMPTY),
    ("LogSoftmax", (X, -1), X.log_softmax(-1)),
    ("SoftmaxBackward", (G, X / 8, 1), aten._softmax_backward_data(G, X / 8, 1, X.dtype)),
    ("LogSoftmaxBackward", (G, X - 3, 2), aten._log_softmax_backward_data(G, X - 3, 2, X.dtype)),
    ("LayerNorm", (X, (6,), W, B, 0.25), in_float32(*by_moments(X))),
    ("LayerNorm", (X, (4, 6), None, None, 0.25), (F.layer_norm(X, (4, 6), eps=0.25), None, None)),
    ("LayerNorm", (X[..., :1], (1,), None, B[:1], 0.25), (B[0].expand(3, 4, 1), X[..., :1], None)),
    ("LayerNormBackward", (G, X, (6,), *in_float32(None, *MOMENTS)[1:], W, B, [True] * 3), OF_LAYER_NORM),
    ("LayerNormBackward", (G, X, (6,), *MOMENTS, None, None, [False, False, True]), (None, None, OF_LAYER_NORM[2])),
    ("AddLayerNorm", (X, G, W, B, W, 0.25, True), (*in_float32(*by_moments(X + G + W)), X + G + W)),
    ("RmsNorm", (X, W, 0.25), by_rms(X, W)),
    ("RmsNorm", (X, PLANE.float(), 0.25), (by_rms(X, PLANE)[0], inverse_rms(X, 2).float().flatten())),
    ("RmsNorm", (X, PLANE, 0.25), (by_rms(X, PLANE)[0], inverse_rms(X, 2).float()[:, 0])),
    ("RmsNorm", (X, W, 0.0), (F.rms_norm(X, (6,), W, 0.0), X.square().mean(2).rsqrt().float())),
    ("RmsNorm", (X[:0], W, 0.25), by_rms(X[:0], W)),
    ("GemmaRmsNorm", (X, W, 0.25), by_rms(X, 1 + W)),
    ("AddRmsNorm", (X, G, W, 0.25), (*by_rms(X + G, W), X + G)),
    ("RmsNormGrad", (G, X, by_rms(X, W)[1], W), in_float32(*gradients(lambda *x: by_rms(*x)[0], G, X, W))),
    ("RmsNormGrad", (B, W, by_rms(W, W)[1], W), in_float32(*gradients(lambda *x: by_rms(*x)[0], B, W, W))),
    (
        "GroupNorm",
        (X, CHANNELS, -CHANNELS, 3, 4, 6, 2, 0.25),
        aten.native_group_norm(X, CHANNELS, -CHANNELS, 3, 4, 6, 2, 0.25),
    ),
    ("GroupNorm", (PLANE, None, None, 4, 6, 1, 2, 0.25), aten.native_group_norm(PLANE, None, None, 4, 6, 1, 2, 0.25)),
    ("Glu", (X, 1), F.glu(X, 1)),
    ("GluBackward", (HALF, X, 1), gradients(lambda x: F.glu(x, 1), HALF, X)),
    ("SwiGlu", (X, -1), gated(F.silu, -1)(X)),
    ("SwiGluGrad", (HALF, X, -2), gradients(gated(F.silu, 1), HALF, X)),
    ("GeGluV3", (X, 2, 0, True), (gated(F.gelu, 2)(X), F.gelu(X[..., :3]))),
    ("GeGluV3", (X, 1, 1, False), (gated(tanh_gelu, 1, -1)(X), tanh_gelu(X[:, 2:]))),
    ("GeGluV3Backward", (HALF, X, F.gelu(X[:, 2:]), 1, 0, False), gradients(gated(F.gelu, 1, -1), HALF, X)),
    ("GeluMul", (X, "tanh"), gated(tanh_gelu, -1)(X)),
    ("FatreluMul", (X, X[0, 0, :1]), gated(lambda a: torch.where(a < X[0, 0, 0], 0, a), -1)(X)),
    ("PreluBackward", (G, X, CHANNELS), gradients(F.prelu, G, X, CHANNELS)),
    ("PreluBackward", (W, X, CHANNELS[:, None]), gradients(F.prelu, W.expand_as(X), X, CHANNELS)),
    ("PreluBackward", (B, W, ONE), gradients(F.prelu, B, W, ONE)),
    ("ReduceSum", (X, (0, -1), False, SAME), X.sum((0, 2))),
    ("ReduceSum", (WHOLE, (), True, "int64"), WHOLE.sum().reshape(1, 1, 1)),
    ("ReduceSum", (W, (0,), False, SAME), W.sum().reshape(1)),
    ("ReduceSum", (EMPTY, (1,), False, SAME), EMPTY.sum(1)),
    ("ReduceSum", (X, (1,), False, "int32"), X.sum(1, dtype=torch.int32)),
    ("ReduceNansum", (HOLES, (1,), True, SAME), HOLES.nansum(1, True)),
    ("Mean", (X, (2,), True, SAME), X.mean(2, True)),
    ("Mean", (EMPTY, (1,), False, SAME), EMPTY.mean(1)),
    ("Mean", (WHOLE, (1,), False, "int32"), WHOLE.double().mean(1).int()),
    ("MeanV2", (X, (), False, False), X.mean()),
    ("MeanV2", (X, (), False, True), X),
    ("Prod", (W, SAME), W.prod()),
    ("ProdDim", (X, 0, False, SAME), X.prod(0)),
    ("Amax", (HOLES, (1,), False), HOLES.amax(1)),
    ("Amin", (X, (0, 1), True), X.amin((0, 1), True)),
    ("Aminmax", (X, (1,), False), tuple(X.aminmax(dim=1))),
    ("Max", (X,), X.max()),
    ("Min", (WHOLE,), WHOLE.min()),
    ("MaxDim", (HOLES, 1, False), tuple(HOLES.max(1))),
    ("MaxDim", (X > 1, 1, False), tuple((X > 1).max(1))),
    ("MinDim", (HOLES, -1, True), (HOLES.amin(1, True), HOLES.argmin(1, True).int())),
    ("ArgMax", (HOLES, 1, False), HOLES.argmax(1).int()),
    ("ArgMax", (ONE, 0, False), ONE.argmax(0)),
    ("ArgMin", (X, 0, True), X.argmin(0, True)),
    ("All", (X > -2, (1,), False), (X > -2).all(1)),
    ("All", (EMPTY, (), False), EMPTY.all()),
    ("Any", (X > 2, (), True), (X > 2).any().reshape(1, 1, 1)),
    ("Any", ((X > 2).byte(), (2,), True), (X > 2).byte().any(2, True)),
    ("Equal", (X, X.float()), torch.tensor([True])),
    ("Equal", (HOLES, HOLES.float()), torch.tensor([False])),
    ("Equal", (W[None], W), torch.tensor(False)),
    ("Norm", (X, 2.0, (2,), True), X.norm(2, 2, True)),
    ("Norm", (X, 3.0, (), False), X.norm(3)),
    ("LogSumExp", (HOLES, (1,), False), HOLES.logsumexp(1)),
    ("Std", (X, (0, 2), 2, False), X.std((0, 2), correction=2)),
    ("Var", (X, (1,), True, True), X.var(1, True, True)),
    ("VarCorrection", (X, None, 0, False), X.var(correction=0)),
    ("Cumsum", (X, 1, SAME), X.cumsum(1)),
    ("Cumsum", (X > 0, -1, "int64"), (X > 0).cumsum(-1)),
]
CASES = [(name, given, wanted if isinstance(wanted, tuple) else (wanted,)) for name, given, wanted in CASES]
FIRST = {name: (*given, *wanted) for name, given, wanted in reversed(CASES)}
EVERY_CASE = pytest.mark.parametrize(("name", "given", "wanted"), CASES, ids=[name for name, *_ in CASES])


def as_array(tensor, dtype):
    return tensor.numpy().astype(dtype) if tensor.dtype is torch.float64 else tensor.numpy().copy()


def handles_for(card, name, arguments, dtype=np.dtype("float32")):  # noqa: B008
    makers = {
        "AXES": acl.aclCreateIntArray,
        "BOOLS": acl.aclCreateBoolArray,
        "SCALAR": lambda value: acl.aclCreateScalar(value, acl.ACL_FLOAT),
        "DTYPE": lambda text: CODES[dtype.name if text == SAME else text],
    }
    handles = {}
    for (parameter, passed, _), value in zip(ENTRIES[f"aclnn{name}"].point.parameters, arguments, strict=True):
        if isinstance(value, torch.Tensor):
            value = card.tensor(as_array(value, dtype).copy(order="C"))
        handles[parameter] = makers[passed.name](value) if value is not None and passed.name in makers else value
    return handles


def check(card, name, given, wanted, dtype, tolerance):
    blanks = [None if each is None else torch.full_like(each, 77) for each in wanted]
    handles = list(handles_for(card, name, (*given, *blanks), dtype).values())
    card.launch(name, *handles)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    for handle, expected in zip(handles[len(given) :], wanted, strict=True):
        if expected is not None and expected.numel():
            result = card.download(card.addresses[handle], as_array(expected, dtype).copy(order="C"))
            np.testing.assert_allclose(result.astype(float), expected.double().numpy(), tolerance, tolerance)


@EVERY_CASE
def test_in_float32(card, findings, name, given, wanted):
    check(card, name, given, wanted, np.dtype("float32"), 2e-6)
    assert findings.taken() == []


@pytest.mark.sample(12)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.dtype("float16"), 2**-10), (np.dtype(BFLOAT16), 2**-7)], ids=str)
@EVERY_CASE
def test_in_16_bits(card, name, given, wanted, dtype, tolerance):
    check(card, name, given, wanted, dtype, tolerance)


def test_every_entry_point_has_a_case():
    families = {f"uncann.acl.entries.{each}" for each in ("reductions", "normalization", "gated")}
    assert {name for name, each in ENTRIES.items() if each.body.__module__ in families} == {f"aclnn{n}" for n in FIRST}


@pytest.mark.parametrize("name", FIRST)
def test_null_pointers_wrong_dtypes_and_wrong_shapes(card, name):
    handles = handles_for(card, name, FIRST[name])
    for (parameter, passed, is_optional), value in zip(
        ENTRIES[f"aclnn{name}"].point.parameters, FIRST[name], strict=True
    ):
        if not isinstance(value, torch.Tensor):
            continue
        array = as_array(value, np.float32)
        trials = [(np.zeros(array.shape, np.complex64), 161002), *[(None, 161001)] * (not is_optional)]
        if passed.name != "TENSOR" or (parameter != next(iter(handles)) and name != "Equal"):
            trials.append((np.zeros((7, *array.shape), array.dtype), 161002))
        for other, status in trials:
            assert card.phase_one(name, *(handles | {parameter: other}).values())[2] == status, parameter
            assert re.search(f"'{parameter}'|has shape", acl.aclGetRecentErrMsg())


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("Softmax", (X, 3, X), "'dim' has 3, and the shape is (3, 4, 6); allowed: -3 to 2"),
        ("ReduceSum", (X, (1, -2), False, SAME, X), "names an axis twice"),
        ("ReduceSum", (X, (), False, "int32", ONE), "'out' is float32; allowed: int32, as 'dtype' says"),
        ("Amax", (EMPTY, (1,), False, W[:3]), "no largest or smallest element"),
        ("MinDim", (EMPTY, 1, False, W[:3], W[:3].long()), "no largest or smallest element"),
        ("SwiGlu", (X, 0, X), "allowed: an even length along axis 0"),
        ("Glu", (ONE, 0, ONE), "allowed: an even length along axis 0"),
        ("GeGluV3", (X, 1, 2, True, HALF, HALF), "'approximate' is 2; allowed: 0 or 1"),
        ("GeluMul", (X, "erf", X[..., :3]), "allowed: 'none' or 'tanh'"),
        ("GeluMul", (W, None, W[:3]), "allowed: 2 dimensions or more"),
        ("FatreluMul", (numbers(1, 1026), ONE, numbers(1, 513)), "rows of up to 1024 elements"),
        ("LayerNorm", (X, (), None, None, 0.1, X, None, None), "allowed: its last lengths, one or more"),
        ("GroupNorm", (X, None, None, 3, 4, 6, 0, 0.1, X, X, X), "'group' is 0; allowed: a positive divisor"),
        ("GroupNorm", (X, None, None, 3, 4, 5, 2, 0.1, X, X, X), "'N', 'C' and 'HxW' are 3, 4 and 5"),
        ("LayerNormBackward", (G, X, (6,), *MOMENTS, W, B, [True], X, W, B), "'outputMask' has 1 elements"),
        ("LayerNormBackward", (G, X, (6,), *MOMENTS, W, B, [True] * 3, X, None, B), "'gradWeightOut' is null"),
    ],
)
def test_phase_one_refuses(card, name, arguments, words):
    assert card.phase_one(name, *handles_for(card, name, arguments).values())[2] in (161001, 161002)
    assert words in acl.aclGetRecentErrMsg()


def test_views_and_an_output_that_is_an_input(card, findings):
    x, y = (card.upload(as_array(each, np.float32)) for each in (PLANE, PLANE.flip(0)))
    across = [acl.aclCreateTensor((6, 4), 0, (1, 6), 0, acl.ACL_FORMAT_ND, (24,), each) for each in (x, y)]
    card.launch("AddRmsNorm", *across, np.float32(CHANNELS), 0.25, across[0], np.zeros(6, np.float32), across[1])
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    whole = (PLANE + PLANE.flip(0)).T
    for address, expected in ((x, by_rms(whole, CHANNELS)[0]), (y, whole)):
        np.testing.assert_allclose(card.download(address, np.zeros((4, 6), np.float32)).T, expected, 2e-6)
    assert findings.taken() == []


def test_the_norm_is_written_after_the_sum(card, findings):
    both = card.tensor(plane := as_array(PLANE.T.contiguous(), np.float32))
    card.launch("AddRmsNorm", both, plane, np.float32(CHANNELS), 0.25, both, np.zeros(6, np.float32), both)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    np.testing.assert_allclose(card.download(card.addresses[both], plane), by_rms(2 * PLANE.T, CHANNELS)[0], 2e-6)
    assert findings.taken() == ["aliasing warning"]


def test_an_output_that_is_not_asked_for_stays_unwritten(card, findings):
    address = acl.aclrtMalloc(24, acl.ACL_MEM_MALLOC_HUGE_FIRST)[0]
    fresh = acl.aclCreateTensor((6,), 0, None, 0, acl.ACL_FORMAT_ND, (6,), address)
    arguments = (G, X, (6,), *MOMENTS, W, B, [False, False, True], None, fresh, B)
    card.launch("LayerNormBackward", *handles_for(card, "LayerNormBackward", arguments).values())
    assert findings.taken() == []
    card.launch("Softmax", fresh, 0, np.zeros(6, np.float32))
    assert findings.taken() == ["uninitialized error"]


TABLE = PUBLISHED / "facts/operators_beyond.tsv"


@pytest.mark.skipif(not TABLE.exists(), reason="UNCANN_TEST_PUBLISHED has no table of entry points")
def test_the_published_names_headers_and_types():
    with TABLE.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["family"] not in ("unary", "binary")]
    for row in rows:
        name, point = row["aclnn_name"], ENTRIES[row["aclnn_name"]].point
        assert row["header"].endswith("?") or row["header"] in point.headers
        types = [re.sub(r"const|\w+$| ", "", each) for each in row["parameters"].split(", ")]
        assert [
            re.sub("const| ", "", each.c_type) for each in interface.of_operators([name])[0].parameters[:-2]
        ] == types
