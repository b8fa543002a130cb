"""What the vendor's compiler accepts and the system's does not. Each is repaired only after it has been refused."""

import re
from collections.abc import Iterator
from pathlib import Path

from uncann.diagnostics.findings import Site
from uncann.sdk.kernels.rewriting import ASSERT_MARK
from uncann.sdk.kernels.source_text import Edit, Source, partner

_ERROR = re.compile(r"^(.+?):(\d+):\d+: error: (.*)", re.MULTILINE)
_UNKNOWN = re.compile(
    r"declared|not a member|no (?:member|type|template) named|not name a|unknown type|incomplete type"
)
# What g++ and clang++ say of `condition ? half : 0`.
_MIXED_CHOICE = re.compile(r"(?:operands to .?\?:|conditional expression is ambiguous).*Narrow<")
_CHOICE_MARKS = re.compile(r"::|[?:()\[\]{}]")
_OPTIONS = re.compile(r"\b(?:static\s+const(?:expr)?|const(?:expr)?\s+static)\s+([\w:]*(?:Trait|Config))\s+\w+\s*[={]")
_AMBIGUOUS = re.compile(r"reference to '(\w+)' is ambiguous")
_MEMBER = re.compile(r"uncann::Member<[^<>]*> (\w+)(?:, (\w+);)?")
_ASSIGNED_BRACES = re.compile(r"[;{}]\s*(\w+)\s*=\s*\{")
_INDEX = r"(?:\[[^\[\]]*\])?"

LIBM = (
    r"(?:a?(?:sin|cos|tan)h?|atan2|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma|ceil|floor|"
    r"trunc|l{0,2}(?:round|rint)|nearbyint|f(?:abs|mod|max|min|ma|dim)|remainder|copysign|nextafter|(?:fr|ld)exp|"
    r"modf|scalbn|nan)[fl]?"
)
# kernel_operator.h includes none of these, since kernels define some of their names. A file gets those that it misses.
_HEADERS = {
    "kernel_operator.h": r"__aicore__|__gm__|__ubuf__|half|bfloat16_t",
    "stdint.h": r"u?int\d+_t|u?intptr_t",
    "stddef.h": r"size_t|ptrdiff_t",
    "sys/types.h": r"u(?:short|int|long)|ssize_t",
    "cstdint": r"std::(?:u?int\d+_t|u?intptr_t)",
    "climits": r"(?:[SU]?CHAR|U?(?:SHRT|INT|L?LONG))_(?:MAX|MIN|BIT)|PATH_MAX",
    "cfloat": r"(?:FLT|L?DBL)_[A-Z_\d]+",
    "cmath": r"INFINITY|NAN|HUGE_VAL[FL]?|M_[A-Z_\d]+|FP_[A-Z]+|std::(?:abs|is(?:nan|inf|finite|normal)|signbit)|"
    rf"(?:std::)?{LIBM}",
    "cstdio": r"(?:std::)?(?:v?(?:f|s|sn)?(?:printf|scanf)|f?put[sc]|putchar|perror|FILE|"
    r"f(?:open|close|read|write|flush|seek|tell|gets|eof))|std(?:in|out|err)|EOF|SEEK_\w+",
    "cstdlib": r"(?:std::)?(?:[mc]alloc|realloc|aligned_alloc|free|exit|abort|atexit|ato(?:f|i|l|ll)|strto\w+|s?rand|"
    r"l{1,2}abs|qsort|[gs]etenv|system)|drand48|RAND_MAX|EXIT_\w+",
    "cstring": r"(?:std::)?(?:mem(?:cpy|move|set|cmp|chr)|str(?:n?(?:len|cmp|cpy|cat)|str|r?chr|error))",
    "securec.h": r"mem(?:cpy|move|set)_s|errno(?:_t)?|EOK|EINVAL|ERANGE",
    "algorithm": r"std::(?:min|max|(?:fill|copy)(?:_n)?|equal)",
    "array": r"std::array",
    "uncann/rare_names.h": r"(?:AscendC::)?(?:ONE_BLOCK_SIZE|HALF_FACTOR|INT4_TWO|DEFAULT_DATA_COPY_(?:NBURST|STRIDE)|"
    r"(?:FLOAT|HALF)_REPEAT_SIZE|MAX_REPEAT_(?:FLOAT|HALF)_SIZE|ConstCeil|GetUBSizeInBytes)|(?:bcnt|sff)[01]|clz|"
    r"sflbits|conv_f322(?:s32[acfr]|f16o)|get_sys_cnt|trap|float_t",
    "uncann/tuples.h": r"(?:[sS]td::)?(?:tuple\w*|make_tuple|forward_as_tuple|tie)|[sS]td::get",
}


