// The tiling structs of the high-level calls, as a kernel sees them.
#ifndef UNCANN_KERNEL_TILING_KERNEL_TILING_H
#define UNCANN_KERNEL_TILING_KERNEL_TILING_H

#ifdef __cplusplus

#include <stdint.h>

struct PadTiling {
    uint32_t srcHeight = 0, srcWidth = 0, srcOriWidth = 0, reserved = 0;
};

struct UnPadTiling {
    uint32_t srcHeight = 0, srcWidth = 0;
};

namespace AscendC {
namespace tiling {
using ::PadTiling;
using ::UnPadTiling;
}  // namespace tiling
}  // namespace AscendC

#endif
#endif
