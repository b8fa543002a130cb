"""Numbers on the scalar unit, and how they go in and out of memory."""

import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from uncann.aicore.core import enter
from uncann.aicore.data import Data
from uncann.aicore.findings import Rule
from uncann.base.dtypes import BFLOAT16, DType
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.interop.arrays import to_numpy_dtype


def _arithmetic(function: Callable[..., Any], *, reflected: bool = False) -> Callable[..., "Garbage"]:
    def method(self: "Garbage", *others: Any) -> "Garbage":
        terms = (*others, self) if reflected else (self, *others)
        doubt = max(term.doubt for term in terms if isinstance(term, Garbage))
        with np.errstate(all="ignore"):
            return Garbage(function(*map(_number_of, terms)), doubt)

    return method


def _decision(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: "Garbage", *others: Any) -> Any:
        core = enter()
        cause = core.findings.cause_of(self.doubt)
        core.warn(
            Rule.UNINITIALIZED,
            f"a value from {cause.text} ({core.at(cause.site)}) is tested or converted, and the checker cannot follow "
            "it further; write it first, or stop the loop at the last valid element",
        )
        return function(self.number, *map(_number_of, others))

    return method


class Garbage:
    """What GetValue gives for untrusted bytes. Arithmetic on it is harmless until the result is an output."""

    __array_ufunc__ = None  # makes NumPy's scalars leave their operators to ours

    def __init__(self, number: Any, doubt: int) -> None:
        self.number, self.doubt = number, doubt

    def __repr__(self) -> str:
        return f"<garbage {self.number}>"

    def __format__(self, specification: str) -> str:
        return repr(self)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"):
    setattr(Garbage, f"__{_name}__", _arithmetic(getattr(operator, f"__{_name}__")))
    setattr(Garbage, f"__r{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), reflected=True))
for _name in ("neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Garbage, f"__{_name}__", _arithmetic(getattr(operator, _name)))
for _name, _function in {"bool": bool, "float": float, "index": operator.index}.items():
    setattr(Garbage, f"__{_name}__", _decision(_function))
setattr(Garbage, "__int__", _decision(lambda number: int(np.nan_to_num(number))))  # noqa: B010


def _number_of(term: Any) -> Any:
    return term.number if isinstance(term, Garbage) else term


def _is_real(number: Any) -> bool:
    return number.dtype.kind in "biufV" if isinstance(number, np.generic) else isinstance(number, numbers.Real)


def decode(data: Data, dtype: DType) -> Any:
    """Integers are Python's, which widen as C's do. Floats are NumPy's, which round as C's do."""
    if dtype is BFLOAT16:
        number = (data.raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)[0]
    else:
        number = data.raw.view(to_numpy_dtype(dtype))[0]
    number = number if dtype.is_float else number.item()
    return number if data.doubts is None else Garbage(number, int(data.doubts.max()) | 0xFF)


def encode(name: str, value: Any, dtype: DType) -> Data:
    """`value` converted as a C cast would."""
    number = _number_of(value)
    if not _is_real(number):
        raise UncannTypeError(f"{name!r} is of type {type(value).__name__}; allowed: a real number")
    if dtype.is_float or dtype.limits == (0, 1):
        with np.errstate(over="ignore"):
            raw = np.array([float(number)]).astype(to_numpy_dtype(dtype)).view(np.uint8)
    else:
        whole = int(number if isinstance(number, int) else np.nan_to_num(number))
        raw = np.frombuffer((whole % (1 << 8 * dtype.size)).to_bytes(dtype.size, "little"), np.uint8)
    return Data(raw, np.full(dtype.size, value.doubt, np.int32) if isinstance(value, Garbage) else None)


def integer(name: str, value: Any, least: int | None = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UncannTypeError(f"{name!r} is of type {type(value).__name__}; allowed: an integer") from None
    if least is not None and number < least:
        raise UncannValueError(f"{name!r} is {number}; allowed: {least} or more")
    return number
