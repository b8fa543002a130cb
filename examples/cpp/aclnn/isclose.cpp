// Within a tenth of the second operand, with NaN equal to NaN.
// Prints: 1 0 1 0
#include "aclnnop/aclnn_isclose.h"
#include "example.h"

int main() {
    Card card;
    const float nan = __builtin_nanf(""), infinity = __builtin_inff();
    DeviceTensor<float> a(ACL_FLOAT, {4}, {105, 120, nan, 1}), b(ACL_FLOAT, {4}, {100, 100, nan, infinity});
    DeviceTensor<uint8_t> out(ACL_BOOL, {4}, std::vector<uint8_t>(4));

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnIsCloseGetWorkspaceSize(a.tensor, b.tensor, 0.1, 0, true, out.tensor, &workspace_size, &executor));
    card.run(aclnnIsClose, workspace_size, executor);
    out.print();
}
