"""A mixture of experts: choosing them, sorting the tokens by them, and gathering the results."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries import quantization
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.indexing import in_range
from uncann.acl.entries.steps import Steps, refuse_given, require_choice, require_rank, require_shape
from uncann.base.dtypes import BOOL, FLOAT32, INT8, INT32, INT64
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.operands import Operand, Shape
from uncann.ops.registry import FROM_A2, UP_TO_FLOAT32, alike

Array = NDArray[Any]
_Optional = Operand | None
_spelled = functools.partial(alike, families=FROM_A2, is_assumed=True)


def _int32(*names: str) -> Any:
    return tuple((name, (INT32,)) for name in names)


def spoil(array: Array) -> None:
    """For elements that have no defined value. Programs compute on with them, so they count as written."""
    array[...] = np.iinfo(array.dtype).max if array.dtype.kind == "i" else np.nan


@entry(
    _spelled(
        "MoeGatingTopKSoftmax(x, finishedOptional?, int64 k, const_out yOut, const_out expertIdxOut, "
        "const_out rowIdxOut)",
        own_dtypes=(("finishedOptional", (BOOL,)), *_int32("expertIdxOut", "rowIdxOut")),
    )
)
def gating_top_k_softmax(steps: Steps, x: Operand, finished: _Optional, k: int, *outs: Operand) -> None:
    """`torch.topk(softmax(x), k)`, and each result's number by columns. A finished row gets the number of experts."""
    require_rank(x, 2, 3)
    *rows, experts = x.shape
    require_choice("k", k, range(1, min(experts, 1024) + 1))
    for each in outs:
        require_shape(each, (*rows, k))
    if finished:
        require_shape(finished, tuple(rows))

    def choose(shares: Array, is_finished: Array | None, values: Array, chosen: Array, numbers: Array) -> None:
        best = np.argsort(-shares, axis=-1, kind="stable")[..., :k]
        values[...] = np.take_along_axis(shares, best, axis=-1)
        chosen[...] = best if is_finished is None else np.where(is_finished[..., None], experts, best)
        numbers[...] = np.arange(best.size).reshape(k, -1).T.reshape(best.shape)

    steps.compute(lambda value: value, [x], [wide := steps.temporary(FLOAT32, x.shape)])
    steps.call_with_nulls(choose, [steps.apply("softmax", wide, -1), finished], outs)


