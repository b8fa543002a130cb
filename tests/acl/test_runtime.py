import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from uncann import acl
from uncann.acl import allocations, unmodelled

TO_DEVICE, TO_HOST = acl.ACL_MEMCPY_HOST_TO_DEVICE, acl.ACL_MEMCPY_DEVICE_TO_HOST


def peek(address):
    """Device memory as it is now, without the wait that a copy implies."""
    return ctypes.c_float.from_address(address + allocations.find(address).shift).value


def test_the_life_of_the_runtime(monkeypatch):
    for _ in range(2):
        assert acl.aclInit(None) == 0
        assert acl.aclInit(None) == acl.ACL_ERROR_REPEAT_INITIALIZE == 100002
        assert acl.aclrtMalloc(8, 0) == acl.aclrtCreateStream() == (None, 107002)
        assert "call aclrtSetDevice" in acl.aclGetRecentErrMsg()
        count, _ = acl.aclrtGetDeviceCount()
        assert acl.aclrtSetDevice(count) == 107001
        assert acl.aclrtSetDevice(count - 1) == 0
        assert acl.aclrtGetDevice() == (count - 1, 0)
        assert acl.aclrtResetDevice(count - 1) == 0
        assert acl.aclrtGetDevice() == (None, 107002)
        assert acl.aclFinalize() == 0
        assert acl.aclFinalize() == 100037
    monkeypatch.setenv("UNCANN_SOC", "Ascend1")
    assert acl.aclInit(None) == 100000
    assert "UNCANN_SOC" in acl.aclGetRecentErrMsg()


def test_a_stream_keeps_order_and_runs_when_waited_for(card):
    x, out = card.tensor(np.float32([2])), card.tensor(np.float32([-1]))
    other, _ = acl.aclrtCreateStream()
    card.launch("Pow2", x, x, out)
    card.launch("Pow2", out, x, out)
    assert acl.aclrtSynchronizeStream(other) == 0
    assert peek(card.addresses[out]) == -1
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert peek(card.addresses[out]) == 16


@pytest.mark.parametrize(
    "wait", [lambda card: acl.aclrtSynchronizeDevice(), lambda card: acl.aclrtDestroyStream(card.stream)]
)
def test_queued_work_outlives_its_descriptors_and_its_inputs(card, wait):
    x, out = card.tensor(np.zeros(1 << 20, np.float32)), card.tensor(np.ones(1 << 20, np.float32))
    card.launch("Sigmoid", x, out)
    assert acl.aclDestroyTensor(x) == acl.aclDestroyTensor(out) == acl.aclrtFree(card.addresses[x]) == 0
    assert wait(card) == 0
    assert peek(card.addresses[out]) == 0.5


def test_a_long_queue_keeps_its_order(card):
    address = card.upload(np.zeros(1, np.int32))
    (source, _), (target, _) = acl.aclrtMallocHost(6000), acl.aclrtMallocHost(6000)
    given, seen = (np.ctypeslib.as_array((ctypes.c_int32 * 1500).from_address(each)) for each in (source, target))
    given[:], seen[:] = range(1500), 0
    for at in range(0, 6000, 4):
        assert acl.aclrtMemcpyAsync(address, 4, source + at, 4, TO_DEVICE, card.stream) == 0
        assert acl.aclrtMemcpyAsync(target + at, 4, address, 4, TO_HOST, card.stream) == 0
    assert seen[-1] == 0
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert seen.tolist() == list(range(len(seen)))


def test_copies_between_all_kinds_of_memory(card):
    (first, _), (second, _), (host, _) = acl.aclrtMalloc(8), acl.aclrtMalloc(8), acl.aclrtMallocHost(8)
    assert first % 64 == 0
    result = bytearray(4)
    assert acl.aclrtMemcpy(first, 8, b"abcdefgh", 8, TO_DEVICE) == 0
    assert acl.aclrtMemcpy(second, 8, first + 2, 6, acl.ACL_MEMCPY_DEVICE_TO_DEVICE) == 0
    assert acl.aclrtMemcpy(host, 8, second, 4, acl.ACL_MEMCPY_DEFAULT) == 0
    assert acl.aclrtMemcpy(result, 4, host, 4, acl.aclrtMemcpyKind.ACL_MEMCPY_HOST_TO_HOST) == 0
    assert result == b"cdef"
    assert acl.aclrtFree(host) == acl.aclrtFreeHost(first) == 107000
    assert acl.aclrtFree(first) == acl.aclrtFreeHost(host) == 0


