"""How far a result is from the right answer: in ULP, and by Ascend's own standard."""

from typing import NamedTuple

import numpy as np

from uncann.verify.formats import FORMATS, Array, Dtype, is_float, last_place, rounded, widened

# Ascend's standard: the mean relative error is under the threshold, and the largest is under ten times it.
# It has none for float64, which gets float32's.
THRESHOLDS = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-13, "float64": 2.0**-13}
_LARGEST_TO_MEAN, _DIVISOR_FLOOR = 10, 1e-7


class Sums(NamedTuple):
    """For each element of an output that is made of sums."""

    slack: Array  # the error that they may have, whatever their order
    size: Array  # of their terms together
    of_integers: bool = False  # then an integer result is exact


class Expected(NamedTuple):
    """What a reference says of one output."""

    values: Array  # for a float result, not yet rounded and in a wider type
    dtype: Dtype | None = None  # if the reference knows it
    largest_term: Array | float = 0  # where terms cancel, a ULP is the last place of this
    signed_zeros: bool = False  # whether the sign of a zero counts
    judged: Array | None = None  # false where nothing is promised
    sums: Sums | None = None


class Bound(NamedTuple):
    """What a result must hold. With nothing set it is Ascend's standard, and exactness for integers."""

    ulp: float | None = None
    rtol: float | None = None
    atol: float | None = None

    @property
    def is_standard(self) -> bool:
        return self == Bound()

    def describe(self, dtype: str) -> str:
        if self.ulp is not None and dtype in FORMATS:
            return f"{self.ulp:g} ULP" if self.ulp else "exact"
        if self.rtol or self.atol:
            return ", ".join(f"{name} {value:.3g}" for name, value in self._asdict().items() if value)
        return "Ascend's standard" if self.is_standard and dtype in FORMATS else "exact"


class BeyondSums(Bound):
    """For what is left of an error after the slack of its sums."""

    def describe(self, dtype: str) -> str:
        own = super().describe(dtype)
        return f"its terms + {own}" if dtype in FORMATS else own


class OfRows(BeyondSums):
    """A row operator's own, which the slack holds. What is left is the rounding of a 16-bit result."""

    def describe(self, dtype: str) -> str:
        return "the one in `uncann ops`" if dtype in FORMATS else "exact"


class Measure(NamedTuple):
    """The figures of one output. Those of Ascend's standard are None for integers, and where nothing is finite."""

    dtype: str
    bound: Bound
    judged: int
    wrong: int
    max_ulp: float  # for an integer, the largest difference
    mere: float | None = None
    mare: float | None = None
    meets_standard: bool | None = None
    is_standard_unmeetable: bool = False  # even a perfectly rounded result would miss it


class Judgement(NamedTuple):
    measure: Measure
    errors: Array  # in ULP; infinite for a wrong NaN, infinity or sign of zero
    is_wrong: Array


def _clipped(result: Array, exact: Array) -> tuple[Array, Array]:
    """Infinity counts as the number that follows the largest, so that overflow is an ordinary rounding.

    A finite result is measured against the true value, or one that saturates would always be 1 ULP off.
    """
    beyond = np.ldexp(exact.dtype.type(1), FORMATS[result.dtype.name].greatest_exponent + 1)
    got = widened(result, exact.dtype.type)
    is_kept = np.isfinite(got) & np.isfinite(exact)
    return np.clip(got, -beyond, beyond), np.where(is_kept, exact, np.clip(exact, -beyond, beyond))


def ulp_errors(result: Array, exact: Array, largest_term: Array | float = 0, signed_zeros: bool = True) -> Array:
    """Each element's error in units in the last place; infinite for a wrong NaN, infinity or sign of zero."""
    name = result.dtype.name
    with np.errstate(all="ignore"):
        got, wanted = _clipped(result, exact)
        size = np.fmax(np.abs(wanted), np.minimum(np.abs(largest_term), FORMATS[name].largest))
        errors = np.where(got == wanted, 0, np.abs(got - wanted) / last_place(np.asarray(size), name))
        wrong = (np.isinf(exact) & (got != wanted)) | np.isnan(errors)
        if signed_zeros:
            wrong |= np.signbit(got) != np.signbit(exact)
        return np.where(np.isnan(exact), np.where(np.isnan(got), 0, np.inf), np.where(wrong, np.inf, errors))


