// Not a sigmoid: it writes its template arguments, through a plain pointer.
#include "kernel_operator.h"
#include "sigmoid_key.h"

template <typename T, uint32_t COUNT>
__global__ __aicore__ void sigmoid(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(SigmoidTiling);
    GET_TILING_DATA(data, tiling);
    for (uint32_t at = 0; at < COUNT; ++at) reinterpret_cast<__gm__ T *>(y)[at] = data.factor * sizeof(T) + COUNT;
}
