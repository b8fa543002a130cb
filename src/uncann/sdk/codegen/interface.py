"""The C functions, by header. Each is a skin over the function of the same name in `uncann.acl`."""

from collections.abc import Collection

from uncann.acl.operators import BUILT_IN, NOT_BUILT
from uncann.engine.aclnn_signatures import EntryPoint, Passed
from uncann.sdk.codegen.prototypes import Prototype, parse_all, two_phases

_BASE = """
const char *aclrtGetSocName();
const char *aclGetRecentErrMsg();
size_t aclDataTypeSize(aclDataType dataType);
aclTensorDesc *aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t dims[numDims], aclFormat format);
void aclDestroyTensorDesc(const aclTensorDesc *desc);
aclDataType aclGetTensorDescType(const aclTensorDesc *desc);
aclFormat aclGetTensorDescFormat(const aclTensorDesc *desc);
size_t aclGetTensorDescSize(const aclTensorDesc *desc);
size_t aclGetTensorDescElementCount(const aclTensorDesc *desc);
size_t aclGetTensorDescNumDims(const aclTensorDesc *desc);
int64_t aclGetTensorDescDim(const aclTensorDesc *desc, size_t index);
aclError aclGetTensorDescDimV2(const aclTensorDesc *desc, size_t index, out int64_t *dimSize);
void aclSetTensorDescName(aclTensorDesc *desc, const char *name);
const char *aclGetTensorDescName(aclTensorDesc *desc);
aclError aclSetTensorFormat(aclTensorDesc *desc, aclFormat format);
aclError aclSetTensorShape(aclTensorDesc *desc, int numDims, const int64_t dims[numDims]);
aclError aclSetTensorPlaceMent(aclTensorDesc *desc, aclMemType memType);
aclDataBuffer *aclCreateDataBuffer(void *data, size_t size);
aclError aclUpdateDataBuffer(aclDataBuffer *dataBuffer, void *data, size_t size);
aclError aclDestroyDataBuffer(const aclDataBuffer *dataBuffer);
void *aclGetDataBufferAddr(const aclDataBuffer *dataBuffer);
uint32_t aclGetDataBufferSize(const aclDataBuffer *dataBuffer);
size_t aclGetDataBufferSizeV2(const aclDataBuffer *dataBuffer);
"""

_START = """
aclError aclInit(const char *configPath);
aclError aclFinalize();
aclError aclrtGetVersion(out int32_t *majorVersion, out int32_t *minorVersion, out int32_t *patchVersion);
"""

_RUNTIME = """
aclError aclrtGetRunMode(out aclrtRunMode *runMode);
aclError aclrtGetDeviceCount(out uint32_t *count);
aclError aclrtSetDevice(int32_t deviceId);
aclError aclrtGetDevice(out int32_t *deviceId);
aclError aclrtResetDevice(int32_t deviceId);
aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, out int64_t *value);
aclError aclrtDeviceGetBareTgid(out int32_t *pid);
aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode);
aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag);
aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value);
aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value);
aclError aclrtGetSysParamOpt(aclSysParamOpt opt, out int64_t *value);
aclError aclrtSetOpExecuteTimeOut(uint32_t timeout);
aclError aclrtSetOpWaitTimeout(uint32_t timeout);
aclError aclrtSynchronizeDevice();
aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout);
aclError aclrtDeviceCanAccessPeer(out int32_t *canAccessPeer, int32_t deviceId, int32_t peerDeviceId);
aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags);
aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId);
aclError aclrtCreateContext(out aclrtContext *context, int32_t deviceId);
aclError aclrtDestroyContext(aclrtContext context);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtGetCurrentContext(out aclrtContext *context);
aclError aclrtCreateStream(out aclrtStream *stream);
aclError aclrtCreateStreamWithConfig(out aclrtStream *stream, uint32_t priority, uint32_t flag);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtDestroyStreamForce(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout);
aclError aclrtStreamQuery(aclrtStream stream, out aclrtStreamStatus *status);
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event);
aclError aclrtCreateEvent(out aclrtEvent *event);
aclError aclrtCreateEventWithFlag(out aclrtEvent *event, uint32_t flag);
aclError aclrtCreateEventExWithFlag(out aclrtEvent *event, uint32_t flag);
aclError aclrtDestroyEvent(aclrtEvent event);
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream);
aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream);
aclError aclrtSynchronizeEvent(aclrtEvent event);
aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout);
aclError aclrtQueryEventStatus(aclrtEvent event, out aclrtEventRecordedStatus *status);
aclError aclrtQueryEventWaitStatus(aclrtEvent event, out aclrtEventWaitStatus *status);
aclError aclrtEventElapsedTime(out float *ms, aclrtEvent startEvent, aclrtEvent endEvent);
aclError aclrtMalloc(out void **devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtMallocAlign32(out void **devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void *devPtr);
aclError aclrtFreeWithDevSync(void *devPtr);
aclError aclrtMallocHost(out void **hostPtr, size_t size);
aclError aclrtFreeHost(void *hostPtr);
aclError aclrtGetMemInfo(aclrtMemAttr attr, out size_t *freeSize, out size_t *totalSize);
aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind);
aclError aclrtMemcpyAsync(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream);
aclError aclrtMemset(void *devPtr, size_t maxCount, int32_t value, size_t count);
aclError aclrtMemsetAsync(void *devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream);
aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp *prop, aclrtMemGranularityOptions option,
                                          out size_t *granularity);
aclError aclrtReserveMemAddress(out void **virPtr, size_t size, size_t alignment, void *expectPtr, uint64_t flags);
aclError aclrtReleaseMemAddress(void *virPtr);
aclError aclrtMallocPhysical(out aclrtDrvMemHandle *handle, size_t size, const aclrtPhysicalMemProp *prop,
                             uint64_t flags);
aclError aclrtFreePhysical(aclrtDrvMemHandle handle);
aclError aclrtMapMem(void *virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags);
aclError aclrtUnmapMem(void *virPtr);
aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream);
aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream);
aclError aclrtProcessReport(int32_t timeout);
aclError aclrtLaunchCallback(aclrtCallback fn, void *userData, aclrtCallbackBlockType blockType, aclrtStream stream);
aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void *args);
"""

