"""Broadcast and strided operands beside every peer, with `out=`. Prints Markdown.

python -m benchmarks.layouts [--operators NAME ...] [--side N]
"""

import argparse
import itertools

import numpy as np

from benchmarks import peers
from benchmarks.operators import DTYPES, check_agreement, make_inputs
from benchmarks.timing import duration, geometric_mean, race


def layouts(side):
    """The shapes of two dense arrays, and the views of them that are the operands."""

    def same(a, b):
        return a, b

    square = (side, side)
    return {
        "a broadcast row": ([square, (1, side)], same),
        "a broadcast column": ([square, (side, 1)], same),
        "a transposed operand": ([square, square], lambda a, b: (a, b.T)),
        "step-2 slices": ([(side, 2 * side)] * 2, lambda a, b: (a[:, ::2], b[:, ::2])),
        "an inner axis of 3": ([(side * side // 3, 3), (1, 3)], same),
    }


def measure(operator, dtype, shapes, view):
    flat = make_inputs(operator, dtype, np.prod(shapes[0]))
    dense = [each[: np.prod(shape)].reshape(shape) for each, shape in zip(flat, shapes, strict=True)]
    inputs = view(*dense)
    expected = peers.ours(operator, inputs, None)["uncann"]()
    out, contenders = np.zeros(expected.shape, expected.dtype), {}
    for peer in (peers.ours, *peers.PEERS):
        contenders |= peer(operator, dense, out, view) if peer is peers.jax_peer else peer(operator, inputs, out)
    del contenders["uncann on tensors"]
    for name, call in contenders.items():
        check_agreement(name, call, out, expected)
    times = race(contenders)
    own, fastest = times.pop("uncann"), min(times, key=times.get)
    return own, fastest, times[fastest] / own


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--operators", nargs="+", default=["heaviside", "isclose", "pow"])
    parser.add_argument("--side", type=int, default=1024)
    options = parser.parse_args()
    print("| Layout | Operator | dtype | uncann | Fastest peer | Ratio |\n|---|---|---|--:|---|--:|")
    ratios = {name: [] for name in layouts(options.side)}
    for name, operator, dtype in itertools.product(ratios, options.operators, DTYPES):
        own, fastest, ratio = measure(operator, dtype, *layouts(options.side)[name])
        ratios[name].append(ratio)
        print(f"| {name} | {operator} | {np.dtype(dtype)} | {duration(own)} | {fastest} | {ratio:.2f} |", flush=True)
    print("\n| Layout | Geometric mean | The least |\n|---|--:|--:|")
    for name, found in (ratios | {"all": list(itertools.chain(*ratios.values()))}).items():
        print(f"| {name} | {geometric_mean(found):.2f} | {min(found):.2f} |")


if __name__ == "__main__":
    main()
