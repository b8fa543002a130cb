#include "register/op_def_registry.h"

namespace ops {

// error = scale * (x - target)^2
class SquaredError : public OpDef {
public:
    explicit SquaredError(const char *name) : OpDef(name) {
        const std::vector<ge::DataType> types = {ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_INT32};
        const std::vector<ge::Format> formats(types.size(), ge::FORMAT_ND);
        Input("x").ParamType(REQUIRED).DataType(types).Format(formats).AutoContiguous();
        Input("target").ParamType(REQUIRED).DataType(types).Format(formats).AutoContiguous();
        Output("error").ParamType(REQUIRED).DataType(types).Format(formats);
        Attr("scale").AttrType(OPTIONAL).Float(1);
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(SquaredError);

}  // namespace ops
