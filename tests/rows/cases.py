"""Calls of the operators over rows, hard rows for them, and their errors."""

import math

import ml_dtypes
import numpy as np

import uncann as uc
from uncann.ops import ROW_OPERATORS
from uncann.verify import metrics
from uncann.verify.formats import last_place
from uncann.verify.references.rows import FORMULAS
from uncann.verify.targets.rows import bound_of, expected_of

NAMES = list(FORMULAS)
NORMS = ("layer_norm", "rms_norm")
VARIANTS = [(name, {}) for name in NAMES]
VARIANTS += [("norm", {"p": p}) for p in (1, 0, math.inf, -math.inf, 3, 0.5, -1.5)]
VARIANTS += [("var", {"correction": 0.5}), ("std", {"unbiased": False}), *((name, {"eps": 0}) for name in NORMS)]


def label(variant):
    return " ".join([variant[0], *(f"{key}={value}" for key, value in variant[1].items())])


def along_last(name, x, **others):
    """The arguments of a call."""
    if name not in NORMS:
        return {"input": x, "dim": -1, **others}
    weight, bias = np.random.default_rng(0).normal(size=(2, x.shape[-1])).astype(x.dtype)
    given = {"input": x, "normalized_shape": x.shape[-1:], "weight": weight, **others}
    return given | ({"bias": bias} if name == "layer_norm" else {})


def everyday_rows(dtype, count, length, seed=0):
    random = np.random.default_rng([seed, length])
    noise, even = random.normal(size=(count, length)), random.random((count, length))
    return np.concatenate([noise, noise * 10, even, 1 + noise / 64]).astype(dtype)


def hard_rows(dtype, length, seed=0):
    random, info = np.random.default_rng([seed, length]), ml_dtypes.finfo(dtype)
    noise, even, one = random.normal(size=length), random.random(length), np.arange(length) == random.integers(length)
    large, tiny, least, eps = map(float, (info.max, info.smallest_normal, info.smallest_subnormal, info.eps))
    shapes = [noise.clip(-4, 4) / 4, even, np.sign(noise), one - 0.9, 1 - eps * np.round(even * 8), 1 - eps * one]
    shapes += [np.ones(length), np.where(one, 1, tiny**0.7)]
    sizes = [least * 20, tiny, tiny**0.5 / 16, tiny**0.3, 1e-3, 0.7, 30, 1e4, large**0.5 * 2, large / 700, large * 0.99]
    rows = [shape * size for shape in shapes for size in sizes]
    rows += [noise + mean for mean in (0.3, 0.4, 1.8, 1.9, -100, 0.01 / eps)]
    rows += [np.zeros(length), -np.zeros(length), np.where(one, 0, -math.log(length) - 0.1), np.arange(length) % 999]
    for special in (np.inf, -np.inf, np.nan, -np.nan):
        rows += [np.where(one, special, noise), np.full(length, special), np.where(one, noise, special)]
    rows += [np.where(one, np.inf, np.where(even < 0.3, -np.inf, 1)), np.where(one, np.nan, np.inf)]
    return np.array(rows).astype(dtype)


def wrong_rows(name, given):
    """Those of a matrix that miss the declared bound."""
    result, expected = np.asarray(getattr(uc, name)(**given)), expected_of(name, given)
    assert (result.dtype, result.shape) == (expected.dtype, expected.values.shape)
    is_wrong = metrics.judge(result, expected, bound_of(name, result.dtype.name)).is_wrong.reshape(result.shape)
    return sorted(set(np.nonzero(np.atleast_1d(is_wrong))[0].tolist()))


def worst(name, given):
    """The largest error of a float32 or float64 result, in the bound's units, and the bound."""
    result, expected = getattr(uc, name)(**given), expected_of(name, given)
    with np.errstate(all="ignore"):
        errors = np.abs(result - expected.values) / last_place(expected.sums.size, result.dtype.name)
    largest = errors.max(where=np.isfinite(errors) & expected.judged, initial=0)
    return float(largest), ROW_OPERATORS[name].bound(given["input"].shape[-1])
