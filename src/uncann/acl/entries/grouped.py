"""Several matrix products in one call, as for the experts of a mixture."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import Misuse
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.experts import spoil
from uncann.acl.entries.quantization import PACKED, scaled_product, store
from uncann.acl.entries.steps import Steps, refuse_given, require_choice, require_rank, require_shape
from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32, INT64
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand, Shape, from_array
from uncann.ops.registry import FROM_A2, UP_TO_FLOAT32

Array = NDArray[Any]
_List = Sequence[Operand] | None
_SHARED = (
    "list x, list weight, list biasOptional?, list scaleOptional?, list offsetOptional?, "
    "list antiquantScaleOptional?, list antiquantOffsetOptional?"
)
_spelled = functools.partial(
    Aclnn,
    dtypes=(*UP_TO_FLOAT32, INT8),
    families=FROM_A2,
    out_dtypes=(*UP_TO_FLOAT32, INT8, INT32),
    own_dtypes=(
        ("biasOptional", (*UP_TO_FLOAT32, INT32)),
        ("scaleOptional", (FLOAT32, BFLOAT16, *PACKED)),
        ("perTokenScaleOptional", (FLOAT32,)),
        ("groupListOptional", (INT64,)),
    ),
    is_assumed=True,
)


@entry(_spelled(f"GroupedMatmul({_SHARED}, axes groupListOptional?, int64 splitItem, const_out_list y)"))
def grouped_matmul(steps: Steps, *given: Any) -> None:
    """`x[i] @ weight[i] + bias[i]`. `groupList` has the ends of the groups' rows in a single `x`."""
    *lists, ends, split_item, outs = given
    groups = from_array("groupListOptional", np.array(ends, np.int64), INT64) if ends else None
    _multiply(steps, lists, None, groups, False, split_item, outs)


@entry(
    _spelled(
        f"GroupedMatmulV4({_SHARED}, list perTokenScaleOptional?, groupListOptional?, list activationInputOptional?, "
        "list activationQuantScaleOptional?, list activationQuantOffsetOptional?, int64 splitItem, int64 groupType, "
        "int64 groupListType, int64 actType, out_list out, out_list activationFeatureOutOptional?, "
        "out_list dynQuantScaleOutOptional?)"
    )
)
def grouped_matmul_v4(steps: Steps, *given: Any) -> None:
    """`aclnnGroupedMatmul`, where `groupList` is a tensor of ends or of counts, and each row may have a scale."""
    by_row, groups, *for_activation, split_item, axis, has_counts, activation, outs = given[7:-2]
    refuse_given(*(each for listed in (*for_activation, *given[-2:]) for each in listed or ()))
    require_choice("groupType", axis, (-1, 0))
    require_choice("groupListType", has_counts, (0, 1))
    require_choice("actType", activation, (0,))
    _multiply(steps, given[:7], by_row, groups if axis == 0 else None, has_counts, split_item, outs)


def _for_each_group(listed: _List, count: int, rank: int) -> Sequence[Operand | None]:
    """A single tensor may have the groups on a first axis."""
    if not listed:
        return [None] * count
    if len(listed) == 1 and len((whole := listed[0]).shape) == rank + 1:
        one = whole._replace(shape=whole.shape[1:], strides=whole.strides[1:])
        listed = [one._replace(address=whole.address + at * whole.strides[0]) for at in range(whole.shape[0])]
    if count and len(listed) != count:
        raise UncannValueError(f"{listed[0].name!r} and its list give {len(listed)} groups; allowed: {count}")
    return listed


def _check_dtypes(x: Operand, out: Operand, weight: Operand, bias: Any, scale: Any, *antiquant: Any) -> None:
    if x.dtype is INT8:
        fits = weight.dtype is INT8 and not any(antiquant) and (scale or out.dtype is INT32)
        fits = fits and (not bias or bias.dtype is INT32) and out.dtype is not FLOAT32
    else:
        fits = out.dtype is x.dtype and not scale and weight.dtype is (INT8 if antiquant[0] else x.dtype)
        fits = fits and (not bias or bias.dtype is (FLOAT16 if x.dtype is FLOAT16 else FLOAT32))
        fits = fits and (antiquant[0] or not antiquant[1])
    if not fits:
        seen = ", ".join(f"{each.name!r} is {each.dtype}" for each in (x, weight, bias, scale, *antiquant, out) if each)
        raise UncannTypeError(
            f"{seen}; allowed: one float dtype, where the bias of bfloat16 is float32; "
            "that with int8 weights and their antiquantScale; or int8 factors with a scale and an int32 bias"
        )


