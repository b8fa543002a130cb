import numpy as np
import pytest

from uncann.verify.metrics import Bound, Expected, judge


def measured(result, exact, bound=None, **options):
    return judge(result, Expected(np.asarray(exact)), bound or Bound(), **options).measure


def test_the_figures():
    measure = measured(np.float32([1 + 2**-21, 4, 0]), [1.0, 4.0, 1e-7])
    assert measure.mare == pytest.approx(0.5)
    assert measure.mere == pytest.approx((0.5 + 2**-21) / 3)
    assert measured(np.float32([1 + 2**-21]), [1.0]).max_ulp == 4


@pytest.mark.parametrize(
    ("errors", "is_met"),
    [([0.9] * 100, True), ([1.1] * 100, False), ([9.9] + [0] * 99, True), ([10.1] + [0] * 99, False)],
)
def test_the_standard_has_a_mean_and_a_maximum(errors, is_met):
    measure = measured(np.float32(1 + np.array(errors) * 2**-13), np.ones(100))
    assert (measure.wrong == 0, measure.meets_standard) == (is_met, is_met)


def test_a_perfectly_rounded_result_can_miss_the_standard():
    exact = 1 / (1 + np.exp(-np.linspace(-20, 20, 2001).astype(np.float16).astype(float)))
    measure = measured(exact.astype(np.float16), exact)
    assert (round(measure.mere, 4), round(measure.mare, 3)) == (0.0118, 0.227)
    assert (measure.wrong, measure.meets_standard, measure.is_standard_unmeetable) == (0, False, True)
    assert measured(exact.astype(np.float16), exact, strict=True).wrong
    assert measured(np.where(exact < 6e-5, 0, exact).astype(np.float16), exact).wrong


@pytest.mark.parametrize("bound", [Bound(), Bound(ulp=1e9), Bound(rtol=1, atol=1e30)])
def test_no_tolerance_forgives_a_wrong_nan_or_infinity(bound):
    assert measured(np.float32([np.nan, 1, np.inf, 3e38]), [1, np.nan, -np.inf, np.inf], bound).wrong == 4
    assert measured(np.float32([np.nan, np.inf, np.inf]), [np.nan, np.inf, 1e39], bound).wrong == 0


def test_integers_are_exact():
    assert measured(np.int64([2**62 + 1, -(2**63)]), np.int64([2**62, 2**63 - 1])).wrong == 2
    assert measured(np.int32([2, 3, 4]), [2.5] * 3).wrong == 1
