"""Entry points that give one value for each row, and the running sum."""

import functools
from collections.abc import Callable, Hashable, Sequence

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import (
    BOOL,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    DType,
    computed_in,
    promote,
)
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.frames import Axes, axes_named, per_row, row_shape, unsqueezing
from uncann.engine.operands import Operand, Shape, from_number
from uncann.ir.reductions import average, total
from uncann.ir.values import Value, cast, is_nan, select
from uncann.ops import reductions
from uncann.ops.registry import FROM_A2, NOT_310B, UP_TO_FLOAT32, USUAL, USUAL_NUMBERS

_Dims = tuple[int, ...] | None
_INDICES = (INT32, INT64)
_NO_DOUBLE = tuple(each for each in USUAL if each is not FLOAT64)

_same_dtype = functools.partial(Aclnn, mixed_dtypes=False)


def lined_up(out: Operand, whole: Shape, axes: Axes, keeps_axes: bool) -> Operand:
    """An output with a value for each row, checked, and with length 1 along the `axes`."""
    kept = per_row(whole, axes)
    shape = kept if keeps_axes else tuple(n for axis, n in enumerate(whole, -len(whole)) if axis not in axes)
    if not shape and out.shape == (1,):  # as programs that run on cards pass a single value
        out = out._replace(shape=(), strides=())
    require_shape(out, shape)
    return out if keeps_axes else unsqueezing(shape, axes).of(out)


def _target(self: Operand, dims: _Dims, keeps_axes: bool, out: Operand) -> Operand:
    return lined_up(out, self.shape, axes_named(self.shape, dims), keeps_axes)


def _reduce(
    steps: Steps,
    formula: Callable[[Value], Value | Sequence[Value]],
    self: Operand,
    dims: _Dims,
    keeps_axes: bool,
    *outs: Operand,
) -> None:
    steps.compute(formula, [self], [_target(self, dims, keeps_axes, out) for out in outs], axes_named(self.shape, dims))


def _apply(steps: Steps, name: str, self: Operand, dims: _Dims, keep: bool, out: Operand, *rest: Hashable) -> None:
    steps.apply(name, self, dims, True, *rest, out=_target(self, dims, keep, out))


def _as_named(dtype: DType, out: Operand) -> Operand:
    if out.dtype is not dtype:
        raise UncannValueError(f"{out.name!r} is {out.dtype}; allowed: {dtype}, as 'dtype' says")
    return out


def _converted(value: Value, dtype: DType) -> Value:
    return cast(cast(value, dtype), INT64 if dtype is BOOL else computed_in(dtype))


def _require_elements(self: Operand, dims: _Dims) -> None:
    if 0 in row_shape(self.shape, axes_named(self.shape, dims)):
        raise UncannValueError(f"'self' has shape {self.shape}; an empty row has no largest or smallest element")


@entry(Aclnn("ReduceSum(self, axes dims, bool keepDims, dtype dtype)", USUAL, families=NOT_310B))
def reduce_sum(steps: Steps, self: Operand, dims: _Dims, keep: bool, dtype: DType, out: Operand) -> None:
    """`torch.sum(self, dims, keepDims, dtype=dtype)`."""
    _apply(steps, "sum", self, dims, keep, _as_named(dtype, out), dtype)


@entry(Aclnn("ReduceNansum(self, axes dim, bool keepDim, dtype dtype)", _NO_DOUBLE, families=FROM_A2))
def reduce_nansum(steps: Steps, self: Operand, dims: _Dims, keep: bool, dtype: DType, out: Operand) -> None:
    """`torch.nansum(self, dim, keepDim, dtype=dtype)`."""

    def formula(x: Value) -> Value:
        return total(_converted(select(is_nan(x), 0, x) if x.dtype.is_float else x, dtype))

    _reduce(steps, formula, self, dims, keep, _as_named(dtype, out))


