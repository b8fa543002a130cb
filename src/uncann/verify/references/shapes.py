"""The operators that line their operands up in a way of their own. Each gives arguments that simply broadcast."""

from typing import Any

import numpy as np

from uncann.verify.formats import Array, Shape
from uncann.verify.references.parameters import NoReference


def expand(x: Array, size: Shape) -> tuple[Any, ...]:
    added = len(size) - x.ndim
    if added >= 0:
        lengths = [x.shape[at - added] if length == -1 and at >= added else length for at, length in enumerate(size)]
        if min(lengths, default=0) >= 0 and all(own in (1, lengths[added + at]) for at, own in enumerate(x.shape)):
            return (np.broadcast_to(x, lengths),)
    raise NoReference(f"the shape {x.shape} does not expand to {size}")


def permute(x: Array, axes: Shape) -> tuple[Any, ...]:
    if sorted(axis + x.ndim if axis < 0 else axis for axis in axes) != list(range(x.ndim)):
        raise NoReference(f"{axes} is not an order of {x.ndim} axes")
    return (x.transpose(axes),)


def isin(x: Array, element: Array, assume_unique: bool, invert: bool) -> tuple[Any, ...]:
    if element.size != 1:
        raise NoReference("'test_element' is not one number")
    return x, element.reshape(()), invert


def prelu(x: Array, weight: Array) -> tuple[Any, ...]:
    if weight.size == 1:
        return x, weight.reshape(())
    if weight.ndim > 1 and weight.size:
        return x, weight
    if x.ndim < 2 or weight.shape != x.shape[1:2]:
        raise NoReference(f"a weight of shape {weight.shape} does not match the channels of {x.shape}")
    return x, weight.reshape(weight.shape + (1,) * (x.ndim - 2))


def scale(x: Array, factor: Array, bias: Array | None, axis: int, count: int, from_blob: bool) -> tuple[Any, ...]:
    def from_axis(array: Array) -> Array:
        if not array.ndim:
            return array
        if not -x.ndim <= axis < x.ndim:
            raise NoReference(f"the shape {x.shape} has no axis {axis}")
        if array.size == 1 and array.ndim <= x.ndim:
            return array
        rest = x.shape[axis:]
        lengths = rest[: array.ndim if not from_blob else None if count == -1 else count]
        if array.ndim != len(lengths) or any(own not in (1, lengths[at]) for at, own in enumerate(array.shape)):
            raise NoReference(f"the shape {array.shape} does not match {x.shape} from axis {axis} on")
        return array.reshape(array.shape + (1,) * (len(rest) - array.ndim))

    if count < -1:
        raise NoReference(f"'num_axes' cannot be {count}")
    return x, from_axis(factor), None if bias is None else from_axis(bias)


def fill_diagonal(x: Array, value: Array, wrap: bool) -> tuple[Any, ...]:
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise NoReference(f"the shape {x.shape} has no diagonal")
    first, *others = list[Array](np.indices(x.shape, sparse=True))
    if wrap and x.ndim == 2:
        first = first % (x.shape[1] + 1)  # a row is skipped after each square
    mask = np.ones(x.shape, bool)
    for index in others:
        mask &= index == first
    return x, mask, value
