"""Where the package is, and writing a file whole or not at all."""

import os
from pathlib import Path

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep  # tells its frames from the user's


def write_whole(path: Path, text: str) -> None:
    data = text.encode("utf-8", "backslashreplace")
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    partial = path.with_name(f"{path.name[:200]}.{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
