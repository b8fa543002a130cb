"""Every declared operator gives the same bits however it is called."""

import pickle

import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.catalogue import CASES
from tests.samples import BFLOAT16
from uncann.ops import OPERATORS

ARRAY_API = """abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or
    bitwise_right_shift bitwise_xor ceil clip copysign cos cosh divide equal exp expm1 floor floor_divide greater
    greater_equal isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp logical_and logical_not logical_or
    logical_xor maximum minimum multiply negative not_equal positive pow reciprocal remainder round sign signbit sin
    sinh sqrt square subtract tan tanh trunc where"""


@pytest.mark.parametrize("case", CASES, ids=str)
def test_layouts_scalars_in_place_and_fused(case):
    # Half the operators in each, since bfloat16 has a loop of its own.
    dtype = (
        np.dtype(np.int32) if not case.reference.floats else BFLOAT16 if len(case.name) % 2 else np.dtype(np.float32)
    )
    first, *others = (samples.random_values(dtype, 40 * 37, seed).reshape(40, 37) for seed in range(len(case.arrays)))
    numbers = [3, 2][: len(others)]
    expected = case(first, *(np.full_like(first, number) for number in numbers))
    assert samples.same_bits(case(first[::-1, ::2], *numbers), expected[::-1, ::2])

    expected = case(first, *others)
    assert samples.same_bits(
        uc.fuse(lambda a, b=None, c=None: case(*(a, b, c)[: len(case.arrays)]))(first, *others), expected
    )
    assert samples.same_bits(case(first.T.copy().T, *others, out=np.empty_like(expected)), expected)
    for length in (0, 1, 33):
        assert samples.same_bits(case(*(each[1, :length] for each in (first, *others))), expected[1, :length])
    if expected.dtype == dtype:
        assert samples.same_bits(case(first, *others, out=first), expected)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_refusals(case):
    good = [np.ones(3, np.float32 if case.reference.floats else np.int32)] * len(case.arrays)
    for arrays, out, words in [
        ([good[0] * 1j, *good[1:]], None, "unsupported dtype complex"),
        ([np.ma.array(good[0]), *good[1:]], None, "masked array"),
        (good, np.zeros(4), "must have the result's shape"),
        (good, np.broadcast_to(0.0, 3), "read-only"),
        *[([*good[1:], np.ones(2, good[0].dtype)], None, "do not broadcast")] * (len(good) > 1),
        *[([np.ones(3)] * len(good), None, "is float64; allowed: int8")] * (not case.reference.floats),
    ]:
        with pytest.raises(uc.UncannError, match=f"^{case.name}: .*{words}"):
            case(*arrays, out=out)


def test_bad_parameters():
    x, n = np.float32([1, -2]), np.int8([1, -2])
    for call, words in [
        (lambda: uc.add(n, n, alpha=0.5), "'alpha' is a float, and the result is int8"),
        (lambda: uc.div(x, x, rounding_mode="up"), "allowed: None, 'trunc', 'floor'"),
        (lambda: uc.div(n > 0, n > 0, rounding_mode="floor"), "is bool; allowed"),
        (lambda: uc.gelu(x, approximate=None), "allowed: 'none', 'tanh'"),
        (lambda: uc.round(x, decimals=1.0), "allowed: an integer"),
        (lambda: uc.round(x, decimals=400), "-308 to 308"),
        (lambda: uc.round(n, decimals=-1), "allowed for int8: 0 to"),
        (lambda: uc.clamp(x), "give at least one"),
        (lambda: uc.clamp(n, 300), "int8 holds -128 to 127"),
        (lambda: uc.fill(n, 300), "int8 holds -128 to 127"),
        (lambda: uc.softshrink(x, -0.5), "allowed: 0 or more"),
        (lambda: uc.softplus(x, x), "must be a Python number"),
        (lambda: uc.isin(x, x), "allowed: one number"),
        (lambda: uc.masked_fill(x, n, 0), "'mask' is int8; allowed: bool"),
    ]:
        with pytest.raises(uc.UncannError, match=words):
            call()


def test_the_fast_path_tells_integer_modes_apart():
    x = np.float64([1.23456])
    for _ in range(2):
        assert [uc.round(x, decimals=each)[0] for each in (2, 3, np.int64(4), 0)] == [1.23, 1.235, 1.2346, 1]


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.float32, np.float64], ids=str)
def test_nan_to_num_gives_the_dtypes_own_limits(dtype):
    x = np.array([np.nan, np.inf, -np.inf, 1], dtype)
    largest = np.nextafter(x[1], x[3])
    assert uc.nan_to_num(x).tolist() == [0, largest, -largest, 1]


def test_names():
    assert all(getattr(uc, name).__doc__ for name in (*ARRAY_API.split(), *OPERATORS))
    assert all(pickle.loads(pickle.dumps(getattr(uc, name))) is getattr(uc, name) for name in OPERATORS)
    assert (uc.clip, uc.arctan2) == (uc.clamp, uc.atan2)
