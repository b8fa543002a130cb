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

struct Visit {
    void *target;
    ~Visit() { uncann_leave(); }
};

template <typename Result, typename... Arguments>
Result forward(Entry &entry, long failure, const void *caller, Arguments... arguments) {
    Visit visit = {uncann_enter(&entry)};
    if (visit.target == nullptr) return (Result)failure;
    return reinterpret_cast<Result (*)(const void *, Arguments...)>(visit.target)(caller, arguments...);
}

// A call that may have a shortcut past Python; see launcher/shortcuts.c.
struct Repeated {
    Entry entry;
    void *shortcut;
    bool has_asked;
};

struct Attempt {
    const void *caller;
    const unsigned long *words;
    unsigned long result;
    void *lesson;
};

extern "C" UNCANN_EXPORT bool uncann_attempt(Repeated *entry, Attempt *attempt);
extern "C" UNCANN_EXPORT void uncann_learn(Repeated *entry, Attempt *attempt);

template <typename T>
inline __attribute__((always_inline)) unsigned long word_of(T argument) {
    unsigned long word = 0;
    __builtin_memcpy(&word, &argument, sizeof argument);
    return word;
}

template <typename Result, typename... Arguments>
Result forward(Repeated &entry, long failure, const void *caller, Arguments... arguments) {
    Visit visit = {uncann_enter(&entry.entry)};
    if (visit.target == nullptr) return (Result)failure;
    const unsigned long words[] = {word_of(arguments)..., 0};
    Attempt attempt = {caller, words, 0, nullptr};
    if (uncann_attempt(&entry, &attempt)) return (Result)attempt.result;
    const Result result = reinterpret_cast<Result (*)(const void *, Arguments...)>(visit.target)(caller, arguments...);
    attempt.result = word_of(result);
    if (attempt.lesson != nullptr) uncann_learn(&entry, &attempt);
    return result;
}

}  // namespace uncann

#endif
#endif
