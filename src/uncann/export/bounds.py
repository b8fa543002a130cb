"""What a project may claim: its error bound, and the inputs on which that is within Ascend's standard.

The bound at one input is the propagated error of the instructions, plus the distance of the unrounded formula from
the reference. No kernel is run. The claim is the largest such bound that a search over the inputs finds.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncann.base.dtypes import DType
from uncann.export import probes
from uncann.export.program import Inexpressible, Program
from uncann.export.propagation import Estimate, estimate
from uncann.verify.claims import Range
from uncann.verify.formats import FORMATS, Array, last_place, limits, rounded, widened
from uncann.verify.metrics import THRESHOLDS, Expected, ulp_errors
from uncann.verify.targets.functions import Reference

_EXPONENTS = (127, 126, 120, 112, 100, 80, 63, 60, 48, 40, 31, 24, 20)
_ENDS = (
    *(2.0**each for each in _EXPONENTS),
    65504,
    16384,
    4096,
    1024,
    255,
    128,
    80,
    64,
    40,
    32,
    20,
    16,
    10,
    8,
    4,
    2,
    1,
)
_LOW_ENDS = (*(-each for each in _ENDS), 0, *(2.0**-each for each in (126, 100, 60, 24, 14)))
_MOST_NARROWINGS, _CLIMBS, _CLIMBERS = 12, 8, 32


class Trial(NamedTuple):
    """A program, with one set of the attributes' values."""

    program: Program
    attributes: Mapping[str, Any]


class Promise(NamedTuple):
    ranges: tuple[Range, ...]  # by input
    ulps: tuple[float, ...]  # by output
    holds_for_nonfinite: bool
    cancels: bool  # somewhere it is within the standard only relative to the largest term
    has_gaps: bool  # the reference leaves some inputs in the ranges open


def most_ulps(dtype: DType) -> float:
    """Within this, every element is within the mean that Ascend's standard allows."""
    return THRESHOLDS[dtype.name] * 2.0**dtype.fraction_bits if dtype.is_float else 0


