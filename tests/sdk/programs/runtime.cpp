// Virtual memory, callbacks and captures, and calls that come again. A comment gives the finding that its line must get.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "aclnnop/aclnn_add.h"
#include "kernels.h"

constexpr size_t PAGE = 2 << 20;

__global__ __aicore__ void increase(float *y, int count, float by) {
    for (int at = 0; at < count; ++at) y[at] += by;
}

static float read(const void *address) {
    float value;
    CHECK(aclrtSynchronizeDevice());
    CHECK(aclrtMemcpy(&value, 4, address, 4, ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
}

struct Range {
    char *base;
    aclrtDrvMemHandle handles[2];
    Range() {
        aclrtPhysicalMemProp prop = {};
        prop.memAttr = ACL_HBM_MEM_HUGE, prop.location.type = ACL_MEM_LOCATION_TYPE_DEVICE;
        size_t granularity;
        CHECK(aclrtMemGetAllocationGranularity(&prop, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &granularity));
        CHECK(aclrtReserveMemAddress(reinterpret_cast<void **>(&base), size_t(64) << 30, 0, nullptr, 1));
        for (auto &each : handles) CHECK(aclrtMallocPhysical(&each, granularity, &prop, 0));
    }
    ~Range() {
        for (auto each : handles) CHECK(aclrtFreePhysical(each));
        CHECK(aclrtReleaseMemAddress(base));
    }
    void map(int page, int handle) { CHECK(aclrtMapMem(base + page * PAGE, PAGE, 0, handles[handle], 0)); }
    void unmap(int page) { CHECK(aclrtUnmapMem(base + page * PAGE)); }
};

SCENARIO(a_kernel_spans_mappings_that_then_move) {
    Card card;
    Range range;
    float *edge = reinterpret_cast<float *>(range.base + PAGE);
    range.map(0, 0);
    CHECK(aclrtMemset(edge - 2, 8, 0, 8));
    increase<<<1, nullptr, card.stream>>>(edge - 2, 2, 1.0f);
    range.map(1, 1);
    CHECK(aclrtMemsetAsync(edge, 8, 0, 8, card.stream));
    increase<<<1, nullptr, card.stream>>>(edge - 2, 4, 2.0f);
    EXPECT(read(edge - 1) == 3);
    range.unmap(1), range.map(5, 1);
    EXPECT(read(edge - 1) == 3 && read(range.base + 5 * PAGE) == 2);
    range.unmap(0), range.unmap(5);
}

SCENARIO(a_kernel_gets_an_address_with_no_memory) {
    Card card;
    Range range;
    increase<<<1, nullptr, card.stream>>>((float *)range.base, 1, 1.0f);  // error use-after-free
}

struct Staged {
    Call call;
    float *host;
    Staged() { CHECK(aclrtMallocHost(reinterpret_cast<void **>(&host), 16)); }
    ~Staged() { aclrtFreeHost(host); }
    static void add_ten(void *staged) { static_cast<Staged *>(staged)->host[0] += 10; }
    template <typename Launch>
    void around(Launch launch) {
        CHECK(aclrtMemcpyAsync(host, 16, call.y.data, 16, ACL_MEMCPY_DEVICE_TO_HOST, call.card.stream));
        CHECK(launch());
        CHECK(aclrtMemcpyAsync(call.y.data, 16, host, 16, ACL_MEMCPY_HOST_TO_DEVICE, call.card.stream));
        increase<<<1, nullptr, call.card.stream>>>(static_cast<float *>(call.y.data), 1, 100.0f);
    }
};

SCENARIO(callbacks_of_both_kinds) {
    Staged staged;
    aclrtStream stream = staged.call.card.stream;
    staged.around([&] { return aclrtLaunchHostFunc(stream, Staged::add_ten, &staged); });
    bool is_over = false;
    std::thread thread([&] {
        while (!__atomic_load_n(&is_over, __ATOMIC_ACQUIRE)) aclrtProcessReport(-1);
    });
    CHECK(aclrtSubscribeReport(thread.native_handle(), stream));
    staged.around([&] { return aclrtLaunchCallback(Staged::add_ten, &staged, ACL_CALLBACK_BLOCK, stream); });
    EXPECT(read(staged.call.y.data) == 229);
    if (fork() == 0) _exit(0);
    wait(nullptr);
    __atomic_store_n(&is_over, true, __ATOMIC_RELEASE);
    CHECK(aclrtUnSubscribeReport(thread.native_handle(), stream));
    thread.join();
}

SCENARIO(the_subscribed_thread_waits_for_its_callback) {
    Staged staged;
    CHECK(aclrtSubscribeReport(pthread_self(), staged.call.card.stream));
    CHECK(aclrtLaunchCallback(Staged::add_ten, &staged, ACL_CALLBACK_BLOCK, staged.call.card.stream));
    EXPECT(aclrtSynchronizeStream(staged.call.card.stream) != 0);  // error deadlock
}

SCENARIO(a_capture_with_a_kernel_and_a_callback) {
    Staged staged;
    aclrtStream stream = staged.call.card.stream;
    aclmdlRI model;
    aclmdlRICaptureStatus state;
    aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
    CHECK(aclmdlRICaptureThreadExchangeMode(&mode));
    EXPECT(mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    CHECK(aclmdlRICaptureThreadExchangeMode(&mode));
    EXPECT(mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
    CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    staged.around([&] { return aclrtLaunchHostFunc(stream, Staged::add_ten, &staged); });
    CHECK(aclmdlRICaptureGetInfo(stream, &state, &model));
    EXPECT(state == ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    CHECK(aclmdlRICaptureEnd(stream, &model));
    EXPECT(read(staged.call.y.data) == 9);
    CHECK(aclmdlRIExecuteAsync(model, stream));
    CHECK(aclmdlRIExecuteAsync(model, stream));
    EXPECT(read(staged.call.y.data) == 229);
    CHECK(aclmdlRIDestroy(model));
}
