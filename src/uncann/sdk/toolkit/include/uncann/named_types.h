/* Part of acl_base.h: what torch_npu's headers name and uncann does not model, with only the members that they use. */
#ifndef UNCANN_NAMED_TYPES_H
#define UNCANN_NAMED_TYPES_H

/* The tag is part of the names that libtorch_npu.so exports. */
#define UNCANN_NAMED_ENUM(name) typedef enum name { uncann_no_##name = 0x7FFFFFFF } name;

UNCANN_NAMED_ENUM(aclCANNPackageName)
UNCANN_NAMED_ENUM(aclCannAttr)
UNCANN_NAMED_ENUM(aclOpCompileFlag)
UNCANN_NAMED_ENUM(aclrtCmoType)
UNCANN_NAMED_ENUM(aclrtDevAttr)
UNCANN_NAMED_ENUM(aclrtHostRegisterType)
UNCANN_NAMED_ENUM(aclrtStreamAttr)
typedef enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL = 0 } aclrtLastErrLevel;

typedef void *aclrtTaskGrp;
typedef struct aclCANNPackageVersion aclCANNPackageVersion;
typedef struct aclGraphDumpOption aclGraphDumpOption;
typedef struct aclrtMallocConfig aclrtMallocConfig;
typedef struct aclrtMemcpyBatchAttr aclrtMemcpyBatchAttr;
typedef struct aclrtUtilizationInfo aclrtUtilizationInfo;
typedef struct aclskOptions aclskOptions;
typedef union aclrtStreamAttrValue aclrtStreamAttrValue;

#define MAX_MEM_UCE_INFO_ARRAY_SIZE 128
typedef struct aclrtMemUceInfo {
    void *addr;
    size_t len;
    size_t reserved[14];
} aclrtMemUceInfo;

typedef struct aclrtPtrAttributes {
    aclrtMemLocation location;
    uint32_t pageSize;
    uint32_t rsv[4];
} aclrtPtrAttributes;

aclError aclSetTensorConst(aclTensorDesc *desc, void *dataBuffer, size_t length);
aclError aclSetTensorShapeRange(aclTensorDesc *desc, size_t dimsCount, int64_t dimsRange[][2]);

#endif
