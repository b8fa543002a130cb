"""Two kernels train a model, as operators of PyTorch's.

    python -m examples.torch_operators

Sigmoid is a Python kernel whose backward is another one. SquaredError is a C++ project, whose backward is a function.
"""

from pathlib import Path

import torch

from examples.kernels import sigmoid as lesson
from uncann import ascendc as asc
from uncann.sdk import torch_operator


@asc.kernel
def sigmoid_grad_kernel(y, dy, dx, workspace, tiling):
    pipe = asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, 2), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, 2, tiling.tile * 4)
    pipe.init_buffer(outputs, 1, tiling.tile * 4)

    start = asc.get_block_idx() * tiling.per_core
    stop = min(start + tiling.per_core, tiling.length)
    for at in range(start, stop, tiling.tile):
        count = min(tiling.tile, stop - at)
        for source in (y, dy):
            tile = inputs.alloc_tensor(asc.float32)
            lesson.copy(tile, source[at:], count)
            inputs.enque(tile)

        value, gradient = inputs.deque(asc.float32), inputs.deque(asc.float32)
        result = outputs.alloc_tensor(asc.float32)
        asc.mul(result, value, value, count)
        asc.sub(result, value, result, count)
        asc.mul(result, result, gradient, count)
        outputs.enque(result)
        inputs.free_tensor(value)
        inputs.free_tensor(gradient)

        result = outputs.deque(asc.float32)
        lesson.copy(dx[at:], result, count)
        outputs.free_tensor(result)


# Its input `y` has the name of Sigmoid's output, so that is saved for it.
sigmoid_grad = asc.Operator(
    "SigmoidGrad",
    inputs=["y", "dy"],
    outputs=["dx"],
    dtypes=[(asc.float32,) * 3],
    tiling=lesson.tile_sigmoid,
    kernel=sigmoid_grad_kernel,
)


def keep_inputs(ctx, inputs, output):
    x, target, ctx.scale = inputs
    ctx.save_for_backward(x, target)


def squared_error_backward(ctx, gradient):
    x, target = ctx.saved_tensors
    slope = 2 * ctx.scale * (x - target) * gradient
    return slope, -slope, None


def register():
    project = Path(__file__).parent / "cpp/operator_project"
    torch_operator(lesson.sigmoid, backward=sigmoid_grad)
    torch_operator(project, backward=squared_error_backward, setup_context=keep_inputs)


def loss(weights, x, target):
    return torch.ops.ascendc.squared_error(torch.ops.ascendc.sigmoid(x @ weights), target, scale=0.5).mean()


def train(loss, device="cpu", steps=20):
    x = torch.randn(64, 4, generator=torch.Generator().manual_seed(0))
    x, target = x.to(device), (x[:, :1] > x[:, 1:2]).float().to(device)
    weights = torch.zeros(4, 1, device=device, requires_grad=True)
    for _ in range(steps):
        error = loss(weights, x, target)
        weights = weights - 10 * torch.autograd.grad(error, weights)[0]
    return error.item()


if __name__ == "__main__":
    register()
    print(f"The loss falls from {train(loss, steps=1):.4f} to {train(torch.compile(loss, fullgraph=True)):.4f}")
