#include "kernel_operator.h"

using namespace AscendC;

template <typename T, bool IS_SCALED>
__aicore__ inline void Run(GM_ADDR x, GM_ADDR target, GM_ADDR error, const SquaredErrorTiling &tiling) {
    GlobalTensor<T> sources[2], result;
    sources[0].SetGlobalBuffer(reinterpret_cast<__gm__ T *>(x), tiling.length);
    sources[1].SetGlobalBuffer(reinterpret_cast<__gm__ T *>(target), tiling.length);
    result.SetGlobalBuffer(reinterpret_cast<__gm__ T *>(error), tiling.length);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs[2];
    TQue<TPosition::VECOUT, 1> outputs;
    for (auto &queue : inputs) pipe.InitBuffer(queue, 2, tiling.tile * sizeof(T));
    pipe.InitBuffer(outputs, 2, tiling.tile * sizeof(T));

    for (uint64_t at = GetBlockIdx() * tiling.tile; at < tiling.length; at += GetBlockNum() * tiling.tile) {
        const uint32_t count = Std::min(static_cast<uint64_t>(tiling.tile), tiling.length - at);
        const DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        for (int side = 0; side < 2; ++side) {
            LocalTensor<T> in = inputs[side].template AllocTensor<T>();
            DataCopyPad(in, sources[side][at], bytes, DataCopyPadExtParams<T>{});
            inputs[side].EnQue(in);
        }

        LocalTensor<T> left = inputs[0].template DeQue<T>(), right = inputs[1].template DeQue<T>();
        LocalTensor<T> out = outputs.AllocTensor<T>();
        Sub(out, left, right, count);
        Mul(out, out, out, count);
        if constexpr (IS_SCALED) Muls(out, out, static_cast<T>(tiling.scale), count);
        outputs.EnQue(out);
        inputs[0].FreeTensor(left);
        inputs[1].FreeTensor(right);

        out = outputs.DeQue<T>();
        DataCopyPad(result[at], out, bytes);
        outputs.FreeTensor(out);
    }
}

extern "C" __global__ __aicore__ void squared_error(GM_ADDR x, GM_ADDR target, GM_ADDR error, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(0)) {
        Run<DTYPE_X, false>(x, target, error, data);
    } else if (TILING_KEY_IS(1)) {
        Run<DTYPE_X, true>(x, target, error, data);
    }
}
