import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import uncann as uc
from tests.aicore.helpers import launch, load, store, ub
from uncann import ascendc as asc

X = np.arange(64, dtype=np.float32)


@asc.kernel
def negate(x, y, workspace=None, count=64):
    asc.TPipe()
    a = load(x, count)
    asc.muls(a, a, -1, count)
    store(y, a, count)


def negation(**changes):
    fields = {
        "inputs": ["x"],
        "outputs": ["y"],
        "dtypes": [("float32", np.float32), (asc.half, asc.half)],
        "tiling": lambda context: asc.Tiling(1, int(np.prod(context.input_shapes[0]))),
        "kernel": negate,
    }
    return asc.Operator("Negate", **fields | changes)


def test_arrays_of_any_layout():
    y = np.zeros((8, 16), ">f4")
    assert negate[1](X.reshape(8, 8).T, y=y[:, ::-2]).findings == []
    np.testing.assert_array_equal(y[:, ::-2], -X.reshape(8, 8).T)
    assert not y[:, ::2].any()


def test_tensors():
    torch = pytest.importorskip("torch")
    x, y = torch.from_numpy(X), torch.zeros(64)
    negate[1](x, y)
    assert y.equal(-x)
    assert y._version == 1
    assert negation()(x.half()).equal(-x.half())


def test_read_only_memory_is_not_written():
    y = np.broadcast_to(np.float32(3), 64)
    with pytest.raises(asc.KernelError, match="writes to 'y', which is read-only") as caught:
        negate[1](X, y)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: negate(X, X), r"negate: a kernel is launched as negate\[block_dim\]"),
        (lambda: negate[0](X, X), "block_dim is 0; allowed: 1 to 65535"),
        (lambda: negate[65536](X, X), "block_dim is 65536"),
        (lambda: negate[1.5](X, X), "^negate: 'block_dim' is of type float"),
        (lambda: negate[1](X), "negate: missing a required argument: 'y'"),
        (lambda: negate[1](X.astype(complex), X), "negate: 'x' has the unsupported dtype complex128"),
        (lambda: asc.kernel(len), "is not a plain Python function"),
        (lambda: asc.get_block_idx(), "works only inside a kernel"),
        (lambda: launch(lambda x: asc.abs(ub(), x, 64), X), "abs: 'src' is of type GlobalTensor; .* copy it into UB"),
        (lambda: launch(lambda: asc.add(ub(), ub(), ub("int32"), 8)), "add: 'src1' is int32; allowed: float32"),
        (lambda: launch(lambda: asc.add(ub(), ub())), r"add: 'src1' is missing; it takes \(dst, src0, src1"),
        (lambda: launch(lambda: asc.abs(ub(), ub())), "abs: 'count' is missing"),
        (lambda: launch(lambda: asc.abs(ub(), ub(), 8.0)), "abs: 'count' is of type float"),
        (lambda: launch(lambda: asc.abs(ub(), ub(), -8)), "abs: 'count' is -8"),
        (lambda: launch(lambda: asc.adds(ub(), ub(), "1", 8)), "adds: 'scalar' is of type str"),
        (lambda: launch(lambda x: asc.data_copy(ub("int32"), x, 8), X), "a copy does not convert"),
        (lambda: launch(lambda: asc.data_copy(ub(), asc.GlobalTensor(), 8)), "call set_global_buffer first"),
        (lambda: launch(lambda: ub().__setitem__(0, 1.0)), "use set_value"),
        (lambda: negation()(X.astype(int)), r"Negate: 'x' is int64; allowed: \(float32\), \(float16\)"),
        (lambda: negation()(X, X), "Negate: it takes the 1 inputs x, not 2"),
        (lambda: negation()(X, gain=2), "Negate: it has no attribute 'gain'"),
        (lambda: negation().compile(gain=2), "^Negate: it has no attribute 'gain'"),
        (lambda: negation(dtypes=["float32"]), "must list 2 dtypes"),
        (lambda: negation(kernel=asc.kernel(lambda x, y: 0)), r"it must take \(x, y, workspace, tiling\)"),
        (lambda: negation(tiling=lambda context: 8)(X), "the tiling function returned 8"),
    ],
)
def test_misuse_is_a_clear_exception(call, message):
    with pytest.raises(uc.UncannError, match=message):
        call()


