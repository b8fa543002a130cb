"""Fused functions beside torch.compile and jax.jit, each given the same formula. Prints Markdown."""

import functools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import torch

import uncann as uc
from benchmarks.formulas import adam_step, gelu_with_bias, swiglu
from benchmarks.timing import duration, race
from tests.pytorch_equivalents import as_tensor

SHAPE = (1 << 10, 1 << 10)


def inputs_for(formula, dtype):
    random = np.random.default_rng(0)
    a, b, c = (random.normal(size=SHAPE).astype(dtype) for _ in range(3))
    return {swiglu: (a, b), gelu_with_bias: (a, b[0]), adam_step: (a, b, c, np.abs(c))}[formula]


def first_of(result):
    result = result[0] if isinstance(result, tuple) else result
    return np.asarray(result.float() if isinstance(result, torch.Tensor) else result).astype(np.float32)


def contenders(formula, inputs):
    tensors, on_jax = list(map(as_tensor, inputs)), list(map(jnp.asarray, inputs))
    ours, jitted = uc.fuse(formula(vars(uc))), jax.jit(formula(vars(jnp) | {"sigmoid": jax.nn.sigmoid}))
    found = {
        "uncann": functools.partial(ours, *inputs),
        "torch.compile": functools.partial(torch.compile(formula(vars(torch)), dynamic=False), *tensors),
        "jax.jit": lambda: jax.block_until_ready(jitted(*on_jax)),
    }
    for name, call in found.items():
        if not np.allclose(first_of(call()), first_of(found["uncann"]()), rtol=0.05, atol=0.05):
            raise SystemExit(f"{name} disagrees with uncann on {formula.__name__}")
    return found


def main():
    print("| Function | dtype | uncann | torch.compile | jax.jit |\n|---|---|--:|--:|--:|")
    for formula in (swiglu, gelu_with_bias, adam_step):
        for dtype in (np.float32, ml_dtypes.bfloat16):
            own, *others = race(contenders(formula, inputs_for(formula, dtype)), rounds=10).values()
            ratios = " | ".join(f"{each / own:.2f} x" for each in others)
            print(f"| {formula.__name__} | {np.dtype(dtype)} | {duration(own)} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
