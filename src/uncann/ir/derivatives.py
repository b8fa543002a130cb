"""Differentiation of the upper level. The result is an expression again, so it has derivatives too."""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from uncann.base.dtypes import computed_in
from uncann.ir import functions as f
from uncann.ir.composites import Composite, RowComposite
from uncann.ir.reductions import Combiner, reduce, running_total, total, varies
from uncann.ir.values import Op, Value, cast, constant, copy_sign, fma, polynomial, round_even, select, sqrt


class _Adjoint(NamedTuple):
    """A gradient that is zero where `guard` fails, even if `value` is NaN there.

    So an arm of a select that was not taken cannot spoil the gradient of the one that was.
    """

    value: Value
    guard: Value | None = None

    @property
    def plain(self) -> Value:
        return self.value if self.guard is None else select(self.guard, self.value, 0)

    def plus(self, other: "_Adjoint") -> "_Adjoint":
        if self.guard is other.guard:
            return _Adjoint(self.value + other.value, self.guard)
        guard = None if self.guard is None or other.guard is None else self.guard | other.guard
        return _Adjoint(self.plain + other.plain, guard)

    def only_where(self, condition: Value) -> "_Adjoint":
        return _Adjoint(self.value, condition if self.guard is None else self.guard & condition)


def _trigamma(x: Value) -> Value:
    """By reflection, and then recurrence up to where the asymptotic series is good to float64."""
    positive = select(x < 0, 1 - x, x)
    inverse = 1 / (positive + 12)
    bernoulli = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
    series = inverse * (1 + inverse * (0.5 + inverse * polynomial(inverse * inverse, bernoulli)))
    for step in reversed(range(12)):
        series += 1 / ((positive + step) * (positive + step))
    rest = x - round_even(x)
    sine = rest * f.sinc(rest)
    return select(x < 0, 1 / (sine * sine) - series, series)


def _slope_of_sinc(x: Value, sinc: Value) -> Value:
    series = [(-1) ** n * 2 * n * math.pi ** (2 * n) / math.factorial(2 * n + 1) for n in range(1, 12)]
    cosine = f.cos(math.pi * (x - 2 * round_even(x * 0.5)))
    return select(abs(x) < 0.5, x * polynomial(x * x, series), (cosine - sinc) / x)


def _of_power(grad: Value, result: Value, base: Value, exponent: Value) -> tuple[Value, Value]:
    fixed = exponent.number
    lowered = base if fixed == 2 else f.power(base, exponent - 1 if fixed is None else fixed - 1)
    is_flat = (base == 0) & (exponent >= 0)
    return select(exponent == 0, 0, grad * (exponent * lowered)), select(is_flat, 0, grad * (result * f.log(base)))


def _of_atan2(grad: Value, _: Value, rise: Value, run: Value) -> tuple[Value, Value]:
    # Over the longer side, because the squares may overflow or vanish.
    longer = select(abs(rise) < abs(run), abs(run), abs(rise))
    up, along = rise / longer, run / longer
    scaled = grad / fma(up, up, along * along)
    return select(longer == 0, 0, scaled * along / longer), select(longer == 0, 0, -scaled * up / longer)


def _of_exp_times(grad: Value, result: Value, high: Value, low: Value, *factors: Value) -> tuple[Value, ...]:
    others = (factors[:at] + factors[at + 1 :] for at in range(len(factors)))
    return grad * result, grad * result, *(f.exp_times(high, low, grad, *rest) for rest in others)


def _of_tanh(grad: Value, _: Value, x: Value) -> Value:
    """1 - tanh^2 would lose every digit in the tails."""
    decay = f.exp(-2 * abs(x))
    return grad * (4 * decay / fma(decay, decay + 2, 1))


def _product_of_others(x: Value) -> Value:
    """The zeros stay in the formula, so that its own derivative is right there too."""
    is_zero = x == 0
    zeros, held = total(select(is_zero, constant(1, x.dtype), 0)), total(select(is_zero, x, 0))
    other_zeros = zeros - select(is_zero, constant(1, x.dtype), 0)
    rest = reduce(Combiner.PRODUCT, divisor := select(is_zero, 1, x)) / divisor
    return rest * select(other_zeros == 0, 1, select(other_zeros == 1, held - select(is_zero, x, 0), 0))


def _of_reduction(grad: Value, result: Value, x: Value, *where_needed: Value) -> Value | tuple[()]:
    match result.attribute:
        case Combiner.SUM:
            return grad
        case Combiner.SQUARES:
            return cast(grad + grad, x.dtype) * x
        case Combiner.PRODUCT:
            return grad * _product_of_others(x)
        case Combiner.MAXIMUM | Combiner.MINIMUM:  # ties share it
            is_chosen = select(x == result, constant(1, x.dtype), 0)
            return grad / total(is_chosen) * is_chosen
    return ()


