// A program with several scenarios, of which its argument chooses one.
#include <cstring>
#include <map>
#include <string>

#include "aclnnop/aclnn_hardsigmoid_backward.h"
#include "aclnnop/level2/aclnn_sigmoid.h"
#include "example.h"

#define EXPECT(condition)                                                      \
    do {                                                                       \
        if (!(condition)) {                                                    \
            std::fprintf(stderr, "line %d: not %s\n", __LINE__, #condition);   \
            std::abort();                                                      \
        }                                                                      \
    } while (0)

static std::map<std::string, void (*)()> scenarios;
#define SCENARIO(name)                                         \
    static void name();                                        \
    static auto name##_entry = scenarios[#name] = name;        \
    static void name()

int main(int, char **arguments) {
    scenarios.at(arguments[1])();
    std::puts("ended");
}

struct Call {
    Card card;
    DeviceTensor<float> x{ACL_FLOAT, {4}, {0, 0, 0, 0}}, y{ACL_FLOAT, {4}, {9, 9, 9, 9}};
    DeviceTensor<char> space{ACL_INT8, {4096}, std::vector<char>(4096)};
    uint64_t size = 0;
    aclOpExecutor *executor = nullptr;

    void plan(const aclTensor *input = nullptr) {
        CHECK(aclnnSigmoidGetWorkspaceSize(input ? input : x.tensor, y.tensor, &size, &executor));
    }
    void launch() {
        plan();
        CHECK(aclnnSigmoid(space.data, size, executor, card.stream));
    }
    int wait() { return aclrtSynchronizeStream(card.stream); }
};

static aclTensor *floats(int64_t count, void *data) {
    return aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, data);
}

static bool message_has(const char *words) {
    const char *message = aclGetRecentErrMsg();
    return message != nullptr && std::strstr(message, words) != nullptr;
}
