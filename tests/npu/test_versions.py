"""These need no wheel."""

import pytest

from uncann.npu import versions


@pytest.mark.parametrize(
    ("torch", "own", "message"),
    [
        ("2.13.1+cpu", "2.13.0.post2", None),
        ("2.12.0", "2.13.0", "torch_npu 2.13.0 needs torch 2.13, and torch 2.12.0 is installed"),
        ("2.13.0", "2.13.0", "torch_npu 2.13.0 needs torch's CPU build, not 2.13.0 for CUDA"),
    ],
)
def test_a_mismatch_names_the_versions(tmp_path, python, torch, own, message):
    for name, version in (("torch", torch), ("torch_npu", own)):
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "__init__.py").touch()
        (tmp_path / f"{name}-{version}.dist-info").mkdir()
        (tmp_path / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    if "+cpu" not in torch:
        (tmp_path / "torch/lib/libtorch_cuda.so").touch()
    said = python(f"from {versions.__name__} import mismatch; print(mismatch())", PYTHONPATH=str(tmp_path))
    assert str(message) in said
