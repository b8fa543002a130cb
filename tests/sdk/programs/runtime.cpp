// Virtual memory, callbacks and captures, and calls that come again. A comment gives the finding that its line must get.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cmath>
#include <thread>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_cat.h"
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

// From here on, every call is made several times at one place, so that the later ones take the shortcuts.

static int add_in_place(Call &call, int64_t count, void *target, void *source, float alpha) {
    aclTensor *y = floats(count, target), *x = floats(count, source);
    aclScalar *factor = aclCreateScalar(&alpha, ACL_FLOAT);
    int status = aclnnInplaceAddGetWorkspaceSize(y, x, factor, &call.size, &call.executor);
    if (status == 0) status = aclnnInplaceAdd(call.space.data, call.size, call.executor, call.card.stream);
    aclDestroyTensor(y), aclDestroyTensor(x), aclDestroyScalar(factor);
    return status;
}

SCENARIO(a_repeated_call_follows_its_values_shapes_and_addresses) {
    Call call;
    float *x = static_cast<float *>(call.x.data), *y = static_cast<float *>(call.y.data);
    for (int round = 0; round < 3; ++round) {
        for (float alpha : {1, 10}) CHECK(add_in_place(call, 1, x, y, alpha));
        CHECK(add_in_place(call, 2, x, y, 1));
        CHECK(add_in_place(call, 1, x + 3, y, 1));
    }
    CHECK(call.wait());
    EXPECT(call.x.read() == (std::vector<float>{324, 27, 0, 27}));
}

SCENARIO(a_repeated_call_follows_the_members_of_a_list) {
    Call call;
    DeviceTensor<float> out(ACL_FLOAT, {4}, {1, 1, 1, 1});
    for (int round = 0; round < 6; ++round) {
        const int64_t count = 1 + round % 2;
        const aclTensor *members[] = {floats(count, call.x.data), floats(4 - count, call.y.data)};
        aclTensorList *list = aclCreateTensorList(members, 2);
        CHECK(aclnnCatGetWorkspaceSize(list, 0, out.tensor, &call.size, &call.executor));
        call.card.run(aclnnCat, call.size, call.executor);
        CHECK(aclDestroyTensorList(list));
        EXPECT(out.read() == (std::vector<float>{0, count == 1 ? 9.0f : 0, 9, 9}));
    }
}

SCENARIO(a_repeated_call_follows_the_chip) {
    Call call;
    DeviceTensor<uint16_t> x(ACL_BF16, {1}, {0});
    for (int round = 0; round < 6; ++round) {
        setenv("UNCANN_SOC", round % 3 == 2 ? "Ascend310P3" : "Ascend910B3", 1);
        const int status = aclnnSigmoidGetWorkspaceSize(x.tensor, x.tensor, &call.size, &call.executor);
        EXPECT((status != 0) == (round % 3 == 2));
        CHECK(aclDestroyAclOpExecutor(call.executor));
    }
    EXPECT(aclnnSigmoidGetWorkspaceSize(x.tensor, x.tensor, nullptr, &call.executor) == ACLNN_ERR_PARAM_NULLPTR);
}

SCENARIO(a_repeated_call_keeps_the_floating_point_environment) {
    Call call;
    for (int mode : {FE_TONEAREST, FE_TONEAREST, FE_UPWARD}) {
        std::fesetround(mode), std::feclearexcept(FE_ALL_EXCEPT), std::feraiseexcept(FE_UNDERFLOW);
        CHECK(add_in_place(call, 4, call.y.data, call.y.data, 1e-30f) || call.wait());
        EXPECT(std::fegetround() == mode && std::fetestexcept(FE_ALL_EXCEPT) == FE_UNDERFLOW);
    }
    EXPECT(call.y.read()[0] == 9);
}

static void repeat_around(void (*change)(void *data, aclTensor *tensor)) {
    Call call;
    void *data;
    CHECK(aclrtMalloc(&data, 16, ACL_MEM_MALLOC_HUGE_FIRST) || aclrtMemset(data, 16, 0, 16));
    for (int round = 0; round < 4; ++round) {
        aclTensor *x = floats(4, data);
        call.plan(x);
        if (round == 3) change(data, x);
        aclnnSigmoid(call.space.data, call.size, call.executor, call.card.stream), call.wait();  // the launch
        if (round < 3) aclDestroyTensor(x);
    }
}

SCENARIO(repeated_after_a_free) {
    repeat_around([](void *data, aclTensor *) { aclrtFree(data); });
}

SCENARIO(repeated_after_its_tensor_is_destroyed) {
    repeat_around([](void *, aclTensor *tensor) { aclDestroyTensor(tensor); });
}

SCENARIO(repeated_after_its_memory_loses_its_values) {
    repeat_around([](void *data, aclTensor *) {
        void *fresh;
        aclrtMalloc(&fresh, 16, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMemcpy(data, 16, fresh, 16, ACL_MEMCPY_DEFAULT);
    });
}

SCENARIO(repeated_while_another_stream_writes) {
    repeat_around([](void *data, aclTensor *) { aclrtMemsetAsync(data, 16, 0, 16, nullptr); });
}

SCENARIO(a_repeated_descriptor_leaks) {
    int64_t items[] = {1, 2};
    for (int round = 0; round < 3; ++round) aclDestroyIntArray(aclCreateIntArray(items, 2));
    aclCreateIntArray(items, 2);  // warning leak
}
