import math

import numpy as np
import pytest

import uncann as uc
from tests import measures, samples
from tests.samples import DTYPES, FLOATS, HALVES


def converted(number, dtype):
    if dtype.kind == "b":
        return number != 0
    if dtype in FLOATS:
        return measures.round_to(number, dtype) if math.isfinite(number) else number
    if not isinstance(number, float):
        return measures.wrapped([number], dtype)[0]
    info = np.iinfo(dtype)
    return 0 if math.isnan(number) else int(max(info.min, min(info.max, number)))


def beside_ties(source, target):
    """Values of `source` at and next to the midpoints of `target`, where rounding twice goes wrong."""
    bits = {"float16": 11, "bfloat16": 8, "float32": 24}.get(target.name)
    if bits is None or source.itemsize < 4:
        return np.zeros(0, source)
    if source.kind == "f":
        ties = np.array([(2**bits + odd) * 2.0**scale for odd in (1, 3) for scale in (-bits, 2, -bits - 14)], source)
        return np.concatenate([ties, np.nextafter(ties, source.type(0)), -np.nextafter(ties, source.type(np.inf))])
    scale = 8 * source.itemsize - 2 - bits
    signs = (1, -1) if source.kind == "i" else (1, 2)
    ties = [sign * ((2**bits + odd) << scale) for odd in (1, 3) for sign in signs]
    return np.array([tie + step for tie in ties for step in (-1, 0, 1)], source)


@pytest.mark.parametrize("source", DTYPES, ids=str)
@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_every_cast_rounds_once(source, target):
    x = np.concatenate([*samples.operands(source, 1, 200), beside_ties(source, target)])
    with np.errstate(invalid="ignore"):
        numbers = (x.astype(float) if source in FLOATS else x).tolist()
        expected = np.array([converted(number, target) for number in numbers], target)
    assert samples.same_bits(uc.cast(x, target), expected)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_every_16_bit_value_and_midpoint(dtype):
    every = samples.every_value(dtype)
    wide = uc.cast(every, np.float32)
    with np.errstate(all="ignore"):
        assert samples.same_bits(wide, every.astype(np.float32))
        midpoints = wide[:-1] + (wide[1:] - wide[:-1]) / 2
        x = np.concatenate([wide, midpoints, *(np.nextafter(midpoints, np.float32(way)) for way in (0, np.inf))])
        assert samples.same_bits(uc.cast(x, dtype), x.astype(dtype))


@pytest.mark.parametrize("spelling", ["float16", np.float16, np.dtype("float16")])
def test_spellings_of_a_dtype(spelling):
    assert uc.cast(np.ones(2), spelling).dtype == np.float16


@pytest.mark.parametrize("spelling", ["complex64", np.complex64, np.floating, None, 3, object])
def test_what_is_no_dtype_of_ours(spelling):
    with pytest.raises(uc.UncannTypeError, match=r"cast: 'dtype' is .*; allowed: float16"):
        uc.cast(np.ones(2), spelling)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_where(dtype):
    first, second = samples.operands(dtype, 2, 100)
    condition = samples.random_values(np.dtype(bool), len(first))
    assert samples.same_bits(uc.where(condition, first, second), np.where(condition, first, second))
    assert samples.same_bits(uc.where(False, first, second), second)
    assert samples.same_bits(uc.where(True, first, second), first)
