"""Unpack torch_npu's wheel into this Python's environment, which then shares the packages of another.

    python tools/unpack_torch_npu.py WHEEL OTHER_ENVIRONMENT

The wheel has copies of CANN's headers, whose licence is not ours to accept. They are left out by name, unread.
"""

import compileall
import sys
import sysconfig
import zipfile
from pathlib import Path

LEFT_OUT = tuple(f"torch_npu/include/{name}/" for name in ("acl", "ge", "graph", "third_party/acl", "third_party/hccl"))


def main(wheel, other):
    packages = Path(sysconfig.get_path("purelib"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages, [name for name in archive.namelist() if not name.startswith(LEFT_OUT)])
    shared = Path(other).absolute() / packages.relative_to(sys.prefix)
    (packages / "shared.pth").write_text(f"import site; site.addsitedir({str(shared)!r})\n")
    compileall.compile_dir(packages / "torch_npu", quiet=2)


if __name__ == "__main__":
    main(*sys.argv[1:])
