"""Fused functions that reduce, and the other things that take a function."""

import copy
import pickle
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import uncann as uc
from tests.rows import cases
from tests.rows.test_layouts import TRIALS
from tests.samples import same_bits
from uncann.cli import app
from uncann.verify.targets import rows

X = np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32)

PER_ROW = [uc.sum, uc.mean, uc.amax, uc.amin, uc.logsumexp, uc.std, lambda x, dim, keepdim: uc.norm(x, 2, dim, keepdim)]
PER_ROW += [lambda x, dim, keepdim: uc.cast(uc.argmax(x, dim, keepdim), "float32")]
ALONG = [uc.softmax, uc.log_softmax, uc.cumsum, lambda x, dim: uc.tanh(x), lambda x, dim: uc.mul(x, 0.5)]
BINARY = [uc.add, uc.sub, uc.mul, uc.maximum, lambda a, b: uc.where(uc.gt(a, b), a, uc.exp(uc.neg(uc.abs(b))))]


def random_body(seed, dim):
    def body(x, y, weight, of_row, without_axis):
        random = np.random.default_rng(seed)

        def pick(items):
            return items[min(int(random.exponential(len(items) / 2)), len(items) - 1)]

        full, rows = [x, y], [of_row]
        for kind in random.integers(5, size=7):
            if kind == 0:
                full.insert(0, ALONG[random.integers(len(ALONG))](pick(full), dim))
            elif kind == 1:
                rows.insert(0, BINARY[random.integers(len(BINARY))](pick(rows), pick(rows)))
            elif kind == 2:
                full.insert(0, BINARY[random.integers(len(BINARY))](pick(full), pick([weight, *full])))
            else:
                rows.insert(0, PER_ROW[random.integers(len(PER_ROW))](pick(full), dim, keepdim=True))
                full.insert(0, BINARY[random.integers(len(BINARY))](pick(full), rows[0]))
        last = PER_ROW[random.integers(len(PER_ROW))]
        results = [full[0], uc.add(rows[0], last(x, dim, keepdim=True))]
        results = results[random.integers(2) :][: random.integers(1, 3)]
        if without_axis is not None:
            results.insert(random.integers(2), uc.mul(last(pick(full), dim, keepdim=False), without_axis))
        return tuple(results)

    return body


@pytest.mark.parametrize("seed", range(TRIALS // 5))
def test_random_functions_against_separate_calls(seed):
    random, dim = np.random.default_rng(seed), -1 - seed % 2
    shape = [2, 11, 11]
    shape[dim] = (3, 40, 700)[seed % 3]
    x, y = random.normal(size=(2, *shape)).astype(np.float32)
    weight = y[0, 0] if dim == -1 else y[0, :, :1]
    given, body = (x, y, weight, x.max(dim, keepdims=True), y.min(dim) if seed % 5 else None), random_body(seed, dim)
    for fused, separate in zip(uc.fuse(body)(*given), body(*given), strict=True):
        assert same_bits(fused, separate)


def test_a_users_norm_makes_one_trip():
    @uc.fuse
    def norm(x, residual, weight, eps=1e-6):
        x = x + residual
        return x * uc.rsqrt((x * x).mean(-1, keepdim=True) + eps) * weight, x

    x, residual = np.random.default_rng(0).normal(size=(2, 64, 600)).astype(np.float32)
    weight, total = x[0].copy(), x + residual
    plan = uc.plan(norm, x, residual, weight, out=(x, residual))
    assert plan.workspace_size == 0
    assert "in 1 trip(s) through memory" in plan.explain()
    plan.run()
    assert same_bits(residual, total)
    np.testing.assert_allclose(x, uc.rms_norm(total, 600, weight, 1e-6), rtol=1e-6)


@pytest.mark.parametrize("dim", [None, 0, (0, 1)])
def test_leading_axes_need_no_keepdim(dim):
    def body(x, scale):
        centred = uc.sub(x, mean := uc.mean(x, dim))
        return uc.div(centred, uc.amax(uc.abs(centred), dim)), uc.mul(mean, scale), uc.add(mean, uc.sum(x, dim, True))

    scale = X[0, 0, 0] if dim is None else X[0, 0]
    assert all(map(same_bits, uc.fuse(body)(X, scale), body(X, scale)))


def test_16_bit_intermediates():
    x = np.float16([300, 400, 0.001])
    assert uc.fuse(lambda x: uc.sqrt((x * x).sum()))(x) == 500
    assert uc.fuse(lambda x: (x * x).argmax())(x) == uc.argmax(uc.mul(x, x)) == 0  # both squares round to infinity


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x, y: x.sum(-1, True) + y.sum(-2, True), "reduces the axes (-1,) and also (-2,); make two calls"),
        (lambda x, y: x.sum(-1).sum(-1), "it reduces the result of a reduction; make two calls"),
        (lambda x, y: x.sum(0).sum(0), "it reduces the result of a reduction; make two calls"),
        (lambda x, y: x - x.mean(-1), "'x' has the reduced axes, and is combined with a result that has not"),
        (lambda x, y: x.sum(-1) + x.sum(-1, True), "with and without the reduced axes; use keepdim=True for all"),
        (lambda x, y: x.softmax(-1).permute((1, 0, 2)), "it rearranges the result of a reduction"),
        (lambda x, y: x.sum(-1, True).sum(-1, True) + y, "it reduces rows of shape (1,), and other operands have"),
        (lambda x, y: x.sum(3), "'dim' has 3, and the shape is (3, 4, 5); allowed: -3 to 2"),
        (lambda x, y: x.sum((0, -3)), "'dim' is (0, -3), which names an axis twice"),
        (lambda x, y: x.sum(y), "'dim' is <traced float32>; allowed: an integer"),
        (lambda x, y: x.layer_norm(4), "'normalized_shape' is (4,) and 'input' has shape (3, 4, 5)"),
        (lambda x, y: x.rms_norm(5, y), "'weight' has shape (3, 4, 5); it must have the 'normalized_shape', (5,)"),
    ],
)
def test_refusals(body, message):
    with pytest.raises(uc.UncannError, match=re.escape(message)):
        uc.fuse(body)(X, X)


