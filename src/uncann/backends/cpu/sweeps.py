"""A launch over rows, and the words in which launcher/rows.c reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from uncann.backends._launcher import RowLaunch, row_movers
from uncann.backends.cpu import machine
from uncann.backends.cpu.kernels import Compiled
from uncann.backends.cpu.launches import CYCLES_PER_THREAD

GATHER, SCATTER = row_movers()


class Memory(Enum):
    """What is not an operand. These follow the operands."""

    SHARED = 0  # scratch for the whole launch
    LOCAL = 1  # scratch for one tile
    ABSOLUTE = 2  # the offset is an address


class Place(NamedTuple):
    """An array of planes, rows and columns. Strides are in bytes."""

    memory: int | Memory
    offset: int
    planes: tuple[int, ...]
    row: int
    column: int
    every: int = 1  # it has a column for so many of the launch's


class Step(NamedTuple):
    kernel: Compiled | int
    places: Sequence[Place]
    strides: Sequence[int]
    length: int = -1  # along the row; by default the tile's
    is_transposed: bool = False  # the kernel's columns are the tile's rows
    condition: Place | None = None
    wants_first: bool = False
    streams_at: int = 0


@dataclass
class Sweep:
    """One trip over all tiles. Each tile gets every step, in order."""

    tile_rows: int
    tile_columns: int
    steps: list[Step] = field(default_factory=list)
    cycles: float = 0

    def words(self, operands: int) -> list[int]:
        numbers: dict[Place, int] = {}
        steps: list[int] = []
        for kernel, places, strides, length, is_transposed, condition, wants_first, streams_at in self.steps:
            rest = [*(numbers.setdefault(each, len(numbers)) for each in places), *strides]
            address = kernel if isinstance(kernel, int) else kernel.library.address
            flags = -1 if condition is None else numbers.setdefault(condition, len(numbers))
            head = [address, len(places), length, is_transposed, flags, wants_first, streams_at]
            steps += [1 + len(head) + len(rest), *head, *rest]
        words = [self.tile_rows, self.tile_columns, int(self.cycles / CYCLES_PER_THREAD), len(numbers), len(self.steps)]
        for memory, offset, planes, row, column, every in numbers:
            moves = (0, 0) if memory is Memory.LOCAL else (row * self.tile_rows, column * (self.tile_columns // every))
            words += [operands + memory.value if isinstance(memory, Memory) else memory, offset, *moves, *planes]
        return [1 + len(words) + len(steps), *words, *steps]


def make_row_launch(
    shape: Sequence[int], sweeps: Sequence[Sweep], scratch: Sequence[int], counts: tuple[int, int], owner: object
) -> RowLaunch:
    """`shape` ends with the rows and the columns. `scratch` has the bytes of each Memory, and `counts` the number of
    inputs and of all operands."""
    machine.get_num_threads()  # sizes the pool on first use
    *planes, rows, columns = shape
    words = [*scratch, len(sweeps), rows, columns, len(planes), *planes]
    words += [word for each in sweeps for word in each.words(counts[1])]
    kernels = [step.kernel for each in sweeps for step in each.steps]
    is_quick = sum(each.cycles for each in sweeps) < CYCLES_PER_THREAD
    return RowLaunch(tuple(words), (kernels, owner), *counts, is_quick)
