"""Every instruction, declared once: its C++ name, operand rules, dtypes, meaning and cost.

Cycles for each repeat come from Huawei's published tables. Those of the high-level calls are sums over a
likely sequence of instructions.
"""

from collections.abc import Callable
from typing import Any

from uncann.aicore.core import Core
from uncann.aicore.instructions import casts, control, copies, elementwise, library, movement, reductions, selection
from uncann.aicore.instructions.declaration import Instruction
from uncann.aicore.instructions.parameters import CMPMODE, RoundMode
from uncann.aicore.pipes import MTE3, S
from uncann.aicore.tensors import INT4, Expression, LocalTensor
from uncann.base.dtypes import ALL, BFLOAT16, FLOAT16, FLOAT32, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32
from uncann.base.socs import Family
from uncann.ir import functions
from uncann.ir.functions import exp, log, power
from uncann.ir.values import Value, cast, constant, maximum, minimum, select, sqrt
from uncann.ops.activation import sigmoid
from uncann.ops.arithmetic import sign
from uncann.ops.piecewise import relu

FLOATS = (FLOAT16, FLOAT32)
ARITHMETIC = (*FLOATS, INT16, INT32)
WORDS = (INT16, UINT16)
SHIFTED = (*WORDS, INT32, UINT32)
MOVED = (*FLOATS, BFLOAT16, *SHIFTED)
ATOMIC = (*ARITHMETIC, BFLOAT16, INT8)
COPIED = (*ALL, INT4)
_NO_PAD = (Family.FIRST_910, Family.INFERENCE_310P)
_HALF_RANGE = (0, 65504)


def _shift_left(x: Value, bits: Value) -> Value:
    shifted = select(bits < x.dtype.bits, x << (bits & (x.dtype.bits - 1)), 0)
    low, high = x.dtype.limits
    return (shifted & high) | (x & low) if x.dtype.signed else shifted  # a signed shift keeps the sign bit


def _shift_right(x: Value, bits: Value) -> Value:
    last = x.dtype.bits - 1
    return select(bits <= last, x >> (bits & last), x >> last if x.dtype.signed else 0)


def _rounded(mode: RoundMode) -> Callable[[Value], Value]:
    return lambda x: casts.conversion(x, x.dtype, mode)


def _gated(x: Value, gate: Value) -> Value:
    return x * sigmoid(gate)


def _faster_gelu_v2(x: Value) -> Value:
    curve = minimum(abs(x * 0.7071), constant(1.769, x.dtype)) - 1.769
    return x * (sign(x + 1e-12) * (-0.1444 * curve * curve + 0.5) + 0.5)


def _math(name: str, summary: str, meaning: Callable[..., Any], steps: int, **changes: Any) -> Instruction:
    fields: dict[str, Any] = {"run": library.one_input, "dtypes": FLOATS} | changes
    return Instruction(name, summary, meaning=meaning, cycles=2 * steps, steps=steps, **fields)


def _same(value: Value) -> Value:
    return value


_unary, _binary, _scalar = elementwise.unary, elementwise.binary, elementwise.with_scalar

