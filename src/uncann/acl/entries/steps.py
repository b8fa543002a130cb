"""What the body of an entry point can ask for.

Operands are views: each one's `owner` is a Storage, and its `address` counts from the start of that.
"""

import ctypes
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncann.acl.checks import MAX_RANK
from uncann.acl.constants import aclFormat
from uncann.acl.passes import Storage, dense_view
from uncann.acl.reads import inputs_read
from uncann.acl.written import Mask
from uncann.base.dtypes import DType, computed_in
from uncann.base.errors import UncannValueError
from uncann.base.socs import Soc
from uncann.diagnostics.findings import Rule
from uncann.engine.declarations import Operator
from uncann.engine.frames import Axes
from uncann.engine.layout import broadcast_shape
from uncann.engine.loops import Loop
from uncann.engine.operands import Operand, Shape, from_number
from uncann.engine.passes.matmul import Matmul, Runs
from uncann.engine.passes.rows import RowLoop
from uncann.engine.plans import check_fit
from uncann.engine.promotion import Rules
from uncann.engine.views import through
from uncann.interop.arrays import to_numpy_dtype
from uncann.ir.graph import Graph, capture, new_input
from uncann.ir.simplify import simplify
from uncann.ir.values import Value, cast
from uncann.ops import OPERATORS, ROW_OPERATORS


class Part(NamedTuple):
    """The elements of a caller's tensor that a step touches, where they are not all of them."""

    view: Operand
    where: Callable[..., Mask]  # from the arrays of `indices`. The flags broadcast to the view's shape.
    indices: Sequence[Operand] = ()  # inputs of the call


class Caution(Exception):
    """A step raises it after doing its work, if a card could give another result. It becomes a warning."""

    def __init__(self, rule: Rule, message: str) -> None:
        super().__init__(message)
        self.rule = rule


class Step(NamedTuple):
    compile: Callable[[], Runs]  # called at the first launch
    operands: Sequence[Operand]  # those whose addresses `run` takes
    reads: Sequence[Operand]  # of which every element must have been written
    writes: Sequence[Operand]
    parts_read: Sequence[Part] = ()
    parts_written: Sequence[Part] = ()  # of some of `writes`
    is_element_wise: bool = False


def require_shape(operand: Operand, shape: Shape) -> None:
    if operand.shape != shape:
        raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: {shape}")


def require_rank(operand: Operand, lowest: int, highest: int = MAX_RANK) -> None:
    if not lowest <= len(operand.shape) <= highest:
        allowed = lowest if lowest == highest else f"{lowest} to {highest}"
        raise UncannValueError(f"{operand.name!r} has shape {operand.shape}; allowed: {allowed} dimension(s)")


def require_choice(name: str, given: int, allowed: Sequence[int]) -> None:
    if given not in allowed:
        listed = f"{allowed[0]} to {allowed[-1]}" if len(allowed) > 2 else " or ".join(map(str, allowed))
        raise UncannValueError(f"{name!r} is {given}; allowed: {listed or 'nothing, with these shapes'}")


def refuse_given(*operands: Operand | None) -> None:
    """Callers pass an empty tensor for null too."""
    for each in operands:
        if each is not None and each.size:
            raise UncannValueError(f"{each.name!r} is given, and is not modelled; allowed: null")


