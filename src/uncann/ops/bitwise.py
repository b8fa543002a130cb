"""Bitwise operators, which on bools are the logical ones."""

from uncann.base.dtypes import BOOL, INTEGERS
from uncann.engine.declarations import Result
from uncann.ir.values import Value
from uncann.ops.registry import EXACT, operator

_bitwise = operator(Result.COMMON, ulp=EXACT, accepts=(*INTEGERS, BOOL))


@_bitwise
def bitwise_and(input: Value, other: Value) -> Value:
    """`input & other`."""
    return input & other


@_bitwise
def bitwise_or(input: Value, other: Value) -> Value:
    """`input | other`."""
    return input | other


@_bitwise
def bitwise_xor(input: Value, other: Value) -> Value:
    """`input ^ other`."""
    return input ^ other


@_bitwise
def bitwise_not(input: Value) -> Value:
    """`~input`."""
    return ~input
