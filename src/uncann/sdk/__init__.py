"""What C and C++ programs compile and link against, and the builder. The submodules are internal."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uncann.ascendc import Operator

__all__ = ["load_operator", "torch_operator"]


def load_operator(folder: str | os.PathLike[str], name: str | None = None) -> Operator:
    """Build the operator project in `folder`, which has op_host and op_kernel. `name` chooses among several."""
    from uncann.sdk.projects import operators  # a C program imports this package too, and may never need the model

    return operators.load(operators.open_folder(folder), name)


def torch_operator(
    operator: Operator | str | os.PathLike[str],
    name: str | None = None,
    *,
    backward: Callable[..., Any] | str | os.PathLike[str] | None = None,
    setup_context: Callable[..., Any] | None = None,
    infer_shape: Callable[..., Any] | None = None,
) -> Any:
    """Define an operator, or the project in a folder, in `torch.ops`. Gives what `torch.library.custom_op` does.

    `name` is "namespace::name", by default "ascendc::" and the operator's name in snake_case. `backward` is another
    operator, or with `setup_context` what `torch.library.register_autograd` takes. `infer_shape` is like an
    Operator's, for a project that has no InferShape or whose lengths fit no formula.
    """
    from uncann.sdk.pytorch import registration

    return registration.register(operator, name, backward, setup_context, infer_shape)
