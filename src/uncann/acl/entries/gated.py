"""Gated units, which multiply one half of a tensor by an activation of the other, and gradients of activations."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.slices import axis_of
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import FLOATS
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand
from uncann.engine.views import narrowed
from uncann.ir.reductions import total
from uncann.ir.values import Value, select
from uncann.ops import OPERATORS
from uncann.ops.gated import gelu, gelu_backward, silu, silu_backward
from uncann.ops.registry import FOR_TRAINING, FROM_310P, FROM_A2, NOT_310B, alike

_FORMS: tuple[Literal["none", "tanh"], ...] = ("none", "tanh")
_sigmoid = OPERATORS["sigmoid"].body
_swish_gated = functools.partial(alike, families=FROM_310P, takes_empty=False)


def _halves(whole: Operand, dim: int, *others: Operand) -> list[Operand]:
    """The two along `dim`. The other operands must have their shape."""
    axis = axis_of(whole, dim)
    if not whole.shape or whole.shape[axis] % 2:
        raise UncannValueError(f"{whole.name!r} has shape {whole.shape}; allowed: an even length along axis {dim}")
    half = whole.shape[axis] // 2
    halves = [narrowed(whole, axis, start, half) for start in (0, half)]
    for each in others:
        require_shape(each, halves[0].shape)
    return halves


def _halves_of_rows(input: Operand, out: Operand) -> list[Operand]:
    if len(input.shape) < 2:
        raise UncannValueError(f"'input' has shape {input.shape}; allowed: 2 dimensions or more")
    return _halves(input, -1, out)


def _gradient_halves(self: Operand, dim: int, out: Operand) -> list[Operand]:
    require_shape(out, self.shape)
    return _halves(out, dim)


def _form(approximate: int | str) -> Literal["none", "tanh"]:
    allowed = range(len(_FORMS)) if isinstance(approximate, int) else _FORMS
    for name, form in zip(allowed, _FORMS, strict=True):
        if name == approximate:
            return form
    raise UncannValueError(f"'approximate' is {approximate!r}; allowed: {' or '.join(map(repr, allowed))}")


@entry(Aclnn("Glu(self, int64 dim, const_out out)", FLOATS, is_assumed=True))
def glu(steps: Steps, self: Operand, dim: int, out: Operand) -> None:
    """`a * sigmoid(b)`, where `a` and `b` are the halves of `self` along `dim`."""
    steps.compute(lambda a, b: a * _sigmoid(b), _halves(self, dim, out), [out])


@entry(alike("GluBackward(gradOut, self, int64 dim)", dtypes=FLOATS, is_assumed=True))
def glu_backward(steps: Steps, grad: Operand, self: Operand, dim: int, out: Operand) -> None:
    """The gradient of `aclnnGlu`."""

    def formula(grad: Value, a: Value, b: Value) -> Sequence[Value]:
        return grad * _sigmoid(b), grad * _sigmoid(b) * (a * _sigmoid(-b))

    steps.compute(formula, [grad, *_halves(self, dim, grad)], _gradient_halves(self, dim, out))


@entry(_swish_gated("SwiGlu(x, int64 dim, const_out out)"))
def swi_glu(steps: Steps, x: Operand, dim: int, out: Operand) -> None:
    """`silu(a) * b`, where `a` and `b` are the halves of `x` along `dim`."""
    steps.compute(lambda a, b: silu(a) * b, _halves(x, dim, out), [out])


@entry(_swish_gated("SwiGluGrad(yGrad, x, int64 dim, const_out out)"))
def swi_glu_grad(steps: Steps, grad: Operand, x: Operand, dim: int, out: Operand) -> None:
    """The gradient of `aclnnSwiGlu`."""
    inputs = [grad, *_halves(x, dim, grad)]
    steps.compute(lambda g, a, b: (silu_backward(g * b, a), g * silu(a)), inputs, _gradient_halves(x, dim, out))


@entry(
    alike(
        "GeGluV3(self, int64 dim, int64 approximate, bool activateLeft, out, out outGelu)",
        headers="geglu",
        families=NOT_310B,
    )
)
def ge_glu(steps: Steps, self: Operand, dim: int, approximate: int, is_left: bool, *outs: Operand) -> None:
    """`gelu` of one half of `self` times the other half. `outGelu` gets the first factor."""
    form, order = _form(approximate), 1 if is_left else -1
    steps.compute(lambda a, b: (gelu(a, form) * b, gelu(a, form)), _halves(self, dim, *outs)[::order], outs)


@entry(
    alike(
        "GeGluV3Backward(gradOutput, self, gelu, int64 dim, int64 approximate, bool activateLeft, out gradInput)",
        headers="geglu_backward",
        families=NOT_310B,
    )
)
def ge_glu_backward(
    steps: Steps, grad: Operand, self: Operand, gate: Operand, dim: int, approximate: int, is_left: bool, out: Operand
) -> None:
    """The gradient of `aclnnGeGluV3`."""
    form, order = _form(approximate), 1 if is_left else -1

    def formula(grad: Value, gate: Value, a: Value, b: Value) -> Sequence[Value]:
        return gelu_backward(grad * b, a, approximate=form), grad * gate

    inputs = [grad, gate, *_halves(self, dim, grad, gate)[::order]]
    steps.compute(formula, inputs, _gradient_halves(self, dim, out)[::order])


@entry(alike("GeluMul(input, text approximateOptional?, const_out out)", families=FROM_A2))
def gelu_mul(steps: Steps, input: Operand, approximate: str | None, out: Operand) -> None:
    """`gelu(a) * b`, where `a` and `b` are the halves of the last axis."""
    form = _form("none" if approximate is None else approximate)
    steps.compute(lambda a, b: gelu(a, form) * b, _halves_of_rows(input, out), [out])


@entry(alike("FatreluMul(input, threshold, const_out out)", families=FROM_A2))
def fatrelu_mul(steps: Steps, input: Operand, threshold: Operand, out: Operand) -> None:
    """`where(a < threshold, 0, a) * b`, where `a` and `b` are the halves of the last axis."""
    if threshold.size != 1:
        raise UncannValueError(f"'threshold' has shape {threshold.shape}; allowed: one element")
    inputs = [*_halves_of_rows(input, out), threshold._replace(shape=(), strides=())]
    if input.shape[-1] > 1024 or math.prod(input.shape[:-1]) > 200_000:
        raise UncannValueError(f"'input' has shape {input.shape}; allowed: up to 200000 rows of up to 1024 elements")
    steps.compute(lambda a, b, least: select(a < least, 0, a) * b, inputs, [out])


@entry(alike("PreluBackward(gradOutput, self, weight, out gradInput, out gradWeight)", families=FOR_TRAINING))
def prelu_backward(steps: Steps, grad: Operand, self: Operand, weight: Operand, dx: Operand, dw: Operand) -> None:
    """The gradients of `torch.prelu(self, weight)`."""
    rank = len(self.shape)
    channels = self.shape[1] if rank > 1 else 1
    if weight.size not in (1, channels) or max(weight.shape, default=1) != weight.size > 0:
        raise UncannValueError(f"'weight' has shape {weight.shape}; allowed: 1 element, or a row of {channels}")
    require_shape(grad._replace(shape=broadcast_shape([self, grad])), self.shape)
    require_shape(dx, self.shape)
    require_shape(dw, weight.shape if weight.size == 1 else (weight.size,))

    def by_channel(row: Operand) -> Operand:
        step = math.prod(stride for length, stride in zip(row.shape, row.strides, strict=True) if length != 1)
        return row._replace(
            shape=tuple(row.size if axis == 1 else 1 for axis in range(rank)),
            strides=tuple(step if axis == 1 and row.size != 1 else 0 for axis in range(rank)),
        )

    def formula(grad: Value, x: Value, slope: Value) -> Sequence[Value]:
        return select(x > 0, grad, grad * slope), total(select(x > 0, 0, grad * x))

    axes = tuple(axis - rank for axis in range(rank) if axis != 1 or weight.size == 1)
    steps.compute(formula, [grad, self, by_channel(weight)], [dx, by_channel(dw)], axes)
