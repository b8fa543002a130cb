// An operator's definition.
#ifndef UNCANN_REGISTER_OP_DEF_REGISTRY_H
#define UNCANN_REGISTER_OP_DEF_REGISTRY_H

#ifdef __cplusplus

#include <deque>

#include "op_impl_registry.h"
#include "tilingdata_base.h"

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };

// These describe an operator to graph mode and to the vendor's build, and mean nothing to a single call.
#define UNCANN_IGNORED(Self, name)      \
    template <typename... Arguments>    \
    Self &name(Arguments...) {          \
        return *this;                   \
    }

struct OpParamDef {
    std::string name, follows;
    Option presence = REQUIRED;
    std::vector<ge::DataType> types;
    bool is_any_of_types = false, is_made_contiguous = false, is_on_host = false, is_scalar = false, starts_as_zero = false;

    OpParamDef &ParamType(Option given) { return presence = given, *this; }
    OpParamDef &DataType(const std::vector<ge::DataType> &given) { return types = given, *this; }
    OpParamDef &DataTypeList(const std::vector<ge::DataType> &given) { return is_any_of_types = true, DataType(given); }
    OpParamDef &Format(const std::vector<ge::Format> &) { return *this; }
    OpParamDef &FormatList(const std::vector<ge::Format> &) { return *this; }
    OpParamDef &UnknownShapeFormat(const std::vector<ge::Format> &) { return *this; }
    OpParamDef &DataTypeForBinQuery(const std::vector<ge::DataType> &) { return *this; }
    OpParamDef &FormatForBinQuery(const std::vector<ge::Format> &) { return *this; }
    OpParamDef &AutoContiguous() { return is_made_contiguous = true, *this; }
    OpParamDef &ValueDepend(Option given, DependScope = DependScope::ALL) { return is_on_host = given != IGNORE, *this; }
    OpParamDef &Scalar() { return is_scalar = true, *this; }
    OpParamDef &InitValue(uint64_t) { return starts_as_zero = true, *this; }
    OpParamDef &Follow(const char *other, FollowType what = FollowType::ALL) {
        return follows = what == FollowType::ALL || what == FollowType::DTYPE ? other : follows, *this;
    }
    UNCANN_IGNORED(OpParamDef, Comment)
    UNCANN_IGNORED(OpParamDef, IgnoreContiguous)
    UNCANN_IGNORED(OpParamDef, Version)
};

struct OpAttrDef {
    std::string name, type, text;
    Option presence = REQUIRED;
    std::vector<int64_t> integers;  // the default
    std::vector<float> reals;

    OpAttrDef &AttrType(Option given) { return presence = given, *this; }
    OpAttrDef &Int(int64_t value = 0) { return type = "int", integers = {value}, *this; }
    OpAttrDef &Bool(bool value = false) { return type = "bool", integers = {value}, *this; }
    OpAttrDef &Float(float value = 0) { return type = "float", reals = {value}, *this; }
    OpAttrDef &String(const char *value = "") { return type = "string", text = value, *this; }
    OpAttrDef &ListInt(const std::vector<int64_t> &values = {}) { return type = "int list", integers = values, *this; }
    OpAttrDef &ListFloat(const std::vector<float> &values = {}) { return type = "float list", reals = values, *this; }
    OpAttrDef &ListBool(const std::vector<bool> &values = {}) {
        return type = "bool list", integers.assign(values.begin(), values.end()), *this;
    }
    UNCANN_IGNORED(OpAttrDef, Comment)
    UNCANN_IGNORED(OpAttrDef, Version)
};

struct OpAICoreConfig {
    std::map<std::string, std::string> extended;
    OpParamDef unused;  // a chip's own dtypes; the operator's are taken for all chips

    OpAICoreConfig(const char * = nullptr) {}
    OpParamDef &Input(const char *) { return unused; }
    OpParamDef &Output(const char *) { return unused; }
    OpAICoreConfig &ExtendCfgInfo(const char *key, const char *value) { return extended[key] = value, *this; }
    UNCANN_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    UNCANN_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    UNCANN_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    UNCANN_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    UNCANN_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    UNCANN_IGNORED(OpAICoreConfig, PrecisionReduceFlag)
};

struct OpAICoreDef {
    std::string operator_type;
    std::vector<std::pair<std::string, OpAICoreConfig>> chips;

    OpAICoreDef &SetTiling(gert::OpImplRegisterV2::TilingFunction function) {
        return gert::OpImplRegisterV2::of(operator_type).Tiling(function), *this;
    }
    OpAICoreDef &AddConfig(const char *soc, const OpAICoreConfig &config = {}) { return chips.emplace_back(soc, config), *this; }
    UNCANN_IGNORED(OpAICoreDef, SetCheckSupport)
    UNCANN_IGNORED(OpAICoreDef, SetOpSelectFormat)
    UNCANN_IGNORED(OpAICoreDef, SetOpSupportInfo)
};

class OpDef {
public:
    // Deques, because a definition may keep a reference to one while it adds the next.
    std::deque<OpParamDef> inputs, outputs;
    std::deque<OpAttrDef> attributes;
    OpAICoreDef core;

    explicit OpDef(const char *name) { core.operator_type = name; }

    OpParamDef &Input(const char *name) { return named(inputs, name); }
    OpParamDef &Output(const char *name) { return named(outputs, name); }
    OpAttrDef &Attr(const char *name) { return named(attributes, name); }
    OpAICoreDef &AICore() { return core; }
    OpDef &SetInferShape(gert::OpImplRegisterV2::ShapeFunction function) {
        return gert::OpImplRegisterV2::of(core.operator_type).InferShape(function), *this;
    }
    OpDef &SetInferDataType(gert::OpImplRegisterV2::TypeFunction function) {
        return gert::OpImplRegisterV2::of(core.operator_type).InferDataType(function), *this;
    }
    UNCANN_IGNORED(OpDef, SetInferShapeRange)
    UNCANN_IGNORED(OpDef, EnableFallBack)
    UNCANN_IGNORED(OpDef, FormatMatchMode)
    UNCANN_IGNORED(OpDef, Comment)

    static std::vector<OpDef (*)()> &makers() {
        static std::vector<OpDef (*)()> all;
        return all;
    }

private:
    template <typename Definition>
    static Definition &named(std::deque<Definition> &all, const char *name) {
        for (Definition &each : all) {
            if (each.name == name) return each;
        }
        all.emplace_back();
        return all.back().name = name, all.back();
    }
};

#undef UNCANN_IGNORED

}  // namespace ops

#define OP_ADD(Operator, ...)                                         \
    __attribute__((unused)) static const bool uncann_added_##Operator = \
        (::ops::OpDef::makers().push_back([]() -> ::ops::OpDef { return Operator(#Operator); }), true);

#endif
#endif
