"""Every operator at 1 Mi elements, beside PyTorch and NumPy. Prints Markdown.

python -m benchmarks.catalogue [NAME ...]
"""

import collections
import functools
import sys

import ml_dtypes
import numpy as np
import torch

import uncann as uc
from benchmarks.timing import duration, geometric_mean, race
from tests.catalogue import CASES, Case
from tests.pytorch_equivalents import as_tensor, in_pytorch
from uncann.ops import OPERATORS

SHAPE = (1 << 10, 1 << 10)
DTYPES = (np.dtype(np.float32), np.dtype(ml_dtypes.bfloat16))

# Where every input gives a number. The others get normal deviates times 2.
POSITIVE = "log log2 log10 log1p sqrt rsqrt lgamma digamma xlogy pow"
RANGES = dict.fromkeys(POSITIVE.split(), (0.1, 8)) | {"acosh": (1, 8)}
RANGES |= dict.fromkeys(("asin", "acos", "atanh", "erfinv"), (-0.99, 0.99))
RANGES |= dict.fromkeys(("logit", "logit_backward"), (0.01, 0.99))

NUMPY_NAMES = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater"}
NUMPY_NAMES |= {"ge": "greater_equal", "sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative"}
NUMPY_NAMES |= {"clamp_min": "maximum", "clamp_max": "minimum", "clone": "positive", "round": "rint"}
NUMPY_NAMES |= {"bitwise_not": "invert"}


def calls(dtype):
    """Each operator's arguments: arrays, then keywords."""
    random = np.random.default_rng(0)

    def drawn(name=None):
        return (random.uniform(*RANGES[name], SHAPE) if name in RANGES else 2 * random.normal(size=SHAPE)).astype(dtype)

    x, y, mask = drawn(), drawn(), random.random(SHAPE) < 0.5
    made = {
        "cast": lambda: ((x, "float16"), {}),
        "elu_backward": lambda: ((x, 1.0, 1.0, 1.0, False, y), {}),
        "expand": lambda: ((x[0], SHAPE), {}),
        "fill": lambda: ((x, 1.5), {}),
        "isclose": lambda: ((x, np.where(mask, x, y)), {}),
        "masked_fill": lambda: ((x, mask, 1.5), {}),
        "permute": lambda: ((x, (1, 0)), {}),
        "prelu": lambda: ((x, y[0]), {}),
        "scale": lambda: ((x, y[0], y[1]), {}),
        "where": lambda: ((mask, x, y), {}),
    }
    yield from ((Case(name, {}), make) for name, make in made.items())
    seen = set(made)
    for case in CASES:
        # Each operator once, and again for each mode that is a function of its own.
        if case.name in seen and not any(isinstance(each, str) for each in case.given.values()):
            continue
        seen.add(case.name)
        if case.reference.floats:
            yield case, lambda case=case: (tuple(drawn(case.name) for _ in case.arrays), case.given)
        elif dtype.itemsize == 4:  # an operator for integers only is measured in int32
            yield case, lambda case=case: (tuple(random.integers(1, 30, SHAPE, np.int32) for _ in case.arrays), {})


def contenders(name, arguments, keywords, with_out):
    ours = functools.partial(getattr(uc, name), *arguments, **keywords)
    expected = ours()
    out = {"out": np.empty_like(expected)} if with_out else {}
    tensors = [as_tensor(each) if isinstance(each, np.ndarray) else each for each in arguments]
    found = {"uncann": functools.partial(ours, **out)}
    found["PyTorch"] = in_pytorch(name, tensors, keywords, as_tensor(out["out"]) if with_out else None)
    function = getattr(np, NUMPY_NAMES.get(name, name), None)
    if isinstance(function, np.ufunc) and not keywords and function.nin == len(arguments):
        found["NumPy"] = functools.partial(function, *arguments, **out)
    for peer, call in found.items():
        result = call()
        result = np.asarray(result.float() if isinstance(result, torch.Tensor) else result).astype(np.float32)
        if np.isclose(result, expected.astype(np.float32), rtol=0.05, atol=0.02, equal_nan=True).mean() < 0.98:
            raise SystemExit(f"{peer} disagrees with uncann on {name}")
    return found


def main():
    np.seterr(all="ignore")
    print("| Operator | dtype | out= | uncann | Faster peer | Its time | Ratio |\n|---|---|---|--:|---|--:|--:|")
    ratios, names = collections.defaultdict(list), sys.argv[1:] or list(OPERATORS)
    for dtype in DTYPES:
        for case, make in calls(dtype):
            if case.name not in names:
                continue
            arguments, keywords = make()
            for with_out in (True, False):
                times = race(contenders(case.name, arguments, keywords, with_out), rounds=4, seconds=0.01)
                own, peer = times.pop("uncann"), min(times, key=times.get)
                ratios[dtype, with_out].append((times[peer] / own, str(case)))
                kind = next(each.dtype for each in reversed(arguments) if isinstance(each, np.ndarray))
                cells = (case, dtype if kind.kind == "b" else kind, "yes" if with_out else "no", duration(own), peer)
                print(
                    "|",
                    " | ".join(map(str, cells)),
                    f"| {duration(times[peer])} | {times[peer] / own:.2f} |",
                    flush=True,
                )

    print("\n| dtype | out= | Cases | Geometric mean | Least | Below 1 |\n|---|---|--:|--:|---|--:|")
    for (dtype, with_out), chosen in ratios.items():
        mean, (least, name) = geometric_mean(ratio for ratio, _ in chosen), min(chosen)
        cells = (dtype, "yes" if with_out else "no", len(chosen), f"{mean:.2f}", f"{least:.2f}, {name}")
        print("|", " | ".join(map(str, cells)), f"| {sum(ratio < 1 for ratio, _ in chosen)} |")


if __name__ == "__main__":
    main()
