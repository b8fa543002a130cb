// Conversions between double and the 16-bit floats, rounding to nearest even. Internal.
#ifndef UNCANN_ROUNDING_H
#define UNCANN_ROUNDING_H

#if defined(__cplusplus) && __cplusplus >= 201402L

#include <stdint.h>

namespace uncann {

#if defined(__has_builtin) && __has_builtin(__builtin_bit_cast)
template <typename To, typename From>
constexpr To bit_cast(From value) {
    return __builtin_bit_cast(To, value);
}
#define UNCANN_BITS_CONSTEXPR constexpr
#else
template <typename To, typename From>
To bit_cast(From value) {
    To result;
    __builtin_memcpy(&result, &value, sizeof result);
    return result;
}
#define UNCANN_BITS_CONSTEXPR inline
#endif

// FRACTION is 10 for float16 and 7 for bfloat16.
template <int FRACTION>
UNCANN_BITS_CONSTEXPR uint16_t narrowed(double value) {
    constexpr int bias = (1 << (14 - FRACTION)) - 1;
    constexpr uint64_t infinity = uint64_t(2 * bias + 1) << FRACTION, one = uint64_t(1) << 52;
    const uint64_t bits = bit_cast<uint64_t>(value), sign = bits >> 63 << 15, magnitude = bits << 1 >> 1;
    if (magnitude > 0x7FF * one) {
        return uint16_t(sign | infinity | 1u << (FRACTION - 1) | (magnitude & (one - 1)) >> (52 - FRACTION));
    }
    const int exponent = int(magnitude >> 52) - 1023 + bias;
    const int dropped = 52 - FRACTION + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 54) return uint16_t(sign);
    const uint64_t significand = (magnitude & (one - 1)) | one;
    const uint64_t rounded = (significand + (uint64_t(1) << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    // The leading 1, and a carry out of the fraction, go into the exponent field.
    const uint64_t encoded = (uint64_t(exponent < 1 ? 0 : exponent - 1) << FRACTION) + rounded;
    return uint16_t(sign | (encoded < infinity ? encoded : infinity));
}

template <int FRACTION>
UNCANN_BITS_CONSTEXPR float widened(uint16_t bits) {
    if (FRACTION == 7) return bit_cast<float>(uint32_t(bits) << 16);
    const uint32_t sign = uint32_t(bits) >> 15 << 31, magnitude = bits & 0x7FFFu;
    if (magnitude >= 0x7C00) return bit_cast<float>(sign | 0x7F800000u | magnitude << 13);
    if (magnitude >= 0x400) return bit_cast<float>(sign | (magnitude + (112u << 10)) << 13);
    return bit_cast<float>(sign | bit_cast<uint32_t>(float(magnitude) / 16777216.0f));
}

}  // namespace uncann

#endif
#endif
