// y = x / (1 + |x|), for any length. The blocks take the tiles in turn.
#include "kernel_operator.h"
#include "softsign_tiling.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void softsign(GM_ADDR x, GM_ADDR y, SoftsignTiling tiling) {
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(x), tiling.length);
    target.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(y), tiling.length);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    pipe.InitBuffer(inputs, 2, tiling.tile * sizeof(float));
    pipe.InitBuffer(outputs, 2, tiling.tile * sizeof(float));

    for (uint32_t at = GetBlockIdx() * tiling.tile; at < tiling.length; at += GetBlockNum() * tiling.tile) {
        // DataCopy would round the last tile down to 32 bytes. DataCopyPad is exact.
        const uint32_t count = Std::min(tiling.tile, tiling.length - at);
        const DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
        LocalTensor<float> in = inputs.AllocTensor<float>();
        DataCopyPad(in, source[at], bytes, DataCopyPadExtParams<float>{});
        inputs.EnQue(in);

        in = inputs.DeQue<float>();
        LocalTensor<float> out = outputs.AllocTensor<float>();
        Abs(out, in, count);
        Adds(out, out, 1.0f, count);
        Div(out, in, out, count);
        outputs.EnQue(out);
        inputs.FreeTensor(in);

        out = outputs.DeQue<float>();
        DataCopyPad(target[at], out, bytes);
        outputs.FreeTensor(out);
    }
}
