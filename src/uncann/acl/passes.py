"""Passes: the launches that one call or one graph is made of.

A pass's operands are views. Each one's `owner` is a Storage, and its `address` counts from the start of that.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from uncann.acl.calls import report
from uncann.acl.reads import inputs_read
from uncann.acl.tensors import Tensor
from uncann.acl.written import Mask, Written, lanes
from uncann.backends._launcher import address_of
from uncann.base.dtypes import UNSIGNED_OF_SIZE, DType
from uncann.base.sizes import Bytes
from uncann.base.socs import LAUNCH_NANOSECONDS
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate
from uncann.engine.declarations import Operator
from uncann.engine.layout import broadcast_shape, dense_strides, is_dense
from uncann.engine.operands import Operand, Shape
from uncann.engine.plans import Plan, check_output
from uncann.engine.promotion import Rules
from uncann.engine.views import through
from uncann.ops import OPERATORS


class Area(NamedTuple):
    """Where a storage's bytes are during a run."""

    raw: Bytes
    written: Written
    start: int = 0

    @classmethod
    def of(cls, raw: Bytes, *, is_written: bool) -> "Area":
        written = Written(len(raw))
        written.add(0, len(raw) if is_written else 0)
        return cls(raw, written)

    def elements(self, view: Operand) -> NDArray[Any]:
        """As unsigned integers."""
        if not view.size:
            return np.empty(view.shape, f"u{view.dtype.size}")
        return np.ndarray(view.shape, f"u{view.dtype.size}", self.raw, self.start + view.address, view.strides)

    def missing(self, view: Operand) -> Mask | None:
        """A flag for each byte of each element that nothing has written, or None if there is none."""
        flags = self.written.missing(*(self.start + each for each in view.bounds)) if view.size else None
        return None if flags is None or not lanes(flags, view).any() else lanes(flags, view)

    def mark(self, view: Operand) -> None:
        if view.size:
            start, stop = view.bounds
            self.written.add(self.start + start, self.start + stop, None if is_dense(view) else view)


@dataclass(eq=False)
class Storage:
    """A caller's tensor, or values that the host has, or else an intermediate in the workspace."""

    tensor: Tensor | None = None
    area: Area | None = None
    size: int = 0

    @property
    def is_intermediate(self) -> bool:
        return self.tensor is None and self.area is None


Areas = Callable[[Operand], Area]
NO_AREA = Area.of(np.empty(0, np.uint8), is_written=True)  # of a tensor with no elements


def storage_of(view: Operand) -> Storage:
    return cast(Storage, view.owner)


def dense_view(name: str, dtype: DType, shape: Shape, storage: Storage) -> Operand:
    return Operand(name, dtype, shape, dense_strides(shape, dtype.size), 0, storage)


def described(view: Operand) -> str:
    return f"{view.dtype} {list(view.shape)}{'' if is_dense(view) else ' strided'}"


class Pass(ABC):
    name: str
    place: Place
    reads: Sequence[Operand]
    writes: Sequence[Operand]
    scratch = 0  # bytes of workspace, while it runs

    @abstractmethod
    def run(self, areas: Areas) -> float:
        """Gives the estimated microseconds on a card. A fault of the device is a Failure."""

    def line(self, microseconds: float) -> str:
        reads, writes = (", ".join(map(described, side)) for side in (self.reads, self.writes))
        return f"{self.name}: {reads} -> {writes}; estimated {microseconds:.3g} µs ({locate(self.place)})"


class Formula:
    """A built-in operator with its arguments, which are views, numbers as operands, and modes."""

    def __init__(self, operator: Operator, arguments: Sequence[Operand | Hashable]) -> None:
        self.trace = trace = operator.trace(arguments, Rules.ACLNN)
        operands = [each for each in arguments if isinstance(each, Operand)]
        self.inputs = through(operator.frame(trace, arguments).views, operands)
        (self.dtype,), self.shape = trace.dtypes, broadcast_shape(self.inputs)


class Map(Pass):
    """One loop of the engine."""

    def __init__(self, name: str, place: Place, formula: Formula, out: Operand) -> None:
        check_output(formula.dtype, formula.shape, out)
        self.name, self.place, self._formula, self.writes = name, place, formula, [out]
        read = (formula.inputs[at] for at in inputs_read(formula.trace.graph_for((out.dtype,))))
        self.reads = [each for each in read if isinstance(each.owner, Storage)]

    @classmethod
    def copy(cls, name: str, place: Place, source: Operand, out: Operand) -> "Map":
        """Bit for bit."""
        bits = UNSIGNED_OF_SIZE[source.dtype.size]
        made = cls(name, place, Formula(OPERATORS["clone"], [source._replace(dtype=bits)]), out._replace(dtype=bits))
        made.reads, made.writes = [source], [out]
        return made

    def run(self, areas: Areas) -> float:
        def placed(view: Operand) -> Operand:
            if not isinstance(view.owner, Storage):
                return view
            return view._replace(address=address_of(areas(view).raw) + areas(view).start + view.address)

        (out,), formula = self.writes, self._formula
        for view in self.reads:
            if (missing := areas(view).missing(view)) is not None:
                count = np.count_nonzero(missing.any(axis=-1))
                message = (
                    f"{self.name} reads {view.name!r}, but nothing has written {count} of its {view.size} elements"
                )
                report(Rule.UNINITIALIZED, Severity.ERROR, message, self.place)
        Plan(formula.trace, list(map(placed, formula.inputs)), [placed(out)._replace(dtype=formula.dtype)]).run()
        areas(out).mark(out)
        moved = sum(min(each.size * each.dtype.size, each.bounds[1] - each.address) for each in (*self.reads, out))
        return (LAUNCH_NANOSECONDS + moved / settings.current().chip.memory_gb_per_second) / 1000


def show(name: str, passes: Sequence[Pass], times: Sequence[float], workspace_size: int | None = None) -> None:
    if settings.current().shows_passes:
        space = "" if workspace_size is None else f", {workspace_size} bytes of workspace"
        lines = [f"  {at}. {each.line(time)}" for at, (each, time) in enumerate(zip(passes, times, strict=False), 1)]
        head = f"{name}: {len(passes)} pass(es){space}, estimated {sum(times):.3g} µs"
        settings.current().reporter.say("\n".join([head, *lines]))
