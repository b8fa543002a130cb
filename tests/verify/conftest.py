import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from uncann.cli import app

ROOT = Path(__file__).parents[2]

# An operator whose every part a test can replace. It adds `shift` to its input.
SHIFT = """
import math, os, time
import numpy as np
from uncann import ascendc as asc

@asc.kernel
def kernel(x, y, workspace, tiling):
    length, shift = tiling
    {before}
    for at in range(asc.get_block_idx() * 64, length, 64 * asc.get_block_num()):
        for each in range(at, min(at + 64, length)):
            y.set_value(each, {value})

def tile(context):
    length = math.prod(context.output_shapes[0])
    {tiling}
    return asc.Tiling(1, (length, np.float32(context.attributes["shift"])))

shift = asc.Operator(
    {name!r}, inputs=["x"], outputs=["y"], dtypes=[(asc.float32, asc.float32)], attributes={{"shift": 1.0}},
    tiling=tile, kernel=kernel, {options}
)
"""


def tensor(name, dtype="fp32", shape=(3, 5), values=(-5, 5), **more):
    return {"name": name, "type": "tensor", "dtype": dtype, "shape": shape, "range_values": values} | more


def attribute(name, dtype, value, **more):
    return {"name": name, "type": "attr", "dtype": dtype, "shape": None, "range_values": value} | more


def case(aclnn_name, *inputs, **more):
    return {"aclnn_name": aclnn_name, "inputs": inputs} | more


@pytest.fixture
def case_file(tmp_path):
    def write(*cases):
        (path := tmp_path / "cases.json").write_text(json.dumps(cases))
        return path

    return write


@pytest.fixture
def shift(tmp_path):
    def write(**parts):
        usual = {"before": "", "value": "x.get_value(each) + shift", "tiling": "", "name": "Shift"}
        usual["options"] = "reference=lambda x, shift: x + shift"
        (path := tmp_path / "shift.py").write_text(SHIFT.format(**usual | parts))
        return str(path)

    return write


@pytest.fixture
def command():
    def run(*words):
        done = CliRunner().invoke(app, ["test", *map(str, words)], catch_exceptions=False)
        return done.exit_code, done.output

    return run
