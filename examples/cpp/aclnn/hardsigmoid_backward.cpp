// The gradient passes, divided by 6, only between -3 and 3.
// Prints: 0 2 3 0
#include "aclnnop/aclnn_hardsigmoid_backward.h"
#include "example.h"

int main() {
    Card card;
    DeviceTensor<float> gradient(ACL_FLOAT, {4}, {6, 12, 18, 24}), x(ACL_FLOAT, {4}, {-3, -2.5, 2.5, 3});
    DeviceTensor<float> out(ACL_FLOAT, {4}, std::vector<float>(4));

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnHardsigmoidBackwardGetWorkspaceSize(gradient.tensor, x.tensor, out.tensor, &workspace_size, &executor));
    card.run(aclnnHardsigmoidBackward, workspace_size, executor);
    out.print();
}
