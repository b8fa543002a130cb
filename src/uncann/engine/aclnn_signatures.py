"""How an operator is spelled in aclnn, and what its entry points accept."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from uncann.base.dtypes import BFLOAT16, DType
from uncann.base.socs import Family


class Passed(Enum):
    """What an entry point's parameter is. A declaration writes the name in lower case, and nothing for a tensor."""

    TENSOR = auto()
    MASK = auto()  # a tensor of bool or uint8
    UNUSED = auto()  # a tensor that nothing looks at
    OUT = auto()
    CONST_OUT = auto()  # which the header declares const
    IN_PLACE = auto()
    LIST = auto()  # of tensors, which an element-wise operator folds
    OUT_LIST = auto()
    CONST_OUT_LIST = auto()
    SCALAR = auto()
    SCALARS = auto()
    AXES = auto()  # an array of integers
    BOOLS = auto()
    FLOATS = auto()
    DTYPE = auto()
    TEXT = auto()
    BOOL = auto()
    INT8 = auto()
    INT = auto()
    INT64 = auto()
    FLOAT = auto()
    DOUBLE = auto()


WRITTEN = (Passed.OUT, Passed.CONST_OUT, Passed.IN_PLACE, Passed.OUT_LIST, Passed.CONST_OUT_LIST)
TENSORS = (Passed.TENSOR, Passed.MASK, Passed.UNUSED, Passed.OUT, Passed.CONST_OUT, Passed.IN_PLACE)
LISTS = (Passed.LIST, Passed.OUT_LIST, Passed.CONST_OUT_LIST)


class Parameter(NamedTuple):
    name: str
    passed: Passed
    is_optional: bool = False


class Aclnn(NamedTuple):
    """Entry points of an operator that accept the same dtypes.

    `calls` is like "[Inplace]Adds(self, scalar other); InplaceZero(selfRef)". The brackets give both forms, and `?`
    marks what may be null. `out` is added at the end unless an output is named. The parameters are the operator's
    leading ones, in order, or else `prepare` makes those from them.
    """

    calls: str
    dtypes: tuple[DType, ...]  # on Atlas A2 and A3
    headers: str = ""  # without aclnn_ and .h; by default each call's own name in snake case
    families: tuple[Family, ...] = tuple(Family)
    out_dtypes: tuple[DType, ...] | None = None  # by default the same
    mixed_dtypes: bool = True  # whether the inputs may differ, and `out` be anything the result casts to
    broadcasts: bool = True
    only_nd_format: bool = False
    mixed_formats: bool = True
    takes_empty: bool = True
    own_dtypes: tuple[tuple[str, tuple[DType, ...]], ...] = ()  # of the tensors and scalars that have their own list
    not_negative: tuple[str, str] | None = None  # a scalar, and the bool that forbids it to be negative
    is_assumed: bool = False  # the manual's list of dtypes was not found
    may_be_fractal: str = ""  # the weight that may have the format FRACTAL_NZ
    may_be_int4: str = ""
    prepare: Callable[..., Sequence[Any]] | None = None

    def dtypes_on(self, family: Family, parameter: str = "", *, out: bool = False) -> tuple[DType, ...]:
        listed = dict(self.own_dtypes).get(parameter) or (out and self.out_dtypes) or self.dtypes
        offered = listed if family in self.families else ()
        return tuple(dtype for dtype in offered if dtype is not BFLOAT16 or family.has_bfloat16)

    def entry_points(self) -> Iterator["EntryPoint"]:
        for both, name, listed in re.findall(r"(\[Inplace\])?(\w+)\((.*?)\)", self.calls):
            parameters = list(map(_parameter, listed.split(", ")))
            stems = self.headers.split() or [
                re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.removeprefix("Inplace")).lower()
            ]
            headers = tuple(f"aclnn_{stem}.h" for stem in stems)
            if not name.startswith("Inplace"):
                out = [] if any(each.passed in WRITTEN for each in parameters) else [Parameter("out", Passed.OUT)]
                yield EntryPoint(f"aclnn{name}", (*parameters, *out), headers, self)
            if both or name.startswith("Inplace"):
                in_place = (Parameter("selfRef", Passed.IN_PLACE), *parameters[1:])
                yield EntryPoint(f"aclnnInplace{name.removeprefix('Inplace')}", in_place, headers, self)


class EntryPoint(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    headers: tuple[str, ...]
    rules: Aclnn


def _parameter(text: str) -> Parameter:
    kind, _, name = text.rpartition(" ")
    passed = Passed.OUT if text == "out" else Passed[kind.upper() or "TENSOR"]
    return Parameter(name.removesuffix("?"), passed, name.endswith("?"))
