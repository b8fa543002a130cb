"""Softmax and the normalisations, and their gradients."""

import functools
import math
from collections.abc import Callable, Sequence

from uncann.acl.calls import Failure
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.reductions import lined_up
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import FLOAT32, FLOAT64, FLOATS
from uncann.base.errors import UncannValueError
from uncann.base.status import ACLNN_ERR_PARAM_NULLPTR
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.frames import Axes, axes_named
from uncann.engine.operands import Operand, Shape, from_number
from uncann.engine.views import split
from uncann.ir import functions as f
from uncann.ir.reductions import average, total
from uncann.ir.values import Value, constant
from uncann.ops import normalization
from uncann.ops.normalization import affine, inverse_deviation, inverse_rms, scaled_by_rms, standardized
from uncann.ops.registry import FROM_310P, FROM_A2, NOT_310B, UP_TO_FLOAT32, alike

_Optional = Operand | None
_IN_FLOAT32 = tuple((name, (FLOAT32,)) for name in ("rstd", "rstdOut", "meanOut", "dgammaOut"))

_fused = functools.partial(alike, families=FROM_310P, own_dtypes=(*_IN_FLOAT32, ("gamma", UP_TO_FLOAT32)))


@entry(Aclnn("Softmax(self, int64 dim)", FLOATS))
def softmax(steps: Steps, self: Operand, dim: int, out: Operand) -> None:
    """`torch.softmax(self, dim)`."""
    steps.apply("softmax", self, dim, out=out)


@entry(Aclnn("LogSoftmax(self, int64 dim)", FLOATS, "logsoftmax", is_assumed=True))
def log_softmax(steps: Steps, self: Operand, dim: int, out: Operand) -> None:
    """`torch.log_softmax(self, dim)`."""
    steps.apply("log_softmax", self, dim, out=out)


@entry(Aclnn("SoftmaxBackward(gradOutput, output, int64 dim)", UP_TO_FLOAT32, broadcasts=False))
def softmax_backward(steps: Steps, grad: Operand, output: Operand, dim: int, out: Operand) -> None:
    """The gradient of `torch.softmax`, from its result."""
    steps.compute(normalization.softmax_backward, [grad, output], [out], axes_named(out.shape, (dim,)))


@entry(
    alike("LogSoftmaxBackward(gradOutput, output, int64 dim)", headers="logsoftmax_backward", out_dtypes=UP_TO_FLOAT32)
)
def log_softmax_backward(steps: Steps, grad: Operand, output: Operand, dim: int, out: Operand) -> None:
    """The gradient of `torch.log_softmax`, from its result."""
    _require_shapes(grad.shape, output, out)
    steps.compute(lambda g, y: g - f.exp(y) * total(g), [grad, output], [out], axes_named(out.shape, (dim,)))


def _require_shapes(shape: Shape, *operands: _Optional) -> None:
    for each in filter(None, operands):
        require_shape(each, shape)


def _last_axes(x: Operand, name: str, lengths: Shape) -> Axes:
    if not lengths or x.shape[-len(lengths) :] != lengths:
        raise UncannValueError(
            f"{name!r} gives the lengths {lengths} and {x.name!r} has shape {x.shape}; "
            "allowed: its last lengths, one or more"
        )
    return tuple(range(-len(lengths), 0))


def _other_axes(x: Operand, axes: Axes) -> Axes:
    return tuple(range(-len(x.shape), axes[0]))


def _statistics(x: Operand, axes: Axes, *given: _Optional) -> list[_Optional]:
    """The manual gives them the reduced axes, with length 1. Programs that run on cards also give fewer of those."""
    rank = len(x.shape)
    widened = (each and _widened(each, min(rank - len(each.shape), len(axes))) for each in given)
    return [each and lined_up(each, x.shape, axes, True) for each in widened]


def _normalize(
    steps: Steps,
    formula: Callable[..., Sequence[Value]],
    inputs: Sequence[_Optional],
    eps: float,
    outs: Sequence[_Optional],
    axes: Axes,
) -> None:
    """`formula` gets `eps` last. As in the array functions, 0 has code of its own."""
    if eps:
        steps.compute(formula, [*inputs, from_number("eps", eps)], outs, axes)
    else:
        steps.compute(lambda *values: formula(*values, constant(0, FLOAT64)), inputs, outs, axes)


def _with_moments(x: Value, weight: Value | None, bias: Value | None, eps: Value) -> tuple[Value, Value, Value]:
    return affine(standardized(x, eps), weight, bias), average(x), inverse_deviation(x, eps)


def _with_rms(x: Value, weight: Value, eps: Value) -> tuple[Value, Value]:
    return scaled_by_rms(x, eps) * weight, inverse_rms(x, eps)


