"""Entry points that slide a window over an image: pooling, Im2col, convolution and upsampling."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.products import cube_rounding
from uncann.acl.entries.slices import as_bits, replaced
from uncann.acl.entries.steps import Part, Steps, require_rank, require_shape
from uncann.acl.written import Mask
from uncann.base.dtypes import FLOAT32, FLOATS, UINT8, DType
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand, Shape
from uncann.engine.passes.factors import same
from uncann.engine.views import split
from uncann.ir.graph import new_input
from uncann.ops.registry import FROM_A2, UP_TO_FLOAT32, alike

Array = NDArray[Any]
_FORMATS = {3: "NCL", 4: "NCHW", 5: "NCDHW"}  # by rank
_upsampling = functools.partial(alike, dtypes=(*FLOATS, UINT8), mixed_formats=False)


class _Axis(NamedTuple):
    """How a window moves along one axis of an image."""

    length: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    rounds_up: bool = False

    @property
    def windows(self) -> int:
        room = self.before + self.length + self.after - self.dilation * (self.size - 1) - 1
        count = (room + (self.stride - 1 if self.rounds_up else 0)) // self.stride + 1
        starts_in_padding = (count - 1) * self.stride >= self.before + self.length
        return count - 1 if self.rounds_up and starts_in_padding else count

    def taps(self, windows: int) -> Iterator[tuple[int, slice, slice]]:
        """Each place in a window, the windows in which it is not padding, and where it then is in the image."""
        lowest = max(0, (self.before - (windows - 1) * self.stride) // self.dilation)
        for tap in range(lowest, min(self.size, (self.before + self.length) // self.dilation + 1)):
            offset = tap * self.dilation - self.before
            first, last = max(0, -(offset // self.stride)), min(windows - 1, (self.length - 1 - offset) // self.stride)
            if first <= last:
                inside = slice(offset + first * self.stride, offset + last * self.stride + 1, self.stride)
                yield tap, slice(first, last + 1), inside


def _each_axis(name: str, given: Shape, lengths: Sequence[int], lowest: int, rank: int = 2) -> Shape:
    """One number stands for every axis."""
    if len(given) not in lengths or not all(lowest <= each < 2**31 for each in given):
        counts = " or ".join(map(str, dict.fromkeys(lengths)))
        raise UncannValueError(f"{name!r} is {given}; allowed: {counts} number(s) from {lowest} to 2^31 - 1")
    return given * rank if len(given) == 1 else given


def _counts(image: Operand, axes: Sequence[_Axis]) -> Shape:
    if min(counts := tuple(axis.windows for axis in axes)) < 1:
        spans = tuple(axis.dilation * (axis.size - 1) + 1 for axis in axes)
        raise UncannValueError(f"{image.name!r} has shape {image.shape}, and a window of {spans} does not fit in it")
    return counts


def _taps(axes: Sequence[_Axis], counts: Shape) -> Iterator[tuple[tuple[Any, ...], ...]]:
    """As `_Axis.taps`, with each as an index of an array's last axes."""
    for chosen in itertools.product(*map(_Axis.taps, axes, counts)):
        yield tuple((..., *each) for each in zip(*chosen, strict=True))


def _covered(image: Operand, axes: Sequence[_Axis]) -> Part:
    """Windows may skip elements, which then need no value."""

    def flags(axis: _Axis) -> Mask:
        reached = np.zeros(axis.length, np.bool_)
        for _, _, inside in axis.taps(axis.windows):
            reached[inside] = True
        return reached

    return Part(image, lambda: functools.reduce(np.logical_and.outer, map(flags, axes)))


def _require_channels_first(steps: Steps, *images: Operand) -> None:
    for each in images:
        steps.require_format(each, _FORMATS[len(images[0].shape)])


def _for_cube(steps: Steps, math_type: int, common: DType, factor: Operand) -> Operand:
    """Rounded as `cubeMathType` says."""
    if (rounding := cube_rounding(steps, math_type, common, factor.dtype)) is same:
        return factor
    rounded = steps.temporary(rounding(new_input(FLOAT32)).dtype, factor.shape)
    steps.compute(rounding, [factor], [rounded])
    return rounded


def _pooled_axes(
    steps: Steps, self: Operand, sizes: Shape, strides: Shape, pads: Shape, rounds_up: bool, out: Operand
) -> list[_Axis]:
    """`pads` is (top, left, bottom, right)."""
    require_rank(self, 3, 4)
    _require_channels_first(steps, self, out)
    if any(2 * width > size for width, size in zip(pads, sizes * 2, strict=True)):
        raise UncannValueError(f"the padding is {pads}; allowed: at most half of the window, which is {sizes}")
    if 0 in self.shape[-2:]:
        raise UncannValueError(f"'self' has shape {self.shape}; allowed: a height and a width of 1 or more")
    strides = _each_axis("strides", strides, (0, 1, 2), 1) or sizes
    axes = [_Axis(self.shape[at - 2], sizes[at], strides[at], 1, pads[at], pads[at + 2], rounds_up) for at in (0, 1)]
    require_shape(out, (*self.shape[:-2], *_counts(self, axes)))
    return axes


