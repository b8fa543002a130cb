"""Copying and filling memory, at once or on a stream."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncann.acl import access, allocations, calls, captures, devices, guards, handles, ordering, streams, unwritten
from uncann.acl.calls import Failure, Misuse, entry_point, is_null, member, report, unsigned
from uncann.acl.constants import aclrtMemcpyKind
from uncann.acl.ordering import Stream, Use
from uncann.acl.written import Mask
from uncann.backends._launcher import address_of
from uncann.base.errors import UncannError
from uncann.base.status import ACL_ERROR_RT_FEATURE_NOT_SUPPORT, ACL_ERROR_RT_STREAM_CAPTURED, ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place

_Kind = aclrtMemcpyKind
_COMPARED_BYTES = 1 << 16
_QUEUED_ALIGNMENT = 64

# Whether the source and the destination are on a device. ACL_MEMCPY_DEFAULT leaves both open.
_SIDES = {
    _Kind.ACL_MEMCPY_HOST_TO_HOST: (False, False),
    _Kind.ACL_MEMCPY_HOST_TO_DEVICE: (False, True),
    _Kind.ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE: (False, True),
    _Kind.ACL_MEMCPY_DEVICE_TO_HOST: (True, False),
    _Kind.ACL_MEMCPY_DEVICE_TO_DEVICE: (True, True),
    _Kind.ACL_MEMCPY_INNER_DEVICE_TO_DEVICE: (True, True),
    _Kind.ACL_MEMCPY_INTER_DEVICE_TO_DEVICE: (True, True),
}


class _Side(NamedTuple):
    address: int
    use: Use | None  # None for the caller's own memory
    owner: object = None


def _buffer(name: str, buffer: Any, count: int, writing: bool) -> _Side:
    try:
        # An array is taken as it is, because the buffer protocol has no bfloat16.
        array = buffer if isinstance(buffer, np.ndarray) else np.frombuffer(buffer, np.uint8)
    except (TypeError, ValueError, BufferError):
        kind = type(buffer).__name__
        raise UncannError(f"{name!r} is of type {kind}; allowed: an address or a contiguous buffer") from None
    if not array.flags.c_contiguous or array.dtype.hasobject:
        raise UncannError(f"{name!r} is not a C-contiguous array of numbers")
    if writing and not array.flags.writeable:
        raise UncannError(f"{name!r} is read-only")
    if array.nbytes < count:
        raise Misuse(Rule.OUT_OF_BOUNDS, f"{name!r} needs {count} bytes, but its memory has {array.nbytes}")
    return _Side(address_of(array), None, array)


def _side(name: str, pointer: Any, count: int, on_device: bool | None, *, writing: bool) -> _Side:
    if is_null(pointer):
        raise UncannError(f"{name!r} is null")
    is_address = isinstance(pointer, int | np.integer)
    address, _, owner = _Side(unsigned(name, pointer), None) if is_address else _buffer(name, pointer, count, writing)
    block = allocations.on_device(name, address, 0) if on_device else allocations.find(address)
    if block is None:
        if noun := handles.kind_of(address):
            raise Misuse(Rule.OUT_OF_BOUNDS, f"{name!r} is the handle of a {noun}, and not memory")
        return _Side(address, None, owner)  # nothing is known of its size
    allocations.require_live(name, block)
    if block.address + block.size < address + count <= block.address + block.reserved:
        message = f"{calls.name}: {name!r} needs {count} bytes, which run past {block} into their padding; shorten it"
        report(Rule.OUT_OF_BOUNDS, Severity.WARNING, message)
    else:
        allocations.require_room(name, block, address, count)
    return _Side(address, Use(name, block, address, address + count, writing), owner)


def _count(count: int, limit_name: str, limit: int) -> int:
    if unsigned("count", count) > unsigned(limit_name, limit):
        raise Misuse(Rule.OUT_OF_BOUNDS, f"'count' is {count}; allowed: at most {limit_name!r}, which is {limit}")
    return int(count)


def _issue(
    find: Callable[[], list[_Side]], action: Callable[..., object], *, queued: bool = False, stream: int | None = None
) -> int:
    """`find` checks the sides and gives them. `action` takes the address of each."""
    sides, target = find(), streams.stream_of(stream) if queued else None
    if captures.active:
        capture, is_pageable = target and captures.capture_of(target), any(side.use is None for side in sides)
        if capture and is_pageable:
            message = f"{capture} cannot take this host memory; allowed: memory from aclrtMallocHost"
            raise capture.refusal(message, ACL_ERROR_RT_STREAM_CAPTURED)
        if capture and target:
            capture.add(target, lambda lane: _do(find(), action, lane))
            return ACL_SUCCESS
        if target is None or is_pageable:
            captures.refuse_unsafe()
    return _do(sides, action, target)


def _do(sides: list[_Side], action: Callable[..., object], target: Stream | None) -> int:
    uses = [side.use for side in sides if side.use is not None]

    def run() -> None:
        with guards.lifted(uses):
            action(*(side.address + (side.use.block.shift if side.use else 0) for side in sides))

    written, left = sides[0].use, _unwritten_source(sides)
    if target is None:
        ordering.check_order(uses, is_fill=len(sides) == 1)
        ordering.run_ahead()
        if written is not None:
            written.mark_written()
        access.run_opened([use.block for use in uses], run)
    else:
        work = ordering.submit(target, run, uses)
    if written is not None and left is not None:
        unwritten.restore(written, left)
    if target is None:
        return ACL_SUCCESS
    if len(uses) < len(sides):
        return streams.synchronize(target)  # as on the card, for host memory that is not page-locked
    if ordering.gates_before(target.clock):
        return ACL_SUCCESS  # a callback that comes first may use the host's side
    if (on_host := next((use for use in uses if use.block.device is None), None)) is not None:
        work.when_finished = _watch(on_host, calls.place)
    return ACL_SUCCESS


def _unwritten_source(sides: list[_Side]) -> Mask | None:
    """Bytes without a value stay so in a copy on the device. Copying them to the host is harmless until it looks."""
    target, source = sides[0].use, sides[-1].use
    if source is None or source.writes or (missing := unwritten.in_use(source)) is None:
        return None
    if target is not None and target.block.is_on_card:
        return missing
    if not source.block.is_tensor:
        unwritten.report_read(source, missing, "byte", Severity.WARNING)
    elif source.block.left_by:
        unwritten.report_left(source, missing)
    return None


def _watch(use: Use, place: Place) -> Callable[[], None] | None:
    """Gives what ends the watch. A small source that no page protection covers is compared instead,
    unless copies write to its block too.
    """
    if guards.watch(use, place):
        return lambda: guards.end(use)
    if use.stop - use.start > _COMPARED_BYTES or not use.block.written.is_empty:
        return None
    before = ctypes.string_at(use.start, use.stop - use.start)

    def compare() -> None:
        if use.block.freed_at is None and use.block.written.is_empty:
            with guards.lifted([use]):
                if ctypes.string_at(use.start, len(before)) != before:
                    guards.report_access(use, place, place)

    return compare


def _check_device_sides(sides: list[_Side], on_device: tuple[bool | None, ...], queued: bool) -> None:
    found = [(use, said) for (_, use, _), said in zip(sides, on_device, strict=True) if use and use.block.is_on_card]
    for use, said in found:
        if said is False:
            message = f"{use.name!r} is device memory, but 'kind' says it is on the host; correct 'kind'"
            if queued:
                raise Misuse(Rule.OUT_OF_BOUNDS, message)
            # The manual says that aclrtMemcpy goes by the pointers.
            report(Rule.OUT_OF_BOUNDS, Severity.WARNING, f"{calls.name}: {message}")
    if len(found) == 2:
        target, source = (use.block.device for use, _ in found)
        if not devices.can_reach(source, target) and not devices.can_reach(target, source):
            message = f"'src' is on device {source}, and 'dst' on {target}; call aclrtDeviceEnablePeerAccess first"
            raise Misuse(Rule.OUT_OF_BOUNDS, message)
    if queued and (
        names := [use.name for use, _ in found if use.start % _QUEUED_ALIGNMENT and not use.block.is_tensor]
    ):
        message = f"{names[0]!r} is not on {_QUEUED_ALIGNMENT} bytes, as CANN up to 8.1 asks; align it"
        report(Rule.UNALIGNED, Severity.WARNING, f"{calls.name}: {message}")


def _copy(dst: Any, destMax: int, src: Any, count: int, kind: int, **how: Any) -> int:
    from_device, to_device = _SIDES.get(member("kind", kind, _Kind), (None, None))
    if (count := _count(count, "destMax", destMax)) == 0:
        return ACL_SUCCESS

    def find() -> list[_Side]:
        target = _side("dst", dst, count, to_device, writing=True)
        sides = [target, _side("src", src, count, from_device, writing=False)]
        _check_device_sides(sides, (to_device, from_device), how.get("queued", False))
        _check_phase_one(sides[1])
        return sides

    return _issue(find, lambda target, source: ctypes.memmove(target, source, count), **how)


def _check_phase_one(source: _Side) -> None:
    if calls.phase_one and source.use is not None and source.use.block.is_on_card:
        message = (
            f"{calls.phase_one} reads device memory, which earlier work may not have written yet, and a card skips "
            "phase one for a repeated call; take such values as an aclScalar or an aclIntArray"
        )
        report(Rule.OP_API, Severity.WARNING, message)


def _fill(devPtr: Any, maxCount: int, value: int, count: int, **how: Any) -> int:
    if (count := _count(count, "maxCount", maxCount)) == 0:
        return ACL_SUCCESS
    if not isinstance(value, int | np.integer):
        raise UncannError(f"'value' is of type {type(value).__name__}; allowed: an integer")

    def find() -> list[_Side]:
        side = _side("devPtr", devPtr, count, None, writing=True)
        if side.use is None:
            allocations.on_device("devPtr", side.address, count)  # page-locked host memory is allowed, and no other
        return [side]

    return _issue(find, lambda target: ctypes.memset(target, int(value) & 0xFF, count), **how)


@entry_point()
def aclrtMemcpy(dst: Any, destMax: int, src: Any, count: int, kind: int) -> int:
    """Copy `count` bytes. On a card it waits for no stream. A host side may be an array or any other buffer."""
    return _copy(dst, destMax, src, count, kind)


@entry_point()
def aclrtMemcpyAsync(dst: Any, destMax: int, src: Any, count: int, kind: int, stream: int | None) -> int:
    """Queue a copy. If the host's side is not from aclrtMallocHost, it also waits for the stream."""
    if kind == _Kind.ACL_MEMCPY_HOST_TO_HOST:
        raise Failure(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "a stream cannot copy from host to host; use aclrtMemcpy")
    return _copy(dst, destMax, src, count, kind, queued=True, stream=stream)


@entry_point()
def aclrtMemset(devPtr: int, maxCount: int, value: int, count: int) -> int:
    """Set `count` bytes to the low byte of `value`."""
    return _fill(devPtr, maxCount, value, count)


@entry_point()
def aclrtMemsetAsync(devPtr: int, maxCount: int, value: int, count: int, stream: int | None) -> int:
    return _fill(devPtr, maxCount, value, count, queued=True, stream=stream)
