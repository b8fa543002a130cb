"""AscendCL's enumerations and structs, as its C headers have them."""

import ctypes
from enum import IntEnum
from typing import Any


class aclDataType(IntEnum):
    ACL_DT_UNDEFINED = -1
    ACL_FLOAT = 0
    ACL_FLOAT16 = 1
    ACL_INT8 = 2
    ACL_INT32 = 3
    ACL_UINT8 = 4
    ACL_INT16 = 6
    ACL_UINT16 = 7
    ACL_UINT32 = 8
    ACL_INT64 = 9
    ACL_UINT64 = 10
    ACL_DOUBLE = 11
    ACL_BOOL = 12
    ACL_STRING = 13
    ACL_COMPLEX64 = 16
    ACL_COMPLEX128 = 17
    ACL_BF16 = 27
    ACL_INT4 = 29
    ACL_UINT1 = 30
    ACL_COMPLEX32 = 33
    ACL_HIFLOAT8 = 34
    ACL_FLOAT8_E5M2 = 35
    ACL_FLOAT8_E4M3FN = 36
    ACL_FLOAT8_E8M0 = 37
    ACL_FLOAT6_E3M2 = 38
    ACL_FLOAT6_E2M3 = 39
    ACL_FLOAT4_E2M1 = 40
    ACL_FLOAT4_E1M2 = 41


class aclFormat(IntEnum):
    ACL_FORMAT_UNDEFINED = -1
    ACL_FORMAT_NCHW = 0
    ACL_FORMAT_NHWC = 1
    ACL_FORMAT_ND = 2
    ACL_FORMAT_NC1HWC0 = 3
    ACL_FORMAT_FRACTAL_Z = 4
    ACL_FORMAT_NC1HWC0_C04 = 12
    ACL_FORMAT_HWCN = 16
    ACL_FORMAT_NDHWC = 27
    ACL_FORMAT_FRACTAL_NZ = 29
    ACL_FORMAT_NCDHW = 30
    ACL_FORMAT_NDC1HWC0 = 32
    ACL_FRACTAL_Z_3D = 33
    ACL_FORMAT_NC = 35
    ACL_FORMAT_NCL = 47
    ACL_FORMAT_FRACTAL_NZ_C0_16 = 50
    ACL_FORMAT_FRACTAL_NZ_C0_32 = 51


class aclrtMemcpyKind(IntEnum):
    ACL_MEMCPY_HOST_TO_HOST = 0
    ACL_MEMCPY_HOST_TO_DEVICE = 1
    ACL_MEMCPY_DEVICE_TO_HOST = 2
    ACL_MEMCPY_DEVICE_TO_DEVICE = 3
    ACL_MEMCPY_DEFAULT = 4
    ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE = 5
    ACL_MEMCPY_INNER_DEVICE_TO_DEVICE = 6
    ACL_MEMCPY_INTER_DEVICE_TO_DEVICE = 7


class aclrtMemMallocPolicy(IntEnum):
    ACL_MEM_MALLOC_HUGE_FIRST = 0
    ACL_MEM_MALLOC_HUGE_ONLY = 1
    ACL_MEM_MALLOC_NORMAL_ONLY = 2
    ACL_MEM_MALLOC_HUGE_FIRST_P2P = 3
    ACL_MEM_MALLOC_HUGE_ONLY_P2P = 4
    ACL_MEM_MALLOC_NORMAL_ONLY_P2P = 5
    ACL_MEM_MALLOC_HUGE1G_ONLY = 6
    ACL_MEM_MALLOC_HUGE1G_ONLY_P2P = 7
    ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100
    ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000


class aclrtMemAttr(IntEnum):
    ACL_DDR_MEM = 0
    ACL_HBM_MEM = 1
    ACL_DDR_MEM_HUGE = 2
    ACL_DDR_MEM_NORMAL = 3
    ACL_HBM_MEM_HUGE = 4
    ACL_HBM_MEM_NORMAL = 5
    ACL_DDR_MEM_P2P_HUGE = 6
    ACL_DDR_MEM_P2P_NORMAL = 7
    ACL_HBM_MEM_P2P_HUGE = 8
    ACL_HBM_MEM_P2P_NORMAL = 9
    ACL_HBM_MEM_HUGE1G = 10
    ACL_HBM_MEM_P2P_HUGE1G = 11
    ACL_MEM_NORMAL = 12
    ACL_MEM_HUGE = 13
    ACL_MEM_HUGE1G = 14
    ACL_MEM_P2P_NORMAL = 15
    ACL_MEM_P2P_HUGE = 16
    ACL_MEM_P2P_HUGE1G = 17


class aclrtMemHandleType(IntEnum):
    ACL_MEM_HANDLE_TYPE_NONE = 0


class aclrtMemAllocationType(IntEnum):
    ACL_MEM_ALLOCATION_TYPE_PINNED = 0


