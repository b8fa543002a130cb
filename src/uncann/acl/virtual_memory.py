"""Addresses and physical memory, which a program joins itself.

A reservation is tiled with blocks: a live one for each run of mappings that touch, and a dead one for each hole.
So every check of an allocation holds here too. Physical memory keeps its contents only while it is not mapped.
"""

import mmap
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncann.acl import access, addresses, allocations, calls, devices, faults, memory, ordering, repeats
from uncann.acl.allocations import Block
from uncann.acl.calls import Failure, Misuse, address_from, entry_point, member, null_and_status, unsigned
from uncann.acl.constants import (
    aclrtMemAllocationType,
    aclrtMemAttr,
    aclrtMemGranularityOptions,
    aclrtMemHandleType,
    aclrtMemLocationType,
    aclrtPhysicalMemProp,
)
from uncann.acl.handles import Handles
from uncann.acl.written import Written
from uncann.backends._launcher import address_of
from uncann.base.errors import UncannError
from uncann.base.sizes import Bytes, align_up
from uncann.base.status import ACL_ERROR_RT_FEATURE_NOT_SUPPORT, ACL_ERROR_RT_PARAM_INVALID, ACL_SUCCESS
from uncann.diagnostics.findings import Rule
from uncann.diagnostics.source_lines import Place, locate

_GRANULARITY = 2 << 20
_QUARANTINED = 8  # released reservations whose addresses are still recognised


@dataclass(eq=False)
class _Physical:
    size: int
    device: int
    contents: tuple[Bytes, Written] | None = None
    mapped_at: Place | None = None
    is_freed: bool = False


@dataclass(eq=False)
class _Reservation:
    size: int
    range: addresses.Range
    mapping: mmap.mmap  # its bytes
    origin: Place
    mapped: dict[int, _Physical] = field(default_factory=dict)  # by address

    def block(self, start: int, stop: int, device: int, written: Written) -> Block:
        offset = start - self.range.address
        raw = np.frombuffer(self.mapping, np.uint8, stop - start, offset)
        closed, size, shift = addresses.after(self.range, offset), stop - start, address_of(raw) - start
        return Block(start, size, size, device, self.origin, self.mapping, raw, written, closed, shift, is_virtual=True)

    def hole(self, start: int, stop: int, since: Place) -> Block:
        block = self.block(start, stop, 0, Written(stop - start))
        block.freed_at = since
        return block


_physical = Handles[_Physical]("physical block", "aclrtMallocPhysical", "aclrtFreePhysical", ACL_ERROR_RT_PARAM_INVALID)
_reserved = Handles[_Reservation](
    "address range", "aclrtReserveMemAddress", "aclrtReleaseMemAddress", ACL_ERROR_RT_PARAM_INVALID
)
_released: deque[Block] = deque()


def _require_zero(**given: Any) -> None:
    for name, each in given.items():
        if address_from(name, each):
            raise UncannError(f"{name!r} is {each}; allowed: 0")


def _whole_pages(name: str, count: int) -> int:
    if not unsigned(name, count) or count % _GRANULARITY:
        raise UncannError(f"{name!r} is {count:#x}; allowed: a multiple of {_GRANULARITY:#x}, the granularity")
    return int(count)


def _device_of(prop: Any) -> int:
    if not isinstance(prop, aclrtPhysicalMemProp):
        seen = "null" if prop is None else f"of type {type(prop).__name__}"
        raise UncannError(f"'prop' is {seen}; allowed: an aclrtPhysicalMemProp")
    member("prop.handleType", prop.handleType, aclrtMemHandleType)
    member("prop.allocationType", prop.allocationType, aclrtMemAllocationType)
    if "HUGE1G" in member("prop.memAttr", prop.memAttr, aclrtMemAttr).name:
        raise Failure(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "physical memory in pages of 1 GiB is not modelled")
    where = member("prop.location.type", prop.location.type, aclrtMemLocationType)
    if where is not aclrtMemLocationType.ACL_MEM_LOCATION_TYPE_DEVICE:
        raise Failure(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, f"physical memory at {where.name} is not modelled")
    return devices.checked("prop.location.id", prop.location.id)


