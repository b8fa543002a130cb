"""The example kernels, compiled, beside their own formulas under `uc.fuse`. Prints Markdown."""

import math
import sys
import time

import ml_dtypes
import numpy as np

import uncann as uc
from benchmarks.timing import calling, duration, race
from examples.kernels.hardsigmoid_backward import hardsigmoid_backward
from examples.kernels.heaviside import heaviside
from examples.kernels.isclose import isclose
from examples.kernels.pow2 import pow2
from examples.kernels.sigmoid import sigmoid

SIZE = 1 << 24
FLOATS = (np.float32, np.float16, ml_dtypes.bfloat16)


def power(x, y):
    result = uc.exp(uc.log(abs(x)) * y)
    result = uc.where(((x == -1) & (abs(y) == math.inf)) | (y == 0) | (x == 1), 1, result)
    is_whole = uc.round(y) == y
    result = uc.where((x >= 0) | (x == -math.inf) | is_whole, result, math.nan)
    return uc.where(((x < 0) | (1 / x < 0)) & is_whole & (uc.round(y * 0.5) != y * 0.5), -result, result)


def is_close(a, b):
    distance = abs(a - b)
    return (a == b) | ((distance <= abs(b) * 1e-5 + 1e-8) & (distance < math.inf))


KERNELS = [
    (sigmoid, lambda x: uc.sigmoid(x), FLOATS[:1]),
    (heaviside, lambda x, values: uc.where(x == 0, values, uc.cast(x > 0, values.dtype)), FLOATS),
    (hardsigmoid_backward, lambda grad, x: uc.where(abs(x) < 3, grad * (1 / 6), 0), FLOATS[:2]),
    (isclose, is_close, FLOATS),
    (pow2, power, FLOATS),
]


def main():
    random = np.random.default_rng(0)
    print("| Kernel | dtype | Compiling | Compiled | `uc.fuse` | Ratio | The model |\n|---|---|--:|--:|--:|--:|--:|")
    for operator, formula, dtypes in KERNELS:
        for dtype in dtypes if operator.name in (sys.argv[1:] or [operator.name]) else ():
            arrays = [random.uniform(-4, 4, SIZE).astype(dtype) for _ in operator.inputs]
            start = time.perf_counter()
            fast = operator.compile(*arrays)
            compiling, fused = time.perf_counter() - start, uc.fuse(formula)
            np.testing.assert_allclose(*(each(*arrays)[:9999].astype(float) for each in (fast, fused)), 2**-7, 1e-7)
            times = race({"fast": calling(fast, arrays, None), "fused": calling(fused, arrays, None)}, rounds=9)
            start = time.perf_counter()
            operator(*(each[: SIZE // 8] for each in arrays))
            modelled = (time.perf_counter() - start) * 8
            figures = [*map(duration, (compiling, *times.values())), f"{times['fast'] / times['fused']:.2f}"]
            print(
                f"| {operator.name} | {np.dtype(dtype).name} | {' | '.join(figures)} | {duration(modelled)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
