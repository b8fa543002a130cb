"""From what the user names to the function that is exported."""

import difflib
import inspect
from pathlib import Path
from typing import Any

from uncann.api.dispatch import BY_KEY
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.declarations import Operator
from uncann.engine.signatures import ElementFunction
from uncann.export import names
from uncann.export.program import Inexpressible
from uncann.ops import OPERATORS, ROW_OPERATORS
from uncann.verify import formatting
from uncann.verify.targets import built_in
from uncann.verify.targets.modules import Modules

OVER_ROWS = "it works along rows, and an exported kernel only goes element by element"


def find(target: str | ArrayFunction) -> tuple[ElementFunction, str, str]:
    """With the first paragraph of its docstring, and where it comes from."""
    found: Any = target
    origin = ""
    if isinstance(target, str):
        file, _, member = target.rpartition(":")
        if file:
            members = vars(Modules().of_file(file))
            fused = [name for name, each in members.items() if isinstance(each, ArrayFunction)]
            if member not in fused:
                seen = f"{member} is not made by uncann.fuse" if member in members else f"it has no {member!r}"
                raise UncannValueError(f"{file}: {seen}; allowed: {', '.join(fused) or 'a fused function'}")
            found, origin = members[member], f"{Path(file).name}:{member}"
        elif formatting.plain(target) in map(formatting.plain, ROW_OPERATORS):
            raise Inexpressible(OVER_ROWS)
        elif (name := built_in.NAMES.get(formatting.plain(target))) in OPERATORS:
            summary = f"The original: {_first_paragraph(OPERATORS[name].body)} This kernel has its own error bounds."
            return OPERATORS[name], summary, f"uncann.{name}"
        elif name is not None:
            raise Inexpressible("its operands are not a fixed set of tensors; write it out with uncann.fuse")
        else:
            near = difflib.get_close_matches(target.lower()[:100], OPERATORS, 1)
            advice = f"did you mean {near[0]}?" if near else "allowed: a name from `uncann ops`, or file.py:function"
            raise UncannValueError(f"there is no such operator; {advice}")
    if not isinstance(found, ArrayFunction):
        raise UncannTypeError("the target is no operator; allowed: a name, file.py:function or a fused function")
    function = BY_KEY[vars(found)["_key"]].function
    if isinstance(function, Operator):
        return find(function.name)
    return function, _first_paragraph(found) if vars(found).get("__doc__") else "", origin or function.name


def _first_paragraph(function: object) -> str:
    return names.one_line((inspect.getdoc(function) or "").partition("\n\n")[0])
