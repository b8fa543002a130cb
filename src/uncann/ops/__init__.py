"""The operator declarations, a file for each family."""

from uncann.ops import (  # noqa: F401  (importing a family declares its operators)
    activation,
    arithmetic,
    bitwise,
    comparison,
    copying,
    division,
    elementary,
    gated,
    groups,
    halves,
    normalization,
    piecewise,
    products,
    reductions,
    rounding,
    selection,
    special,
)
from uncann.ops.registry import OPERATORS, ROW_OPERATORS, SHAPED_OPERATORS

__all__ = ["OPERATORS", "ROW_OPERATORS", "SHAPED_OPERATORS"]
