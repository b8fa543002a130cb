"""Entry points that pick elements by their indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import Misuse
from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_shape
from uncann.base.dtypes import ALL, INT32, INT64
from uncann.diagnostics.findings import Rule
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.frames import axes_named
from uncann.engine.operands import Operand

_INDEX = (("index", (INT32, INT64)),)


@entry(Aclnn("GatherV2(self, int64 dim, index)", ALL, mixed_dtypes=False, own_dtypes=_INDEX, is_assumed=True))
def gather_v2(steps: Steps, self: Operand, dim: int, index: Operand, out: Operand) -> None:
    """`numpy.take(self, index, dim)`."""
    axis = len(self.shape) + axes_named(self.shape, (dim,))[0]
    require_shape(out, (*self.shape[:axis], *index.shape, *self.shape[axis + 1 :]))

    def take(source: NDArray[Any], indices: NDArray[Any], result: NDArray[Any]) -> None:
        if (outside := indices[(indices < 0) | (indices >= self.shape[axis])]).size:
            raise Misuse(Rule.OUT_OF_BOUNDS, f"'index' holds {outside[0]}; allowed: 0 to {self.shape[axis] - 1}")
        np.take(source, indices, axis, result, "clip")

    steps.call(take, [self, index], [out])
