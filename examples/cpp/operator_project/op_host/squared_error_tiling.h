#ifndef SQUARED_ERROR_TILING_H
#define SQUARED_ERROR_TILING_H

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(SquaredErrorTiling)
TILING_DATA_FIELD_DEF(uint64_t, length);
TILING_DATA_FIELD_DEF(uint32_t, tile);
TILING_DATA_FIELD_DEF(float, scale);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(SquaredError, SquaredErrorTiling)

}  // namespace optiling

#endif
