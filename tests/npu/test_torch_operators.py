import importlib.util
import os
import re
import shutil
import sys

import pytest

from tests.sdk.conftest import ROOT, run


@pytest.mark.skipif(
    not (importlib.util.find_spec("torch_npu") and shutil.which("g++")), reason="needs torch_npu and g++"
)
def test_operators_on_device_memory():
    command = (sys.executable, "-m", "uncann", "run", "tests/npu/programs/torch_operators.py")
    status, output, errors = run(*command, environment=os.environ | {"PYTHONPATH": str(ROOT)}, folder=ROOT)
    assert (status, output.split()) == (1, ["done"]), errors
    assert re.findall(r": (?:error|warning): .*\[([\w-]+)\]", errors) == ["uninitialized", "unsynchronized"], errors
