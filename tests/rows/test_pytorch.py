"""PyTorch as the oracle of arguments, dtypes, shapes and derivatives."""

import math

import pytest

import uncann as uc
from tests.rows import cases

torch = pytest.importorskip("torch")
F = torch.nn.functional


def theirs(name):
    return getattr(F if name in cases.NORMS else torch, name)


def noise(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


# Positional arguments after a tensor of shape (3, 4, 5), and keywords. PyTorch refuses many for each function.
FORMS = [((), {}), ((1,), {}), ((-1, True), {}), (((0, 2),), {}), (([2, 0], True), {}), ((None,), {}), ((3,), {})]
FORMS += [(((),), {})]
FORMS += [((1, False, True), {}), (((1, 1),), {}), ((1.0,), {}), ((math.inf, 1), {}), ((1, torch.float64), {})]
FORMS += [((), {"axis": 0, "keepdims": True}), ((), {"axis": 1}), ((), {"dim": 1, "dtype": torch.float64})]
FORMS += [((), {"dim": 1, "correction": 2}), ((), {"unbiased": False}), (((4, 5),), {}), (((5,),), {"eps": 0.5})]


@pytest.mark.sample(4)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", cases.NAMES)
def test_what_pytorch_takes_gives_its_result(name):
    taken = 0
    for x in (noise(3, 4, 5).float(), (noise(3, 4, 5) * 2).int()):
        for positional, keywords in FORMS:
            try:
                expected = theirs(name)(x, *positional, **keywords)
            except (TypeError, RuntimeError, IndexError):
                continue
            torch.testing.assert_close(getattr(uc, name)(x, *positional, **keywords), expected)
            taken += 1
    assert taken >= 2


def own_norm(x, weight, of_row):
    centred = x - x.mean(-1, keepdim=True) * of_row
    return centred * (centred * centred).sum(-1, keepdim=True).rsqrt() * weight, (x * weight).amax(-1)


def centred_columns(x, weight, of_row):
    return (x - x.mean(0)) * weight, x.amax(0) * weight


def pair(name, *positional, **keywords):
    return [lambda x, *_, call=call: call(x, *positional, **keywords) for call in (getattr(uc, name), theirs(name))]


FUNCTIONS = {
    "fused": (uc.fuse(own_norm), own_norm),
    "layer_norm": [lambda x, w, _, call=call: call(x, (5,), w, w * 2) for call in (uc.layer_norm, F.layer_norm)],
    "softmax": pair("softmax", 1),
    "var": pair("var", (0, 2)),
    "rms_norm": [lambda x, w, _, call=call: call(x, (5,), w) for call in (uc.rms_norm, F.rms_norm)],
    **{name: pair(name, 1) for name in ("sum", "mean", "prod", "amax", "amin", "std", "logsumexp", "cumsum")},
    "log_softmax": pair("log_softmax", -1),
    "leading": (uc.fuse(centred_columns), centred_columns),
    "all axes": pair("sum"),
    **{f"norm {p}": pair("norm", p, 1) for p in (2, 1, 3, -1.5, math.inf)},
}
GIVEN = noise(3, 4, 5), noise(5, seed=1), noise(3, 4, 1, seed=2)


def loss_of(function):
    def loss(*given):
        results = function(*given)
        return sum((each * each * each).sum() for each in (results if isinstance(results, tuple) else [results]))

    return loss


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.sample(9)] * (at not in (1, 2))) for at, name in enumerate(FUNCTIONS)],
)
def test_derivatives_and_vmap(name):
    directions = tuple(noise(*each.shape, seed=3) for each in GIVEN)
    batch = torch.stack([GIVEN[0], GIVEN[0] + 30], 1)  # the second has a large mean

    def everything(function):
        gradient = torch.func.grad(loss_of(function), (0, 1, 2))

        def slope(*given):
            return sum((each * way).sum() for each, way in zip(gradient(*given), directions, strict=True))

        return (
            torch.func.jvp(function, GIVEN, directions),
            torch.func.grad(slope, (0, 1))(*GIVEN),
            torch.vmap(gradient, (1, None, None))(batch, *GIVEN[1:]),
        )

    torch.testing.assert_close(*map(everything, FUNCTIONS[name]), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["prod", "amax", "norm", "std", "logsumexp"])
def test_gradients_at_zeros_and_ties(name):
    x = torch.tensor([[0, 2, 2], [0, 0, 3], [0, 0, 0], [-math.inf if name == "logsumexp" else 1, 1, 1.0]])
    gradients = [torch.func.grad(lambda x, f=f: f(x, dim=1).sum())(x) for f in (getattr(uc, name), theirs(name))]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_gradients_where_squares_leave_the_range(size):
    for call in (lambda x: uc.norm(x, 2, -1), lambda x: uc.std(x, -1)):
        gradient = torch.func.grad(lambda x, call=call: call(x).sum())
        torch.testing.assert_close(gradient(GIVEN[0] * size), gradient(GIVEN[0]))


def test_a_16_bit_weights_gradient_is_summed_in_float32():
    x, weight = torch.tensor([1.0, -1.0]).expand(3000, 2).bfloat16(), torch.ones(2).bfloat16().requires_grad_()
    uc.layer_norm(x, 2, weight).sum().backward()
    assert weight.grad.tolist() == [2992, -2992]  # the nearest to 2999.98


FUSED = uc.fuse(own_norm)


class Model(torch.nn.Module):
    def forward(self, x, weight):
        y, largest = FUSED(uc.softmax(x, -1), weight, 0.5)
        return uc.rms_norm(y, y.shape[-1:], weight), uc.sum(largest, axis=0), uc.argmax(x)


def test_compile_with_dynamic_shapes():
    graphs = []
    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend=lambda graph, _: graphs.append(0) or graph)
    for shape in ((3, 4, 5), (6, 7, 5), (8, 2, 9)):
        given = noise(*shape), noise(shape[-1])
        torch.testing.assert_close(compiled(*given), Model()(*given), rtol=0, atol=0)
        assert len(graphs) == 1 + (shape[-1] != 5)  # `normalized_shape` selects the code


def test_export_and_meta_tensors():
    lengths = {"x": {0: torch.export.Dim("batch"), 1: torch.export.Dim("rows")}, "weight": None}
    exported, given = torch.export.export(Model(), GIVEN[:2], dynamic_shapes=lengths), (noise(6, 2, 5), GIVEN[1])
    torch.testing.assert_close(exported.module()(*given), expected := Model()(*given), rtol=0, atol=0)
    for meta, real in zip(Model()(*(each.to("meta") for each in given)), expected, strict=True):
        assert (meta.is_meta, meta.shape, meta.stride(), meta.dtype) == (True, real.shape, real.stride(), real.dtype)
