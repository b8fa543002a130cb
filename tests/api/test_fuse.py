import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.samples import FLOATS, HALVES

X = np.linspace(-2, 2, 9, dtype=np.float32)


@uc.fuse
def swiglu(a, b):
    """The gate."""
    return a * uc.sigmoid(a) * b


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_it_computes_in_float32_or_wider_and_rounds_once(dtype):
    a, b = samples.operands(dtype, 2, 5000)
    with np.errstate(all="ignore"):
        wide_a, wide_b = (array.astype(np.float32) if dtype in HALVES else array for array in (a, b))
        expected = (wide_a * uc.sigmoid(wide_a) * wide_b).astype(dtype)
    assert samples.same_bits(swiglu(a, b), expected)


def test_nothing_is_contracted_or_reassociated():
    a, b, c = samples.operands(np.dtype(np.float32), 3, 5000)
    with np.errstate(all="ignore"):
        for expression in (lambda a, b, c: a * b + c, lambda a, b, c: (a + b) - a + c / 3 + 0.0 * b):
            assert samples.same_bits(uc.fuse(expression)(a, b, c), expression(a, b, c))


@pytest.mark.parametrize(
    "expression",
    [
        lambda x, n: 1 - x / 4 + 3 / (abs(-x) + 1) * +x,
        lambda x, n: np.float32(2) * x**2 + 2 ** (x * 0),
        lambda x, n: ((x > 0) & (x <= 1)) | ~(x >= -1) ^ (n == 3) ^ (n != 4) ^ (x < 0),
        lambda x, n: (n * n - 3 & 6 | 1) ^ (5 & n),
        lambda x, n: x,
        lambda x, n: x // 0.75 + x % 0.75 + 5 % (x + 3),
        lambda x, n: (n << 2) + (64 >> n) + (n - 4) // 3 + 9 // (n + 1) + -n % 4,
    ],
)
def test_python_operators(expression):
    n = np.arange(9, dtype=np.int32)
    np.testing.assert_array_equal(uc.fuse(expression)(X, n), expression(X, n), strict=True)


def test_an_explicit_cast_rounds():
    rounded = uc.fuse(lambda x: uc.cast(uc.cast(x / 3, "float16"), x.dtype))
    np.testing.assert_array_equal(rounded(X), (X / 3).astype(np.float16).astype(np.float32), strict=True)


def test_where_broadcasting_nesting_and_out():
    @uc.fuse
    def gated(x, bias):
        return uc.where(x > 0, swiglu(x, 2.0) + bias, -1)

    out, bias = np.empty((4, 9), np.float32), np.float32([[1], [2], [3], [4]])
    assert gated(X, bias, out=out) is out
    np.testing.assert_array_equal(out, np.where(X > 0, X * uc.sigmoid(X) * 2 + bias, -1))
    assert (swiglu.__name__, swiglu.__doc__) == ("swiglu", "The gate.")


def test_numbers_are_read_at_each_call_and_modes_select_the_code():
    traces = []

    @uc.fuse
    def blend(x, /, weight=0.75, *, negate=False, form="plain", extra=None):
        traces.append(form)
        result = x * (1 - weight) if form == "plain" else x + weight
        return (-result if negate else result) + (0 if extra is None else extra)

    for weight in (0.75, 0.8, 0.9):
        np.testing.assert_array_equal(blend(X, weight), X * (1 - weight))
    assert traces == ["plain"]
    for _ in range(2):
        np.testing.assert_array_equal(blend(X), X / 4)
        np.testing.assert_array_equal(blend(X, negate=True), -X / 4)
        np.testing.assert_array_equal(blend(X, form="sum", extra=X), X + 0.75 + X)


def test_a_scalar_argument_reaches_an_operator_as_it_would_unfused():
    power, close = uc.fuse(lambda x, y: x**y), uc.fuse(lambda x, atol: uc.isclose(x, 0, atol=atol))
    x = samples.random_values(np.dtype(np.float32), 5000)
    for exponent in (3.0, 2.0, 0.5, -1.0, 2.5):
        assert samples.same_bits(power(x, exponent), uc.pow(x, exponent))
    assert close(X, 1.0).sum() == 5
    with pytest.raises(uc.UncannValueError, match=r"isclose: 'atol' is -1\.0"):
        close(X, -1.0)


def test_a_constant_result_has_the_arguments_shape():
    assert uc.fuse(lambda x: 2.5)(X).tolist() == [2.5] * 9


