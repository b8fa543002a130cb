"""The aclnn entry points that are not one element-wise loop, a file for each family."""

from uncann.acl.entries import indexing, normalization  # noqa: F401  (importing a family declares its entry points)
from uncann.acl.entries.declaration import ENTRIES

__all__ = ["ENTRIES"]
