"""Host functions on a stream."""

import ctypes
import os
import sys
import threading

import numpy as np
import pytest

from uncann import acl
from uncann.acl import callbacks
from uncann.diagnostics import settings

ONES = np.ones(4, np.float32)
BLOCK, NO_BLOCK = acl.ACL_CALLBACK_BLOCK, acl.ACL_CALLBACK_NO_BLOCK


def pinned():
    address, _ = acl.aclrtMallocHost(16)
    return address, np.ctypeslib.as_array((ctypes.c_float * 4).from_address(address))


@pytest.fixture
def subscriber(card):
    is_over = threading.Event()

    def serve():
        while not is_over.is_set():
            acl.aclrtProcessReport(5)

    (thread := threading.Thread(target=serve)).start()
    assert acl.aclrtSubscribeReport(thread.ident, card.stream) == 0
    yield thread.ident
    is_over.set()
    thread.join()
    assert acl.aclrtUnSubscribeReport(thread.ident, card.stream) == 0


@pytest.fixture(params=["own thread", "subscribed thread"])
def launch(request, card):
    if request.param == "own thread":
        return lambda function, argument=None: acl.aclrtLaunchHostFunc(card.stream, function, argument)
    request.getfixturevalue("subscriber")
    return lambda function, argument=None: acl.aclrtLaunchCallback(function, argument, BLOCK, card.stream)


def test_it_runs_between_the_work_around_it(card, findings, launch):
    (address, host), x, threads = pinned(), card.tensor(ONES), set()

    def add(number):
        host[:] += number
        threads.add(threading.get_ident())

    for number in (10, 100):
        assert acl.aclrtMemcpyAsync(address, 16, card.addresses[x], 16, 2, card.stream) == launch(add, number) == 0
        assert acl.aclrtMemcpyAsync(card.addresses[x], 16, address, 16, 1, card.stream) == 0
        card.launch("InplaceNeg", x)
    card.upload(ONES)  # which runs queued work ahead, but not past a callback
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert card.download(card.addresses[x], ONES).tolist() == [-89] * 4
    assert threading.get_ident() not in threads
    assert findings.taken() == []


def test_the_host_may_learn_from_it_that_work_is_done(card, findings, launch):
    x, is_done = card.tensor(ONES), threading.Event()
    card.launch("InplaceNeg", x)
    assert launch(lambda _: is_done.set()) == 0
    assert is_done.wait(30)
    assert card.download(card.addresses[x], ONES)[0] == -1
    assert findings.taken() == []


def test_launching_it_is_no_wait(card, findings, launch, monkeypatch):
    monkeypatch.setattr(callbacks, "_DELAY", 60)
    release, x = threading.Event(), card.tensor(ONES)
    assert launch(lambda _: release.wait(30)) == 0
    card.launch("InplaceNeg", x)
    other, event = acl.aclrtCreateStream()[0], acl.aclrtCreateEvent()[0]
    assert acl.aclrtRecordEvent(event, card.stream) == acl.aclrtStreamWaitEvent(other, event) == 0
    assert card.download(card.addresses[x], ONES)[0] == 1
    assert findings.taken() == ["unsynchronized error"]
    assert acl.aclrtStreamQuery(other) == (acl.ACL_STREAM_STATUS_NOT_READY, 0)
    assert acl.aclrtQueryEventStatus(event) == (acl.ACL_EVENT_RECORDED_STATUS_NOT_READY, 0)
    release.set()
    assert acl.aclrtSynchronizeStream(other) == 0
    assert card.download(card.addresses[x], ONES)[0] == -1


def test_one_that_waits_for_its_own_stream(card, findings, launch):
    assert launch(acl.aclrtSynchronizeStream, card.stream) == 0
    acl.aclrtSynchronizeStream(card.stream)
    assert "only this thread can finish" in findings.all[0].message
    assert findings.taken() == ["deadlock error"]


