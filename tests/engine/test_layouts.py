"""Any shape, stride, alignment, byte order and overlap gives the bits of a contiguous call on copies."""

import ctypes
import mmap
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

import uncann as uc
from tests import samples
from tests.samples import BFLOAT16, DTYPES

CASES = [
    (uc.sigmoid, ["float32"]),
    (uc.pow, ["float16", "float16"]),
    (uc.pow, ["int8", "float64"]),
    (uc.heaviside, [BFLOAT16, BFLOAT16]),
    (uc.hardsigmoid_backward, ["float32", "float16"]),
    (uc.isclose, ["int16", "int16"]),
]
shapes = st.lists(st.sampled_from([0, 1, 1, 2, 2, 3, 3, 5, 17, 33, 70]), max_size=4).filter(
    lambda shape: np.prod(shape) < 50_000
)


@st.composite
def views(draw, shape, dtype, buffer=None, plain=False):
    """An array of `shape` with its axes permuted, stepped and reversed, at any byte of a buffer."""
    dtype = np.dtype(dtype)
    if not plain and dtype != BFLOAT16 and draw(st.integers(0, 7)) == 7:
        dtype = dtype.newbyteorder()
    strides, span, start = [0] * len(shape), dtype.itemsize, draw(st.sampled_from([0, 0, 1, 2, 4, 8, 12]))
    for axis in draw(st.permutations(range(len(shape))[::-1])):
        step = draw(st.sampled_from([1, 1, 1, 2, -1]))
        strides[axis] = span * step
        start += span * max(shape[axis] - 1, 0) * (step < 0)
        span *= max(shape[axis], 1) * abs(step)
    if buffer is None:
        buffer = np.full(span + 16, 0xA5, np.uint8)
    return np.ndarray(shape, dtype, buffer, start, strides)


def native_copy(array, shape):
    return np.array(np.broadcast_to(array, shape), array.dtype.newbyteorder("="), order="C")


@settings(max_examples=400)
@given(st.data(), st.sampled_from(CASES), shapes, st.booleans())
def test_any_layout(data, case, shape, gives_out):
    function, dtypes = case
    inputs = []
    for seed, dtype in enumerate(dtypes):
        kept = shape[data.draw(st.integers(0, max(len(shape) - 1, 0))) if seed else 0 :]
        own = [1 if seed and data.draw(st.integers(0, 3)) == 3 else length for length in kept]
        view = data.draw(views(own, dtype))
        view[...] = samples.random_values(np.dtype(dtype), view.size, seed).reshape(own)
        inputs.append(np.broadcast_to(view, kept) if data.draw(st.booleans()) else view)
    expected = function(*(native_copy(array, shape) for array in inputs))

    out = data.draw(views(shape, expected.dtype)) if gives_out else None
    for _ in ("planned", "repeated"):
        result = function(*inputs, out=out)
        assert samples.same_bits(result, expected)
        if gives_out:
            assert result is out
            out.view(f"V{out.itemsize}")[...] = b"\xa5" * out.itemsize
            assert (out.base == 0xA5).all(), "bytes outside out were written"


@settings(max_examples=400)
@given(st.data(), shapes, st.sampled_from(["int32", "int16"]))
def test_any_overlap_acts_as_if_the_inputs_were_copied(data, shape, second_dtype):
    buffer = np.random.default_rng(0).integers(0, 256, int(np.prod(np.maximum(shape, 1))) * 64 + 16, np.uint8)
    first, out = (data.draw(views(shape, "int32", buffer, plain=True)) for _ in range(2))
    second = data.draw(views(shape[data.draw(st.integers(0, max(len(shape) - 1, 0))) :], second_dtype, buffer))
    # The same layouts in separate memory first, so that the fast path has a launch to be tempted by.
    apart = buffer.copy()
    uc.sub(
        first,
        second,
        out=np.ndarray(shape, out.dtype, apart, out.ctypes.data - buffer.ctypes.data, out.strides),
    )
    with np.errstate(over="ignore"):
        expected = first - second.astype(np.int32)
    np.testing.assert_array_equal(uc.sub(first, second, out=out), expected)
    np.testing.assert_array_equal(buffer, apart)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-14, 14)), min_size=1, max_size=3))
def test_out_is_refused_exactly_when_it_overlaps_itself(axes):
    shape, strides = zip(*axes, strict=True)
    out = np.ndarray(shape, np.int16, np.zeros(400, np.uint8), 200, strides)
    starts = np.sort(np.tensordot(strides, np.indices(shape), 1).ravel())
    x = np.arange(out.size, dtype=np.int16).reshape(shape)
    if (np.diff(starts) < 2).any():
        with pytest.raises(uc.UncannValueError, match="neg: 'out' overlaps itself"):
            uc.neg(x, out=out)
    else:
        np.testing.assert_array_equal(uc.neg(x, out=out), -x)


