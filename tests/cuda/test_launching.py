"""Devices, streams, memory and errors."""

import contextlib
import gc
import re
import sys
import types
import weakref

import numpy as np
import pytest
from typer.testing import CliRunner

import uncann as uc
from tests.cuda import arrays
from tests.cuda.arrays import to_gpu, to_host
from tests.cuda.conftest import IS_REAL
from tests.cuda.stand_in import BLOCKING_STREAM
from tests.samples import BFLOAT16, random_values, same_bits
from uncann.backends.cuda import driver
from uncann.cli import app

X = np.arange(100, dtype=np.float32)


def calls(stand_in, *names):
    return [each for each in stand_in.calls if each[0] in names]


def launched_on(stand_in):
    return [each[9] for each in calls(stand_in, "cuLaunchKernel")]


@pytest.fixture
def cupy(monkeypatch):
    """The few names of CuPy's that uncann uses."""
    module, state = types.ModuleType("cupy"), types.SimpleNamespace(ptr=0, device=0)

    @contextlib.contextmanager
    def device(ordinal):
        earlier, state.device = state.device, ordinal
        yield
        state.device = earlier

    class ndarray(arrays.Array):
        data = property(lambda self: types.SimpleNamespace(ptr=self.memory.address + self.offset))
        device = property(lambda self: types.SimpleNamespace(id=self.memory.ordinal))

    def asarray(array):
        (made,) = to_gpu(array, ordinal=state.device)
        made.__class__ = ndarray
        return made

    module.cuda = types.SimpleNamespace(Device=device, get_current_stream=lambda: state)
    vars(module).update(ndarray=ndarray, asarray=asarray, state=state, empty=lambda *form: asarray(np.empty(*form)))
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_a_call_is_one_launch_on_the_callers_stream(stand_in, cupy):
    x = cupy.asarray(X)
    for current, expected in ((0, 1), (0x7700, 0x7700)):
        cupy.state.ptr = current
        result = uc.mul(x, 2)
        stand_in.calls.clear()
        assert uc.mul(x, 3, out=result) is result
        assert [name for name, *_ in stand_in.calls if not re.search("Ctx|Event|Capture", name)] == ["cuLaunchKernel"]
        assert launched_on(stand_in) == [expected]
        assert type(result) is cupy.ndarray
        assert (to_host(result) == 3 * X).all()


def test_another_librarys_stream_is_ordered_both_ways(stand_in, cupy):
    cupy.state.ptr = 0x7700
    ours, (theirs,) = cupy.asarray(X), to_gpu(X)
    stand_in.calls.clear()
    uc.add(ours, theirs, out=ours)
    order = [each[:1] if each[0] != "waits" else each for each in calls(stand_in, "waits", "cuLaunchKernel")]
    assert order == [("waits", 0x7700, 1), ("cuLaunchKernel",), ("waits", 1, 0x7700)]


def test_an_unknown_librarys_memory_lives_until_the_work_is_done(stand_in):
    (x,), (other,) = to_gpu(X), to_gpu(X)
    memory, stand_in.is_busy = weakref.ref(x.memory), True
    uc.neg(x, out=x)
    del x
    uc.neg(other, out=other)
    assert memory() is not None
    stand_in.is_busy = False
    uc.neg(other, out=other)
    assert memory() is None


def test_a_result_is_ordered_for_its_consumer_and_freed_after_it(stand_in):
    result = uc.neg(*to_gpu(X))
    address, capsule = result.address, result.__dlpack__(stream=0x5500)
    assert calls(stand_in, "waits") == [("waits", 0x5500, 1)]
    del result
    to_gpu(X)
    assert address in stand_in.memory
    del capsule
    gc.collect()
    assert calls(stand_in, "waits", "cuMemFreeAsync")[-2:] == [("waits", 1, 0x5500), ("cuMemFreeAsync", address, 1)]


def test_a_stream_that_may_have_been_destroyed_is_not_used_again(stand_in):
    capsule = uc.neg(*to_gpu(X)).__dlpack__(stream=BLOCKING_STREAM)
    stand_in.calls.clear()
    to_gpu(X)
    del capsule
    gc.collect()
    assert calls(stand_in, "cuMemFreeAsync")
    assert not [each for each in stand_in.calls if BLOCKING_STREAM in each]


def test_letting_go_of_memory_does_not_spoil_a_capture(stand_in, cupy):
    cupy.state.ptr = 0x7700
    x = cupy.asarray(X)
    address, stand_in.is_capturing = uc.neg(*to_gpu(X)).address, True
    uc.neg(x, out=x)
    assert address not in stand_in.memory
    assert stand_in.capture_mode == 0


