"""Under each of PyTorch's modes a call gives what PyTorch's own operators give there, or is refused by name."""

import dataclasses
import io
from pathlib import Path

import numpy as np
import pytest

import uncann as uc
from examples.kernels.sigmoid import sigmoid as custom_sigmoid
from tests.ascendc.test_compiling import double
from uncann.sdk import torch_operator

torch = pytest.importorskip("torch")
from torch import func  # noqa: E402
from torch._subclasses.fake_tensor import FakeTensorMode  # noqa: E402
from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.overrides import TorchFunctionMode  # noqa: E402
from torch.testing._internal.two_tensor import TwoTensor  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from uncann.interop import duals  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated", "ignore::torch.jit.TracerWarning")


def operands(seed, *batch, rows=8):
    generator = torch.Generator().manual_seed(seed)
    return tuple(torch.randn(*batch, *shape, generator=generator) for shape in [(rows, 32), (32,)])


class OpLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        self.seen.append(function)
        return function(*arguments, **keywords or {})


class FunctionLog(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        self.seen.append(function)
        return function(*arguments, **keywords or {})


class Tagged(torch.Tensor):
    pass


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def within(mode):
    def run(f):
        with mode():
            return f(*operands(1))

    return run


def replayed(tracer, rows=8):
    """On other values than it was traced with."""
    return lambda f: tracer(Model(f), operands(0))(*operands(1, rows=rows))


def jit_trace(model, examples):
    saved = io.BytesIO()
    torch.jit.save(torch.jit.trace(model, examples, check_trace=False), saved)
    return torch.jit.load(io.BytesIO(saved.getvalue()))


def export(model, examples):
    return torch.export.export(model, examples, dynamic_shapes=({0: torch.export.Dim("rows")}, None)).module()


def on_duals(f):
    with forward_ad.dual_level(), torch.no_grad():
        return tuple(forward_ad.unpack_dual(f(*map(forward_ad.make_dual, operands(1), operands(2)))))


def on_fakes(f):
    with FakeTensorMode():
        result = f(*operands(1))
    return result.shape, result.element_size(), result.fake_device.type == "cpu"


def on_meta(f):
    result = f(*(each.to("meta") for each in operands(1)))
    return result.shape, result.element_size(), result.is_meta


def on_pairs(f):
    result = f(*map(TwoTensor, operands(1), operands(2)))
    return result.a, result.b


def on_tagged(f):
    result = f(*(each.as_subclass(Tagged) for each in operands(1)))
    return result.as_subclass(torch.Tensor), type(result) is Tagged


def loss(f):
    return lambda x, y: f(x, y).sin().sum()


def backward(f, given):
    leaves = [each.requires_grad_() for each in given]
    return torch.autograd.grad(loss(f)(*leaves), leaves, materialize_grads=True)


# Tensors keep their memory, and nothing is recorded.
ONLOOKERS = {
    "dispatch mode": within(OpLog),
    "function mode": within(FunctionLog),
    "autocast": within(lambda: torch.autocast("cpu")),
    "inference mode": within(torch.inference_mode),
    "inference tensors": lambda f: f(*torch.inference_mode()(operands)(1)),
    "negated views": lambda f: f(*map(torch._neg_view, operands(1))),
    "parameters": lambda f: torch.no_grad()(f)(*map(torch.nn.Parameter, operands(1))),
    "subclass": on_tagged,
}
TRACERS = {
    "make_fx": replayed(lambda model, examples: make_fx(model)(*examples)),
    "make_fx before dispatch": replayed(lambda model, examples: make_fx(model, pre_dispatch=True)(*examples)),
    "make_fx symbolic": replayed(lambda model, examples: make_fx(model, tracing_mode="symbolic")(*examples), rows=5),
    "jit.trace": replayed(jit_trace, rows=5),
    "export": replayed(export, rows=5),
    "fake": on_fakes,
}
TRANSFORMS = {
    "meta": on_meta,
    "wrapper subclass": on_pairs,
    "functionalize": lambda f: func.functionalize(f)(*operands(1)),
    "vmap": lambda f: torch.vmap(f)(*operands(1, 3)),
    "dual": on_duals,
    "jvp": lambda f: func.jvp(f, operands(1), operands(2)),
    "jacfwd": lambda f: func.jacfwd(f, 1)(*operands(1)),
    "jacfwd twice": lambda f: func.jacfwd(func.jacfwd(loss(f), 1), 1)(*operands(1)),
}
REVERSE = {
    "grad": lambda f: func.grad(loss(f), (0, 1))(*operands(1)),
    "jacrev": lambda f: func.jacrev(f, 1)(*operands(1)),
    "hessian": lambda f: func.hessian(loss(f), 1)(*operands(1)),
    "vmap of grad": lambda f: torch.vmap(func.grad(loss(f), (0, 1)))(*operands(1, 3)),
    "backward of vmap": lambda f: backward(torch.vmap(f), operands(1, 3)),
    "backward of jit.trace": lambda f: backward(jit_trace(Model(f), operands(0)), operands(1)),
    "vectorized jacobian": lambda f: torch.autograd.functional.jacobian(f, operands(1, rows=2), vectorize=True),
    "checkpoint": lambda f: backward(lambda *given: checkpoint(f, *given, use_reentrant=False), operands(1)),
}
MODES = ONLOOKERS | TRACERS | TRANSFORMS | REVERSE


def gate(x, y, rate):
    return uc.silu(x) * y * rate, x + y


def with_out(x, y):
    out = torch.empty_like(x)
    uc.mul(x, y, out=out)
    return out


def in_place_on_a_view(x, y):
    copy = x.clone()
    uc.mul(copy[:, 1], y[0], out=copy[:, 1])
    return copy


def same(actual, expected, name):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4, msg=lambda text: f"{name}: {text}")


