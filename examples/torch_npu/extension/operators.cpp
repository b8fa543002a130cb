// Two operators for the "npu" device: one launches a kernel directly, and one calls an installed project.
#include <torch/library.h>

#include "aclrtlaunch_softsign.h"
#include "op_plugin/utils/op_api_common_base.h"
#include "softsign_tiling.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

static at::Tensor softsign(const at::Tensor &given) {
    TORCH_CHECK(given.scalar_type() == at::kFloat, "softsign takes float32, not ", given.scalar_type());
    const at::Tensor x = given.contiguous(), y = at::empty_like(x);
    SoftsignTiling tiling{static_cast<uint32_t>(x.numel()), 256};
    const aclrtStream stream = c10_npu::getCurrentNPUStream().stream();
    ACLRT_LAUNCH_KERNEL(softsign)(4, stream, x.data_ptr(), y.data_ptr(), &tiling);
    return y;
}

static at::Tensor squared_error(const at::Tensor &x, const at::Tensor &target, double scale) {
    at::Tensor error = at::empty(x.sizes(), x.options());
    EXEC_NPU_CMD_EXT(aclnnSquaredError, x, target, scale, error);
    return error;
}

TORCH_LIBRARY(example, library) {
    library.def("softsign(Tensor x) -> Tensor");
    library.def("squared_error(Tensor x, Tensor target, float scale) -> Tensor");
}

TORCH_LIBRARY_IMPL(example, PrivateUse1, library) {
    library.impl("softsign", softsign);
    library.impl("squared_error", squared_error);
}
