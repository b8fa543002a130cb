"""Rewrites of the upper level. Each keeps every special value, and none adds a rounding."""

import math

from uncann.base.dtypes import FLOAT32, FLOAT64, Kind
from uncann.ir.composites import Composite
from uncann.ir.graph import Graph, rewrite
from uncann.ir.values import Op, Value, cast, constant, select, sqrt

_MARKS = (Op.VIEW, Op.ALONG, Op.SQUEEZE)


def simplify(graph: Graph) -> Graph:
    while any(node.op in (Op.COMPOSITE, *_MARKS) for node in graph.nodes):
        graph = rewrite(graph, _inline)
    return rewrite(graph, _simplify)


def simplify_casts(graph: Graph) -> Graph:
    """The part of `simplify` that changes no bit of any number."""
    return rewrite(graph, lambda value: _simplify_cast(value) if value.op is Op.CAST else value)


def _inline(value: Value) -> Value:
    if isinstance(value.attribute, Composite):
        return cast(value.attribute.body(*value.operands), value.dtype)
    return value.operands[0] if value.op in _MARKS else value


def _simplify(value: Value) -> Value:
    if value.op is Op.CAST:
        return _simplify_cast(value)
    if value.op is Op.POW:
        return _simplify_power(value)
    return value


def _simplify_cast(value: Value) -> Value:
    (source,) = value.operands
    if source.op is Op.CAST and source.dtype is FLOAT32 and source.operands[0].dtype.is_half:
        return cast(source.operands[0], value.dtype)  # the widening was exact
    if source.op is Op.CAST and source.dtype.is_half and value.dtype is FLOAT32:
        original = source.operands[0].number
        if original is not None and abs(original) <= 2**53 and source.dtype.encode(original) is not None:
            return constant(original, FLOAT32)  # the narrowing was exact
    number = source.number
    if number is None or value.dtype.is_half:
        return value
    # A larger integer would be rounded twice on its way through Python's float.
    if value.dtype in (FLOAT32, FLOAT64) and (source.dtype.is_float or abs(number) <= 2**53):
        return constant(number, value.dtype)
    if value.dtype.kind is Kind.INTEGER and not source.dtype.is_float:
        return constant(number, value.dtype)
    return value


def _simplify_power(value: Value) -> Value:
    base, exponent = value.operands
    if exponent.number == 2:
        return base * base
    if value.dtype.is_float and exponent.number == -1:
        return 1 / base
    if exponent.number == 0.5:
        # Unlike a square root, pow gives +0 for -0 and +inf for -inf.
        return select(base == -math.inf, math.inf, abs(sqrt(base)))
    return value
