"""An array function for each declared operator."""

from uncann.api.dispatch import Dispatcher
from uncann.backends.cpu._launcher import ArrayFunction
from uncann.engine.declarations import Operator
from uncann.ops import OPERATORS


def _array_function(operator: Operator) -> ArrayFunction:
    function = Dispatcher(operator, operator.body).array_function
    # The body takes IR values, so neither its module nor its signature is the caller's concern.
    vars(function).update(__module__="uncann")
    del vars(function)["__wrapped__"]
    return function


FUNCTIONS = {name: _array_function(operator) for name, operator in OPERATORS.items()}
