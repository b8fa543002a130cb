"""AscendCL and aclnn under their C names.

A function takes C's input parameters in C's order, with a pointer and its length as one sequence. It returns
C's outputs and then the status, and raises nothing: aclGetRecentErrMsg says why a call failed. Pointers and
handles are integers, and None is the null pointer. The submodules are internal.
"""

from typing import TYPE_CHECKING, Any

from uncann.acl import (
    callbacks,
    calls,
    constants,
    copies,
    descriptions,
    devices,
    events,
    executors,
    memory,
    models,
    operators,
    preferences,
    streams,
    virtual_memory,
)
from uncann.acl import tensors as _tensors
from uncann.acl import values as _values
from uncann.acl.entries import weights as _weights
from uncann.base import status as _status
from uncann.base import stored as _stored

_RUNTIME = (callbacks, calls, constants, copies, descriptions, devices, events, memory, models, streams, virtual_memory)
_MODULES = (*_RUNTIME, executors, operators, preferences, _tensors, _values, _weights)

# C's enumerations are unscoped, so their members are names of this module too.
_public = {
    **{name: each for module in _MODULES for name, each in vars(module).items() if name.startswith("acl")},
    **{name: each for module in _MODULES for name, each in getattr(module, "ENTRY_POINTS", {}).items()},
    **{name: code for name, code in vars(_status).items() if name.startswith("ACL")},
    **{name: each for enumeration in constants.ENUMERATIONS for name, each in enumeration.__members__.items()},
    **constants.FLAGS,
}
globals().update(_public)
__all__ = list(_public)
_stored.forward(streams, [events.__name__])

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
