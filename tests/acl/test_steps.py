"""Entry points that are a list of steps: unwritten memory, overlap, rebinding and faults."""

import numpy as np
import pytest

from tests.acl.conftest import CODES
from uncann import acl

TABLE = np.arange(12, dtype=np.float32).reshape(4, 3)


def view(address, shape, dtype="float32", offset=0, format=acl.ACL_FORMAT_ND):
    return acl.aclCreateTensor(shape, CODES[dtype], None, offset, format, None, address)


def fresh(card, first=TABLE[:0], size=TABLE.nbytes):
    """Memory of which only the start is written."""
    address, _ = acl.aclrtMalloc(size, acl.ACL_MEM_MALLOC_HUGE_FIRST)
    if first.size:
        assert acl.aclrtMemcpy(address, size, first, first.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE) == 0
    return address


def written_rows(card, findings, table):
    assert findings.taken() == []
    rows = []
    for row in range(4):
        card.run("GatherV2", table, 0, np.int32([row]), TABLE[:1])
        rows += [] if findings.taken() else [row]
    return rows


def test_a_gather_needs_only_the_rows_that_it_takes(card, findings):
    table = view(fresh(card, TABLE[:2]), (4, 3))
    # The indices are made by work that is still queued.
    card.launch("Neg", np.int32([-1, 4]), index := card.tensor(np.int32([3, 3])))
    assert card.run("GatherV2", table, 0, index, TABLE[:2]).tolist() == TABLE[[1, 0]].tolist()
    assert findings.taken() == []
    card.run("IndexSelect", table, 0, np.int32([1, 2]), TABLE[:2])
    assert (
        "reads 'self', but nothing has written 3 of the 12 elements, first element [2, 0]" in acl.aclGetRecentErrMsg()
    )
    assert findings.taken() == ["uninitialized error"]
    card.run("GatherV2", TABLE, 0, view(fresh(card), (1,), "int32"), TABLE[:1])
    assert findings.taken() == ["uninitialized error"]


def test_a_scatter_in_place_writes_only_its_rows(card, findings):
    table = view(fresh(card, TABLE[:1]), (4, 3))
    card.launch("InplaceIndexCopy", table, 0, np.int64([2]), TABLE[:1])
    assert written_rows(card, findings, table) == [0, 2]
    card.launch("InplaceScatter", table, 0, np.int64([[1, 1, 3]]), TABLE[:1], 0)
    assert written_rows(card, findings, table) == [0, 2]
    card.launch("InplaceScatter", table, 0, np.int64([[1, 2, 3]]), TABLE[:1], 1)
    assert findings.taken() == []
    card.launch("InplaceIndexFillTensor", table, 0, acl.aclCreateIntArray([-1]), acl.aclCreateScalar(1, acl.ACL_INT32))
    assert written_rows(card, findings, table) == [0, 2, 3]
    card.launch("InplaceScatter", table, 0, np.int64([[1, 1, 1]]), TABLE[:1], 1)
    assert findings.taken() == ["uninitialized error"]


def test_what_is_replaced_cut_off_or_skipped_needs_no_value(card, findings):
    table, numbers = view(address := fresh(card, TABLE[:3]), (4, 3)), acl.aclCreateIntArray
    image, pooled = view(address, (1, 4, 3), format=acl.ACL_FORMAT_NCL), TABLE[None, :1, :1].copy()

    def pool(height):
        out = card.tensor(pooled, acl.ACL_FORMAT_NCL)
        card.launch("MaxPool", image, numbers([height, 3]), numbers([]), 0, numbers([]), numbers([]), 0, out)

    for call, harmless, harmful in [
        (lambda row: card.launch("IndexCopy", table, 0, np.int32([row]), TABLE[:1], TABLE), 3, 2),
        (lambda start: card.launch("Slice", table, 0, start, start + 3, 1, TABLE[:3]), 0, 1),
        (lambda diagonal: card.launch("Triu", table, diagonal, TABLE), 0, -1),
        (pool, 3, 4),
    ]:
        call(harmless)
        assert findings.taken() == []
        call(harmful)
        assert findings.taken() == ["uninitialized error"]


