// A step function, with one row of values for the zeros of both rows.
// Prints: 0 0.25 1 0.5 1 0
#include "aclnnop/aclnn_heaviside.h"
#include "example.h"

int main() {
    Card card;
    DeviceTensor<float> input(ACL_FLOAT, {2, 3}, {-4, 0, 4, 0, 2, -2}), values(ACL_FLOAT, {3}, {0.5, 0.25, 0.125});
    DeviceTensor<float> out(ACL_FLOAT, {2, 3}, std::vector<float>(6));

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnHeavisideGetWorkspaceSize(input.tensor, values.tensor, out.tensor, &workspace_size, &executor));
    card.run(aclnnHeaviside, workspace_size, executor);
    out.print();
}
