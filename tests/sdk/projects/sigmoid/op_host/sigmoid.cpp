#include "../op_kernel/sigmoid_key.h"
#include "infershape_elewise_util.h"
#include "log/log.h"
#include "register/op_def_registry.h"

struct CompileInfo {
    int32_t factor;
};

static ge::graphStatus Parse(gert::TilingParseContext *context) {
    context->GetCompiledInfo<CompileInfo>()->factor = 10 * platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNum();
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext *context) {
    SigmoidTiling *tiling = context->GetTilingData<SigmoidTiling>();
    OP_CHECK_NULL_WITH_CONTEXT(context, tiling);
    tiling->factor = context->GetCompileInfo<CompileInfo>()->factor;
    ASCENDC_TPL_SEL_PARAM(context, context->GetInputDesc(0)->GetDataType(), context->GetInputTensor(0)->GetShapeSize());
    return context->SetBlockDim(1);
}

IMPL_OP_OPTILING(Sigmoid).Tiling(Tile).TilingParse<CompileInfo>(Parse);
IMPL_OP_INFERSHAPE(Sigmoid).InferShape(Ops::Base::InferShape4Elewise);

namespace ops {
struct Sigmoid : OpDef {
    explicit Sigmoid(const char *name) : OpDef(name) {
        Input("x").DataTypeList({ge::DT_FLOAT, ge::DT_FLOAT16});
        Output("y").Follow("x");
        AICore().AddConfig("ascend310b");
    }
};
OP_ADD(Sigmoid);
}  // namespace ops
