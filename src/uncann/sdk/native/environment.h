// The caller's floating-point environment, set aside while the runtime works in the default one.
#ifndef UNCANN_ENVIRONMENT_H
#define UNCANN_ENVIRONMENT_H

#include <fenv.h>

namespace uncann {

struct Environment {
    fenv_t whole;

    void set_whole_aside() {
        fegetenv(&whole);
        fesetenv(FE_DFL_ENV);
    }

#if defined(__x86_64__) && defined(__GLIBC__)
    // Saving and loading the x87's state takes longer than most calls. Usually only the flags differ from the default.
    static constexpr unsigned FLAGS = 0x3F, X87_DEFAULT = 0x37F, SSE_DEFAULT = 0x1F80;
    unsigned short x87_control, x87_status;
    unsigned sse;

    bool is_usual() const { return x87_control == X87_DEFAULT && (sse & ~FLAGS) == SSE_DEFAULT; }

    void read() {
        __asm__ volatile("fnstcw %0; fnstsw %1; stmxcsr %2" : "=m"(x87_control), "=m"(x87_status), "=m"(sse));
    }

    void set_aside() {
        read();
        if (!is_usual()) set_whole_aside();
    }

    void restore() {
        if (!is_usual()) return void(fesetenv(&whole));
        Environment now;
        now.read();
        if (now.x87_control != x87_control || (now.x87_status ^ x87_status) & FLAGS) {
            fegetenv(&whole);
            whole.__control_word = x87_control, whole.__status_word = x87_status;
            fesetenv(&whole);
        }
        if (now.sse != sse) __asm__ volatile("ldmxcsr %0" : : "m"(sse));
    }
#else
    void set_aside() { set_whole_aside(); }
    void restore() { fesetenv(&whole); }
#endif
};

}  // namespace uncann

#endif
