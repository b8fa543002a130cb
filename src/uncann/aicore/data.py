"""Bytes in flight between two memories, with what is known against each of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.aicore.findings import ALL_BITS

BLOCK = 32  # bytes: the unit of UB addresses and copies
REPEAT = 256  # bytes that a vector instruction handles at a time
POISON = 0xFF  # fresh memory reads as NaN in every float type

Bytes = NDArray[np.uint8]
Doubts = NDArray[np.int32]
Origins = NDArray[np.int64]  # see replay/labels.py


def divide_up(dividend: int, divisor: int) -> int:
    """`dividend / divisor`, rounded up."""
    return -(-dividend // divisor)


def align_up(number: int, multiple: int) -> int:
    """The first multiple of `multiple` that is not less than `number`."""
    return divide_up(number, multiple) * multiple


class Data(NamedTuple):
    raw: Bytes
    doubts: Doubts | None = None  # one for each byte; None if all are sound
    origins: Origins | None = None  # one for each byte, while a kernel is being compiled; None if all are constant

    @classmethod
    def of_lanes(cls, values: NDArray[Any], lane_doubts: Doubts | None, origins: Origins | None = None) -> "Data":
        raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        if lane_doubts is None or not lane_doubts.any():
            return cls(raw, None, origins)
        return cls(raw, np.repeat(lane_doubts.reshape(-1), len(raw) // lane_doubts.size), origins)

    @classmethod
    def garbage(cls, size: int, doubt: int) -> "Data":
        return cls(np.full(size, POISON, np.uint8), np.full(size, doubt, np.int32))

    @classmethod
    def joined(cls, parts: "list[Data]") -> "Data":
        if len(parts) == 1:
            return parts[0]
        raw, doubts, origins = np.concatenate([part.raw for part in parts]), None, None
        if any(part.doubts is not None for part in parts):
            doubts = np.concatenate([part.all_doubts() for part in parts])
        if any(part.origins is not None for part in parts):
            origins = np.concatenate([part.all_origins() for part in parts])
        return cls(raw, doubts, origins)

    def all_origins(self) -> Origins:
        return np.zeros(len(self.raw), np.int64) if self.origins is None else self.origins

    def all_doubts(self) -> Doubts:
        return np.zeros(len(self.raw), np.int32) if self.doubts is None else self.doubts

    def lane_doubts(self, size: int) -> Doubts | None:
        """One doubtful bit makes its whole element doubtful."""
        if self.doubts is None:
            return None
        worst: Doubts = self.doubts[::size]
        for at in range(1, size):
            worst = np.maximum(worst, self.doubts[at::size])
        return np.where(worst, worst | ALL_BITS, worst)

    def taken(self, index: slice | NDArray[Any]) -> "Data":
        raw, doubts, origins = self
        return Data(raw[index], None if doubts is None else doubts[index], None if origins is None else origins[index])

    def lanes_taken(self, lanes: NDArray[Any], size: int) -> "Data":
        return self.taken(byte_index(lanes * size, size))

    def unpacked(self) -> tuple[Bytes, Doubts | None]:
        """Each bit, least significant first, and its doubt."""
        bits = np.unpackbits(self.raw, bitorder="little")
        if self.doubts is None:
            return bits, None
        affected = np.unpackbits(self.doubts.astype(np.uint8), bitorder="little")
        return bits, np.where(affected, np.repeat(self.doubts | ALL_BITS, 8), 0)

    @classmethod
    def packed(cls, bits: Bytes, doubts: Doubts | None, origins: Origins | None = None) -> "Data":
        raw = np.packbits(bits, bitorder="little")
        if doubts is None:
            return cls(raw, None, origins)
        causes = doubts.reshape(-1, 8).max(axis=1) & ~ALL_BITS
        return cls(raw, causes | np.packbits(doubts != 0, bitorder="little"), origins)


def byte_index(starts: NDArray[Any], size: int) -> NDArray[np.intp]:
    """The `size` bytes from each start on."""
    return np.ravel(starts.reshape(-1, 1) + np.arange(size))


def worst_of(*doubts: Doubts | None) -> Doubts | None:
    worst = None
    for each in doubts:
        if each is not None:
            worst = each if worst is None else np.maximum(worst, each)
    return worst


class Region(NamedTuple):
    """Some bytes of UB, in the order in which an instruction takes them."""

    where: slice | NDArray[np.intp]
    start: int
    stop: int

    @classmethod
    def span(cls, start: int, size: int) -> "Region":
        return cls(slice(start, start + size), start, start + size)

    @classmethod
    def pieces(cls, starts: NDArray[Any], size: int) -> "Region":
        if not starts.size:
            return cls.span(0, 0)
        return cls(byte_index(starts, size), int(starts.min()), int(starts.max()) + size)

    def addresses(self) -> NDArray[np.intp]:
        return np.arange(self.start, self.stop) if isinstance(self.where, slice) else self.where

    def meets(self, other: "Region") -> bool:
        return self.start < other.stop and other.start < self.stop
