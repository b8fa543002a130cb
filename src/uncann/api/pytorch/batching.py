"""The operator under vmap: one call for the whole batch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _functorch

from uncann.api.pytorch.definition import APPLY
from uncann.api.pytorch.serialization import Recipe
from uncann.base.errors import UncannTypeError

BATCHED = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchBatched)


def _batched(call: str, has_batch: Sequence[bool]) -> str:
    """The call for tensors of which these have the batch as their first axis."""
    recipe = Recipe.parse(call)
    positions = [at for at, is_batched in zip(recipe.tensor_positions, has_batch, strict=True) if is_batched]
    return repr((recipe.step(positions, "batch"), recipe.arguments, recipe.stored))


def under_vmap(tensors: Sequence[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    """The operator's kernel for torch.vmap. torch.library.register_vmap would need PyTorch 2.5."""
    level = _functorch.current_level()
    pairs = [_functorch._unwrap_batched(each, level) for each in tensors]
    has_batch = [axis is not None for _, axis in pairs]
    with torch._C._ExcludeDispatchKeyGuard(BATCHED):
        if not any(has_batch):
            return list(APPLY(tensors, numbers, call))
        tensors = [each if axis is None else each.movedim(axis, 0) for each, axis in pairs]
        results = APPLY(tensors, numbers, _batched(call, has_batch))
    return [_functorch._add_batch_dim(each, 0, level) for each in results]


def under_legacy_vmap(tensors: Sequence[Any], numbers: list[Any] | None, call: str) -> list[Any]:
    """The kernel for the older vmap, which `is_grads_batched` and `jacobian(vectorize=True)` still use."""
    depth = torch._C._vmapmode_increment_nesting() - 1
    torch._C._vmapmode_decrement_nesting()
    levels = range(depth, 0, -1)
    for level in levels:
        # A tensor that is not batched at this level gets an axis of length 1, which broadcasts.
        tensors = [torch._remove_batch_dim(each, level, 1, 0) for each in tensors]
        call = _batched(call, [True] * len(tensors))
    if any(map(_functorch.is_legacy_batchedtensor, tensors)):
        raise UncannTypeError("a tensor was batched by another thread; use torch.vmap or torch.func.jacrev")
    results = list(APPLY(tensors, numbers, call))
    for level in reversed(levels):
        results = [torch._add_batch_dim(each, 0, level) for each in results]
    return results
