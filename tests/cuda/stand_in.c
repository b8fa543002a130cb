/* The part of a stand-in for libcuda that must be C. stand_in.py supplies the driver's functions. */
#include <stdint.h>
#include <string.h>

void *(*resolve)(const char *name);

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found) {
    /* cuda-bindings 12 goes on with whatever this says of itself. */
    *function = strcmp(name, "cuGetProcAddress") ? resolve(name) : (void *)cuGetProcAddress_v2;
    if (found) *found = *function == 0;
    return 0;
}

/* Device addresses are ones that the host cannot read. Every access of a kernel's goes through here. */
struct { uint64_t start, size; char *memory; } allocations[4096];
int64_t allocation_count, faults, wide_accesses;

void *translate(uint64_t address, uint64_t size, uint64_t alignment) {
    static _Alignas(16) char nowhere[16];
    wide_accesses += size == 16;
    for (int64_t at = allocation_count - 1; at >= 0 && address % alignment == 0; at--)
        if (address >= allocations[at].start && address + size <= allocations[at].start + allocations[at].size)
            return allocations[at].memory + (address - allocations[at].start);
    faults++;
    return nowhere;
}
