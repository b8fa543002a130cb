"""Matrix products, for Mmad and Matmul. NumPy's BLAS sums them, in float32 or exactly."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT8, INT32, DType
from uncann.base.pipes import Memory
from uncann.base.socs import Family
from uncann.diagnostics.findings import Rule
from uncann.ir.expansions.casts import to_hf32
from uncann.ir.values import Value
from uncann.isa.elements import INT4
from uncann.isa.patterns import Tensor, View
from uncann.isa.plans import Plan, same
from uncann.isa.steps import Register, Running

SIDE, FRACTAL = 16, 512  # a fractal has 16 rows of 32 bytes
SUMS = {FLOAT16: FLOAT32, BFLOAT16: FLOAT32, FLOAT32: FLOAT32, INT8: INT32, INT4: INT32}
WITHOUT_CUBE = tuple(each for each in Family if each not in (Family.A2, Family.A3))
HF32 = Register("whether floats are multiplied as HF32")
_MOST_EXACT_TERMS = 1024  # of int8 products, in float32

Matrix = NDArray[Any]


def require_in(plan: Plan, tensor: Tensor, *allowed: Memory | None) -> None:
    if tensor.memory not in allowed:
        names = " or ".join("GM" if each is None else each.name for each in allowed)
        plan.stop(Rule.UNSUPPORTED, f"{plan.name}'s {tensor.name} is in {tensor.place}; it must be in {names}")


class Borrowed:
    """A temporary, for a function that works on its elements where they are."""

    def __init__(self, view: View) -> None:
        self.view, self._bounds, self._dtype = view, view.pattern.bounds, np.dtype(view.dtype.name)

    def elements(self, core: Running) -> NDArray[Any]:
        return np.frombuffer(core.borrow_temporary(*self._bounds)[0], self._dtype)

    def is_tainted(self, core: Running) -> bool:
        return core.borrow_temporary(*self._bounds)[1]


class Factor(NamedTuple):
    values: Borrowed  # in the order of their memory
    arranged: Callable[[NDArray[Any]], Matrix]
    is_integer: bool

    def matrix(self, core: Running) -> Matrix:
        return self.arranged(self.values.elements(core))

    def taints(self, core: Running) -> Matrix:
        return self.arranged(core.held(self.values.view).taints[:: self.values.view.dtype.size].copy())


def from_nibble(value: Value) -> Value:
    return value << 4 >> 4


def summed_in(dtype: DType, terms: int) -> DType:
    return FLOAT32 if dtype.is_float or terms <= _MOST_EXACT_TERMS else FLOAT64


def factor(
    plan: Plan, source: View, is_local: bool, wide: DType, arranged: Callable[[NDArray[Any]], Matrix], is_hf32: bool
) -> Factor:
    if source.dtype is INT4:
        meaning, read = from_nibble, plan.unpacked(source, 4, INT8)
    else:
        meaning = to_hf32 if is_hf32 and source.dtype is FLOAT32 else same
        is_in_reach = is_local and source.pattern.is_run and source.dtype is not wide
        read = source if is_in_reach else plan.copied(source)
    if meaning is not same or read.dtype is not wide:
        read = plan.map(meaning, plan.temporary(wide, read.count), [read])
    return Factor(Borrowed(read), arranged, not source.dtype.is_float)


def taints_of(core: Running, a: Factor, b: Factor) -> Matrix | None:
    """Of each element of the product, if any has one."""
    if not (a.values.is_tainted(core) or b.values.is_tainted(core)):
        return None
    of_left, of_right = a.taints(core), b.taints(core)
    if a.is_integer:  # garbage times a clean zero is zero, unless it may be NaN
        in_left = a.matrix(core).any(axis=0) | of_left.any(axis=0)
        matters = in_left & (b.matrix(core).any(axis=1) | of_right.any(axis=1))
        of_left, of_right = of_left[:, matters], of_right[matters]
    rows, columns = of_left.max(axis=1, initial=0), of_right.max(axis=0, initial=0)
    return np.maximum.outer(rows, columns) if rows.any() or columns.any() else None


multiply = np.errstate(all="ignore")(np.matmul)