def test_no_axes_and_plain_numbers():
    for name in sorted(set(cases.NAMES) - set(cases.NORMS)):
        assert cases.wrong_rows(name, {"input": np.array(-2.5, np.float32), "dim": 0}) == []
    results = [uc.sum(2.5), uc.sum(3), uc.sum(True), uc.softmax(4.0, 0), uc.argmax(7), uc.any(0), uc.logsumexp(3, 0)]
    assert list(map(repr, results)) == ["2.5", "3", "1", "1.0", "0", "False", "3.0"]
    assert same_bits(uc.amax(np.float16(2)), np.float16(2))
    assert uc.mean([[1.0, 2.0], [3.0, 5.0]], 1).tolist() == [1.5, 4]


def test_numpys_keywords():
    expected = uc.sum(X, 1, True)
    assert same_bits(uc.sum(X, axis=1, keepdims=True), expected)
    assert same_bits(uc.plan(uc.sum, X, axis=1, keepdims=True).run(), expected)
    assert same_bits(uc.fuse(lambda x: (x.sum(axis=1, keepdims=True), uc.sum(x, axis=1)))(X)[0], expected)
    with pytest.raises(uc.UncannTypeError, match="'axis'"):
        uc.sum(X, dim=0, axis=1)


def test_pickling():
    assert all(pickle.loads(pickle.dumps(getattr(uc, name))) is getattr(uc, name) for name in cases.NAMES)
    fused = uc.fuse(lambda x: x / x.sum(-1, True))
    assert same_bits(pickle.loads(pickle.dumps(fused))(X), copy.deepcopy(fused)(X))


def test_plans():
    x = X.copy()
    plan = uc.plan(uc.var, x, (0, 2))
    x *= 2
    assert same_bits(plan.run(), uc.var(x, (0, 2)))
    assert repr(plan) == "<uncann plan for var: float32 (4,)>"
    assert "rows of 15 elements along the axes (-3, -1)" in plan.explain("layout")
    plan = uc.plan(uc.sum, x, 1)
    assert "reduce %0 for sum" in plan.explain("ir")
    assert "fadd" in plan.explain("llvm")
    assert "kernel" in plan.explain("asm")
    with pytest.raises(uc.UncannValueError, match="it has reductions, which run only on the CPU"):
        plan.explain("ptx")
    assert "rows of 0 elements" in uc.plan(uc.sum, np.ones((3, 0)), 1).explain()
    with pytest.raises(uc.UncannValueError, match="it has no elements, so it has no kernel"):
        uc.plan(uc.sum, np.ones((0, 3)), 1).explain("llvm")


def test_as_the_reference_of_a_custom_operator():
    for name, inputs, attributes, expected in (
        ("softmax", [X], {}, uc.softmax(X, -1)),
        ("sum", [X], {"dim": 0}, uc.sum(X, 0)),
        ("rms_norm", [X, X[0, 0]], {"eps": 0.5}, uc.rms_norm(X, 5, X[0, 0], 0.5)),
    ):
        (found,) = rows.as_reference(name)(inputs, attributes)
        np.testing.assert_allclose(found.values, expected, rtol=1e-5)


def test_export_refuses_rows(tmp_path):
    (tmp_path / "mine.py").write_text("import uncann as uc\nshares = uc.fuse(lambda x: x / x.sum(-1, True))\n")
    for target in ("softmax", f"{tmp_path}/mine.py:shares"):
        result = CliRunner().invoke(app, ["export", target, "-o", str(tmp_path / "made")])
        assert result.exit_code == 2
        assert "it works along rows" in " ".join(result.output.split())


@pytest.mark.parametrize(
    "name",
    ["softmax", *(pytest.param(each, marks=pytest.mark.sample(99)) for each in cases.NAMES if each != "softmax")],
)
def test_uncann_test(name, python):
    options = ["--dtype", "float32"] * (name == "softmax")
    program = f"from uncann.cli import app; app({['test', name, *options]})"
    assert "PASSED" in python(program)
