"""The `operator` decorator, and the table that every front is derived from."""

from collections.abc import Callable, Mapping

from uncann.base import dtypes
from uncann.base.dtypes import DType
from uncann.engine.declarations import Aclnn, Operator, Result, Role
from uncann.ir.values import Value

OPERATORS: dict[str, Operator] = {}

# Error bounds in ULP, for float32 and float64.
EXACT = (0.0, 0.0)
CORRECTLY_ROUNDED = (0.5, 0.5)


def operator(
    result: Result,
    ulp: tuple[float, float],
    *,
    accepts: tuple[DType, ...] = dtypes.ALL,
    roles: Mapping[str, Role] | None = None,
    special: Mapping[str, tuple[float, ...]] | None = None,
    aclnn: tuple[Aclnn, ...] = (),
) -> Callable[[Callable[..., Value]], Operator]:
    """Declare an operator by what it does to one element.

    The body's name, parameters, defaults and docstring become the array function's. Its operands arrive in
    one dtype, never a 16-bit float. `accepts` lists the common dtypes that make sense; `roles` names the
    parameters that are not operands; `special` lists the scalar values that get code of their own.
    """

    def declare(body: Callable[..., Value]) -> Operator:
        declared = Operator(
            body,
            result=result,
            accepts=accepts,
            roles=roles or {},
            special=special or {},
            ulp=ulp,
            aclnn=aclnn,
        )
        OPERATORS[declared.name] = declared
        return declared

    return declare
