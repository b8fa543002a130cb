// A column of bases against a row of exponents. int8 with uint8 gives int16.
// Prints: 1 -3 -243 1 7 16807
#include "aclnnop/aclnn_pow2.h"
#include "example.h"

int main() {
    Card card;
    DeviceTensor<int8_t> base(ACL_INT8, {2, 1}, {-3, 7});
    DeviceTensor<uint8_t> exponent(ACL_UINT8, {3}, {0, 1, 5});
    DeviceTensor<int16_t> out(ACL_INT16, {2, 3}, std::vector<int16_t>(6));

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnPow2GetWorkspaceSize(base.tensor, exponent.tensor, out.tensor, &workspace_size, &executor));
    card.run(aclnnPow2, workspace_size, executor);
    out.print();
}