def test_an_expression_deeper_than_the_recursion_limit():
    def chain(x):
        for _ in range(1500):
            x = x + 1
        return x

    assert uc.fuse(chain)(np.int32([1])).tolist() == [1501]
    with pytest.raises(uc.UncannValueError, match="at most 4096 can be fused"):
        uc.fuse(lambda x: chain(chain(chain(x))))(np.int32([1]))


def test_the_most_parameters():
    def summing(count):
        names = [f"x{at}" for at in range(count)]
        return eval(f"lambda {', '.join(names)}: {' + '.join(names)}")

    total = uc.fuse(summing(31))
    for _ in range(2):
        np.testing.assert_array_equal(total(*[X] * 30, X[::-1]), X * 29)
    with pytest.raises(uc.UncannValueError, match="32 parameters; at most 31"):
        uc.fuse(summing(32))


def test_the_pow_method_takes_its_exponent_by_name():
    assert uc.fuse(lambda x: x.pow(exponent=2))(np.float32([3, -4])).tolist() == [9, 16]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: x if x > 0 else -x, "`if`.* use uncann.where"),
        (lambda x: max(x, 0), "min and max cannot test it"),
        (lambda x: float(x), "it is no single number"),
        (lambda x: np.asarray(x), "NumPy cannot compute with it"),
        (lambda x: np.exp(x), "numpy.exp cannot be fused"),
        (lambda x: np.var(x, axis=0), "numpy.var cannot be fused"),
        (lambda x: x.astype("int8"), "use uncann.cast"),
        (lambda x: pow(x, 2, 3), "a modulus is not supported"),
        (lambda x, n=3: x * 2**-n, "two integer scalars .* make one a float"),
        (lambda x: x[0], "it has no parts"),
        (lambda x: x @ x, "`@` has no rows"),
        (lambda x: x.clamp(low=1), "clamp: got an unexpected keyword"),
        (lambda x, n=1: uc.round(x, decimals=n), "an integer, known when it is traced"),
        (lambda x: x + X, "add: 'other' is an array that the fused function did not get"),
        (lambda x: x & 1, "bitwise_and: 'input' is float32"),
        (lambda x: uc.where(x, x, x), "where: 'condition' is float32; allowed: bool"),
        (lambda x: uc.sigmoid(x, out=X), "sigmoid: 'out' cannot be used inside"),
        (lambda x: {"y": x}, "must return a value or a tuple, not dict"),
        (lambda x: None, "must return a value or a tuple, not NoneType"),
    ],
)
def test_what_cannot_be_traced(body, message):
    with pytest.raises(uc.UncannTypeError, match=f"^<lambda>: .*{message}"):
        uc.fuse(body)(X)


def test_a_traced_value_from_another_call():
    kept = []
    uc.fuse(lambda x: kept.append(x) or x)(X)
    with pytest.raises(uc.UncannValueError, match="kept from another call"):
        uc.fuse(lambda x: x + kept[0])(X)


@pytest.mark.parametrize("function", [3, lambda *xs: 1, lambda **xs: 1, lambda x, out: x])
def test_what_cannot_be_fused(function):
    with pytest.raises(uc.UncannTypeError, match=r"^fuse: 'function'"):
        uc.fuse(function)


def test_a_computed_integer_is_not_wrapped_in_silence():
    assert uc.fuse(lambda x, n: x * 2.0**-n * n**2)(np.float32([8]), 3).tolist() == [9]
    with pytest.raises(uc.UncannValueError, match="where: 'other' is a computed integer"):
        uc.fuse(lambda x, n: uc.where(x > 1, x, n + 1))(np.uint8([0]), 299)


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, n: m + n,
        lambda m, n: m - n,
        lambda m, n: m * n + 1,
        lambda m, n: -m // (n | 1),
        lambda m, n: abs(m) * 2,
        lambda m, n: m << (n % 70),
        lambda m, n: (m >> 3) * (n ^ 5),
        lambda m, n: uc.max_n([m, n, 0]) * 2,
    ],
)
def test_arithmetic_among_integers_is_pythons_or_is_refused(formula):
    fused, zero = uc.fuse(lambda x, m, n: x + formula(m, n)), np.int64([0])
    # The first two have one width, so the second comes where the first may have taught the fast path.
    pairs = [
        (2**31, 2**31),
        (2**32 - 1, 2**32 - 1),
        (2**62, 2**62 - 1),
        (2**62, 2**62),
        (-(2**63), 1),
        (2**62, -(2**62)),
    ]
    for m, n in [*pairs, (3, 61), (3, 62), (-7, 2**61)] * 2:
        if -(2**63) <= formula(m, n) < 2**63 and m != -(2**63):
            assert fused(zero, m, n).tolist() == [formula(m, n)]
        elif not -(2**63) <= formula(m, n) < 2**63:
            with pytest.raises(uc.UncannValueError, match="is beyond int64"):
                fused(zero, m, n)


