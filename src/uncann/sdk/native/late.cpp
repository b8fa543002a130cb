// Calls that come after the program's own Python has ended: from its last objects and from static destructors.
// All queued work has run by then, so what is left is to copy results out and to release things.
#include <stdio.h>
#include <string.h>

#include <initializer_list>

#include "acl/acl_base.h"
#include "services.h"

namespace uncann {
namespace {

constexpr size_t DEVICE = 1;  // the owner of what a reset destroys

int release_held(const void *, size_t key) {
    for (size_t at = 0; key != 0 && at < services.held_count; ++at) {
        Held &held = services.held[at];
        held.is_released |= held.key == key || held.owner == key;
    }
    return ACL_SUCCESS;
}

int release_at_line(const void *caller, const char *, int64_t, size_t key) { return release_held(caller, key); }
int reset(const void *caller) { return release_held(caller, DEVICE); }
int succeed(const void *) { return ACL_SUCCESS; }

// Null if the range is freed, or runs out of its allocation.
void *bytes_of(size_t address, size_t count) {
    for (size_t at = 0; at < services.held_count; ++at) {
        const Held &held = services.held[at];
        const size_t offset = address - held.key;
        if (offset < held.size) return count <= held.size - offset && !held.is_released ? held.bytes + offset : nullptr;
    }
    return reinterpret_cast<void *>(address);
}

int out_of_bounds() {
    fputs("uncann: error: a copy at exit uses memory that is freed or too short [out-of-bounds]\n", stderr);
    services.has_failed = 1;
    return ACL_ERROR_INVALID_PARAM;
}

int copy(const void *, size_t dst, size_t limit, size_t src, size_t count) {
    if (count == 0) return ACL_SUCCESS;
    void *target = bytes_of(dst, count), *source = bytes_of(src, count);
    if (count > limit || target == nullptr || source == nullptr) return out_of_bounds();
    memmove(target, source, count);
    return ACL_SUCCESS;
}

int fill(const void *, size_t dst, size_t limit, int32_t value, size_t count) {
    if (count == 0) return ACL_SUCCESS;
    void *target = bytes_of(dst, count);
    if (count > limit || target == nullptr) return out_of_bounds();
    memset(target, value, count);
    return ACL_SUCCESS;
}

}  // namespace

// Each of these may be called with more arguments than it takes.
void *late_target(const char *prototype) {
    const char *end = strchr(prototype, '('), *name = end;
    while (name > prototype && name[-1] != ' ' && name[-1] != '*') --name;
    const auto has = [&](std::initializer_list<const char *> parts) {
        for (const char *part : parts) {
            if (const char *found = strstr(name, part); found != nullptr && found < end) return true;
        }
        return false;
    };
    if (has({"uncann_release"})) return reinterpret_cast<void *>(release_at_line);
    if (has({"Free", "Destroy", "ReleaseMemAddress"})) return reinterpret_cast<void *>(release_held);
    if (has({"ResetDevice", "aclFinalize"})) return reinterpret_cast<void *>(reset);
    if (has({"aclrtMemcpy(", "aclrtMemcpyAsync("})) return reinterpret_cast<void *>(copy);
    if (has({"aclrtMemset(", "aclrtMemsetAsync("})) return reinterpret_cast<void *>(fill);
    if (has({"Synchronize", "Finalize", "SetDevice(", "SetCurrentContext", "RecordEvent", "WaitEvent",
             "UnmapMem", "UnSubscribe"})) {
        return reinterpret_cast<void *>(succeed);
    }
    if (!has({"Get", "Query"})) {  // a question that goes unanswered loses nothing
        fprintf(stderr, "uncann: error: %.*s is called after the program's Python has ended; call it from an atexit "
                "hook, or earlier [unsupported]\n", int(end - name), name);
        services.has_failed = 1;
    }
    return nullptr;
}

void report_late_leaks() {
    for (size_t first = 0, next; first < services.held_count; first = next) {
        const char *leak = services.held[first].leak;
        size_t released = 0;
        for (next = first; next < services.held_count && services.held[next].leak == leak; ++next) {
            released += services.held[next].is_released;
        }
        if (leak == nullptr || released == next - first) continue;
        fprintf(stderr, "%s\n", leak);
        if (released != 0) fprintf(stderr, "uncann: note: %zu of those were released at exit [leak]\n", released);
        services.has_failed |= services.is_strict;
    }
    services.held_count = 0;
}

}  // namespace uncann
