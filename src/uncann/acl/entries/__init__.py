"""The aclnn entry points that are not one element-wise loop, a file for each family."""

# Importing a family declares its entry points.
from uncann.acl.entries import (  # noqa: F401
    attention,
    foreach,
    gated,
    indexing,
    losses,
    normalization,
    products,
    reductions,
    shapes,
    sorting,
    triangles,
    windows,
)
from uncann.acl.entries.declaration import ENTRIES

__all__ = ["ENTRIES"]
