"""A row gives the same bits however it lies in memory, is cut into tiles, or is shared among threads."""

import hashlib
import math
import os
import platform
import re

import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.backends.test_targets import AVX512, NEON, loop_of
from tests.rows import cases
from tests.samples import BFLOAT16, FLOATS, same_bits
from uncann.api.dispatch import Dispatcher
from uncann.backends.cpu import kernels, machine
from uncann.engine.passes import rows as planning
from uncann.engine.passes import tiles
from uncann.ir.reductions import CHUNK
from uncann.ops import ROW_OPERATORS

TRIALS = int(os.environ.get("UNCANN_TEST_TRIALS", "20"))  # many more under a sanitizer


def fresh(name):
    """The function with nothing planned yet."""
    return Dispatcher(ROW_OPERATORS[name]).array_function


def scattered(x, random):
    """The same elements, with the axes in any order in memory, gaps, reversals, and perhaps bytes swapped."""
    order, steps = random.permutation(x.ndim), random.choice([1, 1, 1, -1, 2], x.ndim)
    dtype = x.dtype.newbyteorder() if random.random() < 0.1 and x.dtype != BFLOAT16 else x.dtype
    padded = [x.shape[axis] * abs(steps[axis]) + (random.random() < 0.3) for axis in order]
    view = np.zeros(padded, dtype).transpose(np.argsort(order))[(..., *(slice(None, None, step) for step in steps))]
    view = view[(..., *map(slice, x.shape))]
    view[...] = x
    return view


def by_rows(name, x, axes, others):
    """From a dense matrix with a row to a line."""
    order = [axis for axis in range(x.ndim) if axis not in axes] + axes
    moved = np.ascontiguousarray(x.transpose(order))
    matrix = moved.reshape(-1, math.prod(x.shape[axis] for axis in axes))
    if name in cases.NORMS:
        return getattr(uc, name)(matrix, matrix.shape[1], others["weight"].ravel()).reshape(x.shape)
    result = getattr(uc, name)(matrix, dim=1)
    if result.ndim == 1:
        return result.reshape(moved.shape[: x.ndim - len(axes)])
    return result.reshape(moved.shape).transpose(np.argsort(order))


def any_tiles(random):
    def choose(nest, sizes, program):
        usual, (rows, length) = tiles.choose_tiles(nest, sizes, program), nest.shape[-2:]
        may_cut = length > CHUNK and all(each.kind != "scan" for each in program.passes) and random.random() < 0.6
        columns = CHUNK * int(random.integers(1, length // CHUNK + 1)) if may_cut else length
        may_turn = all(len(runs) < 2 for runs in nest.runs)
        turned, keeps = may_turn and random.random() < 0.4, random.random() < 0.7
        return tiles.Tiles(int(random.integers(1, rows + 1)), columns, turned, keeps) if length else usual

    return choose


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("sum", "float32"),
        ("softmax", "float32"),
        ("layer_norm", "float32"),
        ("argmax", "float16"),
        ("cumsum", "float64"),
        *[
            pytest.param(name, dtype, marks=pytest.mark.sample(99))
            for at, name in enumerate(cases.NAMES)
            for dtype in (BFLOAT16, FLOATS[3 * (at % 2)])
        ],
        pytest.param("amin", "int8", marks=pytest.mark.sample(99)),
    ],
    ids=str,
)
def test_any_layout_tiles_and_threads(name, dtype, threads, monkeypatch):
    random = np.random.default_rng(list(name.encode()))
    for trial in range(TRIALS):
        shape = [int(random.choice([1, 2, 3, 9, 17, 40])) for _ in range(random.integers(1, 5))]
        shape[random.integers(len(shape))] = int(random.choice([1, 31, 130, 513, 1100]))
        while math.prod(shape) > 60000:
            shape.pop(random.integers(len(shape)))
        count = 1 if "softmax" in name or name.startswith(("arg", "cum")) else random.integers(1, len(shape) + 1)
        axes = sorted(random.permutation(len(shape))[:count].tolist())
        x = (random.normal(size=shape) * 3 + random.choice([0, 0, 50], [*shape[:-1], 1])).astype(dtype)
        x.flat[random.integers(x.size)] = random.choice([0, 1] if x.dtype.kind == "i" else [0, 6e4, np.inf, np.nan])
        others = {"dim": axes if count > 1 else axes[0]}
        if name in cases.NORMS:
            axes = list(range(len(shape) - count, len(shape)))
            weight = random.normal(size=shape[-count:]).astype(dtype)
            others = {"normalized_shape": weight.shape, "weight": scattered(weight, random)}
        given = scattered(x, random)
        if random.random() < 0.2:
            given = np.broadcast_to(given[(slice(None),) * random.integers(x.ndim) + (slice(1),)], shape)
        expected = by_rows(name, given.astype(dtype), axes, others)

        with monkeypatch.context() as patch:
            threads(int(random.integers(1, 5)))
            patch.setattr("uncann.backends.cpu.sweeps.CYCLES_PER_THREAD", 100)
            if trial % 2:
                patch.setattr(planning, "choose_tiles", any_tiles(random))
            if trial % 3 == 0:  # so that it fetches ahead, and stores past the caches
                patch.setattr(machine, "cache_bytes", lambda: 64)
            function, out = fresh(name), scattered(np.zeros_like(expected), random) if trial % 4 < 2 else None
            for _ in range(2):
                assert same_bits(function(given, **others, out=out), expected), (trial, shape, given.strides, axes)


