// Runs a kernel's block, or a tiling function, so that a crash or an endless loop comes back as a result.
#include "blocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <initializer_list>
#include <type_traits>

#include "acl/acl_base.h"

namespace uncann {

thread_local Guarded *guarded __attribute__((tls_model("initial-exec")));
uint64_t uncann_host_tiling_key;

namespace {

int timeout_signal() { return SIGRTMIN + 3; }

// A handler needs a stack of its own when the kernel has used its stack up.
struct SignalStack {
    stack_t own = {};
    SignalStack() {
        stack_t present;
        if (sigaltstack(nullptr, &present) != 0 || !(present.ss_flags & SS_DISABLE)) return;
        own.ss_sp = malloc(own.ss_size = 1 << 17);
        sigaltstack(&own, nullptr);
    }
    ~SignalStack() {
        own.ss_flags = SS_DISABLE;
        if (own.ss_sp != nullptr && sigaltstack(&own, nullptr) == 0) free(own.ss_sp);
    }
};

// It repeats, because a signal that finds the thread inside the model is ignored.
bool start_timer(timer_t *timer, double seconds) {
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID, event.sigev_signo = timeout_signal();
    event._sigev_un._tid = syscall(SYS_gettid);
    if (seconds <= 0 || timer_create(CLOCK_MONOTONIC, &event, timer) != 0) return false;
    const itimerspec times = {{0, 20000000}, {time_t(seconds), long((seconds - time_t(seconds)) * 999999999) | 1}};
    return timer_settime(*timer, 0, &times, nullptr) == 0;
}

inline Guarded &in_kernel(Site site, const char *name) {
    if (guarded != nullptr && guarded->block->model != nullptr) return *guarded;
    fprintf(stderr, "%s:%d: error: %s works only in a kernel; launch it with <<<...>>> or ICPU_RUN_KF [unsupported]\n",
            site.file, int(site.line), name);
    exit(1);
}

template <typename Result, typename... Arguments>
Result to_runtime(Entry &entry, Arguments... arguments) {
    return forward<Result>(entry, std::is_pointer_v<Result> ? 0 : ACL_ERROR_INTERNAL_ERROR, nullptr, arguments...);
}

}  // namespace

bool is_in_users_code() { return guarded != nullptr && guarded->is_in_users_code; }

bool escape_users_code(int number, void *context) {
    if (!is_in_users_code()) return number == timeout_signal();
    guarded->is_in_users_code = false;
    guarded->block->signal = number == timeout_signal() ? SIGALRM : number;
    guarded->block->depth = interrupted_frames(context, guarded->block->frames);
    siglongjmp(guarded->escape, 1);
}

extern "C" UNCANN_EXPORT void uncann_run_block(Block *block, void (*body)(void *), void *closure) {
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, timeout_signal()}) watch_signal(number);
    thread_local SignalStack stack;
    timer_t timer;
    const bool has_timer = start_timer(&timer, block->seconds_left);
    Guarded own = {block, guarded, {}, false, false};
    guarded = &own;
    if (sigsetjmp(own.escape, 1) == 0) {
        own.is_in_users_code = true;
        body(closure);
        if (block->model != nullptr) uncann_issue(Site(nullptr, 0), "End", nullptr, 0);
    }
    guarded->is_in_users_code = false;
    block->is_instrumented = guarded->is_instrumented;
    guarded = guarded->outer;
    if (has_timer) timer_delete(timer);
    fflush(stdout);
}

Running *uncann_running() { return guarded != nullptr && guarded->block->model != nullptr ? guarded->block : nullptr; }

Word uncann_issue(Site site, const char *name, const Word *arguments, size_t count) {
    Guarded &own = in_kernel(site, name);
    Word result;
    call_model(own, [&](const Model &model, void *core) {
        return model.call(core, site, name, arguments, count, own.is_instrumented, &result);
    });
    return result;
}

uint64_t uncann_scalar(const char *file, int64_t line, const Word *tensor, int64_t index, int32_t how, uint64_t bits) {
    const Site site(file, line);
    Guarded &own = in_kernel(site, "GetValue");
    const int64_t size = how / 4, address = tensor->first + uint64_t(index) * size;
    if (how % 4 == REFERENCE) bits = own.is_instrumented;
    call_model(own, [&](const Model &model, void *core) {
        return model.scalar(core, site, tensor, address, size, Access(how % 4), &bits);
    });
    return bits;
}

uint32_t uncann_launch_plain(const Launch *launch, size_t size) {
    static Entry entry = {"aclError uncann_launch(void *launch, size_t size, uint64_t key, void *runner)", nullptr};
    const uint64_t key = launch->is_on_host ? uncann_host_tiling_key : 0;
    return to_runtime<int>(entry, launch, size, key, uncann_run_block);
}

uint32_t uncann_launch(const Launch *launch) { return uncann_launch_plain(launch, 0); }

int uncann_platform(const char *soc, Platform *platform) {
    static Entry entry = {"aclError uncann_platform(const char *soc, void *platform)", nullptr};
    return to_runtime<int>(entry, soc, platform);
}

void *uncann_allocate(Site site, size_t size) {
    static Entry entry = {"void *uncann_allocate(const char *file, int64_t line, size_t size)", nullptr};
    return to_runtime<void *>(entry, site.file, site.line, size);
}

void uncann_release(Site site, void *address) {
    static Entry entry = {"aclError uncann_release(const char *file, int64_t line, void *address)", nullptr};
    to_runtime<int>(entry, site.file, site.line, address);
}

}  // namespace uncann
