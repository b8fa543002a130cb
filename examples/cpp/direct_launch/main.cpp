//   uncann run main.cpp softsign.cpp
// Prints: 0 of 10007 wrong
#include <cmath>
#include <cstdio>
#include <vector>

#include "softsign_tiling.h"

constexpr uint32_t BLOCKS = 8, LENGTH = 10007;
constexpr size_t BYTES = LENGTH * sizeof(float);

#ifdef ASCENDC_CPU_DEBUG
#include "tikicpulib.h"
extern "C" __global__ __aicore__ void softsign(GM_ADDR x, GM_ADDR y, SoftsignTiling tiling);

static void run(const float *input, float *output, SoftsignTiling tiling) {
    auto *x = static_cast<uint8_t *>(AscendC::GmAlloc(BYTES)), *y = static_cast<uint8_t *>(AscendC::GmAlloc(BYTES));
    memcpy_s(x, BYTES, input, BYTES);
    ICPU_RUN_KF(softsign, BLOCKS, x, y, tiling);
    memcpy_s(output, BYTES, y, BYTES);
    AscendC::GmFree(x);
    AscendC::GmFree(y);
}
#else
#include "acl/acl.h"
#include "aclrtlaunch_softsign.h"

static void run(const float *input, float *output, SoftsignTiling tiling) {
    void *x, *y;
    aclrtStream stream;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtMalloc(&x, BYTES, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&y, BYTES, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, BYTES, input, BYTES, ACL_MEMCPY_HOST_TO_DEVICE);
    ACLRT_LAUNCH_KERNEL(softsign)(BLOCKS, stream, x, y, &tiling);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(output, BYTES, y, BYTES, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(x);
    aclrtFree(y);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
}
#endif

int main() {
    std::vector<float> x(LENGTH), y(LENGTH);
    for (uint32_t at = 0; at < LENGTH; ++at) x[at] = at / 16.0f - 300;
    run(x.data(), y.data(), {LENGTH, 512});
    int wrong = 0;
    for (uint32_t at = 0; at < LENGTH; ++at) wrong += y[at] != x[at] / (1 + std::fabs(x[at]));
    std::printf("%d of %u wrong\n", wrong, LENGTH);
    return wrong != 0;
}
