"""A custom operator that runs on the model once for each form of call, and as fused loops from then on."""

from __future__ import annotations

import struct
import threading
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uncann.aicore import settings
from uncann.aicore.launches import Report
from uncann.aicore.replay import running
from uncann.aicore.replay.programs import Program
from uncann.ascendc.arguments import stand_ins
from uncann.ascendc.compiled import record
from uncann.base.dtypes import DType
from uncann.base.errors import UncannError, UncannTypeError
from uncann.engine import layout
from uncann.engine.operands import Shape
from uncann.interop import kinds

if TYPE_CHECKING:
    from uncann.ascendc.operators import Operator

MAX_REPLAYS = 256


class Replay(NamedTuple):
    program: Program | None  # None if the outputs are empty
    outputs: list[tuple[str, DType, Shape, Shape]]  # with their strides


class Replays:
    """The ones that were used last."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Replay] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Replays, ()  # a copy of an operator starts with none

    def get(self, key: Hashable) -> Replay | None:
        with self._lock:
            if (replay := self._kept.pop(key, None)) is not None:
                self._kept[key] = replay
            return replay

    def add(self, key: Hashable, replay: Replay) -> None:
        with self._lock:
            self._kept[key] = replay
            if len(self._kept) > MAX_REPLAYS:
                del self._kept[next(iter(self._kept))]

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


def _key_of(name: str, value: Any) -> Hashable:
    """By type and bits: 1, 1.0 and True differ, and so do the two zeros and two NaNs."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return type(value).__name__, str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), *(_key_of(name, each) for each in value)
    if isinstance(value, float):
        return float, struct.pack("d", value)
    if value is None or isinstance(value, int | str | bytes | Enum | DType | np.dtype | type):
        return type(value), value
    raise UncannTypeError(f"{name!r} is of type {type(value).__name__}; allowed: numbers, text, and lists of them")


class _Identity:
    """A key for any object. A tiling function need not be hashable, and two equal ones need not do the same."""

    def __init__(self, target: object) -> None:
        self._target = target

    def __hash__(self) -> int:
        return id(self._target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self._target is other._target


def _circumstances(operator: Operator) -> Hashable:
    """What decides a launch and its verdict, beside the arguments. An operator can be changed after it is made."""
    chosen, functions = settings.current(), (operator.kernel, operator.tiling, operator.infer_shape)
    definition = (len(operator.inputs), *map(tuple, operator.dtypes), *map(_Identity, functions))
    return definition, chosen.chip.name, chosen.auto_sync, chosen.strict, frozenset(chosen.ignored), chosen.blocks_run


class CompiledOperator:
    """What `Operator.compile` returns. Call it as the operator is called."""

    def __init__(self, operator: Operator, replays: Replays, attributes: Mapping[str, Any]) -> None:
        self._operator, self._replays, self._attributes = operator, replays, dict(attributes)

    def __repr__(self) -> str:
        return f"<compiled operator {self._operator.name}>"

    def cache_clear(self) -> None:
        """Forget what has been compiled for this operator, and with it the Python state that was frozen."""
        self._replays.clear()

    def __call__(self, *arrays: Any, **attributes: Any) -> Any:
        operator, attributes = self._operator, {**self._operator.attributes, **self._attributes, **attributes}
        try:
            libraries = [kinds.library_of(*pair) for pair in zip(operator.inputs, arrays, strict=False)]
            operands = [each.read(*pair) for each, *pair in zip(libraries, operator.inputs, arrays, strict=False)]
            named = tuple((name, _key_of(name, value)) for name, value in attributes.items())
        except UncannError as error:
            raise error.within(operator.name) from None
        forms = tuple((operand.dtype, operand.shape) for operand in operands)
        key = (_circumstances(operator), len(arrays), forms, named)
        library = kinds.leading(libraries)
        if (replay := self._replays.get(key)) is None:
            on_host = [*stand_ins(operands), *arrays[len(operands) :]] if library.device else arrays
            outputs, replay = self._first_call(on_host, attributes)
            self._replays.add(key, replay)
            if not library.device:
                return outputs[0] if len(outputs) == 1 else outputs
        try:
            made = [library.allocate(*output) for output in replay.outputs]
            if replay.program is not None:
                running.run(replay.program, [*operands, *(operand for _, operand in made)])
        except UncannError as error:
            raise error.within(operator.name) from None
        outputs = tuple(library.finish(memory, operand.dtype) for memory, operand in made)
        return outputs[0] if len(outputs) == 1 else outputs

    def _first_call(self, arrays: Sequence[Any], attributes: Mapping[str, Any]) -> tuple[tuple[Any, ...], Replay]:
        programs: list[Program] = []

        def launch(block_dim: int, arguments: Sequence[Any], named: Mapping[str, Any], tiling_key: int) -> Report:
            report, program = record(self._operator.kernel, block_dim, arguments, named, tiling_key)
            programs.append(program)
            return report

        outputs, forms = self._operator.run_through(launch, arrays, attributes).outputs, []
        for name, output in zip(self._operator.outputs, outputs, strict=True):
            _, dtype, shape, *_ = kinds.library_of(name, output).read(name, output)
            forms.append((name, dtype, shape, layout.dense_strides(shape, dtype.size)))
        return outputs, Replay(next(iter(programs), None), forms)