# fmt: off
_ROWS = (
    Instruction("DataCopy", "Copy whole 32-byte blocks; a count is rounded down to them.", copies.data_copy, COPIED),
    Instruction("DataCopyPad", "Copy an exact number of bytes.", copies.data_copy_pad, COPIED, absent_on=_NO_PAD),
    Instruction("Fill", "Set `count` elements of GM to `value`.", copies.fill, (*FLOATS, *SHIFTED), pipe=MTE3,
                absent_on=(Family.FIRST_910, Family.EDGE_310B)),
    Instruction("Copy", "dst = src, within UB.", elementwise.copy, MOVED, _same),

    Instruction("Add", "dst = src0 + src1", _binary, ARITHMETIC, lambda a, b: a + b, 2),
    Instruction("Sub", "dst = src0 - src1", _binary, ARITHMETIC, lambda a, b: a - b, 2),
    Instruction("Mul", "dst = src0 * src1", _binary, ARITHMETIC, lambda a, b: a * b, 2),
    Instruction("Div", "dst = src0 / src1", _binary, FLOATS, lambda a, b: a / b, 4),
    Instruction("Max", "dst = max(src0, src1)", _binary, ARITHMETIC, maximum, 2),
    Instruction("Min", "dst = min(src0, src1)", _binary, ARITHMETIC, minimum, 2),
    Instruction("AddRelu", "dst = max(src0 + src1, 0)", _binary, (*FLOATS, INT16), lambda a, b: relu(a + b), 2),
    Instruction("SubRelu", "dst = max(src0 - src1, 0)", _binary, (*FLOATS, INT16), lambda a, b: relu(a - b), 2),
    Instruction("Adds", "dst = src + scalar", _scalar, ARITHMETIC, lambda a, b: a + b),
    Instruction("Muls", "dst = src * scalar", _scalar, ARITHMETIC, lambda a, b: a * b),
    Instruction("Maxs", "dst = max(src, scalar)", _scalar, ARITHMETIC, maximum),
    Instruction("Mins", "dst = min(src, scalar)", _scalar, ARITHMETIC, minimum),
    Instruction("LeakyRelu", "dst = src if src >= 0 else src * scalar", _scalar, FLOATS,
                lambda x, slope: select(x < 0, x * slope, x)),
    Instruction("Exp", "dst = e^src", _unary, FLOATS, exp, (4, 2)),
    Instruction("Ln", "dst = ln(src)", _unary, FLOATS, log, (4, 2)),
    Instruction("Sqrt", "dst = sqrt(src)", _unary, FLOATS, sqrt, (4, 2)),
    Instruction("Abs", "dst = |src|", _unary, FLOATS, abs),
    Instruction("Reciprocal", "dst = 1 / src; far rougher on the card.", _unary, FLOATS, lambda x: 1 / x),
    Instruction("Rsqrt", "dst = 1 / sqrt(src); far rougher on the card.", _unary, FLOATS, lambda x: 1 / sqrt(x)),
    Instruction("Relu", "dst = max(src, 0)", _unary, (*FLOATS, INT32), relu),
    Instruction("Axpy", "dst += src * scalar", elementwise.scaled_into, FLOATS, lambda x, old, a: x * a + old, 2),
    Instruction("MulAddDst", "dst += src0 * src1", elementwise.binary_into, FLOATS, lambda a, b, old: a * b + old, 6),
    Instruction("FusedMulAdd", "dst = src0 * dst + src1", elementwise.binary_into, FLOATS,
                lambda a, b, old: a * old + b, 6),
    Instruction("FusedMulAddRelu", "dst = max(src0 * dst + src1, 0)", elementwise.binary_into, FLOATS,
                lambda a, b, old: relu(a * old + b), 6),
    Instruction("Not", "dst = ~src", _unary, WORDS, lambda x: ~x),
    Instruction("And", "dst = src0 & src1, in 16-bit lanes.", elementwise.logical, WORDS, lambda a, b: a & b, 2),
    Instruction("Or", "dst = src0 | src1, in 16-bit lanes.", elementwise.logical, WORDS, lambda a, b: a | b, 2),
    Instruction("ShiftLeft", "dst = src << bits", elementwise.shift, SHIFTED, _shift_left),
    Instruction("ShiftRight", "dst = src >> bits", elementwise.shift, SHIFTED, _shift_right),
    Instruction("Duplicate", "dst = scalar", elementwise.duplicate, MOVED, _same),
    Instruction("Cast", "Convert, rounding as `mode` says; integers saturate.", casts.run,
                (*ARITHMETIC, BFLOAT16, INT4, INT8, UINT8, INT64), casts.conversion),

    Instruction("Compare", "Write a bit for each element, the lowest first.", selection.compare, (*FLOATS, INT32),
                selection.comparison, 2),
    Instruction("CompareScalar", "Compare with the scalar `src1`.", selection.compare, (*FLOATS, INT32),
                selection.comparison),
    Instruction("Select", "dst = src0 where the mask's bit is 1, else src1.", selection.select, FLOATS, select, 2),

    Instruction("CreateVecIndex", "dst = first, first + 1, ...", movement.create_vec_index, ARITHMETIC,
                lambda first, step: first + cast(step, first.dtype)),
    Instruction("Arange", "dst = first, first + step, ...", movement.arange, ARITHMETIC,
                lambda first, step, at: first + step * cast(at, first.dtype), 3, steps=3),
    Instruction("Brcb", "Fill a block with each of 8 elements in a repeat.", movement.brcb, MOVED),
    Instruction("Gather", "dst = the elements at byte offsets into src.", movement.gather, MOVED, cycles=(24, 12)),
    Instruction("GatherMask", "Pack the elements that a pattern selects.", movement.gather_mask, MOVED, cycles=2),
    Instruction("Broadcast", "Repeat the axes of length 1.", movement.broadcast, (*FLOATS, INT8, UINT8), steps=2),
    Instruction("Pad", "Widen each row to whole blocks.", movement.pad, (*FLOATS, *SHIFTED), cycles=4, steps=4,
                absent_on=(Family.FIRST_910, Family.EDGE_310B)),
    Instruction("UnPad", "Drop the padding of each row.", movement.un_pad, (*FLOATS, *SHIFTED), cycles=4, steps=4,
                absent_on=(Family.FIRST_910, Family.EDGE_310B)),

    Instruction("ReduceSum", "dst[0] = the sum.", reductions.whole_tensor, FLOATS, cycles=(7, 3), steps=2),
    Instruction("ReduceMax", "dst[0] = the maximum, then its index.", reductions.whole_tensor, FLOATS,
                cycles=7, steps=2),
    Instruction("ReduceMin", "dst[0] = the minimum, then its index.", reductions.whole_tensor, FLOATS,
                cycles=7, steps=2),
    Instruction("WholeReduceSum", "The sum of each repeat.", reductions.each_repeat, FLOATS, cycles=(7, 3)),
    Instruction("WholeReduceMax", "Each repeat's maximum and its lane.", reductions.each_repeat, FLOATS, cycles=7),
    Instruction("WholeReduceMin", "Each repeat's minimum and its lane.", reductions.each_repeat, FLOATS, cycles=7),
    Instruction("BlockReduceSum", "The sum of each block.", reductions.each_group, FLOATS, cycles=(7, 1)),
    Instruction("BlockReduceMax", "The maximum of each block.", reductions.each_group, FLOATS, cycles=(7, 1)),
    Instruction("BlockReduceMin", "The minimum of each block.", reductions.each_group, FLOATS, cycles=(7, 1)),
    Instruction("PairReduceSum", "The sum of each pair of neighbours.", reductions.each_group, FLOATS),
    Instruction("Sum", "The sum of each row.", reductions.row_sums, FLOATS, cycles=(7, 3), steps=2),

    _math("Sigmoid", "dst = 1 / (1 + e^-src)", sigmoid, 5),
    _math("Silu", "dst = src * sigmoid(src)", lambda x: _gated(x, x), 4),
    _math("Swish", "dst = src * sigmoid(beta * src)", lambda x, beta: _gated(x, beta * x), 4, run=library.swish),
    _math("Gelu", "GELU in its tanh form.", lambda x: _gated(x, 1.5957691216057308 * (x + 0.044715 * x * x * x)), 9),
    _math("FasterGelu", "dst = src * sigmoid(1.702 * src)", lambda x: _gated(x, 1.702 * x), 6),
    _math("FasterGeluV2", "GELU through a clipped parabola.", _faster_gelu_v2, 10),
    _math("Log", "dst = ln(src)", log, 1),
    _math("Log2", "dst = log2(src)", functions.log2, 2),
    _math("Log10", "dst = log10(src)", functions.log10, 2),
    _math("Sign", "dst = -1, 0 or 1; 0 for NaN.", sign, 4),
    _math("Floor", "Round down.", _rounded(RoundMode.CAST_FLOOR), 1),
    _math("Ceil", "Round up.", _rounded(RoundMode.CAST_CEIL), 1),
    _math("Trunc", "Round towards zero.", _rounded(RoundMode.CAST_TRUNC), 1),
    _math("Round", "Round to nearest, ties to even.", _rounded(RoundMode.CAST_RINT), 1),
    _math("Frac", "dst = src - trunc(src)", lambda x: x - _rounded(RoundMode.CAST_TRUNC)(x), 2),
    _math("ClampMax", "dst = min(src, scalar)", minimum, 1, run=library.clamp),
    _math("ClampMin", "dst = max(src, scalar)", maximum, 1, run=library.clamp),
    _math("Power", "dst = src0^src1; either may be a scalar.", power, 20, run=library.two_inputs,
          dtypes=(*FLOATS, INT32)),
    _math("Xor", "dst = src0 ^ src1", lambda a, b: a ^ b, 4, run=library.two_inputs, dtypes=WORDS),
    _math("Fmod", "The remainder, with the sign of src0.", functions.fmod, 6, run=library.two_inputs),
    _math("Tanh", "dst = tanh(src)", functions.tanh, 7),
    _math("Erf", "dst = erf(src)", functions.erf, 24),
    _math("Erfc", "dst = 1 - erf(src)", functions.erfc, 30),
    _math("Sin", "dst = sin(src)", functions.sin, 24, specified_for=_HALF_RANGE),
    _math("Cos", "dst = cos(src)", functions.cos, 24, specified_for=_HALF_RANGE),
    _math("Tan", "dst = tan(src)", functions.tan, 28, specified_for=_HALF_RANGE),
    _math("Asin", "dst = asin(src)", functions.asin, 30, specified_for=(0, 1)),
    _math("Acos", "dst = acos(src)", functions.acos, 30, specified_for=(0, 1)),
    _math("Atan", "dst = atan(src)", functions.atan, 40),
    _math("Sinh", "dst = sinh(src)", functions.sinh, 6),
    _math("Cosh", "dst = cosh(src)", functions.cosh, 6),
    _math("Asinh", "dst = asinh(src)", functions.asinh, 8, specified_for=_HALF_RANGE),
    _math("Acosh", "dst = acosh(src)", functions.acosh, 6, specified_for=(1, 65504)),
    _math("Atanh", "dst = atanh(src)", functions.atanh, 6, specified_for=(0.001, 0.99)),
    _math("Lgamma", "dst = ln |gamma(src)|", functions.lgamma, 60),
    _math("Digamma", "The derivative of Lgamma.", functions.digamma, 60),

    Instruction("SetFlag", "Raise a flag once the first pipe has done its work so far.", control.set_flag, pipe=S),
    Instruction("WaitFlag", "Hold the second pipe until the flag is raised, and clear it.", control.wait_flag, pipe=S),
    Instruction("PipeBarrier", "Finish a pipe's work before its next; PIPE_ALL for all.", control.pipe_barrier, pipe=S),
    Instruction("SyncAll", "Wait until every block has got here.", control.sync_all, pipe=S),
    Instruction("IBSet", "Tell another block that this one has got here.", control.between_blocks, pipe=S),
    Instruction("IBWait", "Wait for another block's IBSet.", control.between_blocks, pipe=S),
    Instruction("SetAtomicAdd", "Make copies to GM add.", control.set_atomic, ATOMIC, pipe=S,
                absent_on=(Family.KIRIN,)),
    Instruction("SetAtomicMax", "Make copies to GM keep the maximum.", control.set_atomic, ATOMIC, pipe=S,
                absent_on=(Family.KIRIN,)),
    Instruction("SetAtomicMin", "Make copies to GM keep the minimum.", control.set_atomic, ATOMIC, pipe=S,
                absent_on=(Family.KIRIN,)),
    Instruction("SetAtomicNone", "Make copies to GM overwrite again.", control.set_atomic_none, pipe=S),
    Instruction("SetVectorMask", "Set the mask for calls with is_set_mask=False.", control.set_vector_mask, pipe=S),
    Instruction("ResetMask", "Enable every lane.", control.reset_mask, pipe=S),
    Instruction("SetMaskCount", "Make the mask a count of all elements.", control.set_mask_mode, pipe=S),
    Instruction("SetMaskNorm", "Make the mask apply to each repeat again.", control.set_mask_mode, pipe=S),
    Instruction("SetDeqScale", "Set the factor for Cast from int32 to float16.", control.set_deq_scale, pipe=S),
    Instruction("DataCacheCleanAndInvalid", "Write back and forget the scalar cache.", control.clean_cache, pipe=S),
)
# fmt: on

INSTRUCTIONS = {row.name: row for row in _ROWS}
OLDER_NAMES = {
    "ArithProgression": "Arange",
    "BroadCast": "Broadcast",
    "InitGlobalMemory": "Fill",
    "InitOutput": "Fill",
}


def assign(core: Core, dst: LocalTensor, expression: Expression) -> None:
    """`dst[:] = a + b`. Arithmetic covers the length of `dst`, and a comparison that of `a`."""
    instruction, (left, right, *mode) = INSTRUCTIONS[expression.instruction], expression.operands
    rest = (CMPMODE[mode[0]], left.get_size()) if mode else (dst.get_size(),)
    instruction.run(core, instruction, dst, left, right, *rest)
