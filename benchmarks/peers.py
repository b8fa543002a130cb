"""The five operators as a careful user of each library would write them.

Each peer is a function of (operator, inputs, out) that gives {name: callable}. It gives nothing for a case
that the library does not support. `out` is None in the allocating cases. Every peer gets its own kind of
array, made beforehand, and may use all cores.
"""

import functools

import jax
import jax.numpy as jnp
import numba
import numexpr
import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper

import uncann as uc
from benchmarks.timing import calling
from tests.pytorch_equivalents import as_tensor

RTOL, ATOL = 1e-5, 1e-8
np.seterr(over="ignore")
torch._dynamo.config.recompile_limit = 1000
onnxruntime.set_default_logger_severity(4)


def ours(operator, inputs, out):
    function = getattr(uc, operator)
    tensors = [as_tensor(array) for array in inputs]
    return {
        "uncann": calling(function, inputs, out),
        "uncann on tensors": calling(function, tensors, None if out is None else as_tensor(out)),
    }


def _numpy_sigmoid(x, out=None):
    out = np.negative(x, out=out)
    np.exp(out, out=out)
    out += x.dtype.type(1)
    return np.reciprocal(out, out=out)


def _numpy_hardsigmoid_backward(grad, x, out=None):
    out = np.multiply(grad, np.abs(x) < 3, out=out)
    out *= x.dtype.type(1 / 6)
    return out


def numpy_peer(operator, inputs, out):
    function = {
        "heaviside": np.heaviside,
        "hardsigmoid_backward": _numpy_hardsigmoid_backward,
        "isclose": np.isclose,
        "pow": np.power,
        "sigmoid": _numpy_sigmoid,
    }[operator]
    return {"NumPy": calling(function, inputs, None if operator == "isclose" else out)}


_TORCH = {
    "heaviside": torch.heaviside,
    "hardsigmoid_backward": torch.ops.aten.hardsigmoid_backward.default,
    "isclose": torch.isclose,
    "pow": torch.pow,
    "sigmoid": torch.sigmoid,
}


def torch_peer(operator, inputs, out):
    function, tensors = _TORCH[operator], [as_tensor(array) for array in inputs]
    if out is None:
        compiled = calling(torch.compile(lambda *operands: function(*operands), dynamic=False), tensors, None)
        return {"PyTorch": calling(function, tensors, None), "torch.compile": compiled}
    target = as_tensor(out)
    into = torch.compile(lambda *operands, out: out.copy_(function(*operands)), dynamic=False)
    if operator == "hardsigmoid_backward":
        eager = calling(torch.ops.aten.hardsigmoid_backward.grad_input, tensors, target, "grad_input")
    else:
        eager = calling(function, tensors, None if operator == "isclose" else target)
    return {"PyTorch": eager, "torch.compile": calling(into, tensors, target)}


def jax_peer(operator, inputs, out, view=lambda *arrays: arrays):
    """Its arrays have no strides, so a `view` of them is taken inside the compiled function."""
    formula = {
        "heaviside": jnp.heaviside,
        "hardsigmoid_backward": lambda grad, x: jnp.where(jnp.abs(x) < 3, grad / 6, 0),
        "isclose": jnp.isclose,
        "pow": jnp.power,
        "sigmoid": jax.nn.sigmoid,
    }[operator]
    arrays = [jnp.asarray(array) for array in inputs]

    def function(*operands):
        return formula(*view(*operands))

    if out is None:
        jitted = jax.jit(function)
        return {"JAX": lambda: jitted(*arrays).block_until_ready()}
    # Donating the previous result is JAX's way to write into memory that already exists.
    reusing = jax.jit(lambda _, *operands: function(*operands), donate_argnums=0, keep_unused=True)
    result = jnp.zeros(out.shape, out.dtype)

    def call():
        nonlocal result
        result = reusing(result, *arrays).block_until_ready()
        return result

    return {"JAX": call}


def numexpr_peer(operator, inputs, out):
    if inputs[0].dtype != np.float32:
        return {}
    single = np.float32
    text, constants = {
        "heaviside": ("where(a == 0, b, where(a > 0, c, d))", [single(1), single(0)]),
        "hardsigmoid_backward": ("where(abs(b) < 3, a / 6, c)", [single(0)]),
        "isclose": ("(a == b) | (abs(a - b) <= c + d * abs(b))", [single(ATOL), single(RTOL)]),
        "pow": ("a ** b", []),
        "sigmoid": ("1 / (1 + exp(-a))", []),
    }[operator]
    operands = [*inputs, *map(np.asarray, constants)]
    compiled = numexpr.NumExpr(text, [(name, float) for name in "abcd"[: len(operands)]])
    return {"numexpr": lambda: compiled(*operands, out=out, ex_uses_vml=False)}


