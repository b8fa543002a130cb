"""The Python side of an array function: every call that the launcher's fast path has not seen before."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

from uncann.api.arguments import Arguments, read_arguments
from uncann.api.tracing import Traced, apply_traced
from uncann.backends.cpu._launcher import ArrayFunction
from uncann.base.errors import UncannError, UncannTypeError
from uncann.engine import layout
from uncann.engine.plans import Plan
from uncann.engine.signatures import ElementFunction
from uncann.interop import kinds

_Parameter = inspect.Parameter


class Call:
    """Phase one for a call on arrays: the plan, and the memory that it will fill."""

    def __init__(self, function: ElementFunction, given: Sequence[Any], out: Any) -> None:
        self.arguments: Arguments = read_arguments(function, given)
        inputs = self.arguments.inputs
        trace = function.trace(self.arguments.values)
        self.dtype = trace.dtype
        self.allocates = out is None
        if self.allocates:
            self.library = self.arguments.library
            shape = layout.broadcast_shape(inputs)
            strides = layout.dense_strides(shape, self.dtype.size, inputs)
            self.memory, self.out = self.library.allocate("out", self.dtype, shape, strides)
        else:
            self.library = kinds.library_of("out", out)
            self.memory, self.out = out, self.library.read_output("out", out)
        self.plan = Plan(trace, inputs, self.out)

    def run(self) -> Any:
        if not self.allocates:
            self.library.note_write(self.memory)
        self.plan.run()
        return self.library.finish(self.memory, self.dtype) if self.allocates else self.memory


class Dispatcher:
    def __init__(self, function: ElementFunction, source: Callable[..., Any]) -> None:
        self.function = function
        parameters = [each.replace(annotation=_Parameter.empty) for each in function.signature.parameters.values()]
        self.signature = inspect.Signature([*parameters, _Parameter("out", _Parameter.KEYWORD_ONLY, default=None)])
        self.array_function = ArrayFunction(
            self,
            names=tuple(map(sys.intern, function.parameters)),
            defaults={each.name: each.default for each in parameters if each.default is not _Parameter.empty},
            positional_only=sum(each.kind is _Parameter.POSITIONAL_ONLY for each in parameters),
            positional=sum(each.kind is not _Parameter.KEYWORD_ONLY for each in parameters),
            landmarks=function.landmarks,
        )
        functools.update_wrapper(self.array_function, source, ("__module__", "__qualname__", "__doc__"), ())
        vars(self.array_function).update(__name__=function.name, __signature__=self.signature)
        vars(self.array_function).setdefault("__qualname__", function.name)

    def __repr__(self) -> str:
        return f"<uncann function {self.function.name}{self.signature}>"

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        """A call whose arguments the launcher could not match to the parameters."""
        return self.call(*self.bind(positional, keywords))

    def bind(self, positional: Sequence[Any], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
        """An argument for each parameter, and `out`."""
        try:
            bound = self.signature.bind(*positional, **keywords)
        except TypeError as error:
            raise UncannTypeError(f"{self.function.name}: {error}; the parameters are {self.signature}") from None
        bound.apply_defaults()
        *given, out = bound.arguments.values()
        return tuple(given), out

    def call(self, given: tuple[Any, ...], out: Any) -> Any:
        try:
            if any(isinstance(argument, Traced) for argument in given):
                return apply_traced(self.function, given, out)
            call = Call(self.function, given, out)
            result = call.run()
        except UncannError as error:
            raise error.within(self.function.name) from error.__cause__
        plan, arguments = call.plan, call.arguments
        if arguments.repeatable and not plan.is_empty and not plan.workspace_size:
            allocator = call.library.allocator(call.dtype) if call.allocates else None
            self.array_function._remember(
                given,
                out,
                plan.loop.compile(),
                arguments.positions,
                allocator,
                call.out.shape,
                call.out.strides,
            )
        return result
