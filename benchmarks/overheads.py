"""What a call costs beside its arithmetic: import, compilation, dispatch and memory. Prints Markdown."""

import os
import statistics
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np

import uncann as uc
from benchmarks.timing import calling, duration, race

ARITIES = {"heaviside": 2, "hardsigmoid_backward": 2, "isclose": 2, "pow": 2, "sigmoid": 1}


def seconds_in_new_process(setup, statement):
    """The median over fresh processes, each with an empty cache."""
    program = f"import time; {setup}; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    samples = []
    for _ in range(7):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"UNCANN_CACHE_DIR": cache}
            samples.append(float(subprocess.check_output([sys.executable, "-c", program], env=environment)))
    return statistics.median(samples)


def import_rows():
    numpy, ours = (seconds_in_new_process("pass", f"import {name}") for name in ("numpy", "uncann"))
    yield "`import uncann`, NumPy included", f"{duration(ours)}, {ours / numpy:.2f} x `import numpy`", "2 x"


def first_call_rows():
    times = {
        f"{dtype} {name}": seconds_in_new_process(
            f"import numpy, uncann; x = [numpy.ones(100, '{dtype}')] * {arity}", f"uncann.{name}(*x)"
        )
        for name, arity in ARITIES.items()
        for dtype in ("float16", "float32", "float64")
    }
    slowest = max(times, key=times.get)
    figure = f"{duration(min(times.values()))} to {duration(times[slowest])} ({slowest})"
    yield "First call in a process, loading LLVM and compiling", figure, "150 ms"


def small_call_rows():
    x = np.linspace(1, 2, 16, dtype=np.float32)
    for form, makes_out in (("with `out=`", np.copy), ("allocating", lambda _: None)):
        calls = {"add": calling(np.add, (x, x), makes_out(x))}
        for name, arity in ARITIES.items():
            function = getattr(uc, name)
            calls[name] = calling(function, (x,) * arity, makes_out(function(*(x,) * arity)))
        times = race(calls)
        baseline, slowest = times.pop("add"), max(times.values())
        figure = f"{duration(slowest)}, {slowest / baseline:.2f} x `np.add`"
        yield f"Repeated call on 16 elements, {form}, the slowest of the five", figure, "2 x"


def memory_rows():
    """Casting, broadcasting, a transpose and a byte swap at once: each would be a temporary elsewhere."""
    base = np.ones((2048, 2048), ">f2").T
    exponent, out = np.ones(2048, np.int8), np.empty((2048, 2048), np.float32)
    uc.pow(base[:1000], exponent, out=out[:1000])
    tracemalloc.start()
    uc.pow(base, exponent, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield "Peak memory of a mixed-layout call into a 16 MiB `out`", f"{peak} bytes, for planning", "no array"


def main():
    print("| Measure | Figure | Target |\n|---|---|---|")
    for rows in (import_rows, first_call_rows, small_call_rows, memory_rows):
        for row in rows():
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
