"""Whether a built-in operator's result depends on memory that nothing has written."""

from collections.abc import Mapping, Sequence

import numpy as np

from uncann.acl import access, ordering, repeats, unwritten
from uncann.acl.ordering import Use
from uncann.acl.written import Mask, lanes
from uncann.diagnostics.findings import Severity
from uncann.engine.operands import Operand
from uncann.ir.graph import Graph
from uncann.ir.values import Op


def inputs_read(graph: Graph) -> list[int]:
    needed = set(graph.outputs)
    for at in reversed(range(len(graph.nodes))):
        needed.update(graph.nodes[at].operands if at in needed else ())
    return [at for at in range(len(graph.inputs)) if at in needed]


class Reads:
    """What a graph reads of its operands. The output is the last of them."""

    def __init__(self, graph: Graph, operands: Sequence[Operand], sources: Mapping[int, int]) -> None:
        """`sources` gives, for each operand that is a tensor, its position in a launch's uses."""
        self._operands, self._sources = operands, sources
        self._read = [(at, sources[at]) for at in inputs_read(graph) if at in sources]
        self._is_copy = _uncast(graph, graph.outputs[0]) < len(graph.inputs)
        # A choice between inputs by an input needs each only in its own lanes.
        root = graph.nodes[_uncast(graph, graph.outputs[0])]
        choice = [_uncast(graph, each) for each in root.operands] if root.op is Op.SELECT else []
        self._choice = choice if choice and max(choice) < len(graph.inputs) else None

    def check(self, uses: Sequence[Use]) -> Mask | None:
        """Before the work is queued. Gives the bytes of the output's range that it will leave unwritten, if any."""
        left = None
        for at, source in self._read:
            use = uses[source]
            written, base = use.block.written, use.block.address
            if written.is_whole or written.covers(use.start - base, use.stop - base, use.view):
                continue
            if (missing := unwritten.in_use(use)) is None:
                continue
            flags = lanes(missing, self._operands[at]).any(axis=-1)
            if use.view is not None and not lanes(missing, use.view).any():
                written.remember(use.start - base, use.view)
            elif self._is_copy and use.block.is_tensor:
                return self._copied(np.asarray(flags), use, uses[self._sources[len(self._operands) - 1]])
            elif self._choice is not None and at != self._choice[0]:
                taken = self._condition(uses) == (at == self._choice[1])
                if self._is_output(at, uses):
                    left = missing
                    lanes(left, self._operands[at])[~taken] = False
                    continue
                flags = flags & taken
            if flags.any():
                unwritten.report_read(use, np.atleast_1d(flags), "element", Severity.ERROR)
        return left

    def _copied(self, flags: Mask, source: Use, out: Use) -> Mask:
        """A tensor's elements that have no value may be copied or cast, and then the copies have none."""
        left = unwritten.in_use(out)
        left = np.zeros(out.stop - out.start, np.bool_) if left is None else left
        lanes(left, self._operands[-1])[...] = flags[..., None]
        out.block.left_by = out.block.left_by or source.block.left_by
        return left

    def _is_output(self, at: int, uses: Sequence[Use]) -> bool:
        last = len(self._operands) - 1
        same_place = uses[self._sources[at]].start == uses[self._sources[last]].start
        return same_place and self._operands[at][1:4] == self._operands[last][1:4]

    def _condition(self, uses: Sequence[Use]) -> Mask:
        """With the output's shape."""
        assert self._choice is not None
        condition = self._operands[self._choice[0]]
        if (source := self._sources.get(self._choice[0])) is None:
            flags = np.asarray(condition.owner) != 0
        else:
            repeats.exclude()
            ordering.run_all()
            with access.opened([uses[source].block]):
                flags = uses[source].elements(condition) != 0
        return np.broadcast_to(flags, self._operands[-1].shape)


def _uncast(graph: Graph, at: int) -> int:
    while graph.nodes[at].op is Op.CAST:
        (at,) = graph.nodes[at].operands
    return at