@entry_point(null_and_status)
def aclrtMemGetAllocationGranularity(prop: Any, option: int) -> tuple[int | None, int]:
    _device_of(prop)
    member("option", option, aclrtMemGranularityOptions)
    return _GRANULARITY, ACL_SUCCESS


@entry_point(null_and_status)
def aclrtMallocPhysical(size: int, prop: Any, flags: int = 0) -> tuple[int | None, int]:
    """Device memory with no address yet."""
    _require_zero(flags=flags)
    physical = _Physical(_whole_pages("size", size), _device_of(prop))
    allocations.take(physical.device, physical.size)
    return _physical.add(physical), ACL_SUCCESS


@entry_point()
def aclrtFreePhysical(handle: int) -> int:
    """Memory that is mapped lasts until it is unmapped."""
    physical = _physical.remove("handle", handle)
    physical.is_freed = True
    if physical.mapped_at is None:
        allocations.take(physical.device, -physical.size)
    return ACL_SUCCESS


@entry_point(null_and_status)
def aclrtReserveMemAddress(
    size: int, alignment: int = 0, expectPtr: int | None = None, flags: int = 0
) -> tuple[int | None, int]:
    """Device addresses with no memory yet."""
    _require_zero(alignment=alignment, expectPtr=expectPtr)
    if unsigned("flags", flags) > 1:
        raise UncannError(f"'flags' is {flags}; allowed: 0 or 1")
    size = align_up(memory.positive(size), _GRANULARITY)
    faults.watch()
    whole = size + _GRANULARITY  # so that an overrun lands in a hole
    closed, mapping = addresses.reserve(whole, is_sparse=True), addresses.mapped(whole, is_sparse=True)
    reservation = _Reservation(size, closed, mapping, calls.place)
    allocations.replace([], [reservation.hole(closed.address, closed.address + whole, calls.place)])
    return _reserved.add(reservation, handle=closed.address), ACL_SUCCESS


@entry_point()
def aclrtReleaseMemAddress(virPtr: int) -> int:
    if mapped := _reserved.get("virPtr", virPtr).mapped:
        place = next(iter(mapped.values())).mapped_at or calls.place
        raise Misuse(Rule.USE_AFTER_FREE, f"the memory from {locate(place)} is still mapped; call aclrtUnmapMem first")
    _reserved.remove("virPtr", virPtr)
    _released.append(_block_at(virPtr))
    if len(_released) > _QUARANTINED:
        allocations.replace([_released.popleft()], [])
    return ACL_SUCCESS


def _block_at(address: int) -> Block:
    block = allocations.find(address)
    assert block is not None
    return block


def _reservation_at(address: int) -> _Reservation:
    for start, each in _reserved.live.items():
        if start <= address < start + each.size:
            return each
    message = f"'virPtr' is {address:#x}; allowed: an address in a live range from aclrtReserveMemAddress"
    raise Misuse(Rule.OUT_OF_BOUNDS, message)


@entry_point()
def aclrtMapMem(virPtr: int, size: int, offset: int, handle: int, flags: int = 0) -> int:
    """Put all of the physical memory at the address, with the contents that it has."""
    _require_zero(offset=offset, flags=flags)
    physical, reservation = _physical.get("handle", handle), _reservation_at(address_from("virPtr", virPtr))
    start = _whole_pages("virPtr", virPtr)
    if unsigned("size", size) != physical.size:
        raise UncannError(f"'size' is {size}; allowed: {physical.size}, the size of 'handle'")
    if physical.mapped_at is not None:
        message = (
            f"'handle' is still mapped from {locate(physical.mapped_at)}, and two addresses for it are not modelled"
        )
        raise Misuse(Rule.UNSUPPORTED, message, ACL_ERROR_RT_FEATURE_NOT_SUPPORT)
    if (room := reservation.range.address + reservation.size - start) < size:
        raise Misuse(Rule.OUT_OF_BOUNDS, f"'size' is {size}, and the range has {room} bytes from that address on")
    for address, other in reservation.mapped.items():
        if address < start + size and start < address + other.size:
            message = f"the memory from {locate(other.mapped_at or calls.place)} is mapped there; unmap it first"
            raise Misuse(Rule.ALIASING, message)
        if other.device != physical.device:
            message = f"'handle' is on device {physical.device}, and the range has memory of {other.device}"
            raise Misuse(Rule.UNSUPPORTED, message)
    reservation.mapped[start], physical.mapped_at = physical, calls.place
    run = _retile(reservation, start, start + physical.size, physical.device)
    if physical.contents is not None:
        _copy(*physical.contents, 0, run.raw, run.written, start - run.address, physical.size)
    physical.contents = None
    return ACL_SUCCESS


