"""Writes examples/cases/isclose.json: 200 cases in ATK's format, 20 for each dtype that aclnnIsClose takes."""

import json
import math
import random
from pathlib import Path

DTYPES = ("fp16", "bf16", "fp32", "fp64", "int8", "int16", "int32", "int64", "uint8", "bool")
LENGTHS = (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1023, 1024, 4097)
NORMAL = {"name": "nd", "mean": [-2, 2], "std": [1, 4]}


def shapes(chance, at):
    """Of every rank up to 8, and up to 2 Mi elements. Three in four broadcast."""
    rank, most = at % 8 + 1, 2 ** (at + 2)
    whole = [1] * rank
    for _ in range(200):
        changed = whole.copy()
        changed[chance.randrange(rank)] = chance.choice(LENGTHS)
        whole = changed if math.prod(whole) <= math.prod(changed) <= most else whole
    if at == 4:
        whole[2] = 0
    if at % 4 == 3:
        return whole, whole
    narrowed = [chance.choice((0, 1, 2)) for _ in whole]
    pair = [[1 if side == which else length for length, side in zip(whole, narrowed, strict=True)] for which in (0, 1)]
    pair[1] = pair[1][chance.randrange(rank) :] if at % 4 == 1 else pair[1]
    return pair[::-1] if at % 8 > 3 else pair


def ranges(dtype, at):
    special = {1: (["nan"], ["nan"]), 2: (["nan"], ["nan"]), 5: (["inf"], ["inf"]), 6: (["-inf"], [-5, 5])}
    if "p" in dtype or dtype == "bf16":
        return special.get(at) or [([-5, 5],) * 2, (NORMAL, NORMAL), ([1, 1.01],) * 2][at % 3]
    return [([-5, 5],) * 2, (NORMAL, NORMAL), (["-inf", "inf"],) * 2][at % 3]


def case(chance, dtype, at):
    tensors = [
        {"name": name, "type": "tensor", "required": True, "dtype": dtype, "shape": shape, "range_values": values}
        for name, shape, values in zip(("input", "other"), shapes(chance, at), ranges(dtype, at), strict=True)
    ]
    attributes = [
        {"name": name, "type": "attr", "required": True, "dtype": kind, "shape": None, "range_values": value}
        for name, kind, value in (
            ("rtol", "float", chance.choice((1e-5, 0.003, 0.5, 1.0))),
            ("atol", "float", chance.choice((1e-8, 0.002, 1.0, 2.0))),
            ("equal_nan", "bool", at % 2 == 1),
        )
    ]
    head = {"id": DTYPES.index(dtype) * 20 + at, "name": "torch.isclose", "aclnn_name": "IsClose", "version": "v2.1"}
    return head | {"api": "pytorch", "backward": False, "outputs": None, "inputs": tensors + attributes}


def main():
    chance = random.Random(0)
    lines = ",\n".join(json.dumps(case(chance, dtype, at)) for dtype in DTYPES for at in range(20))
    (Path(__file__).parent.parent / "examples/cases/isclose.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
