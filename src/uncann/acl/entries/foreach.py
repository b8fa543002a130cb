"""The foreach family: an element-wise operator of the library, once for each tensor of a list."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import ALL, BFLOAT16, FLOAT32, INT8, INT32, INT64, UINT64, DType
from uncann.base.errors import UncannValueError
from uncann.base.socs import Family
from uncann.engine.aclnn_signatures import LISTS, Aclnn, Parameter, Passed
from uncann.engine.operands import Operand, from_number
from uncann.ir.values import Value, select
from uncann.ops.registry import FROM_A2, UP_TO_FLOAT32
from uncann.ops.rounding import ceil, floor, frac, round, trunc

_WITH_INT32 = (*UP_TO_FLOAT32, INT32)

# How a name ends, and the parameters before `out`. They are the operator's leading ones, in order.
_UNARY = {"": "list x"}
_BINARY = {
    "List": "list x1, list x2",
    "Scalar": "list x, scalar",
    "ScalarV2": "list x, scalar scalar",
    "ScalarList": "list x, scalars scalars",
}
_WITH_ALPHA = _BINARY | {"List": "list x1, list x2, alpha", "ListV2": "list x1, list x2, scalar alpha"}
_TERNARY = {
    ending: f"list x1, list x2, list x3, {factor}"
    for ending, factor in {
        "List": "scalars",
        "Scalar": "scalar",
        "ScalarV2": "scalar scalar",
        "ScalarList": "scalars",
    }.items()
}
_FUNCTIONS = (
    "abs acos asin atan cos cosh erf erfc exp expm1 log log10 log1p log2 reciprocal sigmoid sin sinh sqrt tan tanh"
)
_OPERATORS = (
    (_FUNCTIONS, UP_TO_FLOAT32, _UNARY),
    ("neg", _WITH_INT32, _UNARY),
    ("sign", (*UP_TO_FLOAT32, INT8, INT32, INT64), _UNARY),
    ("add sub", _WITH_INT32, _WITH_ALPHA),
    ("mul maximum minimum", _WITH_INT32, _BINARY),
    ("div", UP_TO_FLOAT32, _BINARY),
    ("pow", _WITH_INT32, _BINARY | {"ScalarAndTensor": "scalar scalar, list x"}),
    ("addcmul", _WITH_INT32, _TERNARY),
    ("addcdiv", UP_TO_FLOAT32, _TERNARY),
    ("lerp", UP_TO_FLOAT32, {"List": "list x1, list x2, list weight", "Scalar": "list x1, list x2, scalar weight"}),
)
# Those whose dtypes were seen in the manual.
_DOCUMENTED = re.compile(r"AddScalar(List)?|AddcmulScalar.*|RoundOffNumber.*|Copy")


def _elements(tensor: Operand, count: int) -> list[Operand]:
    if tensor.size != count or max(tensor.shape, default=1) != count:
        raise UncannValueError(f"{tensor.name!r} has shape {tensor.shape}; allowed: a row of {count} element(s)")
    step = tensor.strides[tensor.shape.index(count)] if count > 1 else 0
    return [tensor._replace(shape=(), strides=(), address=tensor.address + at * step) for at in range(count)]


def _for_each(parameter: Parameter, given: Any, outs: Sequence[Operand]) -> Sequence[Operand]:
    """What an argument has for each output."""
    if parameter.passed is Passed.SCALAR:
        return [given] * len(outs)
    if parameter.passed is Passed.TENSOR:
        is_row = parameter.name == "scalars"
        for out in outs[:1] if parameter.name != "roundMode" else ():
            wanted = FLOAT32 if out.dtype is BFLOAT16 else out.dtype
            if given.dtype not in (wanted, out.dtype):
                raise UncannValueError(f"{given.name!r} is {given.dtype}; allowed with lists of {out.dtype}: {wanted}")
        return _elements(given, len(outs)) if is_row else _elements(given, 1) * len(outs)
    if len(given) != len(outs):
        raise UncannValueError(f"{parameter.name!r} has {len(given)} members; allowed: {len(outs)}, as 'out' has")
    if parameter.passed in LISTS:
        for each, out in zip(given, outs, strict=True):
            require_shape(each, out.shape)
    return list(given)


def _declare(
    name: str, listed: str, dtypes: tuple[DType, ...], meaning: str, step: Callable[..., object], **rules: Any
) -> None:
    """`step` gets the Steps, what each argument has for one output, and that output."""
    takes_scalar = "scalar " in listed and name.endswith("V2")
    calls = f"Foreach{name}({listed})"
    if "out_list" not in listed:
        calls = f"Foreach{name}({listed}, {'out_list' if takes_scalar else 'const_out_list'} out)"
    own = (*((each, dtypes) for each in ("scalar", "scalars", "alpha")), ("roundMode", (INT8,)))
    spelling = Aclnn(calls, dtypes, families=FROM_A2, mixed_dtypes=False, is_assumed=not _DOCUMENTED.fullmatch(name))
    (point,) = spelling.entry_points()
    tensors = [each.name for each in point.parameters if each.passed is Passed.TENSOR]

    def body(steps: Steps, *arguments: Any) -> None:
        pairs = zip(point.parameters, arguments, strict=True)
        for members in zip(*(_for_each(parameter, given, arguments[-1]) for parameter, given in pairs), strict=True):
            step(steps, *members)

    body.__doc__ = f"{meaning} for each tensor of the list."
    entry(spelling._replace(own_dtypes=tuple(each for each in own if each[0] in tensors), **rules))(body)


def _applying(name: str) -> Callable[..., object]:
    return lambda steps, *operands: steps.apply(name, *operands[:-1], out=operands[-1])


for _names, _dtypes, _forms in _OPERATORS:
    for _name in _names.split():
        for _ending, _listed in _forms.items():
            _declare(f"{_name.capitalize()}{_ending}", _listed, _dtypes, f"`{_name}`", _applying(_name))


def _rounded(x: Value, mode: Value) -> Value:
    whole, rest = trunc(x), abs(frac(x))
    away = select(x < 0, floor(x), ceil(x))
    half_away, odd = select(rest >= 0.5, away, whole), select(frac(whole * 0.5) == 0, away, whole)
    for number, result in enumerate((round(x), floor(x), ceil(x), half_away, whole, odd, frac(x)), 1):
        x = select(mode == number, result, x)
    return x


def _round(steps: Steps, x: Operand, mode: Operand, out: Operand) -> None:
    if mode.dtype.is_float:
        raise UncannValueError(f"'roundMode' is {mode.number}; allowed: an integer")
    steps.compute(_rounded, [x, mode], [out])


def _copy(steps: Steps, x: Operand, out: Operand) -> None:
    if x.dtype is not out.dtype and not {x.dtype, out.dtype} <= {*UP_TO_FLOAT32}:
        raise UncannValueError(f"{out.name!r} is {out.dtype}; allowed: {x.dtype}, the dtype of {x.name!r}")
    steps.copy(x, out)


_MODES = "By `roundMode`, 1 to 7: `round`, `floor`, `ceil`, halves away from zero, `trunc`, to odd, or `frac`,"
_COPIED = tuple(each for each in ALL if each is not UINT64)
_declare("RoundOffNumber", "list x, roundMode", UP_TO_FLOAT32, _MODES, _round)
_declare("RoundOffNumberV2", "list x, scalar roundMode", UP_TO_FLOAT32, _MODES, _round)
_declare("Copy", "list x", _COPIED, "A copy", _copy, mixed_dtypes=True, families=(Family.A2, Family.ASCEND_950))
_declare("ZeroInplace", "const_out_list x", _WITH_INT32, "Zeros", lambda steps, x: steps.copy(from_number("0", 0), x))
