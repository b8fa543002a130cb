// The header has an aclAppLog of its own. This one is for a library that was built elsewhere.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "uncann/bridge.h"

extern "C" UNCANN_EXPORT void uncann_log(int, const char *, const char *, unsigned, const char *, ...) __asm__("aclAppLog");

// As on a card, the log is shown only when it is asked for.
void uncann_log(int, const char *function, const char *file, unsigned line, const char *format, ...) {
    const char *is_wanted = getenv("ASCEND_SLOG_PRINT_TO_STDOUT");
    if (is_wanted == nullptr || strcmp(is_wanted, "1") != 0) return;
    va_list rest;
    va_start(rest, format);
    printf("%s:%u: %s: ", file, line, function);
    vprintf(format, rest);
    putchar('\n');
    va_end(rest);
}
