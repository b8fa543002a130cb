"""torch_npu's fused operators against their formulas in PyTorch. pytest runs this file under `uncann run`."""

import itertools

import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close

HALF = {"rtol": 2e-3, "atol": 2e-3}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def moved(value):
    if isinstance(value, list):
        return [moved(each) for each in value]
    return value.npu() if isinstance(value, torch.Tensor) else value


def call(name, *arguments, **keywords):
    found = getattr(torch_npu, name)(*moved(list(arguments)), **{key: moved(each) for key, each in keywords.items()})
    return [each.cpu() for each in found] if isinstance(found, list | tuple) else found.cpu()


def int8(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def assert_same_gradients(on_npu, on_cpu, *inputs, **bounds):
    results = []
    for function, device in ((on_npu, "npu"), (on_cpu, "cpu")):
        leaves = [each.to(device).requires_grad_() for each in inputs]
        out = function(*leaves)
        incoming = torch.linspace(-1, 1, out.numel()).reshape(out.shape).to(out)
        results.append([each.cpu() for each in (out, *torch.autograd.grad(out, leaves, incoming))])
    assert_close(*results, **bounds)


def test_norms_and_activations():
    x, other, gamma = torch.randn(2, 3, 16), torch.randn(2, 3, 16), torch.randn(16)
    by_rms = lambda x, gamma: functional.rms_norm(x, (16,), gamma, 1e-5)  # noqa: E731
    assert_same_gradients(lambda *given: torch_npu.npu_rms_norm(*given, 1e-5)[0], by_rms, x, gamma)
    y, _, whole = call("npu_add_rms_norm", x, other, gamma, 1e-5)
    assert_close((y, whole), (by_rms(x + other, gamma), x + other))
    assert_same_gradients(torch_npu.npu_swiglu, lambda x: functional.silu(x[..., :8]) * x[..., 8:], x)
    assert_same_gradients(torch_npu.npu_fast_gelu, lambda x: x * torch.sigmoid(1.702 * x), x)


@pytest.mark.parametrize(("mode", "shape"), [("half", (1, 3, 1, 8)), ("interleave", (2, 3, 4, 8))])
def test_rotary_mul(mode, shape):
    def formula(x, cos, sin):
        halves = torch.cat([-x[..., 4:], x[..., :4]], -1)
        return x * cos + sin * (halves if mode == "half" else torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2))

    inputs = torch.randn(2, 3, 4, 8), torch.randn(shape), torch.randn(shape)
    assert_same_gradients(lambda *given: torch_npu.npu_rotary_mul(*given, mode), formula, *inputs)
    with pytest.raises(RuntimeError, match="'rotate' is given"):
        call("npu_rotary_mul", *inputs, rotate=torch.eye(8))


def test_dynamic_quant():
    x, smooth = torch.randn(5, 16).half(), torch.rand(2, 16).half()
    x[1] = 0
    y, scale = call("npu_dynamic_quant", x, smooth_scales=smooth, group_index=torch.tensor([2, 5], dtype=torch.int32))
    rows = x.float() * smooth[[0, 0, 1, 1, 1]]
    assert_close(scale, rows.abs().amax(1) / 127)
    assert_close(y, (rows / scale[:, None]).nan_to_num().round().char())
    assert call("npu_dynamic_quant", x)[0].abs().amax(1).tolist() == [127, 0, 127, 127, 127]
    with pytest.raises(RuntimeError, match="'offsetOut' is given, and is not modelled"):
        call("npu_dynamic_quant_asymmetric", x)
    with pytest.raises(RuntimeError, match="'quantMode' is 'perchannel'"):
        call("npu_dynamic_quant", x[:, :5], quant_mode="perchannel")


def test_quant_matmul():
    x, weight, bias = int8(2, 5, 32), int8(32, 8), torch.randint(-999, 999, (8,), dtype=torch.int32)
    scale, by_row, sums = torch.randint(1, 16, (8,)) / 2**14, torch.rand(5), x.long() @ weight.long()
    offset = torch.arange(-4.0, 4) * 30
    found = call("npu_quant_matmul", x, weight, scale, offset=offset, bias=bias)
    assert_close(found, ((sums + bias) * scale + offset).round().clamp(-128, 127).char())
    assert_close(call("npu_quant_matmul", x, weight, scale, output_dtype=torch.int32), sums.int())
    found = call("npu_quant_matmul", x, weight, scale, pertoken_scale=by_row, bias=offset, output_dtype=torch.bfloat16)
    assert_close(found, (sums * scale * by_row[:, None] + offset).bfloat16())
    packed = call("npu_trans_quant_param", torch.tensor([1 + 2**-10 + 2**-11]), torch.tensor([-1.0]))
    assert packed.tolist() == [1 << 46 | 0x1FF << 37 | 0x3F802000]
    with pytest.raises(RuntimeError, match="'x1Scale' is float32; allowed here, with an out of int32: null"):
        call("npu_quant_matmul", x, weight, scale, pertoken_scale=by_row, output_dtype=torch.int32)


