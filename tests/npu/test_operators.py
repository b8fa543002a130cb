"""PyTorch's operators and torch_npu's fused ones on "npu": through uncann, or on the CPU."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.sdk.conftest import ROOT

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("torch_npu") and shutil.which("g++")), reason="needs torch_npu and g++"
)
PROGRAMS = ROOT / "tests/npu/programs"
SAMPLE = (
    r"add|addcmul|addmm|gather|stack|roll|dist|sort|index_put|mean|cumsum|softmax|linalg.vector_norm|nn.functional."
    r"(embedding|group_norm|layer_norm|mse_loss|cross_entropy|upsample_nearest|scaled_dot_product_attention|conv1d)"
)


def uncann_run(*arguments):
    command = [sys.executable, "-m", "uncann", "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=3600, check=False)


def test_the_fallback_and_the_fused_operators():
    files = [PROGRAMS / name for name in ("fallback_checks.py", "fused_checks.py")]
    done = uncann_run("-m", "pytest", "-q", "--noconftest", "-c", os.devnull, "-p", "no:cacheprovider", *files)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r": (?:error|warning): (\w+)", done.stderr) == ["npu_format_cast"]
    assert re.search(r"ran on PyTorch's CPU kernels.* _cummax_helper \(2\)", done.stderr, re.S)


def test_pytorchs_own_samples_agree_with_the_cpu(request):
    chosen = [".*"] if request.config.getoption("all") else [SAMPLE, "--most", "4", "--dtypes", "float32"]
    done = uncann_run(PROGRAMS / "opinfo.py", "--", *chosen)
    *disagreements, totals = done.stdout.splitlines() or [done.stderr]
    assert (disagreements, done.returncode) == ([], 0), done.stderr
    assert json.loads(totals)["agrees"] > 100
