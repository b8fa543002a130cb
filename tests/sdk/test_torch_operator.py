"""Operators in torch.ops, on CPU, fake and meta tensors."""

import dataclasses
import inspect
import io
import math
import re
from pathlib import Path

import pytest

from examples.kernels.hardsigmoid_backward import hardsigmoid_backward
from examples.kernels.isclose import isclose
from examples.kernels.pow2 import pow2
from examples.kernels.sigmoid import sigmoid
from tests.sdk.conftest import ROOT
from uncann import UncannError
from uncann import ascendc as asc
from uncann.sdk import load_operator, torch_operator

torch = pytest.importorskip("torch")
from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402

from examples import torch_operators as example  # noqa: E402

PROJECTS = Path(__file__).parent / "projects"
CENSUS = PROJECTS / "collection/kernels/census"
same = torch.testing.assert_close


@pytest.fixture(scope="module")
def squared_error():
    example.register()
    return torch.ops.ascendc.squared_error


@pytest.fixture(autouse=True)
def _no_graphs():
    torch.compiler.reset()


def randn(*shape, **options):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)), **options)


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def schema_of(handle):
    return str(handle._opoverload._schema).partition("::")[2]


def compiled(function, backend="aot_eager", **options):
    counter = CompileCounterWithBackend(backend)
    return torch.compile(function, backend=counter, fullgraph=True, **options), counter


@asc.kernel
def count_up(x, y, workspace, length):
    for at in range(length):
        y.set_value(at, at)


def counting(infer_shape, **changes):
    """An operator that fills whatever shape it infers."""
    tiling = lambda context: asc.Tiling(1, math.prod(context.output_shapes[0]))  # noqa: E731
    return dataclasses.replace(
        sigmoid, name="Count", kernel=count_up, tiling=tiling, infer_shape=infer_shape, **changes
    )


def test_the_example_trains_as_pytorchs_own_operators_do(squared_error):
    def theirs(weights, x, target):
        return (0.5 * ((x @ weights).sigmoid() - target) ** 2).mean()

    assert example.train(example.loss, steps=4) == pytest.approx(example.train(theirs, steps=4), rel=1e-5)


def test_a_project(squared_error):
    assert str(squared_error.default._schema).endswith("(Tensor x, Tensor target, float scale=1.) -> Tensor")
    x, target = randn(5, 7).T, randn(1, 5).expand(7, 5)
    same(squared_error(x, target), (x - target) ** 2)
    same(squared_error(x[::2], scale=3, target=target[::2]), 3 * (x - target)[::2] ** 2)
    assert squared_error(x[:0], target[:0]).shape == (0, 5)
    meta = squared_error(x.to("meta"), target.to("meta"))
    assert (meta.shape, meta.is_meta, meta.is_contiguous()) == ((7, 5), True, True)
    for device in ("cpu", "meta"):
        with pytest.raises(UncannError, match="SquaredError: 'x' is float64"):
            squared_error(x.double().to(device), target.to(device))
    with pytest.raises(UncannError, match="'x' is on cpu and 'target' on meta"):
        squared_error(x, target.to("meta"))


def test_opcheck(squared_error):
    x = randn(3, 5, requires_grad=True)
    torch.library.opcheck(squared_error, (x, randn(5, 3).T), {"scale": 2.0})
    torch.library.opcheck(torch.ops.ascendc.sigmoid, (x,))


def test_one_graph_serves_every_length(squared_error):
    function, counter = compiled(lambda x, y: squared_error(torch.ops.ascendc.sigmoid(x), y).flatten(), dynamic=True)
    for shape in [(3, 5), (8, 2), (41, 41)]:
        x, y = randn(*shape, requires_grad=True), torch.ones(shape)
        ours, theirs = function(x, y), (x.sigmoid() - y).square().flatten()
        same(ours, theirs)
        same(*(torch.autograd.grad(each.sum(), x) for each in (ours, theirs)))
    assert counter.frame_count == 1


def test_export(squared_error):
    class Model(torch.nn.Module):
        def forward(self, x, y):
            return squared_error(x, y, 0.5).reshape(x.shape[0], -1, 2)

    rows, saved = {0: torch.export.Dim("rows")}, io.BytesIO()
    torch.export.save(torch.export.export(Model(), (randn(4, 4), randn(4, 4)), dynamic_shapes=(rows, rows)), saved)
    x, y = randn(9, 4), torch.ones(9, 4)
    same(torch.export.load(saved).module()(x, y), (0.5 * (x - y) ** 2).reshape(9, 2, 2))


