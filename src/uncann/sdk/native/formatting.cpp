// A kernel's printf. The card records each argument's type, so a length modifier never matters. `%v` takes anything.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "blocks.h"
#include "uncann/rounding.h"

namespace uncann {
namespace {

void write(Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    if (text == nullptr) {
        vprintf(pattern, arguments);
    } else {
        vsnprintf(text->characters + text->length, sizeof text->characters - text->length, pattern, arguments);
        text->length = strlen(text->characters);
    }
    va_end(arguments);
}

void write_one(Text *text, const char *flags, int length, char conversion, const Word &word) {
    const bool is_real = word.kind == REAL;
    if (conversion == 'v') conversion = is_real ? 'g' : word.kind == TEXT ? 's' : word.kind == POINTER ? 'p' : 'd';
    if (conversion == 's' && word.kind != TEXT) conversion = is_real ? 'g' : 'd';
    if (strchr("di", conversion) && word.kind == UNSIGNED) conversion = 'u';
    const bool wants_real = strchr("aAeEfFgG", conversion), wants_integer = strchr("diouxX", conversion);
    if (is_real && !wants_real) return write_one(text, flags, length, 'g', word);
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%%%.*s%s%c", length, flags, wants_integer ? "ll" : "", conversion);
    // A negative int shows as many bits as it has.
    const bool is_short = strchr("ouxX", conversion) && word.kind == SIGNED && word.type <= 4;
    if (wants_real) write(text, pattern, is_real ? bit_cast<double>(word.first) : double(word.first));
    else if (wants_integer) write(text, pattern, static_cast<long long>(is_short ? uint32_t(word.first) : word.first));
    else if (conversion == 'c') write(text, pattern, int(word.first));
    else write(text, pattern, reinterpret_cast<void *>(word.first));
}

}  // namespace

void uncann_format(Text *text, const char *format, const Word *arguments, size_t count) {
    // A timeout must not take the thread away while it holds a lock of stdio's.
    const bool was_in_users_code = guarded != nullptr && guarded->is_in_users_code;
    if (was_in_users_code) guarded->is_in_users_code = false;
    while (*format != 0) {
        const int plain = strcspn(format, "%");
        write(text, "%.*s", plain, format);
        if (*(format += plain) == 0) break;
        const int flags = strspn(format + 1, "-+ #0123456789.");
        const char *conversion = format + 1 + flags + strspn(format + 1 + flags, "hljztL");
        if (*conversion != 0 && strchr("vscpdiouxXaAeEfFgG", *conversion) && count > 0 && flags < 32) {
            write_one(text, format + 1, flags, *conversion, *arguments++), --count;
            format = conversion + 1;
        } else {
            write(text, "%%");
            format += format[1] == '%' ? 2 : 1;
        }
    }
    if (was_in_users_code) guarded->is_in_users_code = true;
}

}  // namespace uncann
