"""The nodes that look at a whole row. Which axes make a row is not in the graph: see engine/frames.py.

The tree of a reduction depends only on the row's length. The row is cut into chunks of CHUNK elements. In a chunk,
element i joins lane i % LANES, in order. Then the upper half of the lanes joins the lower, until one is left.
The chunks' results are a shorter row, which is reduced in the same way.
"""

import math
from collections.abc import Sequence
from enum import StrEnum, auto

from uncann.base.dtypes import FLOAT64, INT64, DType
from uncann.ir.graph import Graph
from uncann.ir.values import Op, Value, cast, constant, select

LANES, CHUNK = 32, 512


class Combiner(StrEnum):
    SUM = auto()
    PRODUCT = auto()
    # These two pass over NaN, and have no gradient.
    LARGEST = auto()
    SMALLEST = auto()
    # The upper level, which expansions/reductions.py writes with the four above.
    MAXIMUM = auto()  # NaN if any element is
    MINIMUM = auto()
    ANY = auto()
    ALL = auto()
    SQUARES = auto()  # their sum as a float64, even where a float32 square is out of range
    FIRST = auto()  # the first column in which a bool is true


def reduce(combiner: Combiner, value: Value) -> Value:
    dtype = {Combiner.SQUARES: FLOAT64, Combiner.FIRST: INT64}.get(combiner, value.dtype)
    return Value(Op.REDUCE, dtype, (value,), combiner)


def total(value: Value, where_needed: Value | None = None) -> Value:
    """It means nothing in a row where `where_needed` fails. A tile with no other rows is spared the pass."""
    return Value(Op.REDUCE, value.dtype, (value,) if where_needed is None else (value, where_needed), Combiner.SUM)


def may_have_lost(squares: Value) -> Value:
    """Whether a sum of squares overflowed, or is so small that those which underflowed might count."""
    return (squares < 2.0 ** (-5 * (squares.dtype.exponent_bias + 1) // 8)) | (squares == math.inf)


def length() -> Value:
    return Value(Op.LENGTH, FLOAT64)


def average(value: Value) -> Value:
    return cast(cast(total(value), FLOAT64) / length(), value.dtype)


def running_total(value: Value, *, backwards: bool = False) -> Value:
    return Value(Op.SCAN, value.dtype, (value,), backwards)


def identity(combiner: Combiner, dtype: DType) -> Value:
    """The result for an empty row."""
    low, high = (-math.inf, math.inf) if dtype.is_float else dtype.limits
    numbers = {Combiner.SUM: 0, Combiner.PRODUCT: 1, Combiner.LARGEST: low, Combiner.SMALLEST: high}
    return constant(numbers[combiner], dtype)


def combined(combiner: Combiner, so_far: Value, value: Value) -> Value:
    match combiner:
        case Combiner.SUM:
            return so_far + value
        case Combiner.PRODUCT:
            return so_far * value
    return select(value > so_far if combiner is Combiner.LARGEST else value < so_far, value, so_far)


def tree_depth(count: int) -> int:
    """The most roundings between an element of so long a row and its sum."""
    depth = 0
    while count > 1:
        part, count = min(count, CHUNK), -(-count // CHUNK)
        depth += (part - 1) // LANES + (min(part, LANES) - 1).bit_length()
    return depth


def varies(op: Op, operands: Sequence[bool]) -> bool:
    """Whether a node other than an input has a value for each element, and not only one for each row."""
    if op in (Op.VIEW, Op.ALONG):  # their other operands give only their shapes
        return operands[0]
    return op in (Op.SCAN, Op.COLUMN) or (op is not Op.REDUCE and any(operands))


def varying_nodes(graph: Graph, inputs: Sequence[bool]) -> list[bool]:
    found = list(inputs)
    for node in graph.nodes[len(found) :]:
        found.append(varies(node.op, [found[each] for each in node.operands]))
    return found
