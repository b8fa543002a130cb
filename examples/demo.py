"""Five operators on 16 Mi elements: how close they are to the exact answer, and how fast."""

import importlib.util
import timeit
from functools import partial

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import uncann as uc

SIZE = 1 << 24

NUMPY = {
    "heaviside": np.heaviside,
    "hardsigmoid_backward": lambda grad, x: np.where(np.abs(x) < 3, grad / 6, 0),
    "isclose": np.isclose,
    "pow": np.power,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def make_inputs():
    random = np.random.default_rng(0)
    x, y = 3 * random.standard_normal((2, SIZE), np.float32)
    coin = random.random(SIZE, np.float32)
    return {
        "heaviside": (np.where(coin < 0.2, 0, x), y),
        "hardsigmoid_backward": (y, x),
        "isclose": (x, np.where(coin < 0.5, x, y)),
        "pow": (0.1 + 4 * coin, y),
        "sigmoid": (x,),
    }


def error(name, inputs):
    """Against NumPy in float64, in units in the last place of float32."""
    result, exact = getattr(uc, name)(*inputs), NUMPY[name](*(array.astype(np.float64) for array in inputs))
    if result.dtype == bool:
        return f"{np.count_nonzero(result != exact)} wrong"
    return f"{np.max(np.abs(result - exact) / np.spacing(np.abs(exact).astype(np.float32))):.2f} ULP"


def milliseconds(function, inputs):
    return 1e3 * min(timeit.repeat(partial(function, *inputs), number=1, repeat=5))


def main():
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Operator", no_wrap=True)
    for heading in ["Error", "uncann", "NumPy", *["PyTorch"] * bool(torch)]:
        table.add_column(heading, justify="right")
    table.title = f"16 Mi float32 elements, {uc.get_num_threads()} threads, each call allocating its result"
    table.caption = "In brackets: how many times as fast uncann is."

    for name, inputs in make_inputs().items():
        accuracy, ours = error(name, inputs), milliseconds(getattr(uc, name), inputs)
        theirs = [milliseconds(NUMPY[name], inputs)]
        if torch:
            function = getattr(torch, name, None) or getattr(torch.ops.aten, name)
            theirs.append(milliseconds(function, [torch.from_numpy(array) for array in inputs]))
        table.add_row(name, accuracy, f"{ours:.1f} ms", *(f"{time:.0f} ms ({time / ours:.1f})" for time in theirs))
    Console().print(table)
    if not torch:
        print("PyTorch is not installed. `make torch demo` adds it to the comparison.")


if __name__ == "__main__":
    main()
