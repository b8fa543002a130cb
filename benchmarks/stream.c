/* The memory limit: a loop that reads and writes as many bytes as an operator, and computes next to nothing. */
#include <stdint.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

typedef long long Line __attribute__((vector_size(64), aligned(1), may_alias));

static inline void store(Line *target, const Line *line, int bypass) {
#if defined(__AVX512F__)
    if (bypass) return _mm512_stream_si512((void *)target, (__m512i)*line);
#elif defined(__AVX2__)
    for (int half = 0; bypass && half < 2; half++)
        _mm256_stream_si256((__m256i *)target + half, _mm256_loadu_si256((const __m256i *)line + half));
    if (bypass) return;
#endif
    *target = *line;
}

/* Each line of `out`, which is aligned to 64 bytes, takes `ratio` lines of each input. */
void stream(const Line *first, const Line *second, Line *out, int64_t lines, int64_t ratio, int bypass) {
#pragma omp parallel for schedule(static)
    for (int64_t at = 0; at < lines; at++) {
        Line total = {0};
        for (int64_t part = at * ratio; part < (at + 1) * ratio; part++) total |= first[part] | second[part];
        store(out + at, &total, bypass);
    }
}