_ERF_SLOPE = 2 / math.sqrt(math.pi)

# From the result's gradient, the result and the operands: the gradients of the leading operands.
_RULES: dict[Op, Callable[..., Value | Sequence[Value]]] = {
    **dict.fromkeys((Op.ROUND, Op.FLOOR, Op.CEIL, Op.TRUNC), lambda grad, y, x: ()),
    **dict.fromkeys((Op.VIEW, Op.ALONG, Op.SQUEEZE), lambda grad, y, *operands: grad),
    Op.REDUCE: _of_reduction,
    Op.SCAN: lambda grad, y, x: running_total(grad, backwards=not y.attribute),
    Op.CAST: lambda grad, y, x: grad,
    Op.ADD: lambda grad, y, left, right: (grad, grad),
    Op.SUBTRACT: lambda grad, y, left, right: (grad, -grad),
    Op.MULTIPLY: lambda grad, y, left, right: (grad * right, grad * left),
    Op.DIVIDE: lambda grad, y, left, right: (grad / right, -grad * (y / right)),
    Op.FMA: lambda grad, y, left, right, addend: (grad * right, grad * left, grad),
    Op.NEGATE: lambda grad, y, x: -grad,
    # At 0 this is the slope on the right, which suits a smooth function that is written with `x < 0` and |x|.
    Op.ABS: lambda grad, y, x: select(x < 0, -grad, grad),
    Op.COPY_SIGN: lambda grad, y, x, sign: select(x == 0, 0, grad * copy_sign(1, x) * copy_sign(1, sign)),
    Op.SQRT: lambda grad, y, x: grad / (y + y),
    Op.EXP: lambda grad, y, x: grad * y,
    Op.EXP2: lambda grad, y, x: grad * y * math.log(2),
    Op.EXPM1: lambda grad, y, x: grad * f.exp(x),
    Op.EXP_TIMES: _of_exp_times,
    Op.LOG: lambda grad, y, x: grad / x,
    Op.LOG2: lambda grad, y, x: grad / x * math.log2(math.e),
    Op.LOG10: lambda grad, y, x: grad / x * math.log10(math.e),
    Op.LOG1P: lambda grad, y, x: grad / (x + 1),
    Op.POW: _of_power,
    Op.SIN: lambda grad, y, x: grad * f.cos(x),
    Op.COS: lambda grad, y, x: -grad * f.sin(x),
    Op.TAN: lambda grad, y, x: grad * fma(y, y, 1),
    Op.SINC: lambda grad, y, x: grad * _slope_of_sinc(x, y),
    Op.ASIN: lambda grad, y, x: grad / sqrt(fma(-x, x, 1)),
    Op.ACOS: lambda grad, y, x: -grad / sqrt(fma(-x, x, 1)),
    Op.ATAN: lambda grad, y, x: grad / fma(x, x, 1),
    Op.ATAN2: _of_atan2,
    Op.SINH: lambda grad, y, x: grad * f.cosh(x),
    Op.COSH: lambda grad, y, x: grad * f.sinh(x),
    Op.TANH: _of_tanh,
    Op.ASINH: lambda grad, y, x: grad / sqrt(fma(x, x, 1)),
    Op.ACOSH: lambda grad, y, x: grad / sqrt(fma(x, x, -1)),
    Op.ATANH: lambda grad, y, x: grad / fma(-x, x, 1),
    Op.ERF: lambda grad, y, x: grad * _ERF_SLOPE * f.exp(-(x * x)),
    Op.ERFC: lambda grad, y, x: grad * -_ERF_SLOPE * f.exp(-(x * x)),
    Op.ERFINV: lambda grad, y, x: grad * (1 / _ERF_SLOPE) * f.exp(y * y),
    Op.NORMAL_TAIL: lambda grad, y, x: grad * fma(x, y, -math.sqrt(2 / math.pi)),
    Op.LGAMMA: lambda grad, y, x: grad * f.digamma(x),
    Op.DIGAMMA: lambda grad, y, x: grad * _trigamma(x),
    Op.FMOD: lambda grad, y, left, right: (grad, -grad * round_even((left - y) / right)),
}


def _in_order(results: Sequence[Value], variables: Sequence[Value]) -> list[Value]:
    """The floats between the variables and the results, operands first."""
    depends = dict.fromkeys(map(id, variables), True)
    order, pending = [], list(results)
    while pending:
        value = pending[-1]
        if id(value) in depends:
            pending.pop()
        elif missing := [operand for operand in value.operands if id(operand) not in depends]:
            pending += missing
        else:
            depends[id(value)] = value.dtype.is_float and any(depends[id(operand)] for operand in value.operands)
            if depends[id(value)]:
                order.append(value)
    return order


