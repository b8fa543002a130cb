"""Reserved addresses, physical memory and the mappings between them."""

import numpy as np
import pytest

from uncann import acl
from uncann.acl.leaks import find_leaks

PAGE = 2 << 20
ONES = np.ones(8, np.float32)


def properties(device=0, where=acl.ACL_MEM_LOCATION_TYPE_DEVICE):
    return acl.aclrtPhysicalMemProp(memAttr=acl.ACL_HBM_MEM_HUGE, location=acl.aclrtMemLocation(device, where))


def physical(device=0):
    handle, status = acl.aclrtMallocPhysical(PAGE, properties(device), 0)
    assert status == 0
    return handle


def mapped(*pages, size=64 << 30):
    base, status = acl.aclrtReserveMemAddress(size, 0, None, 1)
    assert (status, base % PAGE) == (0, 0)
    handles = [physical() for _ in pages]
    assert not any(acl.aclrtMapMem(base + at * PAGE, PAGE, 0, each, 0) for at, each in zip(pages, handles, strict=True))
    return base, handles


def put(address, array):
    return acl.aclrtMemcpy(address, array.nbytes, array, array.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE)


def floats(address):
    return acl.aclCreateTensor([8], acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, [8], address)


def test_the_granularity():
    assert acl.aclrtMemGetAllocationGranularity(properties(), acl.ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM) == (PAGE, 0)


@pytest.mark.parametrize("pages", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_a_tensor_spans_mappings(card, findings, pages):
    base, _ = mapped(*pages)
    x, y = base + PAGE - 16, base + 2 * PAGE - 12
    assert put(x, np.arange(8, dtype=np.float32)) == 0
    card.launch("Neg", floats(x), floats(y))
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert card.download(y, ONES).tolist() == [-at for at in range(8)]
    assert findings.taken() == []


def test_contents_follow_the_physical_memory(card, findings):
    base, (first, second, _) = mapped(0, 1, 2)
    for page in range(3):
        assert put(base + page * PAGE, ONES * page) == 0
    assert acl.aclrtUnmapMem(base + PAGE) == acl.aclrtUnmapMem(base) == 0
    assert acl.aclrtMapMem(base + 7 * PAGE, PAGE, 0, first, 0) == acl.aclrtMapMem(base, PAGE, 0, second, 0) == 0
    assert [card.download(base + page * PAGE, ONES)[0] for page in (7, 0, 2)] == [0, 1, 2]
    assert acl.aclrtMapMem(base + PAGE, PAGE, 0, physical(), 0) == 0
    assert findings.taken() == []
    for unwritten in (base + PAGE, base + 32):
        card.launch("Neg", floats(unwritten), ONES)
        assert findings.taken() == ["uninitialized error"]


def test_queued_work_outlives_the_growth_of_its_range(card, findings):
    base, _ = mapped(1)
    card.launch("Neg", ONES, floats(base + PAGE))
    assert acl.aclrtMapMem(base, PAGE, 0, physical(), 0) == acl.aclrtUnmapMem(base) == 0
    assert findings.taken() == []
    card.download(base + PAGE, ONES)
    assert findings.taken() == ["unsynchronized error"]
    assert acl.aclrtUnmapMem(base + PAGE) == 0
    assert findings.taken() == ["use-after-free error"]


@pytest.mark.parametrize(
    ("offset", "rule", "words"),
    [(PAGE, "use-after-free", "no memory mapped"), (PAGE - 16, "out-of-bounds", "mapped bytes of the range")],
)
def test_an_address_with_no_memory(card, findings, offset, rule, words):
    base, _ = mapped(0, 1, 2)
    assert acl.aclrtUnmapMem(base + PAGE) == 0
    card.launch("Neg", ONES, floats(base + offset))
    assert acl.aclrtSynchronizeStream(card.stream) == 507035
    assert words in acl.aclGetRecentErrMsg()
    assert findings.taken() == [f"{rule} error"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda base, used: acl.aclrtMapMem(base + PAGE + 512, PAGE, 0, physical(), 0), "granularity"),
        (lambda base, used: acl.aclrtMapMem(base + PAGE, 2 * PAGE, 0, physical(), 0), "the size of 'handle'"),
        (lambda base, used: acl.aclrtMapMem(base + PAGE, PAGE, PAGE, physical(), 0), "'offset'"),
        (lambda base, used: acl.aclrtMapMem(base, PAGE, 0, physical(), 0), "is mapped there"),
        (lambda base, used: acl.aclrtMapMem(base + 4 * PAGE, PAGE, 0, physical(), 0), "a live range"),
        (lambda base, used: acl.aclrtMapMem(base + PAGE, PAGE, 0, used, 0), "two addresses"),
        (lambda base, used: acl.aclrtMapMem(base + PAGE, PAGE, 0, physical(1), 0), "on device 1"),
        (lambda base, used: acl.aclrtUnmapMem(base + PAGE), "the start of a mapping"),
        (lambda base, used: acl.aclrtReleaseMemAddress(base), "still mapped"),
        (lambda base, used: acl.aclrtFree(base), "from aclrtMalloc"),
        (lambda base, used: acl.aclrtFreePhysical(used) or acl.aclrtFreePhysical(used), "destroyed"),
        (lambda base, used: acl.aclrtMallocPhysical(4096, properties(), 0)[1], "granularity"),
        (lambda base, used: acl.aclrtMallocPhysical(65 << 30, properties(), 0)[1], "out of memory"),
        (lambda base, used: acl.aclrtMallocPhysical(PAGE, None, 0)[1], "'prop' is null"),
        (lambda base, used: acl.aclrtMallocPhysical(PAGE, properties(where=0), 0)[1], "not modelled"),
        (lambda base, used: acl.aclrtReserveMemAddress(0, 0, None, 0)[1], "'size' is 0"),
    ],
)
def test_a_mistake_is_named(card, mistake, words):
    base, (used,) = mapped(0, size=4 * PAGE)
    assert mistake(base, used) != 0
    assert words in acl.aclGetRecentErrMsg()


def test_what_is_held_until_it_is_given_back(card, findings):
    def free():
        return acl.aclrtGetMemInfo(acl.ACL_HBM_MEM)[0]

    def held():
        return {each for leak in find_leaks() for each in leak.held} & {base, handle}

    before, (base, (handle,)) = free(), mapped(0)
    assert held() == {base, handle}
    assert acl.aclrtFreePhysical(handle) == put(base, ONES) == 0
    assert free() == before - PAGE
    assert acl.aclrtUnmapMem(base) == acl.aclrtReleaseMemAddress(base) == 0
    assert (free(), held(), findings.taken()) == (before, set(), [])
    assert put(base, ONES) != 0
    assert findings.taken() == ["use-after-free error"]
