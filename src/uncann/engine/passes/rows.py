"""A graph with reductions over operands' memory: its passes, its tiles, and a place for all that they read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uncann.backends._launcher import RowLaunch, address_of
from uncann.backends.cpu import machine
from uncann.backends.cpu.kernels import Compiled, fold_for, kernel_for, scan_for
from uncann.backends.cpu.memory import Access, step_of
from uncann.backends.cpu.sweeps import GATHER, SCATTER, Memory, Place, Step, Sweep, make_row_launch
from uncann.base.dtypes import DType
from uncann.base.sizes import align_up
from uncann.engine.devices import refuse_gpu
from uncann.engine.frames import Axes, runs_along
from uncann.engine.operands import Operand
from uncann.engine.passes.splitting import Kind, Pass, split
from uncann.engine.passes.tiles import RowNest, choose_tiles, row_nest
from uncann.ir.graph import Graph, capture, new_input, with_another_input
from uncann.ir.reductions import CHUNK, LANES
from uncann.ir.values import Op

_LINE = 64
_CYCLES_PER_CHUNK = 20
_FEW_ROWS = 8
_AHEAD = 2048  # bytes
_MOST_FETCHED = 1 << 15  # elements of an output, which must stay in the cache until they are written


class _Array(NamedTuple):
    place: Place
    dtype: DType
    byte_swapped: bool = False
    is_ahead: bool = False
    repeats: int = 1


class RowLoop:
    """The outputs are the last operands. One that has a value for each row has length 1 along the `axes`."""

    def __init__(self, graph: Graph, operands: Sequence[Operand], axes: Axes) -> None:
        refuse_gpu(operands)
        self.graph, self.operands, self.axes = graph, operands, axes
        self._launch: RowLaunch | None = None

    def compile(self) -> RowLaunch:
        """Only for operands that have a row."""
        if self._launch is None:
            self._launch = _Planner(self).launch()
        return self._launch

    @property
    def kernels(self) -> list[Compiled]:
        steps = (step for sweep in _Planner(self).sweeps for step in sweep.steps)
        return [step.kernel for step in steps if isinstance(step.kernel, Compiled)]

    def layout_text(self) -> str:
        planner = _Planner(self)
        (*outer, length), tiles = planner.nest.shape, planner.tiles
        direction = "across" if tiles.is_transposed else "along"
        lines = [
            f"rows of {length} elements along the axes {self.axes}, in loops {tuple(outer)}",
            f"tiles of {tiles.rows} x {tiles.columns}, with vectors {direction} the rows",
            f"{len(planner.program.passes)} passes over each tile, in {len(planner.sweeps)} trip(s) through memory",
        ]
        for number, each in enumerate(planner.program.passes, 1):
            notes = [", ".join(each.combiners), "" if each.condition is None else "only where it is needed"]
            lines.append(f"  {number}. {': '.join(filter(None, [each.kind, '; '.join(filter(None, notes))]))}")
        return "\n".join(lines)


class _Planner:
    def __init__(self, loop: RowLoop) -> None:
        self._operands, self._inputs = loop.operands, len(loop.graph.inputs)
        self.nest: RowNest = row_nest(loop.operands, self._inputs, loop.axes)
        *self._planes, self._rows, self._length = self.nest.shape
        varying = tuple(any(stride for _, stride in runs) for runs in self.nest.runs[: self._inputs])
        per_row = tuple(not runs_along(each, loop.axes) for each in loop.operands[self._inputs :])
        self.program = split(loop.graph, varying, per_row, self._length, may_keep=True)
        self.tiles = choose_tiles(self.nest, [each.dtype.size for each in loop.operands], self.program)
        if not self.tiles.may_keep:
            self.program = split(loop.graph, varying, per_row, self._length, may_keep=False)

        self.sweeps: list[Sweep] = []
        self._scratch, self._length_cell = [0, 0], np.array(self._length, np.float64)
        self._arrays: dict[int, _Array] = {}
        self._gathered: set[int] = set()  # in the latest sweep
        self._bytes = sum(min(each.size * each.dtype.size, each.bounds[1] - each.bounds[0]) for each in loop.operands)
        self._fetching, self._distance = self._fetching_pass()
        for each in self.program.passes:
            self._add(each)

    def _fetching_pass(self) -> tuple[Pass | None, int]:
        """The pass that fetches the largest input, and how far ahead.

        Only the first pass over a tile would wait for memory. So the longest of the others fetches the next tile.
        """
        leader, tiles = self.nest.leader, self.tiles
        if not self._is_plain(leader) or tiles.is_transposed or self._bytes < machine.cache_bytes() // 2:
            return None, 0
        visits = [
            each for each in self.program.passes if each.kind in (Kind.MAP, Kind.REDUCE) and each.condition is None
        ]
        if len(visits) < 2 or tiles.columns < self._length or tiles.rows >= self._rows:
            return next(iter(visits), None), _AHEAD
        return max(visits[1:], key=lambda each: len(each.graph.nodes)), self.nest.strides[leader][-1] * tiles.rows

    @property
    def _fetches_output(self) -> bool:
        """Stores past the caches would come after a long reduction, and overlap none of its arithmetic."""
        if self._fetching is None or self._fetching.kind is not Kind.REDUCE or self._distance <= _AHEAD:
            return False
        return self._is_plain(len(self._operands) - 1) and self.tiles.rows * self._length <= _MOST_FETCHED

    def _is_plain(self, at: int) -> bool:
        return list(self.nest.runs[at]) == [(self._length, self._operands[at].dtype.size)]

    def _ahead(self) -> list[_Array]:
        offsets = {self.nest.leader: self._distance} | ({len(self._operands) - 1: 0} if self._fetches_output else {})
        return [
            _Array(self._in_memory(at)._replace(offset=offset), self._operands[at].dtype, is_ahead=True)
            for at, offset in offsets.items()
        ]

    def launch(self) -> RowLaunch:
        counts = self._inputs, len(self._operands)
        return make_row_launch(self.nest.shape, self.sweeps, self._scratch, counts, self._length_cell)

    def _add(self, each: Pass) -> None:
        sweep = self._sweep(of_elements=each.kind is not Kind.MAP_ROWS)
        reads = list(map(self._array, each.reads))
        for name in sorted(set(each.reads) - self._gathered):
            self._move(GATHER, name)
        self._gathered.update(each.reads)
        if each is self._fetching:
            for ahead in self._ahead():
                reads.append(ahead)
                each = each._replace(graph=with_another_input(each.graph, ahead.dtype))
        if each.kind is Kind.REDUCE:
            self._add_reduction(each, reads)
            return
        arrays = [*reads, *map(self._array, each.writes)]
        is_transposed = self.tiles.is_transposed or each.kind is not Kind.MAP
        accesses = self._accesses(arrays, len(reads), is_transposed)
        if each.kind is Kind.SCAN:
            self._call(scan_for(each.graph, accesses, self.tiles.is_transposed, each.backwards), arrays, True)
        elif each.kind is Kind.MAP_ROWS:
            is_few = self.tiles.rows < _FEW_ROWS
            kernel = scan_for(each.graph, accesses, False, False) if is_few else kernel_for(each.graph, accesses)
            self._call(kernel, arrays, True, length=1)
        else:
            self._call(kernel_for(each.graph, accesses), arrays, is_transposed)
            sweep.steps[-1] = sweep.steps[-1]._replace(streams_at=self._streams_at(arrays[-1]))
        for name in each.writes:
            self._move(SCATTER, name)

    def _add_reduction(self, each: Pass, reads: list[_Array]) -> None:
        """A step for each level of the tree."""
        graph, is_transposed, length = each.graph, self.tiles.is_transposed, self._length
        named = list(map(self._array, each.writes))
        results, kept = named[: len(each.combiners)], named[len(each.combiners) :]
        condition = None if each.condition is None else self._array(each.condition).place
        lanes = [self._lanes(one.dtype) for one in results] if is_transposed else []
        while True:
            chunks = -(-length // CHUNK)
            partials = results if chunks == 1 else [self._new(one.dtype, chunks, CHUNK) for one in results]
            arrays = [*reads, *partials, *kept, *lanes]
            accesses = self._accesses(arrays, len(reads), is_transposed)
            kernel = fold_for(graph, each.combiners, accesses, is_transposed)
            self._call(kernel, arrays, is_transposed, -1 if graph is each.graph else length, condition)
            if chunks == 1:
                return
            self._sweep(of_elements=False)
            terms = [new_input(one.dtype) for one in results]
            graph, reads, kept, length = capture(terms, terms), partials, [], chunks

    def _sweep(self, *, of_elements: bool) -> Sweep:
        """Where tiles cut the rows, what follows a pass over elements must wait for all its tiles."""
        columns = self.tiles.columns if of_elements else max(self._length, 1)
        if not self.sweeps or min(columns, self.sweeps[-1].tile_columns) < self._length:
            self.sweeps.append(Sweep(self.tiles.rows, columns))
            self._gathered.clear()
        return self.sweeps[-1]

    def _call(
        self,
        kernel: Compiled,
        arrays: Sequence[_Array],
        is_transposed: bool,
        length: int = -1,
        condition: Place | None = None,
    ) -> None:
        places = [each.place for each in arrays]
        pairs = ((each.row, each.column) if is_transposed else (each.column, each.row) for each in places)
        strides = [stride for pair in pairs for stride in pair]
        step = Step(kernel, places, strides, length, is_transposed, condition, kernel.wants_first)
        self.sweeps[-1].steps.append(step)
        row = self._length if length < 0 else length
        cycles = row * kernel.cycles_per_element + (0 if is_transposed else -(-row // CHUNK) * _CYCLES_PER_CHUNK)
        self.sweeps[-1].cycles += math.prod(self.nest.shape[:-1]) * cycles * (1 if condition is None else 0.1)

    @staticmethod
    def _accesses(arrays: Sequence[_Array], inputs: int, is_transposed: bool) -> tuple[Access, ...]:
        return tuple(
            Access(
                step_of(place.row if is_transposed else place.column, dtype.size, at < inputs), swapped, ahead, repeats
            )
            for at, (place, dtype, swapped, ahead, repeats) in enumerate(arrays)
        )

    def _streams_at(self, out: _Array) -> int:
        """What the output's address must be a multiple of for stores past the caches, or 0 if they would not pay."""
        place, size, tiles = out.place, out.dtype.size, self.tiles
        run, inner, outer = (tiles.columns, place.column, place.row)
        if tiles.is_transposed:
            run, inner, outer = tiles.rows, place.row, place.column
        if (
            self._fetches_output
            or isinstance(place.memory, Memory)
            or inner != size
            or self._bytes < machine.cache_bytes()
        ):
            return 0
        # A short run must be whole cache lines.
        alignment = size if run * size >= 1024 else _LINE
        return 0 if outer % alignment or run * size % alignment else alignment

    def _position(self, name: int) -> int | None:
        """Among the operands."""
        nodes = len(self.program.graph.nodes)
        return name if name < self._inputs else name - nodes + self._inputs if name >= nodes else None

    def _in_memory(self, at: int) -> Place:
        *planes, row = self.nest.strides[at]
        runs = self.nest.runs[at]
        return Place(at, 0, tuple(planes), row, runs[0][1] if len(runs) == 1 else 0)

    def _array(self, name: int) -> _Array:
        if name in self._arrays:
            return self._arrays[name]
        if (repeats := self._repeats(name)) > 1:
            place = self._in_memory(name)._replace(column=self.nest.runs[name][0][1], every=repeats)
            array = _Array(place, self._operands[name].dtype, self._operands[name].byte_swapped, repeats=repeats)
        elif (at := self._position(name)) is not None:
            dtype, byte_swapped = self._operands[at].dtype, self._operands[at].byte_swapped
            place = self._local(dtype, self.tiles.columns) if len(self.nest.runs[at]) > 1 else self._in_memory(at)
            array = _Array(place, dtype, byte_swapped)
        elif (node := self.program.graph.nodes[name]).op is Op.LENGTH:
            array = _Array(Place(Memory.ABSOLUTE, address_of(self._length_cell), self._nowhere, 0, 0), node.dtype)
        else:
            array = self._new(node.dtype, self._length if self.program.varying[name] else 1)
        return self._arrays.setdefault(name, array)

    def _repeats(self, name: int) -> int:
        """For an input such as a scale for each group, the group's length, if every pass can read it where it is."""
        if name >= self._inputs or len(runs := self.nest.runs[name]) != 2 or runs[1][1] or self._length % LANES:
            return 1
        (_, stride), (count, _) = runs
        fits = count % LANES == 0 or (LANES % count == 0 and stride == self._operands[name].dtype.size)
        by_vectors = all(each.kind in (Kind.REDUCE, Kind.MAP) for each in self.program.passes if name in each.reads)
        return count if fits and by_vectors and self.tiles.columns % count == 0 else 1

    def _move(self, mover: int, name: int) -> None:
        """An operand whose rows have more than one stride goes through a dense copy of the tile."""
        if (
            (at := self._position(name)) is not None
            and len(runs := self.nest.runs[at]) > 1
            and self._repeats(name) == 1
        ):
            places = self._in_memory(at), self._array(name).place
            shape = [places[1].column, places[0].row, places[1].row, len(runs), *(n for run in runs[::-1] for n in run)]
            self.sweeps[-1].steps.append(Step(mover, places, shape, wants_first=True))
            self.sweeps[-1].cycles += math.prod(self.nest.shape) / 2

    @property
    def _nowhere(self) -> tuple[int, ...]:
        return (0,) * len(self._planes)

    def _reserve(self, memory: Memory, size: int) -> int:
        offset = self._scratch[memory.value]
        self._scratch[memory.value] += align_up(size, _LINE)
        return offset

    def _dense(self, dtype: DType, rows: int, columns: int) -> tuple[int, int]:
        """The strides of a row and of a column."""
        if columns == 1:
            return dtype.size, 0
        return (dtype.size, rows * dtype.size) if self.tiles.is_transposed else (columns * dtype.size, dtype.size)

    def _local(self, dtype: DType, columns: int, rows: int = 0) -> Place:
        rows = rows or self.tiles.rows
        offset = self._reserve(Memory.LOCAL, rows * columns * dtype.size)
        return Place(Memory.LOCAL, offset, self._nowhere, *self._dense(dtype, rows, columns))

    def _lanes(self, dtype: DType) -> _Array:
        # One vector more, so that the lanes do not all fall in one set of the cache.
        return _Array(self._local(dtype, LANES, align_up(self.tiles.rows, LANES) + LANES), dtype)

    def _new(self, dtype: DType, columns: int, every: int = 1) -> _Array:
        """Scratch with so many columns for each row. It outlives a tile only if tiles cut the rows."""
        if self.tiles.columns >= self._length:
            return _Array(self._local(dtype, columns), dtype)
        plane = self._rows * columns * dtype.size
        planes = tuple(plane * math.prod(self._planes[axis + 1 :]) for axis in range(len(self._planes)))
        offset = self._reserve(Memory.SHARED, plane * math.prod(self._planes))
        return _Array(Place(Memory.SHARED, offset, planes, *self._dense(dtype, self._rows, columns), every), dtype)