def test_cupys_arrays_are_read_without_dlpack(stand_in, cupy):
    x, out = to_gpu(X[::-1], X, ordinal=1)
    x.__class__ = out.__class__ = cupy.ndarray
    x.__dlpack_device__ = out.__dlpack_device__ = lambda: (13, 0)
    uc.neg(x, out=out)
    assert x.streams == out.streams == []
    assert (arrays.fetched(out.data.ptr, X.nbytes, 1).view(X.dtype) == -X[::-1]).all()
    with pytest.raises(uc.UncannTypeError, match="unsupported dtype complex64"):
        uc.neg(cupy.asarray(X.astype(np.complex64)))


def test_a_long_upload(gpu):
    table = np.random.default_rng(0).integers(0, 256, 150_000, np.uint8)
    memory = arrays.Memory(table.size)
    with driver.gpu(0).current():
        driver.gpu(0).upload(memory.address, table.ctypes.data, table.size, 1)
    assert (arrays.fetched(memory.address, table.size) == table).all()


def test_an_overlap_is_staged_in_stream_order(stand_in, cupy):
    cupy.state.ptr = 0x7700
    x, out = to_gpu(X[:-1], X[1:])
    x.__class__ = out.__class__ = cupy.ndarray
    stand_in.calls.clear()
    uc.neg(x, out=out)
    made = calls(stand_in, "cuMemAllocAsync", "cuLaunchKernel", "cuMemFreeAsync")[-4:]
    assert [(each[0], 0x7700 in each) for each in made] == [
        (name, True) for name in ("cuMemAllocAsync", "cuLaunchKernel", "cuLaunchKernel", "cuMemFreeAsync")
    ]
    assert (to_host(out) == -X[:-1]).all()


def test_a_second_and_older_device(stand_in):
    x = random_values(BFLOAT16, 999, 0)
    stand_in.contexts.append(100)
    result = uc.sigmoid(*to_gpu(x, ordinal=1))
    assert stand_in.contexts.pop() == 100
    assert result.__dlpack_device__() == (2, 1)
    assert same_bits(to_host(result), uc.sigmoid(x))
    assert stand_in.contexts == []


def test_operands_on_different_devices(stand_in):
    (first,), (second,) = to_gpu(X), to_gpu(X, ordinal=1)
    for arguments, out, words in [
        ((first, second), None, "add: 'input' is on cuda:0 and 'other' is on cuda:1; move them"),
        ((X[:1], first), None, "'input' is on cpu and 'other' is on cuda:0"),
        ((first, 1), X.copy(), "'input' is on cuda:0 and 'out' is on cpu"),
        ((X, X), first, "'input' is on cpu and 'out' is on cuda:0"),
    ]:
        with pytest.raises(uc.UncannValueError, match=words):
            uc.add(*arguments, out=out)
    assert not calls(stand_in, "cuLaunchKernel", "cuMemAllocAsync")


def test_the_drivers_errors_are_named(stand_in):
    (x,) = to_gpu(X)
    with pytest.raises(MemoryError, match="the GPU is out of memory"):
        uc.expand(x, (2**40, 100))
    x.shape = (200,)
    with pytest.raises(uc.UncannError, match="neg: cuLaunchKernel returned CUDA_ERROR_ILLEGAL_ADDRESS"):
        uc.neg(x)
    assert stand_in.contexts == []
    assert "cuda:0 Stand-in (sm_90), cuda:1 Stand-in (sm_75)" in CliRunner().invoke(app, ["info"]).output


def test_pytorch_tensors(stand_in, monkeypatch):
    torch = pytest.importorskip("torch")

    class OnGpu(torch.Tensor):
        """PyTorch's CPU build has no CUDA tensors."""

        is_cuda, is_cpu, device = True, False, torch.device("cuda", 1)
        __torch_function__ = torch._C._disabled_torch_function_impl

        def data_ptr(self):
            return self.array.memory.address

        def untyped_storage(self):
            return types.SimpleNamespace(data_ptr=self.data_ptr, nbytes=super().untyped_storage().nbytes)

    def moved(tensor):
        made = tensor.as_subclass(OnGpu)
        (made.array,) = to_gpu(tensor.numpy().copy("K"), ordinal=1)
        return made

    empty = torch.empty_strided
    monkeypatch.setattr(
        torch,
        "empty_strided",
        lambda *form, dtype, device: moved(empty(*form, dtype=dtype)) if device.index == 1 else None,
    )
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda device: types.SimpleNamespace(cuda_stream=0x40 + device.index)
    )
    x = torch.arange(60.0).reshape(6, 10).T
    for _ in ("planned", "repeated"):
        result = uc.sub(torch.tensor(2.0), moved(x))
        assert result.stride() == x.stride()
        assert (to_host(result.array) == (2 - x).numpy()).all()
    assert launched_on(stand_in) == [0x41] * 2

    def refuse(*form, **options):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "empty_strided", refuse)
    with pytest.raises(torch.OutOfMemoryError):
        uc.neg(moved(x))


