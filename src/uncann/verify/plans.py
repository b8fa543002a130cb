"""A target's cases, as far as they can be known before anything runs."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from uncann.base.errors import UncannValueError
from uncann.verify import case_files, case_formats
from uncann.verify.axis_cases import AxisGenerator
from uncann.verify.case_files import Listed
from uncann.verify.cases import Case, Fill, Tensor
from uncann.verify.claims import Claims
from uncann.verify.formatting import quoted
from uncann.verify.generation import Generator
from uncann.verify.options import Options
from uncann.verify.standards import Standard
from uncann.verify.targets import built_in, entry_points, loading, variants
from uncann.verify.targets.base import Misfit, Refusal, Target
from uncann.verify.targets.hand_written import HandWritten
from uncann.verify.targets.loading import Found, Loader


@dataclass
class Plan:
    given: Any
    name: str
    targets: dict[str, Target] = field(default_factory=dict)  # by a case's `operator`
    cases: list[Case] = field(default_factory=list)
    generator: Generator | None = None
    notes: list[str] = field(default_factory=list)
    scripts: set[Path] = field(default_factory=set)  # that give its right answers
    part: str = ""  # of a folder's tests, if `given` is the folder

    def cases_under(self, ranges: Claims) -> list[Case]:
        """The listed cases, with these claims added. A claimed range is for the inputs that a file gives none."""
        return [self._claimed(case, ranges) if case.open_inputs and not case.skipped else case for case in self.cases]

    def close(self) -> None:
        for target in self.targets.values():
            target.close()

    def _claimed(self, case: Case, ranges: Claims) -> Case:
        target = self.targets[case.operator]

        def fill_for(name: str, tensor: Tensor) -> Fill:
            ends = ranges.over(target.claims).range_of(name, tensor.dtype) or target.declared_range(case, name)
            return Fill("wide", *ends) if ends else tensor.fill

        return case.refilled(fill_for)


def plans_for(targets: list[Any], options: Options, loader: Loader) -> list[Plan]:
    # Files first, since a broken one should not wait for a build.
    files = {
        at: case_formats.read(Path(each), options.seed) for at, each in enumerate(targets) if loading.is_case_file(each)
    }
    found = None if options.op is None else loader.find(options.op)
    return [
        of_file(given, files[at], loader, found, options.claims)
        if at in files
        else of_operator(given, loader, options.seed)
        for at, given in enumerate(targets)
    ]


def narrowed(plan: Plan, names: Collection[str]) -> bool:
    """To the cases of these names, if any are given. False if it has none of them."""
    if names:
        plan.cases = list(filter(None, (_named(plan, name) for name in dict.fromkeys(names))))
        if not plan.cases:
            plan.close()
    return bool(plan.cases or not names)


def _named(plan: Plan, name: str) -> Case | None:
    def whole(stem: str) -> Case | None:
        return plan.generator.named(stem) if plan.generator else next((c for c in plan.cases if c.stem == stem), None)

    stem, _, window = name.rpartition("@")
    if (case := whole(name)) is None and (case := whole(stem)) is not None:
        return case.within(window)
    return case


def of_operator(given: Any, loader: Loader, seed: int, *, is_light: bool = False) -> Plan:
    """`is_light` is for an entry point whose kernel gets the lengths."""
    target = loader.target(loader.find(given))
    if isinstance(target, HandWritten):
        target.is_light = is_light
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else target.name
    try:
        return Plan(
            given, name, {"": target}, generator=(AxisGenerator if target.claims.axes else Generator)(target, seed)
        )
    except BaseException:
        target.close()
        raise


def of_file(
    given: Any, listed: list[Listed], loader: Loader, found: Found | None, options: Claims, folder: Path | None = None
) -> Plan:
    """`folder` is the operator's, if the file is one of its own tests."""
    plan, goldens = Plan(given, os.fspath(given)), loader.goldens(Path(given), folder)
    plan.scripts = goldens.used
    if not (listed := with_dtypes(listed, options.dtypes)):
        raise UncannValueError(f"{plan.name} has no case with a tensor of {' or '.join(options.dtypes or ())}")
    for each in listed:
        case = Case(each.name, "?", {}, each.seed, is_generated=False, expected_error=each.expected_error)
        plan.notes += each.notes
        if (pair := loader.for_case(each, found, goldens)) is None:
            name = quoted(each.aclnn_name or each.function) if each.aclnn_name or each.function else "at all"
            reason = entry_points.why_untested(each.aclnn_name)
            reason = reason and f"{reason}; give an operator of your own with --op"
            reason = reason or f"it names no built-in operator ({name}); say which with --op"
            plan.cases.append(case._replace(skipped=reason))
            continue
        key, target = pair
        plan.targets[key], target.must_take_listed = target, folder is not None
        plan.notes += _unused(each, target, options)
        case = _fitted(case._replace(operator=key), each, target)
        plan.cases.append(case if options.bound else _with_standard(case, each.standard))
    if found is None or isinstance(found.operator, str):  # a custom operator has checked the names itself
        inputs = {name for case in plan.cases if not case.skipped for name in case.arguments}
        for target in plan.targets.values() if inputs else ():
            variants.check_names(plan.name, replace(target.claims, attributes={}), sorted(inputs), ())
    return plan


