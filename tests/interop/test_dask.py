import copy
import pickle

import dask
import dask.array as da
import numpy as np
import pytest

import uncann as uc
from tests import samples
from tests.samples import BFLOAT16

X = np.random.default_rng(0).normal(size=(6, 4, 5)).astype(np.float32)


@uc.fuse
def gate(x, bias, *, rate=2.0):
    return uc.silu(x + bias) * rate, x > bias


def never(*arguments, **keywords):
    raise AssertionError("something was computed")


@pytest.mark.parametrize(
    "call",
    [
        lambda x: uc.sigmoid(x),
        lambda x: uc.add(x, X[0], alpha=2),
        lambda x: uc.where(X[0, 0] > 0, x[:, :1], x[0]),
        lambda x: uc.mul(x[0, 0, 0], 3),
        lambda x: uc.mul(x.astype(np.float16), x[0, 0, 0]),
        lambda x: uc.cast(x, BFLOAT16),
        lambda x: uc.div(x, [1, 2, 3, 4, 5], rounding_mode="floor"),
        lambda x: uc.exp(x[:0]),
        lambda x: uc.prelu(x, x[0, :, 0]),
        lambda x: uc.permute(x, (2, 0, 1)),
        lambda x: uc.expand(x[:, :1], (2, 6, 3, 5)),
        lambda x: uc.fill_diagonal(x[0], 9),
        lambda x: uc.max_n([x, x[0], 0.5]),
        lambda x: gate(x, x[1], rate=3.0)[0],
        lambda x: gate(x, 0.5)[1],
    ],
)
def test_lazily_and_with_the_same_bits(call):
    with dask.config.set(scheduler=never):
        lazy = call(da.from_array(X, chunks=(4, 3, 2)))
    expected = call(X)
    assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
    assert samples.same_bits(lazy.compute(), expected)


def test_unknown_lengths_and_unequal_chunks():
    x = da.from_array(X.ravel(), chunks=7)
    assert samples.same_bits(uc.sqrt(x[x > 0]).compute(), np.sqrt(X[X > 0]))
    assert samples.same_bits(uc.add(x, x.rechunk(11)).compute(), 2 * X.ravel())


def test_functions_that_differ_only_in_a_constant_get_different_keys():
    x = da.ones(4, chunks=2)

    def times(factor):
        return uc.fuse(lambda x: x * factor)

    results = [times(2)(x), times(3)(x), uc.mul(x, 4), uc.mul(x, 5)]
    assert [each[0] for each in dask.compute(*results)] == [2, 3, 4, 5]


def test_bad_calls_fail_before_anything_is_computed():
    x = da.from_array(X)
    for call, words in [
        (lambda: uc.add(x, x[..., :2]), "do not broadcast"),
        (lambda: uc.bitwise_not(x), "is float32; allowed"),
        (lambda: uc.exp(x, out=X.copy()), "'out' cannot be used with Dask"),
        (lambda: uc.exp(x * 1j), "unsupported dtype complex"),
        (lambda: uc.exp(da.ma.masked_less(x, 0)), "masked array"),
    ]:
        with dask.config.set(scheduler=never), pytest.raises(uc.UncannError, match=words):
            call()


def test_pickling():
    assert pickle.loads(pickle.dumps(gate)) is gate
    offset = 3
    for function in (uc.fuse(lambda x: gate(x, offset)[0]), uc.fuse(lambda x: -x)):
        copy = pickle.loads(pickle.dumps(function))
        assert samples.same_bits(copy(X), function(X))
        assert pickle.loads(pickle.dumps(function)) is copy


def test_on_a_cluster_of_processes(python):
    program = """
        import dask, dask.array as da, numpy as np
        from dask.distributed import Client, LocalCluster
        import uncann as uc

        @uc.fuse
        def step(x, bias):
            return uc.gelu(x + bias), uc.isnan(uc.log(x))

        x = np.random.default_rng(0).normal(size=(64, 1000)).astype(np.float32)
        cluster = LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster):
            results = dask.compute(*step(uc.tanh(da.from_array(x, chunks=(8, 500))), x[0]))
        print(all(map(np.array_equal, results, step(uc.tanh(x), x[0]))))
    """
    assert python(program) == "True"


def test_what_the_body_read_and_a_0_d_operand_are_frozen_at_the_call():
    factor, offset = [2], np.array(1, np.float32)
    lazy = uc.fuse(lambda x, offset: (x * factor[0] + offset,))(da.ones(4, chunks=2), offset)
    factor[0], offset[()] = 5, 7
    assert pickle.loads(pickle.dumps(lazy))[0].compute().tolist() == [3] * 4


class Scaler:
    def __init__(self, factor):
        self.factor, self.method = factor, uc.fuse(self.body)

    def body(self, x):
        return x * self.factor


def test_copying_an_object_that_holds_its_own_fused_function():
    original = Scaler(2)
    for twin in (copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        twin.factor = 3
        assert (twin.method(1.0), original.method(1.0)) == (3, 2)
    original.closure = uc.fuse(lambda x: x * original.factor)
    assert copy.deepcopy(original).closure is original.closure
    with pytest.raises(uc.UncannTypeError, match="refers to an object that holds it"):
        pickle.dumps(original)
