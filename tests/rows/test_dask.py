import math
import pickle

import dask
import dask.array as da
import numpy as np
import pytest

import uncann as uc
from tests.interop.test_dask import never
from tests.rows import cases
from tests.samples import same_bits

X = np.random.default_rng(0).normal(size=(5, 3, 700)).astype(np.float32)
X[1] += 100


@uc.fuse
def centred(x, weight, scale=2.0):
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * weight * scale, mean, (x * weight).amax(-1)


CALLS = {
    "sum": lambda x: uc.sum(x),
    "columns": lambda x: uc.sum(x.T, 0, True),
    "apart": lambda x: uc.mean(x.astype(np.float16), (0, 2)),
    "var": lambda x: uc.var(x, (1, 2)),
    "argmax": lambda x: uc.argmax(x),
    "any": lambda x: uc.any(x > 3, -1),
    "norm": lambda x: uc.norm(x.astype(np.float64) * 1e200, 2, -1),
    "cumsum": lambda x: uc.cumsum(x.T, 0),
    "long cumsum": lambda x: uc.cumsum(x.astype(np.float64) / 3, -1),
    "counts": lambda x: uc.cumsum(x > 0, -1),
    "softmax": lambda x: uc.softmax(x, -1),
    "layer_norm": lambda x: uc.layer_norm(x, (3, 700), X[0], x[2]),
    "fused": lambda x: centred(x, X[0, 0], 3.0),
    "per row": lambda x: uc.fuse(lambda x, y: x.sum(-1) * y)(x, x[:, :, 0]),
    "leading": lambda x: uc.fuse(lambda x: (x - x.mean(), x.amax()))(x),
    "empty": lambda x: uc.sum(x[:, :0], 1),
    "no rows": lambda x: uc.softmax(x[:0], -1),
    "no axes": lambda x: uc.sum(x[0, 0, 0]),
}


@pytest.mark.sample(4, among="MiB|9kB")
@pytest.mark.parametrize("room", ["1MiB", "9kB", "1kB"])
@pytest.mark.parametrize("name", CALLS)
def test_lazily_and_with_the_same_bits(name, room):
    with dask.config.set({"scheduler": never, "array.chunk-size": room}):
        lazy = CALLS[name](da.from_array(X, chunks=(3, 2, 290)))
    pairs = zip(*(each if isinstance(each, tuple) else [each] for each in (lazy, CALLS[name](X))), strict=True)
    for result, expected in pairs:
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        assert same_bits(pickle.loads(pickle.dumps(result)).compute(scheduler="sync"), expected)


@pytest.mark.sample(14)
@pytest.mark.parametrize("variant", cases.VARIANTS, ids=cases.label)
def test_hard_rows_in_pieces(variant):
    name, others = variant
    given = cases.along_last(name, x := cases.hard_rows(np.dtype("float32"), 545), **others)
    with dask.config.set({"array.chunk-size": "1kB", "scheduler": "sync"}):
        result = getattr(uc, name)(**given | {"input": da.from_array(x, (-1, 300))}).compute()
    assert same_bits(result, getattr(uc, name)(**given))


@pytest.mark.parametrize(("shape", "chunks"), [((600_011,), 50_000), ((3, 200_003), (2, 30_000)), ((900, 700), 250)])
def test_a_long_row_is_never_gathered(shape, chunks):
    x, sizes = np.random.default_rng(1).normal(size=shape).astype(np.float32), []
    with dask.config.set({"array.chunk-size": "256KiB", "scheduler": "sync"}):
        total = uc.sum(da.from_array(x, chunks))
        with dask.callbacks.Callback(posttask=lambda key, result, *rest: sizes.append(np.size(result))):
            assert same_bits(total.compute(), uc.sum(x))
    assert 1000 < max(sizes) < 1 << 16


def test_whole_rows_keep_to_the_chunk_size():
    with dask.config.set({"array.chunk-size": "64KiB"}):
        assert math.prod(uc.softmax(da.ones((500, 4000), chunks=(500, 16)), 1).chunksize) * 8 <= 64 << 10


def test_unknown_lengths():
    x = da.from_array(X[:, 0], (2, 300))
    assert same_bits(uc.sum(x[x[:, 0] < 50], 1).compute(), uc.sum(X[X[:, 0, 0] < 50, 0], 1))
    assert same_bits(uc.rms_norm(x[x[:, 0] < 50], 700).compute(), uc.rms_norm(X[X[:, 0, 0] < 50, 0], 700))
    with pytest.raises(uc.UncannValueError, match="call compute_chunk_sizes"):
        uc.sum(x[x > 0])