@pytest.mark.parametrize("offset", [0, 3])
def test_an_output_may_overlap_an_input(card, findings, offset):
    address = card.upload(memory := np.arange(15, dtype=np.float32))
    top, bottom = view(address, (2, 3)), view(address, (2, 3), offset=6)
    card.launch("Cat", acl.aclCreateTensorList([bottom, top]), 0, view(address, (4, 3), offset=offset))
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert card.download(address, memory)[offset : offset + 12].tolist() == [*range(6, 12), *range(6)]
    assert findings.taken() == []


def test_outputs_that_overlap_each_other(card, findings):
    address = fresh(card, size=64)
    for offset, expected in [(12, []), (11, ["aliasing warning"])]:
        card.launch(
            "SoftmaxCrossEntropyWithLogits", TABLE, TABLE, view(address, (4,), offset=offset), view(address, (4, 3))
        )
        assert findings.taken() == expected


def repeatable(card, name, *arguments):
    size, executor, status = card.phase_one(name, *arguments)
    assert status == acl.aclSetAclOpExecutorRepeatable(executor) == 0
    workspace = fresh(card, size=size)

    def launch():
        assert getattr(acl, f"aclnn{name}")(workspace, size, executor, card.stream) == 0
        assert acl.aclrtSynchronizeStream(card.stream) == 0

    return executor, launch


def test_a_null_output_keeps_its_number(card, findings):
    x, rstd = card.tensor(TABLE), card.tensor(TABLE[:, :1].copy())
    executor, launch = repeatable(card, "LayerNorm", x, acl.aclCreateIntArray([3]), None, None, 0.0, TABLE, None, rstd)
    address = fresh(card)
    assert acl.aclSetOutputTensorAddr(executor, 1, rstd, address) == 161002
    assert acl.aclSetInputTensorAddr(executor, 3, x, address) == 161002
    assert acl.aclSetOutputTensorAddr(executor, 2, rstd, address) == 0
    assert acl.aclSetInputTensorAddr(executor, 0, x, card.upload(TABLE * 2)) == 0
    launch()
    np.testing.assert_allclose(card.download(address, TABLE[:, 0]), 1 / np.std([0, 2, 4]), 1e-6)
    assert findings.taken() == []


def test_rebinding_a_list_and_a_tensor_in_place(card, findings):
    members, out = acl.aclCreateTensorList([card.tensor(TABLE[:2]) for _ in range(2)]), card.tensor(TABLE)
    executor, launch = repeatable(card, "Cat", members, 0, out)
    assert acl.aclSetDynamicInputTensorAddr(executor, 0, 1, members, card.upload(TABLE[2:])) == 0
    assert acl.aclSetTensorAddr(executor, 2, out, address := fresh(card)) == 0
    launch()
    assert card.download(address, TABLE).tolist() == TABLE.tolist()

    # As for element-wise operators, `selfRef` is the first input and also the output.
    executor, launch = repeatable(card, "InplaceIndexCopy", out, 0, index := card.tensor(np.int32([0])), TABLE[3:])
    assert acl.aclSetInputTensorAddr(executor, 1, index, card.upload(np.int32([1]))) == 0
    for rebind, number in [(acl.aclSetInputTensorAddr, 0), (acl.aclSetOutputTensorAddr, 0), (acl.aclSetTensorAddr, 3)]:
        assert rebind(executor, number, out, address := card.upload(TABLE)) == 0
        launch()
        assert card.download(address, TABLE).tolist() == TABLE[[0, 3, 2, 3]].tolist()
    assert findings.taken() == []


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 207001), (ZeroDivisionError, 500000)])
def test_a_step_that_raises_fails_its_stream_and_later_work_runs(card, findings, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(np, "argsort", fail)
    card.launch("Argsort", TABLE, 0, False, TABLE.astype(np.int64))
    card.launch("Neg", TABLE, out := card.tensor(TABLE))
    assert acl.aclrtSynchronizeStream(card.stream) == status
    assert "aclnnArgsort" in acl.aclGetRecentErrMsg()
    assert findings.taken() == ["unsupported error"]
    assert card.download(card.addresses[out], TABLE).tolist() == (-TABLE).tolist()


def test_an_operator_that_is_only_declared_says_so(card, findings):
    tensors = acl.aclCreateTensorList([card.tensor(TABLE)])
    assert card.phase_one("GroupedMatmulV3", tensors, tensors, *[None] * 6, 0, -1, tensors)[2] == 161002
    assert "aclnnGroupedMatmulV3GetWorkspaceSize: uncann declares this operator" in acl.aclGetRecentErrMsg()
    assert findings.taken() == ["unsupported error"]
