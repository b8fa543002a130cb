"""How long `uncann test` takes, from its start to its exit."""

import sys
import tempfile

from benchmarks.programs import ROOT, timed
from benchmarks.timing import duration

RUNS = [
    ("The 200 IsClose cases", [ROOT / "examples/cases/isclose.json"], "10 s"),
    ("The same in one process", [ROOT / "examples/cases/isclose.json", "-j1"], ""),
    ("The built-in sigmoid, with generated cases", ["sigmoid"], ""),
    ("The Sigmoid kernel, with generated cases", [ROOT / "examples/kernels/sigmoid.py"], ""),
]


def main():
    print("| Run | Cases | With an empty cache | Again | Target |\n|---|---|---|---|---|")
    for name, arguments, target in RUNS:
        with tempfile.TemporaryDirectory() as cache:
            command = (sys.executable, "-m", "uncann", "test", *arguments)
            (first, words), (second, _) = (timed(*command, UNCANN_CACHE_DIR=cache) for _ in range(2))
        print(f"| {name} | {words[words.index('PASSED:') + 1]} | {duration(first)} | {duration(second)} | {target} |")


if __name__ == "__main__":
    main()
