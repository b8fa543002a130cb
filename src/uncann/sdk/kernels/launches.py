"""What the C library calls for a direct launch, in any of its spellings."""

import ctypes
import os
import re
from collections.abc import Iterator

import numpy as np

from uncann.acl import access, addresses, allocations, calls, captures, devices, ordering, streams
from uncann.acl.allocations import CPU_DEBUG, Block
from uncann.acl.calls import Failure, Misuse, entry_point, null
from uncann.acl.memory import free
from uncann.acl.ordering import Stream
from uncann.acl.ordering import Use as HostUse
from uncann.acl.written import Mask
from uncann.aicore.allocations import Allocation, Use
from uncann.aicore.core import Core
from uncann.aicore.launches import MAX_BLOCKS
from uncann.backends._launcher import address_of
from uncann.base.dtypes import UINT8
from uncann.base.status import ACL_ERROR_RT_FEATURE_NOT_SUPPORT, ACL_SUCCESS
from uncann.diagnostics.findings import Rule, Site
from uncann.diagnostics.source_lines import locate, shown
from uncann.sdk.kernels import layouts
from uncann.sdk.kernels.blocks import NativeLaunch, native, on_device

_MOST_RANGES = 64  # of one allocation, for judging order between streams


def _at(name: str, file: str | bytes | None, line: int) -> Site:
    """The C++ side knows the caller's line without debug information."""
    calls.name, calls.place = name, (site := Site(shown(os.fsdecode(file or "")), line))
    return site


def _names(listed: str) -> list[str]:
    """The last word of each argument's text."""
    while (flatter := re.sub(r"\(([^()]*)\)|<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]", _inside, listed)) != listed:
        listed = flatter
    return [(re.findall(r"[A-Za-z_]\w*", each.partition("+")[0]) or [""])[-1] for each in listed.split(",")]


def _inside(found: re.Match[str]) -> str:
    return f" {found[1].replace(',', ' ')} " if found[1] else " "


class _Reached(Allocation):
    """A block as the model sees it."""

    def __init__(self, name: str, block: Block) -> None:
        super().__init__(name, block.raw[: block.size], UINT8, (), Use.ARGUMENT, is_initialised=block.written.is_whole)
        self.reserved, self.reach, self._block = block.reserved, (0, len(block.raw) - block.size), block

    @property
    def is_partly_written(self) -> bool:
        return not (self.is_initialised or self._block.written.is_empty)

    def unwritten_in(self, start: int, stop: int) -> Mask | None:
        return self._block.written.missing(start, stop)

    def was_filled(self, start: int, stop: int) -> bool:
        if self._block.is_virtual:
            return True  # mappings come in whole pages, so their size says nothing of an output's
        if self._block.is_tensor:
            return True  # the output may be a view; a copy to the host reports what is left
        if not self._block.is_on_card:
            return super().was_filled(start, stop)
        return (flags := self.unwritten_in(start, stop)) is None or not flags.all()


