"""Capturing a stream's work, and running it again."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from uncann import acl

ONES = np.ones(4, np.float32)
GLOBAL, THREAD_LOCAL, RELAXED = range(3)


def begin(card, mode=GLOBAL):
    assert acl.aclmdlRICaptureBegin(card.stream, mode) == 0


def end(card):
    model, status = acl.aclmdlRICaptureEnd(card.stream)
    assert status == 0, acl.aclGetRecentErrMsg()
    return model


def replay(card, model):
    assert acl.aclmdlRIExecuteAsync(model, card.stream) == 0
    return acl.aclrtSynchronizeStream(card.stream)


def on(stream, card, name, *arguments):
    own, card.stream = card.stream, stream
    card.launch(name, *arguments)
    card.stream = own


def link(first, then):
    event, _ = acl.aclrtCreateEvent()
    return acl.aclrtRecordEvent(event, first) or acl.aclrtStreamWaitEvent(then, event)


def test_work_runs_at_each_replay_and_not_before(card, findings):
    x, total, seen = card.tensor(ONES), card.tensor(ONES), []
    at_x, host, two = card.addresses[x], acl.aclrtMallocHost(16)[0], acl.aclCreateScalar(2.0, acl.ACL_FLOAT)
    begin(card)
    assert acl.aclrtMemcpyAsync(at_x, 16, host, 16, acl.ACL_MEMCPY_HOST_TO_DEVICE, card.stream) == 0
    assert acl.aclrtMemsetAsync(at_x, 4, 0, 4, card.stream) == 0
    card.launch("InplaceAdd", total, x, two)
    assert acl.aclrtLaunchHostFunc(card.stream, seen.append, 7) == 0
    assert acl.aclDestroyTensor(x) == acl.aclDestroyScalar(two) == 0
    state, during, _ = acl.aclmdlRICaptureGetInfo(card.stream)
    assert (state, during) == (acl.ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, model := end(card))
    assert acl.aclmdlRICaptureGetInfo(card.stream) == (acl.ACL_MODEL_RI_CAPTURE_STATUS_NONE, None, 0)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert (card.download(card.addresses[total], ONES).tolist(), seen) == ([1] * 4, [])
    for number in (1, 10, 100):
        (ctypes.c_float * 4).from_address(host)[:] = [number] * 4
        assert (replay(card, model) if number < 100 else acl.aclmdlRIExecute(model, -1)) == 0
    assert (card.download(card.addresses[total], ONES).tolist(), seen) == ([1, 223, 223, 223], [7] * 3)
    assert (acl.aclmdlRIDestroy(model), findings.taken()) == (0, [])
    assert acl.aclmdlRIExecuteAsync(model, card.stream) != 0
    assert findings.taken() == ["use-after-free error"]


@pytest.mark.parametrize("races", [False, True])
def test_a_stream_joins_through_events(card, findings, races):
    side, x, y = acl.aclrtCreateStream()[0], card.tensor(ONES), card.tensor(ONES)
    begin(card)
    card.launch("InplaceNeg", x)
    assert link(card.stream, side) == 0
    on(side, card, "InplaceMul", y, x)
    if races:
        card.launch("InplaceNeg", x)
    assert link(side, card.stream) == 0
    card.launch("InplaceMul", x, y)
    assert replay(card, end(card)) == acl.aclrtSynchronizeStream(side) == 0
    assert findings.taken() == ["unsynchronized error"] * races
    assert races or [card.download(card.addresses[each], ONES)[0] for each in (x, y)] == [1, -1]


@pytest.mark.parametrize("has_come_back", [False, True])
def test_a_stream_that_is_left_behind(card, has_come_back):
    side, x = acl.aclrtCreateStream()[0], card.tensor(ONES)
    begin(card)
    assert link(card.stream, side) == (has_come_back and link(side, card.stream)) == 0
    on(side, card, "InplaceNeg", x)
    assert acl.aclmdlRICaptureEnd(side)[1] != 0
    assert acl.aclmdlRICaptureEnd(card.stream) == (None, acl.ACL_ERROR_RT_STREAM_UNJOINED)
    assert "aclnnInplaceNeg" in acl.aclGetRecentErrMsg()
    assert acl.aclrtSynchronizeStream(side) == 0


def recorded(stream):
    event, _ = acl.aclrtCreateEvent()
    assert acl.aclrtRecordEvent(event, stream) == 0
    return event


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        (lambda stream, address: acl.aclrtSynchronizeStream(stream), 107027),
        (lambda stream, address: acl.aclrtStreamQuery(stream)[1], 107027),
        (lambda stream, address: acl.aclrtSynchronizeDevice(), 107027),
        (lambda stream, address: acl.aclrtDestroyStream(stream), 107027),
        (lambda stream, address: acl.aclrtSynchronizeEvent(recorded(stream)), 107028),
        (lambda stream, address: acl.aclrtQueryEventStatus(recorded(stream))[1], 107028),
        (lambda stream, address: link(acl.aclrtCreateStream()[0], stream), 107024),
        (lambda stream, address: acl.aclrtMemset(address, 16, 0, 16), 107030),
        (lambda stream, address: acl.aclrtMemcpy(address, 16, ONES, 16, 1), 107030),
        (lambda stream, address: acl.aclrtMemcpyAsync(address, 16, ONES, 16, 1, stream), 107027),
        (lambda stream, address: acl.aclrtMemsetAsync(address, 16, 0, 16, None), 107031),
    ],
)
def test_an_illegal_call_fails_the_capture(card, findings, mistake, code):
    address = card.upload(ONES)
    begin(card)
    assert (mistake(card.stream, address), findings.taken()) == (code, ["unsupported error"])
    assert acl.aclmdlRICaptureGetInfo(card.stream)[0] == acl.ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
    assert acl.aclmdlRICaptureEnd(card.stream) == (None, code)
    assert card.download(address, ONES).tolist() == [1] * 4


@pytest.mark.parametrize(
    ("mode", "own_mode", "allowed"),
    [
        (GLOBAL, GLOBAL, [False, False]),
        (GLOBAL, THREAD_LOCAL, [False, True]),
        (GLOBAL, RELAXED, [True, True]),
        (THREAD_LOCAL, GLOBAL, [False, True]),
        (RELAXED, GLOBAL, [True, True]),
    ],
)
def test_which_threads_may_fill_and_wait(card, mode, own_mode, allowed):
    def fill():
        assert acl.aclmdlRICaptureThreadExchangeMode(own_mode) == (GLOBAL, 0)
        status = acl.aclrtMemset(address, 16, 0, 16)
        assert acl.aclmdlRICaptureThreadExchangeMode(GLOBAL) == (own_mode, 0)
        return status == 0

    address = card.upload(ONES)
    begin(card, mode)
    with ThreadPoolExecutor() as pool:
        assert [fill(), pool.submit(fill).result()] == allowed


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_replay_after_a_free(card, findings, is_copy):
    x = card.tensor(ONES)
    begin(card)
    acl.aclrtMemsetAsync(card.addresses[x], 16, 0, 16, card.stream) if is_copy else card.launch("InplaceNeg", x)
    model = end(card)
    assert replay(card, model) == replay(card, model) == acl.aclrtFree(card.addresses[x]) == 0
    assert (replay(card, model), findings.taken()) == (507035, ["use-after-free error"])


def test_calls_out_of_turn(card, findings):
    assert acl.aclmdlRICaptureEnd(card.stream)[1] == acl.ACL_ERROR_RT_STREAM_NOT_CAPTURED
    assert acl.aclmdlRICaptureBegin(None, GLOBAL) != 0
    begin(card)
    assert acl.aclmdlRICaptureBegin(card.stream, GLOBAL) == acl.ACL_ERROR_RT_STREAM_CAPTURED
    event, model = recorded(card.stream), acl.aclmdlRICaptureGetInfo(card.stream)[1]
    assert acl.aclmdlRIDestroy(model) == acl.aclmdlRIExecute(model, -1) == acl.ACL_ERROR_RT_MODEL_CAPTURED
    end(card)
    assert acl.aclrtSynchronizeEvent(event) == acl.ACL_ERROR_RT_EVENT_CAPTURED
    assert findings.taken() == ["unsupported error"] * 6
    assert acl.aclmdlRIExecuteAsync(model, card.stream) == acl.aclmdlRIDestroy(model) == 0
    assert findings.taken() == ["use-after-free warning"]
