"""Which elements a vector instruction takes, in its count form and in its mask, repeat and stride form."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError
from uncann.base.sizes import BLOCK, REPEAT, divide_up
from uncann.diagnostics.findings import Rule
from uncann.isa.parameters import Choice, Field, Mask, Struct
from uncann.isa.patterns import Pattern, Piece, Tensor, View
from uncann.isa.plans import Plan
from uncann.isa.steps import Register

MAX_REPEATS = 255
MASK_PLACEHOLDER = 0
MASK = Register("the mask")  # as SetVectorMask, or the last call that set its own, left it; None is every lane
COUNTING = Register("the mask counts all elements", "SetMaskNorm")

Strides = tuple[int, int]  # between blocks and between repeats
# Fields that C++ has behind the strides, and that no call reads.
_RESERVED = "uint32_t blockNumber = 8; bool repeatStrideMode = false, strideSizeMode = false;"


@dataclass(slots=True)
class UnaryRepeatParams(Struct):
    """Strides in 32-byte blocks, from start to start."""

    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8

    C_TYPES = ("uint16_t", "uint16_t", "uint8_t", "uint8_t")
    C_RESERVED = _RESERVED
    C_RESERVED_FLAGS = ("halfBlock",)  # which the constructor takes too


@dataclass(slots=True)
class BinaryRepeatParams(Struct):
    """Strides in 32-byte blocks, from start to start."""

    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8

    C_TYPES = ("uint8_t",) * 6
    C_RESERVED = _RESERVED


class Lanes:
    """The enabled elements, in the order of execution."""

    def __init__(self, width: int, count: int, enabled: Sequence[Piece] = (), strides: Sequence[Strides] = ()) -> None:
        """`width` lanes make a repeat. With runs of `enabled` lanes, `count` is of repeats; without, of elements."""
        self.width, self.enabled, self.strides = width, enabled or [(0, width)], strides
        self.per_repeat = sum(stop - start for start, stop in self.enabled)
        self.repeats = count if enabled else divide_up(count, width)
        self.count = count * self.per_repeat if enabled else count
        self.is_dense = not enabled and not strides

    def positions(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each element's repeat, and its lane there."""
        repeats, at = np.divmod(np.arange(self.count), self.per_repeat)
        return repeats, np.concatenate([np.arange(*run) for run in self.enabled])[at]

    def stands_still(self, *operands: int) -> bool:
        """Whether one of these operands has a repeat stride of 0."""
        return not self.is_dense and any(self.strides[operand][1] == 0 for operand in operands)

    def view(self, tensor: Tensor, operand: int, repeat: int | None = None) -> View:
        """Of an operand, or of one of its repeats. The destination is operand 0."""
        bits = tensor.dtype.bits
        if self.is_dense and repeat is None:
            return tensor.first(self.count)
        between_blocks, between_repeats = self.strides[operand] if self.strides else (1, 0)
        pitch = self.width * bits // 8 if self.is_dense else BLOCK * between_repeats
        pieces = []
        for low, high in self.enabled:
            start, stop = low * bits // 8, divide_up(high * bits, 8)
            for block in range(start // BLOCK, divide_up(stop, BLOCK)):
                shift = BLOCK * block * (between_blocks - 1) + (repeat or 0) * pitch
                pieces.append((max(start, BLOCK * block) + shift, min(stop, BLOCK * block + BLOCK) + shift))
        left = self.count - (repeat or 0) * self.per_repeat
        return tensor.view(
            Pattern.of(pieces, (self.repeats if repeat is None else 1, pitch), most=divide_up(left * bits, 8))
        )

    def among_all(self, size: int, *, is_reused: bool = False) -> Pattern:
        """The enabled ones in a table that has `size` bytes for every lane of every repeat, or of just one."""
        pieces = [(start * size, stop * size) for start, stop in self.enabled]
        return Pattern.of(pieces, (self.repeats, 0 if is_reused else self.width * size), most=self.count * size)


# The lanes, once the instruction's widest type is known.
Extent = Callable[[DType], Lanes]


def bounded_strides(plan: Plan, between_blocks: int, between_repeats: int, most: int = 255) -> Strides:
    return plan.bounded("block stride", between_blocks, 0, 65535), plan.bounded(
        "repeat stride", between_repeats, 0, most
    )


def _runs_of(bits: int) -> list[Piece]:
    edges = [lane for lane in range(bits.bit_length() + 1) if (bits ^ bits << 1) >> lane & 1]
    return list(zip(edges[::2], edges[1::2], strict=True))


def masked(
    plan: Plan,
    dtype: DType,
    mask: int | Sequence[int],
    repeat_time: int,
    strides: Sequence[Strides],
    is_set_mask: bool = True,
    most_repeats: int = MAX_REPEATS,
) -> Lanes:
    """The repeat form, for an instruction whose widest type is `dtype`. A call's own mask replaces the one set."""
    width = REPEAT // dtype.size
    if not is_set_mask:
        mask = width if (kept := plan.facts.register(MASK)) is None else kept
    if plan.facts.register(COUNTING):
        if (count := mask if isinstance(mask, int) else mask[0]) < 0:
            raise UncannTypeError(f"'mask' is {mask}; allowed after SetMaskCount: a number of elements")
        if is_set_mask:
            plan.set(MASK, count)
        return Lanes(width, plan.within_ub("mask", count), (), strides)
    if isinstance(mask, int):
        bits = (1 << plan.bounded("mask", mask, 1, width, can_exceed=False)) - 1
    else:
        bits = sum(word << 64 * at for at, word in enumerate(mask))
    if is_set_mask:
        plan.set(MASK, (bits % 2**64, bits >> 64))
        # Kernels write all ones for every type.
        if bits >> width and bits not in (2**64 - 1, 2**128 - 1):
            plan.warn(Rule.UNSUPPORTED, f"{plan.name}'s bit mask has bits past its {width} lanes; make those 0")
    return _repeated(plan, width, bits, repeat_time, strides, most_repeats)


def _repeated(plan: Plan, width: int, bits: int, repeat_time: int, strides: Sequence[Strides], most: int) -> Lanes:
    if not (enabled := _runs_of(bits % (1 << width))):
        plan.stop(Rule.UNSUPPORTED, f"{plan.name}'s bit mask enables none of its {width} lanes; skip the call")
    repeats = plan.within_ub("repeatTime", plan.bounded("repeatTime", repeat_time, 0, most))
    return Lanes(width, repeats, enabled, strides)


def strides_in(plan: Plan, params: Any) -> list[Strides]:
    """Of a struct that has each operand's block stride, and then each one's repeat stride."""
    fields = [each.name for each in dataclasses.fields(params)]
    operands = len(fields) // 2
    # Only the block strides of the structs with two operands, and Copy's, have 16 bits.
    values = [
        plan.bounded(name, getattr(params, name), 0, 65535 if operands == 2 and "rep_" not in name else 255)
        for name in fields
    ]
    return list(zip(values[:operands], values[operands:], strict=True))


def reset_mask(plan: Plan) -> None:
    """A count form runs with a mask that counts, and then puts the usual mode and mask back."""
    plan.set(MASK, None)
    plan.set(COUNTING, None)


def by_count_alone(plan: Plan, count: int) -> Extent:
    reset_mask(plan)
    return lambda dtype: Lanes(REPEAT // dtype.size, plan.within_ub("count", count))


def by_count(plan: Plan, count: int, *, is_set_mask: bool = True) -> Extent:
    """Without a mask of its own it ignores the count, and is one repeat under the mask that is set."""
    if is_set_mask:
        return by_count_alone(plan, count)
    if plan.facts.register(COUNTING):
        return lambda dtype: masked(plan, dtype, MASK_PLACEHOLDER, 1, (), False)
    return lambda dtype: masked(plan, dtype, MASK_PLACEHOLDER, 1, [(1, 8)] * 3, False)


def by_repeats(kind: type[Struct], *, ignores_mask: bool = False) -> Callable[..., Extent]:
    def form(
        plan: Plan,
        mask: Mask,
        repeat_time: Field,
        params: kind | None = None,  # type: ignore[valid-type]
        *,
        is_set_mask: bool = True,
    ) -> Extent:
        def lanes(dtype: DType) -> Lanes:
            strides = strides_in(plan, params or kind())
            if ignores_mask and not plan.facts.register(COUNTING):
                width = REPEAT // dtype.size
                if is_set_mask:
                    return masked(plan, dtype, width, repeat_time, strides)
                return _repeated(plan, width, 2**width - 1, repeat_time, strides, MAX_REPEATS)
            return masked(plan, dtype, mask, repeat_time, strides, is_set_mask)

        return lanes

    return form


def by_bare_strides(
    plan: Plan,
    mask: Mask,
    repeat_time: Field,
    dst_block_stride: Field | None = None,
    dst_repeat_stride: Field | None = None,
    *,
    is_set_mask: bool = True,
) -> Extent:
    blocks, repeats = (
        usual if given is None else given for given, usual in ((dst_block_stride, 1), (dst_repeat_stride, 8))
    )
    return lambda dtype: masked(plan, dtype, mask, repeat_time, [bounded_strides(plan, blocks, repeats)], is_set_mask)


UnaryLanes = Annotated[Extent, Choice(by_count, by_repeats(UnaryRepeatParams))]
PlainLanes = Annotated[Extent, Choice(by_count_alone, by_repeats(UnaryRepeatParams))]
BinaryLanes = Annotated[Extent, Choice(by_count, by_repeats(BinaryRepeatParams))]
TargetLanes = Annotated[Extent, Choice(by_count, by_bare_strides)]  # for an instruction with no source
