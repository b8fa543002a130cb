"""The LLVM functions that reduce and scan. They take what the function of loops.py does, but for the last argument:

    void kernel(char **pointers, int64_t *strides, int64_t columns, int64_t rows, int64_t first)

Vectors always run along the columns. `first` is the position of the tile's first element on the reduced axis.
A reduction writes one result for each chunk (ir/reductions.py), a stride apart along that axis.
"""

import functools
from collections.abc import Callable, Sequence

from uncann.backends.builder import Builder, Register, counted, index
from uncann.backends.cpu.instructions import CpuLowering
from uncann.backends.cpu.loops import COLUMNS, POINTERS, ROWS, STRIDES, argument, finished
from uncann.backends.cpu.memory import Access, Port, Step
from uncann.backends.lowering import Lowering, element_type
from uncann.backends.toolchain import Target
from uncann.base.dtypes import DType
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.reductions import CHUNK, LANES, Combiner, combined, identity
from uncann.ir.values import Op

_FIRST = Register("i64", "%first")
_Registers = list[Register]


@functools.cache
def _rule(combiner: Combiner, dtype: DType) -> Graph:
    """Its outputs are the combination and the identity."""
    inputs = [new_input(dtype), new_input(dtype)]
    return capture(inputs, [combined(combiner, *inputs), identity(combiner, dtype)])


class _Emitter:
    def __init__(
        self, graph: Graph, dtypes: Sequence[DType], accesses: Sequence[Access], target: Target, lanes: int
    ) -> None:
        self.graph, self.dtypes, self.accesses, self.target, self.lanes = graph, dtypes, accesses, target, lanes
        self.builder = builder = Builder()
        self.lowering = CpuLowering(builder, lanes, target) if lanes > 1 else Lowering(builder, lanes)
        operands = range(len(accesses))
        self._starts = [argument(builder, POINTERS, "ptr", at) for at in operands]
        self._row_strides = [argument(builder, STRIDES, "i64", 2 * at + 1) for at in operands]
        self.ports = [
            Port(builder, target, lanes, dtypes[at], accesses[at], argument(builder, STRIDES, "i64", 2 * at))
            for at in operands
        ]

    def row(self, at: int, row: Register) -> Register:
        return self.builder.advance(self._starts[at], self.builder.binary("mul", row, self._row_strides[at]))

    def load(self, at: int, row: Register, column: Register, count: Register | None) -> Register:
        """`row` is the address of one. `count` is None for a whole vector."""
        port = self.ports[at]
        if self.accesses[at].step is Step.UNIFORM:
            return port.load_uniform(row)
        address = port.address(row, column)
        if self.accesses[at].is_ahead:
            port.prefetch(address)
            return address
        return port.decode(port.load(address) if count is None else port.load_first(address, count))

    def store(self, at: int, value: Register, row: Register, column: Register, count: Register | None) -> None:
        port = self.ports[at]
        stored = port.encode(value), port.address(row, column)
        port.store(*stored) if count is None else port.store_first(*stored, count)

    def over_vectors(
        self, first: Register, end: Register, state: _Registers, body: Callable[..., _Registers | None]
    ) -> _Registers:
        """`body(column, count, *state)` for the whole vectors, and then for the partial one."""
        builder, lanes = self.builder, self.lanes
        count = builder.binary("and", builder.binary("sub", end, first), index(lanes - 1))
        last = builder.binary("sub", end, count)
        state = builder.carrying(first, last, lanes, state, lambda at, *state: body(at, None, *state), is_hot=True)
        return (
            builder.carrying(last, end, lanes, state, lambda at, *state: body(at, count, *state))
            if lanes > 1
            else state
        )

    def text(self) -> str:
        return finished(self.builder, _FIRST, self.target)