def _pool(image: Array, axes: Sequence[_Axis], combine: np.ufunc, identity: float) -> Array:
    """Along the width and then the height, in float64."""
    for axis in reversed(axes):
        pooled = np.full((*image.shape[:-1], axis.windows), identity)
        for _, windows, inside in axis.taps(axis.windows):
            combine(pooled[..., windows], image[..., inside].astype(np.float64), out=pooled[..., windows])
        image = pooled.swapaxes(-1, -2)
    return image


@entry(
    alike(
        "AvgPool2d(self, axes kernelSize, axes strides, axes paddings, bool ceilMode, bool countIncludePad, "
        "int64 divisorOverride, int8 cubeMathType)",
        headers="avgpool2d",
        takes_empty=False,
    )
)
def average_pool(
    steps: Steps,
    self: Operand,
    sizes: Shape,
    strides: Shape,
    paddings: Shape,
    rounds_up: bool,
    counts_padding: bool,
    divisor: int,
    cube_math_type: int,
    out: Operand,
) -> None:
    """`torch.nn.functional.avg_pool2d`. A `divisorOverride` of 0 means none."""
    sizes, paddings = _each_axis("kernelSize", sizes, (1, 2), 1), _each_axis("paddings", paddings, (1, 2), 0)
    axes = _pooled_axes(steps, self, sizes, strides, paddings * 2, rounds_up, out)

    def counted(axis: _Axis) -> Array:
        low, high = (-axis.before, axis.length + axis.after) if counts_padding else (0, axis.length)
        starts = np.arange(axis.windows) * axis.stride - axis.before
        return np.asarray(np.minimum(starts + axis.size, high) - np.maximum(starts, low))

    def average(image: Array, result: Array) -> None:
        result[...] = _pool(image, axes, np.add, 0.0) / (divisor or np.outer(*map(counted, axes)))

    steps.call(average, [_covered(_for_cube(steps, cube_math_type, self.dtype, self), axes)], [out])


@entry(
    alike(
        "MaxPool(self, axes kernelShape, axes strides, int64 autoPad, axes pads, axes dilations, int64 ceilMode)",
        is_assumed=True,
    )
)
def max_pool(
    steps: Steps,
    self: Operand,
    sizes: Shape,
    strides: Shape,
    auto_pad: int,
    pads: Shape,
    dilations: Shape,
    rounds_up: int,
    out: Operand,
) -> None:
    """`torch.nn.functional.max_pool2d`, without dilation. Four `pads` are (top, left, bottom, right)."""
    if auto_pad:
        raise UncannValueError(f"'autoPad' is {auto_pad}; allowed: 0")
    if set(_each_axis("dilations", dilations, (0, 1, 2, 4), 1)) - {1}:
        raise UncannValueError(f"'dilations' is {dilations}; allowed: only ones")
    sizes, pads = _each_axis("kernelShape", sizes, (1, 2), 1), _each_axis("pads", pads, (0, 1, 2, 4), 0) or (0, 0)
    axes = _pooled_axes(steps, self, sizes, strides, (pads * 2)[:4], bool(rounds_up), out)

    def largest(image: Array, result: Array) -> None:
        result[...] = _pool(image, axes, np.maximum, -np.inf)

    steps.call(largest, [_covered(self, axes)], [out])


@entry(
    alike("Im2col(self, axes kernelSize, axes dilation, axes padding, axes stride, const_out out)", families=FROM_A2)
)
def im2col(
    steps: Steps, self: Operand, sizes: Shape, dilation: Shape, padding: Shape, stride: Shape, out: Operand
) -> None:
    """`torch.nn.functional.unfold`."""
    require_rank(self, 3, 4)
    for name, given in (("kernelSize", sizes), ("dilation", dilation), ("padding", padding), ("stride", stride)):
        _each_axis(name, given, (2,), 0 if name == "padding" else 1)
    *batch, channels, height, width = self.shape
    axes = [
        _Axis(n, sizes[at], stride[at], dilation[at], padding[at], padding[at]) for at, n in enumerate((height, width))
    ]
    counts = _counts(self, axes)
    require_shape(out, (*batch, channels * math.prod(sizes), math.prod(counts)))
    out = split(split(out, -1, counts), len(batch), (channels, *sizes))

    def unfold(image: Array, result: Array) -> None:
        if any(padding):
            result[...] = 0
        for tap, windows, inside in _taps(axes, counts):
            result[(*tap, *windows[1:])] = image[inside]

    steps.call(unfold, [_covered(as_bits(self), axes)], [as_bits(out)])