def with_dtypes(listed: list[Listed], dtypes: Collection[str] | None) -> list[Listed]:
    return [case for case in listed if not dtypes or any(each.dtype in dtypes for each in _tensors(case))]


def _fitted(case: Case, listed: Listed, target: Target) -> Case:
    case = case._replace(arguments={str(at): each.value for at, each in enumerate(listed.given)})
    if listed.skipped:
        return case._replace(skipped=listed.skipped)
    try:
        arguments = (target.fit_refused if case.expects_refusal else target.fit)(listed.given)
    except Refusal as error:
        is_expected = case.expects_refusal and not isinstance(error, Misfit)
        return case._replace(skipped=str(error), is_refused_as_expected=is_expected)
    case = case._replace(arguments=arguments)
    taken = set(map(id, case.tensors))
    others = [each for each in listed.given if isinstance(each.value, Tensor) and id(each.value) not in taken]
    return case._replace(outputs=tuple((each.name, each.value) for each in others))


def _with_standard(case: Case, standard: Standard | None) -> Case:
    if standard and standard.refusal and not (case.skipped or case.expects_refusal):
        return case._replace(skipped=f"{standard.refusal}; give a bound in its place with --ulp, --rtol or --atol")
    return case._replace(standard=standard)


def _unused(listed: Listed, target: Target, options: Claims) -> Iterator[str]:
    """Notes on what something else takes the place of."""
    if listed.script and not target.follows_script and listed.script.tool != "ttk":
        tool, name, file = listed.script
        yield case_files.not_run(name, "api_type" if tool == "atk" else quoted(file))
    if not target.follows_script:
        yield from (
            f"{quoted(each)} is a non_param, which is for a plugin and is not passed to the operator"
            for each in listed.extras
        )
    if listed.bound and target.claims.bound != listed.bound:
        yield "the claimed bound takes the place of the file's tolerance"
    if listed.standard and options.bound:
        yield f"the bound in the options takes the place of the standard {listed.standard.name}"
    if not target.must_take_listed and (unused := target.claims.for_generated_cases()):
        yield f"the file's cases are run as they are, whatever is claimed in {', '.join(unused)}"
    if (
        not target.must_take_listed
        and target.claims.has_ranges
        and any(not each.fill.is_open for each in _tensors(listed))
    ):
        yield "a claimed range is used only for an input that has no range_values"
    entry, function = entry_points.named(listed.aclnn_name), built_in.named_in_file(listed.function)
    if entry and function not in (None, entry[0]):
        yield f"the name {quoted(listed.function)} is not used, since aclnn_name is {entry[1].name}"
    if listed.expected_error and not re.fullmatch(r"\d+|ACLNN_ERR_\w+", listed.expected_error):
        yield "the words of expected_error_msg are a card's, so only a status code in them is compared"


def _tensors(listed: Listed) -> Iterator[Tensor]:
    return Case("", "", {str(at): each.value for at, each in enumerate(listed.given)}, 0).tensors