@entry(Aclnn("Mean(self, axes dim, bool keepDim, dtype dtype)", USUAL_NUMBERS, is_assumed=True))
def mean(steps: Steps, self: Operand, dims: _Dims, keep: bool, dtype: DType, out: Operand) -> None:
    """`torch.mean(self, dim, keepDim, dtype=dtype)`. The mean of integers is rounded towards zero."""

    def formula(x: Value) -> Value:
        return average(_converted(x, dtype) if dtype.is_float else cast(cast(x, dtype), FLOAT64))

    _reduce(steps, formula, self, dims, keep, _as_named(dtype, out))


@entry(_same_dtype("MeanV2(self, axes dim, bool keepDim, bool noopWithEmptyAxes)", USUAL_NUMBERS, "mean", NOT_310B))
def mean_v2(steps: Steps, self: Operand, dims: _Dims, keep: bool, may_copy: bool, out: Operand) -> None:
    """`torch.mean(self, dim, keepDim)`, or a copy if `dim` is empty and `noopWithEmptyAxes` is set."""
    if dims or not may_copy:
        mean(steps, self, dims, keep, self.dtype, out)
    else:
        require_shape(out, self.shape)
        steps.copy(self, out)


@entry(Aclnn("Prod(self, dtype dtype)", USUAL, is_assumed=True))
def prod(steps: Steps, self: Operand, dtype: DType, out: Operand) -> None:
    """`torch.prod(self, dtype=dtype)`."""
    _apply(steps, "prod", self, None, False, _as_named(dtype, out), dtype)


@entry(Aclnn("ProdDim(self, int64 dim, bool keepDim, dtype dtype)", USUAL, "prod", NOT_310B))
def prod_dim(steps: Steps, self: Operand, dim: int, keep: bool, dtype: DType, out: Operand) -> None:
    """`torch.prod(self, dim, keepDim, dtype=dtype)`."""
    _apply(steps, "prod", self, (dim,), keep, _as_named(dtype, out), dtype)


def _declare_extremes(end: str, extreme: Callable[..., Value]) -> None:
    """The four entry points of "max", or those of "min"."""

    def over_axes(steps: Steps, self: Operand, dims: _Dims, keep: bool, out: Operand) -> None:
        _apply(steps, f"a{end}", self, dims, keep, out)

    def over_all(steps: Steps, self: Operand, out: Operand) -> None:
        over_axes(steps, self, None, False, out)

    def index(steps: Steps, self: Operand, dim: int, keep: bool, out: Operand) -> None:
        steps.apply(f"arg{end}", self, dim, True, out=_target(self, (dim,), keep, out))

    def both(steps: Steps, self: Operand, dim: int, keep: bool, out: Operand, indices: Operand) -> None:
        _require_elements(self, (dim,))
        _reduce(steps, lambda x: (extreme(x), reductions.position_of(extreme(x), x)), self, (dim,), keep, out, indices)

    name = end.title()
    with_index = _same_dtype(
        f"{name}Dim(self, int64 dim, bool keepdim, out, out indices)",
        (*UP_TO_FLOAT32, INT64, BOOL),
        families=NOT_310B,
        own_dtypes=(("indices", _INDICES),),
    )
    only_index = Aclnn(f"Arg{name}(self, int64 dim, bool keepdim)", USUAL_NUMBERS, f"arg{end}", out_dtypes=_INDICES)
    for body, meaning, spelling in (
        (over_axes, f"a{end}(self, dim, keepDim)", _same_dtype(f"A{end}(self, axes dim, bool keepDim)", USUAL)),
        (over_all, f"{end}(self)", Aclnn(f"{name}(self)", USUAL)),
        (index, f"arg{end}(self, dim, keepdim)", only_index),
        (both, f"{end}(self, dim, keepdim)", with_index),
    ):
        body.__doc__ = f"`torch.{meaning}`."
        entry(spelling._replace(is_assumed=not spelling.calls.startswith(("ArgMin", "MinDim"))))(body)


_declare_extremes("max", reductions.amax)
_declare_extremes("min", reductions.amin)


@entry(_same_dtype("Aminmax(self, axes dim, bool keepDim, out minOut, out maxOut)", USUAL, is_assumed=True))
def aminmax(steps: Steps, self: Operand, dims: _Dims, keep: bool, *outs: Operand) -> None:
    """`torch.amin` and `torch.amax` of `(self, dim, keepDim)`."""
    _require_elements(self, dims)
    _reduce(steps, lambda x: (reductions.amin(x), reductions.amax(x)), self, dims, keep, *outs)