@pytest.mark.parametrize(
    "body",
    [lambda x: asc.abs(ub(), ub(), 2**60), lambda x: asc.data_copy(ub(), x, 2**60), lambda x: asc.fill(x, 2**60, 0)],
)
def test_a_huge_count_is_a_finding_and_allocates_nothing(body):
    assert [each.rule for each in launch(body, X.copy()).errors] == ["out-of-bounds"]


def test_a_python_error_says_which_block_even_across_sync_all():
    def body():
        asc.sync_all()
        1 / (asc.get_block_idx() - 2)
        asc.sync_all()

    with pytest.raises(ZeroDivisionError) as caught:
        launch(body, blocks=4)
    assert caught.value.__notes__[0] == "in block 2 of the kernel with_pipe"


def test_printf_takes_the_length_modifiers_of_c(capsys):
    asc.printf("%5lld %08llx %zu %hhu %lf 100%%ll", -7, 255, 3, 4, 0.5)
    assert capsys.readouterr().out == "   -7 000000ff 3 4 0.500000 100%ll"


def test_launches_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        for size, result in enumerate(pool.map(negation(), [X[:size] for size in range(40)])):
            np.testing.assert_array_equal(result, -X[:size])


def test_a_declared_output_must_be_written_whole():
    with pytest.raises(asc.KernelError) as caught:
        negation(tiling=lambda context: asc.Tiling(1, 63))(X)
    assert [(each.rule, each.severity) for each in caught.value.findings] == [("unwritten-output", "error")]


def test_an_output_may_end_where_another_says():
    def counting(rows):
        @asc.kernel
        def some(x, y, count, workspace, tiling):
            asc.TPipe()
            store(y, load(x), 40)
            asc.duplicate(number := ub("int32", 8), rows, 8)
            store(count, number, 1)

        dtypes = [("float32", "float32", "int32")]
        return negation(outputs=["y", "count"], infer_shape=lambda shape: [shape, (1,)], dtypes=dtypes, kernel=some)

    assert counting(40)(X)[0][:40].tolist() == X[:40].tolist()
    with asc.options(strict=True), pytest.raises(asc.KernelError, match=r"warning: .* assumes that 'count' says"):
        counting(40)(X)
    with pytest.raises(asc.KernelError, match="error: nothing writes 24 of 64"):
        counting(41)(X)


def test_a_declared_output_starts_as_garbage_and_an_input_is_read_only():
    @asc.kernel
    def accumulate(x, y, workspace, tiling):
        asc.TPipe()
        asc.set_atomic_add(asc.float32)
        store(y, load(x))

    with pytest.raises(asc.KernelError, match=r"'y' before it was written.*\[uninitialized\]"):
        negation(kernel=accumulate)(X)
    with pytest.raises(asc.KernelError, match="'x', which is an input of the operator"):
        negation(kernel=asc.kernel(lambda x, y, workspace, tiling: x.set_value(0, 1)))(X)


def test_tiling_sees_the_soc_and_the_kernel_its_key_and_workspace(capsys):
    @asc.kernel
    def statistics(x, total, copy, workspace, gain):
        asc.TPipe()
        block, shared = asc.get_block_idx(), asc.get_user_workspace(workspace).reinterpret_cast(asc.float32)
        assert asc.get_sys_work_space_ptr().get_size() == 64
        a = load(x[32 * block], 32)
        store(copy[32 * block], a, 32)
        partial = ub()
        asc.reduce_sum(partial, a, a, 32)
        store(shared[8 * block], partial, 8)  # seven lanes of garbage, which is fine in a workspace
        asc.sync_all()
        if block == 0 and asc.tiling_key_is(48):
            total.set_value(0, gain * (shared.get_value(0) + shared.get_value(8)))
            asc.printf("%d blocks, %lld\n", asc.get_block_num(), 7)

    operator = dataclasses.replace(
        negation(),
        outputs=["total", "copy"],
        dtypes=[["float32"] * 3],
        attributes={"gain": 1},
        infer_shape=lambda shape, gain: [(), shape],
        tiling=lambda context: asc.Tiling(2, context.attributes["gain"], context.soc.cores, 64),
        kernel=statistics,
    )
    with asc.options(soc="Ascend910B1"):
        (total, copy), report, _ = operator.run(X, gain=2)
    assert (total, copy.tolist(), report.findings) == (2 * X.sum(), X.tolist(), [])
    assert capsys.readouterr().out == "2 blocks, 7\n"
