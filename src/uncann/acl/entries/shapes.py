"""Entry points that join, repeat, cut and pad tensors, or count."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.checks import MAX_RANK
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.slices import as_bits, axis_of, replaced, with_an_axis
from uncann.acl.entries.steps import Steps, require_rank, require_shape
from uncann.base.dtypes import ALL, BOOL, FLOATS, INT8, INT32, INT64, UINT8, UINT32, promote
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand, Shape
from uncann.engine.plans import check_fit
from uncann.engine.views import narrowed, split
from uncann.ops.registry import NOT_310B, UP_TO_FLOAT32, USUAL, USUAL_INTEGERS, alike

_SLICE_DTYPES = (*UP_TO_FLOAT32, INT8, INT32, INT64, UINT8, BOOL)


@entry(Aclnn("Cat(list tensors, int64 dim)", USUAL, families=NOT_310B))
def cat(steps: Steps, tensors: tuple[Operand, ...], dim: int, out: Operand) -> None:
    """`torch.cat(tensors, dim)`. As there, a tensor of shape (0,) may join any others."""
    if not tensors:
        raise UncannValueError("'tensors' is empty; allowed: one tensor or more")
    common = tensors[0].dtype
    for each in tensors:
        require_rank(each, 1)
        common = promote(common, each.dtype) or common  # any two of the listed dtypes have a promotion
    joined = [each for each in tensors if each.shape != (0,)] or [tensors[0]]
    shape, axis, start = joined[0].shape, axis_of(joined[0], dim), 0
    for each in joined:
        require_rank(each, len(shape), len(shape))
        require_shape(each, replaced(shape, axis, each.shape[axis]))
    check_fit(common, replaced(shape, axis, sum(each.shape[axis] for each in joined)), out)
    for each in joined:
        source = each
        if common not in (each.dtype, out.dtype):
            steps.copy(each, source := steps.temporary(common, each.shape))
        steps.copy(source, narrowed(out, axis, start, each.shape[axis]))
        start += each.shape[axis]


@entry(Aclnn("Stack(list tensors, int64 dim)", USUAL, families=NOT_310B, is_assumed=True))
def stack(steps: Steps, tensors: tuple[Operand, ...], dim: int, out: Operand) -> None:
    """`torch.stack(tensors, dim)`."""
    axis, widened = axis_of(out, dim), []
    for each in tensors:
        require_shape(each, tensors[0].shape)
        shape, strides = ((*numbers[:axis], 1, *numbers[axis:]) for numbers in (each.shape, each.strides))
        widened.append(each._replace(shape=shape, strides=strides))
    cat(steps, tuple(widened), axis, out)


@entry(alike("Repeat(self, axes repeats)", dtypes=ALL))
def repeat(steps: Steps, self: Operand, repeats: Shape, out: Operand) -> None:
    """`self.repeat(repeats)`."""
    if not len(self.shape) <= len(repeats) <= MAX_RANK or min(repeats, default=0) < 0:
        raise UncannValueError(f"'repeats' is {repeats}; allowed: {len(self.shape)} to {MAX_RANK} counts of 0 or more")
    added = len(repeats) - len(self.shape)
    self = self._replace(shape=(1,) * added + self.shape, strides=(0,) * added + self.strides)
    require_shape(out, tuple(count * length for count, length in zip(repeats, self.shape, strict=True)))
    for axis in reversed(range(len(repeats))):
        self, out = split(self, axis, (1, length := self.shape[axis])), split(out, axis, (repeats[axis], length))
    steps.copy(self, out)


@entry(
    alike(
        "RepeatInterleaveIntWithDim(self, int64 repeats, int64 dim, int64 outputSize)",
        dtypes=(*UP_TO_FLOAT32, *USUAL_INTEGERS, BOOL),
        headers="repeat_interleave",
    )
)
def repeat_interleave(steps: Steps, self: Operand, repeats: int, dim: int, output_size: int, out: Operand) -> None:
    """`torch.repeat_interleave(self, repeats, dim)`."""
    if repeats < 0:
        raise UncannValueError(f"'repeats' is {repeats}; allowed: 0 or more")
    axis, self, out = axis_of(self, dim), with_an_axis(self), with_an_axis(out)
    if output_size != (length := self.shape[axis]) * repeats:
        raise UncannValueError(
            f"'outputSize' is {output_size}; allowed: {length * repeats}, or 'repeats' times {length}"
        )
    require_shape(out, replaced(self.shape, axis, output_size))
    steps.copy(split(self, axis, (length, 1)), split(out, axis, (length, repeats)))


@entry(alike("Slice(self, int64 dim, int64 start, int64 end, int64 step)", dtypes=_SLICE_DTYPES))
def slice_(steps: Steps, self: Operand, dim: int, start: int, end: int, step: int, out: Operand) -> None:
    """`self[start:end:step]` along `dim`."""
    require_rank(self, 1)
    if step < 1:
        raise UncannValueError(f"'step' is {step}; allowed: 1 or more")
    taken = range(self.shape[axis := axis_of(self, dim)])[start:end:step]
    source = narrowed(self, axis, taken.start, len(taken))
    if len(taken) > 1:
        source = source._replace(strides=replaced(source.strides, axis, source.strides[axis] * step))
    require_shape(out, source.shape)
    steps.copy(source, out)


@entry(alike("Roll(x, axes shifts, axes dims)", dtypes=(*_SLICE_DTYPES, UINT32)))
def roll(steps: Steps, x: Operand, shifts: Shape, dims: Shape, out: Operand) -> None:
    """`torch.roll(x, shifts, dims)`, with a shift for each of `dims`, or one for the flattened tensor."""
    if len(shifts) != (len(dims) or 1):
        raise UncannValueError(f"'shifts' is {shifts}; allowed: one for each of 'dims', which is {dims}")
    require_shape(out, x.shape)
    moves = [(shift, axis_of(x, dim)) for shift, dim in zip(shifts, dims, strict=False)]

    def rolled(source: NDArray[Any], result: NDArray[Any]) -> None:
        for shift, axis in moves:
            source = np.roll(source, shift % source.shape[axis], axis)
        result[...] = source if dims else np.roll(source, shifts[0] % source.size)

    steps.call(rolled, [as_bits(with_an_axis(x))], [as_bits(with_an_axis(out))])


@entry(alike("ConstantPadNd(self, axes pad, scalar value)", dtypes=ALL))
def constant_pad(steps: Steps, self: Operand, pad: Shape, value: Operand, out: Operand) -> None:
    """`torch.nn.functional.pad(self, pad, value=value)`. A negative width cuts."""
    if len(pad) % 2 or len(pad) > 2 * len(self.shape):
        raise UncannValueError(f"'pad' is {pad}; allowed: two widths each for up to {len(self.shape)} axes")
    borders = []
    shape = self.shape
    for axis, before, after in zip(reversed(range(len(shape))), pad[::2], pad[1::2], strict=False):
        if (kept := shape[axis] + min(before, 0) + min(after, 0)) < 0:
            raise UncannValueError(f"'pad' is {pad}, which cuts more than the {shape[axis]} elements of axis {axis}")
        self = narrowed(self, axis, max(-before, 0), kept)
        shape = replaced(shape, axis, shape[axis] + before + after)
        borders.append((axis, max(before, 0), kept, max(after, 0)))
    require_shape(out, shape)
    for axis, before, kept, after in borders:
        steps.copy(value, narrowed(out, axis, 0, before))
        steps.copy(value, narrowed(out, axis, before + kept, after))
        out = narrowed(out, axis, before, kept)
    steps.copy(self, out)


@entry(alike("ReflectionPad1d(self, axes padding)", dtypes=USUAL))
def reflection_pad(steps: Steps, self: Operand, padding: Shape, out: Operand) -> None:
    """`torch.nn.functional.pad(self, padding, "reflect")` along the last axis."""
    require_rank(self, 2, 3)
    *rows, length = self.shape
    if len(padding) != 2 or not all(0 <= each < length for each in padding):
        raise UncannValueError(f"'padding' is {padding}; allowed: two widths of 0 or more, each less than {length}")
    require_shape(out, (*rows, length + sum(padding)))

    def reflected(source: NDArray[Any], result: NDArray[Any]) -> None:
        result[...] = np.pad(source, [*[(0, 0)] * len(rows), (padding[0], padding[1])], "reflect")

    steps.call(reflected, [as_bits(self)], [as_bits(out)])


@entry(
    Aclnn(
        "Arange(scalar start, scalar end, scalar step)",
        (*FLOATS, INT32, INT64),
        families=NOT_310B,
        own_dtypes=tuple((name, USUAL) for name in ("start", "end", "step")),
    )
)
def arange(steps: Steps, first: Operand, limit: Operand, distance: Operand, out: Operand) -> None:
    """`torch.arange(start, end, step)`. Each value is `start + i * step`, computed in 64 bits."""
    start, end, step = (each.number or 0 for each in (first, limit, distance))
    given = f"'start', 'end' and 'step' are {start}, {end} and {step}"
    if not step or not math.isfinite(step) or not 0 <= (end - start) / step < 2**63:
        raise UncannValueError(f"{given}; allowed: finite numbers, with a step that leads from the start to the end")
    if not out.dtype.is_float and (start % 1 or step % 1 or max(abs(start), abs(step)) >= 2**63):
        raise UncannValueError(f"{given}; allowed when 'out' is {out.dtype}: a whole start and step within int64")
    if isinstance(start + end + step, int):
        counts = [int(-((start - end) // step))]
    else:
        # Callers count in either precision, and the manual does not say which one a card uses.
        with np.errstate(all="ignore"):
            single = np.ceil((np.float32(end) - np.float32(start)) / np.float32(step))
        counts = [math.ceil((end - start) / step), *([int(single)] if np.isfinite(single) else [])]
    require_shape(out, (*(1,) * (len(out.shape) - 1), out.size if out.size in counts else counts[0]))
    wide: Any = np.float64 if out.dtype.is_float else np.int64

    def count(result: NDArray[Any]) -> None:
        result[...] = np.arange(result.size, dtype=wide) * wide(step) + wide(start)

    steps.call(count, [], [out])
