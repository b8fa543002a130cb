"""Every declared operator and dtype against its reference, within the declared bound."""

import mpmath
import numpy as np
import pytest

import uncann as uc
from tests import references, samples
from tests.references import FLOAT_REFERENCES, FLOATS, HALVES, INTEGER_REFERENCES, INTEGERS
from uncann.base import dtypes
from uncann.ops import OPERATORS

UNARY = [name for name in FLOAT_REFERENCES if len(OPERATORS[name].parameters) == 1]


def assert_within_bound(name, *arrays):
    if arrays[0].dtype == np.float64 and not references.HAS_LONG_DOUBLE:
        pytest.skip("this platform has no float wider than float64")
    result, exact = getattr(uc, name)(*arrays), references.exact_float(name, *arrays)
    if exact.dtype == bool:
        np.testing.assert_array_equal(result, exact, strict=True)
        return 0
    assert result.dtype == arrays[0].dtype
    errors = references.ulp_errors(result, exact)
    worst = errors.argmax()
    bound = OPERATORS[name].error_bound(dtypes.BY_NAME[result.dtype.name])
    assert errors[worst] <= bound, f"{name}{[array[worst] for array in arrays]} = {result[worst]}, not {exact[worst]}"
    return errors[worst]


def test_every_operator_has_a_reference():
    tested_in_their_own_files = {"cast", "isclose", "where"}
    assert {*FLOAT_REFERENCES, *INTEGER_REFERENCES, *tested_in_their_own_files} == set(OPERATORS)


@pytest.mark.parametrize(
    ("name", "bounds"),
    {"sigmoid": (2.5, 5), "pow": (1, 1), "exp": (1, 2), "log": (1, 2), "heaviside": (0, 0)}.items(),
)
def test_the_declared_bounds_are_the_documented_ones(name, bounds):
    declared = [OPERATORS[name].error_bound(dtype) for dtype in dtypes.FLOATS]
    assert declared == [0.51 if bounds[0] else 0] * 2 + list(bounds)


def test_the_measure_sees_each_kind_of_error():
    result = np.array([1 + 2**-23, 0.0, np.nan, 3e38, 2**-149, np.inf], np.float32)
    exact = np.array([1, -0.0, 1, np.inf, 0, 1e300])
    assert references.ulp_errors(result, exact).tolist() == [1, np.inf, np.inf, np.inf, 1, 0]


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_all_16_bit_inputs(name, dtype):
    assert_within_bound(name, samples.every_value(dtype))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("name", ["heaviside", "hardsigmoid_backward", "pow"])
def test_all_16_bit_inputs_on_either_side(name, dtype):
    every = samples.every_value(dtype)
    for fixed in np.array([0, 1.5, -3, 0.97, 17], dtype):
        assert_within_bound(name, every, np.full_like(every, fixed))
        assert_within_bound(name, np.full_like(every, fixed), every)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", FLOAT_REFERENCES)
def test_floats(name, dtype):
    assert_within_bound(name, *samples.operands(dtype, len(OPERATORS[name].parameters), 100_000))


@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
@pytest.mark.parametrize("name", ["exp", "sigmoid"])
def test_both_sides_of_overflow_underflow_and_the_side_path(name, dtype):
    edges = [87, 88.72, 103.3, 104, 131.7] if dtype == np.float32 else [708, 709.78, 744.4, 745.2, 1063]
    near = np.concatenate([np.linspace(edge - 1, edge + 1, 5001) for edge in edges])
    assert_within_bound(name, np.concatenate([near, -near]).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
def test_log_near_one_and_where_its_terms_cancel(dtype):
    assert_within_bound("log", np.linspace(0.3, 3, 400_001).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_pow_over_the_whole_range_of_results(dtype):
    worst = assert_within_bound("pow", *samples.power_operands(dtype, 400_000))
    assert 0.49 < worst < 1


def test_float64_against_arbitrary_precision():
    """A second opinion that does not rest on the C library."""
    x, y = (part[np.isfinite(part)][:1500] for part in samples.power_operands(np.dtype(np.float64), 2000))
    moderate = np.random.default_rng(1).uniform(-700, 700, 1500)
    cases = [
        (uc.pow, mpmath.power, (x, y), 1),
        (uc.exp, mpmath.exp, (moderate,), 2),
        (uc.log, mpmath.log, (x[x > 0],), 2),
        (uc.sigmoid, lambda value: 1 / (1 + mpmath.exp(-value)), (moderate / 10,), 5),
    ]
    with mpmath.workprec(150):
        for function, reference, arrays, bound in cases:
            checked = 0
            for got, *given in zip(function(*arrays), *arrays, strict=True):
                if 0 < abs(got) < np.inf:
                    assert abs(got - reference(*map(mpmath.mpf, given))) < bound * mpmath.mpf(np.spacing(abs(got)))
                    checked += 1
            assert checked > 500


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", INTEGER_REFERENCES)
def test_integers(name, dtype):
    arrays = samples.operands(dtype, len(OPERATORS[name].parameters), 1000)
    exact = map(INTEGER_REFERENCES[name], *(array.tolist() for array in arrays))
    expected = references.wrapped(exact, bool if name in references.COMPARISONS else dtype)
    np.testing.assert_array_equal(getattr(uc, name)(*arrays), expected, strict=True)


@pytest.mark.parametrize("name", INTEGER_REFERENCES)
def test_bools(name):
    # Any byte but 0 is true, though NumPy itself only ever stores 1.
    raw = [np.array(bytes_, np.uint8) for bytes_ in ([0, 0, 2, 255], [0, 1, 0, 4])][: len(OPERATORS[name].parameters)]
    arrays = [array.view(bool) for array in raw]
    if name in ("sub", "neg", "pow"):
        with pytest.raises(uc.UncannTypeError, match="is bool; allowed: float16"):
            getattr(uc, name)(*arrays)
        return
    reference = (lambda x: not x) if name == "bitwise_not" else INTEGER_REFERENCES[name]
    expected = [bool(reference(*each)) for each in zip(*((array != 0).tolist() for array in raw), strict=True)]
    assert getattr(uc, name)(*arrays).view(np.uint8).tolist() == expected


@pytest.mark.parametrize("dtype", [*INTEGERS, np.dtype(bool)], ids=str)
def test_float_functions_of_integers_give_float32(dtype):
    x = samples.random_values(dtype, 1000)
    assert samples.same_bits(uc.sigmoid(x), uc.sigmoid(x.astype(np.float32)))
