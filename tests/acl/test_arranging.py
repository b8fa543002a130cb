"""The entry points that index, join, pad, pool, convolve, sort and solve, against PyTorch."""

import numpy as np
import pytest

from tests.acl.conftest import CODES
from tests.samples import BFLOAT16
from uncann import acl

torch = pytest.importorskip("torch")
F = torch.nn.functional
BY_RANK = {3: acl.ACL_FORMAT_NCL, 4: acl.ACL_FORMAT_NCHW, 5: acl.ACL_FORMAT_NCDHW}
random = np.random.default_rng(0)


def numbers(*shape, dtype="float32"):
    """Small and whole, so that sums of their products are exact."""
    return np.asarray(random.integers(-4, 5, shape)).astype(dtype)


def in_torch(value):
    if isinstance(value, list):
        return list(map(in_torch, value))
    if not isinstance(value, np.ndarray):
        return value
    return torch.tensor(value.astype(np.float32)).bfloat16() if value.dtype == BFLOAT16 else torch.tensor(value)


def in_numpy(tensor):
    return tensor.float().numpy().astype(BFLOAT16) if tensor.dtype == torch.bfloat16 else tensor.numpy()


class Spaced:
    """A tensor with an offset, a gap after each element and its axes stored in reverse. The format follows the rank."""

    def __init__(self, card, array, format=None):
        self.card, self.stored = card, np.full((*array.shape[::-1], 2), 7, array.dtype)
        self.stored[..., 1] = array.T
        self.address = card.upload(self.stored)
        strides = [stride // array.itemsize for stride in self.stored[..., 1].T.strides]
        format = BY_RANK.get(array.ndim, acl.ACL_FORMAT_ND) if format is None else format
        self.handle = acl.aclCreateTensor(array.shape, CODES[array.dtype.name], strides, 1, format, None, self.address)

    def read(self):
        stored = self.card.download(self.address, self.stored) if self.address else self.stored
        assert (stored[..., 0] == self.stored[..., 0]).all()
        return stored[..., 1].T


def handle(card, value):
    """A NumPy scalar is an aclScalar, a tuple an aclIntArray and a list an aclTensorList."""
    if isinstance(value, np.generic):
        return acl.aclCreateScalar(value.item(), CODES[value.dtype.name])
    if isinstance(value, tuple):
        return acl.aclCreateIntArray(value)
    if isinstance(value, list):
        return acl.aclCreateTensorList([handle(card, each) for each in value])
    value = Spaced(card, value) if isinstance(value, np.ndarray) else value
    return value.handle if isinstance(value, Spaced) else value


def run(card, name, *arguments):
    card.launch(name, *(handle(card, each) for each in arguments))
    assert acl.aclrtSynchronizeStream(card.stream) == 0, acl.aclGetRecentErrMsg()


def assert_equal(got, expected):
    np.testing.assert_array_equal(got.astype(np.float64), expected.astype(np.float64), strict=True)


def average(x, size, stride, padding, ceil, include, divisor, _):
    return F.avg_pool2d(x.double(), size, stride or size, padding, ceil, include, divisor or None).to(x.dtype)


def largest(x, size, stride, _, pads, dilations, ceil):
    if len(pads) == 4:
        x, pads = F.pad(x, (pads[1], pads[3], pads[0], pads[2]), value=-np.inf), 0
    return F.max_pool2d(x, size, stride or size, pads or 0, ceil_mode=bool(ceil))


def scatter(x, dim, index, source, reduce):
    if not reduce:
        return x.scatter(dim, index.long(), source)
    return x.scatter_reduce(dim, index.long(), source, ("sum", "prod")[reduce - 1])


X, IMAGE, I32, I64 = numbers(3, 4, 5), numbers(2, 3, 7, 8), np.int32, np.int64
HALF, BRAIN, EMPTY, ONE = X.astype(np.float16), X.astype(BFLOAT16), numbers(3, 0, 5), numbers()
ODD = np.float32([[1, np.nan, -np.inf, 1, -0.0, 0, np.nan, np.inf]])
CASES = {
    "GatherV2": (
        lambda x, dim, index: torch.atleast_1d(x)[(slice(None),) * (dim % max(x.ndim, 1)) + (index,)],
        [(X, 1, I32([[3, -4], [-1, 0]])), (BRAIN, -1, np.array(2)), (X, 0, I64([])), (ONE, 0, I32([0, 0]))],
    ),
    "IndexSelect": (torch.index_select, [(HALF, -2, I64([3, 3, 0])), (X > 0, 0, np.array(1)), (ONE, 0, I32([0]))]),
    "Embedding": (lambda weight, index: F.embedding(index, weight), [(X[0], I64([[1, 3], [0, 0]]))]),
    "IndexCopy": (
        torch.index_copy,
        [(X, 1, I64([3, 0]), numbers(3, 2, 5)), (X, 1, I64([]), EMPTY), (ONE, 0, np.array(0), np.array(9, "f"))],
    ),
    "IndexFillTensor": (
        lambda x, dim, index, value: x.index_fill(dim, torch.tensor(index, dtype=torch.long), value.item()),
        [(HALF, -1, (0, -1, 0), np.float32(0.1)), (X, 0, (), np.int32(2)), (EMPTY, 0, (1,), np.int32(2))],
    ),
    "Scatter": (
        scatter,
        [
            (X, 1, np.argsort(numbers(2, 4, 3), 1)[:, :2], numbers(3, 3, 5), 0),
            (BRAIN, 0, numbers(5, 4, 2, dtype=I32) % 3, numbers(5, 4, 5, dtype=BFLOAT16), 1),
            (X.astype(I32), -1, numbers(3, 4, 6, dtype=I64) % 5, numbers(3, 4, 6, dtype=I32), 2),
        ],
    ),
    "Cat": (
        torch.cat,
        [([X, EMPTY, numbers(3, 1, 5), numbers(0)], -2), ([I32([2049]), np.float16([1])], 0), ([numbers(0)], 0)],
    ),
    "Repeat": (
        lambda x, repeats: x.repeat(repeats),
        [(X, (2, 1, 3, 2)), (X, (1, 0, 1)), (ONE, (3,)), (numbers(*[2] * 8), (2,) * 8)],
    ),
    "RepeatInterleaveIntWithDim": (
        lambda x, count, dim, _: x.repeat_interleave(count, dim),
        [(X, 2, -1, 10), (HALF, 3, 0, 9), (X, 0, 1, 0)],
    ),
    "Slice": (
        torch.ops.aten.slice,
        [(X, -1, -4, 99, 2), (X, 0, -99, -1, 1), (X, 1, 3, 1, 1), (X, 1, 1, 2**63 - 1, 2**62)],
    ),
    "Roll": (torch.roll, [(BRAIN, (1, -7, 2**40), (0, -1, 0)), (EMPTY, (1,), (1,)), (X, (-7,), ())]),
    "Stack": (torch.stack, [([X, X + 1], -1), ([ONE, ONE], 0), ([EMPTY], 1)]),
    "Gather": (torch.gather, [(X, 1, np.argsort(numbers(2, 4, 3), 1)), (HALF, -1, I64([[[0, 0, 1]]]))]),
    "ConstantPadNd": (
        lambda x, pad, value: F.pad(x, pad, value=value.item()),
        [(X, (1, 2, -1, 3, 2, -2), np.float32(-np.inf)), (EMPTY, (0, 0, 1, 1), np.int32(3)), (HALF, (), np.int32(0))],
    ),
    "ReflectionPad1d": (lambda x, pad: F.pad(x, pad, "reflect"), [(X, (4, 1)), (HALF[0], (0, 3))]),
    "Arange": (
        lambda *given: torch.arange(*(each.item() for each in given)),
        [np.float32([0.5, 4.25, 0.75]), I64([9, -3, -4]), I64([2**60, 2**60 + 3, 1]), I32([2, 2, 1])],
    ),
    "Tril": (torch.tril, [(X, 0), (BRAIN, -2), (X, 2**62), (ODD, 3), (EMPTY, 0)]),
    "Triu": (torch.triu, [(X, 1), (X > 0, -1), (X, -(2**62)), (ODD, 7)]),
    "Ger": (torch.outer, [(numbers(3), numbers(4, dtype=I32))]),
    "Argsort": (
        lambda x, dim, descending: torch.argsort(x, dim=dim, descending=descending, stable=True),
        [
            (ODD, 1, False),
            (ODD.astype(BFLOAT16), -1, True),
            (X.astype(np.uint8), 0, True),
            (EMPTY, 1, True),
            (ONE, 0, True),
        ],
    ),
    "AvgPool2d": (
        average,
        [
            (IMAGE, (3, 2), (2, 3), (1, 1), ceil, include, divisor, 0)
            for ceil, include, divisor in [(False, True, 0), (True, True, 0), (True, False, 0), (False, False, -5)]
        ]
        + [(HALF, (2,), (), (0,), True, True, 0, 1)],
    ),
    "MaxPool": (
        largest,
        [
            (IMAGE, (3, 2), (2, 3), 0, (1, 1), (1, 1), 1),
            (IMAGE - 9, (4,), (1,), 0, (0, 1, 2, 0), (), 0),
            (ODD[None], (1, 2), (), 0, (), (1,), 0),
        ],
    ),
    "Im2col": (F.unfold, [(IMAGE, (3, 2), (2, 1), (1, 3), (1, 2)), (HALF, (2, 2), (1, 3), (0, 0), (2, 1))]),
    "UpsampleNearest2d": (F.interpolate, [(IMAGE, (17, 3)), (IMAGE.astype(np.uint8), (14, 82))]),
}


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_pytorch_gives(card, findings, name):
    reference, cases = CASES[name]
    for arguments in cases:
        expected = in_numpy(reference(*map(in_torch, arguments)))
        run(card, name, *arguments, out := Spaced(card, np.zeros_like(expected)))
        assert_equal(out.read(), expected)
        if hasattr(acl, f"aclnnInplace{name}"):
            run(card, f"Inplace{name}", own := Spaced(card, arguments[0]), *arguments[1:])
            assert_equal(own.read(), expected)
    assert findings.taken() == []


def test_cat_rounds_to_the_common_dtype_first(card):
    run(card, "Cat", [I32([2049]), np.float16([1])], 0, out := Spaced(card, numbers(2)))
    assert out.read().tolist() == [2048, 1]


def test_arange_may_be_counted_in_either_precision(card):
    for count in (10, 11):  # in float32 the quotient is 10, and in float64 a little more
        run(card, "Arange", *np.float32([0, 0.1, 0.01]), out := Spaced(card, numbers(count)))
        np.testing.assert_allclose(out.read(), np.arange(count) / 100, 1e-6)


def test_the_tensors_that_ggml_describes(card):
    run(card, "Arange", *I32([0, 3, 1]), out := Spaced(card, numbers(1, 1, 1, 3)))
    assert out.read().tolist() == [[[[0, 1, 2]]]]
    no_rows = acl.aclCreateTensor((0, 5), acl.ACL_FLOAT, (10, 1), 0, acl.ACL_FORMAT_ND, (-5,), None)
    run(card, "InplaceIndexCopy", table := Spaced(card, X[0]), 0, I64([]), no_rows)
    assert_equal(table.read(), X[0])


def test_upsampling_follows_the_format(card):
    image, out = (Spaced(card, each, acl.ACL_FORMAT_NHWC) for each in (IMAGE, numbers(2, 5, 9, 8)))
    run(card, "UpsampleNearest2d", image, (5, 9), out)
    assert_equal(out.read(), F.interpolate(in_torch(IMAGE).permute(0, 3, 1, 2), (5, 9)).permute(0, 2, 3, 1).numpy())


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution(card, findings, rank, transposed):
    for groups, each_in, each_out, batch, dtype in [
        (1, 3, 2, 2, "f4"),
        (2, 2, 3, 1, "f2"),
        (3, 1, 2, 2, "f4"),
        (1, 2, 2, 0, "f4"),
    ]:
        size, stride, dilation = (tuple(random.integers(1, 4, rank).tolist()) for _ in range(3))
        padding, extra = tuple(random.integers(0, 4, rank).tolist()), tuple(each - 1 for each in stride)
        image = numbers(batch, groups * each_in, *(7, 8, 9)[:rank], dtype=dtype)
        channels = (groups * each_in, each_out) if transposed else (groups * each_out, each_in)
        tensors = [image, numbers(*channels, *size, dtype=dtype), numbers(groups * each_out, dtype=dtype)]
        tensors[2] = None if groups == 3 else tensors[2]
        modes = (stride, padding, dilation, transposed, extra, groups)
        expected = torch.convolution(*(None if each is None else in_torch(each).double() for each in tensors), *modes)
        run(card, "Convolution", *tensors, *modes, out := Spaced(card, numbers(*expected.shape, dtype=dtype)), 0)
        assert_equal(out.read(), expected.numpy())
    assert findings.taken() == []


def test_convolution_pads_each_side_apart(card):
    weight = numbers(2, 3, 3, 3)
    expected = F.conv2d(F.pad(in_torch(IMAGE), (0, 3, 1, 2)), in_torch(weight)).numpy()
    out = Spaced(card, np.zeros_like(expected))
    run(card, "Convolution", IMAGE, weight, None, (1, 1), (1, 2, 0, 3), (1, 1), False, (0, 0), 1, out, 0)
    assert_equal(out.read(), expected)


def test_convolution_rounds_its_factors_as_the_math_type_says(card):
    image = np.float32([[[1 + 2**-14, 2**17]]])
    for math_type, expected in [(0, [1 + 2**-14, 2**17]), (2, [1, np.inf]), (3, [1, 2**17])]:
        out = Spaced(card, image)
        run(card, "Convolution", image, np.float32([[[1]]]), None, (1,), (0,), (1,), False, (0,), 1, out, math_type)
        assert out.read().ravel().tolist() == expected


@pytest.mark.parametrize("flags", list(np.ndindex(2, 2, 2)))
def test_triangular_solve(card, flags):
    upper, transpose, unit = map(bool, flags)
    sides, matrices = numbers(2, 1, 5, 3), numbers(3, 5, 5) + 9 * np.eye(5, dtype=np.float32)
    triangle = (np.triu if upper else np.tril)(matrices)
    x, copy = Spaced(card, numbers(2, 3, 5, 3)), Spaced(card, numbers(2, 3, 5, 5))
    run(card, "TriangularSolve", sides, matrices, upper, transpose, unit, x, copy)
    used = np.where(np.eye(5, dtype=bool) & unit, 1, triangle).astype(np.float64)
    np.testing.assert_allclose(
        x.read(), np.linalg.solve(used.swapaxes(1, 2) if transpose else used, sides), 2e-7, 1e-12
    )
    assert_equal(copy.read(), np.broadcast_to(triangle, (2, 3, 5, 5)))


@pytest.mark.parametrize("shape", [(3, 37), (2, 1), (2, 0), (0, 4)])
def test_softmax_cross_entropy(card, shape):
    logits, labels = numbers(*shape) * 30 + 1000, random.random(shape, np.float32)
    loss, gradient = Spaced(card, numbers(shape[0]) + 9), Spaced(card, numbers(*shape))
    run(card, "SoftmaxCrossEntropyWithLogits", logits, labels, loss, gradient)
    logarithms = torch.log_softmax(in_torch(logits).double(), 1).numpy()
    np.testing.assert_allclose(loss.read(), -(labels * logarithms).sum(1), 1e-6)
    np.testing.assert_allclose(gradient.read(), np.exp(logarithms) - labels, 0, 3e-7)


def convolving(weight=(2, 3, 1, 1), stride=(1, 1), padding=(0, 0), transposed=False, extra=(0, 0), groups=1, cube=0):
    return IMAGE, numbers(*weight), None, stride, padding, (1, 1), transposed, extra, groups, IMAGE, cube


REFUSED = [
    ("GatherV2", (X, 3, I32([0]), X), "'dim' has 3"),
    ("GatherV2", (X, 0, numbers(3), X), "'index' has the dtype float32"),
    ("GatherV2", (X, 0, I32([0, 1, 2]), HALF), "'out' is float16; allowed: float32"),
    ("IndexSelect", (X, 0, I32([[0]]), X), "'index' has shape (1, 1); allowed: 0 to 1 dimension"),
    ("Embedding", (X, I32([0]), X), "'weight' has shape (3, 4, 5); allowed: 2 dimension"),
    ("InplaceIndexCopy", (X, 0, I32([0]), X), "'source' has shape (3, 4, 5); allowed: (1, 4, 5)"),
    ("InplaceIndexFillTensor", (X, 0, (3,), np.int32(0)), "'index' holds 3; allowed: -3 to 2"),
    ("InplaceScatter", (X, 0, numbers(1, 5, 5, dtype=I32), numbers(9, 9, 9), 0), "allowed: at most (9, 4, 5)"),
    ("InplaceScatter", (X, 0, X.astype(I32), X, 3), "'reduce' is 3"),
    ("Cat", ([], 0, X), "'tensors' is empty"),
    ("Cat", ([X, EMPTY], 0, X), "'tensors[1]' has shape (3, 0, 5); allowed: (3, 4, 5)"),
    ("Cat", ([X], 0, X.astype(I32)), "'out' is int32 and the result is float32"),
    ("Repeat", (X, (1, 1), X), "'repeats' is (1, 1)"),
    ("Repeat", (X, (1, -1, 1), X), "counts of 0 or more"),
    ("RepeatInterleaveIntWithDim", (X, 2, 0, 3, X), "'outputSize' is 3; allowed: 6"),
    ("Slice", (X, 0, 0, 3, 0, X), "'step' is 0"),
    ("Roll", (X, (1, 2), (), X), "one for each of 'dims'"),
    ("ConstantPadNd", (X, (1,), np.int32(0), X), "'pad' is (1,)"),
    ("ConstantPadNd", (X, (-6, 9), np.int32(0), X), "cuts more than the 5 elements"),
    ("ReflectionPad1d", (X, (5, 0), X), "each less than 5"),
    ("Arange", (*I32([0, 3, 0]), numbers(3)), "a step that leads"),
    ("Arange", (*I32([3, 0, 1]), numbers(3)), "a step that leads"),
    ("Arange", (*np.float32([0, np.nan, 1]), numbers(3)), "finite numbers"),
    ("Arange", (*np.float32([0, 1, 0.5]), I32([0, 0])), "a whole start and step"),
    ("Arange", (*I32([0, 4, 1]), numbers(3)), "'out' has shape (3,); allowed: (4,)"),
    ("Tril", (numbers(3), 0, numbers(3)), "allowed: 2 to 8 dimension"),
    ("Argsort", (X, 0, False, X.astype(I32)), "'out' has the dtype int32"),
    ("AvgPool2d", (IMAGE, (2,), (1,), (2,), False, True, 0, 0, IMAGE), "at most half of the window"),
    ("AvgPool2d", (IMAGE, (9,), (1,), (0,), False, True, 0, 0, IMAGE), "a window of (9, 9) does not fit"),
    ("MaxPool", (IMAGE, (1,), (1,), 1, (), (), 0, IMAGE), "'autoPad' is 1"),
    ("MaxPool", (IMAGE, (1,), (1,), 0, (), (2,), 0, IMAGE), "'dilations' is (2,)"),
    ("Im2col", (IMAGE, (1, 1), (1, 1), (0, 0), (0, 1), X), "'stride' is (0, 1)"),
    ("Convolution", convolving(groups=2), "'groups' is 2"),
    ("Convolution", convolving(weight=(3, 2, 1, 1)), "'weight' has shape (3, 2, 1, 1); allowed: (3, 3, 1, 1)"),
    ("Convolution", convolving(stride=(1,)), "'stride' is (1,)"),
    ("Convolution", convolving((3, 3, 1, 1), cube=9), "'cubeMathType' is 9"),
    ("Convolution", convolving((3, 3, 1, 1), transposed=True, extra=(1, 0)), "'outputPadding' is (1, 0)"),
    ("Convolution", convolving((3, 3, 1, 1), padding=(4, 0), transposed=True), "'padding' takes 8"),
    ("TriangularSolve", (X, X, True, False, False, X, X), "'A' has shape (3, 4, 5); allowed: (3, 4, 4)"),
    ("SoftmaxCrossEntropyWithLogits", (X[0], X[0], numbers(5), X[0]), "'loss' has shape (5,); allowed: (4,)"),
]


def test_phase_one_refuses(card):
    for name, arguments, words in REFUSED:
        assert card.phase_one(name, *(handle(card, each) for each in arguments))[2] == 161002, words
        assert words in acl.aclGetRecentErrMsg()
    assert card.phase_one("UpsampleNearest2d", IMAGE, handle(card, (7, 8)), IMAGE)[2] == 161002
    assert "ACL_FORMAT_ND; allowed: ACL_FORMAT_NCHW or ACL_FORMAT_NHWC" in acl.aclGetRecentErrMsg()


def test_an_index_out_of_range_is_a_fault(card, findings):
    row = numbers(1, 4, 5)
    for name, arguments, words in [
        ("GatherV2", (X, 0, I32([-4]), row), "'index' holds -4; allowed: -3 to 2"),
        ("GatherV2", (X[:0], 0, I32([0]), row), "the axis is empty"),
        ("IndexSelect", (X, 0, I32([-1]), row), "'index' holds -1; allowed: 0 to 2"),
        ("Embedding", (X[0], I64([2**62]), row[:, 0]), f"'indices' holds {2**62}"),
        ("InplaceIndexCopy", (X, 0, I64([3]), row), "'index' holds 3"),
        ("Scatter", (X, 2, I32([[[0, 5]]]), row, 1, X), "'index' holds 5; allowed: 0 to 4"),
    ]:
        card.launch(name, *(handle(card, each) for each in arguments))
        assert acl.aclrtSynchronizeStream(card.stream) == 507035
        assert words in acl.aclGetRecentErrMsg()
        assert findings.taken() == ["out-of-bounds error"]


def test_an_index_that_repeats_is_a_warning_if_the_values_differ(card, findings):
    run(card, "InplaceIndexCopy", numbers(3), 0, I32([1, 1]), np.float32([5, 5]))
    assert findings.taken() == []
    run(card, "InplaceIndexCopy", numbers(3), 0, I32([1, 1]), np.float32([5, 6]))
    run(card, "InplaceScatter", numbers(3), 0, I32([1, 1]), np.float32([5, 6]), 0)
    assert findings.taken() == ["aliasing warning"] * 2
