"""Ascend C in Python, on a model of the AI Core that checks every call.

Classes and enumerations have their C++ names, and functions are in snake_case. A template's type argument
is an ordinary argument here. The submodules are internal.
"""

from typing import TYPE_CHECKING, Any

from uncann.aicore.allocators import LocalMemAllocator, TBufPool, TPipe
from uncann.aicore.barriers import GroupBarrier
from uncann.aicore.data import BLOCK as ONE_BLK_SIZE
from uncann.aicore.data import REPEAT as ONE_REPEAT_BYTE_SIZE
from uncann.aicore.data import align_up
from uncann.aicore.data import divide_up as div_ceil
from uncann.aicore.findings import Finding
from uncann.aicore.instructions.parameters import (
    CMPMODE,
    MASK_PLACEHOLDER,
    SELMODE,
    BinaryRepeatParams,
    BrcbRepeatParams,
    CacheLine,
    CacheMode,
    CopyRepeatParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    GatherMaskParams,
    PadParams,
    PadTiling,
    ReduceOrder,
    RoundMode,
    SumParams,
    UnaryRepeatParams,
    UnPadParams,
    UnPadTiling,
)
from uncann.aicore.launches import KernelError, Report
from uncann.aicore.pipes import HardEvent
from uncann.aicore.pipes import Pipe as _Pipe
from uncann.aicore.queues import TBuf, TQue, TQueBind
from uncann.aicore.settings import options
from uncann.aicore.tensors import INT4 as _INT4
from uncann.aicore.tensors import GlobalTensor, LocalTensor, TPosition
from uncann.aicore.timeline import Timeline
from uncann.ascendc.calls import FUNCTIONS as _FUNCTIONS
from uncann.ascendc.calls import (
    ceil,
    get_block_idx,
    get_block_num,
    get_sys_work_space_ptr,
    get_tpipe_ptr,
    get_user_workspace,
    printf,
    tiling_key_is,
)
from uncann.ascendc.compiled import CompiledKernel, CompileError
from uncann.ascendc.compiled_operators import CompiledOperator
from uncann.ascendc.kernels import Kernel, kernel
from uncann.ascendc.operators import Operator, Outcome, Tiling, TilingContext, Tolerance, broadcast_shape, same_shape
from uncann.base import dtypes as _dtypes

QuePosition = TPosition

# The instructions stay out of it, since `import *` would then replace abs, max, min and sum.
__all__ = [
    "CMPMODE",
    "MASK_PLACEHOLDER",
    "ONE_BLK_SIZE",
    "ONE_REPEAT_BYTE_SIZE",
    "SELMODE",
    "BinaryRepeatParams",
    "BrcbRepeatParams",
    "CacheLine",
    "CacheMode",
    "CompileError",
    "CompiledKernel",
    "CompiledOperator",
    "CopyRepeatParams",
    "DataCopyExtParams",
    "DataCopyPadExtParams",
    "DataCopyPadParams",
    "DataCopyParams",
    "Finding",
    "GatherMaskParams",
    "GlobalTensor",
    "GroupBarrier",
    "HardEvent",
    "Kernel",
    "KernelError",
    "LocalMemAllocator",
    "LocalTensor",
    "Operator",
    "Outcome",
    "PadParams",
    "PadTiling",
    "QuePosition",
    "ReduceOrder",
    "Report",
    "RoundMode",
    "SumParams",
    "TBuf",
    "TBufPool",
    "TPipe",
    "TPosition",
    "TQue",
    "TQueBind",
    "Tiling",
    "TilingContext",
    "Timeline",
    "Tolerance",
    "UnPadParams",
    "UnPadTiling",
    "UnaryRepeatParams",
    "align_up",
    "broadcast_shape",
    "ceil",
    "div_ceil",
    "get_block_idx",
    "get_block_num",
    "get_sys_work_space_ptr",
    "get_tpipe_ptr",
    "get_user_workspace",
    "kernel",
    "options",
    "printf",
    "same_shape",
    "tiling_key_is",
]  # fmt: skip

globals().update(
    _FUNCTIONS,
    **{dtype.name: dtype for dtype in (*_dtypes.NUMBERS, _INT4)},
    **{f"PIPE_{pipe.name}": pipe for pipe in _Pipe},
    **{f"EVENT_ID{number}": number for number in range(8)},
    half=_dtypes.FLOAT16,
    bool_=_dtypes.BOOL,
)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