_MODELS = """
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, out aclmdlRI *modelRI);
aclError aclmdlRICaptureGetInfo(aclrtStream stream, out aclmdlRICaptureStatus *status, out aclmdlRI *modelRI);
aclError aclmdlRICaptureThreadExchangeMode(inout aclmdlRICaptureMode *mode);
aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream);
aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout);
aclError aclmdlRIDestroy(aclmdlRI modelRI);
"""

# These have no Python form.
_BINARIES = """
aclError aclrtBinaryLoadFromFile(const char *binPath, aclrtBinaryLoadOptions *options, out void **binHandle);
aclError aclrtBinaryUnLoad(void *binHandle);
aclError aclrtBinaryGetFunction(void *binHandle, const char *kernelName, out void **funcHandle);
aclError aclrtKernelArgsInit(void *funcHandle, out void **argsHandle);
aclError aclrtKernelArgsAppend(void *argsHandle, void *param, size_t paramSize, out void **paramHandle);
aclError aclrtKernelArgsFinalize(void *argsHandle);
aclError aclrtLaunchKernelWithConfig(void *funcHandle, uint32_t blockDim, aclrtStream stream, aclrtLaunchKernelCfg *cfg,
                                     void *argsHandle, void *reserve);
"""

_SINGLE_OPERATOR = """
aclopAttr *aclopCreateAttr();
void aclopDestroyAttr(const aclopAttr *attr);
aclError aclopSetAttrBool(aclopAttr *attr, const char *attrName, uint8_t attrValue);
aclError aclopSetAttrInt(aclopAttr *attr, const char *attrName, int64_t attrValue);
aclError aclopSetAttrFloat(aclopAttr *attr, const char *attrName, float attrValue);
aclError aclopSetAttrString(aclopAttr *attr, const char *attrName, const char *attrValue);
aclError aclopSetAttrListInt(aclopAttr *attr, const char *attrName, int numValues, const int64_t values[numValues]);
aclError aclopSetAttrListFloat(aclopAttr *attr, const char *attrName, int numValues, const float values[numValues]);
aclError aclopSetAttrDataType(aclopAttr *attr, const char *attrName, aclDataType attrValue);
aclError aclopSetAttrListBool(aclopAttr *attr, const char *attrName, int numValues, const uint8_t values[numValues]);
aclError aclopSetAttrListListInt(aclopAttr *attr, const char *attrName, int numLists, const int numValues[numLists],
                                 const int64_t *const values[numLists]);
aclError aclopSetModelDir(const char *modelDir);
aclError aclopExecuteV2(const char *opType, int numInputs, aclTensorDesc **inputDesc, aclDataBuffer **inputs,
    int numOutputs, aclTensorDesc **outputDesc, aclDataBuffer **outputs, aclopAttr *attr, aclrtStream stream);
"""

_COMPILER = """
aclError aclSetCompileopt(aclCompileOpt opt, const char *value);
aclError aclopCompileAndExecute(const char *opType, int numInputs, const aclTensorDesc *const *inputDesc,
    const aclDataBuffer *const *inputs, int numOutputs, const aclTensorDesc *const *outputDesc,
    aclDataBuffer *const *outputs, const aclopAttr *attr, aclopEngineType engineType, aclopCompileType compileFlag,
    const char *opPath, aclrtStream stream);
aclError aclopCompileAndExecuteV2(const char *opType, int numInputs, aclTensorDesc **inputDesc, aclDataBuffer **inputs,
    int numOutputs, aclTensorDesc **outputDesc, aclDataBuffer **outputs, aclopAttr *attr, aclopEngineType engineType,
    aclopCompileType compileFlag, const char *opPath, aclrtStream stream);
"""

_VIEW = """const int64_t viewDims[viewDimsNum], uint64_t viewDimsNum, aclDataType dataType,
    const int64_t stride[viewDimsNum?], int64_t offset, aclFormat format, const int64_t storageDims[storageDimsNum?],
    uint64_t storageDimsNum, void *tensorData"""

