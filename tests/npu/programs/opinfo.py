"""PyTorch's OpInfo samples on "npu" against the CPU, with gradients in float32. Run it with `uncann run`.

Each runs as a function, in place and with `out=`. It prints what disagrees for no known reason, and then the totals.
"""

import argparse
import itertools
import json
import re
import sys
import warnings
from collections import Counter

import torch
from torch.testing._internal.common_methods_invocations import (
    foreach_binary_op_db,
    foreach_other_op_db,
    foreach_pointwise_op_db,
    foreach_reduce_op_db,
    foreach_unary_op_db,
    op_db,
)
from torch.utils._pytree import tree_leaves, tree_map

BOUNDS = {torch.float16: (4e-3, 4e-3), torch.bfloat16: (3e-2, 3e-2), torch.float32: (1e-4, 1e-4)}
UNDEFINED = re.compile(r"(new_)?empty|resize_|jiterator")
REFUSED_DTYPE = re.compile(r"has the dtype \w+ .*allowed on")
OPERATORS = [
    *op_db,
    *foreach_unary_op_db,
    *foreach_binary_op_db,
    *foreach_pointwise_op_db,
    *foreach_reduce_op_db,
    *foreach_other_op_db,
]
# The operators, what is seen, and the reason.
KNOWN = [
    (".*", "contiguous.*(memory format|preserve_format)", "torch_npu has no channels_last"),
    (
        "matmul|__rmatmul__|linalg.pinv.singular",
        "cannot reshape tensor of 0",
        "torch_npu's derivative of empty batches",
    ),
    ("native_layer_norm", "attribute '(dtype|shape)'", "torch_npu chooses the statistics' dtype and shape"),
    ("nn.functional.gelu", "not close.*'approximate': 'none'", "torch_npu calls aclnnGelu, which is the tanh form"),
    ("triangular_solve", r"not close.*item \[1\]", "aclnnTriangularSolve copies only the triangle"),
    ("nn.functional.(avg_pool.d|hardtanh|relu6)", "is empty, with shape", "the manual refuses empty tensors"),
    ("arange", "aclnnArange", "fractions for an integer result are refused"),
    (
        "softmax.*|nn.functional.gelu|bitwise_(left|right)_shift",
        r"'out' has shape \(0,\)",
        "torch_npu does not resize these outputs",
    ),
    ("mode", "only supports CPU, CUDA", "torch_npu has no kernel for this form"),
    ("addbmm", "not resizable", "the CPU's in-place form enlarges its operand"),
    ("std|var", r"'shape' do not match: \(\[0\]\).*'correction': \d\.\d", "torch_npu does not resize these outputs"),
    ("linalg.householder_product", r"absolute difference: 0\.00.*item \[1\]", "PyTorch's derivative cancels"),
    ("_foreach_sub", "must be half, float, int32", "torch_npu refuses int64 here"),
    ("tensor_split", "to be on cpu", "the sample's indices must stay on the CPU"),
    (".*", "ACL_COMPLEX", "complex numbers are not modelled"),
]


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


def outcome(op, form, sample, arguments, keywords):
    """The results, and then the gradients."""
    if form != "function":
        arguments, keywords = tree_map(
            lambda each: each.detach().clone() if torch.is_tensor(each) else each, (arguments, keywords)
        )
    if form == "in place":
        op.inplace_variant(*arguments, **keywords)
        return tree_map(on_host, tree_leaves(arguments[0]))
    result = op(*arguments, **keywords)
    if form == "out":
        outs = tree_map(lambda each: each.new_empty(0), tuple(result) if isinstance(result, tuple) else result)
        op(*arguments, **keywords, out=outs)
        return tree_map(on_host, tree_leaves(outs))
    found = tree_leaves(result)
    inputs = [each for each in tree_leaves((arguments, keywords)) if getattr(each, "requires_grad", False)]
    outs = [
        each for each in tree_leaves(sample.output_process_fn_grad(result)) if getattr(each, "requires_grad", False)
    ]
    if inputs and outs:
        incoming = [torch.linspace(0.5, 1.5, each.numel()).reshape(each.shape).to(each) for each in outs]
        found += torch.autograd.grad(outs, inputs, incoming, materialize_grads=True)
    return tree_map(on_host, found)