def _times_slopes(value: Value, factor: Value) -> Sequence[Value]:
    """`factor` times the derivative of `value` by each of its leading operands."""
    if isinstance(value.attribute, Composite):
        found = value.attribute.pullback(factor, *value.operands)
    else:
        found = _RULES[value.op](factor, value, *value.operands)
    return [found] if isinstance(found, Value) else found


def _mixes_elements(value: Value) -> bool:
    return value.op is Op.SCAN or isinstance(value.attribute, RowComposite)


def _per_row(results: Sequence[Value], inputs: Collection[Value]) -> set[int]:
    """The ids of the values that are the same all along a row, as these inputs are."""
    varying, pending = dict.fromkeys(map(id, inputs), False), list(results)
    while pending:
        value = pending[-1]
        if id(value) in varying:
            pending.pop()
        elif missing := [operand for operand in value.operands if id(operand) not in varying]:
            pending += missing
        else:
            varying[id(value)] = value.op is Op.INPUT or varies(
                value.op, [varying[id(each)] for each in value.operands]
            )
    return {key for key, flag in varying.items() if not flag}


def _passed_back(value: Value, adjoint: _Adjoint) -> list[tuple[Value, _Adjoint]]:
    if value.op in (Op.SELECT, Op.RARE):
        condition, if_true, if_false = value.operands
        return [(if_true, adjoint.only_where(condition)), (if_false, adjoint.only_where(~condition))]
    if _mixes_elements(value):
        adjoint = _Adjoint(adjoint.plain)
    pairs = zip(value.operands, _times_slopes(value, adjoint.value), strict=False)
    return [
        (operand, _Adjoint(cast(each, computed_in(operand.dtype)), adjoint.guard))
        for operand, each in pairs
        if operand.dtype.is_float
    ]


def gradients(
    results: Sequence[tuple[Value, Value]], variables: Sequence[Value], row_inputs: Collection[Value] | None = None
) -> list[Value]:
    """Each variable's gradient, from pairs of a result and its gradient.

    A function of rows gives `row_inputs`: the inputs, gradients among them, that have one value for each row. The
    gradient of such a value is the sum over its row.
    """
    per_row = set() if row_inputs is None else _per_row([result for result, _ in results], row_inputs)
    order = _in_order([result for result, _ in results], variables)
    wanted = set(map(id, (*order, *variables)))
    adjoints: dict[int, _Adjoint] = {}

    def add(value: Value, adjoint: _Adjoint, reader: Value) -> None:
        if id(value) in wanted:
            if id(value) in per_row and (id(reader) not in per_row or reader.op is Op.REDUCE):
                adjoint = _Adjoint(total(adjoint.plain))
            earlier = adjoints.get(id(value))
            adjoints[id(value)] = adjoint if earlier is None else earlier.plus(adjoint)

    for result, grad in results:
        add(result, _Adjoint(cast(grad, computed_in(result.dtype))), grad)
    for value in reversed(order):
        if id(value) in adjoints:
            for operand, adjoint in _passed_back(value, adjoints[id(value)]):
                add(operand, adjoint, value)
    return [adjoints.get(id(each), _Adjoint(constant(0, computed_in(each.dtype)))).plain for each in variables]


def _passed_on(value: Value, at: int, tangent: _Adjoint) -> list[_Adjoint]:
    """What the tangent of operand `at` adds to that of `value`, if anything.

    An element's derivative is one number, so the rules that pass a gradient back also pass a tangent on.
    """
    if value.op is Op.REDUCE or _mixes_elements(value):
        tangent = _Adjoint(tangent.plain)
    factor = cast(tangent.value, computed_in(value.dtype))
    if value.op is Op.SCAN:
        return [_Adjoint(running_total(factor, backwards=bool(value.attribute)))]
    if value.op in (Op.SELECT, Op.RARE):
        condition = value.operands[0]
        return [_Adjoint(factor, tangent.guard).only_where(condition if at == 1 else ~condition)]
    terms = [cast(each, computed_in(value.dtype)) for each in _times_slopes(value, factor)[at : at + 1]]
    return [_Adjoint(total(each) if value.op is Op.REDUCE else each, tangent.guard) for each in terms]


def tangents(results: Sequence[Value], variables: Sequence[tuple[Value, Value]]) -> list[Value]:
    """Each result's tangent, from pairs of a variable and its tangent."""
    known = {id(variable): _Adjoint(cast(tangent, computed_in(variable.dtype))) for variable, tangent in variables}
    for value in _in_order(results, [variable for variable, _ in variables]):
        varied = [(at, known[id(each)]) for at, each in enumerate(value.operands) if id(each) in known]
        if terms := [term for at, tangent in varied for term in _passed_on(value, at, tangent)]:
            known[id(value)] = functools.reduce(_Adjoint.plus, terms)
    return [known.get(id(each), _Adjoint(constant(0, computed_in(each.dtype)))).plain for each in results]
