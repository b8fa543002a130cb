"""An ordinary test of an extension. With uncann as the toolkit, a kernel's error fails the test that launched it."""

from pathlib import Path

import pytest
import torch
import torch_npu

torch.ops.load_library(Path(__file__).parent / "build" / "liboperators.so")


def remember(ctx, inputs, output):
    x, target, ctx.scale = inputs
    ctx.save_for_backward(x, target)


def backward(ctx, gradient):
    x, target = ctx.saved_tensors
    of_x = gradient * (x - target) * (2 * ctx.scale)
    return of_x, -of_x, None


torch.library.register_autograd("example::squared_error", backward, setup_context=remember)


@pytest.mark.parametrize("length", [1, 1000, 3001])
def test_softsign(length):
    x = torch.randn(length)
    torch.testing.assert_close(torch.ops.example.softsign(x.npu()).cpu(), x / (1 + x.abs()))


def test_softsign_on_another_stream():
    x = torch.randn(5, 7)
    with torch_npu.npu.stream(torch_npu.npu.Stream()):
        y = torch.ops.example.softsign(x.npu()).cpu()
    torch.testing.assert_close(y, x / (1 + x.abs()))


def test_squared_error_and_its_gradient():
    x, target = torch.randn(2, 33, 5)
    on_card = x.npu().requires_grad_()
    error = torch.ops.example.squared_error(on_card, target.npu(), 0.5)
    error.backward(torch.ones_like(error))
    torch.testing.assert_close(error.cpu(), 0.5 * (x - target) ** 2)
    torch.testing.assert_close(on_card.grad.cpu(), x - target)
