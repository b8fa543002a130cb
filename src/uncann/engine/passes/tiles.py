"""The loops around the rows, and the tiles that suit a CPU's caches and threads. No choice here changes a bit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from uncann.backends.cpu import machine
from uncann.base.sizes import align_up
from uncann.engine.frames import Axes
from uncann.engine.layout import broadcast_shape, broadcast_strides, joined
from uncann.engine.operands import Operand
from uncann.engine.passes.splitting import Kind, Program
from uncann.ir.reductions import CHUNK, LANES

_TILE_BYTES = 64 << 10  # so that a tile stays in the second cache while its passes take their turns
_MOST_GROWTH = 32  # of a tile that one pass reads once. The stream from memory halts between two tiles.
_RUN_BYTES = 4 << 10  # that are read in one piece when vectors go across the rows
_SECOND_CACHE_BYTES = 512 << 10
_MOST_KEPT_BYTES = 16 << 20
_SHORT_ROW = 16  # a row below this leaves most of a vector empty
_LEAST_SHARED = 1 << 15  # elements, for which threads would share a row
_LONGEST_GATHER = 1 << 17


class RowNest(NamedTuple):
    shape: tuple[int, ...]  # the loops around a row, outermost first, and then the row's length
    strides: Sequence[tuple[int, ...]]  # of each operand in the loops around a row, in bytes
    runs: Sequence[Sequence[tuple[int, int]]]  # for each operand, the lengths and strides within a row
    leader: int  # the input with the most memory


class Tiles(NamedTuple):
    rows: int
    columns: int  # the whole row, or a multiple of CHUNK
    is_transposed: bool  # each lane of a vector has a row of its own
    may_keep: bool  # whether there is room to keep the elements' values from one pass to the next


def row_nest(operands: Sequence[Operand], inputs: int, axes: Axes) -> RowNest:
    shape = broadcast_shape(operands)
    by_axis = zip(*(broadcast_strides(each, shape) for each in operands), strict=True)
    loops = {axis: loop for axis, loop in enumerate(zip(shape, by_axis, strict=True), -len(shape)) if loop[0] != 1}
    length = math.prod(shape[axis] for axis in axes)
    # A row is read in the order of its axes, whatever their strides, since that decides the bits.
    inner = [loop for axis, loop in loops.items() if axis in axes and length]
    runs = [
        [(count, stride) for count, (stride,) in joined([(count, (strides[at],)) for count, strides in inner])]
        for at in range(len(operands))
    ]

    def held(at: int) -> int:
        return math.prod(count for count, strides in loops.values() if strides[at]) * operands[at].dtype.size

    leader = max(range(inputs), key=held, default=0)
    outer = [loop for axis, loop in loops.items() if axis not in axes]
    outer.sort(key=lambda loop: -abs(loop[1][leader] or math.inf))
    one_row = 1, tuple(each.dtype.size if each.shape or at >= inputs else 0 for at, each in enumerate(operands))
    counts, strides = zip(*(joined(outer) or [one_row]), strict=True)
    return RowNest((*counts, length), list(zip(*strides, strict=True)), runs, leader)


def choose_tiles(nest: RowNest, sizes: Sequence[int], program: Program) -> Tiles:
    """`sizes` has the bytes of each operand's element."""
    *planes, rows, length = nest.shape
    if not length:
        return Tiles(min(rows, _RUN_BYTES), 1, False, True)
    visits = [each for each in program.passes if each.kind is not Kind.MAP_ROWS and each.condition is None]
    names = (name for each in visits for name in each.writes if name < len(program.varying) and program.varying[name])
    kept = sum(program.graph.nodes[name].dtype.size for name in names)
    moving = [at for at, runs in enumerate(nest.runs) if any(stride for _, stride in runs) and nest.strides[at][-1]]
    element = max(sum(sizes[at] for at in moving) + kept, sizes[nest.leader])

    is_gathered = any(len(runs) > 1 for runs in nest.runs)
    down, along = abs(nest.strides[nest.leader][-1]), sum(abs(stride) for _, stride in nest.runs[nest.leader])
    is_transposed = not is_gathered and rows >= _SHORT_ROW // 2 and (0 < down < along or length < _SHORT_ROW <= rows)
    threads, size = machine.get_num_threads(), _TILE_BYTES
    if len(visits) == 1 and not (is_gathered or is_transposed):
        size = max(size, min(size * _MOST_GROWTH, math.prod(nest.shape) * element // (8 * threads)))
    count = size // (length * element)
    if is_transposed:
        run = _RUN_BYTES // sizes[nest.leader]
        count = max(count, run if len(visits) < 2 else min(run, _SECOND_CACHE_BYTES // (length * element)), 4 * LANES)
    count = min(rows, max(count // LANES * LANES or count, 1))

    tiles = math.prod(planes) * -(-rows // count)
    is_uneven = tiles < 4 * threads and tiles % threads and count * length >= _LEAST_SHARED
    may_cut = length > CHUNK and not any(each.kind is Kind.SCAN for each in visits)
    if may_cut and (is_uneven or (is_gathered and length > _LONGEST_GATHER)):
        wanted = _LONGEST_GATHER if is_gathered and not is_uneven else _TILE_BYTES // (count * element)
        if is_gathered:
            wanted = max(wanted, min(_LONGEST_GATHER, length // (4 * threads)))
        columns = min(align_up(max(wanted, 1), CHUNK), length)
        return Tiles(count, columns, is_transposed, math.prod(nest.shape) * kept <= _MOST_KEPT_BYTES)
    if is_uneven and is_transposed:
        count = min(count, align_up(-(-rows // threads), LANES))
    return Tiles(count, length, is_transposed, count * length * kept <= _MOST_KEPT_BYTES)