@entry_point()
def aclrtUnmapMem(virPtr: int) -> int:
    """It does not wait for queued work."""
    reservation = _reservation_at(start := address_from("virPtr", virPtr))
    if (physical := reservation.mapped.pop(start, None)) is None:
        raise Misuse(Rule.USE_AFTER_FREE, f"'virPtr' is {start:#x}; allowed: the start of a mapping from aclrtMapMem")
    memory.check_unused(run := _block_at(start), start, start + physical.size, "unmaps")
    if physical.is_freed:
        allocations.take(physical.device, -physical.size)
    else:
        ordering.run_ahead()
        physical.contents = np.frombuffer(addresses.mapped(physical.size), np.uint8), Written(physical.size)
        with access.opened([run]):
            _copy(run.raw, run.written, start - run.address, *physical.contents, 0, physical.size)
    physical.mapped_at = None
    _retile(reservation, start, start + physical.size, None)
    reservation.mapping.madvise(mmap.MADV_DONTNEED, start - reservation.range.address, physical.size)
    return ACL_SUCCESS


def _copy(raw: Bytes, written: Written, start: int, to: Bytes, to_written: Written, at: int, count: int) -> None:
    for low, high in written.ranges():
        low, high = max(low, start), min(high, start + count)
        to[low + at - start : max(low, high) + at - start] = raw[low : max(low, high)]
    to_written.add_from(written, start, at, count)


def _retile(reservation: _Reservation, start: int, stop: int, device: int | None) -> Block:
    """Make those addresses a run, or with no device a hole, and join it to neighbours of its kind."""
    around = (start - 1, start, stop) if start > reservation.range.address else (start, stop)
    old = list(dict.fromkeys(map(_block_at, around)))
    if any(each.has_moved for each in old):
        ordering.run_all()
    first, last, new = old[0].address, old[-1].address + old[-1].size, list[Block]()
    for low, high, side in ((first, start, old[0]), (stop, last, old[-1])):
        if low < high and (side.freed_at is None) == (device is not None):
            start, stop = min(start, low), max(stop, high)
        elif low < high and side.freed_at is not None:
            new.append(reservation.hole(low, high, side.freed_at))
        elif low < high:
            new.append(reservation.block(low, high, side.device or 0, Written(high - low)))
    if device is None:
        new.append(middle := reservation.hole(start, stop, calls.place))
    else:
        new.append(middle := reservation.block(start, stop, device, Written(stop - start)))
    runs = [each for each in new if each.freed_at is None]
    for before in (each for each in old if each.freed_at is None):
        for after in runs:
            _carry_over(before, after)
        ordering.hand_on(before, runs)
        if before.has_moved and before.range:
            before.mapping.madvise(mmap.MADV_DONTNEED, before.range.offset, before.size)
    allocations.replace(old, new)
    repeats.forget()
    return middle


def _carry_over(before: Block, after: Block) -> None:
    """The bytes are in place already, unless a kernel has had them moved."""
    low, high = max(before.address, after.address), min(before.address + before.size, after.address + after.size)
    start, at = low - before.address, low - after.address
    if low < high and before.has_moved:
        with access.opened([before]):
            _copy(before.raw, before.written, start, after.raw, after.written, at, high - low)
    elif low < high:
        after.written.add_from(before.written, start, at, high - low)
