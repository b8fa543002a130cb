"""matmul, group_norm, the gated units and rotary_embedding, against formulas in wider arithmetic."""

import math
import pickle

import ml_dtypes
import numpy as np
import pytest

import uncann as uc
from uncann.engine.passes import panels
from uncann.ops import SHAPED_OPERATORS

RANDOM = np.random.default_rng(1)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def assert_within(found, exact, ulp, of):
    """A 16-bit result has float32's error, and one rounding."""

    def spacing(values, dtype):
        info = ml_dtypes.finfo(dtype)
        return 2.0 ** (np.floor(np.log2(np.maximum(abs(values), float(info.tiny)))) - info.nmant)

    allowed = ulp * spacing(of, np.float32 if found.itemsize == 2 else found.dtype)
    allowed += 0.5 * spacing(abs(exact) + allowed, found.dtype) * (found.itemsize == 2)
    assert found.shape == exact.shape
    assert np.all(abs(found.astype(np.longdouble) - exact) <= allowed)


def assert_product(a, b, **keywords):
    left, right = a.astype(np.longdouble), b.astype(np.longdouble)
    for _ in range(2):  # the second call takes the fast path
        found = uc.matmul(a, b, **keywords)
        assert_within(found, left @ right, a.shape[-1], abs(left) @ abs(right))
        found[...] = 0


SHAPES = [
    *[((5,), (5,)), ((70,), (3, 70, 40)), ((3, 40, 70), (70,)), ((3, 70), (70, 40)), ((40, 70), (70, 2))],
    *[((2, 9, 33), (33, 20)), ((2, 1, 9, 33), (3, 33, 20)), ((2, 3, 1, 64), (2, 1, 64, 40)), ((80, 1), (1, 80))],
    *[((3, 0), (0, 4)), ((0, 3), (3, 4)), ((0, 2, 3), (3, 4)), ((0,), (0,))],
]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_matmul_of_every_rank(left, right, dtype):
    assert_product(normal(*left, dtype=dtype), normal(*right, dtype=dtype))


LAYOUTS = {
    "transposed": lambda x: x.swapaxes(-1, -2).copy().swapaxes(-1, -2),
    "reversed": lambda x: x[..., ::-1, ::-1].copy()[..., ::-1, ::-1],
    "spaced": lambda x: x.repeat(3, -1)[..., ::3],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "repeated": lambda x: np.broadcast_to(x[..., :1], x.shape),
}


@pytest.mark.parametrize("rows", [2, 37])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_matmul_with_any_strides_and_small_panels(monkeypatch, layout, rows):
    for name, size in (("PANEL", 512), ("_SMALL_PANEL", 512), ("_DEEPEST", 32)):
        monkeypatch.setattr(panels, name, size)
    a, b, out, lay = normal(3, rows, 71), normal(3, 71, 41), normal(3, rows, 41), LAYOUTS[layout]
    assert_product(lay(a), b)
    assert_product(a, lay(b))
    assert_product(a, b[0], out=out if layout == "repeated" else lay(out))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [(BFLOAT16, BFLOAT16, BFLOAT16), ("f8", "f8", "f8"), ("f2", BFLOAT16, "f4"), ("f4", "i1", "f4")],
)
def test_matmul_promotes(left, right, result):
    a, b = normal(9, 5000, dtype=left), (3 * normal(5000, 6)).astype(right)
    assert uc.matmul(a, b).dtype == result
    assert_product(a, b)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64"])
def test_integer_products_are_exact_and_wrap(dtype):
    info = np.iinfo(dtype)
    a, b = (RANDOM.integers(info.min, info.max, shape, dtype, endpoint=True) for shape in ((9, 70), (70, 8)))
    exact = (a.astype(object) @ b.astype(object) - info.min) % 2**info.bits + info.min
    assert uc.matmul(a, b).tolist() == exact.tolist()


@pytest.mark.parametrize("rows", [1, 40])
def test_partial_sums_and_special_values(rows):
    a, b = np.full((rows, 128), 300, np.float16), np.full((128, 40), 300, np.float16)
    b[64:, :-1], b[0, 1], b[0, 2], b[:2, 3] = -300, np.nan, np.inf, [np.inf, -np.inf]
    np.testing.assert_equal(uc.matmul(a, b)[-1, [0, 1, 2, 3, -1]], [0, np.nan, np.inf, np.nan, np.inf])
    assert uc.matmul(a, b, out=np.empty((rows, 40), np.float32))[-1, -1] == 128 * 300**2
    assert np.isnan(uc.matmul(np.zeros(a.shape, np.float32), b.astype(np.float32))[-1, 2])


def test_matmul_into_an_operand():
    for _ in range(2):
        a, b = normal(40, 40), normal(40, 40)
        wanted = uc.matmul(a, b, out=np.empty_like(a))
        assert uc.matmul(a, b, out=a) is a
        np.testing.assert_array_equal(a, wanted)


GATES = {
    "glu": lambda a, b: a / (1 + np.exp(-b)),
    "swiglu": lambda a, b: a / (1 + np.exp(-a)) * b,
    "geglu": lambda a, b: a * np.vectorize(math.erfc, otypes="d")(-a / math.sqrt(2)) / 2 * b,
    "reglu": lambda a, b: np.maximum(a, 0) * b,
}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", GATES)
def test_gated_units(name, dtype):
    for shape, dim in (((50, 6, 74), -1), ((50, 6, 74), 1), ((50, 6, 74), 1), ((2, 0), 1)):
        x = 2 * normal(*shape, dtype=dtype)
        exact = GATES[name](*np.split(x.astype(np.float64), 2, dim))
        assert_within(getattr(uc, name)(x, dim), exact, SHAPED_OPERATORS[name].bound.fixed, exact)
    special = np.array([np.nan, np.inf, 1, 1, 1, np.nan], dtype)
    np.testing.assert_equal(getattr(uc, name)(special), [np.nan, np.inf, np.nan])


