"""Each operator as a user of PyTorch would call it. Nothing here imports uncann."""

import contextlib
import functools

import numpy as np
import torch

aten = torch.ops.aten
SELU = (1.6732632423543772, 1.0507009873554805, 1)


def as_tensor(array):
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _swish_backward(grad, x, beta=1.0):
    return aten.silu_backward(grad, x * beta) if beta != 1 else aten.silu_backward(grad, x)


def _into(out, result):
    return result.contiguous() if out is None else out.copy_(result)


# For those that have no function of the same name and parameters. One that takes no `out` allocates.
_SPELLED = {
    "add_relu": lambda x, y, alpha=1, out=None: torch.add(x, y, alpha=alpha, out=out).relu_(),
    "cast": lambda x, dtype, out=None: x.to(getattr(torch, dtype)) if out is None else out.copy_(x),
    "clone": lambda x, out=None: x.clone() if out is None else out.copy_(x),
    "copy": lambda x, src, out=None: (torch.empty_like(x) if out is None else out).copy_(src),
    "expand": lambda x, size, out=None: _into(out, x.expand(size)),
    "fast_gelu": lambda x, out=None: torch.mul(x, torch.sigmoid(x * 1.702), out=out),
    "fast_gelu_backward": lambda grad, x: _swish_backward(grad, x, 1.702),
    "fill": lambda x, value, out=None: (torch.empty_like(x) if out is None else out).fill_(value),
    "hardshrink_backward": lambda grad, x, lambd=0.5: aten.hardshrink_backward(grad, x, lambd),
    "hardtanh_backward": lambda grad, x, min_val=-1, max_val=1: aten.hardtanh_backward(grad, x, min_val, max_val),
    "isin": lambda x, test_element, invert: torch.isin(x, test_element, invert=invert),
    "leaky_relu_backward": lambda grad, x, negative_slope: aten.leaky_relu_backward(grad, x, negative_slope, False),
    "log_sigmoid_backward": lambda grad, x: grad * torch.sigmoid(-x),
    "logsigmoid": aten.log_sigmoid,
    "masked_scale": lambda x, mask, scale, out=None: torch.mul(x, mask, out=out).mul_(scale),
    "ones_like": lambda x, out=None: torch.ones_like(x) if out is None else out.fill_(1),
    "permute": lambda x, dims, out=None: _into(out, x.permute(dims)),
    "relu": lambda x, out=None: torch.relu(x) if out is None else torch.clamp_min(x, 0, out=out),
    "scale": lambda x, scale, bias, out=None: torch.addcmul(bias, x, scale, out=out),
    "selu_backward": lambda grad, y: aten.elu_backward(grad, *SELU, True, y),
    "shrink": lambda x, lambd=0.5, bias=0.0: torch.where(x > lambd, x - bias, torch.where(x < -lambd, x + bias, 0)),
    "softplus_backward": lambda grad, x, beta=1, threshold=20: aten.softplus_backward(grad, x, beta, threshold),
    "softshrink_backward": lambda grad, x, lambd=0.5: aten.softshrink_backward(grad, x, lambd),
    "squared_relu": lambda x, out=None: torch.square(torch.relu(x), out=out),
    "swish": lambda x, beta=1.0: torch.nn.functional.silu(x) if beta == 1 else x * torch.sigmoid(beta * x),
    "swish_backward": _swish_backward,
    "zeros_like": lambda x, out=None: torch.zeros_like(x) if out is None else out.zero_(),
}


def in_pytorch(name, arguments, keywords, out=None):
    """A callable, which writes to `out` if PyTorch has a way to."""
    function = _SPELLED.get(name) or getattr(torch, name, None) or getattr(aten, name)
    call = functools.partial(function, *arguments, **keywords)
    for keyword in ("out", "grad_input") if out is not None else ():
        with contextlib.suppress(TypeError, RuntimeError):
            call(**{keyword: out})
            return functools.partial(call, **{keyword: out})
    return call
