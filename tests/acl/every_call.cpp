// Makes the calls in calls.h, which the test writes, and prints each output's bytes.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "acl/acl.h"
#include "aclnnop/aclnn_ops_math.h"

struct Tensor {
    aclTensor *handle;
    void *memory;
    size_t size;
    operator aclTensor *() const { return handle; }
};

void check(int status) {
    if (status != 0) std::fprintf(stderr, "%s\n", aclGetRecentErrMsg()), std::exit(1);
}

Tensor tensor(std::initializer_list<int64_t> shape, int type, std::initializer_list<uint8_t> bytes) {
    void *memory;
    check(aclrtMalloc(&memory, bytes.size(), ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpy(memory, bytes.size(), bytes.begin(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    const int64_t *lengths = shape.begin();
    return {aclCreateTensor(lengths, shape.size(), aclDataType(type), nullptr, 0, ACL_FORMAT_ND, lengths, shape.size(), memory),
            memory, bytes.size()};
}
aclScalar *scalar(int32_t value) { return aclCreateScalar(&value, ACL_INT32); }
aclIntArray *axes(std::initializer_list<int64_t> values) { return aclCreateIntArray(values.begin(), values.size()); }
aclTensorList *list(std::initializer_list<aclTensor *> members) { return aclCreateTensorList(members.begin(), members.size()); }
aclScalarList *scalars(std::initializer_list<aclScalar *> members) { return aclCreateScalarList(members.begin(), members.size()); }
aclBoolArray *mask(std::initializer_list<bool> values) { return aclCreateBoolArray(values.begin(), values.size()); }

void print(const Tensor &out) {
    uint8_t bytes[256];
    check(aclrtSynchronizeDevice());
    check(aclrtMemcpy(bytes, sizeof bytes, out.memory, out.size, ACL_MEMCPY_DEVICE_TO_HOST));
    for (size_t at = 0; at < out.size; ++at) std::printf("%02x", bytes[at]);
    std::printf("\n");
}

#define CALL(Name, output, ...)                                              \
    {                                                                        \
        const Tensor out = output;                                           \
        check(aclnn##Name##GetWorkspaceSize(__VA_ARGS__, &size, &executor)); \
        check(aclnn##Name(workspace, size, executor, nullptr));              \
        print(out);                                                          \
    }

int main() {
    check(aclrtSetDevice(0));
    void *workspace;
    uint64_t size;
    aclOpExecutor *executor;
    check(aclrtMalloc(&workspace, 4096, ACL_MEM_MALLOC_HUGE_FIRST));
#include "calls.h"
}
