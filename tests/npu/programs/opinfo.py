"""PyTorch's OpInfo samples on "npu" against the CPU, with gradients in float32. Run it with `uncann run`.

It prints a line for each operator and dtype that has a disagreement or an error, and then the totals.
"""

import argparse
import re
import sys
import warnings
from collections import Counter

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

BOUNDS = {torch.float16: (4e-3, 4e-3), torch.bfloat16: (3e-2, 3e-2), torch.float32: (1e-4, 1e-4)}
UNDEFINED = re.compile(r"(new_)?empty|resize_|jiterator")
REFUSED_DTYPE = re.compile(r"has the dtype \w+ .*allowed on")


def moved(value):
    """With the same strides and offset."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return "npu"
    if not isinstance(value, torch.Tensor):
        return value
    whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).npu()
    return (
        whole.as_strided(value.shape, value.stride(), value.storage_offset())
        .detach()
        .requires_grad_(value.requires_grad)
    )


def outcome(op, arguments, keywords, after):
    found = tree_leaves(op(*arguments, **keywords))
    inputs = [each for each in tree_leaves((arguments, keywords)) if getattr(each, "requires_grad", False)]
    if inputs:
        outs = tree_leaves(after(op(*arguments, **keywords)))
        outs = [each for each in outs if getattr(each, "requires_grad", False)]
        incoming = [torch.linspace(0.5, 1.5, each.numel()).reshape(each.shape).to(each) for each in outs]
        found += torch.autograd.grad(outs, inputs, incoming, materialize_grads=True) if outs else ()
    return [each.detach().cpu() if isinstance(each, torch.Tensor) else each for each in found]


def is_unmodelled(values):
    tensors = [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]
    return any(each.is_complex() or each.dtype is torch.float64 or each.layout is not torch.strided for each in tensors)


def is_random(op, sample):
    is_seeded = "wrapper_set_seed" in getattr(getattr(op.op, "__code__", None), "co_names", ())
    return is_seeded and sample.kwargs.get("dropout_p") != 0


def compare(op, sample, dtype):
    given = (sample.input, *sample.args), sample.kwargs
    try:
        on_npu = None if is_unmodelled(given) else tree_map(moved, given)
        wanted = outcome(op, *given, sample.output_process_fn_grad)
    except Exception:
        return "skipped", ""
    if on_npu is None or is_unmodelled(wanted):
        return "skipped", ""
    try:
        found = outcome(op, *on_npu, sample.output_process_fn_grad)
    except Exception as error:
        text = " ".join(str(error).split())
        own = re.search(r"aclnn\w+: .*", text)
        return "refused" if REFUSED_DTYPE.search(text) else "error", (own[0] if own else text)[:230]
    if is_random(op, sample):
        found, wanted = ([getattr(each, "shape", None) for each in side[:1]] for side in (found, wanted))
    rtol, atol = BOUNDS.get(dtype, (1e-5, 1e-5))
    try:
        torch.testing.assert_close(found, wanted, rtol=rtol, atol=atol, equal_nan=True)
    except (AssertionError, TypeError) as error:
        return "differs", " ".join(str(error).split())[:230]
    return "agrees", ""


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", help="a regular expression")
    parser.add_argument("--dtypes", default="float32,float16,bfloat16,int32,int64")
    parser.add_argument("--most", type=int, default=sys.maxsize, help="samples of each")
    options, totals = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    torch.npu.conv.allow_hf32 = False
    for op in op_db:
        if UNDEFINED.match(op.name) or not re.fullmatch(options.names, op.full_name):
            continue
        for dtype in (getattr(torch, each) for each in options.dtypes.split(",")):
            if dtype not in op.supported_dtypes("cpu"):
                continue
            has_gradient = dtype is torch.float32 and op.supports_autograd
            samples, seen = list(op.sample_inputs("cpu", dtype, requires_grad=has_gradient)), set()
            for sample in samples[:: -(-len(samples) // options.most) or 1]:
                verdict, reason = compare(op, sample, dtype)
                totals[verdict] += 1
                if reason and (verdict, reason[:25]) not in seen:
                    seen.add((verdict, reason[:25]))
                    shown = tree_map(
                        lambda each: getattr(each, "shape", each), (sample.input, sample.args, sample.kwargs)
                    )
                    print(
                        op.full_name,
                        dtype,
                        verdict,
                        reason,
                        str(shown).replace("torch.Size", "")[:150],
                        sep=" | ",
                        flush=True,
                    )
    print("totals", dict(totals))


if __name__ == "__main__":
    main()
