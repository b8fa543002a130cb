"""Device and host memory."""

from uncann.acl import allocations, calls, devices, faults, guards, ordering
from uncann.acl.calls import Misuse, address_from, entry_point, member, null_and_status, report, unsigned
from uncann.acl.constants import aclrtMemAttr, aclrtMemMallocPolicy
from uncann.base.errors import UncannError
from uncann.base.sizes import BLOCK
from uncann.base.socs import DEVICE_BYTES
from uncann.base.status import ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import locate

_Policy = aclrtMemMallocPolicy
_BANDWIDTH = _Policy.ACL_MEM_TYPE_LOW_BAND_WIDTH | _Policy.ACL_MEM_TYPE_HIGH_BAND_WIDTH


def positive(size: int) -> int:
    if unsigned("size", size) == 0:
        raise UncannError("'size' is 0; allowed: 1 or more bytes")
    return int(size)


def _on_device(size: int, policy: int, padding: int) -> tuple[int | None, int]:
    device = devices.current_context().device
    member("policy", unsigned("policy", policy) & ~_BANDWIDTH, _Policy)
    faults.watch()
    return allocations.allocate(positive(size), device, padding).address, ACL_SUCCESS


@entry_point(null_and_status)
def aclrtMalloc(size: int, policy: int = _Policy.ACL_MEM_MALLOC_HUGE_FIRST) -> tuple[int | None, int]:
    """Device memory. Its contents are arbitrary, and the host cannot touch it."""
    return _on_device(size, policy, BLOCK)


@entry_point(null_and_status)
def aclrtMallocAlign32(size: int, policy: int = _Policy.ACL_MEM_MALLOC_HUGE_FIRST) -> tuple[int | None, int]:
    """As aclrtMalloc, without the 32 bytes that it adds."""
    return _on_device(size, policy, 0)


@entry_point(null_and_status)
def aclrtMallocHost(size: int) -> tuple[int | None, int]:
    """Page-locked host memory, the only kind that aclrtMemcpyAsync copies without waiting."""
    return allocations.allocate(positive(size), None).address, ACL_SUCCESS


def check_unused(block: allocations.Block, start: int, stop: int, verb: str) -> None:
    """Before those addresses lose their memory."""
    if users := [user for user in ordering.users_of(block) if user[1].start < stop and start < user[1].stop]:
        work, use = max(users, key=lambda user: (user[1].name != ordering.WORKSPACE, user[0].number))
        report(
            Rule.USE_AFTER_FREE,
            Severity.WARNING if use.name == ordering.WORKSPACE else Severity.ERROR,
            f"{work.name} may still need its {use.name!r} when {calls.name} ({locate(calls.place)}) {verb} that "
            "memory; call aclrtSynchronizeStream before freeing it",
            work.place,
        )
        ordering.run_ahead()


def free(name: str, pointer: int | None, *, on_device: bool) -> int:
    address, maker = address_from(name, pointer), "aclrtMalloc" if on_device else "aclrtMallocHost"
    allowed = f"allowed: an address from {maker} that is not yet freed"
    if address == 0:
        raise UncannError(f"{name!r} is null; {allowed}")
    block = allocations.find(address)
    if block is None or block.is_virtual or block.address != address or (block.device is not None) != on_device:
        raise Misuse(Rule.USE_AFTER_FREE, f"{name!r} is {address:#x}{f', in {block}' if block else ''}; {allowed}")
    if block.freed_at is not None:
        raise Misuse(Rule.USE_AFTER_FREE, f"{name!r} was already freed at {locate(block.freed_at)}; {allowed}")
    check_unused(block, address, address + block.reserved, "frees")
    guards.lift(block)
    allocations.release(block)
    return ACL_SUCCESS


@entry_point()
def aclrtFree(devPtr: int) -> int:
    """It does not wait for queued work."""
    return free("devPtr", devPtr, on_device=True)


@entry_point()
def aclrtFreeWithDevSync(devPtr: int) -> int:
    devices.synchronize()
    return free("devPtr", devPtr, on_device=True)


@entry_point()
def aclrtFreeHost(hostPtr: int) -> int:
    return free("hostPtr", hostPtr, on_device=False)


@entry_point(lambda status: (None, None, status))
def aclrtGetMemInfo(attr: int) -> tuple[int | None, int | None, int]:
    """The free and the total bytes of the current device, which has 64 GiB whatever this machine has."""
    member("attr", attr, aclrtMemAttr)
    return DEVICE_BYTES - allocations.bytes_used(devices.current_context().device), DEVICE_BYTES, ACL_SUCCESS
