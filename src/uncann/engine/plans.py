"""The two phases: making a `Plan` checks a call and lays it out, and `Plan.run` does it."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from uncann.backends._launcher import MAX_OPERANDS, GpuLaunch, Launch, RowLaunch
from uncann.backends.cpu.launches import tile_shape
from uncann.base import dtypes
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine import devices, layout, overlap
from uncann.engine.frames import Extent, Rows
from uncann.engine.loops import Loop
from uncann.engine.operands import Operand, Shape
from uncann.engine.passes.rows import RowLoop
from uncann.engine.signatures import Trace

if TYPE_CHECKING:
    from uncann.backends.cuda import kernels as cuda


class _Staging(NamedTuple):
    """An input that `out` overlaps, and the loop that copies it aside first."""

    position: int
    size: int
    loop: Loop


def check_cast(result: dtypes.DType, out: Operand, offered: Sequence[dtypes.DType] = dtypes.ALL) -> None:
    if not dtypes.can_cast(result, out.dtype):
        allowed = dtypes.listed(dtype for dtype in offered if dtypes.can_cast(result, dtype))
        raise UncannTypeError(f"{out.name!r} is {out.dtype} and the result is {result}; allowed: {allowed}")


def check_fit(result: dtypes.DType, shape: Shape, out: Operand) -> None:
    if out.shape != shape:
        raise UncannValueError(f"{out.name!r} has shape {out.shape}; it must have the result's shape {shape}")
    check_cast(result, out)


def check_output(result: dtypes.DType, shape: Shape, out: Operand) -> None:
    check_fit(result, shape, out)
    if not out.writable:
        raise UncannValueError(f"{out.name!r} is read-only")
    refuse_overlap_with_itself(out)


def refuse_overlap(first: Operand, second: Operand) -> None:
    if overlap.share_memory(first, second):
        raise UncannValueError(f"{first.name!r} and {second.name!r} overlap; each needs memory of its own")


def refuse_overlap_with_itself(out: Operand) -> None:
    if out.size and overlap.overlaps_itself(out):
        raise UncannValueError(
            f"{out.name!r} overlaps itself (shape {out.shape}, strides {out.strides} bytes); "
            "each element needs memory of its own"
        )


class Plan:
    """A call that has passed every check. It keeps its operands alive."""

    def __init__(
        self, trace: Trace, inputs: Sequence[Operand], outs: Sequence[Operand], rows: Rows | None = None
    ) -> None:
        shape = layout.broadcast_shape(inputs)
        for at, (result, out) in enumerate(zip(trace.dtypes, outs, strict=True)):
            check_output(result, shape if rows is None else rows.shape_of(at, shape), out)
        self.shape = outs[-1].shape
        self.may_be_in_place = rows is None or set(rows.extents) == {Extent.ELEMENTS}
        outs = outs if rows is None else [rows.lined_up(at, out) for at, out in enumerate(outs)]
        written = [out for out in outs if out.size]
        self.is_empty = not written
        operands = [*inputs, *outs]
        if len(operands) > MAX_OPERANDS:
            raise UncannValueError(f"it has {len(operands)} operands and results; at most {MAX_OPERANDS} are allowed")
        for first, second in itertools.combinations(written, 2):
            refuse_overlap(first, second)
        self._operands, self.is_on_gpu = operands.copy(), outs[-1].device is not None
        self._stagings: list[_Staging] = []
        for position, source in enumerate(inputs):
            if source.size and any(overlap.must_copy(source, out, self.may_be_in_place) for out in written):
                self._stagings.append(_stage(position, source))
                operands[position] = self._stagings[-1].loop.operands[-1]._replace(shape=source.shape)
        graph = trace.graph_for(tuple(out.dtype for out in outs))
        self.loop = Loop(graph, operands) if rows is None else RowLoop(graph, operands, rows.axes)

    @property
    def workspace_size(self) -> int:
        """The bytes that a run allocates, for copies of the inputs that `out` overlaps."""
        return sum(staging.size for staging in self._stagings)

    def run(self) -> None:
        if self.is_empty:
            return
        addresses = [operand.address for operand in self.loop.operands]
        with devices.runner_for(self._operands) as runner:
            for position, size, loop in self._stagings:
                addresses[position] = runner.scratch(size)
                runner.run(loop, (loop.operands[0].address, addresses[position]))
            if isinstance(self.loop, RowLoop):
                self.loop.compile().run(tuple(addresses))
            else:
                runner.run(self.loop, addresses)

    def repeatable(self) -> Launch | RowLaunch | GpuLaunch | None:
        """The one launch that the last run made, if the launcher's fast path can make it again."""
        if self.is_empty or self._stagings:
            return None
        if self.is_on_gpu and isinstance(self.loop, Loop):
            return devices.repeatable_on_gpu(self.loop)
        return self.loop.compile()

    def compile(self) -> None:
        if not self.is_empty:
            _ = self._gpu_launch().kernel.ptx if self.is_on_gpu else self.loop.compile()

    def _gpu_launch(self) -> "cuda.Launch":
        if self.is_empty:
            raise UncannValueError("it has no elements, so it has no kernel")
        if isinstance(self.loop, RowLoop):
            raise UncannValueError("it has reductions, which run only on the CPU")
        return self.loop.on_gpu([operand.address for operand in self.loop.operands])

    def explain(self, what: str) -> str:
        match what:
            case "ir":
                return str(self.loop.graph)
            case "layout":
                return self._gpu_layout_text() if self.is_on_gpu and not self.is_empty else self._layout_text()
            case "llvm" if self.is_on_gpu:
                return self._gpu_launch().kernel.llvm
            case "ptx" | "asm" if what == "ptx" or self.is_on_gpu:
                return self._gpu_launch().kernel.ptx
            case "llvm" | "asm" if self.is_empty and isinstance(self.loop, RowLoop):
                raise UncannValueError("it has no elements, so it has no kernel")
            case "llvm" | "asm":
                kernels = self.loop.kernels if isinstance(self.loop, RowLoop) else [self.loop.kernel]
                return "\n".join(each.llvm if what == "llvm" else each.assembly for each in kernels)
        raise UncannValueError(f"'what' is {what!r}; allowed: 'ir', 'layout', 'llvm', 'asm', 'ptx'")

    def _gpu_layout_text(self) -> str:
        loop, (form, blocks, _) = self.loop, self._gpu_launch().spread
        assert isinstance(loop, Loop)
        lines = [
            f"shape {loop.operands[-1].shape} as loops {loop.merged.shape}"
            + (", tile by tile" if form.rank > len(loop.merged.shape) else ""),
            f"{blocks} blocks; a thread does {form.depth} x {form.width} elements, with {form.index_bits}-bit indices",
        ]
        rows = zip(loop.operands, form.modes, loop.merged.strides, strict=True)
        return "\n".join(
            lines + [f"{each.name}: {each.dtype}, {mode}, strides {steps} bytes" for each, mode, steps in rows]
        )

    def _layout_text(self) -> str:
        loop = self.loop
        if self.is_empty:
            return f"shape {loop.operands[-1].shape}: no elements, so nothing runs"
        if isinstance(loop, RowLoop):
            return loop.layout_text()
        rows, columns = tile_shape(loop.kernel, loop.nest)
        lines = [
            f"shape {loop.operands[-1].shape} as loops {loop.nest.shape}",
            f"tiles of at least {rows} x {columns}, {loop.kernel.lanes} lanes at a time ({loop.kernel.target.simd})",
        ]
        lines += [f"{loop.nest.fold} rows at a time, against a repeated copy of the broadcast one"] * bool(
            loop.nest.fold
        )
        staged = {staging.position for staging in self._stagings}
        for at, (operand, access) in enumerate(zip(loop.operands, loop.accesses, strict=True)):
            notes = (", byte-swapped" if access.byte_swapped else "") + (
                ", copied first: out overlaps it" if at in staged else ""
            )
            notes += ", transposed tile by tile" if at in loop.nest.transposed else ""
            lines.append(
                f"{operand.name}: {operand.dtype}, {access.step}, strides {loop.nest.strides[at]} bytes{notes}"
            )
        return "\n".join(lines)


def _stage(position: int, source: Operand) -> _Staging:
    # An axis that repeats one element needs only that element copied.
    shape = tuple(length if step else 1 for length, step in zip(source.shape, source.strides, strict=True))
    compact = source._replace(shape=shape)
    dense = layout.dense_strides(shape, source.dtype.size, [compact])
    strides = tuple(step if length > 1 else 0 for length, step in zip(shape, dense, strict=True))
    copy = Operand(source.name, source.dtype, shape, strides, address=0, owner=None, device=source.device)
    return _Staging(position, copy.size * copy.dtype.size, Loop.copying(compact, copy))
