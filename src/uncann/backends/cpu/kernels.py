"""Kernels: a graph and its operands' layout kinds, compiled once and kept."""

import functools
from collections.abc import Sequence

from uncann.backends import toolchain
from uncann.backends.cpu.folds import fold_text, scan_text
from uncann.backends.cpu.loops import loop_text
from uncann.backends.cpu.memory import Access, Step
from uncann.backends.lowering import reached
from uncann.backends.toolchain import Library, Target
from uncann.base import forking
from uncann.base.dtypes import DType
from uncann.ir.expansions import expand, expand_paired
from uncann.ir.graph import Graph
from uncann.ir.reductions import LANES, Combiner
from uncann.ir.values import Op

# Rough costs of one vector instruction in cycles; those not listed take about half a cycle.
_CYCLES = {Op.INPUT: 0.0, Op.CONSTANT: 0.0, Op.BITCAST: 0.0, Op.DIVIDE: 4.0, Op.SQRT: 6.0, Op.REPEAT: 20.0}
_ELEMENTS_PASSED = {Step.UNIFORM: 0, Step.ALTERNATE: 2}


class Compiled:
    """Nothing is compiled until `library` is asked for."""

    wants_first = False  # see folds.py

    def __init__(self, graph: Graph, dtypes: Sequence[DType], accesses: tuple[Access, ...], target: Target) -> None:
        """The graph is expanded, and `dtypes` are the operands' as they are stored."""
        self.graph, self.accesses, self.target, self._stored = graph, accesses, target, dtypes
        self._library: Library | None = None

        moving = [(dtype, each.step) for dtype, each in zip(dtypes, accesses, strict=False)]
        self.sizes = tuple(dtype.size for dtype in dtypes)
        bytes_per_element = sum(dtype.size * _ELEMENTS_PASSED.get(step, 1) for dtype, step in moving)
        strided = sum(step is Step.STRIDED for _, step in moving)
        arithmetic = _arithmetic_cycles(self.graph) / target.vector_bytes
        self.cycles_per_element = max(arithmetic, bytes_per_element / 32) + strided

        # Several registers' worth, so that one's latency hides behind the others; more would spill.
        self.lanes = 32 if target.vector_bytes >= 32 else 16
        if strided or any(dtype.size == 8 for dtype, step in moving if step is not Step.UNIFORM):
            self.lanes //= 2

    @property
    def llvm(self) -> str:
        raise NotImplementedError

    @property
    def assembly(self) -> str:
        return toolchain.compile_assembly(self.llvm, self.target)

    @property
    def library(self) -> Library:
        if self._library is None:
            with forking.lock:
                self._library = self._library or toolchain.load(self._object_code())
        return self._library

    def _object_code(self) -> bytes:
        from uncann.backends import cache  # its imports would slow down `import uncann`

        text, target = self.llvm, self.target
        key = cache.key_for(text, target.triple, target.processor, target.feature_string, toolchain.version())
        code = cache.read(key)
        if code is None:
            code = toolchain.compile_object(text, target)
            cache.write(key, code)
        return code


class Kernel(Compiled):
    def __init__(self, graph: Graph, accesses: tuple[Access, ...], target: Target) -> None:
        varying = [at for at in range(len(graph.inputs)) if accesses[at].step is not Step.UNIFORM]
        expanded = expand_paired(graph, target.conversions, varying) or expand(graph, target.conversions)
        super().__init__(expanded, graph.inputs + graph.output_dtypes, accesses, target)

    @property
    def llvm(self) -> str:
        return loop_text(self.graph, self._stored, self.accesses, self.target, self.lanes)


class Fold(Compiled):
    wants_first = True

    def __init__(
        self, graph: Graph, combiners: tuple[Combiner, ...], accesses: tuple[Access, ...], target: Target, down: bool
    ) -> None:
        super().__init__(expand(graph, target.conversions), graph.inputs, accesses, target)
        self._combiners, self._down, self.lanes = combiners, down, self.lanes if down else LANES

    @property
    def llvm(self) -> str:
        return fold_text(self.graph, self._combiners, self.accesses, self.target, self.lanes, self._down)


class Scan(Compiled):
    """With no state and no vectors, it is the quickest way to map a few elements."""

    def __init__(
        self, graph: Graph, accesses: tuple[Access, ...], target: Target, in_vectors: bool, backwards: bool
    ) -> None:
        conversions = target.conversions._replace(bfloat16=False)  # that instruction takes only whole vectors
        super().__init__(expand(graph, conversions), graph.inputs, accesses, target)
        self._backwards, self.lanes = backwards, 16 if in_vectors else 1
        self.cycles_per_element += 4 / self.lanes

    @property
    def llvm(self) -> str:
        return scan_text(self.graph, self.accesses, self.target, self.lanes, self._backwards)


def _arithmetic_cycles(graph: Graph) -> float:
    """Cycles times bytes for one element on the usual path."""
    total = 0.0
    for at in reached(graph, graph.outputs, (), usual=True):
        node = graph.nodes[at]
        total += _CYCLES.get(node.op, 0.5) * max(graph.nodes[each].dtype.size for each in (at, *node.operands))
    return total


@functools.lru_cache(maxsize=2048)
def kernel_for(graph: Graph, accesses: tuple[Access, ...]) -> Kernel:
    return Kernel(graph, accesses, toolchain.host())


@functools.lru_cache(maxsize=1024)
def fold_for(graph: Graph, combiners: tuple[Combiner, ...], accesses: tuple[Access, ...], down: bool) -> Fold:
    return Fold(graph, combiners, accesses, toolchain.host(), down)


@functools.lru_cache(maxsize=256)
def scan_for(graph: Graph, accesses: tuple[Access, ...], in_vectors: bool, backwards: bool) -> Scan:
    return Scan(graph, accesses, toolchain.host(), in_vectors, backwards)
