// A node of a graph. A copy is the same node, which Python keeps.
#ifndef UNCANN_GRAPH_OPERATOR_H
#define UNCANN_GRAPH_OPERATOR_H

#ifdef __cplusplus

#include "../uncann/questions.h"
#include "tensor.h"

namespace uncann {

// Any of the three kinds of string.
struct Name {
    const char *text;
    Name(const char *given) : text(given ? given : "") {}
    Name(const std::string &given) : text(given.c_str()) {}
    Name(const ge::AscendString &given) : text(given.GetString()) {}
};

// A handle, which Python forgets when its last copy goes.
class Shared {
    std::shared_ptr<void> handle;

public:
    Shared() = default;
    explicit Shared(Answer made) : handle(made.as<void>(), [](void *own) { ask("graphs.nodes:forget", own); }) {}
    const void *get() const { return handle.get(); }
};

// As Python reads and gives one: the dtype, the format, the placement, and then the lengths.
inline std::vector<int64_t> words_of(const ge::TensorDesc &desc) {
    std::vector<int64_t> words = desc.GetShape().GetDims();
    words.insert(words.begin(), {desc.GetDataType(), desc.GetFormat(), desc.GetPlacement()});
    return words;
}

inline ge::TensorDesc desc_of(Answer answer) {
    const int64_t *words = answer.first();
    if (answer.count < 3) return {};
    return ge::TensorDesc(ge::Shape(std::vector<int64_t>(words + 3, words + answer.count)), ge::Format(words[1]), ge::DataType(words[0]));
}

inline ge::graphStatus outcome(Answer answer) { return answer.status == 0 ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED; }

}  // namespace uncann

namespace ge {

class Operator {
    using Name = uncann::Name;

public:
    using OpInt = int64_t;
    using OpFloat = float;
    using OpBool = bool;
    using OpString = std::string;
    using OpType = DataType;
    using OpTensor = Tensor;
    using OpListInt = std::vector<int64_t>;
    using OpListFloat = std::vector<float>;
    using OpListBool = std::vector<bool>;
    using OpListString = std::vector<std::string>;
    using OpListType = std::vector<DataType>;
    using OpListListInt = std::vector<std::vector<int64_t>>;

    Operator() = default;
    explicit Operator(Name type) : Operator("", type) {}
    Operator(Name name, Name type) : node(uncann::ask("graphs.nodes:create", name.text, type.text)) {}

    const void *handle() const { return node.get(); }
    bool IsEmpty() const { return handle() == nullptr; }
    std::string GetName() const { return ask("graphs.nodes:label", "name").text(); }
    std::string GetOpType() const { return ask("graphs.nodes:label", "type").text(); }
    graphStatus GetName(AscendString &into) const { return into = GetName().c_str(), GRAPH_SUCCESS; }
    graphStatus GetOpType(AscendString &into) const { return into = GetOpType().c_str(), GRAPH_SUCCESS; }
    size_t GetInputsSize() const { return ask("graphs.nodes:count", "inputs").word; }
    size_t GetOutputsSize() const { return ask("graphs.nodes:count", "outputs").word; }

    // An input or an output goes by its name or its position. A member of a dynamic one is called x0, x1 and so on.
    struct Port {
        uncann::Datum value;
        template <typename Given>
        Port(const Given &given) : value(given) {}
        Port(const AscendString &given) : value(given.GetString()) {}
    };
    Operator &SetInput(Port input, const Operator &source, Port output = 0) {
        return ask("graphs.nodes:link", input.value, source.handle(), output.value), *this;
    }
    Operator &SetInput(Name input, uint32_t member, const Operator &source, Port output = 0) {
        return SetInput(input.text + std::to_string(member), source, output);
    }
    Operator &AddControlInput(const Operator &earlier) { return ask("graphs.nodes:follow", earlier.handle()), *this; }

    TensorDesc GetInputDesc(Port input) const { return uncann::desc_of(ask("graphs.nodes:desc", "inputs", input.value)); }
    TensorDesc GetOutputDesc(Port output) const { return uncann::desc_of(ask("graphs.nodes:desc", "outputs", output.value)); }
    TensorDesc GetInputDescByName(Name input) const { return GetInputDesc(input.text); }
    TensorDesc GetOutputDescByName(Name output) const { return GetOutputDesc(output.text); }
    graphStatus UpdateInputDesc(Port input, const TensorDesc &desc) { return update("inputs", input, desc); }
    graphStatus UpdateOutputDesc(Port output, const TensorDesc &desc) { return update("outputs", output, desc); }

    template <typename Given>
    Operator &SetAttr(Name name, const Given &value) {
        return ask("graphs.nodes:set_attribute", name.text, value), *this;
    }
    template <typename Item>
    Operator &SetAttr(Name name, const std::vector<Item> &items) {
        const std::vector<uncann::Datum> values(items.begin(), items.end());
        return ask("graphs.nodes:set_attribute", name.text, values), *this;
    }
    template <typename Item>
    Operator &SetAttr(Name name, std::initializer_list<Item> items) {
        return SetAttr(name, std::vector<Item>(items));
    }
    Operator &SetAttr(Name name, const AscendString &text) { return SetAttr(name, text.GetString()); }
    Operator &SetAttr(Name name, const Tensor &tensor) {
        const uncann::Datum bytes(tensor.GetData(), tensor.GetSize());
        return ask("graphs.nodes:set_tensor", name.text, uncann::words_of(tensor.GetTensorDesc()), bytes), *this;
    }

    template <typename Number>
    graphStatus GetAttr(Name name, Number &into) const {
        const uncann::Answer answer = attribute(name, uncann::type_of<Number>());
        return answer.count == 1 ? (into = *answer.first<Number>(), GRAPH_SUCCESS) : GRAPH_FAILED;
    }
    template <typename Number>
    graphStatus GetAttr(Name name, std::vector<Number> &into) const {
        static_assert(!std::is_class<Number>::value, "uncann cannot read back a list of strings or of lists");
        const uncann::Answer answer = attribute(name, uncann::type_of<Number>());
        return into.assign(answer.first<Number>(), answer.first<Number>() + answer.count), uncann::outcome(answer);
    }
    graphStatus GetAttr(Name name, std::string &into) const {
        const uncann::Answer answer = attribute(name, DT_STRING);
        return into = answer.text(), uncann::outcome(answer);
    }
    graphStatus GetAttr(Name name, AscendString &into) const {
        const uncann::Answer answer = attribute(name, DT_STRING);
        return into = answer.text(), uncann::outcome(answer);
    }
    graphStatus GetAttr(Name name, Tensor &into) const {
        const TensorDesc desc = uncann::desc_of(ask("graphs.nodes:tensor_part", name.text, 0));
        const uncann::Answer bytes = ask("graphs.nodes:tensor_part", name.text, 1);
        return into = Tensor(desc, bytes.first<uint8_t>(), bytes.count), uncann::outcome(bytes);
    }

protected:
    template <typename... Arguments>
    uncann::Answer ask(const char *question, const Arguments &...arguments) const {
        return uncann::ask(question, handle(), arguments...);
    }

private:
    uncann::Shared node;

    uncann::Answer attribute(Name name, DataType as) const { return ask("graphs.nodes:attribute", name.text, as); }
    graphStatus update(const char *side, Port port, const TensorDesc &desc) {
        return uncann::outcome(ask("graphs.nodes:update_desc", side, port.value, uncann::words_of(desc)));
    }
};

using OperatorPtr = std::shared_ptr<Operator>;

}  // namespace ge

#endif
#endif
