// What passes between a kernel and the model. Internal; uncann/sdk/kernels/layouts.py has those that Python reads.
#ifndef UNCANN_WIRE_H
#define UNCANN_WIRE_H

#ifdef __cplusplus

#include <stddef.h>
#include <stdint.h>

#include "bridge.h"

namespace uncann {

// As a default argument, this is the caller's line.
struct Site {
    const char *file;
    int64_t line;
    explicit constexpr Site(const char *in = __builtin_FILE(), int at = __builtin_LINE()) : file(in), line(at) {}
};

enum Kind : int32_t {
    NOTHING, SIGNED, UNSIGNED, REAL, POINTER, TEXT, LOCAL, GLOBAL, DTYPE, MEMBER, FIELDS, WORDS, SHAPE, HANDLE, NAMED,
    BYTES, OBJECT, REGISTER
};

struct Word {
    Kind kind;
    int32_t type;    // a dtype, an enumeration or a struct, by its position in Python's lists
    int64_t first;   // the number, or an address
    int64_t end;     // of a tensor's declared length; the size of a struct or a list
    int64_t origin;  // of a local tensor, its buffer and generation; of a global one, the pointer that it was given
};

constexpr int64_t BARE_POINTER = -1;  // the origin of a local tensor of which only the address is known

constexpr int64_t VECTOR_POINTER = -2;  // the same, for a register's load or store

// A register's word has its address, and as its type a dtype's number plus one of these.
enum RegisterForm : int32_t { ONE_REGISTER = 0, TWO_REGISTERS = 1 << 8, UNALIGNED_STATE = 2 << 8 };
constexpr int64_t REGISTER_BYTES = 256;

// The bytes follow it, and then a taint for each. A mask has a byte for each of its bits.
enum Contents : int64_t { FRESH, CLEAN, TAINTED };
struct RegisterState {
    Contents contents;
    uint8_t *bytes() { return reinterpret_cast<uint8_t *>(this + 1); }
};

enum Access : int32_t { LOAD, STORE, REFERENCE };

// An exception or a jump must not pass through the model's frames, so it says what its caller is to do.
enum Verdict : int32_t { GO_ON = 0, STOP = 1, BREAK = 2 };

// The model's native core, whose address the library gets from Python.
struct Model {
    Verdict (*call)(void *core, Site site, const char *name, const Word *arguments, size_t count, bool is_instrumented,
                    Word *result);
    // For a reference, `bits` says whether accesses are announced, and gets the address.
    Verdict (*scalar)(void *core, Site site, const Word *tensor, int64_t address, int64_t size, Access access,
                      uint64_t *bits);
    // A load or a store that is about to be made.
    Verdict (*touch)(void *core, const void *caller, const void *address, size_t size, bool writes);
};

// The start of the library's record of the running block.
struct Running {
    int64_t block, blocks;
    uint64_t tiling_key;
    uint8_t *workspace;
    void *pipe;
    int64_t ratio;  // cores of this kind for each of `blocks`; `block` counts those
    int64_t is_cube;
};

struct Launch {
    Site site;
    const char *kernel;
    const char *names;  // of the arguments, with commas between them
    const Word *arguments;
    int64_t count;
    int64_t blocks;
    void *stream;
    int64_t is_on_host;  // the CPU debug form
    const char *tiling;  // the arguments that are not pointers, as text
    void (*body)(void *);
    void *closure;
};

struct Platform {
    int64_t family, cores, ub_bytes, system_workspace;
};

struct Text {
    char characters[2048];
    size_t length;
};

extern "C" {
// Null outside a kernel.
UNCANN_EXPORT Running *uncann_running();
// Neither returns after a finding that ends the launch.
UNCANN_EXPORT Word uncann_issue(Site site, const char *name, const Word *arguments, size_t count);
UNCANN_EXPORT uint64_t uncann_scalar(const char *file, int64_t line, const Word *tensor, int64_t index, int32_t how,
                                     uint64_t bits);  // `how` is the Access, plus four times the size
// printf, by the arguments' own types. Without `text` it goes to standard output.
UNCANN_EXPORT void uncann_format(Text *text, const char *format, const Word *arguments, size_t count);
UNCANN_EXPORT uint32_t uncann_launch(const Launch *launch);
// With a closure of so many bytes, which a capture may copy.
UNCANN_EXPORT uint32_t uncann_launch_plain(const Launch *launch, size_t size);
UNCANN_EXPORT extern uint64_t uncann_host_tiling_key;
// Of the chip with this name, or with none of the current one.
UNCANN_EXPORT int uncann_platform(const char *soc, Platform *platform);
UNCANN_EXPORT void *uncann_allocate(Site site, size_t size);
UNCANN_EXPORT void uncann_release(Site site, void *address);
}

}  // namespace uncann

#endif
#endif
