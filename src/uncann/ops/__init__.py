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
    piecewise,
    rounding,
    selection,
    special,
)
from uncann.ops.registry import OPERATORS

__all__ = ["OPERATORS"]
