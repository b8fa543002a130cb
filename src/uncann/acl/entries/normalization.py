"""Softmax and the normalisations."""

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps
from uncann.base.dtypes import FLOATS
from uncann.engine.aclnn_signatures import Aclnn
from uncann.engine.operands import Operand


@entry(Aclnn("Softmax(self, int64 dim)", FLOATS, is_assumed=True))
def softmax(steps: Steps, self: Operand, dim: int, out: Operand) -> None:
    """`torch.softmax(self, dim)`."""
    steps.apply("softmax", self, dim, out=out)