def _multiply(
    steps: Steps, lists: Sequence[_List], by_row: _List, groups: Any, has_counts: bool, split_item: int, outs: Any
) -> None:
    xs, weights, biases, scales, offsets, *antiquant = lists
    refuse_given(*offsets or ())
    require_choice("splitItem", split_item, range(4))
    if not xs or not (count := len(matrices := _for_each_group(weights, 0, 2))):
        raise UncannValueError("'x' or 'weight' is empty; allowed: one tensor or more")
    terms = list(
        zip(matrices, *(_for_each_group(each, count, 1) for each in (biases, scales, *antiquant)), strict=True)
    )
    for name, listed, allowed in (("x", xs, {1, count}), ("y", outs, {1 if split_item > 1 else count})):
        if len(listed) not in allowed:
            raise UncannValueError(f"{name!r} has {len(listed)} tensors; allowed: {' or '.join(map(str, allowed))}")
    is_cut = len(xs) == 1 and (count > 1 or groups is not None)
    if is_cut and groups is None:
        raise UncannValueError("'groupListOptional' is null, or 'groupType' is -1; allowed: the groups of the one 'x'")
    if is_cut:
        require_shape(groups, (count,))
    if by_row:
        if len(xs) > 1 or len(by_row) > 1 or xs[0].dtype is not INT8:
            raise UncannValueError("'perTokenScaleOptional' is given; allowed only as one tensor, for one 'x' of int8")
        require_shape(by_row[0], xs[0].shape[:1])
    for at, (weight, *vectors) in enumerate(terms):
        x, out = xs[at % len(xs)], outs[at % len(outs)]
        require_rank(x, 2, 2 if is_cut or split_item > 1 else 6)
        require_shape(weight, (x.shape[-1], *out.shape[-1:]))
        _check_dtypes(x, out, weight, *vectors)
        for each in filter(None, vectors):
            require_shape(each, weight.shape[1:])
        rows: Shape = x.shape[:-1] if len(outs) == len(xs) else out.shape[:1]
        require_shape(
            out, (sum(each.shape[0] for each in xs), weight.shape[1]) if split_item > 1 else (*rows, weight.shape[1])
        )

    def multiply(limits: Any, row_scales: Any, *arrays: Any) -> None:
        inputs, others, results = arrays[: len(xs)], arrays[len(xs) : -len(outs)], arrays[-len(outs) :]
        counts = np.array([len(each) for each in inputs]) if limits is None else limits
        counts = counts if has_counts or limits is None else np.diff(limits, prepend=0)
        fits = not is_cut or (counts.min() >= 0 and counts.sum() <= len(inputs[0]))
        if not fits or (len(results) > 1 and counts.tolist() != list(map(len, results))):
            message = f"'groupListOptional' gives groups of {counts.tolist()} rows, which 'x' and 'y' do not have"
            raise Misuse(Rule.OUT_OF_BOUNDS, message)
        for at, (start, stop) in enumerate(itertools.pairwise([0, *counts.cumsum()])):
            x, out = (each[0][start:stop] if len(each) == 1 else each[at] for each in (inputs, results))
            store(out, _product(x, None if row_scales is None else row_scales[start:stop], *others[at * 5 :][:5]))
        if len(results) == 1:
            spoil(results[0][counts.sum() :])

    reads = [groups if is_cut else None, by_row[0] if by_row else None, *xs, *itertools.chain(*terms)]
    steps.call_with_nulls(multiply, reads, outs)


def _product(x: Array, by_row: Any, weight: Array, bias: Any, scale: Any, factor: Any, offset: Any) -> Array:
    if x.dtype == np.int8:
        return scaled_product(x, weight, bias, scale, by_row)
    wide = weight.astype(np.float32, copy=False)
    if factor is not None:
        wide = (wide if offset is None else wide + offset.astype(np.float32)) * factor.astype(np.float32)
    product: Array = x.astype(np.float32, copy=False) @ wide
    return product if bias is None else product + bias.astype(np.float32)