def on_host(value):
    return value.detach().cpu() if torch.is_tensor(value) else value


def converted(values, source, target):
    return tree_map(lambda each: each.to(target) if torch.is_tensor(each) and each.dtype is source else each, values)


def is_unmodelled(values):
    tensors = [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]
    return any(each.is_complex() or each.dtype is torch.float64 or each.layout is not torch.strided for each in tensors)


def is_random(op, sample):
    is_seeded = "wrapper_set_seed" in getattr(getattr(op.op, "__code__", None), "co_names", ())
    return is_seeded and sample.kwargs.get("dropout_p") != 0


def difference(found, wanted, dtype):
    """From integer inputs, integers must be equal, and floats have the bounds of their own dtype."""
    given = [dtype, *(each.dtype for each in wanted if torch.is_tensor(each))]
    rtol, atol = next((BOUNDS[each] for each in given if each in BOUNDS), (0, 0))
    try:
        torch.testing.assert_close(found, wanted, rtol=rtol, atol=atol, equal_nan=True)
    except (AssertionError, TypeError) as error:
        return str(error)
    return ""


def compare(op, form, sample, dtype):
    given = (sample.input, *sample.args), sample.kwargs
    try:
        on_npu = None if is_unmodelled(given) else tree_map(moved, given)
        wanted = outcome(op, form, sample, *given)
    except Exception:
        return "fails on the CPU", ""
    if on_npu is None or is_unmodelled(wanted):
        return "complex, float64 or sparse", ""
    try:
        found = outcome(op, form, sample, *on_npu)
    except Exception as error:
        own = re.search(r"aclnn\w+: .*", str(error))
        return (
            ("a dtype that the entry point refuses", "")
            if REFUSED_DTYPE.search(str(error))
            else ("error", own[0] if own else str(error))
        )
    if is_random(op, sample):
        found, wanted = ([getattr(each, "shape", None) for each in side[:1]] for side in (found, wanted))
    reason = difference(found, wanted, dtype)
    if reason and dtype in (torch.float16, torch.bfloat16):  # the CPU rounds some steps that we do not
        exact = outcome(op, form, sample, *converted(given, dtype, torch.float32))
        reason = difference(found, converted(exact, torch.float32, dtype), dtype) and reason
    return "differs" if reason else "agrees", reason


def check(op, dtype, most, totals):
    has_gradient = dtype is torch.float32 and op.supports_autograd
    samples, seen = list(op.sample_inputs("cpu", dtype, requires_grad=has_gradient)), set()
    forms = ["function", *["in place"] * bool(op.inplace_variant), *["out"] * op.supports_out]
    for sample, form in itertools.product(samples[:: -(-len(samples) // most) or 1], forms):
        verdict, reason = compare(op, form, sample, dtype)
        shapes = tree_map(lambda each: getattr(each, "shape", each), (sample.input, sample.args, sample.kwargs))
        text = " ".join(f"{reason[:400]} | {shapes}".replace("torch.Size", "").split())
        known = [why for names, seen, why in KNOWN if re.fullmatch(names, op.full_name) and re.search(seen, text)]
        totals[known[0] if reason and known else verdict] += 1
        if reason and not known and (form, reason[:25]) not in seen:
            seen.add((form, reason[:25]))
            print(op.full_name, dtype, form, verdict, text, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", help="a regular expression")
    parser.add_argument("--dtypes", default="float32,float16,bfloat16,int32,int64")
    parser.add_argument("--most", type=int, default=sys.maxsize, help="samples of each")
    options, totals = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    torch.npu.conv.allow_hf32 = False
    for op, name in itertools.product(OPERATORS, options.dtypes.split(",")):
        is_chosen = re.fullmatch(options.names, op.full_name) and not UNDEFINED.match(op.name)
        if is_chosen and (dtype := getattr(torch, name)) in op.supported_dtypes("cpu"):
            check(op, dtype, options.most, totals)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