def test_pytorch_can_trace_a_call_on_cuda_tensors():
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        x = torch.empty(3, 5, device="cuda:0", dtype=torch.float16)
        result = uc.mul(torch.tensor(2.0), x)
        assert (result.device, result.dtype, result.shape) == (x.device, x.dtype, x.shape)
        with pytest.raises(uc.UncannError, match="is on cuda:0 and 'other' is on cpu"):
            uc.mul(x, torch.empty(5))


def test_real_pytorch_tensors_on_a_busy_stream(torch):
    x = torch.randn(1 << 20, device="cuda", requires_grad=True)
    uc.silu(x).sum().backward()
    torch.testing.assert_close(x.grad, torch.autograd.grad(torch.nn.functional.silu(x).sum(), x)[0])
    with torch.cuda.stream(stream := torch.cuda.Stream()), torch.no_grad():
        stream.wait_stream(torch.cuda.default_stream())
        uc.silu(x + 1)
        torch.cuda._sleep(10**9)
        result = uc.silu(x + 1)
        assert not stream.query()
        assert torch.equal(result.cpu(), uc.silu(x.cpu() + 1))


def test_real_pytorch_captures_a_call(torch):
    x = torch.zeros(1000, device="cuda")
    uc.add(x, 2)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = uc.add(x, 2)
    x.fill_(3)
    graph.replay()
    assert (result == 5).all()


@pytest.mark.skipif(not IS_REAL, reason="needs a GPU")
def test_real_cupy_arrays(gpu):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(X)
        assert (uc.sub(x[::-1], x, out=x).get() == X[::-1] - X).all()
        assert uc.neg(x[:0]).shape == (0,)


@pytest.mark.skipif(not IS_REAL, reason="needs a GPU")
def test_real_jax_arrays(gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("needs a CUDA build of JAX")
    for dtype in (np.float32, BFLOAT16, np.int32):
        x = jax.numpy.asarray(X, dtype)
        result = uc.add(x, x)
        assert (result.device, result.dtype) == (x.device, dtype)
        assert (result == 2 * x).all()


def test_real_pytorch_compiles_around_a_call(torch):
    fused = uc.fuse(lambda a, b: a * uc.sigmoid(a) * b)
    x = torch.randn(999, device="cuda", requires_grad=True)
    results = [
        each(x) for each in (torch.compile(lambda a: fused(a, a + 1), fullgraph=True), lambda a: fused(a, a + 1))
    ]
    assert torch.equal(*results)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x)[0] for each in results))


PROGRAM = """
    import sys, numpy as np, uncann as uc
    uc.sigmoid(np.ones(3))
    assert not [name for name in sys.modules if ".cuda" in name or name.endswith(("gpus", ".driver"))]
    from tests.cuda.arrays import Array
    from types import SimpleNamespace
    {}
    try:
        uc.neg(Array(SimpleNamespace(ordinal=0, address=256), 0, "int8", (4,), (1,)))
    except uc.UncannError as error:
        print(error)
"""


def test_without_the_extra(python):
    assert "neg: CUDA tensors need the extra 'cuda'" in python(PROGRAM.format("sys.modules['cuda'] = None"))


@pytest.mark.skipif(IS_REAL, reason="needs a machine without the driver")
def test_without_the_driver(python):
    pytest.importorskip("cuda.bindings")
    assert "neg: NVIDIA's driver could not be loaded" in python(PROGRAM.format(""))


def test_rows_are_refused_by_name(gpu):
    (x,) = to_gpu(X)
    for call in (lambda: uc.sum(x), lambda: uc.plan(uc.softmax, x, 0), lambda: uc.fuse(lambda x: x - x.mean())(x)):
        with pytest.raises(uc.UncannError, match=r"is on cuda:0.*only on the CPU"):
            call()


def test_products_groups_and_halves_refuse_a_gpu(stand_in):
    (there,) = to_gpu(here := np.ones((2, 2), np.float32))
    for function, others in [
        (uc.matmul, [here]),
        (uc.glu, []),
        (uc.group_norm, [1]),
        (uc.rotary_embedding, [here] * 2),
    ]:
        with pytest.raises(uc.UncannValueError, match="'input' is on cuda:0, and this function runs only on the CPU"):
            function(there, *others)
    with pytest.raises(uc.UncannValueError, match="'out' is on cuda:0"):
        uc.matmul(here, here, out=there)
