"""Entry points that score predictions."""

from uncann.acl.entries.declaration import entry
from uncann.acl.entries.steps import Steps, require_rank, require_shape
from uncann.engine.operands import Operand
from uncann.engine.views import split
from uncann.ir import functions as f
from uncann.ir.reductions import Combiner, reduce, total
from uncann.ir.values import Value
from uncann.ops.registry import NOT_310B, alike


@entry(alike("SoftmaxCrossEntropyWithLogits(features, labels, out loss, out backprop)", families=NOT_310B))
def softmax_cross_entropy(steps: Steps, features: Operand, labels: Operand, loss: Operand, backprop: Operand) -> None:
    """`-sum(labels * log_softmax(features))` for each row, and `softmax(features) - labels`."""
    require_rank(features, 2, 2)
    require_shape(labels, features.shape)
    require_shape(loss, features.shape[:1])
    require_shape(backprop, features.shape)

    def both(logits: Value, wanted: Value) -> tuple[Value, Value]:
        distance = logits - reduce(Combiner.LARGEST, logits)
        whole = total(weight := f.exp(distance))
        return total(wanted * (f.log(whole) - distance)), weight / whole - wanted

    steps.compute(both, [features, labels], [split(loss, 0, (loss.size, 1)), backprop], (-1,))