class Derivation:
    def __init__(
        self, inputs: Mapping[str, DType], outputs: Sequence[DType], trials: Sequence[Trial], reference: Reference
    ) -> None:
        self._names, self._dtypes, self._outputs = list(inputs), list(inputs.values()), outputs
        self._trials, self._reference = trials, reference
        self._numbers = [each for trial in trials for each in trial.attributes.values() if type(each) in (int, float)]
        self._allowed = np.array([[most_ulps(each)] for each in outputs])
        self._random = np.random.default_rng(0)
        self._cancels = self._has_gaps = False  # at any input since the ranges last changed

    def promise(self) -> Promise:
        ranges = [limits(each.name) for each in self._dtypes]
        for _ in range(_MOST_NARROWINGS):
            self._cancels = self._has_gaps = False
            points, ulps = self._searched(ranges)
            if not (fails := (ulps > self._allowed).any(axis=0)).any():
                worst = ulps.max(axis=1, keepdims=True)
                special = self._ulps(probes.with_nonfinite(points, self._dtypes, self._random))
                if holds := bool((special <= self._allowed).all()):
                    worst = np.maximum(worst, special)
                bounds = tuple(map(_rounded_up, worst.max(axis=1), self._outputs))
                return Promise(tuple(ranges), bounds, holds, self._cancels, self._has_gaps)
            ranges = self._narrowed(ranges, points, fails)
        raise self._refusal(points, fails)

    def _searched(self, ranges: Sequence[Range]) -> tuple[list[Array], Array]:
        """Near a root the bound is large on a tiny interval, so the search closes in on the worst inputs."""
        batches = [probes.spread(self._dtypes, ranges, self._numbers, self._random)]
        found = [self._ulps(batches[0])]
        for _ in range(_CLIMBS):
            worst = np.argsort((found[-1] / np.maximum(self._allowed, 1)).max(axis=0))[-_CLIMBERS:]
            batches.append(probes.around([each[worst] for each in batches[-1]], self._dtypes, ranges, self._random))
            found.append(self._ulps(batches[-1]))
        points = [np.concatenate(each) for each in zip(*batches, strict=True)]
        return points, np.concatenate(found, axis=1)

    def _ulps(self, points: Sequence[Array]) -> Array:
        """A row for each output."""
        worst = np.zeros((len(self._outputs), len(points[0])))
        for program, attributes in self._trials:
            estimates = estimate(program, dict(zip(self._names, points, strict=True)), attributes)
            expected = self._reference(points, attributes)
            for row, found, wanted, dtype in zip(worst, estimates, expected, self._outputs, strict=True):
                judged = np.True_ if wanted.judged is None else wanted.judged
                with np.errstate(all="ignore"):
                    ulps = np.where(judged, _in_ulps(found, wanted, dtype), 0)
                    self._cancels |= dtype.is_float and _leans_on_terms(ulps, wanted, dtype)
                self._has_gaps |= not judged.all()
                np.maximum(row, np.where(np.isinf(found.radius), np.inf, ulps), out=row)
        return worst

    def _narrowed(self, ranges: Sequence[Range], points: Sequence[Array], fails: Array) -> list[Range]:
        """Move one end at a time: that which loses the fewest good inputs for each bad one."""
        ranges, is_kept, values = list(ranges), np.ones(len(fails), bool), list(map(widened, points))
        while (fails & is_kept).any():
            cuts = [
                (at, ends, is_kept & ((values[at] < ends[0]) | (values[at] > ends[1])))
                for at, (low, high) in enumerate(ranges)
                for ends in (*((low, e) for e in _ENDS if e < high), *((e, high) for e in _LOW_ENDS if e > low))
            ]
            gains = [np.count_nonzero(lost & fails) / (np.count_nonzero(lost & ~fails) + 1) for _, _, lost in cuts]
            if not any(gains):
                raise self._refusal(points, fails & is_kept)
            at, ranges[at], lost = cuts[int(np.argmax(gains))]
            is_kept &= ~lost
        return ranges

    def _refusal(self, points: Sequence[Array], fails: Array) -> Inexpressible:
        at = int(np.argmax(fails))
        where = ", ".join(f"{name} = {float(each[at]):.9g}" for name, each in zip(self._names, points, strict=True))
        return Inexpressible(f"in float32 it misses Ascend's standard on every range, for instance at {where}")


def _in_ulps(found: Estimate, wanted: Expected, dtype: DType) -> Array:
    if not dtype.is_float:
        computed = found.computed.view(np.int32) if dtype.size == 4 else found.computed
        return np.where(computed == wanted.values, 0, np.inf)
    computed, exact = widened(found.computed.view(np.float32)), widened(wanted.values)
    stored, form = rounded(computed, dtype.name), FORMATS[dtype.name]
    place = last_place(np.fmax(np.abs(exact), np.minimum(np.abs(wanted.largest_term), form.largest)), dtype.name)
    ulps = (np.abs(found.centre - exact) + found.radius) / place
    if dtype.is_half:
        ulps += 0.5 * ((found.radius > 0) | (widened(stored) != computed))
    # An overflow or a NaN is right or wrong as it stands.
    return np.fmax(ulp_errors(stored, exact, wanted.largest_term, False), np.where(np.isfinite(stored), ulps, 0))


def _leans_on_terms(ulps: Array, wanted: Expected, dtype: DType) -> bool:
    """Whether the bound, taken relative to the result itself, passes the standard's limit for the largest error."""
    own, term = (last_place(widened(np.asarray(each)), dtype.name) for each in (wanted.values, wanted.largest_term))
    return bool((ulps * term > 10 * most_ulps(dtype) * own)[np.isfinite(wanted.values)].any())


def _rounded_up(ulps: float, dtype: DType) -> float:
    """To two digits. The slack is for the second-order terms and the reference's own rounding."""
    ulps -= 1e-8 if dtype.is_half else 1e-4
    if ulps <= 0:
        return 0
    unit = 10.0 ** (math.floor(math.log10(ulps)) - 1)
    return min(float(f"{math.ceil(ulps / unit) * unit:.2g}"), most_ulps(dtype))
