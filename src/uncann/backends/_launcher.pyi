from collections.abc import Callable
from typing import Any, Protocol, final

import numpy as np

GPU_ALIGNMENT: int
GUARD_ABSENT: int
GUARD_ATTRIBUTE: int
GUARD_CONTENTS: int
GUARD_ENTRY: int
MAX_OPERANDS: int
MAX_THREADS: int
MAX_VIEW_RANK: int
TRANSPOSED_BYTES: int

def set_threads(count: int, /) -> None: ...
def get_threads() -> int: ...
def watch_faults(function: Callable[[int, bytes], bool], /) -> None: ...
def fault_claimer() -> int: ...
def watch_range(start: int, size: int, /) -> None: ...
def set_access(start: int, size: int, is_open: bool, /) -> None: ...
def row_movers() -> tuple[int, int]: ...
def shortcut_functions() -> tuple[int, int]: ...
def address_of(array: np.ndarray[Any, Any], /) -> int: ...
def empty(dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...], /) -> np.ndarray[Any, Any]: ...
def register_tensor_modes(
    probes: tuple[tuple[object, ...], ...], is_inference: object, is_inference_mode_enabled: object, /
) -> None: ...
def register_tensor_types(
    types: tuple[type, ...], exchange_api: object, on_write: object, storage_end: object, is_grad_enabled: object, /
) -> None: ...
def guards_hold(guards: tuple[object, ...], /) -> bool: ...
def publish_call(function: Callable[..., Any], /) -> None: ...

class _Runs(Protocol):
    def run(self, addresses: tuple[int, ...], /) -> None: ...

@final
class Launch:
    def __new__(
        cls,
        address: int,
        owner: object,
        shape: tuple[int, ...],
        strides: tuple[tuple[int, ...], ...],
        tile_rows: int,
        tile_columns: int,
        grain: int,
        stream_from: int,
        transposed: tuple[int, ...],
        fold: int = 0,
    ) -> Launch: ...
    def run(self, addresses: tuple[int, ...], length: int = -1, /) -> None: ...

@final
class RowLaunch:
    def __new__(
        cls, words: tuple[int, ...], owner: object, inputs: int, operands: int, is_quick: bool
    ) -> RowLaunch: ...
    def run(self, addresses: tuple[int, ...], /) -> None: ...

@final
class Shortcut:
    def __new__(cls, kind: int, /, *described: object) -> Shortcut: ...

@final
class GpuLaunch:
    def __new__(
        cls,
        get_context: int,
        launch_kernel: int,
        context: int,
        function: int,
        ordinal: int,
        blocks: int,
        threads: int,
        places: tuple[int, ...],
        numbers: tuple[int, ...],
    ) -> GpuLaunch: ...

@final
class ArrayFunction:
    __name__: str
    __qualname__: str
    _key: str
    def __new__(
        cls,
        dispatcher: object,
        names: tuple[str, ...],
        defaults: dict[str, object],
        positional_only: int,
        positional: int,
        special_values: tuple[float, ...],
        modes: int = 0,
    ) -> ArrayFunction: ...
    def __call__(self, *arguments: Any, out: Any = None, **keywords: Any) -> Any: ...
    @property
    def _dispatcher(self) -> Any: ...
    @property
    def _reading(self) -> tuple[Any, ...]: ...
    def _remember(
        self,
        arguments: tuple[object, ...],
        out: object,
        launch: Launch | RowLaunch | GpuLaunch | _Runs,
        positions: tuple[int, ...],
        rearranged: tuple[bool, ...],
        allocators: tuple[np.dtype[Any] | Callable[..., object] | None, ...],
        layouts: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...],
        is_single: bool,
        needs_shapes: bool,
        guards: tuple[object, ...],
        constants: tuple[object, ...],
        /,
    ) -> None: ...
