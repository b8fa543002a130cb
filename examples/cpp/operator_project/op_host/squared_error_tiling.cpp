#include "squared_error_tiling.h"

#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint64_t BUFFERS = 6;  // two for each of three queues
constexpr uint64_t UNSCALED = 0, SCALED = 1;

static ge::graphStatus Tile(gert::TilingContext *context) {
    const gert::Shape &shape = context->GetInputShape(0)->GetStorageShape();
    if (shape != context->GetInputShape(1)->GetStorageShape()) return ge::GRAPH_FAILED;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ub_bytes;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub_bytes);

    const uint64_t length = shape.GetShapeSize();
    const uint64_t tile = ub_bytes / BUFFERS / 512 * 512 / ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType());
    const float scale = *context->GetAttrs()->GetFloat(0);
    SquaredErrorTiling tiling;
    tiling.set_length(length);
    tiling.set_tile(tile);
    tiling.set_scale(scale);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(std::min<uint64_t>(platform.GetCoreNumAiv(), (length + tile - 1) / tile));
    context->SetTilingKey(scale == 1 ? UNSCALED : SCALED);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(SquaredError).Tiling(Tile);

}  // namespace optiling
