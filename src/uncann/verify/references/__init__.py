"""What each operator should give, in higher precision. It shares no code with the operators."""

from uncann.verify.references.calls import NAMES, Usage, expected, usage
from uncann.verify.references.parameters import NoReference

__all__ = ["NAMES", "NoReference", "Usage", "expected", "usage"]
