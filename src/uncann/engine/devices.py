"""Where a call runs: on the host, or on a GPU's stream."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from uncann.backends._launcher import GpuLaunch, address_of
from uncann.base.errors import UncannValueError
from uncann.engine.loops import Loop
from uncann.engine.operands import Device, Operand

if TYPE_CHECKING:
    from uncann.backends.cuda.driver import Gpu


def require_one_device(inputs: Sequence[Operand], outs: Sequence[Operand] = ()) -> None:
    """As in PyTorch, an input of the host's with no axes is a number, and may go with any device."""
    placed = [*(each for each in inputs if each.device or each.shape), *outs]
    for other in placed[1:]:
        if _name(other.device) != _name(placed[0].device):
            raise UncannValueError(
                f"{placed[0].name!r} is on {_name(placed[0].device)} and {other.name!r} is on {_name(other.device)}; "
                "move them to one device"
            )


def refuse_gpu(operands: Sequence[Operand]) -> None:
    for each in operands:
        if each.device is not None:
            raise UncannValueError(f"{each.name!r} is on {_name(each.device)}, and this function runs only on the CPU")


def _name(device: Device | None) -> str:
    return "cpu" if device is None else f"cuda:{device.ordinal}"


class Runner:
    """Runs loops in order, on the host."""

    def __init__(self) -> None:
        self._kept: list[object] = []

    def scratch(self, size: int) -> int:
        """Memory that lasts as long as the runner."""
        self._kept.append(memory := np.empty(size, np.uint8))
        return address_of(memory)

    def constants(self, table: np.ndarray[tuple[int, ...], np.dtype[np.uint8]]) -> int:
        return address_of(table)

    def run(self, loop: Loop, addresses: Sequence[int]) -> None:
        loop.compile().run(tuple(addresses))


class _GpuRunner(Runner):
    def __init__(self, gpu: Gpu, stream: int, cleanup: contextlib.ExitStack) -> None:
        self._gpu, self._stream, self._cleanup = gpu, stream, cleanup

    def scratch(self, size: int) -> int:
        self._cleanup.callback(self._gpu.free, address := self._gpu.allocate(size, self._stream), self._stream)
        return address

    def constants(self, table: np.ndarray[tuple[int, ...], np.dtype[np.uint8]]) -> int:
        self._gpu.upload(address := self.scratch(table.size), address_of(table), table.size, self._stream)
        return address

    def run(self, loop: Loop, addresses: Sequence[int]) -> None:
        pairs = zip(loop.operands, addresses, strict=True)
        operands = [address if operand.device else _bits_at(address, operand) for operand, address in pairs]
        self._gpu.launch(loop.on_gpu(addresses, self._gpu.capability), operands, self._stream)


def _bits_at(address: int, operand: Operand) -> int:
    return int.from_bytes(ctypes.string_at(address, operand.dtype.size), "big" if operand.byte_swapped else "little")


def repeatable_on_gpu(loop: Loop) -> GpuLaunch | None:
    from uncann.backends.cuda import driver

    if (device := loop.operands[-1].device) is None or any(each.byte_swapped for each in loop.operands):
        return None
    gpu = driver.gpu(device.ordinal)
    return gpu.repeatable(loop.on_gpu([each.address for each in loop.operands], gpu.capability))


@contextlib.contextmanager
def runner_for(operands: Sequence[Operand]) -> Iterator[Runner]:
    """On a GPU, the work goes to the stream of the last operand that is there."""
    devices = [each.device for each in operands if each.device]
    if not devices:
        yield Runner()
        return
    from uncann.backends.cuda import driver

    gpu, stream = driver.gpu(devices[-1].ordinal), devices[-1].stream
    others = {each.stream for each in devices} - {stream}
    with gpu.current(), contextlib.ExitStack() as cleanup:
        for other in others:
            gpu.order(other, stream)
        yield _GpuRunner(gpu, stream, cleanup)
        # Their libraries may next overwrite or reuse the memory.
        for other in others:
            gpu.order(stream, other)
        if owners := [each.owner for each in operands if each.device and not each.device.is_callers]:
            gpu.hold(owners, stream)