_ZERO, _ONE, _THREE, _SIXTH, _RTOL, _ATOL = map(np.float32, (0, 1, 3, 1 / 6, RTOL, ATOL))
_ELEMENTS = {
    "heaviside": lambda x, values: values if x == _ZERO else _ONE if x > _ZERO else _ZERO,
    "hardsigmoid_backward": lambda grad, x: grad * _SIXTH if abs(x) < _THREE else _ZERO,
    "isclose": lambda a, b: (a == b) | ((abs(a - b) <= _ATOL + _RTOL * abs(b)) & (abs(a - b) < np.inf)),
    "pow": lambda a, b: a**b,
    "sigmoid": lambda x, _: _ONE / (_ONE + np.exp(-x)),
}


@functools.cache
def _numba_loops(operator, parallel):
    element = numba.njit(_ELEMENTS[operator], inline="always", error_model="numpy")
    dtype = np.bool_ if operator == "isclose" else np.float32

    @numba.njit(parallel=parallel, error_model="numpy")
    def into(a, b, out):
        for at in numba.prange(a.size):
            out[at] = element(a[at], b[at])

    @numba.njit(parallel=parallel, error_model="numpy")
    def into_rows(a, b, out):
        # Conditions that do not change in the loop, which LLVM then splits into vectorised cases.
        is_row, is_column = b.shape[0] == 1, b.shape[1] == 1
        for row in numba.prange(out.shape[0]):
            for column in range(out.shape[1]):
                out[row, column] = element(a[row, column], b[0 if is_row else np.intp(row), 0 if is_column else column])

    @numba.njit
    def allocating(a, b):
        out = np.empty(a.size, dtype)
        into(a, b, out)
        return out

    return into, allocating, into_rows


def numba_peer(operator, inputs, out):
    if inputs[0].dtype != np.float32:
        return {}
    operands, loop = (inputs[0], inputs[-1]), 2 if inputs[0].ndim == 2 else out is None
    return {
        name: calling(_numba_loops(operator, parallel)[loop], operands, out, keyword=None)
        for name, parallel in (("Numba", False), ("Numba parallel", True))
    }


_ONNX_NODES = {
    "heaviside": "Equal a zero is_zero; Greater a zero above; Cast above step; Where is_zero b step y",
    "hardsigmoid_backward": "Abs b size; Less size three inside; Mul a sixth slope; Where inside slope zero y",
    "isclose": "Sub a b gap; Abs gap distance; Abs b size; Mul size rtol part; Add part atol allowed; "
    "LessOrEqual distance allowed y",
    "pow": "Pow a b y",
    "sigmoid": "Sigmoid a y",
}


def onnx_peer(operator, inputs, out):
    dtype = inputs[0].dtype
    # The CPU provider has no arithmetic for bfloat16, and no strides.
    if dtype.name == "bfloat16" or not all(each.flags.c_contiguous for each in inputs):
        return {}
    element = helper.np_dtype_to_tensor_dtype(dtype)
    nodes = [
        helper.make_node(kind, names[:-1], names[-1:], **({"to": element} if kind == "Cast" else {}))
        for kind, *names in map(str.split, _ONNX_NODES[operator].split(";"))
    ]
    constants = {"zero": 0, "three": 3, "sixth": 1 / 6, "rtol": RTOL, "atol": ATOL}
    feed = dict(zip("ab", inputs, strict=False))
    graph = helper.make_graph(
        nodes,
        operator,
        [helper.make_tensor_value_info(name, element, array.shape) for name, array in feed.items()],
        [helper.make_tensor_value_info("y", TensorProto.BOOL if operator == "isclose" else element, None)],
        [onnx.numpy_helper.from_array(np.array(value, dtype), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = uc.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    if out is None:
        return {"ONNX Runtime": lambda: session.run(None, feed)[0]}
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return {"ONNX Runtime": lambda: session.run_with_iobinding(binding)}


PEERS = (numpy_peer, torch_peer, jax_peer, numexpr_peer, numba_peer, onnx_peer)
