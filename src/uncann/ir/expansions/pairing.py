"""A graph whose arrays are all bfloat16, for a loop that moves them two to a 32-bit word.

bfloat16 is the upper half of a float32, so the even and the odd elements each become float32 with one shift or mask,
and go back with a blend. Nothing crosses lanes. The loop does that, and this graph takes and gives the float32.
"""

from collections.abc import Collection

from uncann.base.dtypes import BFLOAT16, FLOAT32
from uncann.ir.expansions.casts import rounded_to_upper_half
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.values import Op, Value, bitcast, bits_of, cast, is_nan, rare, select

# These give a bfloat16 for bfloat16 operands.
_EXACT = (Op.ABS, Op.NEGATE, Op.COPY_SIGN, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND)
_DEPTH = 6  # of nested selects to look through; any limit is correct


def paired(graph: Graph, varying: Collection[int]) -> Graph:
    """The varying inputs and all the outputs must be bfloat16. The lower half of an output means nothing."""
    inputs = [new_input(FLOAT32 if at in varying else dtype) for at, dtype in enumerate(graph.inputs)]
    values = [cast(each, dtype) for each, dtype in zip(inputs, graph.inputs, strict=True)]
    exact = {id(inputs[at]) for at in varying}
    steady = {id(each) for at, each in enumerate(inputs) if at not in varying}
    for node in graph.nodes[len(values) :]:
        operands = tuple(values[at] for at in node.operands)
        value = Value(node.op, node.dtype, operands, node.attribute)
        if node.op is Op.CAST and node.dtype is FLOAT32 and node.operands[0] in varying:
            value = inputs[node.operands[0]]
        elif steady.issuperset(map(id, operands)):
            steady.add(id(value))
        if (node.op in _EXACT and exact.issuperset(map(id, operands))) or (
            node.op is Op.CAST and node.dtype is FLOAT32 and operands[0].dtype is BFLOAT16
        ):
            exact.add(id(value))
        values.append(value)

    def is_free(value: Value, depth: int) -> bool:
        """Whether rounding it costs nothing in the loop."""
        if value.op is Op.SELECT and depth and id(value) not in steady:
            return all(is_free(arm, depth - 1) for arm in value.operands[1:])
        return id(value) in exact or id(value) in steady

    def rounded(value: Value) -> Value:
        if id(value) in exact:
            return value
        if id(value) in steady:
            return cast(cast(value, BFLOAT16), FLOAT32)
        if is_free(value, _DEPTH):
            return select(value.operands[0], *map(rounded, value.operands[1:]))
        quiet = bits_of(value) | 0x0040_0000
        return bitcast(rare(is_nan(value), quiet, rounded_to_upper_half(value)), FLOAT32)

    def stored(value: Value) -> Value:
        is_narrowing = value.op is Op.CAST and value.operands[0].dtype is FLOAT32
        return rounded(value.operands[0]) if is_narrowing else cast(value, FLOAT32)

    return capture(inputs, [stored(values[at]) for at in graph.outputs])