class _Fold(_Emitter):
    """Its operands are the graph's inputs and outputs. The first outputs are terms, and the rest are only stored."""

    def __init__(
        self, graph: Graph, combiners: Sequence[Combiner], accesses: Sequence[Access], target: Target, lanes: int
    ) -> None:
        self.terms = graph.output_dtypes[: len(combiners)]
        dtypes = (*graph.inputs, *graph.output_dtypes, *self.terms)
        super().__init__(graph, dtypes[: len(accesses)], accesses, target, lanes)
        self.rules = list(map(_rule, combiners, self.terms))
        self.inputs = range(len(graph.inputs))
        self.results = range(self.inputs.stop, self.inputs.stop + len(combiners))
        self.kept = range(self.results.stop, self.inputs.stop + len(graph.outputs))

    def identities(self) -> _Registers:
        return [self.lowering.evaluate(rule, rule.outputs[1:], {})[0] for rule in self.rules]

    def combine(self, so_far: Sequence[Register], values: Sequence[Register], lanes: int = 0) -> _Registers:
        lowering = Lowering(self.builder, lanes or self.lanes)
        return [
            lowering.evaluate(rule, rule.outputs[:1], dict(enumerate(pair)))[0]
            for rule, *pair in zip(self.rules, so_far, values, strict=True)
        ]

    def evaluate(self, known: dict[int, Register], position: Register, step: int) -> tuple[_Registers, _Registers]:
        """The terms, and the values to keep. The first lane is at `position` in the tile, and the next `step` on."""
        builder = self.builder
        for at, node in enumerate(self.graph.nodes):
            if node.op is Op.COLUMN:
                first = builder.convert("trunc", builder.binary("add", _FIRST, position), element_type(node.dtype))
                known[at] = builder.binary(
                    "add", builder.splat(first, self.lanes), counted(first.type, self.lanes, step)
                )
        values = self.lowering.evaluate(self.graph, self.graph.outputs, known)
        return values[: len(self.rules)], values[len(self.rules) :]

    def chunks(self, length: Register, body: Callable[[Register, Register, Register], None]) -> None:
        """`body(its number, its start, its end)` for each chunk."""
        builder = self.builder
        with builder.counting(
            index(0), builder.binary("udiv", builder.binary("add", length, index(CHUNK - 1)), index(CHUNK))
        ) as number:
            start = builder.binary("mul", number, index(CHUNK))
            body(number, start, builder.call("i64", "llvm.umin", length, builder.binary("add", start, index(CHUNK))))


class _FoldColumns(_Fold):
    """One result for each row. The lanes of a vector are those of the tree."""

    def text(self) -> str:
        with self.builder.counting(index(0), ROWS) as row:
            self.rows = [self.row(at, row) for at in range(len(self.ports))]
            uniform = [at for at in self.inputs if self.accesses[at].step is Step.UNIFORM]
            self.uniform = {at: self.load(at, self.rows[at], index(0), None) for at in uniform}
            self.chunks(COLUMNS, self._chunk)
        return super().text()

    def _chunk(self, number: Register, start: Register, end: Register) -> None:
        builder, lanes = self.builder, self.lanes
        state = self.over_vectors(start, end, self.identities(), self._vector)
        elements = list(map(element_type, self.terms))
        while lanes := lanes // 2:
            lower, upper = (
                [builder.shuffle(each, each, element, picks) for each, element in zip(state, elements, strict=True)]
                for picks in (range(lanes), range(lanes, 2 * lanes))
            )
            state = self.combine(lower, upper, lanes)
        for at, result in zip(self.results, state, strict=True):
            builder.store(result, self.ports[at].address(self.rows[at], number))

    def _vector(self, column: Register, count: Register | None, *state: Register) -> _Registers:
        builder = self.builder
        known = {at: self.uniform.get(at) or self.load(at, self.rows[at], column, count) for at in self.inputs}
        terms, kept = self.evaluate(known, column, 1)
        for at, value in zip(self.kept, kept, strict=True):
            self.store(at, value, self.rows[at], column, count)
        if count is not None:
            arms = zip(self.results, terms, self.identities(), strict=True)
            terms = [builder.select(self.ports[at].mask(count), *pair) for at, *pair in arms]
        return self.combine(state, terms)


