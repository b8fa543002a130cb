"""What the runner needs of an operator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from uncann.aicore.findings import Finding
from uncann.aicore.launches import Report
from uncann.base.errors import UncannError
from uncann.verify.case_files import Given
from uncann.verify.cases import Case
from uncann.verify.claims import Claims, Range
from uncann.verify.formats import Array, Shape
from uncann.verify.metrics import Bound, Expected
from uncann.verify.spelling import plain, quoted

Arguments = Mapping[str, Any]


class Refusal(UncannError):
    """The operator says that it does not take these arguments."""


class Misfit(Refusal):
    """A file's arguments cannot be put in the operator's parameters, so it was never asked."""


class Unjudged(UncannError):
    """The reference has no answer."""


class Produced(NamedTuple):
    outputs: Sequence[Array]
    findings: Sequence[Finding] = ()
    has_failed: bool = False  # by a finding
    report: Report | None = None
    tiling: str = ""


class Parameter(NamedTuple):
    name: str
    takes_tensor: bool
    takes_value: bool
    is_required: bool


class Scope(NamedTuple):
    """What generated cases may try."""

    inputs: Sequence[str]
    combinations: Sequence[tuple[str, ...]]  # of the inputs' dtypes
    variants: Sequence[Arguments]  # of the other arguments
    layouts: Sequence[str]
    range_of: Callable[[str, tuple[str, ...]], Range | None]  # an input's, for a combination
    accepts: Callable[[tuple[str, ...], tuple[Shape, ...], Arguments], bool]
    usual_range: Range | None = None
    shapes: Sequence[tuple[Shape, ...]] | None = None  # the only ones, if it does not take every size
    largest: int | None = None  # if None, the sizes follow from the kernel's own tiling
    nonfinite: bool | None = None
    lists: Sequence[str] = ()  # the inputs that are lists of tensors
    notes: Sequence[str] = ()


class Target(ABC):
    name: str
    claims: Claims
    reference: str  # in words
    outputs: Sequence[str] = ("out",)

    @abstractmethod
    def fit(self, given: Sequence[Given]) -> Arguments:
        """A file's arguments under the operator's names, or a Refusal."""

    @abstractmethod
    def expected(self, arguments: Arguments) -> Sequence[Expected]:
        """For each output."""

    @abstractmethod
    def call(self, arguments: Arguments, expected: Sequence[Expected], layout: str) -> Produced:
        """`expected` is for the form of the outputs alone. It is empty if the reference has no answer."""

    @abstractmethod
    def bound(self, dtype: str) -> Bound:
        """For an output of that dtype."""

    def fit_refused(self, given: Sequence[Given]) -> Arguments:
        """For a case that expects an error, whose fault may be in its output."""
        return self.fit(given)

    def is_refusal(self, error: BaseException) -> bool:
        """Whether an exception from `call` is the operator's check of its arguments, rather than its fault."""
        return isinstance(error, UncannError | ValueError | TypeError)

    def prepare(self, cases: Sequence[Case]) -> None:  # noqa: B027
        """Do once what every worker would otherwise repeat."""


class Generable(Target):
    @abstractmethod
    def scope(self) -> Scope: ...


def _key(name: str) -> str:
    """aclnn says `self` where PyTorch says `input`."""
    return "input" if plain(name) in ("self", "selfref") else plain(name)


def without_outputs(parameters: Sequence[Parameter], given: Sequence[Given]) -> list[Given]:
    """An output stays if it is written in place: it has an input's name, or a required input would be missing."""
    keys, kept = {_key(each.name) for each in parameters}, list(given)
    needed = sum(each.takes_tensor and each.is_required for each in parameters)
    for at, each in reversed(list(enumerate(given))):
        is_spare = sum(other.is_tensor for other in kept) > needed or plain(each.name) == "out"
        if each.is_output and is_spare and _key(each.name) not in keys:
            del kept[at]
    return kept


def bind(parameters: Sequence[Parameter], given: Sequence[Given], operator: str) -> dict[str, Any]:
    """By name where the names agree, and otherwise in order. Tensors go by name only if they all can."""
    by_key = {_key(each.name): each for each in parameters}
    given = without_outputs(parameters, given)
    keys = [_key(each.name) for each in given if each.is_tensor]
    are_tensors_named = len(set(keys)) == len(keys) and set(keys) <= set(by_key)

    def fits(argument: Given, parameter: Parameter) -> bool:
        return parameter.name not in bound and (parameter.takes_tensor if argument.is_tensor else parameter.takes_value)

    bound: dict[str, Any] = {}
    unnamed = []
    for argument in given:
        named = by_key.get(_key(argument.name)) if are_tensors_named or not argument.is_tensor else None
        if named is not None and (argument.value is None or fits(argument, named)):
            bound[named.name] = argument.value
        else:
            unnamed.append(argument)
    for argument in unnamed:
        if (parameter := next((each for each in parameters if fits(argument, each)), None)) is not None:
            bound[parameter.name] = argument.value
        elif argument.value is not None:
            kind, names = "tensor" if argument.is_tensor else "value", ", ".join(each.name for each in parameters)
            raise Misfit(f"{operator}({names}) has no place for the {kind} {quoted(argument.name)}")
    if missing := [each.name for each in parameters if each.is_required and bound.get(each.name) is None]:
        raise Misfit(f"{operator} needs {missing[0]!r}, and the case does not give it")
    return {each.name: bound[each.name] for each in parameters if bound.get(each.name) is not None}