def test_weight_quant_batchmatmul():
    x, weight, scale, offset = torch.randn(3, 32).half(), int8(32, 8), torch.rand(8).half() / 99, torch.randn(8).half()
    wanted = x.float() @ ((weight + offset.float()) * scale)
    assert_close(call("npu_weight_quant_batchmatmul", x, weight, scale, offset), wanted.half(), **HALF)


def attention(query, key, value, hidden=None, shift=0, kept=1):
    """In BNSD, with the scale 0.5."""
    key, value = (each.repeat_interleave(query.shape[-3] // key.shape[-3], -3) for each in (key, value))
    scores = (query @ key.mT + shift) * 0.5
    return ((scores if hidden is None else scores.masked_fill(hidden, -torch.inf)).softmax(-1) * kept) @ value


def test_fused_infer_attention_score():
    query, key, value = torch.randn(2, 4, 3, 16).half(), *torch.randn(2, 2, 2, 5, 16).half()
    hidden = torch.ones(3, 5, dtype=torch.bool).triu(2)
    keywords = {"num_heads": 4, "num_key_value_heads": 2, "scale": 0.5, "input_layout": "BNSD"}
    found, _ = call("npu_fused_infer_attention_score", query, key, value, atten_mask=hidden, **keywords)
    assert_close(found, attention(query.float(), key.float(), value.float(), hidden).half(), **HALF)


LAYOUTS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}
AHEAD = torch.arange(5) - torch.arange(3)[:, None]
TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)


@pytest.mark.parametrize(
    ("layout", "mode", "hidden"),
    [("BNSD", 0, AHEAD == 1), ("BSND", 2, AHEAD > 0), ("BSH", 3, AHEAD > 2), ("SBH", 4, (AHEAD > 2) | (AHEAD < 1))],
)
def test_fusion_attention(layout, mode, hidden):
    shift, keywords = torch.randn(1, 4, 3, 5), {"pre_tockens": 1, "next_tockens": 0} if mode == 4 else {}
    keywords |= {"pse": shift.npu(), "atten_mask": (TRIANGLE if mode else hidden).npu(), "sparse_mode": mode}
    assert_same_gradients(
        lambda *given: torch_npu.npu_fusion_attention(*map(LAYOUTS[layout], given), 4, layout, scale=0.5, **keywords)[
            0
        ],
        lambda *given: LAYOUTS[layout](attention(*given, hidden, shift)),
        torch.randn(2, 4, 3, 8),
        *torch.randn(2, 2, 2, 5, 8),
    )


def test_fusion_attention_over_packed_sequences():
    def formula(query, key, value):
        parts = zip(
            *(each.transpose(0, 1).split(n, 1) for each, n in ((query, [2, 3]), (key, [4, 2]), (value, [4, 2]))),
            strict=True,
        )
        return torch.cat([attention(*each) for each in parts], 1).transpose(0, 1)

    keywords = {"scale": 0.5, "actual_seq_qlen": [2, 5], "actual_seq_kvlen": [4, 6]}
    inputs = torch.randn(5, 2, 8), *torch.randn(2, 6, 2, 8)
    assert_same_gradients(
        lambda *given: torch_npu.npu_fusion_attention(*given, 2, "TND", **keywords)[0], formula, *inputs
    )


def test_fusion_attention_drops_the_same_shares_in_both_directions():
    def dropped(*given):
        torch.npu.manual_seed(1)
        return torch_npu.npu_fusion_attention(*given, 3, "BNSD", scale=0.5, keep_prob=0.75)[0]

    inputs = torch.randn(2, 3, 7, 12), *torch.randn(2, 2, 3, 12, 12)
    kept = dropped(*moved([*inputs[:2], torch.eye(12).repeat(2, 3, 1, 1)])).cpu() != 0
    assert 0.68 < kept.float().mean() < 0.82
    assert_same_gradients(dropped, lambda *given: attention(*given, kept=kept / 0.75), *inputs)
    out, _ = torch_npu._npu_dropout(torch.ones(2000).npu(), 0.75)
    assert out.unique().tolist() == [0, 4]
    assert out.mean().item() == pytest.approx(1, abs=0.15)


