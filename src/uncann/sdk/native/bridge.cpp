// Finds or starts Python, and ends the process with status 1 after an error.
// Python is reached through dlsym alone, so building this needs none of its headers.
#include "uncann/bridge.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "acl/acl_base.h"
#include "environment.h"
#include "interpreter.h"  // generated: PROTOCOL, LIBPYTHON, EXECUTABLE and BOOTSTRAP
#include "services.h"
#include "uncann/rounding.h"

// Python's heap looks like a leak to LeakSanitizer, which cannot see into its arenas.
extern "C" void __lsan_disable() __attribute__((weak));
extern "C" void __lsan_enable() __attribute__((weak));

namespace uncann {

Services services = {
    PROTOCOL, 0, [] { fflush(stdout); }, [](size_t count) { return new int64_t[count]; }, protect, release,
    let_forks_pass,
};

namespace {

void *python = RTLD_DEFAULT;
pthread_once_t started = PTHREAD_ONCE_INIT;
// Calls share it and a fork takes it alone, so that no child inherits a Python that is half way through one.
pthread_rwlock_t forking = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
bool is_running;
pid_t first_process, this_process;

// One that was on its way up when a call came, as when a framework frees a tensor while Python unwinds.
struct Exception {
    void *type, *value, *traceback;
    int depth;
    Exception *outer;
};

// A call leaves the caller's errno, floating-point environment and Python exception as they were.
thread_local struct {
    bool is_known;
    int depth;
    int error_number;
    Environment environment;
    Exception *exception;
} visitor;

template <typename Result, typename... Arguments>
Result call(const char *name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(python, name))(arguments...);
}

void set_flag(const char *name) {
    if (void *flag = dlsym(python, name)) *static_cast<int *>(flag) = 1;
}

void give_up(const char *problem, const char *detail) {
    fprintf(stderr, "uncann: %s: %s. Run `uncann env` to make the installation again.\n", problem, detail);
    services.has_failed = services.is_closed = 1;
}

// This ends before the keys that Python keeps for the thread. The main thread's must last through exit().
struct ThreadState {
    void *saved;
    ~ThreadState() {
        if (services.is_closed || syscall(SYS_gettid) == getpid()) return;
        pthread_rwlock_rdlock(&forking);
        call<void>("PyEval_RestoreThread", saved);
        call<void>("PyGILState_Release", 1);  // PyGILState_UNLOCKED
        pthread_rwlock_unlock(&forking);
        visitor.is_known = false;
    }
};

// A Python program looks after its own forks, and may hold the GIL that a call here is waiting for.
bool minds_forks() { return services.owns_interpreter && visitor.depth == 0; }

void watch_forks() {
    pthread_atfork([] { minds_forks() && pthread_rwlock_wrlock(&forking); },
                   [] { minds_forks() && pthread_rwlock_unlock(&forking); },
                   [] {
                       if (visitor.depth == 0) forking = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
                       services.has_failed = 0;  // a child's exit status is for its own errors
                       this_process = getpid();
                   });
}

void finish();

// A program that gives up seldom cleans up first, and its leaks would bury the cause.
bool has_given_up = false;

bool is_initialised() { return dlsym(python, "Py_IsInitialized") && call<int>("Py_IsInitialized"); }

void start_interpreter() {
    first_process = this_process = getpid();
    watch_forks();
    at_quick_exit(finish);
    on_exit([](int status, void *) { has_given_up = (status & 0xFF) != 0; }, nullptr);
    if ((is_running = is_initialised())) return;
    python = dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);
    if (python == nullptr) return give_up("cannot load Python's shared library", dlerror());
    if ((is_running = is_initialised())) return;
    if (access(EXECUTABLE, F_OK) != 0) return give_up("the Python that made this installation is gone", EXECUTABLE);

    // The path of the executable leads Python to its virtual environment. The program's variables must not.
    set_flag("Py_IgnoreEnvironmentFlag");
    set_flag("Py_UTF8Mode");
    char *locale = strdup(setlocale(LC_CTYPE, nullptr));
    call<void>("Py_SetProgramName", EXECUTABLE_TEXT);
    call<void>("Py_InitializeEx", 0);
    setlocale(LC_CTYPE, locale);
    free(locale);
    call<void *>("PyEval_SaveThread");
    services.owns_interpreter = is_running = true;
}

// Python would make and drop a thread's state on every call, and with it the thread's device.
void know_thread() {
    if (call<void *>("PyGILState_GetThisThreadState") == nullptr) {
        call<int>("PyGILState_Ensure");
        thread_local ThreadState state;
        state.saved = call<void *>("PyEval_SaveThread");
    }
    visitor.is_known = true;
}