class _Memory:
    """Any allocation that the kernel reaches, whether or not it was an argument."""

    def __init__(self, pointers: list[tuple[str, int]], stream: Stream | None) -> None:
        self._pointers, self._stream = pointers, stream
        self._by_block: dict[Block, Allocation] = {}

    def check_arguments(self, core: Core) -> None:
        """A host pointer looks like any of the kernel's own once it runs, so the pointers are checked first."""
        for name, address in self._pointers if self._stream is not None else ():
            block = allocations.find(address)
            if block is not None and block.device is None:
                core.warn(Rule.OUT_OF_BOUNDS, f"{name!r} is page-locked host memory; copy it to the device first")
            else:
                access.reach(self._block(core, f"{name!r}", address))

    def _block(self, core: Core, what: str, address: int) -> Block:
        block, stream = allocations.find(address), self._stream
        if block is None or block.device is None:
            seen = f"{address:#x}, a host pointer and not device memory" if address else "null"
            core.fault(
                Rule.OUT_OF_BOUNDS, f"{what} is {seen}; give it memory from {'aclrtMalloc' if stream else 'GmAlloc'}"
            )
        if block.freed_at is not None:
            core.fault(Rule.USE_AFTER_FREE, f"{what} points into {block}{block.fate}")
        if stream is not None and block.device != CPU_DEBUG and not devices.can_reach(stream.device, block.device):
            core.fault(Rule.OUT_OF_BOUNDS, f"{what} is on device {block.device}, and the stream on {stream.device}")
        return block

    def at(self, core: Core, address: int, what: str = "a GlobalTensor's address") -> Allocation:
        block = self._block(core, what, address)
        if block not in self._by_block:
            name = next((name for name, each in self._pointers if allocations.find(each) is block), None)
            access.reach(block)
            self._by_block[block] = _Reached(name or f"memory at {locate(block.origin)}", block)
        return self._by_block[block]

    def near(self, core: Core, address: int) -> Allocation | None:
        block = allocations.find(address)
        return None if block is None or block.device is None else self.at(core, address, "a pointer")

    def uses(self, launch: NativeLaunch) -> Iterator[HostUse]:
        """After the launch. What it wrote is marked, however many ranges that is."""
        for name, address in self._pointers:
            if (block := allocations.find(address)) is not None and block.device is not None and block.freed_at is None:
                if not launch.is_instrumented:
                    block.written.add(0, block.size)  # it may have written anything through a plain pointer
                if block not in self._by_block:
                    yield HostUse(name, block, address, address + 1, False)
        for block, allocation in self._by_block.items():
            index, base = launch.state.indices[allocation], block.address
            written = launch.state.native.written(index)
            for start, stop in written:
                block.written.add(start, stop)
            if written and block.is_tensor and not block.written.is_whole:
                block.left_by = f"{calls.name} ({locate(calls.place)})"
            for ranges, writes in ((written, True), (launch.state.native.read(index), False)):
                yield from (
                    HostUse(allocation.name, block, base + low, base + high, writes)
                    for low, high in ranges[:_MOST_RANGES]
                )


@entry_point()
def uncann_launch(launch: int, size: int, key: int, runner: int) -> int:
    """The kernel runs now, since only then is it known what it touches. The host has still not waited for it."""
    given = layouts.Launch.from_address(launch)
    name, names = os.fsdecode(given.kernel), _names(os.fsdecode(given.names))
    site = _at(name, given.file, given.line)
    if not given.body:
        message = f"it takes ({os.fsdecode(given.names)}); pass each, and a struct as a pointer to the host's copy"
        raise Misuse(Rule.UNSUPPORTED, message)
    if not 1 <= given.blocks <= MAX_BLOCKS:
        raise Misuse(Rule.UNSUPPORTED, f"blockDim is {given.blocks}; allowed: 1 to {MAX_BLOCKS}")
    try:
        stream = None if given.is_on_host else streams.stream_for_launch(given.stream)
    except Failure as error:
        raise Misuse(Rule.UNSUPPORTED, str(error), error.status) from None  # `<<<>>>` has no status to give

    words = given.arguments[: given.count]
    names = names if len(names) == len(words) else [""] * len(words)
    pointers = [
        (each or f"argument {at}", word.first) for at, (each, word) in enumerate(zip(names, words, strict=True))
    ]
    body, closure, blocks, tiling = given.body, given.closure, given.blocks, os.fsdecode(given.tiling)
    copy = None

    def run(stream: Stream | None) -> None:
        memory = _Memory([(each, address) for each, address in pointers if address], stream)
        started = NativeLaunch(native(runner, body, closure if copy is None else address_of(copy)), memory)
        started.tiling = tiling
        with on_device():
            report = started.run(name, site, blocks, key, prepare=memory.check_arguments)
        started.publish(report)
        calls.name, calls.place = name, site
        uses = list(memory.uses(started))
        if stream is not None:
            ordering.submit(stream, None, uses)
            if started.status:
                stream.fail(started.status, str(report.errors[-1]))

    if stream is None or (capture := captures.capture_of(stream)) is None:
        run(stream)
    elif not size:
        message = f"{capture} cannot keep this launch; name the kernel itself, pass it plain values, and build it again"
        raise capture.refusal(message, ACL_ERROR_RT_FEATURE_NOT_SUPPORT)
    else:
        copy = np.frombuffer(addresses.mapped(size), np.uint8)  # aligned for any argument
        ctypes.memmove(address_of(copy), closure, size)
        capture.add(stream, run)
    return ACL_SUCCESS


@entry_point(null)
def uncann_allocate(file: str, line: int, size: int) -> int:
    _at("GmAlloc", file, line)
    block = allocations.allocate(max(size, 1), CPU_DEBUG)
    block.written.add(0, block.size)  # the host fills it unseen
    return block.address


@entry_point()
def uncann_release(file: str, line: int, address: int | None) -> int:
    _at("GmFree", file, line)
    return free("address", address, on_device=True)
