"""C prototypes, with marks that say how a call maps to `uncann.acl`.

`out T *name` is one of the results, and `inout` an argument too. `T name[length]` is a pointer to as many items as
the parameter `length` says, and `T name[length?]` may be null.
"""

import ctypes
import re
from typing import Any, NamedTuple

from uncann.base import dtypes

_DECLARATOR = re.compile(r"((?:in)?out )?(.*?) ?(\w+)(?:\[(\w+)(\?)?\])?")
_SAME = {"int32_t": "int", "size_t": "uint64_t", "aclrtStream": "void *"}
HANDLES = ("aclrtStream", "aclrtEvent", "aclrtContext", "aclrtDrvMemHandle", "aclmdlRI")
CALLBACKS = ("aclrtCallback", "aclrtHostFunc")
_NUMBERS: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    **dict.fromkeys((*HANDLES, *CALLBACKS), ctypes.c_void_p),
    **{f"{dtype.name}_t": getattr(ctypes, f"c_{dtype.name}") for dtype in dtypes.INTEGERS},
}


def c_type(name: str) -> Any:
    """Whatever is not listed is an enumeration or a status."""
    return ctypes.c_void_p if "*" in name else _NUMBERS.get(name.removeprefix("const "), ctypes.c_int)


class Parameter(NamedTuple):
    type: str  # of one item, if it has a length
    name: str
    is_output: bool
    length: str | None
    may_be_null: bool
    is_input: bool = True

    @property
    def c_type(self) -> str:
        return _joined(self.type, "*") if self.length else self.type


class Prototype(NamedTuple):
    text: str
    result: str
    name: str
    parameters: tuple[Parameter, ...]

    @classmethod
    def parse(cls, text: str) -> "Prototype":
        head, _, rest = " ".join(text.split()).removesuffix(")").partition("(")
        result, name, *_ = _parameter(head)
        return cls(f"{head}({rest})", result, name, tuple(_parameter(each) for each in rest.split(", ") if each))

    @property
    def types(self) -> list[str]:
        """Two functions with the same are called alike."""
        return [_SAME.get(name := each.c_type.removeprefix("const "), name) for each in self.parameters]

    @property
    def is_phase_one(self) -> bool:
        return self.name.startswith("aclnn") and self.name.endswith("GetWorkspaceSize")

    @property
    def declaration(self) -> str:
        parameters = ", ".join(_joined(each.c_type, each.name) for each in self.parameters)
        return f"{_joined(self.result, self.name)}({parameters or 'void'})"


def _parameter(text: str) -> Parameter:
    found = _DECLARATOR.fullmatch(text)
    if found is None:
        raise ValueError(f"{text!r} is not a declarator")
    return Parameter(found[2], found[3], bool(found[1]), found[4], bool(found[5]), found[1] != "out ")


def _joined(left: str, right: str) -> str:
    return left + right if left.endswith("*") else f"{left} {right}"


def parse_all(text: str) -> list[Prototype]:
    return [Prototype.parse(each) for each in text.split(";") if each.strip()]


def two_phases(name: str, parameters: list[str]) -> list[Prototype]:
    results = ["out uint64_t *workspaceSize", "out aclOpExecutor **executor"]
    return parse_all(
        f"aclnnStatus {name}GetWorkspaceSize({', '.join(parameters + results)});"
        f"aclnnStatus {name}(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);"
    )
