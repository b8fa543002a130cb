"""An addition on torch_npu's device against the array function. Prints Markdown. Run it with `uncann run -m`."""

import numpy as np
import torch

import uncann as uc
from benchmarks.timing import duration, race


def times(count):
    array = np.linspace(1, 2, count, dtype=np.float32)
    arrays = array, array + 1
    x, y = (torch.from_numpy(each).npu() for each in arrays)
    assert np.array_equal((x + y).cpu().numpy(), np.add(*arrays))
    # An operator on "npu" has run by the time that it returns, so there is nothing to wait for.
    return race({"npu": lambda: x + y, "array": lambda: uc.add(*arrays)}, rounds=9, seconds=0.05)


def main():
    small, large = times(16), times(16 << 20)
    print('| float32 addition on "npu" | Measured | Target |\n|---|---|---|')
    print(f"| 16 elements | {duration(small['npu'])} | 60 µs |")
    print(f"| 16 Mi elements | {duration(large['npu'])}, {large['npu'] / large['array']:.2f} x `uc.add` | 1.2 x |")


if __name__ == "__main__":
    main()
