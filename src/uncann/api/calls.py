"""Phase one for a call on arrays: the plan, and the memory that it will fill."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uncann.api.arguments import Describe, read_arguments
from uncann.backends._launcher import ArrayFunction
from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError
from uncann.engine import layout
from uncann.engine.devices import require_one_device
from uncann.engine.operands import Operand, Shape
from uncann.engine.plans import Plan
from uncann.engine.signatures import ElementFunction
from uncann.engine.views import through
from uncann.interop import kinds
from uncann.interop.library import Allocator, Library


class Outline:
    """All that follows from the arguments' dtypes and shapes."""

    def __init__(self, function: ElementFunction, given: Sequence[Any], describe: Describe | None = None) -> None:
        self.arguments = read_arguments(function, given, describe)
        self.trace = function.trace(self.arguments.values, self.arguments.rules)
        self.views, self.rows = function.frame(self.trace, self.arguments.values)
        self.inputs = through(self.views, self.arguments.inputs)

    def layouts(self) -> tuple[tuple[Shape, Shape], ...]:
        """The shape of each new result, and its strides in elements."""
        shape, results = layout.broadcast_shape(self.inputs), range(len(self.trace.dtypes))
        if self.rows is not None:  # in row-major order, as PyTorch's are
            return tuple((own := self.rows.shape_of(at, shape), layout.dense_strides(own, 1)) for at in results)
        like = [each for at, each in enumerate(self.inputs) if at not in self.views]
        return ((shape, layout.dense_strides(shape, 1, like)),) * len(results)

    def spread(self, out: Any) -> list[tuple[str, Any]]:
        """A name, and an array or None, for each result."""
        count = len(self.trace.dtypes)
        if self.trace.is_single:
            return [("out", out[0] if isinstance(out, tuple) and len(out) == 1 else out)]
        if out is not None and not (isinstance(out, tuple | list) and len(out) == count):
            raise UncannTypeError(f"'out' must be a tuple of {count}, one for each result")
        return [(f"out[{at}]", None if out is None else out[at]) for at in range(count)]

    def pack(self, results: Sequence[Any]) -> Any:
        return results[0] if self.trace.is_single else tuple(results)


class _Output(NamedTuple):
    library: Library
    memory: Any
    operand: Operand
    is_new: bool


class Call(Outline):
    def __init__(
        self,
        function: ElementFunction,
        given: Sequence[Any],
        out: Any,
        stored: Sequence[DType] | None = None,
    ) -> None:
        """`stored` replaces the dtypes of new results."""
        super().__init__(function, given)
        self._needs_checks = function.check_numbers(self.arguments.values)
        self._layouts = self.layouts()
        self._needs_shapes = function.has_views
        require_one_device(self.arguments.inputs)  # before anything is allocated
        results = zip(self.spread(out), stored or self.trace.dtypes, self._layouts, strict=True)
        self.outputs = [self._output(*given, dtype, *own) for given, dtype, own in results]
        require_one_device(self.arguments.inputs, [each.operand for each in self.outputs])
        self.plan = Plan(self.trace, self.inputs, [each.operand for each in self.outputs], self.rows)

    def _output(self, name: str, memory: Any, dtype: DType, shape: Shape, steps: Shape) -> _Output:
        if memory is not None:
            library = kinds.library_of(name, memory)
            return _Output(library, memory, library.read_output(name, memory), False)
        library, strides = self.arguments.library, tuple(step * dtype.size for step in steps)
        return _Output(library, *library.allocate(name, dtype, shape, strides), True)

    @property
    def allocators(self) -> tuple[Allocator | None, ...]:
        return tuple(each.library.allocator(each.operand.dtype) if each.is_new else None for each in self.outputs)

    def run(self) -> Any:
        for library, memory, _, is_new in self.outputs:
            if not is_new:
                library.note_write(memory)
        self.plan.run()
        return self.pack(
            [each.finish(memory, to.dtype) if is_new else memory for each, memory, to, is_new in self.outputs]
        )

    def teach(self, function: ArrayFunction, given: tuple[Any, ...], out: Any, guards: tuple[object, ...]) -> None:
        """Let the fast path do the next call like this one, while `guards` hold.

        Any arguments of this call beyond `given` are scalars, which the fast path keeps.
        """
        if self.arguments.repeatable and not self._needs_checks and (launch := self.plan.repeatable()):
            placed = zip(self.arguments.positions, self.arguments.inputs, strict=True)
            function._remember(
                given,
                out,
                launch,
                self.arguments.positions,
                tuple(at in self.views or not self.plan.may_be_in_place for at in range(len(self.inputs))),
                self.allocators,
                self._layouts,
                self.trace.is_single,
                self._needs_shapes,
                guards,
                tuple(each.owner for at, each in placed if at >= len(given)),
            )
