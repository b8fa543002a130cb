// What the vendor's compiler takes and a plain g++ does not. Exits with 0, and has no finding.
struct BeforeAnyInclude {
    uint32_t length;
};

#define BYTES 256
#define count 3
#define T 4
#include "kernel_operator.h"
static_assert(BYTES == 256 && T == 4);
#undef T
#undef count
#include "acl/acl.h"
#include "kernel_struct_data_copy.h"
#include "kernel_tpipe_impl.h"

// The C library has these names, and a card does not.
constexpr int32_t INT_MAX = 7, EOF = 8, errno = 9, RAND_MAX = 10;
extern "C" __global__ __aicore__ void hypot(GM_ADDR) {}
constexpr int PI = 3;  // as AscendC has

#define CHECK(condition) ascendc_assert(condition)

[aicore] inline void adds(const AscendC::LocalTensor<float> &tensor) { Adds<float>(tensor, tensor, 1.0f, 64); }

using namespace AscendC;
using Element = int32_t;

struct BitFields {
    unsigned low : 4;
    unsigned high : 28;
};

template <typename T>
struct Discards {
    uint32_t n = 8;
    LocalTensor<float> sums;
    LocalTensor<Element> x;
    DataCopyExtParams row, other;
    __aicore__ void Run() {
        row = {1, n * sizeof(float), 0, 0, 0};
        other = {1, GetBlockNum() * sizeof(T), 0, 0, 0};
        if constexpr (std::is_same_v<Element, float>) Add(sums, x, x, this->n);
    }
};

__global__ __aicore__ void kernel(GM_ADDR y, GM_ADDR workspace) {
    Discards<Element>().Run();
    uint32_t blocks = GetBlockNum() ASSERT(blocks != 0);
    CHECK(blocks == 1 && PI == 3 && AscendC::PI > 3.14f && FLT_MAX > 1e38f && Std::get<1>(Std::make_tuple(1, 2)) == 2);
    CHECK(TOTAL_UB_SIZE == 196608 && FULL_MASK + 1 == 0 && AscendCUtils::GetBitSize(B32_BYTE_SIZE) == 32);
    CHECK(GetBitCount<1>(5) == 2 && CountLeadingZero(5) == 61 && GetSFFValue<0>(5) == 1);
    CHECK(CountBitsCntSameAsSignBit(0x0F00000000000000) == 3 && CountBitsCntSameAsSignBit(-1) == -1);
    CHECK((Cast<float, int32_t, RoundMode::CAST_ROUND>(2.5f)) == 3 && Cast(Cast(257.0f)) == 256 && abs(-2) == 2);

    static constexpr TQueConfig config = {false, false, false, 256, 1};
    TPipe pipe;
    TQue<TPosition::VECOUT, 1, &config> queue;
    pipe.InitBuffer(queue, 1, 256);
    LocalTensor<float> tensor = queue.AllocTensor<float>(), tail, placed;
    tail.SetAddrWithOffset(tensor, 32), tail.SetBufferLen(64);
    CHECK(tail.GetSize() == 16 && TPosition(tail[8].GetPosition()) == TPosition::VECOUT);
    const uint32_t lengths[] = {2, 3};
    tail.SetShapeInfo(ShapeInfo(2, lengths));
    CHECK(GetShapeSize(tail.GetShapeInfo()) == 6 && tail.GetShapeInfo().dataFormat == DataFormat::ND);

    GlobalTensor<float> result, spill;
    result.SetGlobalBuffer((__gm__ float *)y), spill.SetGlobalBuffer((__gm__ float *)workspace);
    pipe.InitSpmBuffer(spill, 256);
    Duplicate(tensor, 1.0f, 64), adds(tensor);
    pipe.WriteSpmBuffer(tensor, 8, 32);
    Duplicate(tensor, 5.0f, 64);
    pipe.ReadSpmBuffer(tail, 8, 32);
    placed.address_.logicPos = uint8_t(TPosition::VECOUT);
    placed.address_.bufferAddr = tensor.GetPhyAddr(24);
    DataCopy(result, placed, 16);
    PipeBarrier<PIPE_ALL>();
    CHECK(result.address_[7] == 5 && *(result.address_ + 8) == 2);
    queue.FreeTensor(tensor);

    TQueBind<TPosition::LCM, TPosition::LCM, 1> through;
    pipe.InitBuffer(through, 1, 32);
    tensor = through.AllocTensor<float>();
    DataCopy(tensor, result, DataCopyParams(1, 1, 0, 0), {});
    through.EnQue(tensor);
    DataCopy(spill, through.DeQue<float>(), 8);
    through.FreeTensor(tensor);
}

template <typename T>
__aicore__ inline T larger(T a, T b) {
    return a > b ? a : b;
}

// A struct's fields read as the manual's types.
__global__ __aicore__ void fields(uint32_t n, float value) {
    TPipe pipe;
    TBuf<> space;
    pipe.InitBuffer(space, 256);
    space.EnQue(space.AllocTensor<float>());
    const LocalTensor<float> tensor = space.DeQue<float>();
    SumParams row;
    row.inner = row.n = n;
    const DataCopyExtParams sizes{1, row.n * 4, 0, 0, 0};
    CHECK(larger(sizes.blockLen, n) == 32 && Ceil(sizes.blockLen, 5) == 7 && larger(block_num, int64_t(0)) == 1);
    CHECK(larger(TopKInfo{1, 32, -2}.n, -3) == -2 && larger(SoftMaxShapeInfo{1, 16, 1, 9}.oriSrcK, n) == 9);

    const DataCopyPadExtParams<float> padding{true, 0, 0, value};
    DataCopyPadParams().paddingValue = n, PadParams().padValue = row.n;
    const WelfordUpdateParam step = {1, n, n, 0.5f};
    UnaryRepeatParams strides{1, 1, 8, 8, false};
    strides.blockNumber = 8, strides.repeatStrideMode = false;
    const float copied = padding.paddingValue;
    MetricsProfStart(), SetPadValue<float, TPosition::MAX>(copied);
    Duplicate(tensor, padding.paddingValue, n);
    Muls(tensor, tensor, step.nRec, n, 1, strides);
    Sum<float, -1, false, false>(tensor[8], tensor, row);
    PipeBarrier<PIPE_ALL>();
    CHECK(tensor.GetValue(8) == 12);

    const uint mode = 2;  // as a tiling would pass it
    const float_t first = tensor(block_idx);
    CHECK(first == 1.5f && CMPMODE(mode) == CMPMODE::EQ && CMPMODE(5) == CMPMODE::NE);
    CHECK(sff1(8) == 3 && bcnt0(1) == 63 && conv_f322s32r(2.5f) == 2 && ConstCeil(n, 3) == 3);
    FusedMulAdd<float, false>(tensor, tensor, tensor, MASK_PLACEHOLDER, 0, {});
}

static_assert(g_coreType == AIV, "in a file that does not use the Cube");
__global__ __mix__(1, 2) void paired() { CHECK(GetTaskRation() == (g_coreType == AIV ? 2 : 1)); }

int main() {
    void *y, *workspace;
    aclrtSetDevice(0), aclrtMalloc(&y, 64, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMalloc(&workspace, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(workspace, 256, 0, 256);
    kernel<<<1, nullptr, nullptr>>>(y, workspace);
    fields<<<1, nullptr, nullptr>>>(8, 3.0f);
    paired<<<1, nullptr, nullptr>>>();
    return aclrtSynchronizeDevice() + aclrtFree(y) + aclrtFree(workspace);
}
