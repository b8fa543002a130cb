"""Attention for training: with dropout, the softmax's statistics, and a gradient."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries import dropout
from uncann.acl.entries.attention import TRIANGLE, require_triangle
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, refuse_given, require_rank, require_shape
from uncann.base.dtypes import BOOL, FLOAT32, UINT8
from uncann.base.errors import UncannValueError
from uncann.engine.operands import Operand, Shape
from uncann.engine.views import permuted, split
from uncann.ops.registry import FROM_A2, alike

Array = NDArray[Any]
_TO_BNSD = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3), "TND": (0, 2, 1, 3)}
_COPIES = 8  # of each statistic, which fill a block
_FAR = 1 << 40

_MASKS = "dropMaskOptional?, paddingMaskOptional?, attenMaskOptional?"
_SAVED = "softmaxMaxOptional, softmaxSumOptional, softmaxInOptional?, unused attentionInOptional?"
_ENDS = "axes actualSeqQLenOptional, axes actualSeqKvLenOptional"
_NUMBERS = (
    "double scaleValue, double keepProb, int64 preTokens, int64 nextTokens, int64 headNum, text inputLayout, "
    "int64 innerPrecise, int64 sparseMode"
)
_FORWARD = f"query, key, value, realShiftOptional?, {_MASKS}, axes prefixOptional?"
_RESULTS = "const_out softmaxMaxOut, const_out softmaxSumOut, const_out softmaxOutOut?, const_out attentionOutOut"
_BACKWARD = f"query, keyIn, value, dy, pseShiftOptional?, {_MASKS}, {_SAVED}, axes prefixOptional?"
_GRADIENTS = "const_out dqOut, const_out dkOut, const_out dvOut, const_out dpseOut?"
_spelled = functools.partial(
    alike,
    families=FROM_A2,
    own_dtypes=(
        ("dropMaskOptional", (UINT8,)),
        ("attenMaskOptional", (BOOL, UINT8)),
        *((f"softmax{name}{end}", (FLOAT32,)) for name in ("Max", "Sum") for end in ("Out", "Optional")),
    ),
    is_assumed=True,
)


class _Head(NamedTuple):
    """One head of one sequence."""

    queries: tuple[int, int, slice]  # where they are in BNSD
    keys: tuple[int, int, slice]
    statistics: slice  # among the rows of all heads
    scores: Array  # scaled and masked
    factors: Any  # of the dropout


class _Attention:
    """The arguments that both directions have, checked."""

    def __init__(self, steps: Steps, tensors: Sequence[Any], ends: Sequence[Shape], numbers: Sequence[Any]) -> None:
        query, key, value, shift, drop, padding, mask, prefix = tensors
        self.scale, self._keep, before, after, heads, self._layout, _, mode = numbers
        refuse_given(padding)
        if self._layout not in (allowed := ["TND"] if ends else list(_TO_BNSD)[:-1]):
            raise UncannValueError(f"'inputLayout' is {self._layout!r}; allowed: {', '.join(allowed)}")
        if not 0 <= mode <= 4 or prefix:
            raise UncannValueError(f"'sparseMode' is {mode} and the prefix {prefix}; allowed: 0 to 4, with no prefix")
        dropout.require_probability("keepProb", self._keep)
        require_rank(query, len(self._layout), len(self._layout))
        if heads < 1 or ("H" in self._layout and (query.shape[-1] % heads or not query.shape[-1])):
            raise UncannValueError(f"'headNum' is {heads}; allowed: the number of heads in {query.shape}")
        self.query = self.by_heads(query, heads)
        self.key = self.by_heads(key, key_heads := key.shape[-1] // self.query.shape[3] if "H" in self._layout else 0)
        self.value = self.by_heads(value, key_heads)
        (batch, _, queries, width), (_, key_heads, keys, _) = self.query.shape, self.key.shape
        if self.query.shape[1] != heads or not key_heads or heads % key_heads:
            raise UncannValueError(f"'headNum' is {heads}; allowed: the query's heads, a multiple of the key's")
        if self.key.shape[::3] != (batch, width) or self.value.shape[:3] != self.key.shape[:3]:
            raise UncannValueError(
                f"'query', 'key' and 'value' have shapes {query.shape}, {key.shape} and {value.shape}; "
                "allowed: one batch, one width for the first two, and the same heads and length for the last two"
            )
        self.statistics = (queries, heads, _COPIES) if ends else (batch, heads, queries, _COPIES)
        self._spans = _spans(ends, queries, keys) or [(at, slice(0, queries), slice(0, keys)) for at in range(batch)]
        lengths = [(rows.stop - rows.start, columns.stop - columns.start) for _, rows, columns in self._spans]
        square = tuple(map(max, zip((0, 0), *lengths, strict=True)))

        if ends:
            refuse_given(shift)
        elif shift:
            _require_one_of(shift, (batch, heads, *square), (1, heads, *square), (batch, heads, 1, keys))
        if mask is None and mode:
            raise UncannValueError(f"'attenMaskOptional' is null; allowed: a mask, since 'sparseMode' is {mode}")
        # Query i sees the keys from i - before to i + after, counted from the first or from the last.
        bands = {0: (before, after), 2: (_FAR, 0), 3: (_FAR, 0), 4: (before, after)}
        self._band, self._ends_at_last_key = mask and bands.get(mode), mode > 2
        if mode > 1:
            require_shape(mask, (TRIANGLE, TRIANGLE))
            steps.call(require_triangle, [mask], [steps.temporary(BOOL, ())])
        elif mask:
            leading = [()] if ends else [(), (1, 1), (batch, 1), (batch, heads)]
            _require_one_of(mask, *((*each, *square) for each in leading))
        if self._keep < 1:
            if drop is None:
                raise UncannValueError(f"'dropMaskOptional' is null; allowed: a mask, since 'keepProb' is {self._keep}")
            dropout.require_bits(drop, heads * sum(rows * columns for rows, columns in lengths))
        self.inputs = [self.query, self.key, shift, drop if self._keep < 1 else None, mask if mode < 2 else None]

    def by_heads(self, operand: Operand, heads: int) -> Operand:
        """As BNSD. `heads` counts only where the shape does not show them."""
        require_rank(operand, len(self._layout), len(self._layout))
        if "H" in self._layout:
            if not heads or operand.shape[2] % heads:
                raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: a whole number of heads")
            operand = split(operand, 2, (heads, operand.shape[2] // heads))
        elif self._layout == "TND":
            operand = split(operand, 0, (1, operand.shape[0]))
        return permuted(operand, _TO_BNSD[self._layout])

    def shaped_like_result(self, operand: Operand) -> Operand:
        lined_up = self.by_heads(operand, self.query.shape[1])
        if lined_up.shape != (wanted := (*self.query.shape[:3], self.value.shape[3])):
            raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: {wanted} as {self._layout}")
        return lined_up

    def heads(self, query: Array, key: Array, shift: Any, drop: Any, mask: Any) -> Iterator[_Head]:
        """From the arrays of `inputs`."""
        first_row = first_bit = 0
        count, group = query.shape[1], query.shape[1] // key.shape[1]
        for (at, rows, columns), head in itertools.product(self._spans, range(count)):
            queries, keys = (at, head, rows), (at, head // group, columns)
            scores = _single(query[queries]) @ _single(key[keys]).T
            height, width = scores.shape
            if shift is not None:
                scores += _single(shift[at % len(shift), head])
            scores *= np.float32(self.scale)
            if mask is not None:
                own = mask[at % len(mask), head % mask.shape[1]] if mask.ndim == 4 else mask
                scores[own[:height, :width] != 0] = -np.inf
            if self._band:
                ahead = np.arange(width) - np.arange(height)[:, None] - (width - height) * self._ends_at_last_key
                scores[(-ahead > self._band[0]) | (ahead > self._band[1])] = -np.inf
            factors = 1 if drop is None else dropout.kept(drop, first_bit, scores.shape) / np.float32(self._keep or 1)
            yield _Head(queries, keys, slice(first_row, first_row + height), scores, factors)
            first_row, first_bit = first_row + height, first_bit + scores.size


def _single(array: Array) -> Array:
    return array.astype(np.float32, copy=False)


def _require_one_of(operand: Operand, *shapes: Shape) -> None:
    if operand.shape not in shapes:
        allowed = " or ".join(map(str, dict.fromkeys(shapes)))
        raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: {allowed}")


def _spans(ends: Sequence[Shape], *totals: int) -> list[tuple[int, slice, slice]]:
    """Of the sequences that lie one after another in TND."""
    for name, each, total in zip(("actualSeqQLenOptional", "actualSeqKvLenOptional"), ends, totals, strict=False):
        if len(each) != len(ends[0]) or sorted((0, *each)) != [0, *each[:-1], total] or each[-1:] != (total,):
            raise UncannValueError(f"{name!r} is {each}; allowed: the rising end of each sequence, the last {total}")
    slices = (itertools.starmap(slice, itertools.pairwise((0, *each))) for each in ends)
    return [(0, rows, columns) for rows, columns in zip(*slices, strict=True)]


def _shares(scores: Array, largest: Array, total: Array) -> Array:
    """A query that sees no key gives zeros."""
    shares: Array = np.where(total == 0, 0, np.exp(scores - largest) / total)
    return shares


@entry(
    _spelled(f"FlashAttentionScore({_FORWARD}, {_NUMBERS}, {_RESULTS})"),
    _spelled(
        f"FlashAttentionVarLenScore({_FORWARD}, {_ENDS}, {_NUMBERS}, {_RESULTS})", headers="flash_attention_score"
    ),
)
def flash_attention(steps: Steps, *given: Any) -> None:
    """`dropout(softmax((query @ key.T + realShift) * scaleValue)) @ value`, without the keys where `attenMask` is
    true."""
    call, (*statistics, _, out) = _Attention(steps, given[:8], given[8:-12], given[-12:-4]), given[-4:]
    for each in statistics:
        require_shape(each, call.statistics)

    def attend(*arrays: Any) -> None:
        *inputs, value, result, maxima, sums = arrays
        found = np.empty((2, maxima.size // _COPIES, 1), np.float32)
        for head in call.heads(*inputs):
            largest = head.scores.max(axis=1, keepdims=True, initial=np.finfo(np.float32).min)
            total = np.exp(head.scores - largest).sum(axis=1, keepdims=True)
            result[head.queries] = (_shares(head.scores, largest, total) * head.factors) @ _single(value[head.keys])
            found[:, head.statistics] = largest, total
        maxima[...], sums[...] = found.reshape(2, *maxima.shape[:-1], 1)

    steps.call_with_nulls(attend, [*call.inputs, call.value], [call.shaped_like_result(out), *statistics])


@entry(
    _spelled(f"FlashAttentionScoreGrad({_BACKWARD}, {_NUMBERS}, {_GRADIENTS})"),
    _spelled(
        f"FlashAttentionUnpaddingScoreGrad({_BACKWARD}, {_ENDS}, {_NUMBERS}, {_GRADIENTS})",
        headers="flash_attention_score_grad",
    ),
)
def flash_attention_grad(steps: Steps, *given: Any) -> None:
    """The gradients of `aclnnFlashAttentionScore`. `dpseOut` is not written."""
    call = _Attention(steps, (*given[:3], *given[4:8], given[12]), given[13:-12], given[-12:-4])
    refuse_given(given[10])
    for each in (statistics := given[8:10]):
        require_shape(each, call.statistics)
    outs = []
    for out, source, lined_up in zip(given[-4:-1], given[:3], (call.query, call.key, call.value), strict=True):
        require_shape(out, source.shape)
        outs.append(call.by_heads(out, lined_up.shape[1]))

    def differentiate(*arrays: Any) -> None:
        *inputs, value, grad, maxima, sums, of_query, of_key, of_value = arrays
        (query, key), largest, total = inputs[:2], maxima[..., 0].reshape(-1, 1), sums[..., 0].reshape(-1, 1)
        for_keys, for_values = np.zeros(key.shape, np.float32), np.zeros(value.shape, np.float32)
        for head in call.heads(*inputs):
            shares = _shares(head.scores, largest[head.statistics], total[head.statistics])
            incoming = _single(grad[head.queries])
            of_shares = incoming @ _single(value[head.keys]).T * head.factors
            of_scores = shares * (of_shares - (shares * of_shares).sum(axis=1, keepdims=True)) * np.float32(call.scale)
            of_query[head.queries] = of_scores @ _single(key[head.keys])
            for_keys[head.keys] += of_scores.T @ _single(query[head.queries])
            for_values[head.keys] += (shares * head.factors).T @ incoming
        of_key[...], of_value[...] = for_keys, for_values

    steps.call_with_nulls(
        differentiate, [*call.inputs, call.value, call.shaped_like_result(given[3]), *statistics], outs
    )
