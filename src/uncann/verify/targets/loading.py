"""From what the user names to a target."""

import difflib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from uncann.api.functions import FUNCTIONS
from uncann.ascendc.kernels import Kernel
from uncann.ascendc.operators import Operator
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.diagnostics import settings
from uncann.engine.aclnn_signatures import EntryPoint
from uncann.sdk.build import builds
from uncann.sdk.projects import layout, operators
from uncann.verify import claims as claims_files
from uncann.verify.allowances import Account, Formula
from uncann.verify.case_files import Listed
from uncann.verify.claims import Claims
from uncann.verify.formatting import plain, quoted
from uncann.verify.targets import built_in, entry_points, rows
from uncann.verify.targets.base import Generable, Reference, Target, Untestable
from uncann.verify.targets.built_in import BuiltIn
from uncann.verify.targets.custom import Custom, Project
from uncann.verify.targets.entry_operators import EntryOperator, claims_for, entry_names, operators_of
from uncann.verify.targets.entry_points import Entry
from uncann.verify.targets.functions import UsersReference, name_of
from uncann.verify.targets.goldens import Golden, Goldens
from uncann.verify.targets.hand_written import ITSELF, HandWritten
from uncann.verify.targets.modules import Modules
from uncann.verify.targets.terms import Terms

_CPP = (*builds.SUFFIXES, ".h", ".hpp")
_KINDS = "a built-in operator's name, file.py:name, an operator project's folder, or a case file"
OfFolder = operators.ProjectOperator | EntryOperator


class Found(NamedTuple):
    operator: str | Operator  # a built-in's name, or a custom operator
    claims: Claims
    replaced: str | None = None  # the reference of its claims file, if an option gives another


def is_case_file(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike) or _built_in_name(os.fspath(given)):
        return False
    path = Path(given)
    return not os.path.isdir(path) and (
        path.suffix.lower() in (".json", ".csv") or (os.path.exists(path) and path.suffix.lower() not in (".py", *_CPP))
    )


