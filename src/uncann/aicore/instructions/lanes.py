"""Which elements a vector instruction takes, in its count form and in its mask, repeat and stride form."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uncann.aicore.core import Core
from uncann.aicore.data import BLOCK, REPEAT, Region, divide_up
from uncann.aicore.findings import Rule
from uncann.aicore.scalars import integer
from uncann.aicore.tensors import LocalTensor
from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError

MAX_REPEATS = 255
Strides = tuple[int, int]  # between blocks and between repeats

_Kind = TypeVar("_Kind")


def instance(name: str, given: Any, kind: type[_Kind]) -> _Kind:
    if not isinstance(given, kind):
        raise UncannTypeError(f"{name!r} is {given!r}; allowed: a {kind.__name__}")
    return given


def bounded(core: Core, name: str, given: Any, least: int, most: int) -> int:
    """A field of an instruction's encoding, which on the card would silently lose its upper bits."""
    number = integer(name, given, None)
    if not least <= number <= most:
        core.fault(
            Rule.UNSUPPORTED,
            f"{core.name}'s {name} is {number}, and the instruction holds {least} to {most}; split the call",
        )
    return number


def bounded_strides(core: Core, between_blocks: Any, between_repeats: Any, most: int = 255) -> Strides:
    return bounded(core, "block stride", between_blocks, 0, 65535), bounded(
        core, "repeat stride", between_repeats, 0, most
    )


def within_ub(core: Core, name: str, given: Any) -> int:
    """A count of elements, refused before anything of its size is built."""
    number = integer(name, given)
    if number > 2 * core.ub.size:
        core.fault(Rule.OUT_OF_BOUNDS, f"{core.name}'s {name} is {number}, more than UB holds; work in tiles")
    return number


