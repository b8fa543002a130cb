"""Whether the installed torch and torch_npu can work together, found without importing them."""

import importlib.util
from pathlib import Path


def is_installed() -> bool:
    return importlib.util.find_spec("torch_npu") is not None


def _version(package: str) -> str | None:
    from importlib import metadata  # slow to import

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def mismatch() -> str | None:
    """What to tell the user, if anything."""
    if not is_installed() or (own := _version("torch_npu")) is None:
        return None
    series, torchs = own.split(".")[:2], _version("torch")
    remedy = f'pip install "torch=={".".join(series)}.*" --index-url https://download.pytorch.org/whl/cpu'
    if torchs is None or torchs.split(".")[:2] != series:
        found = f"torch {torchs}" if torchs else "no torch"
        return f"uncann: torch_npu {own} needs torch {'.'.join(series)}, and {found} is installed; {remedy}"
    specification = importlib.util.find_spec("torch")
    if specification and Path(specification.origin or "").with_name("lib").joinpath("libtorch_cuda.so").exists():
        return f"uncann: torch_npu {own} needs torch's CPU build, not {torchs} for CUDA; uninstall that and {remedy}"
    return None