@entry(
    Aclnn(
        "Convolution(input, weight, bias?, axes stride, axes padding, axes dilation, bool transposed, "
        "axes outputPadding, int64 groups, out output, int8 cubeMathType)",
        UP_TO_FLOAT32,
        is_assumed=True,
    )
)
def convolution(
    steps: Steps,
    input: Operand,
    weight: Operand,
    bias: Operand | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: int,
    output: Operand,
    cube_math_type: int,
) -> None:
    """`torch.convolution` in 1 to 3 dimensions, summed in float32. `padding` may give both sides of each axis."""
    require_rank(input, 3, 5)
    require_rank(weight, len(input.shape), len(input.shape))
    _require_channels_first(steps, input, weight, output)
    (batch, channels, *lengths), sizes, rank = input.shape, weight.shape[2:], len(input.shape) - 2
    if groups < 1 or channels % groups or weight.shape[0] % groups:
        raise UncannValueError(f"'groups' is {groups}; allowed: a divisor of {channels} and of {weight.shape[0]}")
    if 0 in sizes:
        raise UncannValueError(f"'weight' has shape {weight.shape}; allowed: a window of one element or more")
    made = weight.shape[1] * groups if transposed else weight.shape[0]
    require_shape(weight, (channels, made // groups, *sizes) if transposed else (made, channels // groups, *sizes))
    if bias is not None:
        require_shape(bias, (made,))
    _each_axis("stride", stride, (rank,), 1)
    _each_axis("dilation", dilation, (rank,), 1)
    _each_axis("padding", padding, (rank, 2 * rank) if rank < 3 else (rank,), 0)
    sides = (padding, padding) if len(padding) == rank else (padding[::2], padding[1::2])
    axes = list(map(_Axis, lengths, sizes, stride, dilation, *sides))
    if transposed:
        # The same windows, moving over the output.
        axes, counts = _transposed(axes, output_padding), tuple(lengths)
        require_shape(output, (batch, made, *(axis.length for axis in axes)))
    else:
        require_shape(output, (batch, made, *(counts := _counts(input, axes))))

    common = input.dtype if input.dtype is weight.dtype else FLOAT32
    input, weight = (_for_cube(steps, cube_math_type, common, each) for each in (input, weight))

    def convolve(image: Array, kernel: Array, *others: Array) -> None:
        *offsets, result = others
        image, kernel = image.astype(np.float32, copy=False), kernel.astype(np.float32, copy=False)
        kernel = kernel.reshape(groups, len(kernel) // groups, *kernel.shape[1:])
        total = np.zeros(result.shape, np.float32)
        for tap, windows, inside in _taps(axes, counts):
            source, target = (image[windows], total[inside]) if transposed else (image[inside], total[windows])
            factors = kernel[tap].swapaxes(1, 2) if transposed else kernel[tap]
            columns = source.reshape(batch, groups, channels // groups, math.prod(source.shape[2:]))
            product = factors * columns if channels == groups else np.ascontiguousarray(factors) @ columns
            target += product.reshape(target.shape)
        for each in offsets:
            total += each.astype(np.float32).reshape(made, *[1] * rank)
        result[...] = total

    steps.call(convolve, [input if transposed else _covered(input, axes), weight, *([bias] if bias else [])], [output])


def _transposed(axes: Sequence[_Axis], output_padding: Shape) -> list[_Axis]:
    _each_axis("outputPadding", output_padding, (len(axes),), 0)
    grown = []
    for axis, extra in zip(axes, output_padding, strict=True):
        if extra >= max(axis.stride, axis.dilation):
            raise UncannValueError(
                f"'outputPadding' is {output_padding}; allowed: less than the stride or the dilation"
            )
        full = (axis.length - 1) * axis.stride + axis.dilation * (axis.size - 1) + 1 + extra
        if full <= axis.before + axis.after:
            raise UncannValueError(f"'padding' takes {axis.before + axis.after} from an output of length {full}")
        grown.append(axis._replace(length=full - axis.before - axis.after))
    return grown


@entry(
    _upsampling("UpsampleNearest2d(self, axes outputSize)", headers="upsample_nearest_2d"),
    _upsampling(
        "UpsampleNearest2dV2(self, axes outputSize, float scalesH, float scalesW)",
        headers="upsample_nearest_2d_v2",
        is_assumed=True,
    ),
)
def upsample_nearest(steps: Steps, self: Operand, size: Shape, *rest: Any) -> None:
    """`torch.nn.functional.interpolate(self, outputSize)`. The format says which axes are the height and the width."""
    scales, out = rest[:-1] or (0, 0), rest[-1]
    require_rank(self, 4, 4)
    _each_axis("outputSize", size, (2,), 1)
    top = steps.require_format(self, "NCHW", "NHWC").index("H")
    if 0 in (lengths := self.shape[top : top + 2]):
        raise UncannValueError(f"'self' has shape {self.shape}; allowed: a height and a width of 1 or more")
    require_shape(out, replaced(replaced(self.shape, top, size[0]), top + 1, size[1]))

    def nearest() -> tuple[Any, ...]:
        """In float32, as in PyTorch."""
        rows, columns = (
            np.minimum(
                (np.arange(new, dtype=np.float32) * np.float32(1 / by if by > 0 else old / new)).astype(int), old - 1
            )
            for old, new, by in zip(lengths, size, scales, strict=True)
        )
        return (*(slice(None),) * top, rows[:, None], columns)

    def sampled() -> Mask:
        flags = np.zeros(self.shape, np.bool_)
        flags[nearest()] = True
        return flags

    def resize(image: Array, result: Array) -> None:
        result[...] = image[nearest()]

    steps.call(resize, [Part(as_bits(self), sampled)], [as_bits(out)])
