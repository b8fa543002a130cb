/* The types of communication between cards, which torch_npu's headers name. It is not modelled, so no call is declared. */
#ifndef UNCANN_HCCL_TYPES_H
#define UNCANN_HCCL_TYPES_H

#include "../acl/acl_base.h"

typedef void *HcclComm;
typedef enum HcclResult { HCCL_SUCCESS = 0, HCCL_E_NOT_SUPPORT = 5 } HcclResult;
typedef struct HcclRootInfoDef {
    char internal[4108];
} HcclRootInfo;
typedef struct HcclCommConfigDef HcclCommConfig;
typedef union HcclConfigValue HcclConfigValue;
UNCANN_NAMED_ENUM(HcclDataType)
UNCANN_NAMED_ENUM(HcclReduceOp)
UNCANN_NAMED_ENUM(HcclConfig)
UNCANN_NAMED_ENUM(HcclCommConfigCapability)

#endif
