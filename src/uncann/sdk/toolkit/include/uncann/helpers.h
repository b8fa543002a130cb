// Scalar helpers, and what a block can ask about its launch.
#ifndef UNCANN_HELPERS_H
#define UNCANN_HELPERS_H

#if defined(__cplusplus) && __cplusplus >= 201703L

// Not <math.h> or <stdlib.h>: a card has no such library, so kernels define a `float exp(float)` of their own.
#include <cfloat>
#include <climits>
#include <cmath>
#include <tuple>

#include "queues.h"

namespace uncann {

// With a number of another type, a 16-bit float counts as a float.
template <typename T, typename Other>
using Beside = std::conditional_t<is_narrow<T> && !std::is_same_v<T, Other>, float, T>;
template <typename A, typename B>
using Either = std::decay_t<decltype(true ? std::declval<Beside<A, B>>() : std::declval<Beside<B, A>>())>;

}  // namespace uncann

// The empty pack makes each of these lose against a function of the same name that a kernel defines itself.
template <typename A, typename B, typename... None>
constexpr auto min(A a, B b, None...) -> decltype(void(b < a), uncann::Either<A, B>(a)) {
    return b < a ? uncann::Either<A, B>(b) : uncann::Either<A, B>(a);
}
template <typename A, typename B, typename... None>
constexpr auto max(A a, B b, None...) -> decltype(void(a < b), uncann::Either<A, B>(a)) {
    return a < b ? uncann::Either<A, B>(b) : uncann::Either<A, B>(a);
}
#define UNCANN_MATH(name)                                                                 \
    template <typename T, typename... None>                                               \
    auto name(T number, None...) -> decltype(std::name(uncann::Beside<T, void>(number))) { \
        return std::name(uncann::Beside<T, void>(number));                                \
    }
UNCANN_MATH(abs)
UNCANN_MATH(sqrt)
UNCANN_MATH(isfinite)
UNCANN_MATH(isinf)
UNCANN_MATH(isnan)
UNCANN_MATH(signbit)
#undef UNCANN_MATH

namespace uncann {

inline Running &running(Site site) {
    if (uncann_running() == nullptr) issue(site, "GetBlockIdx");
    return *uncann_running();
}

template <typename A, typename B>
using Whole = std::enable_if_t<std::is_integral_v<A> && std::is_integral_v<B>, decltype(A() + B())>;

}  // namespace uncann

namespace AscendC {

#define UNCANN_DIVISION(name, times)                                       \
    template <typename A, typename B, typename... None>                    \
    constexpr uncann::Whole<A, B> name(A a, B b, None...) {                \
        return b == 0 ? 0 : (a + b - 1) / b times;                         \
    }
UNCANN_DIVISION(Ceil, )
UNCANN_DIVISION(DivCeil, )
UNCANN_DIVISION(CeilDivision, )
UNCANN_DIVISION(AlignUp, *b)
#undef UNCANN_DIVISION

inline int64_t GetBlockIdx(uncann::Site site = uncann::Site()) { return uncann::running(site).block; }
inline int64_t GetBlockNum(uncann::Site site = uncann::Site()) { return uncann::running(site).blocks; }
constexpr int64_t GetSubBlockIdx() { return 0; }
constexpr int64_t GetSubBlockNum() { return 1; }
constexpr int64_t GetTaskRation() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
// The estimated time, in the 50 MHz ticks of the card's counter.
inline int64_t GetSystemCycle(uncann::Site site = uncann::Site()) { return uncann::issue(site, "GetSystemCycle").first; }
// Every block starts in the default state here.
inline void InitSocState() {}
// Hints for a card's caches and its profiler.
inline void ICachePreLoad(int64_t) {}
template <typename T>
void DataCachePreload(const GlobalTensor<T> &, int64_t) {}
inline void PrintTimeStamp(uint32_t) {}

// The model keeps no system part of the workspace, so the operator's own part is all of it.
inline uint8_t *GetUserWorkspace(uint8_t *workspace) { return workspace; }
inline void SetSysWorkspace(uint8_t *workspace, uncann::Site site = uncann::Site()) {
    uncann::running(site).workspace = workspace;
}
inline void SetSysWorkspaceForce(uint8_t *workspace) { SetSysWorkspace(workspace); }
inline void SetSysWorkSpacePtr(uint8_t *workspace) { SetSysWorkspace(workspace); }
inline uint8_t *GetSysWorkSpacePtr(uncann::Site site = uncann::Site()) { return uncann::running(site).workspace; }

template <typename T, typename... None>
constexpr float ToFloat(T number, None...) {
    return number;
}
constexpr bfloat16_t ToBfloat16(float number) { return number; }

template <typename From, typename To, RoundMode MODE>
To ScalarCast(From number) {
    if constexpr (std::is_integral_v<To>) {
        const double whole = MODE == RoundMode::CAST_FLOOR   ? floor(number)
                             : MODE == RoundMode::CAST_CEIL  ? ceil(number)
                             : MODE == RoundMode::CAST_ROUND ? round(number)
                             : MODE == RoundMode::CAST_TRUNC ? trunc(number)
                                                             : nearbyint(number);
        return whole != whole ? 0 : To(::max(::min(whole, 2147483647.0), -2147483648.0));
    } else {
        To nearest = number;
        // Rounding to odd takes the other neighbour where the nearest is even.
        if (MODE == RoundMode::CAST_ODD && float(nearest) != number && number == number && nearest.val % 2 == 0) {
            nearest.val += fabsf(nearest) > fabsf(number) ? -1 : 1;
        }
        return nearest;
    }
}
template <typename From, typename To>
To GetScalarBitcodeValue(From number) {
    To same = {};
    __builtin_memcpy(static_cast<void *>(&same), &number, ::min(sizeof same, sizeof number));
    return same;
}
template <int BIT>
constexpr int64_t ScalarGetCountOfValue(uint64_t bits) {
    return __builtin_popcountll(BIT ? bits : ~bits);
}
template <int BIT>
constexpr int64_t ScalarGetSFFValue(uint64_t bits) {
    return __builtin_ffsll(BIT ? bits : ~bits) - 1;
}
constexpr int64_t ScalarCountLeadingZero(uint64_t bits) { return bits ? __builtin_clzll(bits) : 64; }

template <typename A, typename B>
struct IsSameType : std::is_same<A, B> {};
template <typename T, typename... Allowed>
constexpr bool SupportType() {
    return (std::is_same_v<T, Allowed> || ...);
}

namespace Std {
using ::abs;
using ::max;
using ::min;
using ::sqrt;
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::get;
using std::integral_constant;
using std::is_base_of;
using std::is_convertible;
using std::is_floating_point;
using std::is_floating_point_v;
using std::is_integral;
using std::is_integral_v;
using std::is_same;
using std::is_same_v;
using std::make_tuple;
using std::tie;
using std::true_type;
using std::tuple;
}  // namespace Std

}  // namespace AscendC

using AscendC::GetSysWorkSpacePtr;
inline int64_t get_block_idx() { return AscendC::GetBlockIdx(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
constexpr int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }

namespace uncann {

template <int64_t (*READ)()>
struct Register {
    operator int64_t() const { return READ(); }
    Word uncann_word() const { return Value(READ()); }
};

}  // namespace uncann

// Objects and not macros, since kernels give their own variables these names too.
constexpr uncann::Register<get_block_idx> block_idx;
constexpr uncann::Register<get_block_num> block_num;

#endif
#endif
