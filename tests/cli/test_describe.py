from typer.testing import CliRunner

import uncann as uc
from uncann.acl.entries import ENTRIES
from uncann.cli import app
from uncann.ops import OPERATORS, ROW_OPERATORS, SHAPED_OPERATORS


def run(*arguments, **environment):
    result = CliRunner().invoke(app, arguments, env=environment)
    return result.exit_code, {line.split()[0]: line for line in result.output.splitlines() if line.strip()}


def test_ops_lists_every_operator_with_its_dtypes():
    status, rows = run("ops")
    assert status == 0
    assert {*OPERATORS, *ROW_OPERATORS, *SHAPED_OPERATORS} <= set(rows)
    assert rows["mean"].split()[1:5] == ["float", "1", "+", "d"]
    assert "aclnnPow2" in rows["pow"]
    assert set(ENTRIES) <= set(rows)
    assert rows["square"].rstrip().endswith("(assumed)")
    assert rows["heaviside"].rstrip().endswith("float16, bfloat16, float32")


def test_ops_follows_the_soc():
    for _, rows in (run("ops", "--soc", "ascend310p"), run("ops", UNCANN_SOC="Ascend310P3")):
        assert "not offered" in rows["heaviside"]
        assert "bfloat16" not in rows["isclose"]


def test_an_unknown_soc_cannot_run():
    for status, rows in (run("ops", "--soc", "[bold]x"), run("info", UNCANN_SOC="[bold]x")):
        assert status == 2
        assert "unknown SoC '[bold]x'" in rows["uncann:"]


def test_info(tmp_path):
    status, rows = run("info", UNCANN_CACHE_DIR=str(tmp_path / "[red]:smile:"))
    assert status == 0
    assert rows["Threads"].split()[1] == str(uc.get_num_threads())
    assert "[red]:smile:, 0 kernels" in rows["Cache"]
    assert "Ascend910B3" in rows["SoC"]
