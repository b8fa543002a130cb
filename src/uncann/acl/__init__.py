"""AscendCL and aclnn under their C names.

A function takes C's input parameters in C's order, with a pointer and its length as one sequence. It returns
C's outputs and then the status, and raises nothing: aclGetRecentErrMsg says why a call failed. Pointers and
handles are integers, and None is the null pointer. The submodules are internal.
"""

from typing import TYPE_CHECKING, Any

from uncann.acl.calls import aclGetRecentErrMsg
from uncann.acl.constants import aclDataType, aclFormat, aclrtMemcpyKind, aclrtMemMallocPolicy
from uncann.acl.descriptors import aclCreateScalar, aclCreateTensor, aclDestroyScalar, aclDestroyTensor
from uncann.acl.devices import (
    aclFinalize,
    aclInit,
    aclrtCreateStream,
    aclrtDestroyStream,
    aclrtGetDevice,
    aclrtGetDeviceCount,
    aclrtGetSocName,
    aclrtResetDevice,
    aclrtSetDevice,
    aclrtSynchronizeDevice,
    aclrtSynchronizeStream,
)
from uncann.acl.memory import (
    aclrtFree,
    aclrtFreeHost,
    aclrtMalloc,
    aclrtMallocHost,
    aclrtMemcpy,
    aclrtMemcpyAsync,
)
from uncann.acl.operators import ENTRY_POINTS as _ENTRY_POINTS
from uncann.base import status as _status

__all__ = [
    "aclCreateScalar",
    "aclCreateTensor",
    "aclDataType",
    "aclDestroyScalar",
    "aclDestroyTensor",
    "aclFinalize",
    "aclFormat",
    "aclGetRecentErrMsg",
    "aclInit",
    "aclrtCreateStream",
    "aclrtDestroyStream",
    "aclrtFree",
    "aclrtFreeHost",
    "aclrtGetDevice",
    "aclrtGetDeviceCount",
    "aclrtGetSocName",
    "aclrtMalloc",
    "aclrtMallocHost",
    "aclrtMemMallocPolicy",
    "aclrtMemcpy",
    "aclrtMemcpyAsync",
    "aclrtMemcpyKind",
    "aclrtResetDevice",
    "aclrtSetDevice",
    "aclrtSynchronizeDevice",
    "aclrtSynchronizeStream",
]

# C's enumerations are unscoped, so their members are names of this module too.
_derived = {
    **_ENTRY_POINTS,
    **{name: code for name, code in vars(_status).items() if name.startswith("ACL")},
    **aclDataType.__members__,
    **aclFormat.__members__,
    **aclrtMemcpyKind.__members__,
    **aclrtMemMallocPolicy.__members__,
}
globals().update(_derived)
__all__ += list(_derived)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