PURE = {
    "operators": (lambda x, y: uc.add(uc.sigmoid(x), y, alpha=2.5), lambda x, y: x.sigmoid() + 2.5 * y),
    "a length": (lambda x, y: uc.mul(x * y, x.shape[0]), lambda x, y: x * y * x.shape[0]),
    "a mask": (lambda x, y: uc.where(uc.gt(x, y), x, y), lambda x, y: torch.where(x > y, x, y)),
    "a list": (lambda x, y: uc.add_n([x, y, x]), lambda x, y: 2 * x + y),
    "prelu": (uc.prelu, lambda x, y: torch.where(x > 0, x, x * y)),
    "permute": (lambda x, y: uc.permute(x * y, (1, 0)), lambda x, y: (x * y).t()),
    "expand": (lambda x, y: uc.expand(y, x.shape), lambda x, y: y.expand(x.shape)),
    "cast": (lambda x, y: uc.cast(x * y, torch.float64), lambda x, y: (x * y).double()),
}
WRITING = {
    "out": (with_out, torch.mul),
    "in place": (in_place_on_a_view, lambda x, y: x * torch.where(torch.arange(32, device=x.device) == 1, y[0], 1)),
}


@pytest.mark.parametrize("mode", MODES)
def test_array_functions(mode):
    for name, (ours, theirs) in (PURE | ({} if mode in REVERSE else WRITING)).items():
        ours(*operands(3))  # the fast path knows the call from here on
        same(MODES[mode](ours), MODES[mode](theirs), name)


@pytest.mark.parametrize("mode", MODES)
def test_a_fused_function_before_and_after_the_fast_path_knows_it(mode):
    fused, expected = uc.fuse(gate), MODES[mode](lambda x, y: x * x.sigmoid() * y * 3 * (x + y))
    for when in ("before", "after"):
        same(MODES[mode](lambda x, y: torch.mul(*fused(x, y, 3))), expected, when)
        fused(*operands(3), 3)


def into_new(launch):
    def run(x, y):
        launch(x, out := torch.empty_like(x))
        return out * y

    return run


@pytest.fixture(scope="module")
def on_raw_memory():
    """Plans and kernels, which write where PyTorch cannot see."""
    compiled_kernel = double.compile(2, torch.ones(8, 32), torch.ones(8, 32))
    compiled_operator = custom_sigmoid.compile(torch.ones(8, 32))
    return {
        "plan": (lambda x, y: uc.plan(uc.mul, x, y).run(), torch.mul),
        "kernel": (into_new(double[2]), lambda x, y: 2 * x * y),
        "compiled kernel": (into_new(compiled_kernel), lambda x, y: 2 * x * y),
        "custom operator": (lambda x, y: custom_sigmoid(x) * y, lambda x, y: x.sigmoid() * y),
        "compiled operator": (lambda x, y: compiled_operator(x) * y, lambda x, y: x.sigmoid() * y),
    }


