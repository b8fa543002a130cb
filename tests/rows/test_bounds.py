"""Each operator over rows against its reference, and the references against exact arithmetic."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.rows import cases
from tests.samples import BFLOAT16, FLOATS, HALVES, INTEGERS, same_bits
from uncann.ir.reductions import tree_depth
from uncann.verify.references.rows import answer


@pytest.mark.sample(11, among="float16|norm p")
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("variant", cases.VARIANTS, ids=cases.label)
def test_within_the_bound(variant, dtype):
    name, others = variant
    for length in (1, 31, 545):
        x = np.concatenate([cases.hard_rows(dtype, length), cases.everyday_rows(dtype, 2, length)])
        assert cases.wrong_rows(name, cases.along_last(name, x, **others)) == [], length


@pytest.mark.sample(11)
@pytest.mark.parametrize("dtype", [*INTEGERS, np.dtype(bool)], ids=str)
@pytest.mark.parametrize(
    "name", ["sum", "prod", "cumsum", "amax", "amin", "argmax", "argmin", "all", "any", "logsumexp"]
)
def test_integers(name, dtype):
    x = samples.random_values(dtype, 4 * 600).reshape(4, 600)
    x[1], x[2], x[3, 1:] = x[1] | dtype.type(1), 0, samples.special_values(dtype)[-1]
    if name.startswith("arg") and dtype.kind == "b":
        with pytest.raises(uc.UncannTypeError, match="'input' is bool"):
            getattr(uc, name)(x)
    else:
        assert cases.wrong_rows(name, cases.along_last(name, x)) == []


def exactly(name, x, weight, bias):
    mean, top = mpmath.fsum(x) / len(x), max(x)
    spread, weights = mpmath.fsum((each - mean) ** 2 for each in x), mpmath.fsum(mpmath.exp(each - top) for each in x)
    squares, trios = mpmath.fsum(each**2 for each in x), list(zip(x, weight, bias, strict=True))
    return {
        "sum": [mean * len(x)],
        "mean": [mean],
        "prod": [mpmath.fprod(x)],
        "var": [spread / (len(x) - 1)],
        "std": [mpmath.sqrt(spread / (len(x) - 1))],
        "norm": [mpmath.sqrt(squares)],
        "logsumexp": [top + mpmath.log(weights)],
        "cumsum": [mpmath.fsum(x[: at + 1]) for at in range(len(x))],
        "softmax": [mpmath.exp(each - top) / weights for each in x],
        "log_softmax": [each - top - mpmath.log(weights) for each in x],
        "layer_norm": [(each - mean) / mpmath.sqrt(spread / len(x) + 1e-5) * w + b for each, w, b in trios],
        "rms_norm": [each / mpmath.sqrt(squares / len(x) + 2.0**-52) * w for each, w, _ in trios],
    }.get(name)


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_references_have_digits_to_spare(name):
    def precise(number):
        return mpmath.mpf(float(number)) + mpmath.mpf(float(number - np.longdouble(float(number))))

    noise = np.random.default_rng(1).normal(size=19)
    for x in (noise * 9, 1e15 + np.round(noise) / 8):
        given = cases.along_last(name, x)
        found = answer(name, given)
        with mpmath.workprec(300):
            columns = (list(map(precise, given.get(key, x))) for key in ("input", "weight", "bias"))
            wanted = exactly(name, *columns)
            if wanted is None:
                assert found.values == getattr(np, name)(x)
                continue
            for value, unit, exact in zip(found.values.flat, found.unit.flat, wanted, strict=True):
                assert abs(precise(value) - exact) <= precise(unit) * 2.0**-58


def tree_sum(row):
    """The tree, from its description in the manual."""
    while True:
        sums = []
        for start in range(0, len(row), 512):
            lanes = np.zeros(32, row.dtype)
            for at in range(start, min(start + 512, len(row)), 32):
                lanes[: len(row[at : at + 32])] += row[at : at + 32]
            while len(lanes) > 1:
                lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
            sums.append(lanes[0])
        if len(row := np.array(sums)) == 1:
            return row[0]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_sum_has_the_bits_of_its_tree(dtype):
    x = np.random.default_rng(2).normal(size=512 * 513 + 1).astype(dtype)
    working = x.astype(np.float32) if dtype in HALVES else x
    for length in (1, 5, 32, 33, 511, 512, 513, 16385, len(x)):
        assert same_bits(uc.sum(x[:length]), tree_sum(working[:length]).astype(dtype))


def test_the_bound_of_a_sum_is_nearly_reached():
    """Each lane starts at 1, and then loses 15 terms of half its last place."""
    x = np.full(512, 2.0**-24, np.float32)
    x[:32], x[31] = 1, 0
    error, bound = cases.worst("sum", {"input": x})
    assert 0.7 * bound < error <= bound


def test_the_error_grows_with_the_logarithm():
    assert [tree_depth(2**power) for power in (0, 5, 9, 18, 27, 36)] == [0, 5, 20, 40, 60, 80]
    for power in (10, 17, 24):
        total = uc.sum(np.broadcast_to(np.float32(0.1), 2**power))
        assert abs(Fraction(float(total)) - Fraction(float(np.float32(0.1))) * 2**power) <= power / 2 * np.spacing(
            total
        )


def test_sixteen_bit_sums_neither_overflow_nor_stall():
    x = np.float16([60000] * 64 + [-60000] * 64 + [3])
    assert (uc.sum(x), uc.mean(x[:64]), uc.cumsum(x, 0)[-1], uc.std(x[:128], correction=0)) == (3, 60000, 3, 60000)
    assert (uc.sum(x[:64]), uc.sum(x[:64], dtype="float32")) == (math.inf, 64 * 60000)
    assert uc.sum(x[:64], out=np.empty((), np.float32)) == 64 * 60000
    assert uc.norm(np.float16([30000, 40000])) == np.float16(50000)
    for dtype in (np.float16, BFLOAT16):
        assert uc.sum(np.ones(8192, dtype)) == uc.cumsum(np.ones(8192, dtype), 0)[-1] == 8192


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_survives_a_lane_that_overflows(dtype):
    assert uc.prod(np.arange(1000, dtype=dtype)) == 0
    assert uc.prod(np.tile(dtype([-(2.0**100), 2.0**-100]), 301)) == -1
    assert uc.prod(np.tile(dtype([2.0**100, 2.0**-99]), 2000)) == math.inf


def test_ties_go_to_the_first_and_nan_wins():
    x = np.zeros((4, 2000), np.float32)
    x[0, [1500, 545, 576]], x[1, [1999, 600]], x[1, 3], x[2, 700], x[3] = 1, np.nan, np.inf, -0.0, -np.inf
    for rows, axis in ((x, 1), (np.tile(x.T, 5), 0)):
        assert uc.argmax(rows, axis).tolist()[:4] == uc.argmin(-rows, axis).tolist()[:4] == [545, 600, 0, 0]
    assert uc.argmax(x[:1].reshape(40, 50).T) == np.argmax(x[:1].reshape(40, 50).T)
    assert same_bits(uc.amax(np.float32([[-0.0, 0], [0, -0.0], [-0.0, -0.0]]), 1), np.float32([0, 0, -0.0]))


def test_masked_elements_get_exactly_nothing():
    for dtype in FLOATS:
        x = np.array([[0, -np.inf], [-np.inf, -np.inf]], dtype)
        assert same_bits(uc.softmax(x, 1), np.array([[1, 0], [np.nan, np.nan]], dtype))
        assert same_bits(uc.logsumexp(x, 1), np.array([0, -np.inf], dtype))


@pytest.mark.parametrize("name", cases.NAMES)
def test_empty_axes(name):
    for shape in ((0, 5), (3, 0), (0, 0)):
        given = cases.along_last(name, np.ones(shape, np.float32))
        if name in ("amax", "amin", "argmax", "argmin") and not shape[1]:
            with pytest.raises(uc.UncannValueError, match="the rows are empty"):
                getattr(uc, name)(**given)
        else:
            assert cases.wrong_rows(name, given) == []


def test_a_row_of_more_than_two_to_the_31():
    length = 2**31 + 1001
    assert uc.sum(np.broadcast_to(np.float32(1), length)) == np.float32(length)
    # Overlapping windows: element (i, j) is cells[i + j], so only the row's last element is the last cell.
    cells = np.zeros(2**16 + 2**15 + 5, np.int8)
    cells[-1] = 7
    windows = np.lib.stride_tricks.sliding_window_view(cells, 2**16)
    assert uc.argmax(windows) == windows.size - 1 > 2**31


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_result_just_beyond_the_bound_is_caught(dtype, monkeypatch):
    x = cases.everyday_rows(dtype, 1, 31)
    result = uc.softmax(x, -1)
    result.view(f"u{dtype.itemsize}")[2, 5] += 2 if dtype in HALVES else 40
    monkeypatch.setattr(uc, "softmax", lambda **given: result)
    assert cases.wrong_rows("softmax", cases.along_last("softmax", x)) == [2]