def test_a_computed_tolerance_is_checked_at_each_call():
    settings = {"used": 0.25}
    near = uc.fuse(lambda x, budget: uc.isclose(x, 1, 0, budget - settings["used"]))
    x = np.float32([1.5, 2])
    assert [near(x, 0.75).tolist() for _ in range(3)] == [[True, False]] * 3
    with pytest.raises(uc.UncannValueError, match=r"isclose: 'atol' is -0\.125; allowed: 0 or more"):
        near(x, 0.125)
    settings["used"] = 0.875
    with pytest.raises(uc.UncannValueError, match=r"'atol' is -0\.125"):
        near(x, 0.75)


@pytest.mark.parametrize("spelling", ["float32", np.float32, np.dtype("float32")])
def test_a_traced_dtype_equals_any_spelling_of_itself(spelling):
    doubling = uc.fuse(lambda x, wanted: x * 2 if x.dtype == wanted else x)
    assert doubling(np.float32([1]), spelling).tolist() == [2]
    assert doubling(np.float64([1]), spelling).tolist() == [1]


def test_operators_as_methods_and_constants():
    half = np.array(0.5, np.float32)
    function = uc.fuse(lambda x: round(x.sigmoid().clamp(max=half) * np.pi, 1))
    assert samples.same_bits(function(X), uc.round(np.minimum(uc.sigmoid(X), half) * np.pi, decimals=1))


@uc.fuse
def statistics(x, y, weight=0.5):
    return x + weight * y, x > y, uc.cast(x, "int8")


def test_several_results():
    column = np.float32([[1], [-1]])
    for x in (X, X, X[::2], X[::2], X[:0]):
        expected = np.broadcast_arrays(x + 0.5 * column, x > column, x.astype(np.int8))
        assert all(map(samples.same_bits, statistics(x, column), expected))
        out = (np.empty((2, len(x)), np.float64), np.empty((len(x), 2), bool).T, np.empty((2, len(x)), np.int8))
        assert all(map(np.array_equal, statistics(x, column, out=out), expected))
        assert all(map(np.array_equal, out, expected))
    assert statistics(1.0, 2.0) == (2.0, False, 1)
    assert uc.fuse(lambda x: statistics(x, 1)[0] * 2)(X).tolist() == (2 * X + 1).tolist()
    assert [each.tolist() for each in uc.plan(statistics, X[:1], 0).run()] == [[-2], [False], [-2]]
    assert statistics(X, X, out=(None, (given := np.ones(9, bool)), None))[1] is given


def test_results_written_over_each_others_inputs():
    swap = uc.fuse(lambda a, b: (b, a + 1))
    for _ in range(2):
        a, b = np.arange(5000), -np.arange(5000)
        swap(a, b, out=(a, b))
        assert (a.tolist(), b.tolist()) == (list(range(0, -5000, -1)), list(range(1, 5001)))
        whole = np.arange(6)
        swap(whole[:3], whole[1:4], out=(whole[::2], whole[1::2]))
        assert whole.tolist() == [1, 1, 2, 2, 3, 3]


def test_bad_outs_for_several_results():
    twice, out = uc.fuse(lambda x: (x, -x)), np.zeros(9, np.float32)
    twice(X, out=(X.copy(), X.copy()))
    for given, words in [
        ((out, out), r"'out\[0\]' and 'out\[1\]' overlap"),
        (out, "must be a tuple of 2"),
        ((out,), "must be a tuple of 2"),
        ((out, np.zeros(9, np.int8)), r"'out\[1\]' is int8"),
    ]:
        with pytest.raises(uc.UncannError, match=words):
            twice(X, out=given)
    assert not out.any()
    with pytest.raises(uc.UncannValueError, match="17 results; allowed: 1 to 16"):
        uc.fuse(lambda x: [x] * 17)(X)


def test_a_square_of_an_integer_argument_that_might_wrap_is_refused():
    function = uc.fuse(lambda x, n: x * n**2)
    assert function(np.float64([1]), 2**31 - 1) == (2**31 - 1) ** 2
    with pytest.raises(uc.UncannTypeError, match="make one a float"):
        function(np.float64([1]), 2**40)
