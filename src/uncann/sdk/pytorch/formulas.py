"""Formulas for the lengths that a function of plain integers gives, found by calling it.

C++ shape inference cannot take a symbolic length. A formula that fits every trial is still only likely, so whoever
relies on one must check it against the real lengths.
"""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from uncann.engine.operands import Shape

Point = tuple[int, ...]  # a value for each variable
Shapes = Sequence[Shape]
Group = tuple[int, ...]  # variables that must be equal
Trials = dict[Point, Shapes]

_DENSE = 32  # every length up to here is tried, so a smaller divisor's remainders are all seen
# PyTorch assumes that a symbolic length is 2 or more.
_LENGTHS = (
    *range(2, _DENSE + 2),
    *(2**power + step for power in (6, 7, 8, 10, 12, 16, 20) for step in (-1, 0, 1)),
    *(100, 1000, 3001, 100_000),
)
# Below its window a pool's inference gives nonsense, which no formula need fit.
_LEAST = (2, 8, 64, math.inf)
_JOINT_TRIALS = 24
_MOST_PARTNERS = 3


class Formula(NamedTuple):
    """factor * ((base + shift) // divisor) + offset, where the base combines some of the variables."""

    offset: int
    combination: str = "sum"  # or product, max or min
    terms: tuple[tuple[int, int], ...] = ()  # each variable with its sign
    factor: int = 0
    shift: int = 0
    divisor: int = 1

    def base(self, values: Sequence[Any], larger: Any = max, smaller: Any = min) -> Any:
        terms = [values[at] if sign > 0 else -values[at] for at, sign in self.terms]
        if self.combination in ("max", "min"):
            return functools.reduce(larger if self.combination == "max" else smaller, terms)
        return math.prod(terms) if self.combination == "product" else sum(terms)

    def at(self, values: Sequence[Any], larger: Any = max, smaller: Any = min) -> Any:
        return self.factor * ((self.base(values, larger, smaller) + self.shift) // self.divisor) + self.offset


class Fit(NamedTuple):
    """The formulas hold while each group's variables are equal and at least its least, and the rest are as given."""

    given: Point
    groups: dict[Group, int]
    formulas: list[list[Formula]]
    is_complete: bool  # false if a variable is fixed for want of a formula

    @property
    def fixed(self) -> list[int]:
        return [at for at in range(len(self.given)) if not any(at in group for group in self.groups)]

    def applies(self, point: Point) -> bool:
        return all(point[at] == self.given[at] for at in self.fixed) and all(
            point[at] == point[group[0]] and (least <= 2 or point[at] >= least)
            for group, least in self.groups.items()
            for at in group
        )


def fit(function: Callable[[Point], Shapes | None], given: Point, shapes: Shapes) -> Fit:
    """`function` gives `shapes` at the `given` point, and None at one that it refuses."""
    ask = functools.cache(function)
    groups = all_groups = _groups(ask, given)
    while True:
        alone = {group: _answers(ask, _along(given, group)) for group in groups}
        trials = {given: shapes, **_answers(ask, _joint(given, alone))}
        for each in alone.values():
            trials |= each
        unfitted: set[Group] = set()
        for least in _LEAST:
            bounds = {group: int(min(least, given[group[0]])) for group in groups}
            formulas, unfitted = _formulas(given, shapes, bounds, alone, trials)
            if not unfitted:
                return Fit(given, bounds, formulas, groups == all_groups)
        groups = [group for group in groups if group not in unfitted]


def _moved(point: Point, group: Group, length: int) -> Point:
    return tuple(length if at in group else each for at, each in enumerate(point))


def _near(length: int) -> list[int]:
    return [each for each in (length + 1, length - 1, 2 * length, 3 * length, length // 2) if each >= 2]


def _along(given: Point, group: Group) -> list[Point]:
    return [_moved(given, group, each) for each in (*_LENGTHS, *_near(given[group[0]]))]


def _answers(ask: Callable[[Point], Shapes | None], points: Sequence[Point]) -> Trials:
    return {point: shapes for point in points if (shapes := ask(point)) is not None}


def _groups(ask: Callable[[Point], Shapes | None], given: Point) -> list[Group]:
    """The smallest sets of equal variables that can change together. One that is in none has only its value."""

    def can_change(group: Group) -> bool:
        return any(ask(_moved(given, group, each)) is not None for each in _near(given[group[0]]))

    groups: list[Group] = [(at,) for at in range(len(given)) if can_change((at,))]
    left = [at for at in range(len(given)) if (at,) not in groups]
    while left:
        first, *left = left
        equal = [at for at in left if given[at] == given[first]]
        few = (each for count in range(_MOST_PARTNERS) for each in itertools.combinations(equal, count + 1))
        if partners := next((each for each in (*few, equal) if can_change((first, *each))), None):
            groups.append((first, *partners))
            left = [at for at in left if at not in partners]
    return groups


def _joint(given: Point, alone: dict[Group, Trials]) -> list[Point]:
    """Points at which every group has a length that was accepted alone."""
    chance, points = random.Random(0), [given] * _JOINT_TRIALS
    for group, trials in alone.items():
        lengths = [each[group[0]] for each in trials if each[group[0]] <= max(4 * _DENSE, 3 * given[group[0]])]
        points = [_moved(point, group, chance.choice(lengths)) for point in points]
    return points


def _formulas(
    given: Point, shapes: Shapes, bounds: dict[Group, int], alone: dict[Group, Trials], trials: Trials
) -> tuple[list[list[Formula]], set[Group]]:
    """With the groups that stand in the way, if some length has none."""
    trials = {
        point: answer
        for point, answer in trials.items()
        if all(point[group[0]] >= least for group, least in bounds.items())
    }

    def changing(read: Callable[[Shapes], object]) -> list[Group]:
        return [
            group
            for group, own in alone.items()
            if any(read(answer) != read(shapes) for point, answer in own.items() if point in trials)
        ]

    def ranks(answer: Shapes) -> list[int]:
        return list(map(len, answer))

    def length_on(output: int, axis: int, answer: Shapes) -> int:
        return answer[output][axis]

    if any(ranks(each) != ranks(shapes) for each in trials.values()):
        return [], set(changing(ranks) or bounds)
    formulas: list[list[Formula]] = [[] for _ in shapes]
    for output, shape in enumerate(shapes):
        for axis in range(len(shape)):
            causes = changing(read := functools.partial(length_on, output, axis))
            lengths = {point: read(answer) for point, answer in trials.items()}
            candidates = (each for base in _bases([group[0] for group in causes]) for each in _scaled(base, lengths))
            formula = next((each for each in candidates if all(each.at(at) == lengths[at] for at in lengths)), None)
            if formula is None:
                return [], set(causes or bounds)
            formulas[output].append(formula)
    return formulas, set()


def _bases(variables: Sequence[int]) -> Iterator[Formula]:
    positive = tuple((at, 1) for at in variables)
    for combination in ("sum", "product", "max", "min")[: 4 if len(variables) > 1 else 1]:
        yield Formula(0, combination, positive)
    for negative in variables:
        yield Formula(0, "sum", tuple((at, -1 if at == negative else 1) for at in variables))


def _scaled(base: Formula, lengths: dict[Point, int]) -> Iterator[Formula]:
    """Straight lines and staircases over the base that may pass through the lengths."""
    pairs = sorted((base.base(point), length) for point, length in lengths.items())
    (low, first), (high, last) = pairs[0], pairs[-1]
    if low == high or first >= last:
        yield Formula(first)
        return
    slope = (last - first) // (high - low)
    yield base._replace(factor=slope, offset=first - slope * low)
    step = math.gcd(*(length - first for _, length in pairs))
    divisor = max(round(step * (high - low) / (last - first)), 1)
    # Of the shifts that fit, a large divisor's is believed only if it rounds down or up.
    least = max((length - first) // step * divisor - value for value, length in pairs)
    for shift in (0, divisor - 1, *([least % divisor] if divisor <= _DENSE else [])):
        yield base._replace(factor=step, shift=shift, divisor=divisor, offset=first - step * ((low + shift) // divisor))