@pytest.mark.parametrize("mode", MODES)
def test_plans_and_kernels(mode, on_raw_memory):
    for name, (ours, theirs) in on_raw_memory.items():
        if mode in ONLOOKERS:
            same(MODES[mode](ours), MODES[mode](theirs), name)
        else:
            with pytest.raises(uc.UncannError, match=r"is tracing|meta|TwoTensor|torch.func|dual tensor|a gradient"):
                MODES[mode](ours)


@torch.library.custom_op("uncann_tests::sigmoid", mutates_args=())
def wrapped_sigmoid(x: torch.Tensor) -> torch.Tensor:
    return custom_sigmoid(x)


wrapped_sigmoid.register_fake(torch.empty_like)


registered_sigmoid = torch_operator(custom_sigmoid, "uncann_tests::registered")


@pytest.mark.parametrize("mode", TRACERS)
def test_a_kernel_inside_a_custom_op_can_be_traced(mode):
    same(MODES[mode](lambda x, y: wrapped_sigmoid(x) * y), MODES[mode](lambda x, y: x.sigmoid() * y), mode)


@pytest.mark.parametrize("mode", [*TRACERS, *ONLOOKERS])
def test_an_operator_in_torch_ops(mode):
    same(MODES[mode](lambda x, y: registered_sigmoid(x) * y), MODES[mode](lambda x, y: x.sigmoid() * y), mode)


@pytest.mark.parametrize("mode", ["dual", "jvp"])
def test_an_operator_in_torch_ops_drops_no_tangent(mode):
    with pytest.raises(uc.UncannError, match="has no forward-mode derivative"):
        MODES[mode](lambda x, y: registered_sigmoid(x) * y)
    same(
        MODES[mode](lambda x, y: registered_sigmoid(x.detach()) * y),
        MODES[mode](lambda x, y: x.detach().sigmoid() * y),
        mode,
    )


@pytest.mark.parametrize("mode", ["make_fx", "make_fx before dispatch"])
def test_a_run_of_an_earlier_plan_is_traced(mode):
    kept = operands(4)
    plan = uc.plan(uc.mul, *kept)

    def run(x, y):
        kept[0].copy_(x)
        return plan.run() + y

    same(MODES[mode](run), MODES[mode](lambda x, y: x * kept[1] + y), mode)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("tracer", [jit_trace, export])
def test_a_traced_diagonal_follows_the_shape(tracer, wrap):
    graph = tracer(Model(lambda x, y: uc.fill_diagonal(x + y, 7, wrap)), operands(0))
    for rows in (3, 70):
        x, y = operands(1, rows=rows)
        assert graph(x, y).equal((x + y).fill_diagonal_(7, wrap))
    cube = torch.zeros(3, 3, 3)
    assert make_fx(lambda x: uc.fill_diagonal(x, 7, wrap))(cube)(cube + 1).equal((cube + 1).fill_diagonal_(7))


def test_symbolic_trace():
    fused = uc.fuse(lambda x, y: x * y)
    graph = torch.fx.symbolic_trace(Model(lambda x, y: uc.add_n([fused(x, y), uc.exp(x), with_out(x, y)])))
    x, y = operands(1)
    same(graph(x, y), 2 * x * y + x.exp(), "symbolic_trace")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: uc.mul(x, y, out=np.empty((8, 32), np.float32)), "'out' must be a tensor"),
        (lambda x, y: uc.mul(x[:, :2], [y[0], y[1]]), "'other' is a list of tensors"),
        (lambda x, y: uc.round(x, decimals=x.shape[0]), "'decimals' is traced"),
        (lambda x, y: uc.fill_diagonal(x, 1, x.shape[0] > 3), "'wrap' is traced"),
        (lambda x, y: uc.fuse(lambda y: y / x.shape[0])(y), "did not get as an argument"),
    ],
)
def test_what_a_graph_would_miss_is_refused(call, message):
    call(*operands(0))
    with pytest.raises(uc.UncannTypeError, match=message):
        jit_trace(Model(call), operands(0))


