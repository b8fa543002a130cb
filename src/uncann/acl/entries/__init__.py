"""The aclnn entry points that are not one element-wise loop, a file for each family."""

# Importing a family declares its entry points.
from uncann.acl.entries import foreach, gated, indexing, normalization, reductions  # noqa: F401
from uncann.acl.entries.declaration import ENTRIES

__all__ = ["ENTRIES"]
