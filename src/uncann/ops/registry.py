"""The `operator` decorator, and the table that every front is derived from."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from uncann.base import dtypes
from uncann.base.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOATS, INT8, INT16, INT32, INT64, UINT8, DType
from uncann.base.socs import Family
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.declarations import Operator, Result
from uncann.engine.row_operators import Bound, Gives, RowOperator
from uncann.engine.shaped_operators import InWords, ShapedOperator
from uncann.engine.signatures import ElementFunction
from uncann.ir.values import Value

OPERATORS: dict[str, Operator] = {}
ROW_OPERATORS: dict[str, RowOperator] = {}
SHAPED_OPERATORS: dict[str, ShapedOperator] = {}

# Error bounds in ULP, for float32 and float64.
EXACT = (0.0, 0.0)
CORRECTLY_ROUNDED = (0.5, 0.5)
ELEMENTARY = (2.0, 4.0)
SPECIAL = (4.0, 8.0)

# The lists of dtypes that the manual gives most often.
UP_TO_FLOAT32 = (FLOAT16, BFLOAT16, FLOAT32)
USUAL_INTEGERS = (INT8, INT16, INT32, INT64, UINT8)
USUAL_NUMBERS = (*FLOATS, *USUAL_INTEGERS)
USUAL = (*USUAL_NUMBERS, BOOL)

# An entry point is offered on every chip for which the manual does not say that it is unsupported.
FROM_A2 = (Family.A2, Family.A3, Family.ASCEND_950)
NOT_310B = (Family.FIRST_910, Family.INFERENCE_310P, *FROM_A2)
FOR_TRAINING = (Family.FIRST_910, *FROM_A2)
FROM_310P = (Family.INFERENCE_310P, *FROM_A2)


def without(*absent: Family) -> tuple[Family, ...]:
    return tuple(family for family in Family if family not in absent)


# For entry points whose tensors all have one dtype, up to float32.
alike = functools.partial(Aclnn, dtypes=UP_TO_FLOAT32, mixed_dtypes=False)


def operator(
    result: Result,
    ulp: tuple[float, float],
    *aclnn: Aclnn,
    accepts: tuple[DType, ...] = dtypes.ALL,
    special: Mapping[str, tuple[float, ...]] | None = None,
    cancels: bool = False,
    smooth: bool = False,
    aliases: str = "",
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Declare an operator by what it does to one element. Other bodies can still call this one.

    The body's name, parameters, defaults and docstring become the array function's, and its annotations are roles
    (engine/roles.py). Its operands arrive in one dtype, never a 16-bit float. `accepts` lists the common dtypes that
    make sense, and `special` the scalar values that get code of their own. If terms of the formula can cancel, the
    bound is relative to the largest. A body that must know the dtype it is stored in ends with `result_dtype`.

    In a fused function, an operand that the body compares or rounds is first rounded to its 16-bit dtype. `smooth`
    says that the comparisons only choose among ways to compute one smooth function, so float32 may be kept.
    """

    def declare(body: Callable[..., Value]) -> Callable[..., Value]:
        names = tuple(aliases.split())
        OPERATORS[body.__name__] = Operator(
            body,
            result,
            ulp,
            aclnn,
            accepts=accepts,
            special=special or {},
            cancels=cancels,
            smooth=smooth,
            aliases=names,
        )
        return body

    return declare


def row_operator(
    gives: Gives,
    bound: Bound,
    *,
    accepts: tuple[DType, ...] = dtypes.ALL,
    special: Mapping[str, tuple[float, ...]] | None = None,
    smooth: bool = True,
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Declare an operator by what it does to one row. The body is as for `operator`, and may use ir/reductions.py."""

    def declare(body: Callable[..., Value]) -> Callable[..., Value]:
        ROW_OPERATORS[body.__name__] = RowOperator(
            body, gives, bound, accepts=accepts, special=special or {}, smooth=smooth
        )
        return body

    return declare


def shaped_operator(
    inner: ElementFunction | None, bound: Bound | InWords, *, accepts: tuple[DType, ...] = FLOATS
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare an operator by the views of its operands on which another function does the work."""

    def declare(body: Callable[..., Any]) -> Callable[..., Any]:
        SHAPED_OPERATORS[body.__name__] = ShapedOperator(body, inner, accepts, bound)
        return body

    return declare