def spelled(given: Any) -> str | None:
    """As a command line would name it, if it can."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, ArrayFunction):
        return next((name for name, each in FUNCTIONS.items() if each is given), None)
    if isinstance(given, OfFolder):
        return f"{given.folder}:{given.name}"
    scope = given.kernel.function.__globals__ if isinstance(given, Operator) else {}
    name = next((name for name, each in scope.items() if each is given), None)
    return f"{scope['__file__']}:{name}" if name and "__file__" in scope else None


def _built_in_name(text: str) -> str | None:
    entry = entry_points.named(text)
    return (built_in.NAMES | rows.NAMES).get(plain(text), entry[0] if entry else None)


def _as_reference(name: str) -> Reference:
    return rows.as_reference(name) if name in rows.NAMES.values() else built_in.as_reference(name)


class Loader:
    def __init__(self, claims: Claims, claims_file: Path | None) -> None:
        self._modules, self._options = Modules(), claims
        self._file = claims_files.read(claims_file) if claims_file else None
        self._claims = claims.over(self._file) if self._file else claims
        self._made: dict[str, Target] = {}
        self._named: dict[object, Found] = {}

    def find(self, given: Any) -> Found:
        if isinstance(given, Operator):
            is_of_folder = isinstance(given, OfFolder)
            return self._with_claims(given, spelled(given) or "") if is_of_folder else self._found(given, self._file)
        if (text := spelled(given)) is None:
            raise UncannTypeError(f"the target is {quoted(given)}; allowed: an ascendc.Operator, {_KINDS}")
        place, member = parts_of(text)
        if Path(place).suffix.lower() == ".py" and not os.path.isdir(place):
            return self._with_claims(self._in_file(place, member), text)
        # A folder that is not a project does not hide the operator whose name it has.
        if (name := _built_in_name(text)) and not layout.is_operator_folder(Path(place)):
            return Found(name, self._claims)
        if os.path.isdir(place):
            return self._with_claims(_in_folder(place, member), text)
        if reason := entry_points.why_untested(text):
            raise UncannValueError(f"{reason}; name an array function, or an operator of your own")
        if Path(place).suffix.lower() in _CPP and os.path.exists(place):
            raise UncannValueError(
                f"{place} is C++, which is tested as part of an operator project; give the folder that holds op_host "
                "and op_kernel, or check a program that launches its kernel with uncann run"
            )
        near = difflib.get_close_matches(text.lower()[:100], (built_in.NAMES | rows.NAMES).values(), 1)
        advice = f"did you mean {near[0]}?" if near else f"allowed: {_KINDS}"
        raise UncannValueError(f"there is no operator, file or folder {quoted(text)}; {advice}")

    def _with_claims(self, operator: Operator, text: str) -> Found:
        place = Path(parts_of(text)[0])
        beside = place / "claims.toml" if place.is_dir() else place.with_suffix(".claims.toml")
        file = self._file or (claims_files.read(beside) if beside.is_file() else None)
        if not (isinstance(operator, OfFolder) and operator.opened.entries):
            return self._found(operator, file)
        if file and file.broadcast and isinstance(operator, operators.ProjectOperator):  # its layer does that
            file = replace(file, broadcast=None)
        found = self._found(operator, file)
        return found._replace(claims=claims_for(operator, found.claims, operators_of(operator.opened)))

    def _found(self, operator: Operator, file: Claims | None) -> Found:
        if file is None:
            return Found(operator, self._options)
        replaced = file.reference if isinstance(file.reference, str) and self._options.reference else None
        return Found(operator, self._options.over(file), replaced)

    def _in_file(self, file: str, name: str) -> Operator:
        members = vars(self._modules.of_file(file))
        defined = {key: each for key, each in members.items() if isinstance(each, Operator)}
        if name in defined or (not name and len(set(map(id, defined.values()))) == 1):
            return defined[name or next(iter(defined))]
        if titled := [each for each in defined.values() if each.name == name]:
            return titled[0]
        if isinstance(members.get(name), Kernel) and not defined:
            raise UncannValueError(f"{file}:{name} is a kernel alone; give it a tiling with ascendc.Operator")
        seen = f"has no operator {quoted(name)}" if name else f"defines {len(defined)} operators"
        allowed = ", ".join(f"{file}:{each}" for each in defined) or "a file that makes an ascendc.Operator"
        raise UncannValueError(f"{file} {seen}; allowed: {allowed}")

    def _reference(self, claims: Claims) -> tuple[str, Reference] | None:
        if (given := claims.reference) is None:
            return None
        if not isinstance(given, str):
            return name_of(given), UsersReference(given)
        if name := _built_in_name(given):
            return f"uncann's own for {name}", _as_reference(name)
        return given, UsersReference(self._modules.function(given))

    def _formula(self, found: Found) -> Formula | None:
        """None if it is the reference anyway."""
        if (given := found.claims.formula or found.replaced) in (None, found.claims.reference):
            return None
        if name := _built_in_name(str(given)):
            return lambda *arguments: list(map(Account.of, _as_reference(name)(*arguments)))
        try:
            if formula := getattr(self._modules.function(str(given)), "as_formula", None):
                return cast(Formula, formula)
            raise UncannValueError(
                f"the formula is {quoted(given)}; allowed: a built-in operator, or an exported one's"
            )
        except UncannValueError:
            if found.claims.formula:
                raise
        return None  # an ordinary reference leaves nothing open, and may have been replaced for being broken

    def _of_entry(self, operator: EntryOperator, found: Found, golden: tuple[str, Reference] | None) -> HandWritten:
        """A claims file's reference is for the kernel, and serves if the entry point has the same arguments."""
        is_alike = not operator.opened.definitions or any(
            len(each.inputs) == len(operator.inputs)
            and {*map(plain, operator.attributes)} <= {plain(attribute.name) for attribute in each.attributes}
            for each in operator.opened.definitions
        )
        reference = golden or (self._reference(found.claims) if is_alike or self._options.reference else None)
        if reference is None and operator.namesake is not None:
            reference = f"uncann's own for {operator.namesake.name}", operator.namesake.as_reference
        target = HandWritten(operator, found.claims, reference)
        target.overriding, target.terms = self._options, None if golden else self._terms(operator, found.claims)
        return target

    def _terms(self, operator: Operator, claims: Claims) -> Terms | None:
        """They are not for a case's own golden, which has its own tolerance and its own errors."""
        if (stated := claims.terms) is None:
            return None
        stated = self._modules.function(stated) if isinstance(stated, str) and ":" in stated else stated
        return Terms(stated, claims.axes or {}, operator.inputs, operator.outputs, list(operator.attributes))

    def target(
        self, found: Found, fallback: tuple[str, Reference] | None = None, golden: Golden | None = None
    ) -> Generable:
        own = None if golden is None else (golden.name, golden)
        if isinstance(operator := found.operator, EntryOperator):
            return self._of_entry(operator, found, own)
        reference = own or self._reference(found.claims)
        if isinstance(operator, str):
            if said := [each for each in ("formula", "axes", "lengths", "terms") if getattr(found.claims, each)]:
                raise UncannValueError(f"the claim {said[0]!r} is for a custom operator, and {operator} is built in")
            return (rows.OverRows if operator in rows.NAMES.values() else BuiltIn)(operator, found.claims, reference)
        if reference is None and operator.reference is not None:
            reference = "the operator's own", UsersReference(operator.reference)
        namesake = built_in.NAMES.get(plain(operator.name).removesuffix("custom"))
        if reference is None and fallback is None and namesake:
            reference = f"uncann's own for {namesake}, going by the name", built_in.as_reference(namesake)
        elif reference is None and fallback is None and (entry := entry_points.named(operator.name)):
            reference = (
                f"uncann's own for {entry[1].name}, going by the name",
                Entry(*entry, Claims(), None).as_reference,
            )
        if (reference := reference or fallback) is None:
            raise Untestable(
                f"{operator.name} has no reference; give one, as in --reference numpy.tanh or file.py:function"
            )
        fields = {name: getattr(operator, name) for name in ("axes", "lengths", "terms")}
        claims = found.claims.over(claims_files.from_table(fields, f"{operator.name}: "))
        is_project = isinstance(operator, operators.ProjectOperator)
        target = (Project if is_project else Custom)(cast(Any, operator), claims, reference)
        target.formula, target.overriding = self._formula(found), self._options
        target.terms = None if golden else self._terms(operator, claims)
        return target

    def goldens(self, file: Path, folder: Path | None) -> Goldens:
        return Goldens(self._modules, file, folder)

    def _named_by(self, case: Listed, found: Found) -> Found:
        """The entry point or the kernel of the same folder that the case names, if it has one."""
        if not isinstance(found.operator, OfFolder):
            return found
        wanted = plain(case.aclnn_name if case.names_entry_point else case.function)
        wanted = wanted.removeprefix("aclnn").removesuffix("getworkspacesize")
        if (key := (id(found.operator), wanted, case.names_entry_point)) not in self._named:
            members = {plain(each.name): each for each in operators_of(found.operator.opened)}
            names = [f"aclnn{wanted}", wanted] if case.names_entry_point else [wanted, f"aclnn{wanted}"]
            member = next(filter(None, map(members.get, names)), None)
            self._named[key] = found if member is None or member.name == found.operator.name else self.find(member)
        return self._named[key]

    def for_case(self, case: Listed, found: Found | None, goldens: Goldens) -> tuple[str, Target] | None:
        """With a key that tells it from the file's other targets. None if the case names no operator that we have."""
        entry, function = entry_points.named(case.aclnn_name), built_in.named_in_file(case.function)
        if found is None and entry is None and (function is None or case.names_entry_point):
            return None
        found = found and self._named_by(case, found)
        is_custom = found is not None and not isinstance(found.operator, str)
        golden = goldens.of(case) if is_custom and self._options.reference is None else None
        if golden or case.bound:  # which are the case's own
            target = self._new_for_case(entry, function, found, golden)
            if case.bound and not any(each.bound for each in (target.claims, *target.claims.by_dtype.values())):
                target.claims, target.share = replace(target.claims, bound=case.bound), case.share
                if isinstance(target, Custom):
                    target.terms = None
            return f"case {case.name}", target
        key = f"{entry[1].name if entry else function or ''} {id(found.operator) if found else ''}"
        if key not in self._made:
            self._made[key] = self._new_for_case(entry, function, found, None)
        return key, self._made[key]

    def _new_for_case(
        self, entry: tuple[str, EntryPoint] | None, function: str | None, found: Found | None, golden: Golden | None
    ) -> Target:
        if found is None and entry is not None:
            return Entry(*entry, self._claims, self._reference(self._claims))
        fallback: tuple[str, Reference] | None = None
        if entry is not None:
            fallback = f"uncann's own for {entry[1].name}", Entry(*entry, Claims(), None).as_reference
        elif function is not None:
            fallback = f"uncann's own for {function}", built_in.as_reference(function)
        target = self.target(found or Found(function or "", self._claims), fallback, golden)
        if target.reference == ITSELF:
            raise Untestable(f"{target.name} has no reference; give one, as in --reference file.py:function")
        return target