def test_bad_memory_calls(card):
    address, freed = card.upload(np.zeros(8, np.uint8)), card.upload(np.zeros(8, np.uint8))
    acl.aclrtFree(freed)
    for call, words in [
        (
            lambda: acl.aclrtMemcpy(address, 4, bytes(8), 8, TO_DEVICE),
            "'count' is 8; allowed: at most 'destMax'",
        ),
        (
            lambda: acl.aclrtMemcpy(address, 99, bytes(65), 65, TO_DEVICE),
            "'dst' needs 65 bytes, but its memory has 8",
        ),
        (lambda: acl.aclrtMemcpy(address, 8, bytes(4), 8, TO_DEVICE), "'src' needs 8 bytes"),
        (lambda: acl.aclrtMemcpy(freed, 8, bytes(8), 8, TO_DEVICE), "freed at"),
        (lambda: acl.aclrtMemcpy(bytearray(8), 8, address, 8, TO_DEVICE), "a host pointer"),
        (lambda: acl.aclrtMemcpy(bytes(8), 8, address, 8, TO_HOST), "'dst' is read-only"),
        (lambda: acl.aclrtMemcpy(np.zeros(4)[::2], 8, address, 8, TO_HOST), "not a C-contiguous array"),
        (lambda: acl.aclrtMemcpy(address, 8, [1, 2], 8, TO_DEVICE), "'src' is of type list"),
        (lambda: acl.aclrtMemcpy(None, 8, address, 8, TO_HOST), "'dst' is null"),
        (lambda: acl.aclrtMemcpy(address, 8, bytes(8), 8, 99), "'kind' is 99"),
        (lambda: acl.aclrtMalloc(0)[1], "'size' is 0"),
        (lambda: acl.aclrtMalloc(-1)[1], "'size' is -1"),
        (lambda: acl.aclrtMalloc(8, 55)[1], "'policy' is 55"),
        (lambda: acl.aclrtFree(freed), "not yet freed"),
        (lambda: acl.aclrtFree(address + 1), "'devPtr' is 0x"),
    ]:
        assert call() == 107000
        assert words in acl.aclGetRecentErrMsg()
    assert acl.aclrtMalloc(2**62) == acl.aclrtMalloc(2**63 - 1) == (None, 207001)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"viewDims": [2, -1]}, "'viewDims[1]' is -1"),
        ({"viewDims": 3}, "'viewDims' is of type int"),
        ({"stride": [-1, 1]}, "'stride[0]' is -1"),
        ({"stride": [1]}, "'stride' has 1 entries; allowed: 2"),
        ({"offset": -4}, "'offset' is -4"),
        ({"dataType": 5}, "'dataType' is 5"),
        ({"tensorData": np.ones(6)}, "'tensorData' is of type ndarray"),
    ],
)
def test_a_bad_tensor_is_null(changes, words):
    valid = {
        "viewDims": [2, 3],
        "dataType": 0,
        "stride": [3, 1],
        "offset": 0,
        "format": 2,
        "storageDims": [6],
    }
    assert acl.aclCreateTensor(**valid | {"tensorData": None} | changes) is None
    assert words in acl.aclGetRecentErrMsg()


def test_scalars():
    scalar = acl.aclCreateScalar(np.float32(1.5), acl.ACL_FLOAT)
    assert acl.aclDestroyTensor(scalar) == 161002
    assert [acl.aclDestroyScalar(scalar) for _ in range(2)] == [0, 161002]
    for value, data_type in [
        (300, acl.ACL_INT8),
        (1.5, acl.ACL_INT32),
        ("1", acl.ACL_FLOAT),
        (1, acl.ACL_STRING),
    ]:
        assert acl.aclCreateScalar(value, data_type) is None


def test_the_message_belongs_to_its_thread_and_is_read_once():
    acl.aclrtSetDevice(-1)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(acl.aclGetRecentErrMsg).result() is None
    assert acl.aclGetRecentErrMsg() == "aclrtSetDevice: 'deviceId' is -1; allowed: 0 to 7 [107001]"
    assert acl.aclGetRecentErrMsg() is None


def test_only_a_call_that_would_not_compile_raises():
    with pytest.raises(TypeError, match=r"aclnnSigmoidGetWorkspaceSize\(self, out, /\) takes 2 arguments, not 1"):
        acl.aclnnSigmoidGetWorkspaceSize(None)
    with pytest.raises(TypeError, match="deviceId"):
        acl.aclrtSetDevice()


def test_several_threads(card):
    def work(number):
        assert acl.aclrtSetDevice(0) == 0
        x = np.full(5000, number, np.int32)
        return [card.run("Pow2", x, np.int32([2]), x)[-1] for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[number**2] * 10 for number in range(4)]


def test_what_a_framework_sets_and_asks(monkeypatch):
    assert [acl.aclGetDeviceCapability(0, each) for each in acl.aclDeviceInfo] == [(20, 0), (40, 0), (192 << 20, 0)]
    monkeypatch.setenv("UNCANN_SOC", "Ascend310P3")
    assert acl.aclGetDeviceCapability(0, acl.ACL_DEVICE_INFO_AI_CORE_NUM) == (8, 0)
    assert acl.aclGetDeviceCapability(8, 0) == (None, 107001)
    for value in (1, 0):
        assert acl.aclrtSetSysParamOpt(acl.ACL_OPT_DETERMINISTIC, value) == 0
        assert acl.aclrtGetSysParamOpt(acl.ACL_OPT_DETERMINISTIC) == (value, 0)
    assert acl.aclrtSetOpWaitTimeout(1) == 0
    assert acl.aclopCompileAndExecute("OneHot") != 0
    assert "the graph operator 'OneHot'" in acl.aclGetRecentErrMsg()
    assert acl.aclrtSetDeviceSatMode(acl.ACL_RT_OVERFLOW_MODE_SATURATION) == 0
    assert "saturation is not modelled" in acl.aclGetRecentErrMsg()
    description = acl.aclCreateTensorDesc(acl.ACL_FLOAT, [2], acl.ACL_FORMAT_ND)
    assert acl.aclSetTensorShape(description, [3, 4]) == acl.aclSetTensorFormat(description, acl.ACL_FORMAT_NC) == 0
    assert (acl.aclGetTensorDescSize(description), acl.aclGetTensorDescFormat(description)) == (48, acl.ACL_FORMAT_NC)
    acl.aclDestroyTensorDesc(description)


@pytest.mark.parametrize("name", unmodelled.SUBJECTS)
def test_a_function_that_is_only_for_linking_names_itself(name):
    assert unmodelled.refusal(name)() == acl.ACL_ERROR_API_NOT_SUPPORT
    assert f"{name}: {unmodelled.SUBJECTS[name]} is not modelled" in acl.aclGetRecentErrMsg()
