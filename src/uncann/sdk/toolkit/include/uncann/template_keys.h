// The host's side of the ASCENDC_TPL macros. Internal.
#ifndef UNCANN_TEMPLATE_KEYS_H
#define UNCANN_TEMPLATE_KEYS_H

#ifdef __cplusplus

#include <stdint.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace uncann {

enum TemplateKind { TPL_NONE, TPL_CODE, TPL_TYPE, TPL_UINT };

template <typename... Numbers>
std::vector<int64_t> numbers(Numbers... given) {
    return {static_cast<int64_t>(given)...};
}

struct TemplateParameter {
    TemplateKind kind = TPL_NONE;
    std::string name;
    int bits = 0;
    std::vector<int64_t> values;

    TemplateParameter() = default;
    template <typename... Numbers>
    TemplateParameter(TemplateKind what, const char *called, int width, Numbers... given)
        : kind(what), name(called), bits(width), values(numbers(given...)) {
        if (kind != TPL_UINT) return;
        // After the form: a list; or how many ranges, their bounds, and then a list.
        const std::vector<int64_t> listed = std::move(values);
        const size_t ranges = listed.at(0) == 1 ? 0 : listed.at(1), rest = listed[0] == 1 ? 1 : 2 + 2 * ranges;
        values.clear();
        for (size_t at = 2; at < rest; at += 2) {
            for (int64_t value = listed.at(at); value <= listed.at(at + 1); ++value) values.push_back(value);
        }
        values.insert(values.end(), listed.begin() + rest, listed.end());
    }

    size_t position(int64_t value) const { return std::find(values.begin(), values.end(), value) - values.begin(); }
    // One that follows an input's or an output's dtype allows any.
    bool allows(int64_t value) const { return position(value) < values.size() || (kind == TPL_TYPE && values.back() >= 0x10000); }
};

using TemplateList = std::vector<TemplateParameter>;

// For each key that the latest tiling made: whether each argument is a dtype, and its value. Empty if not selected.
inline std::map<uint64_t, std::vector<int64_t>> &template_arguments() {
    static std::map<uint64_t, std::vector<int64_t>> made;
    return made;
}

inline uint64_t template_key(const TemplateList &declared, const std::vector<TemplateList> &selected,
                             const std::vector<int64_t> &given) {
    uint64_t key = 0;
    std::vector<int64_t> arguments;
    std::map<std::string, int64_t> by_name;
    for (size_t at = 0, shift = 0; at < given.size() && at < declared.size(); shift += declared[at++].bits) {
        const TemplateParameter &parameter = declared[at];
        key |= uint64_t(parameter.kind == TPL_UINT ? parameter.position(given[at]) : given[at]) << shift % 64;
        arguments.insert(arguments.end(), {parameter.kind == TPL_TYPE, by_name[parameter.name] = given[at]});
    }
    const bool is_selected = std::any_of(selected.begin(), selected.end(), [&](const TemplateList &choice) {
        return std::all_of(choice.begin(), choice.end(), [&](const TemplateParameter &parameter) {
            return by_name.count(parameter.name) == 0 || parameter.allows(by_name[parameter.name]);
        });
    });
    template_arguments()[key] = is_selected && given.size() == declared.size() ? arguments : std::vector<int64_t>();
    return key;
}

}  // namespace uncann

#endif
#endif