class aclrtMemLocationType(IntEnum):
    ACL_MEM_LOCATION_TYPE_HOST = 0
    ACL_MEM_LOCATION_TYPE_DEVICE = 1


class aclrtMemGranularityOptions(IntEnum):
    ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM = 0
    ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED = 1


class aclrtCallbackBlockType(IntEnum):
    ACL_CALLBACK_NO_BLOCK = 0
    ACL_CALLBACK_BLOCK = 1


class aclmdlRICaptureMode(IntEnum):
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2


class aclmdlRICaptureStatus(IntEnum):
    ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0
    ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE = 1
    ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED = 2


class aclrtRunMode(IntEnum):
    ACL_DEVICE = 0
    ACL_HOST = 1


class aclrtEventRecordedStatus(IntEnum):
    ACL_EVENT_RECORDED_STATUS_NOT_READY = 0
    ACL_EVENT_RECORDED_STATUS_COMPLETE = 1


class aclrtEventWaitStatus(IntEnum):
    ACL_EVENT_WAIT_STATUS_COMPLETE = 0
    ACL_EVENT_WAIT_STATUS_NOT_READY = 1


class aclrtStreamStatus(IntEnum):
    ACL_STREAM_STATUS_COMPLETE = 0
    ACL_STREAM_STATUS_NOT_READY = 1


class aclopEngineType(IntEnum):
    ACL_ENGINE_SYS = 0
    ACL_ENGINE_AICORE = 1
    ACL_ENGINE_VECTOR = 2


class aclopCompileType(IntEnum):
    ACL_COMPILE_SYS = 0
    ACL_COMPILE_UNREGISTERED = 1


class aclCompileOpt(IntEnum):
    ACL_PRECISION_MODE = 0
    ACL_AICORE_NUM = 1
    ACL_AUTO_TUNE_MODE = 2
    ACL_OP_SELECT_IMPL_MODE = 3
    ACL_OPTYPELIST_FOR_IMPLMODE = 4
    ACL_OP_DEBUG_LEVEL = 5
    ACL_DEBUG_DIR = 6
    ACL_OP_COMPILER_CACHE_MODE = 7
    ACL_OP_COMPILER_CACHE_DIR = 8
    ACL_OP_PERFORMANCE_MODE = 9
    ACL_OP_JIT_COMPILE = 10
    ACL_OP_DETERMINISTIC = 11
    ACL_CUSTOMIZE_DTYPES = 12
    ACL_OP_PRECISION_MODE = 13
    ACL_ALLOW_HF32 = 14
    ACL_PRECISION_MODE_V2 = 15
    ACL_OP_DEBUG_OPTION = 16


class aclSysParamOpt(IntEnum):
    ACL_OPT_DETERMINISTIC = 0
    ACL_OPT_ENABLE_DEBUG_KERNEL = 1
    ACL_OPT_STRONG_CONSISTENCY = 2


class aclrtFloatOverflowMode(IntEnum):
    ACL_RT_OVERFLOW_MODE_SATURATION = 0
    ACL_RT_OVERFLOW_MODE_INFNAN = 1
    ACL_RT_OVERFLOW_MODE_UNDEF = 2


class aclDeviceInfo(IntEnum):
    ACL_DEVICE_INFO_AI_CORE_NUM = 0
    ACL_DEVICE_INFO_VECTOR_CORE_NUM = 1
    ACL_DEVICE_INFO_L2_SIZE = 2


class aclMemType(IntEnum):
    ACL_MEMTYPE_DEVICE = 0
    ACL_MEMTYPE_HOST = 1
    ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT = 2


ENUMERATIONS = tuple(each for each in IntEnum.__subclasses__() if each.__module__ == __name__)

STRUCTS: dict[str, Any] = {}  # each one's `declared` has the C types of its fields


def _struct(name: str, **declared: str) -> Any:
    kinds = {"uint32_t": ctypes.c_uint32, "uint64_t": ctypes.c_uint64, **STRUCTS}
    fields = [(field, kinds.get(kind, ctypes.c_int)) for field, kind in declared.items()]
    STRUCTS[name] = type(name, (ctypes.Structure,), {"_fields_": fields, "declared": declared})
    return STRUCTS[name]


aclrtMemLocation = _struct("aclrtMemLocation", id="uint32_t", type="aclrtMemLocationType")
aclrtPhysicalMemProp = _struct(
    "aclrtPhysicalMemProp",
    handleType="aclrtMemHandleType",
    allocationType="aclrtMemAllocationType",
    memAttr="aclrtMemAttr",
    location="aclrtMemLocation",
    reserve="uint64_t",
)

FLAGS = {
    "ACL_EVENT_SYNC": 1,
    "ACL_EVENT_CAPTURE_STREAM_PROGRESS": 2,
    "ACL_EVENT_TIME_LINE": 8,
    "ACL_STREAM_FAST_LAUNCH": 1,
    "ACL_STREAM_FAST_SYNC": 2,
}