class Steps:
    def __init__(self, soc: Soc) -> None:
        self.soc, self.taken = soc, list[Step]()
        self.formats: dict[str, aclFormat] = {}  # of the caller's tensors, by name

    def require_format(self, operand: Operand, *allowed: str) -> str:
        """Formats are named without ACL_FORMAT_. Gives the operand's."""
        if (name := self.formats[operand.name].name.removeprefix("ACL_FORMAT_")) not in allowed:
            names = " or ".join(f"ACL_FORMAT_{each}" for each in allowed)
            raise UncannValueError(f"{operand.name!r} has the format ACL_FORMAT_{name}; allowed: {names}")
        return name

    def temporary(self, dtype: DType, shape: Shape) -> Operand:
        """Contiguous, in the workspace."""
        return dense_view("a temporary", dtype, shape, Storage(size=math.prod(shape) * dtype.size))

    def add(self, step: Step) -> None:
        if any(each.size for each in step.writes):
            self.taken.append(step)

    def apply(self, name: str, *given: Operand | Hashable, out: Operand | None = None) -> Operand:
        """An operator of the library, with its leading arguments. Without `out`, the result is a temporary."""
        operator: Operator = OPERATORS.get(name) or ROW_OPERATORS[name]
        parameters = list(operator.signature.parameters.values())
        arguments = [*given, *(each.default for each in parameters[len(given) :])]
        for at, (each, usage) in enumerate(zip(arguments, operator.usages, strict=True)):
            if isinstance(each, int | float) and not usage.is_mode:
                arguments[at] = from_number(parameters[at].name, each)
        trace = operator.trace(arguments, Rules.ACLNN)
        views, rows = operator.frame(trace, arguments)
        inputs = through(views, [each for each in arguments if isinstance(each, Operand)])
        shape = broadcast_shape(inputs) if rows is None else rows.shape_of(0, broadcast_shape(inputs))
        out = out or self.temporary(trace.dtypes[0], shape)
        check_fit(trace.dtypes[0], shape, out)
        lined_up = out if rows is None else rows.lined_up(0, out)
        self._loop(trace.graph_for((out.dtype,)), inputs, [lined_up], None if rows is None else rows.axes)
        return out

    def compute(
        self,
        formula: Callable[..., Value | Sequence[Value]],
        inputs: Sequence[Operand | None],
        outs: Sequence[Operand | None],
        axes: Axes | None = None,
    ) -> None:
        """One fused loop. `formula` gets a Value, never a 16-bit float, or None for each input, and gives one for each
        of `outs`. With `axes` it may reduce over them, and an output with a value for each row has length 1 there.

        The body must have checked the outputs' shapes.
        """
        stored = [None if each is None else new_input(each.dtype) for each in inputs]
        results = formula(*(None if each is None else cast(each, computed_in(each.dtype)) for each in stored))
        pairs = zip([results] if isinstance(results, Value) else results, outs, strict=True)
        wanted = [(cast(value, out.dtype), out) for value, out in pairs if out is not None]
        graph = simplify(capture([each for each in stored if each is not None], [value for value, _ in wanted]))
        self._loop(graph, [each for each in inputs if each is not None], [out for _, out in wanted], axes)

    def copy(self, source: Operand, out: Operand) -> None:
        """It broadcasts and converts."""
        if source.dtype is out.dtype:
            self.add(Step(Loop.copying(source, out).compile, [source, out], [source], [out], is_element_wise=True))
        else:
            self.compute(lambda value: value, [source], [out])

    def multiply(self, product: Matmul) -> None:
        self.add(Step(product.compile, product.operands, product.operands[:-1], product.operands[-1:]))

    def look(self, function: Callable[[int], None], operand: Operand) -> None:
        """`function(its address)`, when the work runs. It writes nothing, and may raise a Misuse."""
        self.taken.append(Step(functools.partial(_Look, function), [operand], [operand], []))

    def _loop(self, graph: Graph, inputs: Sequence[Operand], outs: Sequence[Operand], axes: Axes | None) -> None:
        operands = [*inputs, *outs]
        loop = Loop(graph, operands) if axes is None else RowLoop(graph, operands, axes)
        reads = [inputs[at] for at in inputs_read(graph)]
        self.add(Step(loop.compile, operands, reads, outs, is_element_wise=axes is None))

    def call(
        self, function: Callable[..., object], reads: Sequence[Operand | Part], writes: Sequence[Operand | Part]
    ) -> None:
        """`function(*reads, *writes)` on NumPy arrays, when the work runs. A Misuse from it is the device's fault."""
        operands = [each.view if isinstance(each, Part) else each for each in (*reads, *writes)]
        whole = [each for each in reads if isinstance(each, Operand)]
        read, written = ([each for each in side if isinstance(each, Part)] for side in (reads, writes))
        run = functools.partial(InNumpy, function, operands)
        self.add(Step(run, operands, whole, operands[len(reads) :], read, written))

    def call_with_nulls(
        self, function: Callable[..., object], reads: Sequence[Operand | None], writes: Sequence[Operand]
    ) -> None:
        """As `call`, and `function` gets None where `reads` has it."""

        def with_nulls(*arrays: NDArray[Any]) -> object:
            given = iter(arrays)
            return function(*[None if each is None else next(given) for each in reads], *given)

        self.call(with_nulls, [each for each in reads if each is not None], writes)


class _Look(NamedTuple):
    function: Callable[[int], None]

    def run(self, addresses: tuple[int, ...], /) -> None:
        self.function(*addresses)


class InNumpy:
    def __init__(self, function: Callable[..., object], operands: Sequence[Operand]) -> None:
        self._function = function
        self._layouts: list[tuple[Any, int, Shape, Any, Shape]] = []
        for each in operands:
            low, high = each.bounds
            memory = ctypes.c_char * (high - low) if each.size else None
            self._layouts.append((memory, each.address - low, each.shape, to_numpy_dtype(each.dtype), each.strides))

    def run(self, addresses: tuple[int, ...], /) -> Any:
        arrays: list[NDArray[Any]] = [
            np.ndarray(shape, dtype, memory.from_address(at - back), back, strides)
            if memory
            else np.empty(shape, dtype)
            for (memory, back, shape, dtype, strides), at in zip(self._layouts, addresses, strict=True)
        ]
        with np.errstate(all="ignore"):
            return self._function(*arrays)
