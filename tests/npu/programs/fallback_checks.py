"""Operators that run on the CPU, called as a user calls them. pytest runs this file under `uncann run`."""

import copy
import platform

import pytest
import torch
import torch_npu
from torch import nn
from torch.testing import assert_close

from tools import write_npu_kernels
from uncann.npu import fallback, kernels

torch.npu.conv.allow_hf32 = False


def ramp(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the tool reads x86-64")
def test_the_table_is_what_the_wheel_calls():
    """First, while the kernels are still the wheel's."""
    assert write_npu_kernels.table().splitlines() == kernels.TABLE.read_text().splitlines()


def test_only_what_uncann_lacks_is_counted():
    x, before = ramp(3, 4).npu(), fallback.counts.copy()
    ((x + x) @ x.T).softmax(1).sum().item()
    x.cummax(0), x.cummax(1)
    assert fallback.counts - before == {"_cummax_helper": 2}
    assert "_cummax_helper (2)" in " ".join(fallback.summary())


def test_a_dtype_that_the_entry_point_refuses_is_an_error():
    with pytest.raises(RuntimeError, match="'self' has the dtype int32"):
        torch.ones(3, dtype=torch.int32).npu().softmax(0)


def test_in_place_on_a_view_leaves_its_neighbours():
    def run(x):
        view = x.T[1::2, 1:]
        assert view.cumprod_(1) is view
        x[torch.tensor([0, 2]), 0] = 7
        return x

    assert_close(run(ramp(4, 6).npu()).cpu(), run(ramp(4, 6)))


def test_outputs_are_resized_or_written_through_their_strides():
    x, values, room = ramp(3, 5), torch.empty(0).npu(), torch.zeros(3, 6, dtype=torch.int64).npu()
    found = torch.kthvalue(x.npu(), 2, out=(values, room[:, 3]))
    assert found.values is values
    assert_close(values.cpu(), x.kthvalue(2).values)
    assert room.cpu().tolist() == [[0, 0, 0, at, 0, 0] for at in x.kthvalue(2).indices.tolist()]


def test_lists_optional_tensors_and_factories():
    x = ramp(5, 2)
    assert_close(torch.stack([x.npu(), x.npu() + 1], 1).cpu(), torch.stack([x, x + 1], 1))
    assert_close(x.npu()[:, torch.tensor([1, 1, 0])].cpu(), x[:, [1, 1, 0]])
    assert_close(x.npu()[x.npu() > 0].cpu(), x[x > 0])
    assert_close(torch.linspace(0, 1, 5, device="npu"), torch.linspace(0, 1, 5).npu())
    with torch.device("npu"):
        assert torch.eye(2).is_npu
        assert torch.eye(2).tolist() == [[1, 0], [0, 1]]


def test_a_tensor_left_on_the_host_is_refused():
    with pytest.raises(RuntimeError, match="same device"):
        torch.linalg.cross(ramp(3).npu(), ramp(3))


def test_seeds_repeat_and_leave_the_cpus_generator_alone():
    def draw():
        ones = torch.ones(4000, device="npu")
        return torch.stack([torch.randn_like(ones), torch.randn_like(ones), nn.functional.dropout(ones, 0.25)]).cpu()

    torch.manual_seed(3)
    on_host, state, first = torch.get_rng_state(), torch.npu.get_rng_state(), draw()
    assert torch.equal(on_host, torch.get_rng_state())
    assert not torch.equal(first[0], first[1])
    assert abs(first[0].std() - 1) < 0.05
    assert abs((first[2] == 0).float().mean() - 0.25) < 0.03
    assert first[2].max() == pytest.approx(4 / 3)
    torch.npu.set_rng_state(state)
    assert torch.equal(first, draw())
    torch.npu.manual_seed(4)
    assert not torch.equal(first, draw())
    own = [torch.rand(5, device="npu", generator=torch.Generator("npu").manual_seed(1)) for _ in range(2)]
    assert torch.equal(*own)


def test_dropouts_gradient_has_its_mask():
    x = torch.ones(300, device="npu", requires_grad=True)
    (y := nn.functional.dropout(x, 0.5)).sum().backward()
    assert torch.equal(x.grad, y.detach())


def test_printing_and_comparing():
    x = ramp(2, 3)
    assert str(x.npu()) == str(x)[:-1] + ", device='npu:0')"
    assert torch.allclose(x.npu(), x.npu() + 1e-9)
    assert not torch.allclose(x.npu(), x.npu() + 1)
    with pytest.raises(AssertionError, match="Mismatched elements: 6 / 6"):
        assert_close(x.npu(), x.npu() + 1)


def test_unwritten_memory_may_be_filled_or_passed_over():
    cache = torch.empty(4, 3, device="npu")
    cache[torch.tensor([1]).npu()] = 2.0
    assert cache[torch.tensor([1]).npu()].sum().item() == 6
    assert 0 <= torch.empty(9, device="npu").uniform_().mean().item() <= 1


def test_recurrent_layers_over_packed_sequences():
    def run(layer, cell, x):
        packed, _ = layer(nn.utils.rnn.pack_padded_sequence(x, [3, 2]))
        out, _ = cell(nn.utils.rnn.pad_packed_sequence(packed)[0][-1])
        return out.cpu(), torch.autograd.grad(out.sum(), layer.weight_ih_l0)[0].cpu()

    given = nn.LSTM(4, 5), nn.LSTMCell(5, 2), ramp(3, 2, 4)
    assert_close(run(*(copy.deepcopy(each).npu() for each in given)), run(*given))


def test_autocast():
    with torch.autocast("npu", torch.bfloat16), torch.autocast("cpu", torch.float16):
        x = ramp(4, 4).npu()
        assert (x @ x).dtype is torch.bfloat16
        assert torch.addbmm(x, x[None], x[None]).dtype is torch.bfloat16


@pytest.mark.parametrize("is_allowed", [True, False])
def test_internal_formats_change_nothing(is_allowed):
    torch.npu.config.allow_internal_format = is_allowed
    torch.npu.set_compile_mode(jit_compile=is_allowed)
    x = ramp(20, 20)
    weight = torch_npu.npu_format_cast(x.npu(), 29)
    assert torch_npu.get_npu_format(weight) == 2
    assert_close((x.npu() @ weight).cpu(), x @ x)
    layer = nn.Conv2d(2, 3, 3)
    assert_close(copy.deepcopy(layer).npu()(ramp(1, 2, 5, 5).npu()).cpu(), layer(ramp(1, 2, 5, 5)))


def test_a_fused_operator_that_is_not_built_raises_by_name():
    x = ramp(4, 4).npu()
    with pytest.raises(NotImplementedError, match=r"torch_npu\.npu_iou needs aclnnIou, which uncann does not have"):
        torch_npu.npu_iou(x, x)
    with pytest.raises(NotImplementedError, match=r"torch_npu\.npu_one_hot needs aclnnOneHot"):
        torch_npu.npu_one_hot(x.int(), depth=3)


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(11, 16)
        self.mixer = nn.Sequential(nn.Conv1d(16, 16, 3, padding=1), nn.BatchNorm1d(16), nn.ReLU())
        self.attention = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, activation="gelu", batch_first=True)
        self.head = nn.Linear(16, 11)

    def forward(self, tokens):
        return self.head(self.attention(self.mixer(self.words(tokens).mT).mT))


def losses(model, tokens):
    optimizer, found = torch.optim.AdamW(model.parameters(), 0.01, eps=1e-4), []
    for _ in range(6):
        loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.roll(1, 1).flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        found.append(loss.item())
    return found


def test_a_small_model_trains_to_the_same_loss():
    torch.manual_seed(0)
    model, tokens = Small(), torch.randint(11, (4, 6))
    found, wanted = losses(moved := copy.deepcopy(model).npu(), tokens.npu()), losses(model, tokens)
    assert found == pytest.approx(wanted, rel=1e-4)
    assert wanted[-1] < wanted[0] / 2
    assert_close(moved.mixer[1].running_var.cpu(), model.mixer[1].running_var, rtol=1e-3, atol=1e-4)