@entry(
    Aclnn(
        "LayerNorm(input, axes normalizedShape, weightOptional?, biasOptional?, double eps, "
        "out, out meanOutOptional?, out rstdOutOptional?)",
        UP_TO_FLOAT32,
        is_assumed=True,
    )
)
def layer_norm(
    steps: Steps, x: Operand, lengths: Shape, weight: _Optional, bias: _Optional, eps: float, *outs: _Optional
) -> None:
    """`torch.native_layer_norm(input, normalizedShape, weight, bias, eps)`."""
    axes = _last_axes(x, "normalizedShape", lengths)
    _require_shapes(lengths, weight, bias)
    _require_shapes(x.shape, outs[0])
    results = [outs[0], *_statistics(x, axes, *outs[1:])]
    _normalize(steps, _with_moments, [x, weight, bias], eps, results, axes)


@entry(
    Aclnn(
        "AddLayerNorm(x1, x2, gamma, beta, biasOptional?, double epsilon, bool additionalOutput, "
        "const_out yOut, const_out meanOut, const_out rstdOut, const_out xOut)",
        UP_TO_FLOAT32,
        families=FROM_310P,
        takes_empty=False,
        own_dtypes=_IN_FLOAT32,
    )
)
def add_layer_norm(
    steps: Steps,
    x1: Operand,
    x2: Operand,
    gamma: Operand,
    beta: Operand,
    bias: _Optional,
    eps: float,
    gives_sum: bool,
    *outs: Operand,
) -> None:
    """`torch.native_layer_norm` of `x1 + x2 + bias`. With `additionalOutput`, `xOut` gets that sum."""
    axes, (y, mean, rstd, whole) = _last_axes(x1, "gamma", gamma.shape), outs
    _require_shapes(gamma.shape, beta, None if bias and bias.shape == x1.shape else bias)
    _require_shapes(x1.shape, x2, y, wanted := whole if gives_sum else None)

    def formula(a: Value, b: Value, c: Value | None, weight: Value, shift: Value, eps: Value) -> Sequence[Value]:
        x = a + b if c is None else a + b + c
        return *_with_moments(x, weight, shift, eps), x

    _normalize(steps, formula, [x1, x2, bias, gamma, beta], eps, [y, *_statistics(x1, axes, mean, rstd), wanted], axes)


def _widened(operand: Operand, count: int) -> Operand:
    """With more axes at the end, of length 1."""
    return operand._replace(shape=operand.shape + (1,) * count, strides=operand.strides + (0,) * count)


@entry(
    alike(
        "GroupNorm(self, gamma?, beta?, int64 N, int64 C, int64 HxW, int64 group, double eps, "
        "out, out meanOut, out rstdOut)",
        families=NOT_310B,
    )
)
def group_norm(
    steps: Steps,
    self: Operand,
    gamma: _Optional,
    beta: _Optional,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
    out: Operand,
    *statistics: Operand,
) -> None:
    """`torch.native_group_norm(self, gamma, beta, N, C, HxW, group, eps)`."""
    rest = self.shape[2:]
    if (*self.shape[:2], math.prod(rest)) != (batch, channels, area):
        raise UncannValueError(f"'N', 'C' and 'HxW' are {batch}, {channels} and {area}; 'self' has shape {self.shape}")
    if groups < 1 or channels % groups:
        raise UncannValueError(f"'group' is {groups}; allowed: a positive divisor of 'C', which is {channels}")
    _require_shapes((channels,), gamma, beta)
    _require_shapes((batch, groups), *statistics)
    require_shape(out, self.shape)
    parts = groups, channels // groups
    by_channel = [each and _widened(split(each, 0, parts), len(rest)) for each in (gamma, beta)]
    inputs = [split(self, 1, parts), *by_channel]
    results = [split(out, 1, parts), *(_widened(each, len(rest) + 1) for each in statistics)]
    _normalize(steps, _with_moments, inputs, eps, results, tuple(range(-len(rest) - 1, 0)))


def _by_rms(
    steps: Steps,
    formula: Callable[..., Sequence[Value]],
    terms: Sequence[Operand],
    gamma: Operand,
    eps: float,
    outs: Sequence[Operand],
) -> None:
    x, (y, rstd, *others) = terms[0], outs
    axes = _last_axes(x, "gamma", gamma.shape)
    _require_shapes(x.shape, *terms, y, *others)
    results = [y, *_statistics(x, axes, rstd), *others]
    _normalize(steps, formula, [*terms, gamma], eps, results, axes)


@entry(_fused("RmsNorm(x, gamma, double epsilon, const_out yOut, const_out rstdOut)"))
def rms_norm(steps: Steps, x: Operand, gamma: Operand, eps: float, *outs: Operand) -> None:
    """`torch.rms_norm(x, gamma.shape, gamma, epsilon)`, and the inverse of each row's root mean square."""
    _by_rms(steps, _with_rms, [x], gamma, eps, outs)


