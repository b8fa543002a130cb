/* What on_host.py's translations of PTX use. A register holds bits, and each instruction says how it reads them. */
#include <math.h>
#include <stdint.h>

typedef uint64_t word;
typedef union { float number; uint32_t bits; } single;
typedef union { double number; word bits; } wide;

#define from_f32(x) ((single){.bits = (x)}.number)
#define from_f64(x) ((wide){.bits = (x)}.number)
#define from_bf16(x) from_f32((x) << 16)

/* Unlike a CPU, a GPU keeps neither the sign nor the payload of a NaN, even in `neg` and `abs`. */
static word to_f32(float x) { return x != x ? 0x7FFFFFFF : (single){x}.bits; }
static word to_f64(double x) { return x != x ? 0xFFF8000000000000 : (wide){x}.bits; }
static word to_bf16(float x) { return x != x ? 0x7FFF : (to_f32(x) + 0x7FFF + (to_f32(x) >> 16 & 1)) >> 16; }

static word to_f16(float x) {
    if (x != x) return 0x7FFF;
    int exponent = ilogbf(fminf(fmaxf(fabsf(x), 0x1p-14f), 0x1p16f));
    return !!signbit(x) << 15 | (word)fminf(0x7C00, (exponent + 14) * 1024 + rintf(ldexpf(fabsf(x), 10 - exponent)));
}

static float from_f16(word x) {
    int exponent = x >> 10 & 31, fraction = x & 1023;
    float finite = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    return (x & 0x8000 ? -1 : 1) * (exponent < 31 ? finite : fraction ? NAN : INFINITY);
}

/* The operand that is a number wins, and -0 is less than +0. */
static double least(double a, double b) { return b != b || a < b || (a == b && signbit(a)) ? a : b; }
static double greatest(double a, double b) { return -least(-a, -b); }

/* A conversion to an integer saturates. */
static word saturated(double x, double limit, int is_signed) {
    if (x >= limit) return 2 * (word)(limit / 2) - 1;
    return x != x ? 0 : x < 0 ? (word)(int64_t)fmax(x, -limit * is_signed) : (word)x;
}

static word permuted(uint32_t a, uint32_t b, word selectors) {
    word result = 0;
    for (int at = 0; at < 4; at++, selectors >>= 4) {
        uint8_t byte = ((word)b << 32 | a) >> 8 * (selectors & 7);
        result |= (word)(uint8_t)(selectors & 8 ? (int8_t)byte >> 7 : byte) << 8 * at;
    }
    return result;
}

void *translate(word address, word size, word alignment);
static void thread(word *parameters, word ctaid, word tid);

/* Backwards, so that a kernel that depends on the order of its threads shows it. */
void grid(word *parameters, word first, word blocks, word threads) {
    for (word left = blocks * threads; left--;) thread(parameters, first + left / threads, left % threads);
}
