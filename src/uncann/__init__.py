"""CANN's operators as fused SIMD code on the CPU.

Each operator is a function here, under PyTorch's name; `uncann ops` lists them. The aclnn interface is in
`uncann.acl`, and Ascend C in `uncann.ascendc`. Every other module is internal.
"""

import builtins as _builtins

from uncann.api import fronts as _fronts
from uncann.api.composed import add_n, fill_diagonal, max_n, min_n
from uncann.api.dispatch import register_torch_operator
from uncann.api.functions import FUNCTIONS as _FUNCTIONS
from uncann.api.fusion import fuse
from uncann.api.planning import Plan, plan
from uncann.backends._launcher import ArrayFunction
from uncann.backends.cpu.machine import get_num_threads, set_num_threads
from uncann.base import stored as _stored
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError

__version__ = "0.1.0"

__all__ = [
    "ArrayFunction",
    "Plan",
    "UncannError",
    "UncannTypeError",
    "UncannValueError",
    "add_n",
    "fill_diagonal",
    "fuse",
    "get_num_threads",
    "max_n",
    "min_n",
    "plan",
    "register_torch_operator",
    "set_num_threads",
]

_fronts.install()
_stored.install()
globals().update(_FUNCTIONS)
__all__ += [name for name in _FUNCTIONS if not hasattr(_builtins, name)]  # `import *` leaves Python's own alone
