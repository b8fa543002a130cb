"""Fills in a template: `$name` is replaced, and lines between `@if name`, `@else` and `@end` are kept or dropped."""

import re
from collections.abc import Mapping
from importlib import resources
from string import Template

_WIDTH = 120


def filled(template: str, fields: Mapping[str, object]) -> str:
    """A list stands for several lines, each indented like the first."""
    lines, conditions = [], list[bool]()
    for line in (resources.files(__package__) / "templates" / f"{template}.in").read_text("utf-8").splitlines():
        if line.startswith("@if "):
            conditions.append(bool(fields[line.removeprefix("@if ")]))
        elif line == "@else":
            conditions[-1] = not conditions[-1]
        elif line == "@end":
            conditions.pop()
        elif all(conditions):
            whole = re.fullmatch(r"( *)\$(\w+)", line)
            if whole and isinstance(several := fields[whole[2]], list):
                lines += [(whole[1] + each).rstrip() for each in several]
            else:
                lines.append(Template(line).substitute(fields))
    return "".join(f"{_wrapped(line)}\n" for line in lines)


def _wrapped(line: str) -> str:
    """Only a list of addresses grows with the operator."""
    if len(line) <= _WIDTH or ", GM_ADDR" not in line or line.lstrip().startswith("//"):
        return line
    margin, cut = line.index("(") + 1, line.rfind(", ", 0, _WIDTH)
    if cut < margin:
        return line
    return f"{line[: cut + 1]}\n{' ' * margin}{line[cut + 2 :]}"
