/* The profiler's types, which torch_npu's headers name. It is not modelled, so no call is declared. */
#ifndef UNCANN_ACL_PROF_H
#define UNCANN_ACL_PROF_H

#include "acl_base.h"

#define ACL_PROF_ACL_API 0x0001ULL
#define ACL_PROF_TASK_TIME 0x0002ULL
#define ACL_PROF_AICORE_METRICS 0x0004ULL
#define ACL_PROF_AICPU 0x0008ULL
#define ACL_PROF_HCCL_TRACE 0x0020ULL
#define ACL_PROF_RUNTIME_API 0x0100ULL
#define ACL_PROF_TASK_TIME_L0 0x0800ULL

typedef struct aclprofConfig aclprofConfig;
typedef struct aclprofStepInfo aclprofStepInfo;
typedef struct aclprofAicoreEvents aclprofAicoreEvents;
UNCANN_NAMED_ENUM(aclprofAicoreMetrics)
UNCANN_NAMED_ENUM(aclprofConfigType)
UNCANN_NAMED_ENUM(aclprofStepTag)

#endif
