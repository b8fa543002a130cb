"""A call of an operator that cuts its operands' axes up, or multiplies matrices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uncann.api.arguments import read_arguments
from uncann.backends._launcher import ArrayFunction
from uncann.base.dtypes import DType
from uncann.engine.devices import refuse_gpu
from uncann.engine.layout import dense_strides
from uncann.engine.loops import Loop
from uncann.engine.operands import Operand, Shape
from uncann.engine.overlap import must_copy
from uncann.engine.passes.matmul import Runs
from uncann.engine.plans import Plan, check_output
from uncann.engine.shaped_operators import Parts, ShapedOperator, pair, split
from uncann.engine.views import through
from uncann.interop import kinds
from uncann.ops.products import multiplying


class _OnViews(NamedTuple):
    """A launch that takes the addresses of the whole operands."""

    launch: Runs
    places: Sequence[tuple[int, int]]  # for each view, the position of its operand and its distance from that

    def run(self, addresses: tuple[int, ...], /) -> None:
        self.launch.run(tuple([addresses[at] + offset for at, offset in self.places]))


class ShapedCall:
    """It has the methods of a `Call`."""

    def __init__(self, function: ShapedOperator, given: Sequence[Any], out: Any) -> None:
        self._function, self._arguments = function, read_arguments(function, given)
        self._given_out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
        self._launch: Runs | None = None
        refuse_gpu(self._arguments.inputs)

    def _make_output(self, shape: Shape, dtype: DType) -> None:
        self._memory, self._library = self._given_out, self._arguments.library
        if self._memory is None:
            self._memory, self._out = self._library.allocate("out", dtype, shape, dense_strides(shape, dtype.size))
            return
        self._library = kinds.library_of("out", self._memory)
        self._out = self._library.read_output("out", self._memory)
        refuse_gpu([self._out])
        check_output(dtype, shape, self._out)

    def _note_write(self) -> None:
        if self._given_out is not None:
            self._library.note_write(self._memory)

    def run(self) -> Any:
        laid_out = self._function.lay_out(*self._arguments.values)
        self._run_parts(laid_out) if isinstance(laid_out, Parts) else self._multiply(*laid_out)
        return self._memory if self._given_out is not None else self._library.finish(self._memory, self._out.dtype)

    def _run_parts(self, parts: Parts) -> None:
        inner = self._function.inner
        assert inner is not None
        trace = inner.trace(parts.arguments, self._arguments.rules)
        views, rows = inner.frame(trace, parts.arguments)
        inputs = through(views, [each for each in parts.arguments if isinstance(each, Operand)])
        self._make_output(parts.shape, trace.dtypes[0])
        whole = self._out if parts.splits is None else split(self._out, *parts.splits)
        outs = [whole] if parts.paired_at is None else pair(whole, parts.paired_at)
        plan = Plan(trace, inputs, outs, rows)
        self._note_write()
        plan.run()
        if plan.repeatable() is not None:
            sources = {each.name: (at, each.address) for at, each in enumerate((*self._arguments.inputs, self._out))}
            places = [(sources[each.name][0], each.address - sources[each.name][1]) for each in (*inputs, *outs)]
            self._launch = _OnViews(plan.loop.compile(), places)

    def _multiply(self, shape: Shape, dtype: DType) -> None:
        self._make_output(shape, dtype)
        self._note_write()
        (left, right), out = self._arguments.inputs, self._out
        if not out.size:
            return
        if any(each.size and must_copy(each, out, may_be_in_place=False) for each in (left, right)):
            _, out = kinds.ARRAYS.allocate("out", out.dtype, shape, dense_strides(shape, out.dtype.size))
        launch = multiplying(left, right, out, dtype).compile()
        launch.run((left.address, right.address, out.address))
        if out is self._out:
            self._launch = launch
        else:
            Loop.copying(out, self._out).compile().run((out.address, self._out.address))

    def teach(self, function: ArrayFunction, given: tuple[Any, ...], out: Any, guards: tuple[object, ...]) -> None:
        if self._arguments.repeatable and self._launch is not None:
            positions, shape = self._arguments.positions, self._out.shape
            rearranged = tuple(at > 0 or self._function.inner is None for at in positions)
            allocator = self._library.allocator(self._out.dtype) if self._given_out is None else None
            layouts = ((shape, dense_strides(shape, 1)),)
            function._remember(
                given, out, self._launch, positions, rearranged, (allocator,), layouts, True, True, guards, ()
            )
