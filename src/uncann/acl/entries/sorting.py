"""Entry points that sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.slices import axis_of, with_an_axis
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import INT64
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand
from uncann.ops.registry import UP_TO_FLOAT32, USUAL_INTEGERS


@entry(Aclnn("Argsort(self, int64 dim, bool descending)", (*UP_TO_FLOAT32, *USUAL_INTEGERS), out_dtypes=(INT64,)))
def argsort(steps: Steps, self: Operand, dim: int, descending: bool, out: Operand) -> None:
    """`torch.argsort(self, dim, descending, stable=True)`. NaN is the largest value."""
    axis = axis_of(self, dim)
    require_shape(out, self.shape)

    def sort(values: NDArray[Any], result: NDArray[Any]) -> None:
        values = values.astype(np.float32, copy=False) if self.dtype.is_float else values
        if descending:  # reversed twice, so that ties keep their order
            result[...] = values.shape[axis] - 1 - np.flip(np.argsort(np.flip(values, axis), axis, "stable"), axis)
        else:
            result[...] = np.argsort(values, axis, "stable")

    steps.call(sort, [with_an_axis(self)], [with_an_axis(out)])
