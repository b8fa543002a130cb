"""The high-level math calls. Their polynomials are not published, so these give the accurate result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.aicore import scalars
from uncann.aicore.core import Core
from uncann.aicore.data import REPEAT, Data, divide_up, worst_of
from uncann.aicore.findings import Rule
from uncann.aicore.instructions.declaration import Instruction, evaluate
from uncann.aicore.instructions.elementwise import start
from uncann.aicore.instructions.lanes import within_ub
from uncann.aicore.instructions.scratch import spend_scratch
from uncann.aicore.tensors import LocalTensor, local
from uncann.base.errors import UncannTypeError
from uncann.interop.arrays import to_numpy_dtype

_MAY_OVERLAP = ("Trunc", "Gelu", "FasterGelu", "FasterGeluV2")


@dataclass(frozen=True)
class OnHost:
    """A meaning that the IR has no nodes for: NumPy computes it in float64, and it is rounded once."""

    function: Callable[..., NDArray[Any]]
    # The magnitudes for which the manual promises a result.
    valid: tuple[float, float] = (0, math.inf)

    def __call__(self, *arrays: NDArray[Any]) -> NDArray[Any]:
        return self.function(*arrays)


def each(function: Callable[[float], float]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    def guarded(number: float) -> float:
        try:
            return function(number)
        except (ValueError, OverflowError):  # lgamma's poles
            return math.inf

    return lambda array: np.fromiter(map(guarded, array.tolist()), np.float64, len(array))


def digamma(x: NDArray[Any]) -> NDArray[Any]:
    """By reflection, then recurrence up to where the asymptotic series is good to 1e-11."""
    positive = np.where(x <= 0, 1 - x, x)
    shifted = positive + 10
    inverse_square = 1 / shifted**2
    series = inverse_square * (1 / 12 - inverse_square * (1 / 120 - inverse_square * (1 / 252 - inverse_square / 240)))
    result = np.log(shifted) - 0.5 / shifted - series - sum(1 / (positive + step) for step in range(10))
    reflected = np.where(x == np.rint(x), np.nan, result - np.pi / np.tan(np.pi * (x - np.rint(x))))
    return np.where(x == 0, -1 / x, np.where(x < 0, reflected, result))


def _run(core: Core, instruction: Instruction, dst: Any, operands: dict[str, Any], tmp: Any, count: Any) -> None:
    dst = start(core, instruction, dst)
    dtype, size = dst.dtype, dst.dtype.size
    tensors = {name: local(core, name, each, dtype) for name, each in operands.items() if isinstance(each, LocalTensor)}
    if not tensors or ("src" in operands and "src" not in tensors):
        local(core, *next(iter(operands.items())))
    count = next(iter(tensors.values())).get_size() if count is None else within_ub(core, "count", count)

    regions = {name: tensor.span(count * size) for name, tensor in tensors.items()}
    inputs = [
        tensors[name].read(core, regions[name]) if name in tensors else scalars.encode(name, each, dtype)
        for name, each in operands.items()
    ]
    lane_doubts = [data.lane_doubts(size) for data in inputs]
    doubts = worst_of(*(None if each is None else np.broadcast_to(each, count) for each in lane_doubts))
    if isinstance(instruction.meaning, OnHost):
        with np.errstate(all="ignore"):
            arrays = [data.raw.view(to_numpy_dtype(dtype)).astype(np.float64) for data in inputs]
            raw = instruction.meaning(*arrays).astype(to_numpy_dtype(dtype))
        _check_range(core, instruction.meaning, arrays[0], doubts)
    else:
        given = [(data.raw, dtype, name not in tensors) for name, data in zip(operands, inputs, strict=True)]
        raw = evaluate(instruction.meaning, given, dtype, count)

    spend_scratch(core, tmp, may_overlap=instruction.name in _MAY_OVERLAP, dst=dst.span(count * size), **regions)
    dst.write(core, dst.span(count * size), Data.of_lanes(raw, doubts))
    instruction.end(core, dtype, divide_up(count * size, REPEAT))


def _check_range(core: Core, meaning: OnHost, inputs: NDArray[Any], doubts: Any) -> None:
    low, high = meaning.valid
    outside = ((np.abs(inputs) < low) | (np.abs(inputs) > high)) & (True if doubts is None else doubts == 0)
    if outside.any():
        core.warn(
            Rule.UNSUPPORTED,
            f"{core.name} is given {inputs[outside][0]:g}, and is specified only for magnitudes from {low:g} to "
            f"{high:g}; the model's answer is accurate, but the card's may not be, so reduce the argument first",
        )


def _tmp_and_count(rest: tuple[Any, ...], tmp: Any, count: Any) -> tuple[Any, Any]:
    """The overloads `(tmp)`, `(count)` and `(tmp, count)`."""
    remaining = list(rest)
    if remaining and isinstance(remaining[0], LocalTensor):
        tmp = remaining.pop(0)
    if len(remaining) > 1:
        raise UncannTypeError("the call may end in `tmp`, `count` or `tmp, count`")
    return tmp, remaining[0] if remaining else count


def one_input(
    core: Core, instruction: Instruction, dst: Any, src: Any, *rest: Any, tmp: Any = None, count: Any = None
) -> None:
    _run(core, instruction, dst, {"src": src}, *_tmp_and_count(rest, tmp, count))


def two_inputs(
    core: Core, instruction: Instruction, dst: Any, src0: Any, src1: Any, *rest: Any, tmp: Any = None, count: Any = None
) -> None:
    if instruction.name != "Power":
        core.name = instruction.name
        local(core, "src0", src0), local(core, "src1", src1)
    _run(core, instruction, dst, {"src0": src0, "src1": src1}, *_tmp_and_count(rest, tmp, count))


def swish(core: Core, instruction: Instruction, dst: Any, src: Any, count: int, beta: Any) -> None:
    _run(core, instruction, dst, {"src": src, "beta": beta}, None, count)


def clamp(core: Core, instruction: Instruction, dst: Any, src: Any, tmp: Any, scalar: Any, count: int) -> None:
    _run(core, instruction, dst, {"src": src, "scalar": scalar}, tmp, count)
