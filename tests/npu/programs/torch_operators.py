"""Operators from torch_operator on "npu" tensors. Run by test_torch_operators.py."""

import inspect

import pytest
import torch
import torch_npu  # noqa: F401

from examples.kernels.sigmoid import sigmoid
from examples.torch_operators import sigmoid_grad
from uncann import UncannError
from uncann import ascendc as asc
from uncann.sdk import torch_operator

ours = torch_operator(sigmoid, backward=sigmoid_grad)
x = torch.linspace(-3, 3, 24).reshape(4, 6)

leaf = x.npu().requires_grad_()
result = ours(leaf.T[1::2])
assert result.device == leaf.device
torch.testing.assert_close(result.cpu(), x.T[1::2].sigmoid())
ours(leaf).backward(x.npu())
torch.testing.assert_close(leaf.grad.cpu(), x * x.sigmoid() * (1 - x.sigmoid()))
assert ours(leaf[:0]).shape == (0, 6)

# The addition is still queued when the kernel is launched.
torch.testing.assert_close(ours(x.npu() + 1).cpu(), (x + 1).sigmoid())

half_written = torch.empty(16, device="npu")
half_written[:8] = 0
assert ours(half_written[:8]).tolist() == [0.5] * 8
with pytest.raises(asc.KernelError, match=r"sigmoid.py:\d+: error: .*elements 8 to 15.*\[uninitialized\]") as raised:
    ours(half_written)
assert raised.value.__notes__[-1].endswith(f"torch_operators.py:{inspect.currentframe().f_lineno - 1}")

side, given = torch.npu.Stream(), x.npu()
torch.npu.synchronize()
with torch.npu.stream(side):
    early = ours(given)
with pytest.raises(UncannError, match=r"reads 'x' while .* on another stream .*\[unsynchronized\]"):
    ours(early)
with torch.npu.stream(side):
    later = ours(given)
torch.npu.current_stream().wait_stream(side)
torch.testing.assert_close(ours(later).cpu(), x.sigmoid().sigmoid())

tally = torch_operator("tests/sdk/projects/tally")
parts, calls = torch.tensor([1, 2, 3], dtype=torch.int32).npu(), torch.zeros(2, dtype=torch.int32).npu()
assert tally([parts[:1], parts[::2]], None, [10], calls[1:], "ab").tolist() == [1 + 4 + 10 + 2 + 3]
assert calls.tolist() == [0, 1]
with pytest.raises(UncannError, match="'parts' is on npu:0 and 'calls' on cpu"):
    tally([parts], None, [10], calls.cpu(), "ab")
print("done")
