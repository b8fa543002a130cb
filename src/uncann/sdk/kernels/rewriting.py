"""Turning preprocessed Ascend C into C++. Text is only ever put in or blanked out, so every line keeps its number."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from uncann.base.text import c_string
from uncann.sdk.kernels.inferred_types import Uses, uses_cube
from uncann.sdk.kernels.source_text import Edit, Source, is_quoted, partner

ASSERT_MARK = "uncann_not_on_a_card"  # in what ASSERT gives, outside the CPU debug build
KERNEL_MARK = "__uncann_global__"  # what `__global__` is defined as

_KEYWORDS = re.compile(r"__(?<!\w__)(?:uncann_global|aicore|gm|ubuf)__\b")
_ATTRIBUTE = re.compile(r"\[\s*(?:host\s*,\s*)?aicore\s*(?:,\s*host\s*)?\]")
_INDEXED = re.compile(r"\b(?!(?:inline|static|constexpr|extern|explicit|void|__\w+__)\b)\w+\s*$")
_WORD = re.compile(r"\w+")
_GENERATED = re.compile(r"uncann/(?:register_)?instructions\.h$")
_FUNCTION = re.compile(
    r"^(?:template <.*>|inline)\n(?:__attribute__\(.*?\)\) )?\w+ (\w+)\(.*\{\n(?:    .*\n)*\}\n", re.MULTILINE
)
_CORE_TYPE = re.compile(r"::uncann::core_type\(\)")
_CONDITION = re.compile(r"\bif\b\s*(constexpr\b)?")
_WANTS_CONSTANT = re.compile(r"\b(?:constexpr|static_assert|template)\b|\w<[^<>()]*$")
_MIX = re.compile(r"__mix__\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_WORKSPACE = re.compile(r"__kfc_workspace__\b")
_POINTER = re.compile(r"\*\s*(?:(?:const|__\w+)\b\s*)*(\w*)\s*$")
_VECTOR_FUNCTION = re.compile(r"__simd_vf__\b")
# Formatters take the chevrons for shifts, and put spaces and line breaks inside them.
_OPENING, _CLOSING = re.compile(r"<(?:\s*<){2,}"), re.compile(r">\s*>\s*>(?=\s*\()")
_SCOPE = re.compile(r"(?:\bnamespace\b[\w\s:]*|\bextern\s*)$")
_RECORD = re.compile(r"(?:^|[;{}])\s*(struct|class)\s+(\w+)\s*$")
_KERNEL = re.compile(rf"{KERNEL_MARK}[^;]*?\bvoid\s+(\w+)\s*\((.*)\)\s*$", re.DOTALL)
_DECLARATOR = r"(\w+)\s*(?:\[[^\[\]]*\]\s*)*(?:=\s*[^,;{}()]*|=?\s*\{[^{};()]*\}\s*)?"
_MEMBER = re.compile(
    r"\s*(?!(?:static|using|typedef|friend|enum|struct|class|union)\b)(?:(?:\w|::)+\s+)+"
    rf"({_DECLARATOR}(?:,\s*{_DECLARATOR})*)"
)


def _callee_start(code: str, stop: int) -> int:
    at = stop
    while True:
        while at > 0 and code[at - 1].isspace():
            at -= 1
        if at > 0 and code[at - 1] in ">])":
            is_whole = code[at - 1] == ")"
            at = partner(code, at - 1)
            if is_whole or at < 0:
                return max(at, 0)
            continue
        while at > 0 and (code[at - 1].isalnum() or code[at - 1] == "_"):
            at -= 1
        before = len(code[max(at - 200, 0) : at].rstrip()) + max(at - 200, 0)
        if code[before - 2 : before] != "::":
            return at
        at = before - 2
        if not code[at - 1].isalnum() and code[at - 1] not in "_>":
            return at


def _launches(code: str) -> Iterator[Edit]:
    # A project's build for a card leaves out host functions, so a launch that is left in its kernel need not be valid.
    is_project = "void uncann_entry(" in code
    for opening in _OPENING.finditer(code):
        if opening[0].count("<") > 3:
            continue  # two shifts, with a literal blanked out between them
        if code[max(opening.start() - 200, 0) : opening.start()].rstrip().endswith("operator"):
            continue
        for closing in _CLOSING.finditer(code, opening.end()):
            first = code.index("(", closing.end())
            last = partner(code, first)
            if code[last + 1 : last + 200].lstrip()[:1] in (",", ">"):
                continue  # a cast inside the configuration
            start = _callee_start(code, opening.start())
            if is_project:
                yield start, last + 1, "void()"
                break
            name, names = ("".join(code[start : opening.start()].split()), " ".join(code[first + 1 : last].split()))
            yield start, start, "::uncann::configure([&](auto &...uncann_arguments) { "
            site = f"::uncann::Site(__builtin_FILE(), __builtin_LINE() - {code.count(chr(10), start, opening.start())})"
            yield *opening.span(), f"(uncann_arguments...); }}, {site}, {c_string(name)}, {c_string(names)}, "
            yield *closing.span(), ")"
            break


def _definitions(code: str, *, has_aliases: bool = False) -> Iterator[tuple[str, int, int]]:
    """The head, and the two braces, of each thing that is defined outside any class or function."""
    at = 0
    while (found := re.compile(r"[{};]").search(code, at)) is not None:
        head, opening = code[at : found.start()], found.start()
        at = found.end()
        if has_aliases and found[0] == ";" and re.search(r"\b(?:using|typedef)\b", head):
            yield head.strip(), opening, opening
        if found[0] == "{" and not _SCOPE.search(head.strip() + " "):
            closing = partner(code, opening)
            if closing < 0:
                return
            yield head.strip(), opening, closing
            at = closing + 1


def _additions(code: str, has_auto_sync: bool) -> Iterator[Edit]:
    definitions = list(_definitions(code))
    # The option belongs to the file that defines a kernel, and one program may have files of both kinds.
    for head, opening, _ in () if has_auto_sync else definitions:
        if KERNEL_MARK in head:
            yield opening + 1, opening + 1, ' ::uncann::issue(::uncann::Site(), "NoAutoSync"); '
    kernels = [(found, head, closing) for head, _, closing in definitions if (found := _KERNEL.search(head))]
    counts = Counter(found[1] for found, _, _ in kernels)
    for found, head, closing in kernels:
        if counts[found[1]] == 1 and not re.search(r"\btemplate\b", head):
            yield closing + 1, closing + 1, _stub(found[1], " ".join(found[2].split()))
    for head, opening, closing in definitions:
        if (record := _RECORD.search(head)) and (end := re.compile(r"\s*;").match(code, closing + 1)):
            yield end.end(), end.end(), _fields(record[2], code[opening + 1 : closing], record[1] == "struct")


def _stub(name: str, parameters: str) -> str:
    """What aclrtlaunch_<name>.h calls."""
    return (
        f' extern "C" __attribute__((weak, visibility("default"))) uint32_t uncann_stub_{name}('
        "::uncann::Site uncann_site, int64_t uncann_blocks, void *uncann_stream, const ::uncann::Word *uncann_words, "
        "size_t uncann_count) { "
        f"return ::uncann::launch_words({{uncann_site, {c_string(name)}, {c_string(parameters)}, uncann_blocks, "
        f"uncann_stream, false}}, {name}, uncann_words, uncann_count); }}"
    )


def _fields(name: str, body: str, is_public: bool) -> str:
    """What lets a plain struct be printed. Nothing for one that has more than public data."""
    rest = re.sub(r"^\s*public\s*:", "", body)
    members = [_MEMBER.fullmatch(" ".join(each.split())) for each in rest.split(";") if each.strip()]
    if not members or not all(members) or not (is_public or rest != body):
        return ""
    declared = (re.sub(r"\{[^{}]*\}|\[[^\[\]]*\]", "", member[1]) for member in members if member)
    names = [re.split(r"\W", each.strip())[0] for declarators in declared for each in declarators.split(",")]
    calls = " ".join(f'uncann_print("{field}", uncann_all.{field});' for field in names)
    return (
        f' extern "C++" {{ template <typename UncannPrinter> void uncann_fields(const struct {name} &uncann_all, '
        f"UncannPrinter &uncann_print) {{ {calls} }} }}"
    )


def _attributes(code: str) -> Iterator[Edit]:
    """`[aicore]` is what the vendor defines `__aicore__` as, and some kernels do so themselves."""
    for found in _ATTRIBUTE.finditer(code):
        if not _INDEXED.search(code, max(found.start() - 100, 0), found.start()):
            yield *found.span(), " __aicore__ "


def _kernel_types(code: str) -> Iterator[Edit]:
    for found in _MIX.finditer(code):
        yield *found.span(), ""
        body = re.compile(r"[{;]").search(code, partner(code, code.index("(", found.end())))
        if body and body[0] == "{":
            kind = "AIV_1_0" if found[1] == "0" else f"AIC_{found[1]}_{found[2]}"
            yield body.end(), body.end(), f" ::uncann::kernel_type(KERNEL_TYPE_MIX_{kind}); "


def _parameters(code: str, opening: int) -> list[tuple[int, int]]:
    """The span of each one of the function whose body opens there."""
    stop = code.rindex(")", 0, opening)
    cuts, depth = [partner(code, stop)], 0
    for at in range(cuts[0] + 1, stop):
        depth += (code[at] in "(<[{") - (code[at] in ")>]}")
        cuts += [at] * (code[at] == "," and not depth)
    return [(first + 1, last) for first, last in pairwise([*cuts, stop])]


def _workspaces(code: str, macros: Collection[str]) -> Iterator[Edit]:
    """The system's is the marked parameter, or with HAVE_WORKSPACE the last one but for HAVE_TILING's."""
    marks = [found.span() for found in _WORKSPACE.finditer(code)]
    yield from ((*span, "") for span in marks)
    for head, opening, _ in _definitions(code) if marks or "HAVE_WORKSPACE" in macros else ():
        spans = _parameters(code, opening) if KERNEL_MARK in head else []
        by_place = spans[: -1 if "HAVE_TILING" in macros else None][-1:] if "HAVE_WORKSPACE" in macros else []
        for start, stop in [span for span in spans if _WORKSPACE.search(code, *span)][:1] or by_place:
            if found := _POINTER.search(code, start, stop):
                if not (name := found[1]):
                    yield stop, stop, f" {(name := 'uncann_workspace')}"
                yield opening + 1, opening + 1, f" ::AscendC::SetSysWorkspace((__gm__ uint8_t *){name}); "


def _vector_functions(code: str) -> Iterator[Edit]:
    """One that is called directly is a scope too, as if asc_vf_call had started it."""
    for found in _VECTOR_FUNCTION.finditer(code):
        yield *found.span(), ""
        at = found.end()
        while (mark := re.compile(r"[({;]").search(code, at)) and mark[0] == "(":
            at = max(partner(code, mark.start()), mark.end())
        if mark and mark[0] == "{":
            yield mark.end(), mark.end(), " const ::uncann::VectorFunction uncann_function; "


def _cores(code: str, has_cube_build: bool) -> Iterator[Edit]:
    """What lets one build serve both kinds of core."""
    definitions = list(_definitions(code, has_aliases=True)) if has_cube_build or uses_cube(code) else []
    uses = Uses((head, code[opening:closing]) for head, opening, closing in definitions)
    for head, opening, closing in definitions:
        if KERNEL_MARK in head and (kind := uses.type_of(code[opening:closing])):
            yield opening + 1, opening + 1, f" ::uncann::inferred_type(KERNEL_TYPE_{kind}); "
        if KERNEL_MARK in head and has_cube_build:
            yield opening + 1, opening + 1, ' ::uncann::issue(::uncann::Site(), "SecondBuild"); '
    for found in _CORE_TYPE.finditer(code):
        start = max(code.rfind(mark, 0, found.start()) for mark in ";{}") + 1
        if (condition := _CONDITION.search(code, start, found.start())) is None:
            if not definitions and _WANTS_CONSTANT.search(code, start, found.start()):
                yield *found.span(), "::AscendC::AIV"
        elif condition[1] and not _CORE_TYPE.search(code, start, found.start()):
            yield *condition.span(1), ""


def is_kernel(preprocessed: bytes) -> bool:
    """Whether it includes kernel_operator.h."""
    return b"uncann_issue" in preprocessed and b"launch_words" in preprocessed


def rewritten(source: Source, has_auto_sync: bool, has_cube_build: bool, macros: Collection[str]) -> bytes:
    """The keywords stay, for the check of the kernels' C++. `macros` are the names that the command line defines."""
    return source.edited(
        [
            *_launches(source.code),
            *_additions(source.code, has_auto_sync),
            *_attributes(source.code),
            *_kernel_types(source.code),
            *_workspaces(source.code, macros),
            *_vector_functions(source.code),
            *_cores(source.code, has_cube_build),
        ]
    )


def for_the_compiler(source: Source) -> bytes:
    """Without Ascend C's keywords, and without the many instructions that nothing names, which take time to read."""
    text, parts, at = source.text, [], 0
    generated = [each for each in source.regions if _GENERATED.search(each.file) and not each.is_users]
    others = (each for each in source.regions if "/c++/" not in each.file or each.is_users)
    named = {word for each in others if each not in generated for word in _WORD.findall(text, each.start, each.stop)}
    for start, stop, *_ in generated:
        kept = _FUNCTION.sub(lambda each: each[0] if each[1] in named else "\n" * each[0].count("\n"), text[start:stop])
        parts += [text[at:start], kept]
        at = stop
    blanked = _KEYWORDS.sub(
        lambda each: each[0] if is_quoted(each) else " " * len(each[0]), "".join([*parts, text[at:]])
    )
    return blanked.encode("latin-1")
