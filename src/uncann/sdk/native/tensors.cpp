// The allocator that torch_npu is given; see uncann/npu/tensors.py.
#include <stddef.h>

#include <new>

#include "uncann/bridge.h"

extern "C" UNCANN_EXPORT void *uncann_new_tensor(size_t size, int device, void *stream) {
    static uncann::Repeated entry = {{"void *uncann_new_tensor(size_t size, int device, void *stream)", nullptr}};
    if (size == 0) return nullptr;
    void *address = uncann::forward<void *>(entry, 0, UNCANN_CALLER, size, device, stream);
    if (address == nullptr) throw std::bad_alloc();  // torch_npu does not look at the result
    return address;
}

extern "C" UNCANN_EXPORT void uncann_release_tensor(void *address, size_t, int, void *) {
    static uncann::Repeated entry = {{"int uncann_FreeTensor(void *address)", nullptr}};
    uncann::forward<int>(entry, 0, UNCANN_CALLER, address);
}
