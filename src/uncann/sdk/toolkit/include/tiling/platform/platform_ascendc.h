// What tiling code can ask about the chip.
#ifndef UNCANN_TILING_PLATFORM_PLATFORM_ASCENDC_H
#define UNCANN_TILING_PLATFORM_PLATFORM_ASCENDC_H

#ifdef __cplusplus

#include <map>
#include <mutex>
#include <string>

#include "../../uncann/wire.h"

namespace fe {
struct PlatFormInfos : uncann::Platform {};
}  // namespace fe

namespace platform_ascendc {

enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND950, KIRINX90, RESERVED_VERSION,
    ASCEND910_95 = ASCEND950
};
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos *given) : chip(*given) {}

    SocVersion GetSocVersion() const { return static_cast<SocVersion>(chip.family); }
    uint32_t GetCoreNum() const { return chip.cores; }
    uint32_t GetCoreNumAiv() const { return chip.cores; }
    uint32_t GetCoreNumAic() const { return is_split() ? chip.cores / 2 : chip.cores; }
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetLibApiWorkSpaceSize() const { return chip.system_workspace; }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t, uint32_t) const { return slices; }
    // The memories of the Cube unit, which is not modelled, have no bytes.
    void GetCoreMemSize(CoreMemType memory, uint64_t &size) const {
        size = memory == CoreMemType::UB ? chip.ub_bytes : memory == CoreMemType::L2 ? 192 << 20 : 0;
        if (memory == CoreMemType::HBM) size = uint64_t(64) << 30;
    }

private:
    bool is_split() const { return GetSocVersion() == SocVersion::ASCEND910B || GetSocVersion() == SocVersion::ASCEND950; }
    uncann::Platform chip;
};

struct PlatformAscendCManager {
    // Null for a chip that is not known.
    static PlatformAscendC *GetInstance(const char *soc = nullptr) {
        if (soc == nullptr && of_tiling() != nullptr) return of_tiling();
        fe::PlatFormInfos chip = {};
        if (uncann::uncann_platform(soc, &chip) != 0) return nullptr;
        static std::mutex lock;
        static std::map<std::string, PlatformAscendC> made;
        const std::lock_guard<std::mutex> held(lock);
        return &made.emplace(soc ? soc : "", PlatformAscendC(&chip)).first->second;
    }

    // Internal: the chip that a running tiling function is for.
    static PlatformAscendC *&of_tiling() {
        static thread_local PlatformAscendC *platform;
        return platform;
    }
};

}  // namespace platform_ascendc

#endif
#endif