@entry(Aclnn("All(self, axes dim, bool keepdim)", USUAL, out_dtypes=(BOOL, UINT8)))
def all_of(steps: Steps, self: Operand, dims: _Dims, keep: bool, out: Operand) -> None:
    """`torch.all(self, dim, keepdim)`, but an empty `dim` means every axis."""
    _apply(steps, "all", self, dims or None, keep, out)


@entry(Aclnn("Any(self, axes dim, bool keepdim)", USUAL, out_dtypes=(BOOL, UINT8)))
def any_of(steps: Steps, self: Operand, dims: _Dims, keep: bool, out: Operand) -> None:
    """`torch.any(self, dim, keepdim)`, but an empty `dim` means every axis."""
    _apply(steps, "any", self, dims or None, keep, out)


@entry(Aclnn("Equal(self, other)", (*USUAL, UINT16, UINT32, UINT64), out_dtypes=(BOOL,), is_assumed=True))
def equal(steps: Steps, self: Operand, other: Operand, out: Operand) -> None:
    """`torch.equal(self, other)`: one bool, which is false if the shapes differ."""
    out, common = _target(self, None, False, out), promote(self.dtype, other.dtype)
    if common is None:
        raise UncannValueError(f"'self' is {self.dtype} and 'other' is {other.dtype}, which have no common dtype")
    if self.shape != other.shape:
        steps.copy(from_number("the answer", False), out)
        return

    def formula(left: Value, right: Value) -> Value:
        return reductions.all(_converted(left, common) == _converted(right, common))

    steps.compute(formula, [self, other], [out], axes_named(self.shape, None))


@entry(Aclnn("Norm(self, scalar pScalar, axes dim, bool keepdim)", UP_TO_FLOAT32))
def norm(steps: Steps, self: Operand, p: Operand, dims: _Dims, keep: bool, out: Operand) -> None:
    """`torch.linalg.vector_norm(self, pScalar, dim, keepdim)`."""
    steps.apply("norm", self, p, dims, True, out=_target(self, dims, keep, out))


@entry(Aclnn("LogSumExp(self, axes dim, bool keepDim)", _NO_DOUBLE, "logsumexp", NOT_310B, UP_TO_FLOAT32))
def logsumexp(steps: Steps, self: Operand, dims: _Dims, keep: bool, out: Operand) -> None:
    """`torch.logsumexp(self, dim, keepDim)`."""
    _apply(steps, "logsumexp", self, dims, keep, out)


@entry(Aclnn("Std(self, axes dim?, int64 correction, bool keepdim)", UP_TO_FLOAT32, is_assumed=True))
def std(steps: Steps, self: Operand, dims: _Dims, correction: int, keep: bool, out: Operand) -> None:
    """`torch.std(self, dim, correction=correction, keepdim=keepdim)`."""
    steps.apply("std", self, dims, None, True, correction, out=_target(self, dims, keep, out))


@entry(
    Aclnn("Var(self, axes dim?, bool unbiased, bool keepdim)", UP_TO_FLOAT32, is_assumed=True),
    Aclnn("VarCorrection(self, axes dim?, int64 correction, bool keepdim)", UP_TO_FLOAT32, "var", NOT_310B),
)
def var(steps: Steps, self: Operand, dims: _Dims, correction: int, keep: bool, out: Operand) -> None:
    """`torch.var(self, dim, correction=correction, keepdim=keepdim)`. `unbiased` is a correction of 1."""
    steps.apply("var", self, dims, None, True, int(correction), out=_target(self, dims, keep, out))


@entry(Aclnn("Cumsum(self, int64 dim, dtype dtype)", USUAL, out_dtypes=USUAL_NUMBERS))
def cumsum(steps: Steps, self: Operand, dim: int, dtype: DType, out: Operand) -> None:
    """`torch.cumsum(self, dim, dtype=dtype)`."""
    steps.apply("cumsum", self, dim, dtype, out=_as_named(dtype, out))
