"""The state that one call leaves for another: the mask, comparisons, results, scales and padding."""

import numpy as np
import pytest

from tests.aicore.cases import Cases
from tests.aicore.helpers import launch, load, on_ub, store, ub
from uncann import ascendc as asc

CASES = Cases()
case = CASES.add
STRIDES, LT, MODE = asc.BinaryRepeatParams(), asc.CMPMODE.LT, asc.SELMODE


def whole_numbers(seed, count, dtype, most=20):
    return np.random.default_rng(seed).integers(-most, most, count).astype(dtype)


def counting(count):
    asc.set_mask_count()
    asc.set_vector_mask(count)


def compare_under_the_mask(a):
    bits = a[128].reinterpret_cast("uint8")
    asc.compare_scalar(bits, a, 0, asc.CMPMODE.GE, asc.MASK_PLACEHOLDER, 1, is_set_mask=False)


@pytest.mark.parametrize(
    ("before", "lanes"),
    [
        (lambda a: counting(100), 100),
        (lambda a: asc.set_vector_mask(5), 5),
        (lambda a: (asc.set_vector_mask(4), asc.abs(a, a, 16, 1)), 16),
        (lambda a: (asc.set_vector_mask(4), asc.abs(a, a, 3)), 64),
        (lambda a: (asc.set_vector_mask(5), compare_under_the_mask(a)), 5),
        (lambda a: (counting(100), asc.abs(a, a, 3)), 64),
        (lambda a: (counting(100), asc.trunc(a, a, 3)), 64),
        (lambda a: asc.not_(bits := a[128].reinterpret_cast("int16"), bits, 100, 1), 64),
    ],
)
def test_a_count_is_ignored_under_the_mask_that_was_set_last(before, lanes):
    def body(a):
        before(a)
        asc.adds(a, a, 1, 1, is_set_mask=False)
        asc.set_mask_norm()

    assert on_ub(body, np.zeros(192, np.float32))[:128].tolist() == [1] * lanes + [0] * (128 - lanes)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_results_of_reductions(dtype):
    x, width = whole_numbers(0, 384, dtype, 9), 256 // np.dtype(dtype).itemsize
    x[[170, 200]], x[300] = 30, -30

    def body(dst, a):
        asc.reduce_sum(dst, a, ub(dtype), 150)
        asc.reduce_min(dst, a, ub(dtype), 384)
        assert (asc.get_acc_val(dtype), asc.get_reduce_max_min_count(dtype)) == (x[:150].sum(), (-30, 300))
        asc.whole_reduce_max(dst, a, width, 3, 1, 1, 8)
        assert asc.get_reduce_max_min_count(dtype) == (30, 170)
        asc.repeat_reduce_sum(dst, a, 3, 50, 0, 1, 2, 8)

    np.testing.assert_array_equal(on_ub(body, x, x)[:6:2], x.reshape(-1, width)[:3, :50].sum(1))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_comparisons_through_the_register(dtype):
    width = 256 // np.dtype(dtype).itemsize
    a, b = (whole_numbers(seed, 2 * width, dtype) for seed in (1, 2))

    def stored(bits, a, b):
        asc.compare(a, b, LT, width, STRIDES)
        asc.get_cmp_mask(held := ub("uint8", 32))
        asc.duplicate(bits.reinterpret_cast("uint16"), 0, 8)
        asc.or_(*(each.reinterpret_cast("uint16") for each in (bits, bits, held)), width // 16)

    def chosen(dst, a, b, mode):
        asc.compare(bits := ub("uint8", 32), a, b, LT, 2 * width)
        asc.duplicate(number := ub(dtype, 16), 99, 16)
        asc.duplicate(address := ub("uint32", 8), bits.get_phy_addr(), 8)
        asc.set_cmp_mask((bits, number, address)[mode])
        asc.select(dst, bits, a, 2, STRIDES) if mode == 1 else asc.select(dst, a, b, 2, STRIDES, sel_mode=mode)

    bits = np.unpackbits(on_ub(stored, np.zeros(16, np.uint8), a, b), bitorder="little")
    np.testing.assert_array_equal(bits[:width], (a < b)[:width])
    expected = np.where(np.tile((a < b)[:width], 2), a, b), np.where(a < b, a, 99), np.minimum(a, b)
    for mode in MODE:
        np.testing.assert_array_equal(on_ub(lambda *all, mode=mode: chosen(*all, mode), a, a, b), expected[mode])


def test_the_value_for_padding():
    def body(x, y):
        asc.set_pad_value(asc.float32, 2.5)
        asc.data_copy_pad(a := ub(), x, asc.DataCopyExtParams(1, 12), asc.DataCopyPadExtParams(False, 2, 1, 9))
        store(y, a, 8)

    assert launch(body, np.float32([1, 2, 3]), y := np.zeros(8, np.float32)).findings == []
    assert y.tolist() == [2.5, 2.5, 1, 2, 3, 2.5, 2.5, 2.5]


def test_the_type_of_atomic_copies_is_set_apart():
    def body(x, y):
        asc.set_atomic_max(asc.int32)
        asc.set_atomic_type(asc.float32)
        store(y, load(x, 8), 8)
        asc.disable_dma_atomic()

    assert launch(body, np.full(8, -3, np.float32), y := np.float32([-9, -1] * 4)).findings == []
    assert y.tolist() == [-3, -1] * 4


@pytest.mark.parametrize("dtype", ["int16", "int32", "uint16"])
@pytest.mark.parametrize("bits", [0, 1, 5, 16])
def test_a_shift_that_rounds(dtype, bits):
    x = whole_numbers(3, 64, dtype, 32768)
    found = on_ub(lambda a: asc.shift_right(a, a, bits, 64, 1, asc.UnaryRepeatParams(), True), x)
    assert found.tolist() == [(each + (2**bits // 2 if dtype[0] == "i" else 0)) // 2**bits for each in x.tolist()]


@pytest.mark.parametrize(
    ("call", "source", "target", "reference"),
    [
        (lambda *all: asc.mul_cast(*all), "float16", "int8", np.multiply),
        (lambda *all: asc.mul_cast(*all), "float16", "uint8", np.multiply),
        (lambda *all: asc.add_relu_cast(*all), "float32", "float16", lambda a, b: np.maximum(a + b, 0)),
        (lambda *all: asc.add_relu_cast(*all), "int16", "int8", lambda a, b: np.maximum(a + b, 0)),
        (lambda *all: asc.sub_relu_cast(*all), "float16", "int8", lambda a, b: np.maximum(a - b, 0)),
        (lambda *all: asc.add_deq_relu(*all), "int32", "float16", lambda a, b: np.maximum((a + b) * -0.375, 0)),
    ],
)
def test_arithmetic_into_a_narrower_type(call, source, target, reference):
    a, b = (
        (whole_numbers(4, 200, float, 400) / 4).astype(source),
        (whole_numbers(5, 200, float, 200) / 2).astype(source),
    )
    exact = reference(a.astype(float), b.astype(float))
    expected = exact if "float" in target else np.clip(np.rint(exact), np.iinfo(target).min, np.iinfo(target).max)
    found = on_ub(lambda *all: (asc.set_deq_scale(-0.375), call(*all, 200)), np.zeros(200, target), a, b)
    np.testing.assert_array_equal(found, expected.astype(target))


@pytest.mark.parametrize(("dtype", "is_vector", "half"), [("int8", False, True), ("uint8", True, False)])
def test_quantizing(dtype, is_vector, half):
    x, is_signed = whole_numbers(6, 160, np.int16, 600), dtype == "int8"
    scales, offsets = (np.arange(16) / 8, np.arange(16) - 4) if is_vector else (0.25, -3)

    def body(dst, a):
        if is_vector:
            asc.set_deq_scale(ub("uint64", 16), asc.VdeqInfo(scales.tolist(), offsets.tolist(), [is_signed] * 16))
        else:
            asc.set_deq_scale(scales, offsets, is_signed)
        asc.cast_deq(dst, a, 160, is_vec_deq=is_vector, half_block=half)

    expected = np.ones((10, 2, 16))
    results = np.clip(np.rint(x.reshape(10, 16) * scales), -256, 255) + offsets
    expected[:, int(half)] = np.clip(results, np.iinfo(dtype).min, np.iinfo(dtype).max)
    np.testing.assert_array_equal(on_ub(body, np.ones(320, dtype), x), expected.ravel())
    halves = on_ub(lambda *all: (asc.set_deq_scale(0.5), asc.cast_deq(*all, 160)), x.astype("e"), x.astype("i"))
    np.testing.assert_array_equal(halves, x / 2)


def test_sub_relu_may_add_up_into_itself():
    x = whole_numbers(7, 192, np.float32)
    found = on_ub(
        lambda total, a: asc.sub_relu(total, a, total, 64, 2, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0)), x[:64], x[64:]
    )
    np.testing.assert_array_equal(found, np.maximum(x[128:] - np.maximum(x[64:128] - x[:64], 0), 0))


@case("unsupported", "bits past its 64 lanes", "warning")
def a_high_word_for_floats(x, y, broken):
    asc.adds(a := load(x), a, 1, [255, int(broken)], 1)  # <-


@case("unaligned", "4 past a multiple of 8", "warning")
def a_lone_maximum_at_an_odd_element(x, y, broken):
    asc.whole_reduce_max(ub()[2 - broken], load(x), 64, 1, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_VALUE)  # <-


@case("out-of-bounds", "ReduceMax writes bytes 0 to 575", "warning")
def no_room_for_the_rounds_of_an_index(x, y, broken):
    asc.duplicate(a := ub(size=64 * 64), 1, 64 * 64)
    dst, work, _ = ub(), ub(size=128 if broken else 144), ub()
    asc.reduce_max(dst, a, work, 64 * 64, True)  # <-


@case("uninitialized", "what no ReduceSum has left")
def a_sum_that_was_never_made(x, y, broken):
    (asc.reduce_max if broken else asc.reduce_sum)(ub(), load(x), ub(), 64)
    asc.get_acc_val(asc.float32)  # <-


@case("unsupported", "reads float16, and the last ReduceMax or ReduceMin was of float32")
def an_extreme_in_another_type(x, y, broken):
    asc.reduce_max(ub(), load(x), ub(), 64)
    asc.get_reduce_max_min_count(asc.half if broken else asc.float32)  # <-


@case("uninitialized", "a buffer that was never written")
def a_sum_of_garbage_from_the_register(x, y, broken):
    a = ub()
    asc.duplicate(a, 1, 63 if broken else 64)
    asc.reduce_sum(ub(), a, ub(), 64)
    asc.duplicate(a, asc.get_acc_val(asc.float32), 64)
    asc.pipe_barrier(asc.PIPE_ALL)
    asc.data_copy(y, a, 64)  # <-


@case("uninitialized", "call Compare or SetCmpMask first")
def a_choice_with_no_comparison(x, y, broken):
    a = load(x)
    if not broken:
        asc.compare(a, a, LT, 64, STRIDES)
    asc.select(a, a, a, 1, STRIDES, sel_mode=MODE.VSEL_CMPMASK_SPR)  # <-


@case("uninitialized", "the bits outside Compare's mask")
def a_choice_wider_than_its_comparison(x, y, broken):
    asc.compare(a := load(x), a, LT, 32 if broken else 64, STRIDES)
    asc.reset_mask()
    asc.select(a, a, a, 1, STRIDES, sel_mode=MODE.VSEL_CMPMASK_SPR)
    asc.pipe_barrier(asc.PIPE_ALL)
    asc.data_copy(y, a, 64)  # <-


@case("unaligned", "8 past a multiple of 16")
def the_register_from_half_a_word(x, y, broken):
    asc.set_cmp_mask(load(x)[2 if broken else 4])  # <-


@case("unsupported", "call SetDeqScale with a scale, an offset")
def quantizing_with_the_wrong_kind_of_scale(x, y, broken):
    asc.set_deq_scale(*((2.0,) if broken else (2.0, 0, True)))
    asc.cast_deq(ub("int8"), load(x).reinterpret_cast("int16"), 16, is_vec_deq=False)  # <-


@case("unsupported", "make SetDeqScale's signMode False")
def quantizing_with_the_wrong_sign(x, y, broken):
    asc.set_deq_scale(2.0, 0, broken)
    asc.cast_deq(ub("uint8"), load(x).reinterpret_cast("int16"), 16, is_vec_deq=False)  # <-


@case("unsupported", "makes float16 of float32, not int8")
def narrowing_by_two_steps(x, y, broken):
    asc.add_relu_cast(ub("int8" if broken else "float16"), a := load(x), a, 64)  # <-


@case("unsupported", "on with no type")
def an_atomic_copy_with_no_type(x, y, broken):
    asc.set_atomic_add(*([] if broken else [asc.float32]))
    asc.data_copy(y, load(x), 8)  # <-
    asc.set_atomic_none()


test_broken_and_mended = CASES.test()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_a_comparison_may_run_past_its_source_into_the_buffer_of_its_bits(dtype):
    def kernel(x, y):
        values, bits = load(x), ub(dtype)
        asc.compare_scalar(bits, values, 31.5, asc.CMPMODE.GT, 128)
        asc.select(values, bits, values, -1.0, asc.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64)
        store(y, values)

    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    assert [(each.rule, each.severity) for each in launch(kernel, x, y).findings] == [("out-of-bounds", "warning")]
    assert y.tolist() == [-1] * 32 + x[32:].tolist()
