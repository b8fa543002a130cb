"""Reductions and row-wise operators beside PyTorch, torch.compile, JAX and ONNX Runtime, in one run. Prints Markdown.

python -m benchmarks.rows [--operators NAME ...] [--lengths N ...] [--sizes N ...]

Every contender allocates its result, gets its own kind of array, and may use all cores.
"""

import argparse
import itertools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from onnx import helper

import uncann as uc
from benchmarks.timing import duration, geometric_mean, race
from tests.pytorch_equivalents import as_tensor

DTYPES = (np.float32, np.float16, ml_dtypes.bfloat16)
LENGTHS, SIZES, EPS = (128, 4096, 131072), (1 << 20, 1 << 24), 1e-5
torch._dynamo.config.recompile_limit = 1000
onnxruntime.set_default_logger_severity(4)


def formulas(module):
    """For uncann, or for PyTorch. Each takes the input, a weight and a bias."""
    functional = F if module is torch else module
    return {
        "softmax": lambda x, w, b: module.softmax(x, -1),
        "layer_norm": lambda x, w, b: functional.layer_norm(x, w.shape, w, b, EPS),
        "rms_norm": lambda x, w, b: functional.rms_norm(x, w.shape, w, EPS),
        "sum": lambda x, w, b: module.sum(x, -1),
        "amax": lambda x, w, b: module.amax(x, -1),
    }


@uc.fuse
def users_rms_norm(x, w):
    return x * uc.rsqrt(uc.mean(x * x, -1, keepdim=True) + EPS) * w


def jax_peer(operator, arrays):
    """In float32 inside, as the others are. A softmax summed in 16 bits would not agree with them."""
    formula = {
        "softmax": lambda x, w, b: jax.nn.softmax(x),
        "layer_norm": lambda x, w, b: jax.nn.standardize(x, epsilon=EPS) * w + b,
        "rms_norm": lambda x, w, b: x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + EPS) * w,
        "sum": lambda x, w, b: x.sum(-1),
        "amax": lambda x, w, b: x.max(-1),
    }[operator]
    jitted = jax.jit(lambda *given: formula(*(each.astype(jnp.float32) for each in given)).astype(given[0].dtype))
    own = list(map(jnp.asarray, arrays))
    return {"JAX": lambda: jitted(*own).block_until_ready()}


def onnx_peer(operator, arrays):
    if arrays[0].dtype.name == "bfloat16":  # the CPU provider has no arithmetic for it
        return {}
    kind, names, attributes = {
        "softmax": ("Softmax", ["x"], {}),
        "layer_norm": ("LayerNormalization", ["x", "w", "b"], {"epsilon": EPS}),
        "rms_norm": ("RMSNormalization", ["x", "w"], {"epsilon": EPS}),
        "sum": ("ReduceSum", ["x", "axes"], {"keepdims": 0}),
        "amax": ("ReduceMax", ["x", "axes"], {"keepdims": 0}),
    }[operator]
    element = helper.np_dtype_to_tensor_dtype(arrays[0].dtype)
    feed = {name: array for name, array in zip("xwb", arrays, strict=True) if name in names}
    graph = helper.make_graph(
        [helper.make_node(kind, names, ["y"], **attributes)],
        operator,
        [helper.make_tensor_value_info(name, element, array.shape) for name, array in feed.items()],
        [helper.make_tensor_value_info("y", element, None)],
        [helper.make_tensor("axes", helper.TensorProto.INT64, [1], [-1])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = uc.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return {"ONNX Runtime": lambda: session.run(None, feed)[0]}


def measure(operator, dtype, length, size):
    random = np.random.default_rng(0)
    shapes = (size // length, length), length, length
    arrays = [random.standard_normal(shape, np.float32).astype(dtype) for shape in shapes]
    tensors, ours, eager = list(map(as_tensor, arrays)), formulas(uc)[operator], formulas(torch)[operator]
    compiled = torch.compile(eager, dynamic=False)
    own = {"uncann": lambda: ours(*arrays), "on tensors": lambda: ours(*tensors)}
    if operator == "rms_norm":
        own["fused"] = lambda: users_rms_norm(*arrays[:2])
    peers = {"PyTorch": lambda: eager(*tensors), "torch.compile": lambda: compiled(*tensors)}
    peers |= jax_peer(operator, arrays) | onnx_peer(operator, arrays)
    expected = eager(*(each.double() for each in tensors))[:8].numpy()
    for name, call in (own | peers).items():
        found = call()[:8]
        found = np.asarray(found.float() if torch.is_tensor(found) else found, np.float64)
        np.testing.assert_allclose(found, expected, rtol=0.02, atol=0.02 * np.abs(expected).mean(), err_msg=name)
    times = race(own | peers)
    return times, min(peers, key=times.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", nargs="+", default=list(formulas(uc)))
    parser.add_argument("--lengths", nargs="+", type=int, default=LENGTHS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="elements in all")
    options = parser.parse_args()
    print("| Operator | dtype | Shape | uncann | Fastest peer | Its time | Ratio | On tensors |")
    print("|---|---|---|--:|---|--:|--:|--:|")
    ratios, fused = {}, []
    for size, operator, dtype, length in itertools.product(options.sizes, options.operators, DTYPES, options.lengths):
        times, peer = measure(operator, dtype, length, size)
        pair = [times[peer] / times[name] for name in ("uncann", "on tensors")]
        for group in ("All", operator, np.dtype(dtype).name, f"Rows of {length}", f"{size >> 20} Mi elements"):
            ratios.setdefault(group, []).append(pair)
        fused += [times["fused"] / times["uncann"]] if "fused" in times else []
        cells = [operator, np.dtype(dtype).name, f"{size // length} x {length}", duration(times["uncann"]), peer]
        print("|", " | ".join([*cells, duration(times[peer]), *(f"{each:.2f}" for each in pair)]), "|", flush=True)
    print("\n| Cases | Geometric mean | Lowest | On tensors | Lowest |\n|---|--:|--:|--:|--:|")
    for group, pairs in ratios.items():
        cells = (f"{geometric_mean(side):.2f} | {min(side):.2f}" for side in zip(*pairs, strict=True))
        print(f"| {group} | {' | '.join(cells)} |")
    if fused:
        print(f"\nA user's fused RMSNorm: {geometric_mean(fused):.2f} of rms_norm's time, at most {max(fused):.2f}.")


if __name__ == "__main__":
    main()
