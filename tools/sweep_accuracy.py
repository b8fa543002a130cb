"""The largest error of each approximation, over far more inputs than the tests have time for.

    python -m tools.sweep_accuracy [NAME ...]

Prints Markdown, and exits with 1 if a declared bound is exceeded.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import uncann as uc
from tests import references, samples
from uncann.base import dtypes
from uncann.ops import OPERATORS

BATCH = 1 << 16


def coverage(name, dtype):
    """What is swept, the number of batches, and the function that makes one."""
    if name == "pow" and dtype.itemsize == 2:
        return "every pair with a positive base", 1 << 15, one_base
    if name == "pow":
        return "2^26 random pairs", 1 << 10, random_pairs
    if dtype.itemsize == 8:
        return "2^26 random inputs", 1 << 10, random_inputs
    return "every input", 256**dtype.itemsize // BATCH, bit_patterns


def one_base(dtype, batch):
    return np.full(BATCH, batch, np.uint16).view(dtype), samples.every_value(dtype)


def random_pairs(dtype, batch):
    return samples.power_operands(dtype, BATCH, seed=batch)


def random_inputs(dtype, batch):
    return (samples.random_values(dtype, BATCH, seed=batch),)


def bit_patterns(dtype, batch):
    return (np.arange(batch * BATCH, (batch + 1) * BATCH).astype(f"u{dtype.itemsize}").view(dtype),)


def worst_in_batch(name, dtype, make, batch):
    inputs = make(dtype, batch)
    errors = references.ulp_errors(getattr(uc, name)(*inputs), references.exact_float(name, *inputs))
    at = errors.argmax()
    return float(errors[at]), ", ".join(repr(float(array[at])) for array in inputs)


def main():
    print("| Function | dtype | Bound | Largest error | At | Over |\n|---|---|--:|--:|---|---|")
    exceeded = False
    with ProcessPoolExecutor(uc.get_num_threads(), initializer=uc.set_num_threads, initargs=(1,)) as pool:
        for name in sys.argv[1:] or ("sigmoid", "exp", "log", "pow"):
            for dtype in references.FLOATS:
                swept, batches, make = coverage(name, dtype)
                error, at = max(pool.map(partial(worst_in_batch, name, dtype, make), range(batches), chunksize=64))
                bound = OPERATORS[name].error_bound(dtypes.BY_NAME[dtype.name])
                exceeded |= error > bound
                print(f"| {name} | {dtype} | {bound:g} | {error:.3f} | {at} | {swept} |", flush=True)
    sys.exit(exceeded)


if __name__ == "__main__":
    main()
