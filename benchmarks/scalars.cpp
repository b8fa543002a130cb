// Prints the seconds that a million GetValue and SetValue pairs take, in UB and then in global memory.
#include <chrono>
#include <cstdio>

#include "acl/acl.h"
#include "kernel_operator.h"

constexpr int PAIRS = 1000000, TILE = 10000;

__global__ __aicore__ void in_unified_buffer(GM_ADDR, GM_ADDR) {
    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECCALC> space;
    pipe.InitBuffer(space, TILE * sizeof(float));
    AscendC::LocalTensor<float> tile = space.Get<float>();
    AscendC::Duplicate(tile, 0.0f, TILE);
    for (int at = 0; at < PAIRS; ++at) tile.SetValue(at % TILE, tile.GetValue((at + 1) % TILE) + 1);
}

__global__ __aicore__ void in_global_memory(GM_ADDR from, GM_ADDR to) {
    AscendC::GlobalTensor<float> x, y;
    x.SetGlobalBuffer((__gm__ float *)from, PAIRS);
    y.SetGlobalBuffer((__gm__ float *)to, PAIRS);
    for (int at = 0; at < PAIRS; ++at) y.SetValue(at, x.GetValue(at) + 1);
}

template <typename Launch>
void print_time(Launch launch) {
    const auto start = std::chrono::steady_clock::now();
    launch();
    aclrtSynchronizeDevice();
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

int main() {
    aclrtSetDevice(0);
    const size_t bytes = PAIRS * sizeof(float);
    uint8_t *x, *y;
    aclrtMalloc((void **)&x, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void **)&y, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(x, bytes, 0, bytes);
    print_time([&] { in_unified_buffer<<<1, nullptr, nullptr>>>(x, y); });
    print_time([&] { in_global_memory<<<1, nullptr, nullptr>>>(x, y); });
    return aclrtFree(x) + aclrtFree(y);
}
