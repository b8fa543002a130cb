"""Entry points for triangular matrices, and the outer product."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.slices import as_bits
from uncann.acl.entries.steps import Part, Steps, require_rank, require_shape
from uncann.acl.written import Mask
from uncann.base.dtypes import BFLOAT16, FLOAT32, FLOAT64
from uncann.base.errors import UncannValueError
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.layout import broadcast_shape
from uncann.engine.operands import Operand
from uncann.engine.views import split
from uncann.ops.registry import FOR_TRAINING, USUAL, alike


def _triangle(matrices: Operand, is_upper: bool, diagonal: int) -> Mask:
    rows, columns = matrices.shape[-2:]
    diagonal = max(-rows, min(diagonal, columns))
    return ~np.tri(rows, columns, diagonal - 1, np.bool_) if is_upper else np.tri(rows, columns, diagonal, np.bool_)


def _keep_triangle(steps: Steps, self: Operand, is_upper: bool, diagonal: int, out: Operand) -> None:
    require_rank(self, 2)
    require_shape(out, self.shape)

    def keep(source: NDArray[Any], result: NDArray[Any]) -> None:
        result[...] = np.where(_triangle(self, is_upper, diagonal), source, 0)

    steps.call(keep, [Part(as_bits(self), lambda: _triangle(self, is_upper, diagonal))], [as_bits(out)])


@entry(alike("[Inplace]Tril(self, int64 diagonal)", dtypes=USUAL, is_assumed=True))
def tril(steps: Steps, self: Operand, diagonal: int, out: Operand) -> None:
    """`torch.tril(self, diagonal)`."""
    _keep_triangle(steps, self, False, diagonal, out)


@entry(alike("[Inplace]Triu(self, int64 diagonal)", dtypes=USUAL, is_assumed=True))
def triu(steps: Steps, self: Operand, diagonal: int, out: Operand) -> None:
    """`torch.triu(self, diagonal)`."""
    _keep_triangle(steps, self, True, diagonal, out)


@entry(
    alike(
        "TriangularSolve(self, A, bool upper, bool transpose, bool unitriangular, out xOut, out mOut)",
        dtypes=(FLOAT32, FLOAT64),
    )
)
def triangular_solve(
    steps: Steps, self: Operand, a: Operand, upper: bool, transpose: bool, is_unit: bool, x_out: Operand, m_out: Operand
) -> None:
    """Solves `A @ xOut = self` by substitution in float64. `mOut` gets the triangle of `A`, and zeros."""
    require_rank(self, 2)
    require_rank(a, 2)
    order = self.shape[-2]
    require_shape(a, (*a.shape[:-2], order, order))
    if is_unit and self.dtype is not FLOAT32:
        raise UncannValueError(f"'self' is {self.dtype}; allowed with 'unitriangular': float32")
    batch = broadcast_shape([each._replace(shape=each.shape[:-2]) for each in (self, a)])
    require_shape(x_out, (*batch, *self.shape[-2:]))
    require_shape(m_out, (*batch, order, order))

    def solve(sides: NDArray[Any], matrices: NDArray[Any], solution: NDArray[Any], copy: NDArray[Any]) -> None:
        copy[...] = triangle = np.where(_triangle(a, upper, 0), matrices, 0).astype(np.float64)
        factors = triangle.swapaxes(-1, -2) if transpose else triangle
        x = np.broadcast_to(sides, solution.shape).astype(np.float64, order="C")
        goes_up = upper != transpose
        for at in reversed(range(order)) if goes_up else range(order):
            row, known = slice(at, at + 1), slice(at + 1, None) if goes_up else slice(at)
            x[..., row, :] -= factors[..., row, known] @ x[..., known, :]
            if not is_unit:
                x[..., row, :] /= factors[..., row, row]
        solution[...] = x

    needed = Part(a, lambda: _triangle(a, upper, (1 if upper else -1) if is_unit else 0))
    steps.call(solve, [self, needed], [x_out, m_out])


@entry(Aclnn("Ger(self, vec2)", tuple(each for each in USUAL if each is not BFLOAT16), families=FOR_TRAINING))
def ger(steps: Steps, self: Operand, vec2: Operand, out: Operand) -> None:
    """`torch.outer(self, vec2)`."""
    require_rank(self, 1, 1)
    require_rank(vec2, 1, 1)
    steps.apply("mul", split(self, 0, (self.size, 1)), vec2, out=out)