def _errors(printed: str) -> list[tuple[Site, str]]:
    plain = re.sub(r"\x1b\[[\d;]*[mK]", "", re.sub("[\u2018\u2019]", "'", printed))
    return [(Site(file, int(line)), message) for file, line, message in _ERROR.findall(plain)]


def missing_headers(printed: str) -> list[str]:
    names = set()
    for _, message in _errors(printed):
        quoted = re.findall(r"'([\w:]+)'", re.split(r"; did you mean", message)[0])
        if quoted and _UNKNOWN.search(message):
            scope = quoted[1].rpartition("::")[2] + "::" if len(quoted) > 1 else ""
            names.add(scope + quoted[0])
    return [header for header, pattern in _HEADERS.items() if any(re.fullmatch(pattern, name) for name in names)]


def is_in_assert(preprocessed: bytes, printed: str) -> bool:
    source = Source(preprocessed)
    return any(ASSERT_MARK in source.text[slice(*span)] for site, _ in _errors(printed) for span in source.spans(site))


def repaired(preprocessed: bytes, printed: str) -> bytes:
    """The same if nothing more can be done."""
    source, errors = Source(preprocessed), _errors(printed)
    if plain := [*_made_plain(source, printed)]:
        return source.edited(plain)
    if "internal compiler error" in printed:
        return source.edited(_options_made_dependent(source.code))
    ambiguous = {found[1] for _, message in errors if (found := _AMBIGUOUS.search(message))}
    edits = set(_ours_renamed(source, ambiguous) if ambiguous else ())
    for site, message in errors:
        for start, stop in source.spans(site):
            edits.update(_promoted(source.code, start, stop) if _MIXED_CHOICE.search(message) else ())
            edits.update(_templates_declared(source, start, stop))
            edits.update(_made_dependent(source.code, start, stop) if "matching function" in message else ())
            edits.update(_constructed(source.code, start, stop, message) if "narrowing" in message else ())
            edits.update(_braces_named(source.code, start, stop) if "is ambiguous" in message else ())
    # Any other error in such a call is worth a try too, if nothing else is.
    spans = () if edits else (span for site, _ in errors for span in source.spans(site))
    return source.edited(edits or {edit for span in spans for edit in _made_dependent(source.code, *span)})


def _made_plain(source: Source, printed: str) -> Iterator[Edit]:
    """A struct's field and `block_idx` are numbers on a card. Here they are objects, which a template would deduce."""
    kinds = [r"block_(?:idx|num)"] if "uncann::Register<" in printed else []
    if "uncann::Member<" in printed:
        fields = "|".join({name for names in _MEMBER.findall(source.text) for name in names if name})
        kinds.append(rf"(?:\w+{_INDEX}(?:\.|->))+(?:{fields}){_INDEX}")
    for kind in kinds:
        for use in re.finditer(rf"(?:(?<!::plain)[(,]|\bauto\s+\w+\s*=)\s*({kind})(?=\s*[,);])", source.code):
            yield from ((use.start(1), use.start(1), "::uncann::plain("), (use.end(1), use.end(1), ", 0)"))


def _colon(code: str, question: int) -> int:
    """The position of the colon that belongs to a question mark, or -1."""
    depth = 0
    for mark in _CHOICE_MARKS.finditer(code, question):
        depth += (mark[0] in "?([{") - (mark[0] in ":)]}")
        if depth == 0:
            return mark.start() if mark[0] == ":" else -1
    return -1


def _promoted(code: str, start: int, stop: int) -> Iterator[Edit]:
    """A class cannot meet a number in `?:` as the card's half can. A `+` makes it a float."""
    for question in re.compile(r"\?(?!\+ )").finditer(code, start, stop + 2):
        if question.start() < stop and (colon := _colon(code, question.start())) > 0:
            yield from ((at, at, "+ ") for at in (question.end(), colon + 1))


