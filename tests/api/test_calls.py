import copy
import enum
import gc
import inspect
import pickle
import sys
import weakref

import numpy as np
import pytest

import uncann as uc
from uncann.api.dispatch import Dispatcher

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)


def test_the_result_is_of_the_kind_that_was_given():
    for _ in range(2):
        assert type(uc.sigmoid(X)) is np.ndarray
        assert type(uc.sigmoid(np.array(1.0))) is np.ndarray
        assert type(uc.sigmoid(np.float32(1))) is np.float32
        assert type(uc.sigmoid([[1.0], (2,)])) is np.ndarray
        results = [uc.sigmoid(0), uc.pow(7, 2), uc.isclose(1.0, 1), uc.pow(2, 0.5)]
        assert [(type(each), each) for each in results] == [
            (float, 0.5),
            (int, 49),
            (bool, True),
            (float, 2**0.5),
        ]


def test_subclasses_count_as_what_they_are():
    two = enum.IntEnum("Small", {"TWO": 2}).TWO
    np.testing.assert_array_equal(uc.pow(X.view(type("Plain", (np.ndarray,), {})), two), X * X, strict=True)


@pytest.mark.parametrize(("first", "second"), [((0,), (0,)), ((3, 0), (1,)), ((1, 2), (0, 1)), ((0,), ())])
def test_empty(first, second):
    uc.pow(np.ones(3), np.ones(3))
    assert uc.pow(np.ones(first), np.ones(second)).shape == np.broadcast_shapes(first, second)


def read_only():
    out = np.full((2, 3), 7, np.float32)
    out.flags.writeable = False
    return out


class Unit(np.ndarray):
    def __array_ufunc__(self, *arguments, **keywords):
        return NotImplemented


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (
            TypeError,
            "'exponent' has the unsupported dtype complex64; allowed: float16",
            (X, X.astype("complex64")),
        ),
        (TypeError, "'input' has the unsupported dtype object", (X.astype(object), X)),
        (TypeError, "'input' has the unsupported dtype <U1", (["a"], X)),
        (TypeError, r"'input' has the unsupported dtype \|V2", (np.zeros(3, "V2"), X)),
        (TypeError, "'input' has the unsupported dtype timedelta64", (np.timedelta64(1, "s"), X)),
        (TypeError, "'input' is a masked array", (np.ma.array(X), X)),
        (TypeError, "'input' is a masked array", ([np.ma.array(X[0]), X[1]], X)),
        (TypeError, "'input' is a Unit, which has arithmetic of its own", (X.view(Unit), X)),
        (TypeError, "'exponent' is of type NoneType; allowed: a NumPy array", (X, None)),
        (TypeError, "'exponent' is of type str", (X, "2")),
        (TypeError, "'exponent' is of type complex", (X, 2j)),
        (TypeError, "missing a required argument: 'exponent'", (X,)),
        (TypeError, "too many positional arguments", (X, X, X)),
        (ValueError, "'input' is not a rectangular list", ([[1], [2, 3]], X)),
        (
            ValueError,
            r"'input' has shape \(2, 3\) and 'exponent' has shape \(2,\), which do not",
            (X, X[:, 0]),
        ),
    ],
)
def test_bad_input_is_named_and_out_is_untouched(error, message, arguments):
    out = np.full((2, 3), 7, np.float32)
    with pytest.raises(error, match=f"^pow: {message}") as caught:
        uc.pow(*arguments, out=out)
    assert isinstance(caught.value, uc.UncannError)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("error", "message", "out"),
    [
        (ValueError, "is read-only", read_only()),
        (
            ValueError,
            r"has shape \(3, 2\); it must have the result's shape \(2, 3\)",
            np.full((3, 2), 7, "f4"),
        ),
        (ValueError, r"has shape \(1, 2, 3\)", np.full((1, 2, 3), 7, "f4")),
        (TypeError, "is int32 and the result is float32; allowed: float16", np.full((2, 3), 7, "i4")),
        (TypeError, "is a masked array", np.ma.array(np.full((2, 3), 7, "f4"))),
        (TypeError, "must be an array or a tensor, not list", [[7] * 3] * 2),
        (TypeError, "must be an array or a tensor, not float32", np.float32(7)),
    ],
)
def test_a_bad_out_is_refused_even_after_good_calls(error, message, out):
    for _ in range(2):
        uc.sigmoid(X, out=np.empty_like(X))
    with pytest.raises(error, match=f"^sigmoid: 'out' {message}"):
        uc.sigmoid(X, out=out)
    assert (np.asarray(out) == 7).all()


def test_keywords():
    assert uc.pow(exponent=3, input=2) == 8
    assert uc.pow(2, **{"".join(["expo", "nent"]): 3}) == 8
    assert uc.isclose(np.nan, np.nan, equal_nan=np.True_)
    for bad in ({"input": 1}, {"base": 1}, {"equal_nan": "yes"}, {"rtol": np.ones(1)}):
        with pytest.raises(uc.UncannTypeError, match=f"^isclose: .*'{next(iter(bad))}'"):
            uc.isclose(1.0, 1.0, **bad)


def test_a_result_too_large_to_exist():
    column = np.broadcast_to(np.float32(1), (2**40, 1))
    with pytest.raises(uc.UncannValueError, match="add: no array can have the result's shape"):
        uc.add(column, column.T)


def test_a_repeated_call_runs_no_python(monkeypatch):
    def calls(size, number):
        x, square = np.ones(size, np.float32), np.ones((8, 8))
        uc.sigmoid(x)
        uc.pow(x, number, out=x)
        uc.mul(x, np.float32(number))
        uc.isclose(x, x, atol=number, equal_nan=True)
        uc.heaviside(square.T, square[0])

    calls(5, 3.5)
    monkeypatch.setattr(Dispatcher, "call", None)
    calls((70, 3), 8.25)


def test_calls_keep_and_leak_no_references():
    x, out = np.ones(5), np.ones(5)
    uc.pow(x, x, out=out)
    uc.pow(x, x)
    counted = (x, out, x.dtype)
    before = [sys.getrefcount(each) for each in counted]
    for _ in range(100):
        uc.pow(x, x, out=out)
        uc.pow(x, x)
        uc.pow(x, x[::-1], out=x)
    assert [sys.getrefcount(each) for each in counted] == before


def test_more_layouts_than_the_fast_path_keeps():
    x = np.arange(3000.0)
    for length in range(2, 1300):
        assert uc.neg(x[: 2 * length : 2])[-1] == 2 - 2 * length


def test_a_fused_function_is_collected():
    function = uc.fuse(lambda x: x + 1)
    function(X)
    reference = weakref.ref(function)
    del function
    gc.collect()
    assert reference() is None


def test_functions_look_like_functions():
    assert str(inspect.signature(uc.isclose)) == "(input, other, rtol=1e-05, atol=1e-08, equal_nan=False, *, out=None)"
    assert uc.heaviside.__doc__.startswith("1 where `input` is positive")
    assert "sigmoid(input" in repr(uc.sigmoid)
    assert pickle.loads(pickle.dumps(uc.sigmoid)) is copy.deepcopy(uc.sigmoid) is uc.sigmoid


@pytest.mark.filterwarnings("error")
def test_arrays_from_broadcast_arrays_raise_no_warning():
    assert uc.add(*np.broadcast_arrays(np.ones((2, 1), "i2"), np.ones(3, "i2"))).tolist() == [[2] * 3] * 2
