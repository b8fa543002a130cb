"""Operators that combine the two halves of an axis."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

from uncann.base import dtypes
from uncann.base.dtypes import FLOAT32, FLOAT64, FLOATS, computed_in
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.declarations import Operator, Result
from uncann.engine.frames import axes_named
from uncann.engine.operands import Operand
from uncann.engine.promotion import Category, Typed
from uncann.engine.row_operators import Bound
from uncann.engine.shaped_operators import Array, Parts, pair, split
from uncann.engine.signatures import ElementFunction
from uncann.ir.values import Value, cast, fma
from uncann.ops.activation import sigmoid
from uncann.ops.gated import gelu, silu
from uncann.ops.piecewise import relu
from uncann.ops.registry import SPECIAL, shaped_operator

_Form = Literal["none", "tanh"]


def _even_axis(input: Array, dim: int) -> int:
    axes = axes_named(shape := tuple(input.shape), (dim,))
    if not axes or shape[axes[0]] % 2:
        raise UncannValueError(f"'input' has shape {shape}; allowed: an even length along axis {dim}")
    return axes[0]


def _halves(input: Array, dim: int, *modes: Hashable) -> Parts:
    if isinstance(input, Operand) and not input.dtype.is_float:  # the halves' names would mean nothing to the caller
        raise UncannTypeError(f"'input' is {input.dtype}; allowed: {dtypes.listed(FLOATS)}")
    axis = _even_axis(input, dim)
    first, second = pair(split(input, axis, (2, input.shape[axis] // 2)), axis - 1)
    return Parts((first, second, *modes), tuple(first.shape))


def _unit(name: str, body: Callable[..., Value], ulp: float) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    body.__name__ = name
    inner = Operator(
        body, Result.FLOAT, SPECIAL, (), accepts=FLOATS, special={}, cancels=False, smooth=True, aliases=()
    )
    return shaped_operator(inner, Bound(ulp, 0, "the result, unless the activation is subnormal"))


def _glu(input: Value, gate: Value) -> Value:
    return input * sigmoid(gate)


def _swiglu(input: Value, factor: Value) -> Value:
    return silu(input) * factor


def _geglu(input: Value, factor: Value, approximate: _Form) -> Value:
    return gelu(input, approximate) * factor


def _reglu(input: Value, factor: Value) -> Value:
    return relu(input) * factor


@_unit("glu", _glu, 5.5)
def glu(input: Array, dim: int = -1) -> Parts:
    """`a * sigmoid(b)`, where `a` and `b` are the halves of `input` along `dim`."""
    return _halves(input, dim)


@_unit("swiglu", _swiglu, 8.5)
def swiglu(input: Array, dim: int = -1) -> Parts:
    """`silu(a) * b`, where `a` and `b` are the halves of `input` along `dim`."""
    return _halves(input, dim)


@_unit("geglu", _geglu, 8.5)
def geglu(input: Array, dim: int = -1, approximate: _Form = "none") -> Parts:
    """`gelu(a, approximate) * b`, where `a` and `b` are the halves of `input` along `dim`."""
    return _halves(input, dim, approximate)


@_unit("reglu", _reglu, 0.5)
def reglu(input: Array, dim: int = -1) -> Parts:
    """`relu(a) * b`, where `a` and `b` are the halves of `input` along `dim`."""
    return _halves(input, dim)


def rotated(a: Value, b: Value, cos_a: Value, cos_b: Value, sin_a: Value, sin_b: Value) -> tuple[Value, Value]:
    return fma(a, cos_a, -(b * sin_a)), fma(b, cos_b, a * sin_b)


class _Rotation(ElementFunction):
    """`rotated`, with results in the dtype of the pair."""

    def __init__(self) -> None:
        super().__init__("rotary_embedding", inspect.signature(rotated), ())

    def apply(self, arguments: Sequence[Typed | Hashable]) -> tuple[Typed, ...]:
        given = [each for each in arguments if isinstance(each, Typed)]
        for name, each in zip(("input", "cos", "sin"), given[::2], strict=True):
            if not each.dtype.is_float:
                raise UncannTypeError(f"{name!r} is {each.dtype}; allowed: {dtypes.listed(FLOATS)}")
        working, dtype = FLOAT64 if any(each.dtype is FLOAT64 for each in given) else FLOAT32, given[0].dtype
        results = rotated(*(cast(each.value, working) for each in given))
        return tuple(Typed(cast(each, computed_in(dtype)), dtype, Category.ARRAY) for each in results)


@shaped_operator(_Rotation(), Bound(1.5, 0, "the larger of its two terms"))
def rotary_embedding(input: Array, cos: Array, sin: Array, interleaved: bool = False) -> Parts:
    """Each pair `(a, b)` along the last axis becomes `(a * cos - b * sin, b * cos + a * sin)`.

    A pair is an element of the first half and its like in the second, or two neighbours if `interleaved`. The last axis
    of `cos` and `sin` has a number for each pair or for each element, and their other axes broadcast to `input`.
    """
    shape = tuple(input.shape)
    half = shape[_even_axis(input, -1)] // 2
    splits, axis = ((-1, (half, 2)), -1) if interleaved else ((-1, (2, half)), -2)
    arguments = [*pair(split(input, *splits), axis)]
    for name, each in (("cos", cos), ("sin", sin)):
        own = tuple(each.shape)
        others = zip(own[-2::-1], shape[-2::-1], strict=False)
        if (
            not 0 < len(own) <= len(shape)
            or own[-1] not in (half, shape[-1])
            or any(n not in (m, 1) for n, m in others)
        ):
            raise UncannValueError(
                f"{name!r} has shape {own}; allowed: axes that broadcast to {shape[:-1]}, then {half} or {shape[-1]}"
            )
        arguments += (each, each) if own[-1] == half else pair(split(each, *splits), axis)
    return Parts(tuple(arguments), shape, splits, axis)