def test_python_inference_is_given_the_symbols():
    power = torch_operator(pow2)
    function, counter = compiled(lambda x, y: power(x, y).sum(0), dynamic=True)
    for rows, columns in [(3, 5), (9, 4)]:
        x, y = randn(rows, 1).abs(), randn(columns)
        same(function(x, y), (x**y).sum(0), rtol=1e-4, atol=0)
    assert counter.frame_count == 1


def test_lengths_with_no_formula_are_traced_one_by_one():
    count = torch_operator(counting(lambda x: (x[0], sum(range(len({x[1]}), x[1] + 1)))))
    function, counter = compiled(lambda x: x.new_zeros(count(x).shape), dynamic=True)
    with pytest.warns(UserWarning, match="no formula fits"):
        shapes = [function(torch.ones(shape)).shape for shape in [(2, 3), (7, 3), (7, 4)]]
    assert (shapes, counter.frame_count) == ([(2, 6), (7, 6), (7, 10)], 2)


def test_a_formula_that_trials_got_wrong_is_caught():
    count = torch_operator(counting(lambda x: {(77,): (1,)}.get(x, x)))
    function, _ = compiled(lambda x: count(x) / count(x).shape[0], dynamic=True)
    same(function(torch.ones(4)), torch.arange(4) / 4)
    with pytest.raises(UncannError, match=r"'y' has the shape \(1,\), and the formula .* gives \(77,\)"):
        function(torch.ones(77))
    assert count(torch.ones(77)).shape == (1,)


def test_a_project_can_be_given_inference():
    project = ROOT / "examples/cpp/operator_project"
    flat = torch_operator(project, "tests::flat", infer_shape=lambda x, target, scale: (math.prod(x),))
    assert flat(*[torch.ones(2, 3, device="meta")] * 2).shape == (6,)
    with pytest.raises(UncannError, match=r"infer_shape gives 'error' the shape \(6,\), and the project \(2, 3\)"):
        flat(torch.ones(2, 3), torch.ones(2, 3))
    operator = load_operator(PROJECTS / "neg", "Neg")
    with pytest.raises(UncannError, match="has no InferShape; pass torch_operator an infer_shape"):
        torch_operator(operator)
    neg, x = torch_operator(operator, infer_shape=lambda x: x), randn(8)
    same(compiled(lambda x: neg(x), dynamic=True)[0](x), operator.run_with([x], {}, [(8,)]).outputs[0])


def test_lists_options_values_and_an_output_in_place():
    tally = torch_operator(PROJECTS / "tally")
    assert schema_of(tally) == (
        "tally(Tensor[] parts, Tensor? bias, int[] weights, Tensor(a3!) calls, str label, "
        "int[] steps=[1, 2, 3]) -> Tensor"
    )
    parts, calls = [ints(1), ints(2, 9, 3)[::2]], ints(0, 0)
    assert tally(parts, ints(100), [10, 20], calls[1:], "ab", [1]).tolist() == [106 + 30 + 2 + 1]
    function, _ = compiled(lambda parts, calls: tally(parts, None, [10], calls, label=""), dynamic=True)
    assert function(parts, calls[1:]).tolist() == [6 + 10 + 3]
    assert calls.tolist() == [0, 2]
    torch.library.opcheck(tally, (parts, None, [1], ints(0), "a"))
    with pytest.raises(UncannError, match="changes 'calls' in place, so PyTorch allows it no backward"):
        torch_operator(PROJECTS / "tally", backward=lambda ctx, gradient: None)


def test_numbers_for_the_host_and_a_shape_from_the_kernel():
    census = torch_operator(load_operator(CENSUS, "Census"))
    assert (
        schema_of(census)
        == "census(Tensor x, Scalar[]? steps=None, int[]? sizes=None, int habit=0, int later=9) -> Tensor"
    )
    x = torch.zeros(4, 8, dtype=torch.int32)
    same(census(x, [4, 5], [6]), load_operator(CENSUS, "Census")(x, ints(4, 5), torch.tensor([6])))
    with pytest.raises(UncannError, match=r"'steps' is \[0.5\]; allowed: values of int32"):
        census(x, [0.5])

    positives = torch_operator(load_operator(CENSUS, "Positives"))
    function, _ = compiled(lambda x: census(torch.cat([positives(x), x.new_ones(32)])).shape[0] + positives(x))
    assert [function(each).tolist() for each in (ints(5, 0, 6), ints(0, 0, 1))] == [[39, 40], [34]]
    with pytest.raises(UncannError, match="the kernel computes the shape of 'y', and meta tensors have no data"):
        positives(ints(1).to("meta"))


