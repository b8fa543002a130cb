import itertools

import numpy as np
import pytest

import uncann as uc
from tests.samples import BFLOAT16, DTYPES


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (np.int8([1]), np.uint8([1]), "int16"),
        (np.int32([1]), np.float32([1]), "float32"),
        (np.int64([1]), np.float16([1]), "float16"),
        (np.float16([1]), np.ones(1, BFLOAT16), "float32"),
        (np.uint32([1]), np.float32([1]), "float32"),
        (np.int8([1]), 1.5, "float32"),
        (np.int8([1]), 7, "int8"),
        (np.array([True]), 7, "int64"),
        (np.float16([1]), 1.5, "float16"),
        (np.float32([1]), np.float64(1), "float32"),
        (np.int8([1]), np.array(1.0), "float64"),
        (np.float32([1]), [1.0], "float64"),
    ],
)
def test_result_dtype(first, second, expected):
    assert uc.mul(first, second).dtype == uc.mul(second, first).dtype == expected


def test_every_combination_follows_pytorch():
    torch = pytest.importorskip("torch")
    dtypes = [getattr(torch, dtype.name) for dtype in DTYPES]
    arguments = [*(torch.ones(shape, dtype=dtype) for dtype in dtypes for shape in ((0,), ())), True, 3, 0.5]
    compared = 0
    for first, second in itertools.product(arguments, arguments[:-3:2]):
        try:
            expected = torch.result_type(first, second)
        except RuntimeError:
            continue
        wide_unsigned = {torch.uint64} & {getattr(first, "dtype", None), second.dtype}
        if not (wide_unsigned and not expected.is_floating_point):
            assert uc.mul(first, second).dtype == expected, (first, second)
            compared += 1
    assert compared > 280


def test_types_with_no_common_type():
    with pytest.raises(uc.UncannTypeError, match="add: 'input' is uint32 and 'other' is int8, which have no common"):
        uc.add(np.uint32([1]), np.int8([1]))


def test_a_scalar_outside_the_range_is_not_wrapped_first():
    x = np.uint8([0, 44, 255])
    for _ in range(2):
        assert uc.lt(x, 45).tolist() == [True, True, False]
        assert uc.lt(x, 300).all()
        assert not uc.eq(x, 300).any()
        assert not uc.eq(x, np.int64(300)).any()
        assert uc.gt(x, -1).all()
        assert not uc.isclose(x, 300).any()
        assert uc.add(x, -1).tolist() == [255, 43, 254]
    assert uc.lt(np.uint64([2**63]), 2**63 + 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uc.where([True], np.int8([1]), 128), "where: 'other' is 128; int8 holds -128 to 127"),
        (lambda: uc.heaviside(np.uint8([0]), -1), "heaviside: 'values' is -1; uint8 holds 0 to 255"),
        (lambda: uc.lt(np.uint64([0]), -1), "lt: 'other' is -1; uint64 holds"),
        (lambda: uc.add(np.ones(1), 10**30), "add: 'other' is an integer of 100 bits"),
    ],
)
def test_a_scalar_that_cannot_be_held_is_refused(call, message):
    assert uc.where([True], np.int8([1]), 127).tolist() == [1]
    with pytest.raises(uc.UncannValueError, match=message):
        call()


@pytest.mark.parametrize("dtype", ["float16", BFLOAT16], ids=str)
def test_a_scalar_is_rounded_for_a_comparison_and_not_for_arithmetic(dtype):
    x = np.array([0.1, 1000], dtype)
    assert uc.eq(x, 0.1).tolist() == [True, False]
    assert not uc.isclose(x, 0.1, rtol=0, atol=0).any()
    assert uc.mul(x, 1e-7)[1] == np.array(1e-4).astype(dtype)


def test_16_bit_results_round_once():
    assert uc.pow(np.int32([70000]), np.float16([0.5])).tolist() == [np.float16(70000**0.5)]
    wide = uc.sigmoid(np.float16([0.3]), out=np.empty(1, np.float32))
    assert wide == uc.sigmoid(np.float16([0.3]).astype(np.float32))


def test_integers_wrap_in_their_own_type_before_out_widens_them():
    assert uc.pow(np.int8([2]), np.int8([7]), out=np.empty(1, np.float32)).tolist() == [-128]
