"""Activations and their gradients."""

from uncann.base.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOATS, INT8, INT16, INT32, INT64, UINT8
from uncann.base.socs import Family
from uncann.engine.declarations import Aclnn, Result
from uncann.ir.values import Value, constant, exp, select
from uncann.ops.registry import CORRECTLY_ROUNDED, EXACT, operator

_UP_TO_FLOAT32 = (FLOAT16, BFLOAT16, FLOAT32)


@operator(
    Result.FLOAT,
    ulp=(2.5, 5.0),
    aclnn=(
        Aclnn(
            "aclnnSigmoid",
            "aclnn_sigmoid.h",
            ("self",),
            dtypes=(*FLOATS, INT8, INT16, INT32, INT64, UINT8, BOOL),
            out_dtypes=FLOATS,
            families=(Family.FIRST_910, Family.INFERENCE_310P, Family.A2, Family.A3, Family.ASCEND_950),
            mixed_dtypes=True,
            broadcasts=False,
        ),
    ),
)
def sigmoid(input: Value) -> Value:
    """1 / (1 + exp(-input)), accurate down into the subnormals."""
    # The textbook form overflows below -88 and gives 0 where the answer is still representable.
    decay = exp(-abs(input))
    return select(input < 0, decay, 1) / (1 + decay)


@operator(
    Result.CHOSEN,
    ulp=EXACT,
    aclnn=(
        Aclnn(
            "aclnnHeaviside",
            "aclnn_heaviside.h",
            ("input", "values"),
            dtypes=_UP_TO_FLOAT32,
            out_dtypes=_UP_TO_FLOAT32,
            families=(Family.A2, Family.A3, Family.ASCEND_950, Family.KIRIN),
            mixed_dtypes=False,
            broadcasts=True,
        ),
    ),
)
def heaviside(input: Value, values: Value) -> Value:
    """1 where `input` is positive, `values` where it is zero, and 0 where it is negative or NaN."""
    return select(input == 0, values, select(input > 0, constant(1, input.dtype), 0))


@operator(
    Result.FLOAT,
    ulp=CORRECTLY_ROUNDED,
    aclnn=(
        Aclnn(
            "aclnnHardsigmoidBackward",
            "aclnn_hardsigmoid_backward.h",
            ("gradOutput", "self"),
            dtypes=_UP_TO_FLOAT32,
            out_dtypes=_UP_TO_FLOAT32,
            families=tuple(Family),
            mixed_dtypes=True,
            broadcasts=False,
        ),
    ),
)
def hardsigmoid_backward(grad_output: Value, input: Value) -> Value:
    """`grad_output / 6` where -3 < `input` < 3, and 0 elsewhere, also where `input` is NaN."""
    # Multiplying by a rounded 1/6 would be wrong in the last place for a third of all gradients.
    return select(abs(input) < 3, grad_output / 6, 0)