void set_exception_aside() {
    static const auto lock = reinterpret_cast<int (*)()>(dlsym(python, "PyGILState_Ensure"));
    static const auto unlock = reinterpret_cast<void (*)(int)>(dlsym(python, "PyGILState_Release"));
    static const auto fetch = reinterpret_cast<void (*)(void **, void **, void **)>(dlsym(python, "PyErr_Fetch"));
    Exception pending = {nullptr, nullptr, nullptr, visitor.depth, visitor.exception};
    const int state = lock();
    fetch(&pending.type, &pending.value, &pending.traceback);
    unlock(state);
    if (pending.type != nullptr) visitor.exception = new Exception(pending);
}

void restore_exception() {
    Exception *pending = visitor.exception;
    const int state = call<int>("PyGILState_Ensure");
    call<void>("PyErr_Restore", pending->type, pending->value, pending->traceback);
    call<void>("PyGILState_Release", state);
    visitor.exception = pending->outer;
    delete pending;
}

// It holds no lock of ours, since a thread that has the GIL may be on its way here. Python's imports take turns.
void attach() {
    char code[sizeof BOOTSTRAP + 64];
    snprintf(code, sizeof code, "exec(%s, {'services': %p})", BOOTSTRAP, static_cast<void *>(&services));
    const int state = call<int>("PyGILState_Ensure");
    call<int>("PyRun_SimpleString", code);
    call<void>("PyGILState_Release", state);
    if (services.resolve == nullptr) services.has_failed = services.is_closed = 1;  // it has said why
}

// This runs after the program's own destructors, which may still free what would look like leaks.
__attribute__((destructor)) void finish() {
    if (services.owns_interpreter && services.finish != nullptr && getpid() == first_process) {
        static Entry entry = {"", reinterpret_cast<void *>(services.finish)};
        if (uncann_enter(&entry) != nullptr) services.finish(!has_given_up);
        uncann_leave();
    }
    if (getpid() == first_process && !has_given_up) report_late_leaks();
    if (services.has_failed) {
        fflush(nullptr);
        _exit(1);
    }
}

}  // namespace

void let_forks_pass() {
    if (visitor.depth == 0) return;
    pthread_rwlock_unlock(&forking);
    pthread_rwlock_rdlock(&forking);
}

void break_here() {
    services.must_break = 0;
    raise(SIGTRAP);
}

void *uncann_enter(Entry *entry) {
    if (visitor.depth++ == 0) {
        visitor.error_number = errno;
        pthread_rwlock_rdlock(&forking);
        visitor.environment.set_aside();
        if (__lsan_disable) __lsan_disable();
    }
    pthread_once(&started, start_interpreter);
    if (services.is_closed) return is_running && services.resolve != nullptr ? late_target(entry->prototype) : nullptr;
    if (!is_running) return nullptr;
    if (!visitor.is_known) know_thread();
    if (!services.owns_interpreter) set_exception_aside();
    void *target = __atomic_load_n(&entry->target, __ATOMIC_ACQUIRE);
    if (target == nullptr) {
        if (__atomic_load_n(&services.resolve, __ATOMIC_ACQUIRE) == nullptr) attach();
        if (services.is_closed) return nullptr;
        target = services.resolve(entry->prototype);
        __atomic_store_n(&entry->target, target, __ATOMIC_RELEASE);
    }
    return target;
}

bool uncann_attempt(Repeated *entry, Attempt *attempt) {
    if (services.is_closed) return false;
    if (!__atomic_load_n(&entry->has_asked, __ATOMIC_ACQUIRE)) {
        entry->shortcut = services.shortcut_of(entry->entry.target);
        __atomic_store_n(&entry->has_asked, true, __ATOMIC_RELEASE);
    }
    return entry->shortcut != nullptr && services.attempt(entry->shortcut, attempt);
}

void uncann_learn(Repeated *entry, Attempt *attempt) { services.learn(entry->shortcut, attempt); }

void uncann_leave() {
    if (visitor.exception != nullptr && visitor.exception->depth == visitor.depth) restore_exception();
    if (--visitor.depth > 0) return;
    if (__lsan_enable) __lsan_enable();
    pthread_rwlock_unlock(&forking);
    if (services.must_break) break_here();
    visitor.environment.restore();
    errno = visitor.error_number;
}

}  // namespace uncann

// The C library's skip the destructors, and an error would then pass. A child of vfork sees its parent's memory.
UNCANN_EXPORT void _exit(int status) {
    const bool has_failed = uncann::services.has_failed && getpid() == uncann::this_process;
    for (;;) syscall(SYS_exit_group, has_failed && status % 256 == 0 ? 1 : status);
}
UNCANN_EXPORT void _Exit(int status) noexcept { _exit(status); }

// Programs call these two for every element, so they stay out of Python.
UNCANN_EXPORT float aclFloat16ToFloat(aclFloat16 value) { return uncann::widened<10>(value); }
UNCANN_EXPORT aclFloat16 aclFloatToFloat16(float value) { return uncann::narrowed<10>(value); }
