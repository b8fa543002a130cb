"""Cuts a graph with reductions into passes, each of which one loop can do.

Passes name their operands by number: a node of the graph, or, after the last node, an output.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from uncann.backends.lowering import reached
from uncann.base.dtypes import BOOL
from uncann.ir.expansions import FUNCTIONS
from uncann.ir.expansions.reductions import expand_reductions, running_step
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.reductions import Combiner, varying_nodes
from uncann.ir.values import Op, Value

# An element's value is kept for a later pass if it took this many operations. Otherwise it is computed again.
_WORTH_KEEPING = 8


class Kind(StrEnum):
    MAP = "map"
    MAP_ROWS = "map, once a row"
    REDUCE = "reduce"
    SCAN = "scan"


class Pass(NamedTuple):
    kind: Kind
    # It has an input for each of `reads`, and an output for each of `writes`. A reduction's first outputs are its
    # terms. A scan has its state as further inputs, and the next state as further outputs.
    graph: Graph
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    combiners: tuple[Combiner, ...] = ()
    condition: int | None = None  # the pass is needed only in rows where this holds
    backwards: bool = False


class Program(NamedTuple):
    graph: Graph
    varying: list[bool]  # for each node
    passes: list[Pass]


def split(graph: Graph, varying: tuple[bool, ...], per_row: tuple[bool, ...], length: int, may_keep: bool) -> Program:
    """`varying` says which inputs change along a row, and `per_row` which outputs have one element for each."""
    return _split(graph, varying, per_row, 0 if not length else 1 if length < 2**31 else 2**31, may_keep)


@functools.lru_cache(maxsize=1024)
def _split(graph: Graph, varying: tuple[bool, ...], per_row: tuple[bool, ...], length: int, may_keep: bool) -> Program:
    splitter = _Splitter(graph := expand_reductions(graph, length), varying, may_keep)
    outputs = dict(enumerate(graph.outputs, len(graph.nodes)))
    of_rows = {
        name: at for (name, at), flag in zip(outputs.items(), per_row, strict=True) if flag and not splitter.varying[at]
    }
    of_elements = {name: at for name, at in outputs.items() if name not in of_rows and length}
    if len(outputs) == len(of_elements) == 1 and (scan := _scan_under(graph, graph.outputs[0])) is not None:
        splitter.reduce_for(graph.nodes[scan].operands)
        splitter.add(Kind.SCAN, of_elements, scan=scan)
    else:
        splitter.reduce_for([*of_elements.values(), *of_rows.values()])
        splitter.add(Kind.MAP, of_elements)
        splitter.add(Kind.MAP_ROWS, of_rows)
    return Program(graph, splitter.varying, [each.finished(graph) for each in splitter.drafts])


def _scan_under(graph: Graph, at: int) -> int | None:
    while graph.nodes[at].op is Op.CAST:
        (at,) = graph.nodes[at].operands
    return at if graph.nodes[at].op is Op.SCAN else None


@dataclass
class _Draft:
    """A later pass may still ask it to keep a value."""

    kind: Kind
    writes: dict[int, int]  # the node that gives each its value
    condition: int | None
    reads: list[int] = field(default_factory=list)

    def finished(self, graph: Graph) -> Pass:
        values = {at: new_input(graph.nodes[at].dtype) for at in self.reads}
        inputs, following, backwards = list(values.values()), list[Value](), False
        for at in sorted(reached(graph, self.writes.values(), values, usual=False) - values.keys()):
            node = graph.nodes[at]
            operands = tuple(values[each] for each in node.operands)
            if node.op is Op.SCAN:
                values[at], state, following = running_step(*operands)
                inputs, backwards = inputs + state, bool(node.attribute)
            else:
                values[at] = Value(node.op, node.dtype, operands, node.attribute)
        named = (graph.nodes[name].attribute for name in self.writes if self.kind is Kind.REDUCE)
        combiners = tuple(each for each in named if isinstance(each, Combiner))
        own = capture(inputs, [*(values[at] for at in self.writes.values()), *following])
        return Pass(self.kind, own, tuple(self.reads), tuple(self.writes), combiners, self.condition, backwards)


class _Splitter:
    def __init__(self, graph: Graph, varying: Sequence[bool], may_keep: bool) -> None:
        self.graph, self.varying, self.drafts = graph, varying_nodes(graph, varying), list[_Draft]()
        self._may_keep = may_keep
        self._stored = {at for at, node in enumerate(graph.nodes) if node.op in (Op.INPUT, Op.LENGTH)}
        self._made_by: dict[int, _Draft] = {}
        self._literals: set[int] = set()
        self._rounds: list[int] = []  # how many reductions must have run, one after another, for each node
        for at, node in enumerate(graph.nodes):
            is_whole_row = node.op in (Op.REDUCE, Op.SCAN)
            self._rounds.append(max((self._rounds[each] for each in node.operands), default=0) + is_whole_row)
            is_source = is_whole_row or at in self._stored or node.op is Op.COLUMN
            if not is_source and self._literals.issuperset(node.operands):
                self._literals.add(at)

    def reduce_for(self, wanted: Sequence[int]) -> None:
        """Add the reductions and scans under these nodes. Those that wait for the same results share a pass."""
        groups: dict[tuple[int, int, tuple[int, ...]], list[int]] = {}
        for at in sorted(reached(self.graph, wanted, (), usual=False)):
            if (node := self.graph.nodes[at]).op in (Op.REDUCE, Op.SCAN):
                groups.setdefault((self._rounds[at], at if node.op is Op.SCAN else -1, node.operands[1:]), []).append(
                    at
                )
        for (_, scan, condition), members in sorted(groups.items()):
            if scan >= 0:
                self.add(Kind.SCAN, {scan: scan}, scan=scan)
            else:
                self.add(Kind.REDUCE, {at: self.graph.nodes[at].operands[0] for at in members}, *condition)

    def add(self, kind: Kind, writes: dict[int, int], condition: int | None = None, *, scan: int | None = None) -> None:
        if not writes:
            return
        draft, inside, pending = _Draft(kind, writes, condition), set[int](), list(writes.values())
        while pending:
            if (at := pending.pop()) in inside or at in draft.reads:
                continue
            is_per_row = not (self.varying[at] or at in self._literals)
            if at != scan and (at in self._stored or (is_per_row and kind is not Kind.MAP_ROWS) or self._keep(at)):
                draft.reads.append(at)
            else:
                inside.add(at)
                pending += self.graph.nodes[at].operands
        draft.reads.sort()
        needed = draft.reads if condition is None else [*draft.reads, condition]
        self.add(Kind.MAP_ROWS, {at: at for at in needed if at not in self._stored})
        self.drafts.append(draft)
        self._stored.update(writes)
        if kind is Kind.REDUCE and condition is None and self._may_keep:
            self._made_by = {at: draft for at in inside if self.varying[at]} | self._made_by

    def _keep(self, at: int) -> bool:
        """Have the pass that computed this node store it, if that is worth it."""
        if at not in self._made_by or self.graph.nodes[at].dtype is BOOL:
            return False
        parts = reached(self.graph, [at], self._stored, usual=True) - self._stored
        costs = (
            _WORTH_KEEPING if self.graph.nodes[each].op in FUNCTIONS else 1 for each in parts if self.varying[each]
        )
        if sum(costs) < _WORTH_KEEPING:
            return False
        self._made_by[at].writes[at] = at
        self._stored.add(at)
        return True
