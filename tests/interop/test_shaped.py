"""matmul, group_norm, the gated units and rotary_embedding on PyTorch's and Dask's arrays."""

import numpy as np
import pytest

import uncann as uc

torch = pytest.importorskip("torch")
F = torch.nn.functional


def rotary(x, cos, sin):
    turned = torch.view_as_complex(x.unflatten(-1, (-1, 2))) * torch.complex(cos, sin)
    return torch.view_as_real(turned).flatten(-2)


CASES = {
    "matmul": (uc.matmul, torch.matmul, [(2, 1, 2, 3), (2, 3, 2)]),
    "by a matrix": (uc.matmul, torch.matmul, [(2, 2, 3), (3, 2)]),
    "from a vector": (uc.matmul, torch.matmul, [(3,), (2, 3, 2)]),
    "dot": (uc.matmul, torch.matmul, [(3,), (3,)]),
    "glu": (lambda x: uc.glu(x, 0), lambda x: F.glu(x, 0), [(4, 3)]),
    "swiglu": (uc.swiglu, lambda x: F.silu(x[:, :2]) * x[:, 2:], [(3, 4)]),
    "rotary": (lambda *given: uc.rotary_embedding(*given, interleaved=True), rotary, [(2, 4), (2,), (2,)]),
    "group_norm": (
        lambda x, weight, bias: uc.group_norm(x, 2, weight, bias),
        lambda x, weight, bias: F.group_norm(x, 2, weight, bias),
        [(2, 4, 3), (4,), (4,)],
    ),
}


def tensors(shapes, requires_grad=False):
    random = np.random.default_rng(2)
    return [torch.tensor(random.standard_normal(shape), requires_grad=requires_grad) for shape in shapes]


def derivatives(function, inputs):
    result = function(*inputs)
    first = torch.autograd.grad(result.sin().sum(), inputs, create_graph=True)
    second = torch.autograd.grad(sum(each.square().sum() for each in first), inputs)
    return result, first, second, torch.func.jvp(function, tuple(inputs), tuple(each.cos() for each in inputs))[1]


@pytest.mark.parametrize("name", CASES)
def test_values_derivatives_and_batches(name):
    ours, theirs, shapes = CASES[name]
    for _ in range(2):
        torch.testing.assert_close(ours(*tensors(shapes)), theirs(*tensors(shapes)))
    torch.testing.assert_close(*(derivatives(each, tensors(shapes, True)) for each in (ours, theirs)))
    first, *others = tensors([(*shapes[0], 3), *shapes[1:]])
    wanted = torch.stack([theirs(each.contiguous(), *others) for each in first.unbind(-1)])
    torch.testing.assert_close(torch.vmap(ours, (-1, *[None] * len(others)))(first, *others), wanted)


def test_torch_compile():
    def model(x, w, angles):
        turned = uc.rotary_embedding(uc.geglu(uc.matmul(x, w), approximate="tanh"), angles.cos(), angles.sin())
        return uc.group_norm(turned, 2)

    compiled = torch.compile(model, fullgraph=True, backend="aot_eager", dynamic=True)
    for rows in (3, 5):
        inputs = tensors([(rows, 7), (7, 16), (4,)], True)
        results = [each(*inputs) for each in (compiled, model)]
        torch.testing.assert_close(*((each, torch.autograd.grad(each.sin().sum(), inputs)) for each in results))


def test_out_and_meta_tensors():
    x, w = tensors([(3, 4), (4, 4)])
    out = torch.empty_like(x)
    assert uc.matmul(x, w, out=out) is out
    torch.testing.assert_close(out, x @ w)
    assert uc.swiglu(uc.matmul(x.to("meta"), w.to("meta")), out=out[:, :2].to("meta")).shape == (3, 2)
    with pytest.raises(uc.UncannError, match=r"'input'.* grad"):
        uc.matmul(x.requires_grad_(), w, out=out)
    with pytest.raises(uc.UncannError, match=r"^glu: 'input' is int64"):
        uc.glu(torch.ones(2, dtype=torch.int64, device="meta"))


@pytest.mark.parametrize("name", CASES)
def test_dask(name):
    da = pytest.importorskip("dask.array")
    ours, theirs, shapes = CASES[name]
    first, *others = inputs = tensors(shapes)
    lazy = ours(da.from_array(first.numpy(), chunks=1), *(each.numpy() for each in others))
    wanted = theirs(*inputs).numpy()
    assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), wanted, atol=1e-12)
