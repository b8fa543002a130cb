"""The aclnn entry points that are not one element-wise loop, a file for each family."""

# Importing a family declares its entry points.
from uncann.acl.entries import (  # noqa: F401
    attention,
    dropout,
    experts,
    flash_attention,
    foreach,
    gated,
    grouped,
    indexing,
    losses,
    normalization,
    products,
    quantization,
    reductions,
    shapes,
    sorting,
    training,
    triangles,
    windows,
)
from uncann.acl.entries.declaration import ENTRIES

__all__ = ["ENTRIES"]