class Lanes:
    """The enabled elements, in the order of execution."""

    def __init__(
        self, width: int, count: int, enabled: NDArray[np.intp] | None = None, strides: Sequence[Strides] = ()
    ) -> None:
        """`width` lanes make a repeat. With `enabled`, `count` is of repeats; without, of elements."""
        self.width, self._strides, self._enabled = width, strides, enabled
        self.repeats = divide_up(count, width) if enabled is None else count
        self.count = count if enabled is None else count * len(enabled)
        self.is_dense = enabled is None and not strides

    def positions(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each element's repeat, and its lane there."""
        if self._enabled is None:
            repeats, lanes = np.divmod(np.arange(self.count), self.width)
            return repeats, lanes
        return np.repeat(np.arange(self.repeats), len(self._enabled)), np.tile(self._enabled, self.repeats)

    def stands_still(self, *operands: int) -> bool:
        """Whether one of these operands has a repeat stride of 0."""
        return not self.is_dense and any(self._strides[operand][1] == 0 for operand in operands)

    def region(self, tensor: LocalTensor, operand: int) -> Region:
        """The bytes of an operand; the destination is operand 0."""
        size = tensor.dtype.size
        if self.is_dense:
            return tensor.span(divide_up(self.count * tensor.dtype.bits, 8))
        repeats, lanes = self.positions()
        if tensor.dtype.bits == 4:
            repeats, lanes = repeats[::2], lanes[::2] // 2
        between_blocks, between_repeats = self._strides[operand]
        blocks, within = np.divmod(lanes * size, BLOCK)
        starts = tensor.address + BLOCK * (repeats * between_repeats + blocks * between_blocks) + within
        return Region.pieces(starts, size)


def masked(
    core: Core,
    dtype: DType,
    mask: Any,
    repeat_time: Any,
    strides: Sequence[Strides],
    *,
    is_set_mask: bool = True,
    most_repeats: int = MAX_REPEATS,
) -> Lanes:
    """The repeat form, for an instruction whose widest type is `dtype`."""
    width = REPEAT // dtype.size
    strides = [bounded_strides(core, blocks, repeats, 65535) for blocks, repeats in strides]
    if not is_set_mask:
        mask = width if core.mask is None else core.mask
    if core.mask_counts:
        return Lanes(width, within_ub(core, "mask", mask), None, strides)
    if isinstance(mask, Sequence):
        if len(mask) not in (1, 2):
            raise UncannTypeError(f"'mask' has {len(mask)} words; allowed: an integer, or one or two 64-bit words")
        bits = sum(integer("mask", word) % 2**64 << 64 * at for at, word in enumerate(mask))
        enabled = np.array([lane for lane in range(width) if bits >> lane & 1], np.intp)
        if not enabled.size:
            core.fault(Rule.UNSUPPORTED, f"{core.name}'s bit mask enables none of its {width} lanes; skip the call")
    else:
        enabled = np.arange(bounded(core, "mask", mask, 1, width))
    return Lanes(width, bounded(core, "repeatTime", repeat_time, 0, most_repeats), enabled, strides)


def lanes_of(
    core: Core,
    dtype: DType,
    params_type: type[Any],
    count: Any = None,
    repeat_time: Any = None,
    params: Any = None,
    *,
    mask: Any = None,
    is_set_mask: bool = True,
) -> Lanes:
    """From the arguments that end a call: `count`, or `mask, repeat_time, params`."""
    if repeat_time is None:
        if count is None:
            raise UncannTypeError("the call must end in `count`, or in `mask, repeat_time, params`")
        return Lanes(REPEAT // dtype.size, within_ub(core, "count", count))
    fields = dataclasses.asdict(params_type() if params is None else instance("params", params, params_type))
    operands = len(fields) // 2
    # Only the block strides of the structs with two operands, and Copy's, have 16 bits.
    values = [
        bounded(core, name, value, 0, 65535 if operands == 2 and "rep_" not in name else 255)
        for name, value in fields.items()
    ]
    strides = list(zip(values[:operands], values[operands:], strict=True))
    return masked(core, dtype, count if mask is None else mask, repeat_time, strides, is_set_mask=is_set_mask)


def check_overlap(
    core: Core, lanes: Lanes, written: Region, read: Region, sizes: tuple[int, int], *, may_accumulate: bool = False
) -> bool:
    """Report a destination that overlaps a source as the hardware forbids. True if repeats feed each other."""
    if not written.meets(read) or (lanes.is_dense and written.start == read.start and sizes[0] <= sizes[1]):
        return False
    repeats, _ = lanes.positions()
    targets, sources = written.addresses(), read.addresses()
    if len(targets) != lanes.count * sizes[0] or len(sources) != lanes.count * sizes[1]:
        forward = shifted = bool(np.intersect1d(targets, sources).size) and (
            written.start != read.start or len(targets) > len(sources)
        )
    else:
        # For each byte, the first element to write it.
        first = np.full(max(written.stop, read.stop), lanes.count)
        first[targets[::-1]] = np.repeat(np.arange(lanes.count), sizes[0])[::-1]
        writer, reader = first[sources], np.repeat(np.arange(lanes.count), sizes[1])
        written_in = np.append(repeats, lanes.repeats)[writer]
        forward = bool((written_in < repeats[reader]).any())
        narrows_in_place = written.start == read.start and sizes[0] < sizes[1]
        shifted = not narrows_in_place and bool(((written_in == repeats[reader]) & (writer != reader)).any())
    if shifted or (forward and not may_accumulate):
        how = "within one repeat" if shifted else "so that a repeat reads what an earlier one wrote"
        core.error(
            Rule.ALIASING,
            f"{core.name} writes UB bytes {written.start} to {written.stop - 1} over its source at {read.start} to "
            f"{read.stop - 1}, {how}; make them the same elements exactly, or separate buffers",
        )
    return forward


def forbid_feedback(core: Core, written: Region, writers: NDArray[Any], read: Region, readers: NDArray[Any]) -> None:
    """For instructions that read a whole repeat before they write. The arrays have each element's repeat."""
    if not written.meets(read) or not writers.size or not readers.size:
        return
    targets, sources = written.addresses(), read.addresses()
    first = np.full(max(written.stop, read.stop), np.iinfo(np.intp).max)
    first[targets[::-1]] = np.repeat(writers, len(targets) // len(writers))[::-1]
    if (first[sources] < np.repeat(readers, len(sources) // len(readers))).any():
        core.error(
            Rule.ALIASING,
            f"{core.name} writes UB bytes {written.start} to {written.stop - 1} over its source, so that a repeat "
            "reads what an earlier one wrote; use separate buffers",
        )


def require_apart(core: Core, **regions: Region | None) -> None:
    """For the instructions that allow no overlap at all."""
    named = [(name, region) for name, region in regions.items() if region is not None]
    for at, (first_name, first) in enumerate(named):
        for second_name, second in named[at + 1 :]:
            if first.meets(second) and "src" not in first_name and np.isin(first.addresses(), second.addresses()).any():
                core.error(
                    Rule.ALIASING,
                    f"{core.name}'s {first_name} (UB bytes {first.start} to {first.stop - 1}) overlaps its "
                    f"{second_name} ({second.start} to {second.stop - 1}), which it forbids; use separate buffers",
                )