def test_grouped_matmul():
    x, weight, bias, ends = torch.randn(7, 16), torch.randn(3, 16, 8), torch.randn(3, 8), torch.tensor([2, 2, 6])
    owners, single = [0, 0, 2, 2, 2, 2], {"split_item": 2, "group_type": 0}
    wanted = (x[:6, None] @ weight[owners])[:, 0] + bias[owners]
    (found,) = call("npu_grouped_matmul", [x], [weight], bias=[bias], group_list=ends, **single)
    assert_close(found[:6], wanted)
    assert found[6].isnan().all()
    found = call("npu_grouped_matmul", [x[:6]], [*weight[::2]], bias=[*bias[::2]], group_list=[2, 6], split_item=0)
    assert_close(found, [wanted[:2], wanted[2:]])
    assert_close(
        call("npu_grouped_matmul", [x, x[:2]], [*weight[:2]], group_type=-1), [x @ weight[0], x[:2] @ weight[1]]
    )

    x, weight, scale, by_row = int8(6, 16), int8(3, 16, 8), torch.rand(3, 8) / 999, torch.rand(6)
    single |= {"group_list": torch.tensor([2, 0, 4]), "group_list_type": 1, "output_dtype": torch.half}
    (found,) = call("npu_grouped_matmul", [x], [weight], scale=[scale], per_token_scale=[by_row], **single)
    assert_close(found, ((x[:, None].float() @ weight[owners].float())[:, 0] * scale[owners] * by_row[:, None]).half())
    (found,) = call("npu_grouped_matmul", [x.half()], [weight], antiquant_scale=[scale.half()], **single)
    assert_close(found, (x[:, None].float() @ (weight * scale.half().float()[:, None])[owners])[:, 0].half(), **HALF)
    with pytest.raises(RuntimeError, match="'actType' is 2; allowed: 0"):
        call("npu_grouped_matmul", [x], [weight], scale=[scale], act_type=2, **single)


def test_a_mixture_of_experts():
    x, logits, bias = torch.randn(5, 8), torch.randn(5, 4), torch.randn(4, 8)
    shares, chosen, numbers = call("npu_moe_gating_top_k_softmax", logits, None, 2)
    assert_close((shares, chosen.long()), tuple(logits.softmax(1).topk(2)))
    assert numbers.tolist() == [[at, at + 5] for at in range(5)]
    pairs = sorted(itertools.product(range(5), range(2)), key=lambda pair: chosen[pair])
    rows, places = x[[token for token, _ in pairs]], [pairs.index(each) for each in sorted(pairs)]

    keywords = {"expert_num": 4, "expert_tokens_num_type": 1, "expert_tokens_num_flag": True}
    found = call("npu_moe_init_routing_v2", x, chosen, **keywords)
    assert_close(found[:3], [rows, torch.tensor(places).int(), chosen.flatten().bincount(minlength=4)])
    whole, order, counts, scale = call(
        "npu_moe_init_routing_v2", x, chosen, quant_mode=1, row_idx_type=1, active_expert_range=[1, 3], **keywords
    )
    active = [2 * token + slot for token, slot in pairs if chosen[token, slot] in (1, 2)]
    assert order[: counts.sum()].tolist() == active
    assert sorted(order.tolist()) == list(range(10))
    assert_close((whole * scale[:, None])[: len(active)], x[torch.tensor(active) // 2], rtol=0, atol=0.02)

    # For these sizes torch_npu calls another entry point.
    wide = call(
        "npu_moe_init_routing_v2",
        x.repeat(1, 256),
        chosen,
        active_expert_range=[0, 128],
        **keywords | {"expert_num": 128},
    )
    assert_close([wide[0][:, :8], wide[1], wide[2][:4]], found[:3])

    assert_close(call("npu_moe_token_permute", x, chosen), found[:2])
    mixed = x * shares.sum(1, keepdim=True)
    assert_close(call("npu_moe_token_unpermute", rows, found[1], shares), mixed)
    for mode, indices in ((0, found[1].reshape(5, 2).T.flatten()), (2, found[1])):
        result = call("npu_moe_finalize_routing", rows, x, None, bias, shares, indices, chosen, mode)
        assert_close(result, x + mixed + (bias[chosen] * shares[..., None]).sum(1))
