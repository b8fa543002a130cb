// Launching a kernel, in each of its spellings. Internal.
#ifndef UNCANN_LAUNCH_H
#define UNCANN_LAUNCH_H

#if defined(__cplusplus) && __cplusplus >= 201703L

#include <utility>

#include "numbers.h"
#include "stubs.h"

namespace uncann {

struct Place {
    Site site;
    const char *kernel, *names;
    int64_t blocks;
    void *stream;
    bool is_on_host;
};

template <typename T>
Value pointer_in(const T &argument, Printer &others) {
    if constexpr (std::is_pointer_v<T>) {
        return Value(static_cast<const volatile void *>(argument));
    } else {
        if constexpr (!std::is_null_pointer_v<T>) others("", argument);
        return Value();
    }
}

// A launch takes the void * of aclrtMalloc for any pointer.
struct Untyped {
    const void *pointer;
    template <typename T>
    operator T *() const {
        return static_cast<T *>(const_cast<void *>(pointer));
    }
};
template <typename T>
auto passed(const T &argument) {
    if constexpr (std::is_same_v<T, void *> || std::is_same_v<T, const void *>) {
        return Untyped{argument};
    } else {
        return argument;
    }
}

template <typename Kernel, typename... Arguments>
uint32_t launch(const Place &place, Kernel kernel, Arguments... arguments) {
    Printer others;
    const Value pointers[] = {pointer_in(arguments, others)..., Value()};
    // Each block gets copies, as it does on the card.
    auto body = [=] { [&](auto... own) { kernel(own...); }(passed(arguments)...); };
    const Launch description = {
        place.site,   place.kernel,     place.names,
        pointers,     sizeof...(arguments), place.blocks,
        place.stream, place.is_on_host, others.text.characters,
        [](void *closure) { (*static_cast<decltype(body) *>(closure))(); }, &body,
    };
    constexpr bool is_plain = (std::is_empty_v<Kernel> || std::is_pointer_v<Kernel>) &&
                              (... && std::is_trivially_copyable_v<Arguments>);
    return uncann_launch_plain(&description, is_plain ? sizeof body : 0);
}

// The compiler driver rewrites `kernel<<<blocks, control, stream>>>` as a call of this.
template <typename Kernel>
auto configure(Kernel kernel, Site site, const char *name, const char *names, int64_t blocks,
               const volatile void * = nullptr, void *stream = nullptr) {
    return [=](auto... arguments) { launch({site, name, names, blocks, stream, false}, kernel, arguments...); };
}

template <typename T>
std::decay_t<T> from_word(const Word &word) {
    using Plain = std::decay_t<T>;
    if (word.kind == BYTES) return *reinterpret_cast<const Plain *>(word.first);
    if constexpr (std::is_pointer_v<Plain>) {
        return reinterpret_cast<Plain>(word.first);
    } else if constexpr (std::is_enum_v<Plain>) {
        return static_cast<Plain>(word.first);
    } else if constexpr (std::is_arithmetic_v<Plain> || is_narrow<Plain>) {
        return word.kind == REAL ? Plain(bit_cast<double>(word.first)) : Plain(word.first);
    } else {
        return *reinterpret_cast<const Plain *>(word.first);
    }
}

template <typename T>
bool can_be(const Word &word) {
    if (word.kind == BYTES) return word.end >= int64_t(sizeof(T));
    return !std::is_class_v<std::decay_t<T>> || is_narrow<std::decay_t<T>> || (word.kind == POINTER && word.first != 0);
}

template <typename... Parameters, size_t... AT>
uint32_t launch_words(const Place &place, void (*kernel)(Parameters...), [[maybe_unused]] const Word *words,
                      size_t count, std::index_sequence<AT...>) {
    const bool fits = count == sizeof...(AT) && (... && can_be<Parameters>(words[AT]));
    if (fits) return launch(place, kernel, from_word<Parameters>(words[AT])...);
    const Launch refused = {place.site, place.kernel, place.names, nullptr, 0, place.blocks, place.stream, false, "",
                            nullptr,    nullptr};
    return uncann_launch(&refused);
}

template <typename... Parameters>
uint32_t launch_words(const Place &place, void (*kernel)(Parameters...), const Word *words, size_t count) {
    return launch_words(place, kernel, words, count, std::index_sequence_for<Parameters...>());
}

// The compiler driver puts this round a `this` that the vendor's compiler takes as dependent, and g++ does not.
template <typename T>
constexpr T *dependent(T *self) {
    return self;
}

// For an operator project, whose kernel takes pointers only.
template <typename... Parameters, size_t... AT>
void call_with(void (*kernel)(Parameters...), [[maybe_unused]] void **pointers, std::index_sequence<AT...>) {
    kernel(static_cast<Parameters>(pointers[AT])...);
}

template <size_t COUNT, typename... Parameters>
void call_with(void (*kernel)(Parameters...), void *pointers) {
    static_assert(sizeof...(Parameters) == COUNT,
                  "the kernel must take the operator's inputs and outputs, then the workspace and the tiling");
    call_with(kernel, static_cast<void **>(pointers), std::index_sequence_for<Parameters...>());
}

}  // namespace uncann

#endif
#endif
