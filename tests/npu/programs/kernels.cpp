// y = 2x in one tile, with mistakes to choose from.
#include "acl/acl.h"
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y, uint32_t reads, uint32_t writes) {
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(x));
    target.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(y));
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    pipe.InitBuffer(inputs, 1, 4096);
    pipe.InitBuffer(outputs, 1, 4096);
    LocalTensor<float> in = inputs.AllocTensor<float>();
    DataCopy(in, source, reads);  // the read
    inputs.EnQue(in);
    in = inputs.DeQue<float>();
    LocalTensor<float> out = outputs.AllocTensor<float>();
    Adds(out, in, static_cast<float>(GetBlockIdx()), writes);
    Add(out, out, in, writes);
    outputs.EnQue(out);
    inputs.FreeTensor(in);
    out = outputs.DeQue<float>();
    DataCopy(target, out, writes);  // the write
    outputs.FreeTensor(out);
}

extern "C" void launch(uint32_t blocks, void *stream, uint8_t *x, uint8_t *y, uint32_t reads, uint32_t writes) {
    twice<<<blocks, nullptr, stream>>>(x, y, reads, writes);
}
