"""Matrix products. Each sums in float32, and rounds once to the dtype of its output."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from uncann.acl.entries import weights
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_rank, require_shape
from uncann.base import dtypes
from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32, UINT8, DType
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.base.socs import Family
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand, from_array
from uncann.engine.passes.factors import Formula, as_matrices, product_shape, same
from uncann.engine.passes.matmul import Matmul
from uncann.engine.views import narrowed, permuted, split
from uncann.ir.expansions.casts import to_hf32
from uncann.ir.values import Value, cast, fma
from uncann.ops.registry import FROM_310P, NOT_310B, UP_TO_FLOAT32

_MATH_TYPES = ("KEEP_DTYPE", "ALLOW_FP32_DOWN_PRECISION", "USE_FP16", "USE_HF32")
_WITHOUT_FLOAT32 = (Family.FIRST_910, Family.INFERENCE_310P)  # in their Cube units
_GROUP_STEP = 32

_cube = functools.partial(Aclnn, dtypes=UP_TO_FLOAT32, families=NOT_310B)


def cube_rounding(steps: Steps, math_type: int, common: DType, own: DType) -> Callable[[Value], Value]:
    """What the Cube unit makes of a factor."""
    if not 0 <= math_type < len(_MATH_TYPES):
        allowed = ", ".join(f"{number} ({name})" for number, name in enumerate(_MATH_TYPES))
        raise UncannValueError(f"'cubeMathType' is {math_type}; allowed: {allowed}")
    if common is not FLOAT32:
        return same
    is_old = steps.soc.family in _WITHOUT_FLOAT32
    if is_old and math_type in (0, 3):
        raise UncannValueError(f"'cubeMathType' is {math_type}; allowed for float32 on {steps.soc.name}: 1 or 2")
    if is_old or math_type == 2:
        return lambda value: cast(cast(value, FLOAT32), FLOAT16)
    return to_hf32 if math_type and own is FLOAT32 else same


def _multiply(
    steps: Steps, left: Operand, right: Operand, out: Operand, math_type: int, after: Formula | None = None
) -> None:
    require_shape(out, product_shape(left, right))
    common = left.dtype if left.dtype is right.dtype else FLOAT32
    *factors, out = as_matrices(left, right, out)
    first, second = (Formula([each], cube_rounding(steps, math_type, common, each.dtype)) for each in factors)
    steps.multiply(Matmul(first, second, after or Formula(), out, FLOAT32))


@entry(_cube("Matmul(self, mat2, out, int8 cubeMathType)", may_be_fractal="mat2"))
def matmul(steps: Steps, self: Operand, mat2: Operand, out: Operand, math_type: int) -> None:
    """`torch.matmul(self, mat2)`."""
    require_rank(self, 1, 6)
    require_rank(mat2, 1, 6)
    _multiply(steps, self, mat2, out, math_type)


@entry(_cube("Mm(self, mat2, out, int8 cubeMathType)", may_be_fractal="mat2"))
def mm(steps: Steps, self: Operand, mat2: Operand, out: Operand, math_type: int) -> None:
    """`torch.mm(self, mat2)`."""
    require_rank(self, 2, 2)
    require_rank(mat2, 2, 2)
    _multiply(steps, self, mat2, out, math_type)


@entry(_cube("BatchMatMul(self, mat2, out, int8 cubeMathType)", headers="batch_matmul", may_be_fractal="mat2"))
def batch_matmul(steps: Steps, self: Operand, mat2: Operand, out: Operand, math_type: int) -> None:
    """`torch.bmm(self, mat2)`, where a batch of 1 broadcasts."""
    require_rank(self, 3, 3)
    require_rank(mat2, 3, 3)
    _multiply(steps, self, mat2, out, math_type)


@entry(_cube("Mv(self, vec, out, int8 cubeMathType)", is_assumed=True))
def mv(steps: Steps, self: Operand, vec: Operand, out: Operand, math_type: int) -> None:
    """`torch.mv(self, vec)`."""
    require_rank(self, 2, 2)
    require_rank(vec, 1, 1)
    _multiply(steps, self, vec, out, math_type)


@entry(Aclnn("Dot(self, tensor)", (*UP_TO_FLOAT32, INT8, INT32, UINT8), mixed_dtypes=False, is_assumed=True))
def dot(steps: Steps, self: Operand, tensor: Operand, out: Operand) -> None:
    """`torch.dot(self, tensor)`."""
    require_rank(self, 1, 1)
    require_rank(tensor, 1, 1)
    require_shape(out, product_shape(self, tensor))
    left, right, out = as_matrices(self, tensor, out)
    steps.multiply(Matmul(Formula([left]), Formula([right]), Formula(), out, dtypes.computed_in(out.dtype)))


def _added(self: Operand, beta: Operand, alpha: Operand, out: Operand) -> Formula:
    if broadcast_shape([self, out]) != out.shape:
        raise UncannValueError(f"{self.name!r} has shape {self.shape}; allowed: one that broadcasts to {out.shape}")
    if beta.number == 0:  # not even its NaNs count
        return Formula([alpha], lambda product, alpha: product * cast(alpha, FLOAT32))
    return Formula(
        [self, beta, alpha],
        lambda product, *given: fma(
            product, cast(given[2], FLOAT32), cast(given[0], FLOAT32) * cast(given[1], FLOAT32)
        ),
    )


def _declare_added(name: str, factors: str, rank: int) -> None:
    def added(
        steps: Steps, self: Operand, left: Operand, right: Operand, beta: Operand, alpha: Operand, *rest: Any
    ) -> None:
        out, math_type = rest[0] if len(rest) == 2 else self, rest[-1]
        require_rank(left, rank, rank)
        require_rank(right, rank, rank)
        _multiply(steps, left, right, out, math_type, _added(self, beta, alpha, out))

    added.__doc__ = f"`torch.{name.lower()}(self, {factors}, beta=beta, alpha=alpha)`."
    shared = f"{factors}, scalar beta, scalar alpha"
    calls = f"{name}(self, {shared}, out, int8 cubeMathType); Inplace{name}(selfRef, {shared}, int8 cubeMathType)"
    entry(_cube(calls, is_assumed=True))(added)


_declare_added("Addmm", "mat1, mat2", 2)
_declare_added("Baddbmm", "batch1, batch2", 3)


@entry(
    Aclnn(
        "TransMatmulWeight(in_place mmWeightRef)",
        weights.WEIGHT_DTYPES,
        families=FROM_310P,
        only_nd_format=True,
        takes_empty=False,
    )
)
def trans_matmul_weight(steps: Steps, weight: Operand) -> None:
    """Lets the products take the weight as FRACTAL_NZ. Its bytes stay as they are."""
    require_rank(weight, 2, 6)
    steps.look(weights.noting_prepared(weight), weight)


def _for_each_column(given: Operand, like: Operand, groups: int, columns: int) -> Operand:
    """As (columns, groups)."""
    if given.dtype is not like.dtype:
        raise UncannTypeError(f"{given.name!r} is {given.dtype}; allowed: {like.dtype}, the dtype of {like.name!r}")
    allowed = [(groups, columns)] if groups > 1 else [(1, columns), (columns,), (1, 1), (1,)]
    if given.shape not in allowed:
        listed = " or ".join(map(str, dict.fromkeys(allowed)))
        raise UncannValueError(
            f"{given.name!r} has shape {given.shape}; allowed with this 'antiquantGroupSize': {listed}"
        )
    across = given.strides[-1] if given.shape[-1] > 1 else 0
    return given._replace(shape=(columns, groups), strides=(across, given.strides[0]))


@entry(
    Aclnn(
        "WeightQuantBatchMatmulV2(x, weight, antiquantScale, antiquantOffsetOptional?, quantScaleOptional?, "
        "quantOffsetOptional?, biasOptional?, int antiquantGroupSize, const_out y)",
        (FLOAT16, BFLOAT16),
        families=FROM_310P,
        takes_empty=False,
        own_dtypes=(
            ("weight", (INT8,)),
            ("biasOptional", (FLOAT16, FLOAT32)),
            *((name, dtypes.ALL) for name in ("quantScaleOptional", "quantOffsetOptional")),
            ("y", (FLOAT16, BFLOAT16, INT8)),
        ),
        may_be_fractal="weight",
        may_be_int4="weight",
    )
)
def weight_quant_batch_matmul(
    steps: Steps,
    x: Operand,
    weight: Operand,
    scale: Operand,
    offset: Operand | None,
    quant_scale: Operand | None,
    quant_offset: Operand | None,
    bias: Operand | None,
    group: int,
    y: Operand,
) -> None:
    """`x @ ((weight + antiquantOffset) * antiquantScale) + bias`, for weights of int8 or int4."""
    for each in filter(None, (quant_scale, quant_offset)):
        raise UncannValueError(f"{each.name!r} is given, and a quantised output is not modelled; allowed: null")
    require_rank(x, 2, 2)
    is_int4 = len(weight.shape) == 3 and 0 in weight.strides[1:] and weight.shape[weight.strides.index(0, 1)] == 2
    require_rank(weight, 2 + is_int4, 2 + is_int4)
    pairs = weight.strides.index(0, 1) - 1 if is_int4 else None  # the axis on which two elements share a byte
    depth, columns = (weight.shape[0] * (1 + (pairs == 0)), weight.shape[-1] if pairs != 1 else weight.shape[1] * 2)
    require_shape(y, product_shape(x, weight._replace(shape=(depth, columns), strides=(0, 0))))
    if y.dtype is not x.dtype:
        raise UncannTypeError(f"'y' is {y.dtype}; allowed: {x.dtype}, the dtype of 'x'")
    if group and (group % _GROUP_STEP or not 0 < group <= depth):
        raise UncannValueError(
            f"'antiquantGroupSize' is {group}; allowed: 0, or a multiple of {_GROUP_STEP} up to k, {depth}"
        )
    group = group or depth
    if offset is not None:
        require_shape(offset, scale.shape)
    terms = [_for_each_column(each, x, -(-depth // group), columns) for each in filter(None, (scale, offset))]
    added = [] if bias is None else [_bias(bias, x, columns)]

    # A last group that is shorter gets a product of its own, which is added.
    whole = depth // group * group
    if whole < depth:
        added.append(steps.temporary(FLOAT32, y.shape))
        _multiply_groups(steps, x, weight, pairs, terms, range(whole, depth, group), [], added[-1])
    _multiply_groups(steps, x, weight, pairs, terms, range(0, whole, group), added, y)


def _bias(bias: Operand, x: Operand, columns: int) -> Operand:
    if bias.dtype is not (wanted := FLOAT16 if x.dtype is FLOAT16 else FLOAT32):
        raise UncannTypeError(f"{bias.name!r} is {bias.dtype}; allowed when 'x' is {x.dtype}: {wanted}")
    require_shape(bias, (1, columns) if len(bias.shape) == 2 else (columns,))
    return bias if len(bias.shape) == 2 else split(bias, 0, (1, columns))


def _multiply_groups(
    steps: Steps,
    x: Operand,
    weight: Operand,
    pairs: int | None,
    terms: list[Operand],
    starts: range,
    added: list[Operand],
    out: Operand,
) -> None:
    """Over the groups that begin at `starts`. The depth gets three axes: groups, bytes, and the halves of a byte."""
    count, length, halves = len(starts), starts.stop - starts.start, 1 + (pairs == 0)
    deep = count, length // count // halves, halves
    x = split(narrowed(x, 1, starts.start, length), 1, deep)
    weight = split(narrowed(weight, 0, starts.start // halves, length // halves), 0, deep[: 3 - (pairs == 0)])
    terms = [split(narrowed(each, 1, starts.start // starts.step, count), 1, (count, 1, 1)) for each in terms]
    # The lower half of a byte comes first. Each is shifted to the top of a word, and back with its sign.
    shifts = np.array([28, 24], np.int32)
    if pairs == 1:  # the even columns and the odd ones are a batch of two
        halved = out.shape[1] // 2, 2
        weight, shifts = permuted(weight, (4, 3, 0, 1, 2)), shifts.reshape(2, 1, 1, 1, 1)
        terms = [permuted(split(each, 0, halved), (1, 0, 2, 3, 4)) for each in terms]
        *added, out = (permuted(split(each, 1, halved), (2, 0, 1)) for each in (*added, out))
    else:
        weight, shifts = permuted(weight, (3, 0, 1, 2)), np.tile(shifts, (*deep[:2], 1))

    def dequantised(stored: Value, *given: Value) -> Value:
        whole = stored if pairs is None else cast(stored, INT32) << given[-1] >> 28
        scale, *offset = (cast(each, FLOAT32) for each in given[: len(terms)])
        return sum(offset, cast(whole, FLOAT32)) * scale

    operands = [weight, *terms] if pairs is None else [weight, *terms, from_array("the shifts", shifts, INT32)]
    after = Formula(added, lambda product, *others: sum((cast(each, FLOAT32) for each in others), product))
    steps.multiply(Matmul(Formula([x]), Formula(operands, dequantised), after, out, FLOAT32, len(deep)))