@entry(
    _fused(
        "GemmaRmsNorm(x, gamma, double epsilon, const_out yOut, const_out rstdOut)",
        families=FROM_A2,
        own_dtypes=_IN_FLOAT32,
    )
)
def gemma_rms_norm(steps: Steps, x: Operand, gamma: Operand, eps: float, *outs: Operand) -> None:
    """`aclnnRmsNorm` with the weight `1 + gamma`."""
    _by_rms(steps, lambda x, gamma, eps: _with_rms(x, 1 + gamma, eps), [x], gamma, eps, outs)


@entry(
    _fused(
        "AddRmsNorm(x1, x2, gamma, double epsilon, const_out yOut, const_out rstdOut, const_out xOut)",
        takes_empty=False,
    )
)
def add_rms_norm(steps: Steps, x1: Operand, x2: Operand, gamma: Operand, eps: float, *outs: Operand) -> None:
    """`aclnnRmsNorm` of `x1 + x2`, which `xOut` gets."""
    _require_shapes(x1.shape, x2, outs[2])
    steps.compute(lambda a, b: a + b, [x1, x2], outs[2:])  # first, since ggml may give `yOut` the same address
    _by_rms(steps, lambda a, b, gamma, eps: _with_rms(a + b, gamma, eps), [x1, x2], gamma, eps, outs[:2])


@entry(_fused("RmsNormGrad(dy, x, rstd, gamma, const_out dxOut, const_out dgammaOut)"))
def rms_norm_grad(
    steps: Steps, dy: Operand, x: Operand, rstd: Operand, gamma: Operand, dx: Operand, dgamma: Operand
) -> None:
    """The gradients of `aclnnRmsNorm`."""
    axes = _last_axes(x, "gamma", gamma.shape)
    _require_shapes(x.shape, dy, dx)
    inputs, across = [dy, x, *_statistics(x, axes, rstd)], _other_axes(x, axes)

    def of_input(grad: Value, x: Value, scale: Value, weight: Value) -> Value:
        return (grad * weight - x * scale * average(grad * weight * (x * scale))) * scale

    steps.compute(of_input, [*inputs, gamma], [dx], axes)
    steps.compute(
        lambda g, x, scale: total(g * (x * scale)), inputs, [lined_up(dgamma, x.shape, across, False)], across
    )


@entry(
    Aclnn(
        "LayerNormBackward(gradOut, input, axes normalizedShape, mean, rstd, weightOptional?, biasOptional?, "
        "bools outputMask, out gradInputOut?, out gradWeightOut?, out gradBiasOut?)",
        UP_TO_FLOAT32,
        families=NOT_310B,
    )
)
def layer_norm_backward(
    steps: Steps,
    grad: Operand,
    x: Operand,
    lengths: Shape,
    mean: Operand,
    rstd: Operand,
    weight: _Optional,
    bias: _Optional,
    mask: Sequence[bool],
    *outs: _Optional,
) -> None:
    """The gradients of `aclnnLayerNorm` that `outputMask` asks for."""
    if grad.dtype is not x.dtype:
        raise UncannValueError(f"'gradOut' is {grad.dtype}; allowed: {x.dtype}, the dtype of 'input'")
    if len(mask) != len(outs):
        raise UncannValueError(f"'outputMask' has {len(mask)} elements; allowed: {len(outs)}")
    for at, name in enumerate(("gradInputOut", "gradWeightOut", "gradBiasOut")):
        if mask[at] and outs[at] is None:
            raise Failure(ACLNN_ERR_PARAM_NULLPTR, f"{name!r} is null, and 'outputMask' asks for it")
    dx, *sums = (out if is_wanted else None for out, is_wanted in zip(outs, mask, strict=True))
    axes = _last_axes(x, "normalizedShape", lengths)
    _require_shapes(lengths, weight, bias)
    _require_shapes(x.shape, grad, dx)
    inputs, across = [grad, x, *_statistics(x, axes, mean, rstd)], _other_axes(x, axes)

    if dx:
        steps.compute(gradient_of_input, [*inputs, weight], [dx], axes)
    if any(sums):
        steps.compute(
            gradients_of_parameters, inputs, [each and lined_up(each, x.shape, across, False) for each in sums], across
        )


def gradient_of_input(grad: Value, x: Value, mean: Value, scale: Value, weight: Value | None) -> Value:
    grad, output = affine(grad, weight, None), (x - mean) * scale
    return (grad - average(grad) - output * average(grad * output)) * scale


def gradients_of_parameters(grad: Value, x: Value, mean: Value, scale: Value) -> Sequence[Value]:
    return total(grad * ((x - mean) * scale)), total(grad)
