"""From a graph and a loop nest to a launch: the kernel, the tile size and when to use threads."""

from collections.abc import Sequence
from typing import NamedTuple

from uncann.backends._launcher import TRANSPOSED_BYTES, Launch
from uncann.backends.cpu import machine
from uncann.backends.cpu.kernels import Kernel

# Handing work to a waiting thread costs a microsecond or two, so it must be given several.
CYCLES_PER_THREAD = 10_000
# Tiles are what threads take from each other: long enough to hide that, short enough to end together.
_CYCLES_PER_TILE = 10_000
_TRANSPOSED_RUN = 256  # bytes that are read in one piece from a transposed input
_NEVER = 2**63 - 1


class Nest(NamedTuple):
    """Loops over memory, outermost first. `strides[k][axis]` is in bytes, for operand k."""

    shape: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]
    transposed: tuple[int, ...] = ()  # inputs that are contiguous from row to row: the launcher transposes each tile
    fold: int = 0  # this many short rows are run as one, against a broadcast row that the launcher repeats


def make_launch(kernel: Kernel, nest: Nest, output_size: int) -> Launch:
    machine.get_num_threads()  # sizes the pool on first use
    rows, columns = tile_shape(kernel, nest)
    streams = nest.strides[-1][-1] == output_size and columns * (nest.fold or 1) * output_size >= 1024
    # An operand that repeats from row to row takes no room in the caches.
    fresh = sum(size for size, steps in zip(kernel.sizes, nest.strides, strict=True) if all(steps[-2:]))
    return Launch(
        address=kernel.library.address,
        owner=kernel.library,
        shape=nest.shape,
        strides=nest.strides,
        tile_rows=rows,
        tile_columns=columns,
        grain=max(1, int(CYCLES_PER_THREAD / kernel.cycles_per_element)),
        stream_from=machine.cache_bytes() // fresh if streams else _NEVER,
        transposed=nest.transposed,
        fold=nest.fold,
    )


def tile_shape(kernel: Kernel, nest: Nest) -> tuple[int, int]:
    """Rows and columns of the piece that one call of the kernel does."""
    elements = 1 << max(10, int(_CYCLES_PER_TILE / kernel.cycles_per_element).bit_length() - 1)
    if len(nest.shape) == 1:
        return 1, elements
    if nest.fold:
        # Several folds to a tile, since each tile repeats the row afresh.
        return nest.fold * max(elements // (nest.fold * nest.shape[-1]), 4), nest.shape[-1]
    if nest.transposed:
        sizes = [nest.strides[at][-2] for at in nest.transposed]
        rows = min(nest.shape[-2], max(16, _TRANSPOSED_RUN // max(sizes)))
        return rows, min(nest.shape[-1], 1 << (TRANSPOSED_BYTES // 2 // (rows * sum(sizes))).bit_length() - 1)
    columns = min(nest.shape[-1], elements)
    if any(_crosses_rows(strides) for strides in nest.strides):
        # Each cache line of such an operand serves several rows, so they must be done while it is there.
        rows = min(nest.shape[-2], 64)
        return rows, min(columns, max(128, elements // rows))
    return elements // columns, columns


def _crosses_rows(strides: Sequence[int]) -> bool:
    return 0 < abs(strides[-2]) < abs(strides[-1])
