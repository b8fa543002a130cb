#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

using namespace matmul_tiling;

namespace optiling {
BEGIN_TILING_DATA_DEF(Extras)
TILING_DATA_FIELD_DEF(bool, hasBias);
TILING_DATA_FIELD_DEF_ARR(int64_t, 3, terms);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(TallyTiling)
TILING_DATA_FIELD_DEF(uint8_t, parts);
TILING_DATA_FIELD_DEF_STRUCT(Extras, extras);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Tally_5, TallyTiling)

static ge::graphStatus Tile(gert::TilingContext *context) {
    const gert::Tensor *weights = context->GetRequiredInputTensor(2);
    const std::set<std::string> allowed = {"DT_INT64"};
    if (!allowed.count(ge::TypeUtils::DataTypeToSerialString(weights->GetDataType()))) return ge::GRAPH_FAILED;
    auto platform = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
    platform.ReserveLocalMemory(platform_ascendc::ReservedSize::RESERVED_SIZE_16K);
    uint64_t whole, rest;
    context->GetPlatformInfo()->GetLocalMemSize(fe::LocalMemType::UB, whole);
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, rest);
    if (whole - rest != 16384) return ge::GRAPH_FAILED;
    int64_t terms[3] = {0, int64_t(strlen(context->GetAttrs()->GetStr(0))), int64_t(context->GetAttrs()->GetListInt(1)->GetSize())};
    for (int64_t at = 0; at < weights->GetShapeSize(); ++at) terms[0] += weights->GetData<int64_t>()[at];
    TallyTiling tiling;
    tiling.set_parts(context->GetIrInputInstanceInfo(0)->GetInstanceNum());
    tiling.extras.set_hasBias(context->GetOptionalInputShape(1) != nullptr);
    tiling.extras.set_terms(terms);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 4;
    context->SetTilingKey(5);
    return context->SetBlockDim(1);
}

static ge::graphStatus Infer(gert::InferShapeContext *context) {
    *context->GetOutputShape(0) = *context->GetOutputShape(1) = gert::Shape({1});
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
// Adds everything up, and counts its calls in place.
struct Tally : OpDef {
    explicit Tally(const char *name) : OpDef(name) {
        Input("parts").ParamType(DYNAMIC).DataType({ge::DT_INT32});
        Input("bias").ParamType(OPTIONAL).DataType({ge::DT_INT32});
        Input("weights").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
        Input("calls").DataType({ge::DT_INT32});
        Output("calls").DataType({ge::DT_INT32});
        Output("default").DataType({ge::DT_INT32});
        Attr("label").String();
        Attr("steps").AttrType(OPTIONAL).ListInt({1, 2, 3});
        SetInferShape(optiling::Infer).AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(Tally);
}  // namespace ops
