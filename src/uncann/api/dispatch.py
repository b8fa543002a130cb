"""The Python side of an array function: every call that the launcher's fast path has not seen before."""

import functools
import inspect
import itertools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from uncann.api.arguments import Describe, usages_of
from uncann.api.calls import Call
from uncann.api.shaped import ShapedCall
from uncann.api.tracing import Traced, apply_traced
from uncann.backends._launcher import ArrayFunction
from uncann.base.errors import UncannError, UncannTypeError
from uncann.engine.shaped_operators import ShapedOperator
from uncann.engine.signatures import ElementFunction
from uncann.interop import kinds
from uncann.interop.eager import never_compiled

_Parameter = inspect.Parameter
_numbers = itertools.count()

# torch.compile can name a function only by a string: an operator's name, or a number that holds in this process.
BY_KEY: "weakref.WeakValueDictionary[str, Dispatcher]" = weakref.WeakValueDictionary()


class Resolved(NamedTuple):
    """A call of a function that reads nothing but its arguments."""

    dispatcher: "Dispatcher"
    given: Sequence[Any]
    guards: tuple[object, ...] | None  # while these hold, a call like it resolves alike; None if that is not known


class Fronts(Protocol):
    """What is built on array functions, and takes over some of their calls."""

    def define_torch_operator(self) -> None: ...

    def route(self, dispatcher: "Dispatcher", given: Sequence[Any], out: Any) -> Any: ...

    def apply_to_dask(self, dispatcher: "Dispatcher", given: Sequence[Any], out: Any) -> Any: ...

    def reduce(self, function: ArrayFunction, body: Callable[..., Any] | None) -> str | tuple[Any, ...]: ...

    def deep_copy(self, function: ArrayFunction, body: Callable[..., Any], memo: dict[int, Any]) -> ArrayFunction: ...


class Dispatcher:
    fronts: ClassVar[Fronts]  # given once, as the package is imported

    def __init__(self, function: ElementFunction, source: Callable[..., Any] | None = None, key: str = "") -> None:
        self.function, self.source = function, source
        self.key = key or f"fused{next(_numbers)}"
        self.gradients: dict[str, Dispatcher] = {}
        BY_KEY[self.key] = self
        parameters = [each.replace(annotation=_Parameter.empty) for each in function.signature.parameters.values()]
        self.signature = inspect.Signature([*parameters, _Parameter("out", _Parameter.KEYWORD_ONLY, default=None)])
        self._keywords = [each.name for each in parameters if each.kind is _Parameter.KEYWORD_ONLY]
        self.array_function = ArrayFunction(
            self,
            names=tuple(map(sys.intern, function.parameters)),
            defaults={each.name: each.default for each in parameters if each.default is not _Parameter.empty},
            positional_only=sum(each.kind is _Parameter.POSITIONAL_ONLY for each in parameters),
            positional=len(parameters) - len(self._keywords),
            special_values=function.special_values,
            modes=sum(1 << at for at, usage in enumerate(usages_of(function)) if usage.is_mode),
        )
        if source is not None:
            functools.update_wrapper(self.array_function, source, ("__module__", "__qualname__", "__doc__"), ())
            vars(self.array_function)["__deepcopy__"] = self._deep_copy
        vars(self.array_function).update(__name__=function.name, __signature__=self.signature, _key=self.key)
        vars(self.array_function).setdefault("__qualname__", function.name)
        vars(self.array_function).setdefault("__module__", "uncann")

    def __repr__(self) -> str:
        return f"<uncann function {self.function.name}{self.signature}>"

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        """A call whose arguments the launcher could not match to the parameters."""
        if (respelled := self.function.respelled(keywords)).keys() != keywords.keys():
            return self.array_function(*positional, **respelled)
        return self.call(*self.bind(positional, keywords))

    def bind(self, positional: Sequence[Any], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
        """An argument for each parameter, and `out`."""
        try:
            bound = self.signature.bind(*positional, **self.function.respelled(keywords))
        except TypeError as error:
            raise UncannTypeError(f"{self.function.name}: {error}; the parameters are {self.signature}") from None
        bound.apply_defaults()
        *given, out = bound.arguments.values()
        return tuple(given), out

    def unbind(self, given: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """Positional and keyword arguments, from an argument for each parameter."""
        count = len(given) - len(self._keywords)
        return given[:count], dict(zip(self._keywords, given[count:], strict=True))

    def call_in_order(self, given: Sequence[Any]) -> Any:
        """A call through the fast path, from an argument for each parameter."""
        positional, keywords = self.unbind(given)
        return self.array_function(*positional, **keywords)

    def reading(self) -> tuple[Any, ...]:
        """What the function reads besides its arguments, for torch.compile to compare. It is `_reading` in C."""
        return ()

    def resolve(self, given: Sequence[Any], describe: Describe | None = None) -> Resolved:
        """What a call with these arguments means now."""
        return Resolved(self, given, ())

    @never_compiled
    def call(self, given: tuple[Any, ...], out: Any) -> Any:
        if (
            any(map(kinds.is_tensor_like, (*given, *(out if isinstance(out, tuple | list) else [out]))))
            and not any(isinstance(each, Traced) or kinds.is_dask_array(each) for each in given)
            and (routed := self.fronts.route(self, given, out)) is not NotImplemented
        ):
            return routed
        try:
            if any(isinstance(argument, Traced) for argument in given):
                return apply_traced(self.function, given, out)
            if any(map(kinds.is_dask_array, given)):
                return self.fronts.apply_to_dask(self, given, out)
            target, arguments, guards = self.resolve(given)
            if guards is not None:
                function = target.function
                call = (
                    ShapedCall(function, arguments, out)
                    if isinstance(function, ShapedOperator)
                    else Call(function, arguments, out)
                )
                result = call.run()
                call.teach(self.array_function, given, out, guards)
                return result
        except UncannError as error:
            raise error.within(self.function.name) from error.__cause__
        return target.array_function(*arguments, out=out)

    def reduce(self) -> str | tuple[Any, ...]:
        return self.fronts.reduce(self.array_function, self.source)

    def _deep_copy(self, memo: dict[int, Any]) -> Any:
        assert self.source is not None
        return self.fronts.deep_copy(self.array_function, self.source, memo)


def register_torch_operator() -> None:
    """Define `torch.ops.uncann.apply`, which a process needs before it loads a saved graph that calls uncann."""
    Dispatcher.fronts.define_torch_operator()
