"""An aclnn program in Python: the same calls, in the same order, as on a card."""

import numpy as np

from uncann import acl


def check(status):
    if status != acl.ACL_SUCCESS:
        raise SystemExit(acl.aclGetRecentErrMsg())


def to_device(array):
    address, status = acl.aclrtMalloc(array.nbytes, acl.ACL_MEM_MALLOC_HUGE_FIRST)
    check(status)
    check(acl.aclrtMemcpy(address, array.nbytes, array, array.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE))
    return address, acl.aclCreateTensor(array.shape, acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, array.shape, address)


check(acl.aclInit(None))
check(acl.aclrtSetDevice(0))
stream, status = acl.aclrtCreateStream()
check(status)

result = np.zeros(4, np.float32)
arrays = np.float32([-2, 0, 0, 3]), np.float32([9, 0.25, 0.5, 9]), result
addresses, tensors = zip(*map(to_device, arrays), strict=True)

size, executor, status = acl.aclnnHeavisideGetWorkspaceSize(*tensors)
check(status)
workspace, status = acl.aclrtMalloc(size, acl.ACL_MEM_MALLOC_HUGE_FIRST)
check(status)
check(acl.aclnnHeaviside(workspace, size, executor, stream))
check(acl.aclrtSynchronizeStream(stream))

check(acl.aclrtMemcpy(result, result.nbytes, addresses[-1], result.nbytes, acl.ACL_MEMCPY_DEVICE_TO_HOST))
print(result.tolist())

for tensor in tensors:
    check(acl.aclDestroyTensor(tensor))
for address in (*addresses, workspace):
    check(acl.aclrtFree(address))
check(acl.aclrtDestroyStream(stream))
check(acl.aclrtResetDevice(0))
check(acl.aclFinalize())