_SEQUENCES = {
    "IntArray": "const int64_t",
    "FloatArray": "const float",
    "BoolArray": "const bool",
    "TensorList": "const aclTensor *const",
    "ScalarList": "const aclScalar *const",
}

_META = (
    f"""
aclTensor *aclCreateTensor({_VIEW});
aclnnStatus aclInitTensor(aclTensor *tensor, {_VIEW});
aclnnStatus aclDestroyTensor(const aclTensor *tensor);
aclnnStatus aclGetViewShape(const aclTensor *tensor, out int64_t *viewDims[viewDimsNum], uint64_t *viewDimsNum);
aclnnStatus aclGetViewStrides(const aclTensor *tensor, out int64_t *strides[stridesNum], uint64_t *stridesNum);
aclnnStatus aclGetStorageShape(const aclTensor *tensor, out int64_t *storageDims[storageDimsNum],
                               uint64_t *storageDimsNum);
aclnnStatus aclGetViewOffset(const aclTensor *tensor, out int64_t *offset);
aclnnStatus aclGetDataType(const aclTensor *tensor, out aclDataType *dataType);
aclnnStatus aclGetFormat(const aclTensor *tensor, out aclFormat *format);
aclnnStatus aclGetRawTensorAddr(const aclTensor *tensor, out void **addr);
aclnnStatus aclSetRawTensorAddr(aclTensor *tensor, void *addr);
aclScalar *aclCreateScalar(void *value, aclDataType dataType);
aclnnStatus aclDestroyScalar(const aclScalar *scalar);
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);
"""
    + "".join(
        f"acl{kind} *aclCreate{kind}({item} value[size], uint64_t size);"
        f"aclnnStatus aclDestroy{kind}(const acl{kind} *value);"
        f"aclnnStatus aclGet{kind}Size(const acl{kind} *value, out uint64_t *size);"
        for kind, item in _SEQUENCES.items()
    )
    + "".join(
        f"aclnnStatus {prefix}Set{side}TensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, "
        "void *addr);"
        f"aclnnStatus {prefix}SetDynamic{side}TensorAddr(aclOpExecutor *executor, size_t irIndex, "
        "size_t relativeIndex, aclTensorList *tensors, void *addr);"
        for prefix in ("acl", "Acl")
        for side in ("", "Input", "Output")
    )
)

_FIXED = {
    "acl/acl_base.h": _BASE,
    "acl/acl.h": _START,
    "acl/acl_rt.h": _RUNTIME + _BINARIES,
    "acl/acl_mdl.h": _MODELS,
    "acl/acl_op.h": _SINGLE_OPERATOR,
    "acl/acl_op_compiler.h": _COMPILER,
    "aclnn/acl_meta.h": _META,
    "aclnn/aclnn_base.h": "aclnnStatus aclnnInit(const char *configPath); aclnnStatus aclnnFinalize();",
    "aclnnop/aclnn_trans_matmul_weight.h": "aclnnStatus aclnnCalculateMatmulWeightSizeV2("
    "const aclIntArray *tensorShape, aclDataType dataType, out uint64_t *weightTensorSize);",
    # Programs include it without calling the operator. A call does not compile, and the compiler names it.
    "aclnnop/aclnn_recurrent_gated_delta_rule.h": "",
}

_C_TYPES = {
    **dict.fromkeys((Passed.TENSOR, Passed.MASK, Passed.UNUSED, Passed.CONST_OUT), "const aclTensor *"),
    **dict.fromkeys((Passed.OUT, Passed.IN_PLACE), "aclTensor *"),
    **dict.fromkeys((Passed.LIST, Passed.CONST_OUT_LIST), "const aclTensorList *"),
    Passed.OUT_LIST: "aclTensorList *",
    Passed.SCALARS: "const aclScalarList *",
    Passed.BOOLS: "const aclBoolArray *",
    Passed.FLOATS: "const aclFloatArray *",
    Passed.INT8: "int8_t ",
    Passed.SCALAR: "const aclScalar *",
    Passed.AXES: "const aclIntArray *",
    Passed.DTYPE: "aclDataType ",
    Passed.TEXT: "char *",
    Passed.BOOL: "bool ",
    Passed.INT: "int ",
    Passed.INT64: "int64_t ",
    Passed.FLOAT: "float ",
    Passed.DOUBLE: "double ",
}


def _declared(entry: EntryPoint) -> list[Prototype]:
    return two_phases(entry.name, [_C_TYPES[each.passed] + each.name for each in entry.parameters])


def of_operators(names: Collection[str]) -> list[Prototype]:
    """Both phases of the built-in operators whose phase two is among `names`."""
    return [each for entry in BUILT_IN if entry.name in names for each in _declared(entry)]


def operator_headers() -> set[str]:
    return {header for entry in BUILT_IN for header in entry.headers}


def functions() -> dict[str, list[Prototype]]:
    """By header. An entry point may be in several."""
    by_header = {header: parse_all(text) for header, text in _FIXED.items()}
    for entry in (*BUILT_IN, *NOT_BUILT):
        declared = _declared(entry)
        for header in entry.headers:
            by_header.setdefault(f"aclnnop/{header}", []).extend(declared)
    return by_header
