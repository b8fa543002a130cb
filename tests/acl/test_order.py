"""Streams, events, and the findings about them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncann import acl
from uncann.acl import allocations

X = np.float32([2, 3, 4, 5])


def view(address, shape, strides, offset):
    return acl.aclCreateTensor(shape, acl.ACL_FLOAT, strides, offset, acl.ACL_FORMAT_ND, None, address)


def test_a_copy_before_the_wait_is_an_error_every_time_and_still_right(card, findings):
    out, unrelated = card.tensor(X), card.upload(X)
    card.launch("Pow2", X, np.float32([2]), out)
    card.download(unrelated, X)
    assert findings.taken() == []
    for _ in range(2):
        assert card.download(card.addresses[out], X).tolist() == [4, 9, 16, 25]
        assert "reads 'src' while aclnnPow2" in acl.aclGetRecentErrMsg()
        assert findings.taken() == ["unsynchronized error"]
    acl.aclrtSynchronizeStream(card.stream)
    card.download(card.addresses[out], X)
    assert findings.taken() == []


def test_an_input_may_be_read_early_but_not_changed(card, findings):
    x = card.tensor(X)
    card.launch("Sigmoid", x, X)
    card.download(card.addresses[x], X)
    assert findings.taken() == []
    assert acl.aclrtMemset(card.addresses[x], 16, 0, 16) == 0
    assert findings.taken() == ["unsynchronized error"]


def test_a_queued_copy_to_ordinary_memory_waits(card, findings):
    out, result = card.tensor(X), np.zeros_like(X)
    card.launch("Pow2", X, np.float32([2]), out)
    assert acl.aclrtMemcpyAsync(result, 16, card.addresses[out], 16, acl.ACL_MEMCPY_DEVICE_TO_HOST, card.stream) == 0
    assert result.tolist() == [4, 9, 16, 25]
    assert acl.aclrtMemcpyAsync(result, 16, X, 16, acl.ACL_MEMCPY_HOST_TO_HOST, card.stream) == 207000
    assert findings.taken() == []


def test_interleaved_columns_on_two_streams_do_not_clash(card, findings):
    address = card.upload(np.zeros((4, 2), np.float32))
    card.launch("Sigmoid", X, view(address, [4], [2], 0))
    card.stream, _ = acl.aclrtCreateStream()
    card.launch("Sigmoid", X, view(address, [4], [2], 1))
    assert findings.taken() == []
    card.launch("Sigmoid", X, view(address, [4], [1], 1))
    assert findings.taken() == ["unsynchronized error"]


STEPS = st.tuples(st.sampled_from(["fill", "fill", "record", "wait", "sync", "event"]), *[st.integers(0, 2)] * 2)


@settings(max_examples=200)
@given(steps=st.lists(STEPS, max_size=25))
def test_order_against_sets_of_ancestors(findings, steps):
    """Here each stream, event and the host simply has the set of all work that is before it."""
    acl.aclInit(), acl.aclrtSetDevice(0)
    streams, events = ([create()[0] for _ in range(3)] for create in (acl.aclrtCreateStream, acl.aclrtCreateEvent))
    cells = [acl.aclrtMalloc(1)[0] for _ in range(3)]
    behind, recorded, host, writes = [set(), set(), set()], [set(), set(), set()], set(), [set(), set(), set()]
    is_racy = [False] * 3
    for number, (step, stream, other) in enumerate(steps, 1):
        if step == "fill":
            acl.aclrtMemsetAsync(cells[other], 1, number, 1, streams[stream])
            races = not writes[other] <= behind[stream] | host
            assert findings.taken() == ["unsynchronized error"] * races
            is_racy[other] |= races
            behind[stream].add(number), writes[other].add(number)
        elif step == "record":
            acl.aclrtRecordEvent(events[other], streams[stream])
            recorded[other] = set(behind[stream])
        elif step == "wait":
            acl.aclrtStreamWaitEvent(streams[stream], events[other])
            behind[stream] |= recorded[other]
        elif step == "sync":
            acl.aclrtSynchronizeStream(streams[stream])
            host |= behind[stream]
        else:
            acl.aclrtSynchronizeEvent(events[other])
            host |= recorded[other]
        for cell, numbers, racy in zip(cells, writes, is_racy, strict=True):
            assert racy or allocations.find(cell).raw[0] == max(numbers & host, default=0)
    acl.aclFinalize()


def test_event_times(card, findings):
    (start, _), (end, _) = acl.aclrtCreateEvent(), acl.aclrtCreateEventExWithFlag(acl.ACL_EVENT_TIME_LINE)
    assert acl.aclrtEventElapsedTime(start, end) == (None, 107006)
    acl.aclrtRecordEvent(start, card.stream)
    card.launch("Sigmoid", X, X)
    acl.aclrtRecordEvent(end, card.stream)
    assert acl.aclrtEventElapsedTime(start, end) == (None, 107006)
    assert findings.taken() == ["unsynchronized error"]
    assert acl.aclrtQueryEventStatus(end) == (acl.ACL_EVENT_RECORDED_STATUS_COMPLETE, 0)
    assert acl.aclrtEventElapsedTime(start, end)[0] > 0


def test_devices_keep_their_streams_and_memory_apart(card, findings):
    x = card.tensor(X)
    assert acl.aclrtSetDevice(1) == 0
    size, executor, _ = card.phase_one("Sigmoid", X, X)
    assert acl.aclnnSigmoid(acl.aclrtMalloc(size)[0], size, executor, card.stream) == 361001
    assert findings.taken() == ["unsupported error"]
    card.stream, _ = acl.aclrtCreateStream()
    card.launch("Sigmoid", x, X)
    assert acl.aclrtSynchronizeDevice() == 507035
    assert "'self' is on device 0" in acl.aclGetRecentErrMsg()
    assert findings.taken() == ["out-of-bounds error"]
    assert acl.aclrtDeviceEnablePeerAccess(0, 0) == 0
    assert card.run("Pow2", x, np.float32([1]), X * 0).tolist() == X.tolist()


@pytest.mark.parametrize("is_explicit", [False, True])
def test_a_stream_ends_with_its_context(card, findings, is_explicit):
    context = acl.aclrtCreateContext(2)[0] if is_explicit else acl.aclrtSetDevice(2)
    stream, _ = acl.aclrtCreateStream()
    assert (acl.aclrtDestroyContext(context) if is_explicit else acl.aclrtResetDevice(2)) == 0
    assert acl.aclrtSynchronizeStream(stream) == 107003
    assert acl.aclrtDestroyStream(stream) == 0
    assert findings.taken() == ["use-after-free error", "use-after-free warning"]


def test_a_device_stays_until_its_last_user_resets_it(card):
    assert acl.aclrtSetDevice(0) == acl.aclrtResetDevice(0) == acl.aclrtSynchronizeStream(card.stream) == 0


def test_memory_in_use_returns_to_its_level(card, findings):
    x, before = card.tensor(X), acl.aclrtGetMemInfo(acl.ACL_HBM_MEM)
    held = []
    for _ in range(5):
        out = card.tensor(X)
        size, executor, _ = acl.aclnnSigmoidGetWorkspaceSize(x, out)
        held += [card.addresses[out], acl.aclrtMalloc(size)[0]]
        assert acl.aclnnSigmoid(held[-1], size, executor, card.stream) == 0
    assert acl.aclrtGetMemInfo(acl.ACL_HBM_MEM)[0] < before[0]
    acl.aclrtSynchronizeStream(card.stream)
    assert [acl.aclrtFree(each) for each in held] == [0] * 10
    assert acl.aclrtGetMemInfo(acl.ACL_HBM_MEM) == before
    assert findings.taken() == []


def test_a_rebound_executor_sees_new_overlaps(card):
    memory = card.upload(np.float32([1, 2, 3, 4, 5]))
    x, two, out = card.tensor(X), card.tensor(np.float32([2])), card.tensor(X)
    size, executor, _ = acl.aclnnPow2GetWorkspaceSize(x, two, out)
    assert acl.aclSetAclOpExecutorRepeatable(executor) == 0
    assert acl.aclSetInputTensorAddr(executor, 0, x, memory) == acl.aclSetTensorAddr(executor, 2, out, memory + 4) == 0
    assert acl.aclnnPow2(acl.aclrtMalloc(size)[0], size, executor, card.stream) == 0
    acl.aclrtSynchronizeStream(card.stream)
    assert card.download(memory, np.zeros(5, np.float32)).tolist() == [1, 1, 4, 9, 16]
    assert acl.aclSetOutputTensorAddr(executor, 1, out, memory) == 161002
    assert acl.aclSetTensorAddr(None, 0, x, memory) == acl.aclSetTensorAddr(executor, 0, None, memory) == 561103


@pytest.mark.parametrize(
    ("used", "cleared", "severity"), [(4, 32, "warning"), (8, 32, "error"), (4, 16, "error")], ids=str
)
def test_clearing_a_whole_pool_under_work_on_its_parts(card, findings, used, cleared, severity):
    pool = card.upload(np.ones(8, np.float32))
    card.launch("InplaceNeg", acl.aclCreateTensor([used], acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, [used], pool))
    assert acl.aclrtMemset(pool, 32, 0, cleared) == 0
    assert findings.taken() == [f"unsynchronized {severity}"]
