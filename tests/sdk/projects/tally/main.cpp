#include "../../../../examples/cpp/aclnn/example.h"
#include "aclnn_tally.h"

int main() {
    Card card;
    DeviceTensor<int32_t> all(ACL_INT32, {9}, {1, 2, 3, 4, 5, 0, 7, 8, 9});
    const auto view = [&](int64_t offset, int64_t count, int64_t stride = 1) {
        return aclCreateTensor(&count, 1, ACL_INT32, &stride, offset, ACL_FORMAT_ND, nullptr, 0, all.data);
    };
    aclTensor *parts[] = {view(0, 2), view(3, 1)}, *calls = view(7, 1), *total = view(8, 1), *strided = view(0, 2, 2);
    aclTensorList *list = aclCreateTensorList(parts, 2);
    aclIntArray *weights = aclCreateIntArray(nullptr, 0);
    char label[] = "x";
    uint64_t size;
    aclOpExecutor *executor;
    if (aclnnTallyGetWorkspaceSize(list, strided, weights, calls, label, nullptr, total, &size, &executor) != 161002) return 2;
    CHECK(aclnnTallyGetWorkspaceSize(list, nullptr, weights, calls, label, nullptr, total, &size, &executor));
    CHECK(aclSetAclOpExecutorRepeatable(executor));
    CHECK(aclSetDynamicInputTensorAddr(executor, 0, 1, list, all.data));
    card.run(aclnnTally, size, executor);
    all.print();
    aclDestroyAclOpExecutor(executor), aclDestroyTensorList(list), aclDestroyIntArray(weights);
    aclDestroyTensor(calls), aclDestroyTensor(total), aclDestroyTensor(strided);
}