def _in_folder(place: str, member: str) -> Operator:
    """With no name, a folder stands for its kernel, or else for its first entry point."""
    if not (layout.is_operator_folder(Path(place)) or layout.host_sources(Path(place))):
        raise UncannValueError(
            f"{place} has no operator; allowed: a folder with op_host and op_kernel or with op_api, "
            "or one above such folders"
        )
    opened, member = operators.open_folder(place), member.removesuffix("GetWorkspaceSize")
    if member in (names := entry_names(opened)) or (names and not member and opened.project is None):
        for remark in opened.check():
            settings.current().reporter.say(remark)
        return EntryOperator(opened, member or names[0])
    kernels = [each.name for each in opened.definitions]
    generated = {f"aclnn{each}": each for each in kernels}  # such a call only passes its arguments on
    if (name := generated.get(member, member) or (kernels[0] if len(kernels) == 1 else "")) not in kernels:
        if opened.project is not None and name in opened.project.refused:
            return operators.load(opened, name)  # which says why
        allowed = ", ".join(f"{place}:{each}" for each in dict.fromkeys([*kernels, *(names or generated)]))
        seen = f"has no operator {quoted(member)}" if member else f"defines {len(kernels)} operators"
        raise UncannValueError(f"{place} {seen}; allowed: {allowed}")
    return operators.load(opened, name)


def parts_of(text: str) -> tuple[str, str]:
    """A file or a folder, and the name of an operator in it."""
    place, _, member = text.rpartition(":")
    return (place, member) if place and not os.path.exists(text) and os.sep not in member else (text, "")