def test_one_that_raises(card, findings, launch):
    assert launch(lambda zero: 1 / zero, 0) == 0
    assert acl.aclrtSynchronizeStream(card.stream) != 0
    assert "ZeroDivisionError" in acl.aclGetRecentErrMsg()
    assert findings.taken() == ["crash error"]


def test_one_that_exits_leaves_its_thread_for_the_next(card, findings, launch):
    seen = []
    assert launch(sys.exit, 3) == launch(seen.append, 1) == 0
    with settings.options(timeout=2):
        assert acl.aclrtSynchronizeStream(card.stream) != 0
    assert (seen, findings.taken()) == ([1], ["crash error"])


def test_a_forked_child_does_not_wait_for_its_parents_thread(card, findings):
    may_return = threading.Event()
    assert acl.aclrtLaunchHostFunc(card.stream, may_return.wait, 10) == 0
    if not (child := os.fork()):
        try:
            with settings.options(timeout=2):
                acl.aclrtSynchronizeStream(card.stream)
        finally:
            os._exit("whose thread has ended" not in (acl.aclGetRecentErrMsg() or ""))
    may_return.set()
    assert (os.waitpid(child, 0)[1], acl.aclrtSynchronizeStream(card.stream), findings.taken()) == (0, 0, [])


def test_one_that_does_not_block(card, findings):
    seen, me = [], threading.get_ident()
    assert acl.aclrtProcessReport(1) == acl.ACL_ERROR_RT_THREAD_SUBSCRIBE
    assert acl.aclrtSubscribeReport(me, card.stream) == 0
    assert not any(acl.aclrtLaunchCallback(seen.append, each, NO_BLOCK, card.stream) for each in (1, 2))
    assert (acl.aclrtSynchronizeStream(card.stream), seen) == (0, [])
    assert [acl.aclrtProcessReport(each) for each in (-1, 1, 1)] == [0, 0, acl.ACL_ERROR_RT_REPORT_TIMEOUT]
    assert (seen, findings.taken()) == ([1, 2], [])
    assert acl.aclrtLaunchCallback(seen.append, 3, NO_BLOCK, card.stream) == 0
    assert acl.aclrtUnSubscribeReport(me, card.stream) == 0
    assert findings.taken() == ["unsynchronized warning"]


@pytest.mark.parametrize("words", ["only this thread", "has not returned after", "whose thread has ended"])
def test_a_wait_that_would_hang(card, findings, words):
    def once():
        acl.aclrtSubscribeReport(threading.get_ident(), card.stream)
        acl.aclrtProcessReport(1)

    if "ended" in words:
        (thread := threading.Thread(target=once)).start()
        thread.join()
    else:
        assert acl.aclrtSubscribeReport(threading.get_ident() if "only" in words else 1, card.stream) == 0
    assert acl.aclrtLaunchCallback(print, None, BLOCK, card.stream) == 0
    with settings.options(timeout=0.01):
        assert acl.aclrtSynchronizeStream(card.stream) == acl.ACL_ERROR_RT_STREAM_SYNC_TIMEOUT
    assert words in acl.aclGetRecentErrMsg()
    assert findings.taken() == ["deadlock error"]


def test_mistakes_in_subscribing(card):
    assert acl.aclrtLaunchCallback(print, None, BLOCK, card.stream) == acl.ACL_ERROR_RT_STREAM_NO_CB_REG
    assert acl.aclrtLaunchHostFunc(card.stream, None, None) == acl.aclrtProcessReport(0) == 107000
    assert [acl.aclrtSubscribeReport(each, card.stream) for each in (1, 2)] == [0, acl.ACL_ERROR_RT_STREAM_SUBSCRIBE]
    assert acl.aclrtUnSubscribeReport(2, card.stream) == acl.ACL_ERROR_RT_THREAD_SUBSCRIBE
    assert acl.aclrtSetDevice(1) == 0
    assert acl.aclrtSubscribeReport(1, None) == acl.ACL_ERROR_RT_THREAD_SUBSCRIBE
