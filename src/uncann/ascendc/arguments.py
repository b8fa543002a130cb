"""The caller's arrays as global memory."""

from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from uncann.aicore.allocations import Allocation, Use
from uncann.base.errors import UncannValueError
from uncann.engine.operands import Operand
from uncann.engine.overlap import overlaps_itself
from uncann.interop import kinds
from uncann.interop.arrays import to_numpy_dtype
from uncann.interop.library import Library


def is_array(argument: object) -> bool:
    return isinstance(argument, np.ndarray) or (
        hasattr(type(argument), "__dlpack__") and not isinstance(argument, np.generic)
    )


class Placed:
    """An array in global memory: its own bytes if they are dense, and otherwise a copy to write back."""

    def __init__(self, name: str, array: Any, use: Use) -> None:
        self._array = array
        self.library: Library = kinds.library_of(name, array)
        self.operand = operand = self.library.read(name, array)
        if operand.device is not None:
            raise UncannValueError(f"{name!r} is on a GPU, and the model runs on the host; move it, or use `compile`")
        self._elements = _elements_of(operand)
        self._dense = np.ascontiguousarray(self._elements, self._elements.dtype.newbyteorder("="))
        raw = self._dense.reshape(-1).view(np.uint8)
        if use is Use.INPUT or not operand.writable or (operand.size and overlaps_itself(operand)):
            raw.flags.writeable = False
        self.allocation = Allocation(name, raw, operand.dtype, operand.shape, use)

    @property
    def is_copy(self) -> bool:
        return not np.may_share_memory(self._dense, self._elements)

    def write_back(self) -> None:
        if self.allocation.last_write is not None:
            if self.is_copy:
                self._elements[...] = self._dense.reshape(self._elements.shape)
            self.library.note_write(self._array)


def as_input(name: str, array: Any) -> Placed:
    return array if isinstance(array, Placed) else Placed(name, array, Use.INPUT)


def place_all(arguments: Iterable[tuple[str, Any]]) -> list[Any]:
    """A raw launch's arguments, from their names and values, with the arrays `Placed`."""
    views: dict[object, Placed] = {}

    def place(name: str, argument: Any) -> Placed:
        # A strided view is copied, and two copies of one would undo each other's writes.
        placed = Placed(name, argument, Use.ARGUMENT)
        return views.setdefault(placed.operand._replace(name="", owner=None), placed) if placed.is_copy else placed

    return [place(name, each) if is_array(each) else each for name, each in arguments]


def stand_ins(operands: Sequence[Operand]) -> list[np.ndarray[Any, Any]]:
    """Arrays of ones on the host that are laid out, and overlap, like these.

    What a kernel that can be compiled does never depends on its data, so a GPU's need not be waited for and fetched.
    """
    spans: list[list[int]] = []
    for low, high in sorted(each.bounds for each in operands if each.size):
        if spans and low < spans[-1][1]:
            spans[-1][1] = max(high, spans[-1][1])
        else:
            spans.append([low, high])
    memories = [(low, np.zeros(high - low, np.uint8)) for low, high in spans]
    arrays = []
    for each in operands:
        dtype = to_numpy_dtype(each.dtype)
        low, memory = next((pair for pair in reversed(memories) if pair[0] <= each.address), (0, None))
        arrays.append(
            np.ndarray(each.shape, dtype, memory, each.address - low, each.strides)
            if each.size
            else np.empty(each.shape, dtype)
        )
        arrays[-1][...] = 1
    return arrays


def arrays_among(positional: Iterable[Any], named: Mapping[str, Any]) -> list[Placed]:
    return [each for each in (*positional, *named.values()) if isinstance(each, Placed)]


def _elements_of(operand: Operand) -> np.ndarray[Any, Any]:
    """Any library's array as NumPy integers of the same width."""
    dtype = np.dtype(f"u{operand.dtype.size}")
    dtype = dtype.newbyteorder() if operand.byte_swapped else dtype
    if not operand.size:
        return np.empty(operand.shape, dtype)
    interface = {
        "version": 3,
        "data": (operand.address, not operand.writable),
        "typestr": dtype.str,
        "shape": operand.shape,
        "strides": operand.strides,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=operand.owner))