@pytest.mark.parametrize("number", [True, -3, 2**40, 0.1, -0.0, float("inf"), float("nan"), np.float64(0.1)])
def test_numbers_reach_a_graph_unchanged(number):
    x = torch.arange(1, 4)
    for graph in (torch.jit.trace(lambda x: uc.mul(x, number), x), make_fx(lambda x: uc.mul(x, number))(x)):
        assert graph(x + 1).numpy().tobytes() == uc.mul(x + 1, number).numpy().tobytes()


def test_a_mode_does_not_change_the_rules_for_numpy_operands():
    def compare(out):
        return uc.lt(np.array([1700000000, 3]), 1700000001.0, out=out)

    def subtract(out):
        return uc.sub(np.array([1700000001]), 1700000000.5, out=out)

    for call, out in ((compare, torch.empty(2, dtype=torch.bool)), (subtract, torch.empty(1))):
        assert make_fx(call)(out)(out.clone()).equal(call(out.clone()))


def test_modes_see_a_repeated_call():
    x = torch.ones(3)
    uc.exp(x)
    with OpLog() as operators:
        uc.exp(x)
    with FunctionLog() as functions:
        uc.exp(x)
    assert (operators.seen, functions.seen) == ([torch.ops.uncann.apply.default], [uc.exp])


def test_vmap_is_a_loop_over_the_batch():
    random = np.random.default_rng(0)
    dtypes = [torch.float64, torch.float32, torch.bfloat16, torch.int32]
    for _ in range(40):
        shapes = [[(), (3,), (1, 3), (2, 1), (3, 3)][at] for at in random.integers(0, 4, 2)]
        axes = [int(random.integers(len(shape) + 1)) for shape in shapes]
        is_batched = [(True, True), (True, False), (False, True)][random.integers(3)]
        given = [
            torch.tensor(random.normal(0, 4, (3, *shape) if batched else shape)).to(dtypes[random.integers(4)])
            for shape, batched in zip(shapes, is_batched, strict=True)
        ]
        rows = [uc.sub(*(x[at] if b else x for x, b in zip(given, is_batched, strict=True))) for at in range(3)]
        dims = tuple(axis if batched else None for axis, batched in zip(axes, is_batched, strict=True))
        moved = [each if axis is None else each.movedim(0, axis) for each, axis in zip(given, dims, strict=True)]
        torch.testing.assert_close(torch.vmap(uc.sub, dims)(*moved), torch.stack(rows), atol=0, rtol=0)


def test_a_tangent_has_the_dtype_of_its_result_and_is_replaced_with_it():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([3.0]).bfloat16(), torch.tensor([2.0]).bfloat16())
        out = forward_ad.make_dual(torch.zeros(1), torch.ones(1))
        assert forward_ad.unpack_dual(uc.gt(x, 0)).tangent is None
        torch.testing.assert_close(forward_ad.unpack_dual(uc.square(x)).tangent, torch.tensor([12.0]).bfloat16())
        assert forward_ad.unpack_dual(uc.square(x, out=out)).tangent.tolist() == [12]
        assert forward_ad.unpack_dual(uc.square(torch.ones(1), out=out)).tangent.tolist() == [0]


def test_an_inference_tensor_is_written_only_in_inference_mode():
    x = torch.ones(256)
    compiled = double.compile(2, x, torch.empty(256))
    with torch.inference_mode():
        out, plan = torch.zeros(256), uc.plan(uc.neg, x)
        for _ in range(2):
            assert uc.neg(x, out=out).eq(-1).all()
    for write in (lambda: uc.exp(x, out=out), lambda: uc.neg(x + 1, out=out), lambda: compiled(x, out)):
        with pytest.raises(uc.UncannValueError, match="is an inference tensor"):
            write()
    with pytest.raises(uc.UncannError, match="read-only"):
        double[2](x, out)
    assert out.eq(-1).all()
    assert plan.run().eq(-1).all()
    assert func.grad(lambda x: uc.mul(x, out).sum())(x).eq(-1).all()