@pytest.mark.parametrize("dtype", ["float32", BFLOAT16])
@pytest.mark.parametrize("width", [20, 40])
@pytest.mark.parametrize("interleaved", [False, True])
def test_rotary_embedding(interleaved, width, dtype):
    x, cos, sin = normal(2, 5, 3, 40, dtype=dtype), normal(5, 1, width), normal(2, 1, 1, width)
    at = np.arange(40)
    partner, is_first = (at ^ 1, at % 2 == 0) if interleaved else ((at + 20) % 40, at < 20)
    angle = at if width == 40 else at // 2 if interleaved else at % 20
    wide = x.astype(np.float64)
    terms = wide * cos[..., angle], np.where(is_first, -1, 1) * wide[..., partner] * sin[..., angle]
    found = uc.rotary_embedding(x, cos, sin, interleaved)
    assert found.dtype == x.dtype
    assert_within(found, sum(terms), SHAPED_OPERATORS["rotary_embedding"].bound.fixed, np.maximum(*map(abs, terms)))
    for own in (x.copy(), x.copy()):
        assert uc.rotary_embedding(own, cos, sin, interleaved, out=own) is own
        np.testing.assert_array_equal(own, found)


@pytest.mark.parametrize(
    ("shape", "dtype", "is_last"),
    [
        ((2, 6, 5, 9), "f4", False),
        ((2, 6, 8, 100), "f4", False),
        ((1, 6, 32), BFLOAT16, False),
        ((1, 96, 4), "f4", False),
        ((2, 6, 5, 9), "f2", True),
        ((3, 6), "f8", False),
        ((0, 6, 2), "f4", False),
    ],
)
def test_group_norm(shape, dtype, is_last):
    x, (weight, bias) = (normal(*shape) + 3).astype(dtype), normal(2, shape[1], dtype=dtype)
    x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1) if is_last else x
    rows = x.astype(np.longdouble).reshape(shape[0], 2, length := math.prod(shape[1:]) // 2)
    w, b = (each.astype(np.float64).reshape(-1, *[1] * (len(shape) - 2)) for each in (weight, bias))
    for eps in (1e-5, 0.5):
        plain = ((rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + eps)).reshape(shape)
        exact, ulp = plain * w + b, SHAPED_OPERATORS["group_norm"].bound(length)
        largest = np.maximum(abs(exact), np.maximum(abs(w), abs(b)))
        assert_within(uc.group_norm(x, 2, weight, bias, eps), exact, ulp, largest)
        assert_within(uc.group_norm(x, 2, eps=eps), plain, ulp, np.maximum(abs(plain), 1))


def test_group_norm_without_eps_of_a_spread_whose_inverse_overflows():
    tiny = np.float32([[1, 2, 3]]) * np.float32(2.0**-140)
    for eps, size in ((1.0, 0), (0.0, 1.5**0.5), (1.0, 0)):
        np.testing.assert_allclose(uc.group_norm(tiny, 1, eps=eps), [[-size, 0, size]], 1e-6, 1e-30)


X = np.ones((2, 6), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uc.matmul(X, X), "matmul: .* rows of 6 elements meet columns of 2"),
        (lambda: uc.matmul(X, 2), "'other' has no axes"),
        (lambda: uc.matmul(X[..., None, None], X.T[..., None, None]), "batches do not broadcast"),
        (lambda: uc.matmul(X > 0, X.T > 0), "'input' is bool"),
        (lambda: uc.matmul(X, X.T, out=X), "'out' has shape"),
        (lambda: uc.matmul(X, X.T, out=np.ones((2, 2), int)), "'out' is int64"),
        (lambda: uc.glu(X[:, :5]), "^glu: .* an even length along axis -1"),
        (lambda: uc.reglu(X, 2), "'dim' has 2"),
        (lambda: uc.swiglu(X.astype(int)), "'input' is int64; allowed"),
        (lambda: uc.geglu(X, approximate="erf"), "'approximate' is 'erf'"),
        (lambda: uc.rotary_embedding(X, X[:, :2], X), r"'cos' has shape \(2, 2\)"),
        (lambda: uc.rotary_embedding(X[:1], X[0], X), "'sin' has shape"),
        (lambda: uc.rotary_embedding(X, X, X > 0), "'sin' is bool"),
        (lambda: uc.group_norm(X, 4), "'num_groups' is 4"),
        (lambda: uc.group_norm(X, 2.0), "'num_groups' is 2.0; allowed: an integer$"),
        (lambda: uc.group_norm(X[0], 2), "'input' has shape"),
        (lambda: uc.group_norm(X, 2, X), "'weight' has shape"),
        (lambda: uc.group_norm(X, 2, eps=-1), "'eps' is -1"),
        (lambda: uc.fuse(lambda x: uc.swiglu(x))(X), "swiglu: .* cannot be fused"),
        (lambda: uc.plan(uc.matmul, X, X.T), "matmul: .* or planned"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(uc.UncannError, match=message):
        call()


def test_lists_and_pickle():
    assert pickle.loads(pickle.dumps(uc.matmul))([[1, 2]], [3, 4]).tolist() == [11]
