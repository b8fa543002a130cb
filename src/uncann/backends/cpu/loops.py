"""The LLVM function that runs an element graph over one tile of rows and columns.

    void kernel(char **pointers, int64_t *strides, int64_t columns, int64_t rows, int64_t stream)

Operands are the inputs and then the outputs. Operand k moves strides[2k] bytes to its next column and
strides[2k + 1] to its next row. With `stream`, the last output is stored past the caches; its address
must then be a multiple of its element size.

The arithmetic is emitted once. Only the loads and stores differ between a whole vector and a partial one,
so the ends of a row cannot get other bits than its middle.
"""

from collections.abc import Sequence

from uncann.backends.builder import Builder, Register, index
from uncann.backends.cpu import stages
from uncann.backends.cpu.instructions import CpuLowering
from uncann.backends.cpu.memory import Access, PairedPort, Port, Step
from uncann.backends.lowering import element_type, is_mask, reached
from uncann.backends.toolchain import ENTRY_POINT, Target
from uncann.base.dtypes import BOOL, DType
from uncann.ir.graph import Graph
from uncann.ir.values import Op

POINTERS, STRIDES = Register("ptr", "%pointers"), Register("ptr", "%strides")
COLUMNS, ROWS, _STREAM = Register("i64", "%columns"), Register("i64", "%rows"), Register("i64", "%stream")

# From this many columns on, aligned stores repay the partial vector that reaches the first of them.
_ALIGN_FROM = 2048
_STAGED_VECTORS = 8  # that go through one stage before the next begins


def loop_text(graph: Graph, stored: Sequence[DType], accesses: Sequence[Access], target: Target, lanes: int) -> str:
    """The LLVM module for an expanded graph. An operand that is `stored` as another dtype is moved in pairs."""
    return _LoopNest(graph, stored, accesses, target, lanes).emit()


def argument(builder: Builder, array: Register, element: str, position: int) -> Register:
    return builder.load(element, builder.advance(array, index(position), element))


def finished(builder: Builder, last_parameter: Register, target: Target) -> str:
    builder.statement("ret void")
    parameters = ", ".join(map(str, (POINTERS, STRIDES, COLUMNS, ROWS, last_parameter)))
    width = 8 * target.vector_bytes
    # Without an aligned stack, half of all spilled registers would straddle two cache lines.
    attributes = (
        f'nounwind alignstack({target.vector_bytes}) "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
    )
    return builder.finish(f"void @{ENTRY_POINT}({parameters}) {attributes}")