class _FoldRows(_Fold):
    """One result for each column. The tree's lanes are rows of further operands, one for each term."""

    def text(self) -> str:
        self.partials = range(self.kept.stop, len(self.ports))
        self.chunks(ROWS, self._chunk)
        return super().text()

    def _chunk(self, number: Register, start: Register, end: Register) -> None:
        builder = self.builder
        used = builder.call("i64", "llvm.umin", builder.binary("sub", end, start), index(LANES))
        with builder.counting(index(0), used) as lane:
            self.over_vectors(index(0), COLUMNS, [], functools.partial(self._lane, lane, start, end))
        with builder.counting(index(1), index(LANES.bit_length())) as level:
            half = builder.binary("lshr", index(LANES), level)
            upper_end = builder.call("i64", "llvm.umin", used, builder.binary("add", half, half))
            builder.carrying(half, upper_end, 1, [], functools.partial(self._join, half))

        def write(column: Register, count: Register | None) -> None:
            for at, result in zip(self.results, self._partials(index(0), column), strict=True):
                self.store(at, result, self.row(at, number), column, count)

        self.over_vectors(index(0), COLUMNS, [], write)

    def _lane(self, lane: Register, start: Register, end: Register, column: Register, count: Register | None) -> None:
        def add(row: Register, *state: Register) -> _Registers:
            known = {at: self.load(at, self.row(at, row), column, count) for at in self.inputs}
            terms, kept = self.evaluate(known, row, 0)
            for at, value in zip(self.kept, kept, strict=True):
                self.store(at, value, self.row(at, row), column, count)
            return self.combine(state, terms)

        first = self.builder.binary("add", start, lane)
        self._set_partials(lane, column, self.builder.carrying(first, end, LANES, self.identities(), add, is_hot=True))

    def _join(self, half: Register, upper: Register) -> None:
        lower = self.builder.binary("sub", upper, half)
        with self.builder.counting(index(0), COLUMNS, self.lanes) as column:
            self._set_partials(
                lower, column, self.combine(self._partials(lower, column), self._partials(upper, column))
            )

    # Their rows have room for whole vectors.
    def _partials(self, lane: Register, column: Register) -> _Registers:
        return [self.load(at, self.row(at, lane), column, None) for at in self.partials]

    def _set_partials(self, lane: Register, column: Register, values: _Registers) -> None:
        for at, value in zip(self.partials, values, strict=True):
            self.store(at, value, self.row(at, lane), column, None)


def fold_text(
    graph: Graph, combiners: Sequence[Combiner], accesses: Sequence[Access], target: Target, lanes: int, down: bool
) -> str:
    """For an expanded graph. With `down`, the reduced axis is the rows; otherwise `lanes` must be the tree's."""
    return (_FoldRows if down else _FoldColumns)(graph, combiners, accesses, target, lanes).text()


def scan_text(graph: Graph, accesses: Sequence[Access], target: Target, lanes: int, backwards: bool) -> str:
    """Down the rows. The graph's inputs and outputs that have no operand come last: a state, which starts as zeros."""
    carried = (len(graph.inputs) + len(graph.outputs) - len(accesses)) // 2
    inputs = range(len(graph.inputs) - carried)
    emitter = _Emitter(graph, (*graph.inputs[: len(inputs)], *graph.output_dtypes), accesses, target, lanes)
    builder, lowering = emitter.builder, emitter.lowering

    def scan(column: Register, count: Register | None) -> None:
        def step(done: Register, *state: Register) -> _Registers:
            row = builder.binary("sub", builder.binary("sub", ROWS, index(1)), done) if backwards else done
            known = [*(emitter.load(at, emitter.row(at, row), column, count) for at in inputs), *state]
            values = lowering.evaluate(graph, graph.outputs, dict(enumerate(known)))
            for at, result in zip(range(len(inputs), len(accesses)), values, strict=False):
                emitter.store(at, result, emitter.row(at, row), column, count)
            return values[len(values) - carried :]

        zeros = [Register(lowering.type_of(dtype), "zeroinitializer") for dtype in graph.inputs[len(inputs) :]]
        builder.carrying(index(0), ROWS, 1, zeros, step, is_hot=True)

    emitter.over_vectors(index(0), COLUMNS, [], scan)
    return emitter.text()
