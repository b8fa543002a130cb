"""The operators over rows, straight from their definitions. Each formula gets a matrix with a row to a line."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from uncann.verify.formats import FORMATS, Array, dtype_named, is_float, rounded, widened
from uncann.verify.references.parameters import NoReference


class Answer(NamedTuple):
    values: Array  # for a float result, not yet rounded and in a wider type
    unit: Array | float = 0  # an error is counted in the last place of this
    judged: Array | bool = True
    dtype: str = ""
    length: int = 0  # of a row


def _total(x: Array) -> Array:
    """What each addition loses is added too, since even long double would show its errors in a long row."""
    lost = np.zeros((len(x), 1), x.dtype)
    while x.shape[1] > 1:
        x = np.concatenate([x, np.zeros((len(x), x.shape[1] % 2), x.dtype)], 1)
        left, right = x[:, ::2], x[:, 1::2]
        x = left + right
        lost += ((left - (x - (part := x - left))) + (right - part)).sum(1, keepdims=True)
    return np.asarray(x.sum(1, keepdims=True) + np.where(np.isfinite(lost), lost, 0))


def _largest(x: Array) -> Array:
    return np.asarray(x.max(1, keepdims=True, initial=-np.inf))


def _centred(x: Array) -> Array:
    for _ in range(2):  # the second takes out the rounding of the first mean
        x = x - _total(x) / x.shape[1]
    return x


def _may_not_overflow(x: Array, stored: str) -> Array:
    """A partial sum may overflow where the finite magnitudes do."""
    sizes = np.where(np.isfinite(x), np.abs(x), 0)
    return np.asarray(sizes.sum(1, keepdims=True) < FORMATS[_working(stored)].largest * 0.999)


def _working(stored: str) -> str:
    return "float64" if stored == "float64" else "float32"


def _sum(x: Array, stored: str) -> Answer:
    if stored not in FORMATS:
        return Answer(x.sum(1, keepdims=True))
    return Answer(_total(x), _total(np.abs(x)), _may_not_overflow(x, stored))


def _mean(x: Array, stored: str) -> Answer:
    whole = _sum(x, stored)
    return whole._replace(values=whole.values / x.shape[1], unit=np.divide(whole.unit, x.shape[1]))


def _prod(x: Array, stored: str) -> Answer:
    if stored not in FORMATS:
        return Answer(x.prod(1, keepdims=True))
    fractions, exponents = np.frexp(x.astype(np.longdouble))
    product, exponent = np.ones((len(x), 1), np.longdouble), exponents.sum(1, keepdims=True, dtype=np.int64)
    for start in range(0, x.shape[1], 512):
        product, more = np.frexp(product * fractions[:, start : start + 512].prod(1, keepdims=True))
        exponent += more
    product = np.ldexp(product, exponent.clip(-1 << 20, 1 << 20))
    # Some order of the factors may lead through subnormal numbers, or take a float64 out of range and back.
    logs = np.nan_to_num(np.log2(np.abs(x)), posinf=0, neginf=0)
    is_tame = (logs.clip(0).sum(1, keepdims=True) < 1020) & (logs.clip(None, 0).sum(1, keepdims=True) > -1020)
    is_plain = ~np.isfinite(x).all(1, keepdims=True) | (x == 0).any(1, keepdims=True)
    return Answer(product, np.abs(product) * (x.shape[1] if stored == "float64" else 1), is_tame | is_plain)


def _extreme(pick: Callable[..., Array]) -> Callable[..., Answer]:
    def formula(x: Array, stored: str) -> Answer:
        if not x.shape[1]:
            raise NoReference("an empty row has no largest or smallest element")
        return Answer(pick(x, 1, keepdims=True))

    return formula


def _var(x: Array, stored: str, unbiased: bool | None = None, correction: float | None = None) -> Answer:
    count = x.shape[1] - (int(unbiased is not False) if correction is None else correction)
    values = _total(_centred(x) ** 2) / max(count, 0) if x.shape[1] else np.full((len(x), 1), np.nan)
    return Answer(values, values)


def _std(x: Array, stored: str, **others: Any) -> Answer:
    values = np.sqrt(_var(x, stored, **others).values)
    return Answer(values, values)


def _norm(x: Array, stored: str, p: Any = 2) -> Answer:
    size, p = np.abs(x).astype(np.longdouble), 2 if p in (None, "fro") else p
    if math.isinf(p):
        return _extreme(np.max if p > 0 else np.min)(size, stored)
    values = _total((size != 0).astype(size.dtype)) if p == 0 else _total(size**p) ** (1 / np.longdouble(p))
    return Answer(values, values / min(abs(p) or 1, 1) if stored == "float64" else values)


def _logsumexp(x: Array, stored: str) -> Answer:
    shift = np.nan_to_num(_largest(x), posinf=0, neginf=0)
    values = shift + np.log(_total(np.exp(x - shift)))
    return Answer(values, np.fmax(np.fmax(np.abs(values), np.abs(shift)), 1))


def _cumsum(x: Array, stored: str) -> Answer:
    if stored not in FORMATS:
        return Answer(x.cumsum(1))
    rough = x.cumsum(1)
    before = np.concatenate([np.zeros_like(x[:, :1]), rough[:, :-1]], 1)
    lost = ((before - (rough - (part := rough - before))) + (x - part)).cumsum(1)
    values = rough + np.where(np.isfinite(lost), lost, 0)
    return Answer(values, np.abs(x).cumsum(1), stored != "float64" or _may_not_overflow(x, stored))


def _softmax(x: Array, stored: str) -> Answer:
    weights = np.exp(distance := x - _largest(x))
    values = weights / _total(weights)
    return Answer(values, values * (1 - np.nan_to_num(distance) / 8))


def _log_softmax(x: Array, stored: str) -> Answer:
    distance = x - _largest(x)
    values = distance - np.log(_total(np.exp(distance)))
    return Answer(values, np.fmax(np.abs(values), 1))


def _layer_norm(x: Array, stored: str, weight: Any = 1, bias: Any = 0, eps: float = 1e-5) -> Answer:
    centred = _centred(x)
    scaled = centred / np.sqrt(_total(centred**2) / x.shape[1] + eps) * weight
    return Answer(scaled + bias, np.abs(scaled) + np.abs(weight) + np.abs(bias))


def _rms_norm(x: Array, stored: str, weight: Any = 1, eps: float | None = None) -> Answer:
    working = FORMATS[_working(stored)]
    plain = x / np.sqrt(_total(x**2) / x.shape[1] + (2.0**-working.fraction_bits if eps is None else eps))
    is_lost = (np.abs(plain) < working.smallest_normal) & (plain != 0) & (np.abs(weight) > 1)
    return Answer(plain * weight, np.abs(plain * weight), ~is_lost)


_REDUCING: dict[str, Callable[..., Answer]] = {
    **{"sum": _sum, "mean": _mean, "prod": _prod, "var": _var, "std": _std, "norm": _norm, "logsumexp": _logsumexp},
    **{"amax": _extreme(np.max), "amin": _extreme(np.min), "argmax": _extreme(np.argmax)},
    "argmin": _extreme(np.argmin),
    "all": lambda x, stored: Answer((x != 0).all(1, keepdims=True)),
    "any": lambda x, stored: Answer((x != 0).any(1, keepdims=True)),
}
FORMULAS = _REDUCING | {"cumsum": _cumsum, "softmax": _softmax, "log_softmax": _log_softmax}
FORMULAS |= {"layer_norm": _layer_norm, "rms_norm": _rms_norm}

_FOR_INTEGERS = {"sum": "int64", "prod": "int64", "cumsum": "int64", "logsumexp": "float32", "amax": "", "amin": ""}
_FIXED = {"all": "bool", "any": "bool", "argmax": "int64", "argmin": "int64"}


def _axes(shape: tuple[int, ...], given: dict[str, Any]) -> list[int]:
    rank = len(shape)
    if "normalized_shape" in given:
        lengths = tuple(np.atleast_1d(given.pop("normalized_shape")))
        if not lengths or shape[-len(lengths) :] != lengths:
            raise NoReference("'normalized_shape' is not the end of the input's shape")
        return list(range(rank - len(lengths), rank))
    named = np.atleast_1d(given.pop("dim", ())).tolist()
    axes = sorted({each % max(rank, 1) for each in named if -max(rank, 1) <= each < max(rank, 1)})
    if len(axes) != len(named):
        raise NoReference("'dim' must name axes of the input, each once")
    return axes if axes and rank else list(range(rank))


def _stored(name: str, x: Array, is_chosen: bool) -> str:
    if not is_float(x.dtype) and (name not in _FOR_INTEGERS | _FIXED or (name.startswith("arg") and x.dtype == bool)):
        raise NoReference(f"it is not defined for {x.dtype}")
    return _FIXED.get(name) or ("" if is_chosen or is_float(x.dtype) else _FOR_INTEGERS[name]) or x.dtype.name


def answer(name: str, arguments: Mapping[str, Any]) -> Answer:
    """What `uncann.<name>(**arguments)` should give. It raises `NoReference` where that call is refused."""
    given = {key: value for key, value in arguments.items() if value is not None}
    x, keepdim, chosen = np.asarray(given.pop("input")), given.pop("keepdim", False), given.pop("dtype", None)
    with np.errstate(all="ignore"):
        if chosen is not None:
            chosen = dtype_named(chosen) if isinstance(chosen, str) else np.dtype(chosen)
            x = rounded(widened(x, np.longdouble), chosen.name) if is_float(chosen) else x.astype(chosen)
        axes, stored = _axes(x.shape, given), _stored(name, x, chosen is not None)
        wide = np.longdouble if stored == "float64" else np.float64
        for key in {"weight", "bias"} & given.keys():
            given[key] = widened(np.asarray(given[key]), wide).reshape(-1)
        if is_float(x.dtype) or stored in FORMATS:
            x = widened(x, wide)
        order = [axis for axis in range(x.ndim) if axis not in axes] + axes
        length = math.prod(x.shape[axis] for axis in axes)
        shape = [1 if name in _REDUCING and axis in axes else x.shape[axis] for axis in order]
        rows = x.transpose(order).reshape(math.prod(shape[: x.ndim - len(axes)]), length)
        found = FORMULAS[name](rows, stored, **given)

    def placed(part: Any) -> Array:
        whole = np.broadcast_to(part, found.values.shape).reshape(shape).transpose(np.argsort(order))
        return whole.squeeze(tuple(axes)) if name in _REDUCING and not keepdim else whole

    values = placed(found.values if stored in FORMATS else found.values.astype(stored))
    return Answer(values, placed(found.unit), placed(found.judged), stored, length)
