// How a C function reaches the Python function behind it. Internal.
#ifndef UNCANN_BRIDGE_H
#define UNCANN_BRIDGE_H

#ifdef __cplusplus

#define UNCANN_EXPORT __attribute__((visibility("default")))
#define UNCANN_CALLER __builtin_return_address(0)

namespace uncann {

struct Entry {
    const char *prototype;
    void *target;  // found on the first call
};

// Between these two the thread may call the target, which is null if the runtime cannot be reached.
extern "C" UNCANN_EXPORT void *uncann_enter(Entry *entry);
extern "C" UNCANN_EXPORT void uncann_leave();

template <typename Result, typename... Arguments>
Result forward(Entry &entry, long failure, const void *caller, Arguments... arguments) {
    struct Visit {
        void *target;
        ~Visit() { uncann_leave(); }
    } visit = {uncann_enter(&entry)};
    if (visit.target == nullptr) return (Result)failure;
    return reinterpret_cast<Result (*)(const void *, Arguments...)>(visit.target)(caller, arguments...);
}

}  // namespace uncann

#endif
#endif
