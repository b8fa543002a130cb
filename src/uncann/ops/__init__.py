"""The operator declarations, a file for each family."""

from uncann.ops import activation, arithmetic, bitwise, comparison, elementary, selection
from uncann.ops.registry import OPERATORS

__all__ = ["OPERATORS", "activation", "arithmetic", "bitwise", "comparison", "elementary", "selection"]
