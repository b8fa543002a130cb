/* The bounds-checked copies that host and kernel code call. */
#ifndef UNCANN_SECUREC_H
#define UNCANN_SECUREC_H

#include <errno.h>
#include <string.h>

#ifndef EOK
#define EOK 0
#endif
typedef int errno_t;

__attribute__((unused)) static inline errno_t memmove_s(void *target, size_t room, const void *source, size_t count) {
    if (target == NULL || source == NULL) return EINVAL;
    if (count > room) return ERANGE;
    memmove(target, source, count);
    return EOK;
}

__attribute__((unused)) static inline errno_t memcpy_s(void *target, size_t room, const void *source, size_t count) {
    return memmove_s(target, room, source, count);
}

__attribute__((unused)) static inline errno_t memset_s(void *target, size_t room, int byte, size_t count) {
    if (target == NULL) return EINVAL;
    memset(target, byte, count < room ? count : room);
    return count > room ? ERANGE : EOK;
}

#endif