@entry(
    _spelled(
        "MoeInitRoutingV3(x, expertIdx, scaleOptional?, offsetOptional?, int64 activeNum, int64 expertCapacity, "
        "int64 expertNum, int64 dropPadMode, int64 expertTokensNumType, bool expertTokensNumFlag, int64 quantMode, "
        "axes activeExpertRangeOptional?, int64 rowIdxType, const_out expandedXOut, const_out expandedRowIdxOut, "
        "const_out expertTokensCountOrCumsumOut, const_out expandedScaleOut)",
        dtypes=(*UP_TO_FLOAT32, INT8),
        mixed_dtypes=True,
        own_dtypes=(
            *_int32("expertIdx", "expandedRowIdxOut"),
            *((name, (FLOAT32,)) for name in ("scaleOptional", "offsetOptional", "expandedScaleOut")),
            ("expertTokensCountOrCumsumOut", (INT64,)),
        ),
    )
)
def init_routing(steps: Steps, x: Operand, chosen: Operand, scale: _Optional, offset: _Optional, *rest: Any) -> None:
    """A row of `x` for each of its experts, sorted by expert, with the rows' places and each expert's count."""
    most, _, experts, pads, counting, gives_counts, mode, active, index_type, *outs = rest
    refuse_given(offset)
    require_choice("dropPadMode", pads, (0,))
    require_choice("quantMode", mode, (-1,) if x.dtype is INT8 else (-1, 1))
    require_choice("expertTokensNumType", counting, range(3))
    require_choice("rowIdxType", index_type, range(2))
    require_choice("expertNum", experts, range(1, 10241))
    if len(active := active or (0, experts)) != 2 or not 0 <= active[0] < active[1] <= experts:
        raise UncannValueError(f"'activeExpertRangeOptional' is {active}; allowed: a start and an end up to {experts}")
    require_rank(x, 2, 2)
    (tokens, width), (first, stop) = x.shape, active
    require_shape(chosen, (tokens, chosen.shape[-1] if chosen.shape else 1))
    room = min(most, chosen.size) if most > 0 else chosen.size
    shapes = (room, width), (chosen.size,), (experts, 2) if counting == 2 else (stop - first,), (room,)
    for each, shape in zip(outs, shapes, strict=True):
        require_shape(each, shape)
    if outs[0].dtype is not (wanted := INT8 if mode == 1 else x.dtype):
        raise UncannTypeError(f"'expandedXOut' is {outs[0].dtype}; allowed: {wanted}")
    if scale:
        require_shape(scale, (1 if scale.shape[:1] == (1,) else stop - first, width) if mode == 1 else (tokens,))

    def route(values: Array, indices: Array, factors: Any, *results: Array) -> None:
        for each in results:
            spoil(each)
        (expanded, places, counts, scales), flat = results, in_range("expertIdx", indices, experts + 1).ravel()
        every = np.argsort(np.where(flat < first, experts + 1, flat), kind="stable")
        order = every[: np.count_nonzero((first <= flat) & (flat < stop))]
        if index_type:
            places[...] = every
        else:
            places[...], places[order] = -1, np.arange(len(order))
        if gives_counts:
            _count(np.bincount(flat[order] - first, minlength=stop - first), first, counting, counts)
        order = order[:room]
        rows = values[sources := order // indices.shape[1]]
        if mode == 1:
            by_expert = 1 if factors is None else factors[(flat[order] - first) % len(factors)]
            rows, scales[: len(order)] = quantization.quantized(rows.astype(np.float32) * by_expert)
        elif factors is not None:
            scales[: len(order)] = factors[sources]
        expanded[: len(order)] = rows

    steps.call_with_nulls(route, [x, chosen, scale], outs)


@entry(
    _spelled(
        "MoeInitRoutingV2(x, expertIdx, int64 activeNum, int64 expertCapacity, int64 expertNum, int64 dropPadMode, "
        "int64 expertTokensCountOrCumsumFlag, bool expertTokensBeforeCapacityFlag, const_out expandedXOut, "
        "const_out expandedRowIdxOut, const_out expertTokensCountOrCumsumOut, "
        "const_out expertTokensBeforeCapacityOut?)",
        own_dtypes=(
            *_int32("expertIdx", "expandedRowIdxOut", "expertTokensBeforeCapacityOut"),
            ("expertTokensCountOrCumsumOut", (INT32, INT64)),
        ),
    )
)
def init_routing_v2(steps: Steps, x: Operand, chosen: Operand, *rest: Any) -> None:
    """`aclnnMoeInitRoutingV3` for all experts, without scales. The flag is 1 for running sums and 2 for counts."""
    *numbers, counting, _, expanded, places, counts, _ = rest
    require_choice("expertTokensCountOrCumsumFlag", counting, range(3))
    outs = expanded, places, counts, steps.temporary(FLOAT32, expanded.shape[:1])
    init_routing(steps, x, chosen, None, None, *numbers, max(counting - 1, 0), counting > 0, -1, None, 0, *outs)


def _count(counts: Array, first: int, counting: int, out: Array) -> None:
    if counting < 2:
        out[...] = counts if counting else counts.cumsum()
    else:
        used = np.flatnonzero(counts)
        out[: len(used) + 1] = 0
        out[: len(used)] = np.stack([used + first, counts[used]], axis=1)


def _weighted_sum(terms: Array, weights: Array | None) -> Array:
    """Over the axis of each token's experts."""
    total: Array = (terms if weights is None else terms * weights.astype(np.float32)[..., None]).sum(axis=1)
    return total


@entry(
    _spelled(
        "MoeFinalizeRoutingV2(expandedX, expandedRowIdx, x1Optional?, x2Optional?, biasOptional?, scalesOptional?, "
        "expertIdxOptional?, int64 dropPadMode, const_out out)",
        own_dtypes=(*_int32("expandedRowIdx", "expertIdxOptional"), ("scalesOptional", UP_TO_FLOAT32)),
    )
)
def finalize_routing(steps: Steps, expanded: Operand, places: Operand, *rest: Any) -> None:
    """`x1 + x2`, and for each of a token's experts `scales * (its row + its bias)`. A place of -1 is a row of zeros."""
    *skips, bias, scales, chosen, mode, out = rest
    require_choice("dropPadMode", mode, range(4))
    require_rank(expanded, 2 + mode % 2, 2 + mode % 2)
    require_rank(places, 1, 1)
    if scales:
        require_rank(scales, 2, 2)
    shape: Shape = scales.shape if scales else (places.size, 1)
    require_shape(places, (shape[0] * shape[1],))
    for each in filter(None, (*skips, out)):
        require_shape(each, (shape[0], expanded.shape[-1]))
    if bias:
        if chosen is None:
            raise UncannValueError("'expertIdxOptional' is null; allowed: a tensor, since there is a bias")
        require_shape(chosen, shape)
        require_shape(bias, (*bias.shape[:1], expanded.shape[-1]))

    def gather(rows: Array, indices: Array, biases: Any, experts: Any, weights: Any, *others: Any) -> None:
        rows = rows.reshape(-1, rows.shape[-1])
        indices = in_range(places.name, indices, len(rows), -1)
        indices = indices.reshape(shape) if mode > 1 else indices.reshape(shape[::-1]).T
        terms = np.where(indices[..., None] < 0, 0, rows[indices].astype(np.float32))
        if biases is not None:
            terms += biases[in_range(chosen.name, experts, len(biases))].astype(np.float32)
        added = (each.astype(np.float32) for each in others[:-1] if each is not None)
        others[-1][...] = sum(added, _weighted_sum(terms, weights))

    steps.call_with_nulls(gather, [expanded, places, bias, bias and chosen, scales, *skips], [out])


@entry(
    _spelled(
        "MoeTokenPermute(tokens, indices, int64 numOutTokens, bool paddedMode, const_out permuteTokensOut, "
        "const_out sortedIndicesOut)",
        own_dtypes=(("indices", (INT32, INT64)), *_int32("sortedIndicesOut")),
    )
)
def token_permute(steps: Steps, tokens: Operand, chosen: Operand, most: int, pads: bool, *outs: Operand) -> None:
    """A row of `tokens` for each of its experts, sorted by expert, and the place of each."""
    require_choice("paddedMode", pads, (False,))
    require_rank(tokens, 2, 2)
    require_shape(chosen, (tokens.shape[0], *chosen.shape[1:2]))
    require_shape(outs[0], (len(range(chosen.size)[: most or None]), tokens.shape[1]))
    require_shape(outs[1], (chosen.size,))

    def permute(rows: Array, indices: Array, permuted: Array, places: Array) -> None:
        order = np.argsort(indices.ravel(), kind="stable")
        permuted[...], places[order] = rows[order[: len(permuted)] // indices[0].size], np.arange(len(order))

    steps.call(permute, [tokens, chosen], outs)


@entry(
    _spelled(
        "MoeTokenUnpermute(permutedTokens, sortedIndices, probsOptional?, bool paddedMode, axes restoreShapeOptional?)",
        own_dtypes=(*_int32("sortedIndices"), ("probsOptional", UP_TO_FLOAT32)),
    )
)
def token_unpermute(
    steps: Steps, tokens: Operand, places: Operand, shares: _Optional, pads: bool, _: object, out: Operand
) -> None:
    """The sum of each token's rows, weighted by `probs`. A row that `aclnnMoeTokenPermute` has cut off is zeros."""
    require_choice("paddedMode", pads, (False,))
    for each in filter(None, (tokens, shares)):
        require_rank(each, 2, 2)
    shape = shares.shape if shares else (places.size, 1)
    require_shape(places, (shape[0] * shape[1],))
    require_shape(out, (shape[0], tokens.shape[1]))

    def gather(rows: Array, indices: Array, weights: Array | None, result: Array) -> None:
        indices = in_range(places.name, indices, max(places.size, len(rows))).reshape(shape)
        terms = np.zeros((*shape, rows.shape[1]), np.float32)
        terms[indices < len(rows)] = rows[indices[indices < len(rows)]]
        result[...] = _weighted_sum(terms, weights)

    steps.call_with_nulls(gather, [tokens, places, shares], [out])
