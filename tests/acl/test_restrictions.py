"""What the manual forbids in particular calls."""

import numpy as np
import pytest

from uncann import acl

X = np.float32([1, 2, 3, 4])
ON_DEVICE = acl.ACL_MEMCPY_DEVICE_TO_DEVICE


def number(value, dtype=acl.ACL_FLOAT):
    return acl.aclCreateScalar(value, dtype)


@pytest.mark.parametrize(
    ("maker", "flag", "can"),
    [
        ("aclrtCreateEventWithFlag", acl.ACL_EVENT_SYNC, "wait reset ask"),
        ("aclrtCreateEventWithFlag", acl.ACL_EVENT_TIME_LINE, "time"),
        ("aclrtCreateEventWithFlag", acl.ACL_EVENT_SYNC | acl.ACL_EVENT_TIME_LINE, "wait time reset ask"),
        ("aclrtCreateEventExWithFlag", acl.ACL_EVENT_SYNC, "wait"),
        ("aclrtCreateEventExWithFlag", acl.ACL_EVENT_SYNC | acl.ACL_EVENT_TIME_LINE, "wait time"),
        ("aclrtCreateEventExWithFlag", acl.ACL_EVENT_CAPTURE_STREAM_PROGRESS, ""),
    ],
)
def test_an_event_does_what_its_flags_allow(card, findings, maker, flag, can):
    event, _ = getattr(acl, maker)(flag)
    assert acl.aclrtRecordEvent(event, card.stream) == acl.aclrtSynchronizeEvent(event) == 0
    statuses = {
        "wait": acl.aclrtStreamWaitEvent(None, event),
        "time": acl.aclrtEventElapsedTime(event, event)[1],
        "ask": acl.aclrtQueryEventWaitStatus(event)[1],
        "reset": acl.aclrtResetEvent(event, card.stream),
    }
    assert {use for use, status in statuses.items() if status == 0} == set(can.split())
    assert findings.taken() == ["unsupported error"] * (4 - len(can.split()))


def test_resetting_a_plain_event_depends_on_the_release(card, findings):
    assert acl.aclrtResetEvent(acl.aclrtCreateEvent()[0], card.stream) == 0
    assert findings.taken() == ["unsupported warning"]


@pytest.mark.parametrize("kind", [acl.ACL_MEMCPY_HOST_TO_DEVICE, acl.ACL_MEMCPY_DEVICE_TO_HOST])
def test_a_queued_copy_of_the_wrong_kind_is_refused(card, findings, kind):
    source, target = card.upload(X), card.upload(X * 0)
    assert acl.aclrtMemcpyAsync(target, 16, source, 16, kind, card.stream) == 107000
    assert findings.taken() == ["out-of-bounds error"]
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert not card.download(target, X).any()


@pytest.mark.parametrize("enabler", [0, 1])
def test_a_copy_between_devices_needs_peer_access(card, findings, enabler):
    near = card.upload(X)
    acl.aclrtSetDevice(1)
    far = card.upload(X * 0)
    assert acl.aclrtMemcpy(far, 16, near, 16, ON_DEVICE) == 107000
    assert acl.aclrtMemcpyAsync(far, 16, near, 16, acl.ACL_MEMCPY_DEFAULT, None) == 107000
    assert findings.taken() == ["out-of-bounds error"] * 2
    assert acl.aclrtSetDevice(enabler) == acl.aclrtDeviceEnablePeerAccess(1 - enabler, 0) == 0
    assert acl.aclrtMemcpy(far, 16, near, 16, ON_DEVICE) == 0
    assert card.download(far, X).tolist() == X.tolist()


def test_a_queued_copy_off_64_bytes_is_warned_of(card, findings):
    source, target = card.upload(X), card.upload(X)
    assert acl.aclrtMemcpy(target + 4, 4, source, 4, ON_DEVICE) == 0
    assert findings.taken() == []
    assert acl.aclrtMemcpyAsync(target + 4, 4, source, 4, ON_DEVICE, card.stream) == 0
    assert findings.taken() == ["unaligned warning"]


def test_rebinding_is_for_repeatable_executors_and_aligned_addresses(card, findings):
    x, other = card.tensor(X), card.upload(np.zeros(64, np.float32))
    _, executor, _ = card.phase_one("Abs", x, X)
    assert acl.aclSetInputTensorAddr(executor, 0, x, other) == 0
    assert findings.taken() == ["unsupported warning"]
    assert acl.aclSetAclOpExecutorRepeatable(executor) == acl.aclSetInputTensorAddr(executor, 0, x, other + 32) == 0
    assert findings.taken() == []
    assert acl.aclSetInputTensorAddr(executor, 0, x, other + 4) == 0
    assert findings.taken() == ["unaligned warning"]


