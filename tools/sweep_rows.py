"""The largest error of each operator over rows.

    python -m tools.sweep_rows

Prints Markdown, and puts it in docs/reductions.md. Exits with 1 if a declared bound is exceeded.
"""

import sys
from pathlib import Path

import numpy as np

from tests.rows import cases
from tests.samples import FLOATS
from uncann.ops import ROW_OPERATORS

PAGE = Path(__file__).parent.parent / "docs/reductions.md"
LENGTHS = (128, 4096, 131072)
HEAD = "| Function | Bound | 128 | 4,096 | 131,072 |\n|---|--:|--:|--:|--:|\n"


def rows_of(dtype, length):
    hard = cases.hard_rows(dtype, length)[:: 1 if length < 10000 else 23]
    return np.concatenate([hard, cases.everyday_rows(dtype, LENGTHS[-1] // length, length)])


def main():
    data = {(dtype, length): rows_of(dtype, length) for dtype in FLOATS[2:] for length in LENGTHS}
    table, exceeded = HEAD, []
    for name in (name for name in cases.NAMES if ROW_OPERATORS[name].bound.unit):
        found = {key: cases.worst(name, cases.along_last(name, x)) for key, x in data.items()}
        exceeded += [f"{name}, {key}: {error} ULP" for key, (error, bound) in found.items() if error > bound]
        cells = (", ".join(f"{found[dtype, length][0]:.1f}" for dtype in FLOATS[2:]) for length in LENGTHS)
        table += f"| `{name}` | {ROW_OPERATORS[name].bound} | {' | '.join(cells)} |\n"
    print(table)
    if exceeded:
        sys.exit("\n".join(exceeded))
    before, _, rest = PAGE.read_text("utf-8").partition(HEAD)
    PAGE.write_text(before + table + rest[rest.index("\n## ") :], "utf-8")


if __name__ == "__main__":
    main()
