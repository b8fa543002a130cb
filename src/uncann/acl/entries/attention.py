"""Attention, and the rotary embedding of its queries and keys."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import Misuse
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, refuse_given, require_shape
from uncann.base.dtypes import ALL, BFLOAT16, BOOL, FLOAT16, FLOAT32, INT8, INT64, UINT8
from uncann.base.errors import UncannValueError
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand, Shape, from_array, from_number
from uncann.engine.passes.factors import Formula
from uncann.engine.passes.matmul import Matmul
from uncann.engine.views import narrowed, permuted, split
from uncann.ir import functions as f
from uncann.ir.reductions import Combiner, reduce, total
from uncann.ir.values import Value, cast, constant, select
from uncann.ops.halves import rotated
from uncann.ops.registry import FROM_A2, alike

_LAYOUTS = ("BSH", "BSND", "BNSD", "BNSD_BSND")
_NOT_MODELLED = (
    *("deqScale1", "quantScale1", "deqScale2", "quantScale2", "quantOffset2", "antiquantScale", "antiquantOffset"),
    *("blockTable", "queryPaddingSize", "kvPaddingSize", "keyAntiquantScale", "keyAntiquantOffset"),
    *("valueAntiquantScale", "valueAntiquantOffset", "keySharedPrefix", "valueSharedPrefix"),
)
TRIANGLE = 2048  # the side of the mask that stands for any causal or banded one
_MOST_SCORES = 1 << 22  # that the workspace holds at a time
_FAR = 1 << 40


@entry(alike("RotaryPositionEmbedding(x, cos, sin, int64 mode, const_out yOut)", families=FROM_A2))
def rotary_position_embedding(steps: Steps, x: Operand, cos: Operand, sin: Operand, mode: int, out: Operand) -> None:
    """`x * cos + rotated(x) * sin`. The pairs are in the halves (mode 0), neighbours (1), in the quarters of each half
    (2), or neighbours that go to the halves (3)."""
    pair = _pairing(x, cos, sin, mode, out)
    inputs = [*pair(x, mode in (1, 3)), *pair(cos, mode == 1), *pair(sin, mode == 1)]
    steps.compute(rotated, inputs, pair(out, mode == 1))


# Without this one, torch_npu would drop `rotate` in silence.
@entry(alike("RotaryPositionEmbeddingV2(x, cos, sin, int64 mode, rotate?)", families=FROM_A2, is_assumed=True))
def rotary_v2(steps: Steps, x: Operand, cos: Operand, sin: Operand, mode: int, rotate: Operand, out: Operand) -> None:
    """`aclnnRotaryPositionEmbedding`. `rotate` must be null."""
    refuse_given(rotate)
    rotary_position_embedding(steps, x, cos, sin, mode, out)


@entry(
    alike(
        "RotaryPositionEmbeddingGrad(dy, cos, sin, xOptional?, int64 mode, const_out dxOut, const_out dcosOut?, "
        "const_out dsinOut?)",
        families=FROM_A2,
        is_assumed=True,
    )
)
def rotary_grad(steps: Steps, grad: Operand, cos: Operand, sin: Operand, x: Operand | None, *rest: Any) -> None:
    """The gradients of `aclnnRotaryPositionEmbedding`. Those of `cos` and `sin` are written only if `x` is given."""
    mode, dx, *sums = rest
    pair = _pairing(grad, cos, sin, mode, dx)
    incoming, factors = pair(grad, mode == 1), [*pair(cos, mode == 1), *pair(sin, mode == 1)]
    steps.compute(
        lambda g, h, c, d, s, t: (g * c + h * t, h * d - g * s), [*incoming, *factors], pair(dx, mode in (1, 3))
    )
    if x is None or not all(sums):
        return
    require_shape(x, grad.shape)
    for each in sums:
        require_shape(each, cos.shape)
    shape, kept = incoming[0].shape, factors[0].shape
    axes = tuple(axis for axis in range(-len(shape), 0) if -axis > len(kept) or kept[axis] != shape[axis])
    outs = [
        split(half, 0, (*(1,) * (len(shape) - len(kept)), kept[0])) for each in sums for half in pair(each, mode == 1)
    ]
    steps.compute(
        lambda g, h, a, b: [total(term) if axes else term for term in (g * a, h * b, -g * b, h * a)],
        [*incoming, *pair(x, mode in (1, 3))],
        outs,
        axes or None,
    )


def _pairing(x: Operand, cos: Operand, sin: Operand, mode: int, out: Operand) -> Callable[..., list[Operand]]:
    """After the checks, what gives the first and the second of an operand's pairs."""
    if not 0 <= mode <= 3:
        raise UncannValueError(f"'mode' is {mode}; allowed: 0 to 3")
    if not x.shape or x.shape[-1] % (parts := 4 if mode == 2 else 2):
        raise UncannValueError(
            f"'x' has shape {x.shape}; allowed: a last length that is a multiple of {2 + 2 * (mode == 2)}"
        )
    if cos.shape[-1:] != x.shape[-1:] or broadcast_shape([x, cos]) != x.shape:
        raise UncannValueError(f"'cos' has shape {cos.shape}; allowed: {x.shape}, with 1 for any length but the last")
    require_shape(sin, cos.shape)
    require_shape(out, x.shape)

    def pair(operand: Operand, are_neighbours: bool) -> list[Operand]:
        lengths = (1, x.shape[-1] // 2, 2) if are_neighbours else (parts // 2, 2, x.shape[-1] // parts)
        both = split(operand, -1, lengths)
        both = permuted(both, (*range(-len(both.shape), -2), -1, -2)) if are_neighbours else both
        return [narrowed(both, -2, at, 1) for at in (0, 1)]

    return pair


class _Band(NamedTuple):
    """Query i sees the keys from i - before to i + after."""

    before: int
    after: int
    ends_at_last_key: bool  # the last query is opposite the last key, and not the first opposite the first


class _Part(NamedTuple):
    """Each has the axes: batch, key heads, the query heads of one, sequence, and the last."""

    query: Operand
    out: Operand
    lse: Operand | None
    shift: Operand | None
    mask: Operand | None

    def narrowed(self, axis: int, start: int, length: int) -> "_Part":
        cut: list[Any] = [
            each if each is None or each.shape[axis] < self.query.shape[axis] else narrowed(each, axis, start, length)
            for each in self
        ]
        return _Part(*cut)


def _by_heads(operand: Operand, layout: str, heads: int, key_heads: int) -> Operand:
    given = operand.shape
    if layout == "BSH" and len(given) == 3 and given[2] % heads == 0:
        operand = split(operand, 2, (heads, given[2] // heads))
    if len(given) != len(layout) or len(operand.shape) != 4 or operand.shape[1 if layout == "BNSD" else 2] != heads:
        raise UncannValueError(f"{operand.name!r} has shape {given}; allowed: {layout} with {heads} heads")
    return split(operand if layout == "BNSD" else permuted(operand, (0, 2, 1, 3)), 1, (key_heads, heads // key_heads))


def _lengths(name: str, given: Sequence[int] | None, whole: Sequence[int]) -> Sequence[int]:
    if not given:
        return whole
    lengths = list(given) * len(whole) if len(given) == 1 else list(given[: len(whole)])
    if len(lengths) < len(whole) or not all(0 <= each <= most for each, most in zip(lengths, whole, strict=True)):
        raise UncannValueError(f"{name!r} is {given}; allowed: one length, or one for each batch, from 0 to {whole}")
    return lengths


def _over_scores(operand: Operand, shape: Shape, scores: Shape, allowed: str) -> Operand:
    """It has `shape` but for axes of length 1, and may be padded to more queries and keys than there are."""
    batch, key_heads, group, queries, keys = scores
    if len(shape) != 4 or shape[0] not in (1, batch) or shape[2] < queries or shape[3] < keys:
        raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: {allowed}")
    steps = iter(step for n, step in zip(operand.shape, operand.strides, strict=True) if n != 1)
    whole = operand._replace(
        shape=(*shape[:2], queries, keys), strides=tuple(0 if n == 1 else next(steps) for n in shape)
    )
    return split(whole, 1, (1, 1) if shape[1] == 1 else (key_heads, group))


def require_triangle(mask: NDArray[Any], _: NDArray[Any]) -> None:
    if not np.array_equal(mask.reshape(TRIANGLE, TRIANGLE) == 0, np.tri(TRIANGLE, dtype=bool)):
        raise Misuse(
            Rule.UNSUPPORTED, "for this 'sparseMode', 'attenMask' must be true above its diagonal, and only there"
        )


def _masking(
    steps: Steps, mask: Operand | None, scores: Shape, mode: int, before: int, after: int
) -> tuple[Operand | None, _Band | None]:
    batch, _, _, queries, keys = scores
    if not 0 <= mode <= 4:
        raise UncannValueError(f"'sparseMode' is {mode}; allowed: 0 to 4")
    if mask is None:
        if mode and queries > 1:
            raise UncannValueError(f"'attenMask' is null; allowed: a mask, since 'sparseMode' is {mode}")
        return None, None
    if mode < 2 or queries == 1:  # for one query, the mode and the numbers of tokens do not count
        given, allowed = mask.shape, f"({batch} or 1, 1, {queries}, {keys}), or that with fewer axes"
        two = (*given[:1], 1, 1, *given[1:]) if queries == 1 else (1, 1, *given)
        shape = {2: two, 3: (*given[:1], 1, *given[1:])}.get(len(given), given)
        band = _Band(before, after, False) if mode == 0 and queries > 1 else None
        return _over_scores(mask, shape if shape[1:2] == (1,) else (), scores, allowed), band
    require_shape(mask, (1, 1, TRIANGLE, TRIANGLE)[-max(len(mask.shape), 2) :])
    steps.call(require_triangle, [mask], [steps.temporary(BOOL, ())])  # a step that writes nothing is dropped
    return None, _Band(before, after, True) if mode == 4 else _Band(_FAR, 0, mode == 3)


@entry(
    Aclnn(
        "FusedInferAttentionScoreV2(query, list key, list value, pseShift?, attenMask?, axes actualSeqLengths?, "
        f"axes actualSeqLengthsKv?, {'?, '.join(_NOT_MODELLED)}?, axes actualSharedPrefixLen?, int64 numHeads, "
        "double scaleValue, int64 preTokens, int64 nextTokens, text inputLayout, int64 numKeyValueHeads, "
        "int64 sparseMode, int64 innerPrecise, int64 blockSize, int64 antiquantMode, bool softmaxLseFlag, "
        "int64 keyAntiquantMode, int64 valueAntiquantMode, const_out attentionOut, const_out softmaxLse?)",
        (FLOAT16, BFLOAT16),
        families=FROM_A2,
        mixed_dtypes=False,
        own_dtypes=(
            ("attenMask", (BOOL, INT8, UINT8)),
            ("softmaxLse", (FLOAT32,)),
            *((name, ALL) for name in _NOT_MODELLED),
        ),
    )
)
def fused_infer_attention_score(
    steps: Steps, query: Operand, keys: Sequence[Operand], values: Sequence[Operand], *rest: Any
) -> None:
    """`softmax(query @ key.T * scaleValue + pseShift) @ value`, without the keys where `attenMask` is true."""
    shift, mask, query_lengths, key_lengths, *others, prefix_lengths = rest[:-15]
    heads, scale, before, after, layout, key_heads, mode, precision, _, _, wants_lse, _, _, out, lse = rest[-15:]
    for name, given in zip((*_NOT_MODELLED, "actualSharedPrefixLen"), (*others, prefix_lengths), strict=True):
        if given:
            raise UncannValueError(f"{name!r} is given, and is not modelled; allowed: null")
    if layout not in _LAYOUTS:
        raise UncannValueError(f"'inputLayout' is {layout!r}; allowed: {', '.join(_LAYOUTS)}")
    if not 0 <= precision <= 3:
        raise UncannValueError(f"'innerPrecise' is {precision}; allowed: 0 to 3")
    if heads < 1 or key_heads < 0 or heads % (key_heads := key_heads or heads):
        raise UncannValueError(
            f"'numHeads' is {heads}; allowed: a positive multiple of 'numKeyValueHeads', {key_heads}"
        )
    require_shape(out, permuted(query, (0, 2, 1, 3)).shape if "_" in layout and len(query.shape) == 4 else query.shape)
    query, out = _by_heads(query, layout[:4], heads, key_heads), _by_heads(out, layout[-4:], heads, key_heads)
    batch, _, group, queries, width = query.shape
    if len(keys) not in (1, batch) or len(values) != len(keys):
        raise UncannValueError(
            f"'key' has {len(keys)} tensors and 'value' {len(values)}; allowed: both 1, or both {batch}"
        )
    pairs = []
    for key, value in zip(keys, values, strict=True):
        require_shape(value, key.shape)
        pairs.append([_by_heads(each, layout[:4], key_heads, key_heads) for each in (key, value)])
        if pairs[-1][0].shape[::4] != (batch // len(keys), width):
            raise UncannValueError(
                f"{key.name!r} has shape {key.shape}; allowed: a batch of {batch // len(keys)}, and heads of {width}"
            )
    key_lengths = _lengths("actualSeqLengthsKv", key_lengths, [key.shape[3] for key, _ in pairs] * (batch // len(keys)))
    query_lengths = _lengths("actualSeqLengths", query_lengths if queries > 1 else None, [queries] * batch)
    scores = batch, key_heads, group, queries, max(key_lengths, default=0)
    if shift is not None:
        shape = shift.shape if shift.shape[1:2] == (heads,) else ()
        shift = _over_scores(shift, shape, scores, f"({batch} or 1, {heads}, {queries}, {scores[-1]})")
    mask, band = _masking(steps, mask, scores, mode, before, after)
    if wants_lse:
        if lse is None:
            raise UncannValueError("'softmaxLse' is null; allowed: a tensor, since 'softmaxLseFlag' is set")
        require_shape(lse, (batch, heads, queries, 1))
    whole = _Part(query, out, split(lse, 1, (key_heads, group)) if wants_lse else None, shift, mask)

    is_even = len(keys) == len(set(zip(query_lengths, key_lengths, strict=True))) == 1
    for at in range(1 if is_even else batch):
        part, (key, value) = whole, pairs[at % len(keys)]
        if not is_even:
            part, key, value = (
                whole.narrowed(0, at, 1),
                *(narrowed(each, 0, at // len(keys), 1) for each in (key, value)),
            )
        key, value = (narrowed(each, 3, 0, key_lengths[at]) for each in (key, value))
        _attend(steps, part, key, value, query_lengths[at], scale, band)


def _attend(
    steps: Steps, whole: _Part, key: Operand, value: Operand, queries: int, scale: float, band: _Band | None
) -> None:
    """A query that is only padding, or sees no key, gives zeros, and an lse of infinity."""
    (batch, key_heads, group, padded, _), keys = whole.query.shape, key.shape[3]
    if (used := queries if keys else 0) < padded:
        rest = whole.narrowed(3, used, padded - used)
        steps.copy(from_number("", 0.0), rest.out)
        if rest.lse is not None:
            steps.copy(from_number("", np.inf), rest.lse)
    step = max(_MOST_SCORES // max(batch * key_heads * group * keys, 1), 1)
    for start in range(0, used, step):
        part = whole.narrowed(3, start, count := min(step, used - start))
        shift, mask = (each and narrowed(each, 4, 0, keys) for each in (part.shift, part.mask))
        limits: list[Operand | None] = [None] * 3
        if band is not None:
            opposite = np.arange(start, start + count)[:, None] + (keys - queries if band.ends_at_last_key else 0)
            reach = np.clip([band.before, band.after], -_FAR, _FAR)
            arrays = np.arange(keys), opposite - reach[0], opposite + reach[1]
            limits = [from_array("the band", each.astype(np.int64), INT64) for each in arrays]
        scores, shares = (steps.temporary(FLOAT32, (batch, key_heads, group, count, keys)) for _ in range(2))
        steps.multiply(Matmul(Formula([part.query]), Formula([key]), Formula(), scores, FLOAT32))
        steps.compute(_shares, [scores, from_number("", scale), shift, mask, *limits], [shares, part.lse], (-1,))
        columns = Formula([permuted(value, (0, 1, 2, 4, 3))])
        steps.multiply(Matmul(Formula([shares]), columns, Formula(), part.out, FLOAT32))


def _shares(
    score: Value, scale: Value, shift: Value | None, mask: Value | None, key: Value | None, first: Value, last: Value
) -> tuple[Value, Value]:
    score = score * cast(scale, FLOAT32)
    if shift is not None:
        score = score + shift
    if mask is not None:
        score = select(cast(mask, BOOL), -np.inf, score)
    if key is not None:
        score = select((key < first) | (key > last), -np.inf, score)
    largest = reduce(Combiner.LARGEST, score)
    weight = f.exp(score - select(largest == -np.inf, constant(0, FLOAT32), largest))
    whole = total(weight)
    return weight * select(whole == 0, 0, 1 / whole), select(whole == 0, np.inf, f.log(whole) + largest)
