// What the library and uncann/sdk/bridge/library.py give each other. The two list the fields in the same order.
#ifndef UNCANN_SERVICES_H
#define UNCANN_SERVICES_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "uncann/bridge.h"

namespace uncann {

constexpr int MAX_FRAMES = 16;

// A handle or an allocation that is still live when the program's own Python ends.
struct Held {
    size_t key;    // the handle or the address
    size_t owner;  // whose release is its own too
    size_t size;
    char *bytes;
    const char *leak;  // the finding, should it never be released
    bool is_released;
};

struct Services {
    int protocol;
    int owns_interpreter;
    void (*flush_output)();
    int64_t *(*new_array)(size_t count);
    int (*protect)(void *start, size_t size, bool may_read);
    int (*release)(int slot, void **frames);
    void (*let_forks_pass)();
    // Set by Python.
    void *(*resolve)(const char *prototype);
    void (*finish)(bool reports_leaks);
    bool (*claim_fault)(void *address, void *context);  // true if it opened device memory to a kernel
    void *(*shortcut_of)(void *target);                 // null if it has none
    bool (*attempt)(void *shortcut, Attempt *attempt);
    void (*learn)(void *shortcut, Attempt *attempt);
    int has_failed;
    int is_closed;
    int must_break;
    int is_strict;
    Held *held;
    size_t held_count;
};

extern Services services;

// What answers a call once Python has ended, if anything can.
void *late_target(const char *prototype);
void report_late_leaks();

// For a call that waits for long.
void let_forks_pass();

// Stop in the debugger.
void break_here();

int protect(void *start, size_t size, bool may_read);
int release(int slot, void **frames);
// Whether a fault was an access to protected memory, which is then noted and allowed.
bool allow_protected(void *address, void *context);

bool is_in_users_code();
// Leaves a kernel or a tiling function, if that is what the signal interrupted. True if it is to be ignored.
bool escape_users_code(int number, void *context);

// Handle a signal from now on, passing on to the program's own handler what is not ours.
void watch_signal(int number);
// Where the interrupted thread was, innermost first, as return addresses.
int interrupted_frames(void *context, void **frames);

}  // namespace uncann

#endif
