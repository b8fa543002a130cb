"""From the reductions of the upper level to those that a loop has, and the step of a running sum."""

from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, SIGNED_OF_SIZE, UNSIGNED_OF_SIZE
from uncann.ir.expansions.ranges import kept_in_range
from uncann.ir.expansions.shortening import shortened
from uncann.ir.graph import Graph, new_input, rewrite
from uncann.ir.reductions import Combiner, identity, may_have_lost, reduce, total
from uncann.ir.simplify import simplify_casts
from uncann.ir.values import Op, Value, bitcast, cast, is_finite, rare, select


def expand_reductions(graph: Graph, length: int) -> Graph:
    """For rows of this length. The result may be cut anywhere, and each part expanded alone, with the same bits."""

    def expanded(value: Value) -> Value:
        match value.attribute if value.op is Op.REDUCE else None:
            case Combiner.MAXIMUM | Combiner.MINIMUM | Combiner.ANY | Combiner.ALL:
                return _extreme(value.operands[0], value.attribute in (Combiner.MAXIMUM, Combiner.ANY))
            case Combiner.SQUARES:
                return _squares(value.operands[0])
            case Combiner.FIRST:
                dtype = INT32 if length < 2**31 else INT64
                columns = select(value.operands[0], Value(Op.COLUMN, dtype), dtype.limits[1])
                return cast(reduce(Combiner.SMALLEST, columns), INT64)
        return value

    def emptied(value: Value) -> Value:
        return identity(value.attribute, value.dtype) if isinstance(value.attribute, Combiner) else value

    graph = simplify_casts(rewrite(kept_in_range(shortened(graph)), expanded))
    return graph if length else rewrite(graph, emptied)


def _extreme(value: Value, is_maximum: bool) -> Value:
    combiner = Combiner.LARGEST if is_maximum else Combiner.SMALLEST
    if value.dtype is BOOL:
        # As wide as what was compared, so that no mask is packed.
        compared = value
        while compared.dtype is BOOL and compared.operands:
            compared = compared.operands[0]
        return reduce(combiner, cast(value, UNSIGNED_OF_SIZE[compared.dtype.size])) != 0
    if not value.dtype.is_float:
        return reduce(combiner, value)
    is_widened = value.op is Op.CAST and value.operands[0].dtype.is_half
    stored = value.operands[0] if is_widened else value
    integer = SIGNED_OF_SIZE[stored.dtype.size]

    def ordered(bits: Value) -> Value:
        """Integers in the floats' order, with every NaN on top. It is its own inverse."""
        return select(bits < 0, stored.dtype.infinity_bits - bits, bits)

    def signed(bits: Value) -> Value:
        return bits if is_maximum else bits ^ integer.limits[0]

    found = signed(ordered(reduce(Combiner.LARGEST, ordered(signed(bitcast(stored, integer))))))
    return cast(bitcast(found, stored.dtype), value.dtype)


def _squares(value: Value) -> Value:
    usual = total(value * value)
    if value.dtype is FLOAT64:
        return usual
    wide, is_lost = cast(value, FLOAT64), may_have_lost(usual)
    return rare(is_lost, total(wide * wide, is_lost), cast(usual, FLOAT64))


def running_step(value: Value) -> tuple[Value, list[Value], list[Value]]:
    """A running sum after one more element; the inputs that hold its state, which starts as zeros; the next state.

    The state has twice the digits of the result, so that the error does not grow with the length.
    """
    if value.dtype is not FLOAT64:
        state = new_input(FLOAT64 if value.dtype is FLOAT32 else value.dtype)
        following = state + cast(value, state.dtype)
        return cast(following, value.dtype), [state], [following]
    high, low = new_input(FLOAT64), new_input(FLOAT64)
    rounded = high + value
    taken = rounded - high
    rest = low + ((high - (rounded - taken)) + (value - taken))
    return select(is_finite(rest), rounded + rest, rounded), [high, low], [rounded, rest]