def test_a_lazy_clone_is_copied_before_it_is_written():
    original = torch.ones(256)
    for write in (*[lambda out: uc.neg(torch.ones(256), out=out)] * 2, lambda out: double[2](torch.ones(256), out)):
        write(clone := torch._lazy_clone(original))
        assert original.eq(1).all()
        assert clone.ne(1).all()


def test_torch_compile_does_not_compile_our_own_code(on_raw_memory):
    graphs = []

    def backend(graph, examples):
        graphs.append(str(graph.graph))
        return graph

    @torch.compile(backend=backend)
    def with_breaks(x, y, function):
        for _ in range(2):  # after a break in a loop, it compiles only the functions that are called
            torch._dynamo.graph_break()
            result = function(uc.fuse(gate)(x, y, 2)[1], y)
        return result

    x, y = operands(1)
    for name, (ours, theirs) in on_raw_memory.items():
        same(with_breaks(x, y, ours), theirs(x + y, y), name)
    assert not any("numpy" in each for each in graphs)
    assert len(graphs) <= 2 * len(on_raw_memory)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_forward_mode_inside_torch_compile(backend, monkeypatch):
    monkeypatch.setitem(duals._graphs, "have_duals", False)

    def tangents(x):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x + 1)
            first = forward_ad.unpack_dual(uc.square(dual) + dual).tangent
        return first, func.jvp(lambda x: uc.square(x) + x, (x,), (x + 1,))[1]

    uc.square(x := torch.arange(3.0))
    same(torch.compile(tangents, backend=backend, fullgraph=True)(x), ((2 * x + 1) * (x + 1),) * 2, backend)


class Doubled(torch.Tensor):
    """It stands for twice what its memory holds."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        with torch._C.DisableTorchFunctionSubclass():
            return function(*(each * 2 if isinstance(each, cls) else each for each in arguments), **keywords or {})


def test_a_subclass_decides_what_its_elements_are():
    x = torch.ones(8, 32)
    for operator in (uc.sigmoid, custom_sigmoid, custom_sigmoid.compile(x)):
        assert type(operator(x.as_subclass(Tagged))) is Tagged
        same(operator(x.as_subclass(Doubled)), torch.sigmoid(2 * x), "Doubled")
    with pytest.raises(uc.UncannError, match="read-only"):
        double[2](x, torch.empty(8, 32).as_subclass(Doubled))


def test_a_number_that_has_a_derivative_is_not_read_as_a_plain_one():
    x, scale = torch.ones(8, 32), torch.tensor(2.0, requires_grad=True)
    with pytest.raises(uc.UncannTypeError, match="'other' is a list of tensors that PyTorch is following"):
        uc.mul(x, [scale])
    with pytest.raises(uc.UncannTypeError, match="'scale' is a tensor that PyTorch is following"):
        dataclasses.replace(custom_sigmoid, attributes={"scale": 1.0})(x, scale=scale)


@pytest.mark.parametrize("mode", [OpLog, FunctionLog])
def test_outs_that_overlap_are_refused_before_any_is_written(mode):
    fused, x, memory = uc.fuse(gate), torch.ones(3), torch.zeros(6)
    for second in (memory[2:5], memory[5:].expand(3)):
        with pytest.raises(uc.UncannValueError, match=r"each (element )?needs memory of its own"), mode():
            fused(x, x, 2, out=(memory[:3], second))
    assert not memory.any()
    with pytest.raises(uc.UncannValueError, match="are one tensor"):
        fused(meta := x.to("meta"), meta, 2, out=(meta, meta))


RATE = 0.25


def test_a_graph_that_the_first_release_saved():
    @uc.fuse
    def gate(x, bias, scale):
        return uc.silu(x + bias) * scale * RATE, x > bias

    @uc.fuse
    def halved(x):
        return x * x * 0.5 + x

    uc.register_torch_operator()
    model = torch.export.load(Path(__file__).parents[1] / "stored/format1/graph.pt2").module()
    x, bias = torch.arange(15.0).reshape(5, 3) - 6, torch.tensor([0.5, -1, 2])
    total = torch.nn.functional.silu(x + bias) * 0.75 + torch.nn.functional.gelu(x, approximate="tanh") + x * 5
    expected = torch.where(x > bias, total, 2), bias.double().expand(2, 3), (x * x * 0.5 + x).bfloat16()
    torch.testing.assert_close(model(x, bias), expected)
