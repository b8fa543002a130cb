import math
from fractions import Fraction

import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.samples import FLOATS, INTEGERS

TOLERANCES = [
    (1e-5, 1e-8),
    (0, 0),
    (1, 1),
    (0.25, 0),
    (0, 2.5),
    (1.5, 0),
    (3, 0),
    (math.inf, 0),
    (0, math.inf),
]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("rtol", "atol"), [*TOLERANCES, (1e300, 1)])
def test_floats_against_exact_arithmetic(dtype, rtol, atol):
    first, second = samples.operands(dtype, 2, 300)
    slack = Fraction(1, 2**50 if dtype == np.float64 else 2**21)
    smallest = Fraction(2) ** (-1074 if dtype == np.float64 else -149)
    results = [uc.isclose(first, second, rtol, atol, equal_nan).tolist() for equal_nan in (False, True)]
    with np.errstate(invalid="ignore"):
        rows = zip(first.astype(float).tolist(), second.astype(float).tolist(), *results, strict=True)
    for a, b, close, close_with_nan in rows:
        assert close_with_nan == (close or (math.isnan(a) and math.isnan(b)))
        if a == b or not (math.isfinite(a) and math.isfinite(b)):
            assert close == (a == b), (a, b)
        elif atol == math.inf or rtol == math.inf:
            assert close == (atol == math.inf or b != 0), (a, b)
        else:
            distance, allowed = (
                abs(Fraction(a) - Fraction(b)),
                Fraction(atol) + Fraction(rtol) * abs(Fraction(b)),
            )
            # Within the rounding of the working precision either answer is right.
            if abs(distance - allowed) > slack * allowed + smallest * bool(rtol):
                assert close == (distance <= allowed), (a, b)


@pytest.mark.parametrize("dtype", [*INTEGERS, np.dtype(bool)], ids=str)
@pytest.mark.parametrize(("rtol", "atol"), [*TOLERANCES, (0, 2.0**63), (0, 2.0**64)])
def test_integers_compare_the_exact_difference(dtype, rtol, atol):
    first, second = samples.operands(dtype, 2, 300)
    expected = [
        abs(a - b) <= atol + (rtol * abs(float(b)) if b else 0)
        for a, b in zip(first.tolist(), second.tolist(), strict=True)
    ]
    assert uc.isclose(first, second, rtol=rtol, atol=atol).tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "a", "b", "rtol", "atol", "expected"),
    [
        ("int32", 16777217, 16777216, 0, 0, False),
        ("int64", 2**53 + 1, 2**53, 0, 0, False),
        ("float64", 1 + 1e-10, 1, 0, 0, False),
        ("float64", 1e300, 2e300, 1e-5, 1e-8, False),
        ("float64", 1.7e308, -1.7e308, 1.5, 0, False),
        ("float16", 1 + 2**-10, 1, 0.0009765, 0, False),
        ("float16", 2**-24, 0, 0, 4e-8, False),
        ("float16", 60000, -60000, 3, 0, True),
        ("float32", 3e38, -3e38, 3, 0, True),
        ("float32", 3e38, -3e38, 1.5, 0, False),
        ("float32", math.inf, 3e38, 2, 0, False),
        ("float32", math.inf, 1, 0, math.inf, False),
    ],
)
def test_cases_where_other_libraries_disagree(dtype, a, b, rtol, atol, expected):
    assert uc.isclose(np.array([a], dtype), np.array([b], dtype), rtol, atol).tolist() == [expected]


@pytest.mark.parametrize("name", ["rtol", "atol"])
@pytest.mark.parametrize("kind", [float, np.float32])
def test_a_bad_tolerance_is_refused_even_after_good_calls(name, kind):
    x = np.ones(4)
    for bad in (-1e-9, math.nan):
        assert uc.isclose(x, x, **{name: kind(0.5)}).all()
        assert uc.isclose(x, x, **{name: kind(0.5)}).all()
        with pytest.raises(uc.UncannValueError, match=f"isclose: '{name}' is (-.*|nan); allowed: 0 or more"):
            uc.isclose(x, x, **{name: kind(bad)})


def test_a_scalar_beyond_float16_is_not_infinite():
    assert uc.isclose(np.float16([65504, np.inf]), 70000.0, rtol=0.1).tolist() == [True, False]
