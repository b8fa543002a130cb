#ifndef SOFTSIGN_TILING_H
#define SOFTSIGN_TILING_H

#include <cstdint>

struct SoftsignTiling {
    uint32_t length;
    uint32_t tile;  // elements; a multiple of 8
};

#endif
