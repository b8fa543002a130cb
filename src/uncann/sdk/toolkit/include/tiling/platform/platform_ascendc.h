// What tiling code can ask about the chip.
#ifndef UNCANN_TILING_PLATFORM_PLATFORM_ASCENDC_H
#define UNCANN_TILING_PLATFORM_PLATFORM_ASCENDC_H

#ifdef __cplusplus

#include <map>
#include <mutex>
#include <string>

#include "../../uncann/wire.h"

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };

struct PlatFormInfos : uncann::Platform {
    uint32_t GetCoreNum() const { return cores; }
    // The memories of the Cube unit, which is not modelled, have no bytes.
    void GetLocalMemSize(LocalMemType memory, uint64_t &size) const {
        size = memory == LocalMemType::UB ? ub_bytes : memory == LocalMemType::L2 ? 192 << 20 : 0;
        if (memory == LocalMemType::HBM) size = uint64_t(64) << 30;
    }
};

}  // namespace fe

namespace platform_ascendc {

enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND950, KIRINX90, RESERVED_VERSION,
    ASCEND910_95 = ASCEND950
};
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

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
    void GetCoreMemSize(CoreMemType memory, uint64_t &size) const {
        chip.GetLocalMemSize(static_cast<fe::LocalMemType>(memory), size);
        if (memory == CoreMemType::UB) size -= reserved;
    }
    void ReserveLocalMemory(ReservedSize size) { reserved = 8192 << static_cast<int>(size); }

private:
    bool is_split() const { return GetSocVersion() == SocVersion::ASCEND910B || GetSocVersion() == SocVersion::ASCEND950; }
    fe::PlatFormInfos chip;
    uint64_t reserved = 0;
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
