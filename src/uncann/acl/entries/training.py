"""The usual losses, and the gradients and the norm that training needs."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.indexing import in_range
from uncann.acl.entries.normalization import gradient_of_input, gradients_of_parameters
from uncann.acl.entries.reductions import lined_up, norm
from uncann.acl.entries.steps import Steps, require_choice, require_rank, require_shape
from uncann.base.dtypes import FLOAT32, INT32, INT64, UINT8, DType
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.frames import axes_named
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand, from_number
from uncann.engine.views import split
from uncann.ir.reductions import average, total
from uncann.ir.values import cast
from uncann.ops.registry import NOT_310B, UP_TO_FLOAT32

Array = NDArray[Any]
_NONE, _MEAN, _SUM = _REDUCTIONS = range(3)
_spelled = functools.partial(Aclnn, dtypes=UP_TO_FLOAT32, families=NOT_310B, is_assumed=True)
_by_class = functools.partial(_spelled, mixed_dtypes=False, own_dtypes=(("target", (INT32, INT64, UINT8)),))


@entry(_spelled("MseLoss(self, target, int64 reduction)"))
def mse_loss(steps: Steps, self: Operand, target: Operand, reduction: int, out: Operand) -> None:
    """`torch.nn.functional.mse_loss(self, target)`. `reduction` is 0 for none, 1 for the mean and 2 for the sum."""
    require_choice("reduction", reduction, _REDUCTIONS)
    shape = broadcast_shape([self, target])
    if reduction == _NONE:
        require_shape(out, shape)
        steps.compute(lambda a, b: (a - b) * (a - b), [self, target], [out])
    else:
        axes, fold = axes_named(shape, None), average if reduction == _MEAN else total
        steps.compute(lambda a, b: fold((a - b) * (a - b)), [self, target], [lined_up(out, shape, axes, False)], axes)


@entry(_spelled("MseLossBackward(gradOutput, self, target, int64 reduction)"))
def mse_loss_backward(steps: Steps, grad: Operand, self: Operand, target: Operand, mode: int, out: Operand) -> None:
    """The gradient of `aclnnMseLoss`."""
    require_choice("reduction", mode, _REDUCTIONS)
    require_shape(out, broadcast_shape([grad, self, target]))
    factor = from_number("the factor", 2 / max(self.size if mode == _MEAN else 1, 1))
    steps.compute(lambda g, a, b, by: (a - b) * cast(by, FLOAT32) * g, [grad, self, target, factor], [out])


@entry(_spelled("LinalgVectorNorm(self, scalar ord, axes dims?, bool keepDims, dtype dtype)"))
def vector_norm(steps: Steps, self: Operand, order: Operand, dims: Any, keep: bool, dtype: DType, out: Operand) -> None:
    """`torch.linalg.vector_norm(self, ord, dims, keepDims, dtype=dtype)`."""
    if out.dtype is not dtype or dtype not in (self.dtype, FLOAT32):
        raise UncannValueError(f"'dtype' is {dtype} and 'out' {out.dtype}; allowed: both {self.dtype}, or both float32")
    if dtype is not self.dtype:
        steps.copy(self, self := steps.temporary(dtype, self.shape))
    norm(steps, self, order, dims, keep, out)


@entry(
    _spelled(
        "GroupNormBackward(gradOut, input, mean, rstd, gamma?, int64 N, int64 C, int64 HxW, int64 group, "
        "bools outputMask, out gradInput?, out gradGammaOut?, out gradBetaOut?)"
    )
)
def group_norm_backward(steps: Steps, grad: Operand, x: Operand, mean: Operand, rstd: Operand, *rest: Any) -> None:
    """The gradients of `aclnnGroupNorm` that `outputMask` asks for."""
    gamma, batch, channels, area, groups, mask, *outs = rest
    if (*x.shape[:2], math.prod(x.shape[2:])) != (batch, channels, area) or groups < 1 or channels % groups:
        raise UncannValueError(f"'N', 'C', 'HxW' and 'group' are {tuple(rest[1:5])}; 'input' has shape {x.shape}")
    if len(mask) != len(outs) or any(is_wanted and out is None for is_wanted, out in zip(mask, outs, strict=True)):
        raise UncannValueError(f"'outputMask' is {mask}; allowed: three flags, which ask for no output that is null")
    dx, *sums = (out if is_wanted else None for is_wanted, out in zip(mask, outs, strict=True))
    for shape, operands in ((x.shape, (grad, dx)), ((batch, groups), (mean, rstd)), ((channels,), (gamma, *sums))):
        for each in filter(None, operands):
            require_shape(each, shape)
    # The axes are the batch, the groups, the channels of one, and those of the image.
    parts, ones = (groups, channels // groups), (1,) * len(x.shape[2:])
    inputs = [
        *(split(each, 1, parts) for each in (grad, x)),
        *(split(each, 1, (groups, 1, *ones)) for each in (mean, rstd)),
    ]
    gamma, *sums = (each and split(each, 0, (1, *parts, *ones)) for each in (gamma, *sums))
    image = tuple(range(-len(ones), 0))
    if dx:
        steps.compute(gradient_of_input, [*inputs, gamma], [split(dx, 1, parts)], (-len(ones) - 1, *image))
    if any(sums):
        steps.compute(gradients_of_parameters, inputs, sums, (-len(ones) - 3, *image))


def _check_classes(self: Operand, target: Operand, weight: Operand, reduction: int, loss: Operand) -> None:
    require_choice("reduction", reduction, _REDUCTIONS)
    require_rank(self, 1, 2)
    require_shape(weight, self.shape[-1:])
    for each, shape in ((target, self.shape[:-1]), (loss, self.shape[:-1] if reduction == _NONE else ())):
        require_shape(each, shape or (each.shape[:1] and (1,)))


def _chosen(targets: Array, weights: Array, ignored: int) -> tuple[Array, Array, Array]:
    """The rows that count, with their classes and weights."""
    targets = targets.reshape(-1).astype(np.int64)
    classes = in_range("target", targets[rows := np.flatnonzero(targets != ignored)], len(weights))
    return rows, classes, weights[classes].astype(np.float64)


@entry(
    _by_class(
        "NLLLoss(self, target, weight, int64 reduction, int64 ignoreIndex, out, out totalWeightOut)", headers="nll_loss"
    )
)
def nll_loss(steps: Steps, self: Operand, target: Operand, weight: Operand, *rest: Any) -> None:
    """`torch.nn.functional.nll_loss(self, target, weight)`, and the sum of the weights that it used."""
    reduction, ignored, out, whole = rest
    _check_classes(self, target, weight, reduction, out)
    require_shape(whole, whole.shape[:1] and (1,))

    def score(values: Array, targets: Array, weights: Array, result: Array, used: Array) -> None:
        rows, classes, weights = _chosen(targets, weights, ignored)
        losses = np.zeros(targets.size)
        losses[rows] = -np.atleast_2d(values)[rows, classes].astype(np.float64) * weights
        used[...] = weights.sum()
        divisor = weights.sum() if reduction == _MEAN else 1
        result[...] = losses.reshape(result.shape) if reduction == _NONE else losses.sum() / divisor

    steps.call(score, [self, target, weight], [out, whole])


@entry(
    _by_class(
        "NLLLossBackward(gradOutput, self, target, weight, int64 reduction, int64 ignoreIndex, totalWeight)",
        headers="nll_loss_backward",
    )
)
def nll_loss_backward(steps: Steps, grad: Operand, self: Operand, target: Operand, weight: Operand, *rest: Any) -> None:
    """The gradient of `aclnnNLLLoss`."""
    reduction, ignored, whole, out = rest
    _check_classes(self, target, weight, reduction, grad)
    require_shape(whole, whole.shape[:1] and (1,))
    require_shape(out, self.shape)

    def spread(incoming: Array, targets: Array, weights: Array, used: Array, result: Array) -> None:
        rows, classes, weights = _chosen(targets, weights, ignored)
        incoming = np.broadcast_to(incoming.astype(np.float64), targets.size)[rows]
        result[...] = 0
        np.atleast_2d(result)[rows, classes] = (
            -incoming * weights / (used.astype(np.float64) if reduction == _MEAN else 1)
        )

    steps.call(spread, [grad, target, weight, whole], [out])


@entry(
    _spelled(
        "EmbeddingDenseBackward(grad, indices, int64 numWeights, int64 paddingIdx, bool scaleGradByFreq, "
        "const_out out)",
        mixed_dtypes=False,
        own_dtypes=(("indices", (INT32, INT64)),),
    )
)
def embedding_backward(steps: Steps, grad: Operand, indices: Operand, *rest: Any) -> None:
    """The gradient of `aclnnEmbedding`, which is 0 for the row `paddingIdx`."""
    count, padding, is_mean, out = rest
    require_rank(grad, 1)
    if grad.size != indices.size * grad.shape[-1]:
        raise UncannValueError(f"'grad' has shape {grad.shape}; allowed: a row for each of {indices.size} indices")
    require_shape(out, (count, grad.shape[-1]))

    def add_up(incoming: Array, chosen: Array, result: Array) -> None:
        used, places, times = np.unique(in_range("indices", chosen, count).ravel(), False, True, True)
        sums = np.zeros((len(used), result.shape[1]), np.float32)
        np.add.at(sums, places, incoming.reshape(-1, result.shape[1]).astype(np.float32))
        sums[used == padding] = 0
        result[...] = 0
        result[used] = sums / times[:, None] if is_mean else sums

    steps.call(add_up, [grad, indices], [out])
