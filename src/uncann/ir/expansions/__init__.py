"""From the upper level of the IR to primitives that every LLVM target has.

Only correctly rounded primitives are used, so the results have the same bits on every processor.
"""

from uncann.base.dtypes import FLOAT32
from uncann.ir.expansions.casts import Conversions, expand_cast
from uncann.ir.expansions.exponential import expand_exp
from uncann.ir.expansions.logarithm import expand_log
from uncann.ir.expansions.narrowing import keep_narrow
from uncann.ir.expansions.power import expand_power, power_for_16_bits
from uncann.ir.graph import Graph, rewrite
from uncann.ir.values import Op, Value, cast

__all__ = ["Conversions", "expand"]


def expand(graph: Graph, conversions: Conversions) -> Graph:
    """The same function of the inputs, without CAST, EXP, LOG or POW."""

    def to_primitives(value: Value) -> Value:
        match value.op:
            case Op.CAST:
                return expand_cast(value.operands[0], value.dtype, conversions)
            case Op.EXP:
                return expand_exp(*value.operands)
            case Op.LOG:
                return expand_log(*value.operands)
            case Op.POW:
                return expand_power(*value.operands)
        return value

    return rewrite(keep_narrow(rewrite(graph, _shorten)), to_primitives)


def _shorten(value: Value) -> Value:
    """A power that is rounded to 16 bits at once needs far less precision than float32's."""
    if value.op is Op.CAST and value.dtype.is_half:
        (source,) = value.operands
        if source.op is Op.POW and source.dtype is FLOAT32:
            base, exponent = source.operands
            return cast(power_for_16_bits(base, exponent, value.dtype), value.dtype)
    return value
