// Sigmoid in float16, in place.
// Prints: 0.1192 0.5 0.8809
#include "aclnnop/aclnn_sigmoid.h"
#include "example.h"

int main() {
    Card card;
    DeviceTensor<aclFloat16> x(ACL_FLOAT16, {3}, {aclFloatToFloat16(-2), aclFloatToFloat16(0), aclFloatToFloat16(2)});

    uint64_t workspace_size;
    aclOpExecutor *executor;
    CHECK(aclnnSigmoidGetWorkspaceSize(x.tensor, x.tensor, &workspace_size, &executor));
    card.run(aclnnSigmoid, workspace_size, executor);
    for (aclFloat16 value : x.read()) std::printf("%.4g ", aclFloat16ToFloat(value));
    std::printf("\n");
}
