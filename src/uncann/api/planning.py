"""`plan`: a call checked now, and run later any number of times."""

from collections.abc import Callable
from typing import Any

from uncann.api.arguments import Mode, normalise
from uncann.api.calls import Call
from uncann.api.dispatch import Dispatcher
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannError, UncannTypeError
from uncann.engine.signatures import ElementFunction
from uncann.interop.arrays import list_to_array
from uncann.interop.eager import never_compiled


def _settled(function: ElementFunction, position: int, argument: Any) -> Any:
    """A list is read once."""
    if not isinstance(argument, list | tuple):
        return argument
    is_mode = isinstance(normalise(function, position, argument), Mode)
    return tuple(argument) if is_mode else list_to_array(function.parameters[position], argument)


class Plan:
    """Phase one of a call. Make it with `plan`."""

    def __init__(self, dispatcher: Dispatcher, given: tuple[Any, ...], out: Any) -> None:
        names = dispatcher.function.parameters
        given = tuple(_settled(dispatcher.function, at, each) for at, each in enumerate(given))
        target, arguments, _ = dispatcher.resolve(given)
        call = Call(target.function, arguments, out)
        self._plan = call.plan
        self._plan.compile()

        # A run is a fresh call, which the launcher recognises. Stored addresses would dangle if a tensor
        # were resized in between.
        if out is None and all(each.library.finishes_in_place for each in call.outputs):
            out = call.pack([each.library.reusable(each.memory) for each in call.outputs])
        bound = dispatcher.signature.bind_partial()
        bound.arguments.update(zip((*names, "out"), (*given, out), strict=True))
        self._function, self._positional, self._keywords = dispatcher.array_function, bound.args, bound.kwargs

    @property
    def workspace_size(self) -> int:
        """The bytes that a run allocates for itself: none, unless `out` overlaps an input."""
        return self._plan.workspace_size

    def run(self) -> Any:
        """Phase two: compute from what the operands hold now, and return the output."""
        return self._function(*self._positional, **self._keywords)

    def explain(self, what: str = "layout") -> str:
        """The call as text: its "layout", its element graph ("ir"), its "llvm" IR, "asm" or "ptx"."""
        try:
            return self._plan.explain(what)
        except UncannError as error:
            raise error.within("explain") from None

    def __repr__(self) -> str:
        out = self._plan.loop.operands[-1]
        return f"<uncann plan for {self._function.__name__}: {out.dtype} {self._plan.shape}>"


@never_compiled
def plan(function: Callable[..., Any], /, *positional: Any, **keywords: Any) -> Plan:
    """Check, lay out and compile `function(*positional, **keywords)` without running it."""
    if not isinstance(function, ArrayFunction):
        raise UncannTypeError(f"plan: 'function' is {function!r}; allowed: an operator or a result of fuse")
    dispatcher: Dispatcher = function._dispatcher
    given, out = dispatcher.bind(positional, keywords)
    try:
        return Plan(dispatcher, given, out)
    except UncannError as error:
        raise error.within(function.__name__) from error.__cause__