def test_a_copy_onto_itself_cannot_be_repeatable(card, findings):
    x = card.tensor(X)
    assert acl.aclSetAclOpExecutorRepeatable(card.phase_one("InplaceCopy", x, X)[1]) == 0
    assert acl.aclSetAclOpExecutorRepeatable(card.phase_one("InplaceCopy", x, x)[1]) == 561000
    assert findings.taken() == ["unsupported error"]


def test_every_kind_of_memory_can_be_asked_about(card):
    assert [acl.aclrtGetMemInfo(kind)[2] for kind in range(19)] == [0] * 18 + [107000]
    assert acl.ACL_HBM_MEM_P2P_HUGE1G == 11


@pytest.mark.parametrize(
    ("content", "status", "found"),
    [
        (b"", 0, []),
        (b"\xef\xbb\xbf{\r\n}\r\n", 0, []),
        ("{}".encode("utf-16"), 0, []),
        ('{"dump": {"dump_path": "结果"}}'.encode("gbk"), 0, ["unsupported warning"]),
        *((each, 100006, ["unsupported error"]) for each in (b"{broken", b'{"a": NaN}', b"[]", b"[" * 100_000)),
        (b" " * (2 << 20), 100003, []),
    ],
    ids=range(9),
)
def test_the_configuration_file_is_read(tmp_path, findings, content, status, found):
    (path := tmp_path / "acl.json").write_bytes(content)
    assert acl.aclInit(str(path)) == status
    assert findings.taken() == found
    assert acl.aclInit(None) == (0 if status else 100002)
    assert acl.aclFinalize() == 0


def test_softplus_backward_takes_an_integer_input(card):
    result = card.run("SoftplusBackward", X, np.int32([0, 0, 0, 30]), number(1.0), number(20.0), X)
    assert result.tolist() == [0.5, 1, 1.5, 4]


def test_rules_of_single_operators(card):
    def refusal(name, *arguments):
        status = card.phase_one(name, *arguments)[2]
        assert status in (0, 161002)
        return acl.aclGetRecentErrMsg() if status else None

    one, minus, planes = number(1.0), number(-1.0), card.tensor(X.reshape(1, 1, 2, 2), acl.ACL_FORMAT_NCHW)
    assert "'self' has shape (4,)" in refusal("FastGeluBackward", X[:1], X, X)
    assert "'alpha' is -1.0; allowed with 'isResult'" in refusal("EluBackward", X, minus, one, one, True, X, X)
    assert refusal("EluBackward", X, minus, one, one, False, X, X) is None
    assert "'negativeSlope' is -1.0" in refusal("LeakyReluBackward", X, X, minus, True, X)
    assert "'gradOutput' is empty" in refusal("HardtanhBackward", X[:0], X[:0], minus, one, X[:0])
    assert "'other' has the dtype uint16" in refusal("Adds", X, number(1, acl.ACL_UINT16), one, X)
    assert refusal("Adds", X, number(1, acl.ACL_INT16), one, X) is None
    assert "the format of 'self'" in refusal("Addcmul", planes, X.reshape(1, 1, 2, 2), planes, one, planes)
    assert refusal("Addcmul", planes, X[:2], planes, one, planes) is None
    assert refusal("Addcmul", planes, planes, planes, one, planes) is None


@pytest.mark.parametrize(
    ("name", "arguments", "absent"),
    [
        ("Adds", "tsst", "310B1"),
        ("Elu", "tssst", "310B1"),
        ("Prelu", "ttt", "310B1"),
        ("HardtanhBackward", "ttsst", "310B1"),
        ("LeakyReluBackward", "ttsbt", "310B1"),
        ("RemainderTensorScalar", "tst", "310B1 310P3"),
    ],
)
def test_operators_that_a_chip_lacks(card, monkeypatch, name, arguments, absent):
    given = [{"t": X[:1], "s": number(1.0), "b": False}[kind] for kind in arguments]
    for chip in ("310B1", "310P3", "910B3"):
        monkeypatch.setenv("UNCANN_SOC", f"Ascend{chip}")
        assert card.phase_one(name, *given)[2] == (161002 if chip in absent else 0)
