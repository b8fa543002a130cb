"""What a project says of itself: its claims, its reference, its case file and its README."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from uncann.base.socs import DEFAULT, Family
from uncann.export import names
from uncann.export.bounds import USUAL_REACH
from uncann.export.designs import Design, Signature
from uncann.export.filling import filled
from uncann.export.formulas import literal
from uncann.export.propagation import STATED_ERRORS
from uncann.verify import spelling
from uncann.verify.claims import Range
from uncann.verify.formats import limits

_IN_CASES = {FLOAT16: "fp16", BFLOAT16: "bf16", FLOAT32: "fp32"}
_SHAPES = ([1], [31], [8, 2048], [3, 5, 1021], [200003])
_BROADCASTS = (([37, 129], [129]), ([37, 129], [37, 1]), ([8193], [1]), ([2, 1, 33], [3, 1]))


def files(design: Design) -> dict[str, str]:
    texts = {
        "claims.toml": "\n".join(_claims(design)) + "\n",
        "cases.json": "[\n" + ",\n".join(map(json.dumps, _cases(design))) + "\n]\n",
        "README.md": _readme(design),
    }
    return texts if design.subject.built_in else texts | {"reference.py": "\n".join(_reference(design)) + "\n"}


def _claims(design: Design) -> Iterator[str]:
    subject = design.subject
    yield "# What `uncann test` holds this operator to. README.md says how the bounds were derived."
    yield f'reference = "{subject.built_in.name if subject.built_in else "reference.py:reference"}"'
    yield from ["broadcast = true"] * design.broadcasts
    yield f"nonfinite = {json.dumps(design.takes_nonfinite)}"
    if subject.attributes:
        pairs = (f"{each.name} = {json.dumps(each.values, ensure_ascii=False)}" for each in subject.attributes)
        yield f"attributes = {{ {', '.join(pairs)} }}"
    for dtype in dict.fromkeys(
        each for signature in design.signatures for each in signature.inputs + signature.outputs
    ):
        ranges = {each.name: design.range_of(at, dtype) for at, each in enumerate(subject.inputs)}
        spelled = ", ".join(f"{name} = {json.dumps(ends)}" for name, ends in ranges.items() if ends)
        lines = [f"ranges = {{ {spelled} }}"] * bool(spelled and dtype.name != "bool")
        if dtype.is_float and (ulp := design.bound_of(dtype)) is not None:
            lines.append(f"ulp = {ulp:g}")
        yield from ["", f"[{dtype}]", *lines] * bool(lines)


def _reference(design: Design) -> Iterator[str]:
    subject = design.subject
    yield f"# The reference for {design.name}: the operators that {names.one_line(subject.origin)} calls."
    yield "from uncann.export.stepwise import Stepwise, op"
    yield from ("", "", "@Stepwise", f"def reference({', '.join(subject.taken)}):")
    for signature, modes, formula in design.choices_of(lambda path: path.formula):
        tests = [_holds(name, value) for name, value in modes.items()]
        if signature:
            pairs = zip(subject.inputs, signature.inputs, strict=True)
            tests += [f"{each.name}.dtype == {literal(dtype)}" for each, dtype in pairs]
        yield from [f"    if {' and '.join(tests)}:"] * bool(tests)
        yield from (f"{'    ' * (1 + bool(tests))}{line}" for line in formula.as_python())


def _holds(name: str, value: Any) -> str:
    return f"{'not ' * (not value)}{name}" if isinstance(value, bool) else f"{name} == {literal(value)}"


def _cases(design: Design) -> Iterator[dict[str, Any]]:
    subject, variants, number = design.subject, design.subject.variants(), 0
    count = len(subject.inputs)
    shapes = [[each] * count for each in _SHAPES]
    shapes += [[first] * (count - 1) + [last] for first, last in _BROADCASTS] * design.broadcasts
    for signature in design.signatures:
        for at in range(max(len(shapes), len(variants))):
            inputs: list[dict[str, Any]] = []
            for position, (each, dtype) in enumerate(zip(subject.inputs, signature.inputs, strict=True)):
                low, high = design.range_of(position, dtype) or limits(dtype.name)
                shape, ends = shapes[at % len(shapes)][position], [max(low, -USUAL_REACH), min(high, USUAL_REACH)]
                inputs.append(_argument(each.name, "tensor", _IN_CASES.get(dtype, dtype.name), shape, ends))
            values = variants[at % len(variants)]
            inputs += [_argument(each.name, "attr", each.type, None, values[each.name]) for each in subject.attributes]
            function = f"uncann.{subject.built_in.name}" if subject.built_in else design.stem
            yield {"id": number, "name": function, "aclnn_name": design.name, "backward": False, "inputs": inputs}
            number += 1


def _argument(name: str, kind: str, dtype: str, shape: list[int] | None, values: Any) -> dict[str, Any]:
    return {"name": name, "type": kind, "required": True, "dtype": dtype, "shape": shape, "range_values": values}


def _range_text(name: str, dtype: DType, ends: Range | None) -> str:
    (low, high), (least, greatest) = ends or limits(dtype.name), limits(dtype.name)
    if (low, high) == (least, greatest):
        return ""
    return f"{low:.6g} <= " * (low > least) + name + f" <= {high:.6g}" * (high < greatest)


def _row(design: Design, signature: Signature) -> tuple[str, str, str, str]:
    pairs = enumerate(zip(design.subject.inputs, signature.inputs, strict=True))
    ranges = [_range_text(each.name, dtype, design.range_of(at, dtype)) for at, (each, dtype) in pairs]
    unit = "ULP of the largest term" if signature.promise.has_terms else "ULP"
    bounds = [f"{ulp:g} {unit}" if (ulp := design.bound_of(each)) else "exact" for each in signature.outputs]
    return (
        spelling.joined([each.name for each in signature.inputs]),
        spelling.joined([each.name for each in signature.outputs]),
        ", ".join(dict.fromkeys(bounds)),
        ", ".join(filter(None, ranges)) or "every finite value",
    )


def table(design: Design) -> list[Sequence[str]]:
    return [("Inputs", "Results", "Error at most", "For"), *(_row(design, each) for each in design.signatures)]


def remarks(design: Design) -> Iterator[str]:
    """What a user would not expect."""
    if not design.takes_nonfinite:
        yield "Nothing is claimed for NaN or infinite inputs."
    if any(each.promise.cancels for each in design.signatures):
        yield (
            "Terms of this formula can cancel. Near a root no float32 code for it meets Ascend's standard, which is "
            "relative to the result, so the bound is relative to the largest term."
        )
    if any(each.promise.has_gaps for each in design.signatures):
        yield (
            "Nothing is claimed where the reference has no one answer: where rounding decides a comparison, or an "
            "intermediate result may leave float32's range."
        )
    if design.buffers_in < 2 or design.buffers_out < 2:
        yield "With more than four inputs or results, the AI Core has events for one buffer in each of their queues."
    if design.soc.family not in (Family.A2, Family.A3):
        yield f"The model follows Atlas A2. {design.soc.name} may treat overflow and subnormals otherwise."
    yield from (f"{dtype} is left out: {reason}." for dtype, reason in design.left_out.items())


def soc_option(design: Design) -> str:
    """For `uncann test`, which would otherwise take a typical chip of the family."""
    return f" --soc {design.soc.name}" * (design.soc.name != DEFAULT)


def _readme(design: Design) -> str:
    assumed = [f"{name} within {STATED_ERRORS[name]} ULP" for name in design.instructions if name in STATED_ERRORS]
    assumed += ["an exact Fmod"] * ("Fmod" in design.instructions)
    notes = [
        "The bounds were derived when the project was written, by propagating each instruction's error through the "
        f"kernel's formula. They assume {', '.join([*assumed, 'IEEE 754 arithmetic'])}, as on the model. Measure them "
        "on your card before you rely on them.",
        *["They are for the attributes' values in claims.toml."] * bool(design.subject.numbers),
        *["NaN and the infinities are claimed too."] * design.takes_nonfinite,
        *["The inputs broadcast against each other."] * design.broadcasts,
        *remarks(design),
    ]
    head, *rows = (f"| {' | '.join(row)} |" for row in table(design))
    fields = {
        "name": design.name,
        "stem": design.stem,
        "soc": design.soc.name,
        "origin": f"`{names.one_line(design.subject.origin).replace('`', '')}`",
        "soc_option": soc_option(design),
        "summary": textwrap.wrap(design.subject.summary, 120),
        "formula": design.formula_text(),
        "table": [head, "|---|---|---|---|", *rows],
        "notes": [line for each in notes for line in textwrap.wrap(f"- {each}", 120, subsequent_indent="  ")],
    }
    return filled("README.md", fields)