class _LoopNest:
    def __init__(
        self, graph: Graph, stored: Sequence[DType], accesses: Sequence[Access], target: Target, lanes: int
    ) -> None:
        self.graph, self.target, self.lanes = graph, target, lanes
        self.builder = builder = Builder()
        self.lowering = CpuLowering(builder, lanes, target)
        self.dtypes, self.accesses = stored, accesses
        kinds = [
            Port if own is dtype else PairedPort
            for own, dtype in zip(graph.inputs + graph.output_dtypes, stored, strict=True)
        ]
        self.ports = [
            kind(builder, target, lanes, dtype, access, argument(builder, STRIDES, "i64", 2 * at))
            for at, (kind, dtype, access) in enumerate(zip(kinds, stored, accesses, strict=True))
        ]
        inputs = range(len(graph.inputs))
        self.uniform = [at for at in inputs if accesses[at].step is Step.UNIFORM]
        self.varying = [at for at in inputs if accesses[at].step is not Step.UNIFORM]
        self.outputs = range(len(inputs), len(accesses))
        self.can_align = accesses[self.outputs[-1]].step is Step.CONTIGUOUS
        self.can_align &= all(each.repeats == 1 for each in accesses)  # their vectors must start with their groups
        self.steady = set(self.uniform)  # the nodes that depend on nothing else
        for at, node in enumerate(graph.nodes):
            if node.op is not Op.INPUT and self.steady.issuperset(node.operands):
                self.steady.add(at)

    def emit(self) -> str:
        builder = self.builder
        starts = [argument(builder, POINTERS, "ptr", at) for at in range(len(self.ports))]
        row_strides = [argument(builder, STRIDES, "i64", 2 * at + 1) for at in range(len(self.ports))]
        self.streaming = builder.compare("ne", _STREAM, index(0))

        with builder.counting(index(0), ROWS) as row:
            offsets = (builder.binary("mul", row, stride) for stride in row_strides)
            self._row([builder.advance(*each) for each in zip(starts, offsets, strict=True)])
        return finished(builder, _STREAM, self.target)

    def _row(self, bases: list[Register]) -> None:
        """One or two stretches of columns: those before the first aligned output address, and the rest."""
        builder = self.builder
        invariants = self._invariants(bases)
        first_end = self._first_stretch_end(bases[self.outputs[-1]])

        stretch, row_done = map(builder.label, ("stretch", "row_done"))
        before = builder.jump(stretch)
        builder.start(stretch)
        start, end = builder.phi(index(0), before), builder.phi(first_end, before)
        self._stretch(bases, start, end, invariants)
        stretch_done = builder.branch(builder.compare("ult", end, COLUMNS), stretch, row_done)
        builder.feed(start, end, stretch_done)
        builder.feed(end, COLUMNS, stretch_done)
        builder.start(row_done)

    def _invariants(self, bases: list[Register]) -> dict[int, Register]:
        """Compute, once a row, what depends only on uniform operands. Gives scalars, by node."""
        nodes, steady = self.graph.nodes, self.steady
        read = {operand for at, node in enumerate(nodes) if at not in steady for operand in node.operands}
        read.update(self.graph.outputs)
        for at in sorted(steady, reverse=True):
            if at in read and is_mask(nodes[at]):
                read.update(nodes[at].operands)
        wanted = [at for at in sorted(steady & read) if nodes[at].op is not Op.CONSTANT and not is_mask(nodes[at])]
        known = {at: self.ports[at].load_uniform(bases[at]) for at in self.uniform}
        return {
            at: self.builder.value(element_type(nodes[at].dtype), f"extractelement {vector}, i32 0")
            for at, vector in zip(wanted, self.lowering.evaluate(self.graph, wanted, known), strict=True)
        }

    def _first_stretch_end(self, output: Register) -> Register:
        if not self.can_align:
            return COLUMNS
        builder, at = self.builder, self.outputs[-1]
        distance = builder.binary("sub", index(0), builder.convert("ptrtoint", output, "i64"))
        gap = builder.binary("and", distance, index(63))
        head = builder.binary("udiv", gap, index(self.dtypes[at].size))
        head = builder.call("i64", "llvm.umin", head, COLUMNS)
        worthwhile = builder.binary("or", self.streaming, builder.compare("uge", COLUMNS, index(_ALIGN_FROM)))
        peel = builder.binary("and", worthwhile, builder.compare("ne", head, index(0)))
        self.stream_from = builder.select(self.streaming, head, index(-1))
        return builder.select(peel, head, COLUMNS)

    def _stretch(self, bases: list[Register], start: Register, end: Register, invariants: dict[int, Register]) -> None:
        builder, graph = self.builder, self.graph
        buffers: dict[int, Register] = {}

        def place(at: int, slot: Register) -> Register:
            return builder.advance(buffers[at], slot, element_type(graph.nodes[at].dtype))

        def stage(first: Register, last: Register, cut: list[int]) -> None:
            """The last one has no cut, and writes the outputs. So the others' inputs can be read again."""
            wanted = cut or graph.outputs
            needed = reached(graph, wanted, buffers, usual=False)
            with builder.counting(first, last, self.lanes) as column:
                remaining, slot = builder.binary("sub", end, column), builder.binary("sub", column, first)
                whole = builder.compare("uge", remaining, index(self.lanes))
                for at in (at for at in self.varying if self.accesses[at].is_ahead and not cut):
                    self.ports[at].prefetch(self.ports[at].address(bases[at], column))
                unread = [at for at in self.varying if at in needed and at not in buffers]
                known = self._load({at: self.ports[at].address(bases[at], column) for at in unread}, whole, remaining)
                known |= {at: builder.splat(scalar, self.lanes) for at, scalar in invariants.items()}
                for at in sorted(needed & buffers.keys()):
                    known[at] = builder.load(self.lowering.type_of(graph.nodes[at].dtype), place(at, slot))
                results = self.lowering.evaluate(graph, wanted, known)
                if not cut:
                    self._write(bases, column, results, whole, remaining)
                    return
                for at in [*cut, *filter(self._is_slow_to_read, unread)]:
                    buffers[at] = builder.scratch(known[at].type, _STAGED_VECTORS)
                    builder.store(known[at], place(at, slot))

        if not (cuts := stages.cuts(graph, self.steady)):
            stage(start, end, [])
            return
        with builder.counting(start, end, block := self.lanes * _STAGED_VECTORS) as first:
            last = builder.call("i64", "llvm.umin", end, builder.binary("add", first, index(block)))
            for cut in [*cuts, []]:
                stage(first, last, cut)

    def _is_slow_to_read(self, at: int) -> bool:
        return self.accesses[at].step is not Step.CONTIGUOUS and self.dtypes[at] is not BOOL

    def _write(
        self, bases: list[Register], column: Register, results: list[Register], whole: Register, count: Register
    ) -> None:
        for at, result in zip(self.outputs, results, strict=True):
            port = self.ports[at]
            may_stream = self.can_align and at == self.outputs[-1]
            streaming = self.builder.compare("uge", column, self.stream_from) if may_stream else None
            self._store(port, port.encode(result), port.address(bases[at], column), whole, count, streaming)

    def _load(self, addresses: dict[int, Register], whole: Register, count: Register) -> dict[int, Register]:
        builder = self.builder
        load_whole, load_part, loaded = map(builder.label, ("load_whole", "load_part", "loaded"))
        builder.branch(whole, load_whole, load_part, likely=True)
        builder.start(load_whole)
        wholes = {at: self.ports[at].load(address) for at, address in addresses.items()}
        whole_end = builder.jump(loaded)
        builder.start(load_part)
        parts = {at: self.ports[at].load_first(address, count) for at, address in addresses.items()}
        part_end = builder.jump(loaded)
        builder.start(loaded)
        merged = {at: builder.phi(vector, whole_end) for at, vector in wholes.items()}
        for at, phi in merged.items():
            builder.feed(phi, parts[at], part_end)
        return {at: self.ports[at].decode(phi) for at, phi in merged.items()}

    def _store(
        self,
        port: Port,
        vector: Register,
        address: Register,
        whole: Register,
        count: Register,
        streaming: Register | None,
    ) -> None:
        builder = self.builder
        store_whole, store_part, stored = map(builder.label, ("store_whole", "store_part", "stored"))
        builder.branch(whole, store_whole, store_part, likely=True)
        builder.start(store_whole)
        if streaming is not None:
            stream, cached = builder.label("stream"), builder.label("store_cached")
            builder.branch(streaming, stream, cached)
            builder.start(stream)
            port.stream(vector, address)
            builder.jump(stored)
            builder.start(cached)
        port.store(vector, address)
        builder.jump(stored)
        builder.start(store_part)
        port.store_first(vector, address, count)
        builder.jump(stored)
        builder.start(stored)
