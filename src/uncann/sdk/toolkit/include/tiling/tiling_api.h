// Tiling and scratch sizes of the high-level calls.
#ifndef UNCANN_TILING_TILING_API_H
#define UNCANN_TILING_TILING_API_H

#ifdef __cplusplus

#include "../register/tilingdata_base.h"
#include "../uncann/library_calls.h"
#include "platform/platform_ascendc.h"

// For a `using namespace` that is left over from a Matmul sample.
namespace matmul_tiling {}

namespace optiling {

BEGIN_TILING_DATA_DEF(PadTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcHeight)
TILING_DATA_FIELD_DEF(uint32_t, srcWidth)
TILING_DATA_FIELD_DEF(uint32_t, srcOriWidth)
TILING_DATA_FIELD_DEF(uint32_t, reserved)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(UnPadTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcHeight)
TILING_DATA_FIELD_DEF(uint32_t, srcWidth)
END_TILING_DATA_DEF

}  // namespace optiling

namespace uncann {

// The vendor's sizes are not published. Each call here needs one repeat's bytes, and can use no more.
inline void scratch_sizes(uint32_t &most, uint32_t &least) { most = least = 256; }

template <typename First, typename Second, typename Third, typename... Rest>
void scratch_sizes(First &&, Second &&second, Third &&third, Rest &&...rest) {
    scratch_sizes(second, third, rest...);
}

inline void scratch_factors(uint32_t &copies, uint32_t &extra) { copies = 0, extra = 256; }

template <typename First, typename Second, typename Third, typename... Rest>
void scratch_factors(First &&, Second &&second, Third &&third, Rest &&...rest) {
    scratch_factors(second, third, rest...);
}

}  // namespace uncann

namespace AscendC {

// Whatever describes the call, it ends in the largest and the smallest size.
#define UNCANN_SCRATCH(name)                                                      \
    template <typename... Arguments>                                              \
    void Get##name##MaxMinTmpSize(Arguments &&...arguments) {                     \
        uncann::scratch_sizes(arguments...);                                      \
    }                                                                             \
    template <typename... Arguments>                                              \
    void Get##name##TmpBufferFactorSize(Arguments &&...arguments) {               \
        uncann::scratch_factors(arguments...);                                    \
    }
UNCANN_LIBRARY_CALLS(UNCANN_SCRATCH)
#undef UNCANN_SCRATCH

inline uint32_t GetGeluMinTmpSize(const ge::Shape &, uint32_t) { return 256; }
inline uint32_t GetGeluMaxTmpSize(const ge::Shape &, uint32_t) { return 256; }

inline void PadTilingFunc(const ge::Shape &shape, const ge::Shape &valid, uint32_t, uint32_t, optiling::PadTiling &tiling) {
    tiling.set_srcHeight(shape.GetDim(0));
    tiling.set_srcWidth(shape.GetDim(1));
    tiling.set_srcOriWidth(valid.GetDim(1));
}

inline void UnPadTilingFunc(const ge::Shape &shape, uint32_t, uint32_t, optiling::UnPadTiling &tiling) {
    tiling.set_srcHeight(shape.GetDim(0));
    tiling.set_srcWidth(shape.GetDim(1));
}

}  // namespace AscendC

#endif
#endif