def _made_dependent(code: str, start: int, stop: int) -> Iterator[Edit]:
    """The vendor's clang checks a call with `this->member` in it only if the call is instantiated."""
    first, last = code.rfind(";", 0, start) + 1, code.find(";", stop - 1)
    for use in re.compile(r"\bthis(?=\s*->\s*\w+\b(?!\s*(?:<|\.\s*\w+\s*<)))").finditer(code, first, last):
        yield use.start(), use.start(), "::uncann::dependent("
        yield use.end(), use.end(), ")"


def _options_made_dependent(code: str) -> Iterator[Edit]:
    """g++ 12 crashes if a template's own static constant is a template argument in a call that depends on nothing."""
    for found in _OPTIONS.finditer(code):
        yield found.start(1), found.start(1), "::uncann::Dependent<"
        yield found.end(1), found.end(1), ", sizeof(__PRETTY_FUNCTION__)>"
    # That does nothing for a member of a class template, so its uses change too.
    for use in re.finditer(r"\bCast\s*<[\w:\s]+,[\w:\s]+,\s*(\w+)\s*>", code):
        if re.search(rf"\bCastTrait\s+{use[1]}\b", code):
            yield use.start(1), use.start(1), "*&"


def _templates_declared(source: Source, start: int, stop: int) -> Iterator[Edit]:
    """Before C++20, g++ looks for `Add<T>(tensor)` in the tensor's namespace only if it knows some template Add."""
    code = source.code
    for use in re.compile(r"(?<![\w:.>])([A-Z]\w*)\s*<").finditer(code, start, stop):
        name, closing = use[1], partner(code[: use.end() + 500], use.end() - 1)
        declaration = f"template <typename> void {name}(struct UncannNothing *); "
        if (
            closing > 0
            and code[closing + 1 : closing + 200].lstrip().startswith("(")
            and declaration not in source.text
            and re.search(rf"\bvoid {name}\([^)]*Tensor<", source.text)
            and not re.search(rf"\b(?:class|struct|using|void) {name}\b", code)
            and (first := re.search(r"^[^#\n]", source.text, re.MULTILINE))
        ):
            yield first.start(), first.start(), declaration


def _braces_named(code: str, start: int, stop: int) -> Iterator[Edit]:
    """g++ thinks that DataCopy's last `{}` could be the caller's line as well."""
    for found in re.compile(r"\bDataCopy\b[^;]*,\s*(?=\{\s*\}\s*\)\s*;)").finditer(
        code, code.rfind(";", 0, start), stop
    ):
        yield found.end(), found.end(), "::AscendC::DataCopyEnhancedParams"


def _constructed(code: str, start: int, stop: int, message: str) -> Iterator[Edit]:
    """The vendor's clang never checks `params = {n}` for narrowing if n waits for a template's arguments."""
    has_member = ">*)this)->" in message
    for found in _ASSIGNED_BRACES.finditer(code, code.rfind(";", 0, start), code.find(";", stop - 1)):
        closing = partner(code, opening := found.end() - 1)
        sized = re.findall(r"\bsizeof\s*\(\s*(\w+)\s*\)", code[opening:closing])
        is_dependent = any(re.search(rf"\b(?:typename|class)\s+{name}\s*[,>=]", code) for name in sized)
        if (has_member or is_dependent) and re.search(rf"\wParams\s[\w\s,]*\b{found[1]}\b", code):
            yield from ((opening, opening + 1, f"decltype({found[1]})("), (closing, closing + 1, ")"))


def _ours_renamed(source: Source, names: set[str]) -> Iterator[Edit]:
    """The vendor's constants differ from release to release, so a kernel's own PI wins over AscendC's."""
    name = re.compile(rf'(?<![\w"])(?:{"|".join(sorted(names))})(?![\w"])')
    for start, stop, file, _, is_users in source.regions:
        is_ours = not is_users and Path(file).parent.name == "uncann"
        for use in name.finditer(source.code if is_users else source.text, start, stop):
            if is_ours or (is_users and source.code.endswith("AscendC::", 0, use.start())):
                yield use.start(), use.start(), "uncann_"