@pytest.mark.parametrize(("function", "dtypes"), CASES)
def test_every_length_and_start_gives_the_same_bits(function, dtypes):
    inputs = [samples.random_values(np.dtype(dtype), 800, seed) for seed, dtype in enumerate(dtypes)]
    whole = function(*inputs)
    for start, length in [*((3, length) for length in range(100)), *((start, 700) for start in range(70))]:
        part, out = slice(start, start + length), np.zeros_like(whole)
        function(*(array[part] for array in inputs), out=out[part])
        assert samples.same_bits(out[part], whole[part])
        assert not out[: part.start].any()
        assert not out[part.stop :].any()


@pytest.mark.parametrize("count", [2, 3, 8])
def test_any_thread_count_gives_the_same_bits(threads, count):
    x = samples.random_values(np.dtype(np.float32), 7 * 310 * 290).reshape(7, 310, 290)
    pairs = [(x, x[::-1]), (x, x[0, 0]), (x, x[..., :1]), (x.T, x.T.copy()), (x[..., :3], x[0, 0, :3])]
    threads(1)
    expected = [uc.pow(*pair) for pair in pairs]
    threads(count)
    for pair, wanted in zip(pairs, expected, strict=True):
        assert samples.same_bits(uc.pow(*pair), wanted)
        assert samples.same_bits(wanted, uc.pow(*(native_copy(array, wanted.shape) for array in pair)))


@pytest.mark.parametrize(("offset", "row_padding"), [(0, 0), (4, 0), (1, 0), (0, 4), (0, 2)])
def test_outputs_too_large_for_the_caches(offset, row_padding):
    """These are stored past the caches, which needs aligned addresses."""
    rows, columns = 3000, 4099
    x = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    pitch = 4 * columns + row_padding
    out = np.ndarray(x.shape, np.int32, np.zeros(rows * pitch + offset, np.uint8), offset, (pitch, 4))
    assert np.array_equal(uc.neg(x, out=out), -x)
    assert np.array_equal(uc.gt(x, 77777), x > 77777)


@pytest.mark.parametrize("dtype", DTYPES[1:5], ids=str)
def test_nothing_is_touched_beyond_an_array(dtype):
    """The pages on both sides are inaccessible, so any stray access would end the test run."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    for guard in (0, 2):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard * page), page, 0) == 0
    usable = memory[page : 2 * page].view(dtype)
    for length in range(1, 70):
        for view in (usable[:length], usable[-length:], usable[::-1][:length], usable[length::-1]):
            view[:] = 3
            assert (uc.neg(view, out=view) == -3).all()


def test_rank_64():
    x = np.arange(2.0**12).reshape((2,) * 12 + (1,) * 52)
    np.testing.assert_array_equal(uc.neg(x.T[..., ::-1]).reshape(-1), -x.T[..., ::-1].reshape(-1))


def test_a_result_keeps_the_axis_order_of_its_inputs():
    x = np.ones((4, 5, 6), np.float32).transpose(2, 0, 1)
    for _ in range(2):
        assert uc.pow(x, x[0, 0]).strides == x.strides
        assert uc.pow(x, x.copy()).flags.c_contiguous


def peak_memory(call):
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_only_overlap_needs_a_workspace():
    x = np.ones(1 << 20, np.float32)
    square = x.reshape(1024, 1024)
    cases = [
        (0, x, x),
        (0, x[::2], x[1::2]),
        (0, np.ones((1024, 1024), ">f2").T, square),
        (x.nbytes - 4, x[1:], x[:-1]),
        (x.nbytes, square.T, square),
        (4096, as_strided(x, square.shape, (0, 4)), square),
    ]
    for expected, source, out in cases:
        plan = uc.plan(uc.sigmoid, source, out=out)
        assert plan.workspace_size == expected
        assert expected <= peak_memory(plan.run) < expected + 20_000


@pytest.mark.parametrize("shape", [(32, 2), (700, 3), (50_001, 3), (3, 999, 7), (301, 63)])
@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
def test_short_rows_against_a_broadcast_row(shape, dtype):
    x = samples.random_values(np.dtype(dtype), int(np.prod(shape)), 0).reshape(shape)
    row, plane = x[..., 1:2, :].copy(), np.broadcast_to(x[..., :1, :1], shape)
    assert "rows at a time" in uc.plan(uc.sub, x, row).explain()
    for arguments in ((x, row), (row, x, 3), (x, row, plane)):
        function = uc.sub if len(arguments) == 2 else uc.clamp
        dense = [native_copy(each, shape) if np.ndim(each) else each for each in arguments]
        assert samples.same_bits(function(*arguments), function(*dense))