@pytest.mark.parametrize("name", ["sum", "var", "softmax", "rms_norm"])
def test_a_long_row_that_threads_share(name, threads):
    x = np.random.default_rng(0).normal(size=CHUNK**2 + 700).astype(np.float32)
    results = []
    for count in (1, 2, 7):
        threads(count)
        results.append(fresh(name)(**cases.along_last(name, x)))
    assert all(same_bits(each, results[0]) for each in results)
    assert cases.wrong_rows(name, cases.along_last(name, x)) == []


@pytest.mark.parametrize("name", ["softmax", "cumsum", "layer_norm", "sum"])
def test_out_may_overlap_the_input(name):
    """Each call after the first of its shapes may take the launcher's fast path, which must see the overlap itself."""
    x, function = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32), fresh(name)
    expected = function(**cases.along_last(name, x))
    for shift in (1600, 1600, 0, 0, 1, 40, -1, -40, 1599, 1600):
        memory = np.zeros(5000, np.float32)
        memory[100:1700] = x.ravel()
        out = memory[100 + shift :][: expected.size].reshape(expected.shape)
        assert function(**cases.along_last(name, memory[100:1700].reshape(40, 40)), out=out) is out
        assert same_bits(out, expected), shift
    for _ in range(2):
        y = x.copy()
        assert same_bits(function(**cases.along_last(name, y), out=y.T if expected.ndim > 1 else y[:, 0]), expected)


def test_out_may_overlap_the_weight():
    x = np.random.default_rng(0).normal(size=(300, 300)).astype(np.float32)
    expected = uc.rms_norm(x, 300, x[0].copy())
    for _ in range(2):
        y = x.copy()
        assert same_bits(uc.rms_norm(y, 300, y[0], out=y), expected)


def test_out_of_another_dtype():
    x = np.random.default_rng(0).normal(size=(3, 700)).astype(np.float32)
    for function in (uc.sum, uc.softmax) * 2:
        own, wide = function(x, 1), function(x.astype(np.float64), 1)
        assert same_bits(function(x, 1, out=np.empty(own.shape)), wide)
        assert same_bits(function(x, 1, out=np.empty(own.shape, np.float16)), own.astype(np.float16))
        with pytest.raises(uc.UncannTypeError, match="'out' is int32 and the result is float32"):
            function(x, 1, out=np.empty(own.shape, np.int32))
    assert uc.argmax(x, 1, out=np.empty(3, np.int16)).tolist() == x.argmax(1).tolist()
    with pytest.raises(uc.UncannValueError, match=r"must have the result's shape \(3,\)"):
        uc.sum(x, 1, out=np.empty((3, 1), np.float32))


def test_the_fast_path_tells_calls_apart():
    x, dims = np.arange(64, dtype=np.float32).reshape(4, 4, 4), [0]
    for _ in range(2):
        for shape in ((4, 4, 4), (2, 8, 4), (64,)):
            for dim, keepdim in ((0, False), (-1, False), (0, True), (None, False), ((0,), False)):
                assert same_bits(uc.sum(x.reshape(shape), dim, keepdim), x.reshape(shape).sum(dim, keepdims=keepdim))
        for dims[0] in (0, 1):
            assert same_bits(uc.sum(x, dims), x.sum(dims[0]))
        for p in (1, 2, 3, 4, 2.0, 0, -1):
            assert uc.norm(x[1, 1], p) == pytest.approx(np.linalg.norm(x[1, 1], p))
        tiny = np.float32([1e-44, -1e-44])
        assert [uc.rms_norm(tiny, 2, eps=eps)[0] > 0.9 for eps in (1e-5, 0.0, 1e-6)] == [False, True, False]


def calls():
    for dtype, names in zip(FLOATS, ("amax rms_norm", "softmax", "layer_norm argmin sum", "cumsum norm"), strict=True):
        x = cases.hard_rows(dtype, 545)[::3]
        for name in names.split():
            for each in (x, np.asfortranarray(x))[: 1 + (name in ("softmax", "sum", "cumsum"))]:
                yield getattr(uc, name), cases.along_last(name, each)


def digests():
    return [hashlib.sha256(samples.canonical_bytes(function(**given))).hexdigest() for function, given in calls()]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")
def test_without_avx(python):
    program = """
        from tests.rows.test_layouts import digests, kernels
        print(kernels.toolchain.host().simd.lower(), *digests())
    """
    assert python(program, UNCANN_SIMD="sse").split() == ["sse", *digests()]


@pytest.mark.parametrize(("target", "register"), [(NEON, r"v\d+\.\d+[bhsd]"), (AVX512, "zmm")], ids=["neon", "avx512"])
@pytest.mark.sample(2)
def test_other_processors_get_vector_code_with_no_calls(target, register, monkeypatch):
    monkeypatch.setattr(planning, "kernel_for", lambda *given: kernels.Kernel(*given, target))
    monkeypatch.setattr(planning, "fold_for", lambda *given: kernels.Fold(*given[:3], target, given[3]))
    monkeypatch.setattr(planning, "scan_for", lambda *given: kernels.Scan(*given[:2], target, *given[2:]))
    for function, given in calls():
        assembly = "\n".join(each.assembly for each in loop_of(function, tuple(given.values())).kernels)
        assert re.search(register, assembly) or function is uc.cumsum  # along a row, each sum waits for the last
        assert not re.search(r"^\s+(callq?|bl)\s", assembly, re.MULTILINE)