def judge(
    result: Array, expected: Expected, bound: Bound, *, judges_mean: bool = True, strict: bool = False
) -> Judgement:
    """The arrays of the judgement are flat. `strict` holds even the tiniest results to the letter of the standard."""

    def flat(array: Array | float) -> Array:
        return np.broadcast_to(array, result.shape).reshape(-1)

    got, values = flat(result), flat(expected.values)
    judged = flat(True if expected.judged is None else expected.judged)
    sums = expected.sums if isinstance(bound, BeyondSums) else None
    if not is_float(result.dtype):
        errors, is_wrong = _integer_errors(got, values, bound)
        if sums and not sums.of_integers and is_float(values.dtype) and result.dtype != bool:
            nearest = values + np.clip(got - values, -flat(sums.slack), flat(sums.slack))
            is_wrong &= _integer_errors(got, nearest, bound)[1]
        return _counted(result.dtype, bound, errors, is_wrong, judged)

    exact = values if values.dtype in (np.float64, np.longdouble) else widened(values)
    errors = ulp_errors(got, exact, flat(expected.largest_term), expected.signed_zeros)
    with np.errstate(all="ignore"):
        have, wanted = _clipped(got, exact)
        distance, is_finite = np.abs(have - wanted), judged & np.isfinite(exact)
        if sums:
            slack = np.nan_to_num(flat(sums.slack), nan=np.inf)
            own = (bound.ulp or 0) * last_place(np.abs(wanted) + slack, result.dtype.name)
            is_wrong = (distance > slack + own + (bound.atol or 0) + (bound.rtol or 0) * np.abs(wanted)) & (
                errors > 0.5
            )
        elif bound.ulp is not None:
            is_wrong = errors > bound.ulp
        elif bound.is_standard:
            is_wrong = _misses_standard(distance, wanted, is_finite, result.dtype.name, judges_mean, strict)
        else:
            # Nothing can be closer than the nearest float, whatever the tolerance.
            is_wrong = (distance > (bound.atol or 0) + (bound.rtol or 0) * np.abs(wanted)) & (errors > 0.5)
        judgement = _counted(result.dtype, bound, errors, is_wrong | np.isinf(errors), judged)
        if not is_finite.any():
            return judgement
        figures = _standard_figures(distance[is_finite], wanted[is_finite], result.dtype.name, judges_mean)
    meets = figures[2] and not np.isinf(judgement.errors).any()
    return judgement._replace(measure=Measure(*judgement.measure[:5], *figures[:2], meets, figures[3]))


def _counted(dtype: Dtype, bound: Bound, errors: Array, is_wrong: Array, judged: Array) -> Judgement:
    with np.errstate(over="ignore"):
        errors, is_wrong = np.where(judged, errors, 0).astype(np.float64), is_wrong & judged
    measure = Measure(dtype.name, bound, int(judged.sum()), int(is_wrong.sum()), float(errors.max(initial=0)))
    return Judgement(measure, errors, is_wrong)


def _integer_errors(got: Array, values: Array, bound: Bound) -> tuple[Array, Array]:
    with np.errstate(all="ignore"):
        if got.dtype == bool:
            differs = got.view(np.uint8) != (values != 0)  # a byte such as 255 is not a bool
            return differs.astype(np.float64), differs
        if is_float(values.dtype):
            # A reference with a fraction does not say which way to round, so either neighbour will do.
            errors = np.floor(np.nan_to_num(np.abs(got - widened(values, np.longdouble)), nan=np.inf))
        else:
            values = values.astype(got.dtype)  # which wraps, as integer arithmetic does
            errors = (np.maximum(got, values) - np.minimum(got, values)).view(f"u{got.itemsize}").astype(np.float64)
        allowed = (bound.atol or 0) + (bound.rtol or 0) * np.abs(widened(values)) if bound.rtol or bound.atol else 0
        return errors, ~(errors <= allowed)


def _misses_standard(
    distance: Array, wanted: Array, is_finite: Array, name: str, judges_mean: bool, strict: bool
) -> Array:
    threshold, size = THRESHOLDS[name], np.abs(wanted) + _DIVISOR_FLOOR
    if not strict:
        # Where the format's own spacing breaks the standard, the error counts against the smallest normal number.
        size = np.where(last_place(wanted, name) / 2 >= threshold * size, FORMATS[name].smallest_normal, size)
    relative = np.where(is_finite, distance / size, 0)
    is_wrong = relative >= _LARGEST_TO_MEAN * threshold
    if judges_mean and not is_wrong.any() and relative.sum() >= threshold * max(is_finite.sum(), 1):
        is_wrong = relative >= threshold
    return np.asarray(is_wrong)


def _standard_figures(distance: Array, wanted: Array, name: str, judges_mean: bool) -> tuple[float, float, bool, bool]:
    """MERE, MARE, whether they meet the standard, and whether those of a perfectly rounded result would not."""

    def figures(distance: Array) -> tuple[float, float, bool]:
        relative = np.where(np.isnan(distance), np.inf, distance / (np.abs(wanted) + _DIVISOR_FLOOR))
        mean, largest = float(relative.mean()), float(relative.max())
        return (
            mean,
            largest,
            (mean < THRESHOLDS[name] or not judges_mean) and largest < _LARGEST_TO_MEAN * THRESHOLDS[name],
        )

    mere, mare, meets = figures(distance)
    return mere, mare, meets, not meets and not figures(np.abs(_clipped(rounded(wanted, name), wanted)[0] - wanted))[2]