def test_attributes():
    close = torch_operator(isclose)
    assert re.fullmatch(
        r"is_close\(Tensor x1, Tensor x2, float rtol=1.*, float atol=1.*, bool equal_nan=False.*", schema_of(close)
    )
    x = torch.tensor([1, math.nan], dtype=torch.bfloat16)
    assert [close(x, x + 1, **each).tolist() for each in ({}, {"atol": 2}, {"equal_nan": True})] == [
        [False, False],
        [True, False],
        [False, True],
    ]
    seen = []
    defaults = {"lambda": math.inf, "text": 'é"\n', "axes": (0, -1), "rows": None}
    count = torch_operator(
        counting(lambda x, **given: seen.append(given) or x, attributes=defaults, attribute_values={"rows": [2]})
    )
    count(x.float())
    count(x.float(), lambda_=2, rows=3, axes=[1])
    assert seen == [defaults, defaults | {"lambda": 2, "rows": 3, "axes": [1]}]


@asc.kernel
def both(x, weight, twice, scaled, workspace, length):
    for at in range(length):
        twice.set_value(at, 2 * x.get_value(at))
        scaled.set_value(at, x.get_value(at) * weight.get_value(at))


@asc.kernel
def both_backward(weight, scaled_grad, dtwice, dx, workspace, length):
    for at in range(length):
        dx.set_value(at, 2 * dtwice.get_value(at) + weight.get_value(at) * scaled_grad.get_value(at))


def test_several_outputs_and_a_backward_matched_by_name():
    def operator(kernel, inputs, outputs):
        dtypes, tiling = [[asc.float32] * 4], counting(None).tiling
        return asc.Operator(kernel.name, inputs=inputs, outputs=outputs, dtypes=dtypes, tiling=tiling, kernel=kernel)

    forward = torch_operator(
        operator(both, ["x", "weight"], ["twice", "scaled"]),
        backward=operator(both_backward, ["weight", "scaled_grad", "dtwice"], ["dx"]),
    )
    x, weight = randn(4, requires_grad=True), torch.arange(4.0)
    twice, scaled = forward(x, weight)
    same(torch.autograd.grad((twice + 3 * scaled).sum(), x)[0], 2 + 3 * weight)
    same(torch.autograd.grad(forward(x, weight)[1].sum(), x)[0], weight)
    with pytest.raises(UncannError, match="both_backward gives no gradient for 'weight'"):
        forward(x, weight.requires_grad_())[0].sum().backward()


def test_registering_again():
    first = torch_operator(sigmoid, "tests::again", backward=example.sigmoid_grad)
    held, x = torch.ops.tests.again.default, randn(3, requires_grad=True)
    function, _ = compiled(lambda x: x.new_zeros(torch.ops.tests.again(x).shape))
    assert function(x).shape == (3,)
    torch_operator(counting(lambda x: (2,)), "tests::again")
    assert [each(x).tolist() for each in (first, held, function)] == [[0, 1], [0, 1], [0, 0]]
    with pytest.raises(RuntimeError, match=r"torch\.ops\.tests\.again has no backward"):
        first(x).sum().backward()
    torch_operator(counting(lambda x, length: (length,), attributes={"length": 1}), "tests::again")
    assert (torch.ops.tests.again(x, 4).shape, first(x, 2).shape, function(x).shape) == ((4,), (2,), (1,))


@asc.kernel
def overrun(x, y, workspace, length):
    y.set_value(0, x.get_value(4000))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_finding_names_both_lines(is_compiled):
    broken = torch_operator(dataclasses.replace(sigmoid, kernel=overrun), "tests::broken")
    function, line = lambda x: broken(x), inspect.currentframe().f_lineno
    with pytest.raises(asc.KernelError, match=rf"operator.py:{overrun.site.line + 2}: error") as raised:
        (compiled(function)[0] if is_compiled else function)(torch.ones(1))
    assert re.fullmatch(rf"in torch.ops.tests.broken, called at .*operator.py:{line}", raised.value.__notes__[-1])


@pytest.mark.parametrize(
    ("operator", "options", "words"),
    [
        (count_up, {}, "allowed: an Operator, or a project's folder"),
        (sigmoid, {"name": "a.b"}, "'name' is 'a.b'; allowed: an identifier"),
        (sigmoid, {"name": "aten::relu"}, "PyTorch cannot define aten::relu"),
        (sigmoid, {"setup_context": print}, "'setup_context' needs a 'backward'"),
        (sigmoid, {"backward": torch.ops.aten.sigmoid_backward}, "allowed: a function of ctx and the gradients"),
        (sigmoid, {"backward": hardsigmoid_backward}, "inputs grad_output, input cannot be paired with .* of y"),
        (sigmoid, {"infer_shape": print}, "'infer_shape' is for a project"),
        (counting(None, attributes={"to": asc.half}), {}, "the attribute 'to' has the default"),
    ],
)
def test_refusals(operator, options, words):
    with pytest.raises(UncannError, match=words):
        torch_operator(operator, **options)
