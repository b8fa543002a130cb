// The steps that every aclnn program takes, so that each example shows only its operator.
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

#define CHECK(call)                                                                          \
    do {                                                                                     \
        if (int status = (call)) {                                                           \
            const char *why = aclGetRecentErrMsg();                                          \
            std::fprintf(stderr, "%s returned %d: %s\n", #call, status, why ? why : "");     \
            std::exit(1);                                                                    \
        }                                                                                    \
    } while (0)

// Device 0 and a stream on it.
struct Card {
    aclrtStream stream;

    Card() {
        CHECK(aclInit(nullptr));
        CHECK(aclrtSetDevice(0));
        CHECK(aclrtCreateStream(&stream));
    }
    Card(const Card &) = delete;
    ~Card() {
        aclrtDestroyStream(stream);
        aclrtResetDevice(0);
        aclFinalize();
    }

    // Phase two. The workspace must stay until the stream has finished with it.
    template <typename PhaseTwo>
    void run(PhaseTwo launch, uint64_t workspace_size, aclOpExecutor *executor) {
        void *workspace = nullptr;
        if (workspace_size > 0) CHECK(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
        CHECK(launch(workspace, workspace_size, executor, stream));
        CHECK(aclrtSynchronizeStream(stream));
        if (workspace != nullptr) CHECK(aclrtFree(workspace));
    }
};

// A contiguous tensor in device memory of its own.
template <typename T>
struct DeviceTensor {
    size_t count;
    void *data;
    aclTensor *tensor;

    DeviceTensor(aclDataType type, const std::vector<int64_t> &shape, const std::vector<T> &values)
        : count(values.size()) {
        const size_t bytes = count * sizeof(T);
        CHECK(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
        CHECK(aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
        tensor = aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND, shape.data(),
                                 shape.size(), data);
    }
    DeviceTensor(const DeviceTensor &) = delete;
    ~DeviceTensor() {
        aclDestroyTensor(tensor);
        aclrtFree(data);
    }

    std::vector<T> read() const {
        std::vector<T> values(count);
        CHECK(aclrtMemcpy(values.data(), count * sizeof(T), data, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }

    void print() const {
        for (T value : read()) std::printf("%g ", static_cast<double>(value));
        std::printf("\n");
    }
};

#endif
