// Pages of host memory that a queued copy still has. uncann/acl/guards.py chooses them and makes the finding.
#include <string.h>
#include <sys/mman.h>

#include "services.h"

namespace uncann {
namespace {

struct Guard {
    char *start;  // null if the slot is free
    size_t size;
    bool is_touched;
    int depth;
    void *frames[MAX_FRAMES];
};

constexpr int SLOTS = 4096;
Guard guards[SLOTS];

}  // namespace

int protect(void *start, size_t size, bool may_read) {
    watch_signal(SIGSEGV);
    for (int slot = 0; slot < SLOTS; ++slot) {
        Guard &guard = guards[slot];
        if (guard.start != nullptr) continue;
        guard.size = size, guard.is_touched = false, guard.depth = 0;
        __atomic_store_n(&guard.start, static_cast<char *>(start), __ATOMIC_RELEASE);
        mprotect(start, size, may_read ? PROT_READ : PROT_NONE);
        return slot;
    }
    return -1;
}

int release(int slot, void **frames) {
    Guard &guard = guards[slot];
    mprotect(guard.start, guard.size, PROT_READ | PROT_WRITE);
    __atomic_store_n(&guard.start, nullptr, __ATOMIC_RELEASE);
    memcpy(frames, guard.frames, sizeof guard.frames);
    return guard.depth;
}

bool allow_protected(void *address, void *context) {
    for (Guard &guard : guards) {
        char *start = __atomic_load_n(&guard.start, __ATOMIC_ACQUIRE);
        if (start == nullptr || address < start || address >= start + guard.size) continue;
        if (!__atomic_exchange_n(&guard.is_touched, true, __ATOMIC_ACQ_REL)) {
            guard.depth = interrupted_frames(context, guard.frames);
        }
        return mprotect(start, guard.size, PROT_READ | PROT_WRITE) == 0;
    }
    return false;
}

}  // namespace uncann
