//   uncann run --op . main.cpp
// Prints: 0.5 2 4.5 0 50
#include "../aclnn/example.h"
#include "aclnn_squared_error.h"

int main() {
    Card card;
    DeviceTensor<float> x(ACL_FLOAT, {5}, {1, 2, 3, 4, 5}), target(ACL_FLOAT, {5}, {0, 4, 0, 4, -5});
    DeviceTensor<float> error(ACL_FLOAT, {5}, std::vector<float>(5));

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnSquaredErrorGetWorkspaceSize(x.tensor, target.tensor, 0.5, error.tensor, &workspace_size, &executor));
    card.run(aclnnSquaredError, workspace_size, executor);
    error.print();
}
