"""An array function for each declared operator, and for each one folded over several arrays."""

import functools

from uncann.api.dispatch import BY_KEY, Dispatcher
from uncann.backends._launcher import ArrayFunction
from uncann.engine.declarations import Folded, Operator
from uncann.ops import OPERATORS, ROW_OPERATORS, SHAPED_OPERATORS


def _array_function(operator: Operator) -> ArrayFunction:
    function = Dispatcher(operator, key=operator.name).array_function
    vars(function).update(__doc__=operator.body.__doc__)
    return function


FUNCTIONS = {
    name: _array_function(operator) for name, operator in (OPERATORS | ROW_OPERATORS | SHAPED_OPERATORS).items()
}
FUNCTIONS |= {alias: FUNCTIONS[name] for name, operator in OPERATORS.items() for alias in operator.aliases}
# What a shaped operator calls on views that PyTorch or Dask must follow.
INNER = {name: Dispatcher(each.inner, key=f"{name}.inner") for name, each in SHAPED_OPERATORS.items() if each.inner}


@functools.cache
def folded(name: str, count: int) -> ArrayFunction:
    return Dispatcher(Folded(OPERATORS[name], count), key=f"{name}*{count}").array_function


def dispatcher_for(key: str) -> Dispatcher:
    name, _, count = key.partition("*")
    return folded(name, int(count))._dispatcher if count else BY_KEY[key]
