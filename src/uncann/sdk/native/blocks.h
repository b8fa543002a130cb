// The library's record of a running block. uncann/sdk/kernels/wire.py has the same layout.
#ifndef UNCANN_BLOCKS_H
#define UNCANN_BLOCKS_H

#include <setjmp.h>

#include "services.h"
#include "uncann/wire.h"

namespace uncann {

// A range of bytes that the scalar unit has read or written at one line.
struct Run {
    Site site;
    int64_t start, stop;
    int64_t end, origin;  // the tensor's
    int32_t count;
    int16_t kind, access;
};

// An array in GM, with the model's flags for each of its bytes.
struct Window {
    int64_t start, size;
    uint8_t *flags;
    int64_t has_references;
};

// What `t(i)` gave out. Whether it was read or written shows when the bytes are looked at again.
struct Reference {
    Site site;
    Word tensor;
    int64_t address, size;
    uint64_t before;
};

constexpr int WINDOWS = 64;
constexpr uint8_t READABLE = 1, WRITABLE = 2;
enum Verdict : int64_t { GO_ON, STOP, BREAK };

struct Block : Running {
    // Set by the model.
    Verdict (*call)(const char *file, int64_t line, const char *name, const Word *arguments, size_t count);
    int32_t *doubts;
    int64_t ub_size;
    double seconds_left;  // 0 for no limit
    Window windows[WINDOWS];
    int64_t window_count;
    uint64_t watched_bits;  // of the doubtful value that was read last
    int64_t watched_size;
    int64_t has_escaped;
    Word result;
    // Set here.
    Run *runs;
    int64_t run_count;
    int64_t signal;
    int64_t depth;
    void *frames[MAX_FRAMES];
};

// The rest is this side's alone.
struct Guarded {
    Block *block;
    Guarded *outer;
    sigjmp_buf escape;
    volatile bool is_in_users_code;
    Reference *references;
    int64_t reference_count;
};

extern thread_local Guarded *guarded;

// Tell the model of the references so far.
void settle_references();
Word call_model(Site site, const char *name, const Word *arguments, size_t count);

}  // namespace uncann

#endif
