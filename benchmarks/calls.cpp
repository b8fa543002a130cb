// The C side of benchmarks/programs.py. Its argument chooses a measurement, and it prints numbers.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <string>

#include "aclnnop/aclnn_heaviside.h"
#include "example.h"

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

static long resident_bytes() {
    long size, resident;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * sysconf(_SC_PAGESIZE);
}

struct Operands {
    DeviceTensor<float> x, values, out;
    explicit Operands(int64_t count, const std::vector<float> &ones)
        : x(ACL_FLOAT, {count}, ones), values(ACL_FLOAT, {count}, ones), out(ACL_FLOAT, {count}, ones) {}
    explicit Operands(int64_t count) : Operands(count, std::vector<float>(count, 1)) {}

    uint64_t size;
    aclOpExecutor *executor;
    void plan() { CHECK(aclnnHeavisideGetWorkspaceSize(x.tensor, values.tensor, out.tensor, &size, &executor)); }
};

// The best time for one call, over rounds that each end in a wait.
static double best(Card &card, Operands &operands, int rounds, int calls) {
    DeviceTensor<char> space(ACL_INT8, {4096}, std::vector<char>(4096));
    double least = 1e9;
    for (int round = 0; round < rounds; ++round) {
        const double start = now();
        for (int call = 0; call < calls; ++call) {
            operands.plan();
            CHECK(aclnnHeaviside(space.data, operands.size, operands.executor, card.stream));
        }
        CHECK(aclrtSynchronizeStream(card.stream));
        least = std::min(least, (now() - start) / calls);
    }
    return least;
}

int main(int, char **arguments) {
    const std::string what = arguments[1];
    Card card;
    if (what == "memory") {
        for (int call = 1; call <= 100000; ++call) {
            Operands operands(1 + call % 5000);
            operands.plan();
            card.run(aclnnHeaviside, operands.size, operands.executor);
            if (call == 10000 || call == 100000) std::printf("%ld\n", resident_bytes());
        }
    } else {
        Operands operands(what == "large" ? 1 << 24 : 16);
        std::printf("%g\n", best(card, operands, what == "first" ? 1 : 40, what == "small" ? 200 : 1));
    }
}
