"""What torch.npu.memory_stats reports. Sizes are rounded as on a card, and no more is reserved than is allocated."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PADDING, _ROUNDING, _SMALL = 32, 512, 1 << 20
_POOLS = ("all", "small_pool", "large_pool")
# Which of the count, the rounded bytes and the bytes asked for each one is.
_MEASURES = {"allocation": 0, "segment": 0, "active": 0, "requested_bytes": 2}
_MEASURES |= dict.fromkeys(("allocated_bytes", "reserved_bytes", "active_bytes"), 1)
_UNUSED = "num_alloc_retries num_ooms num_sync_all_streams num_device_alloc num_device_free num_oom_rejections"


@dataclass(slots=True)
class _Statistic:
    current: int = 0
    peak: int = 0
    allocated: int = 0
    freed: int = 0

    def add(self, amounts: NDArray[np.int64]) -> None:
        self.peak = max(self.peak, self.current + int(amounts.cumsum().max(initial=0)))
        self.current += int(amounts.sum())
        self.allocated += int(amounts[amounts > 0].sum())
        self.freed -= int(amounts[amounts < 0].sum())


_statistics: defaultdict[tuple[int, str, int], _Statistic] = defaultdict(_Statistic)
_changes: list[tuple[int, int, int]] = []


def count(device: int, size: int, sign: int) -> None:
    _changes.append((device, size, sign))
    if len(_changes) > 4096:
        _add_up()


def _add_up() -> None:
    """Many at a time, with NumPy, since each operator makes two changes."""
    devices, sizes, signs = np.array(_changes, np.int64).reshape(-1, 3).T
    _changes.clear()
    rounded = (sizes + _PADDING + _ROUNDING - 1) // _ROUNDING * _ROUNDING
    for device in set(devices.tolist()):
        for pool, is_in in zip(_POOLS, (True, rounded <= _SMALL, rounded > _SMALL), strict=True):
            for measure, amounts in enumerate((signs, signs * rounded, signs * sizes)):
                _statistics[device, pool, measure].add(amounts[(devices == device) & is_in])


def of(device: int) -> dict[str, Any]:
    _add_up()
    return {
        **dict.fromkeys(_UNUSED.split(), 0),
        "max_split_size": -1,
        **{name: asdict(_Statistic()) for name in ("oversize_allocations", "oversize_segments")},
        **{
            name: {pool: asdict(_Statistic()) for pool in _POOLS} for name in ("inactive_split", "inactive_split_bytes")
        },
        **{name: {pool: asdict(_statistics[device, pool, at]) for pool in _POOLS} for name, at in _MEASURES.items()},
    }


def _all_of(device: int) -> list[_Statistic]:
    _add_up()
    return [each for key, each in _statistics.items() if key[0] == device]


def reset_peaks(device: int) -> None:
    for each in _all_of(device):
        each.peak = each.current


def reset_totals(device: int) -> None:
    for each in _all_of(device):
        each.allocated = each.freed = 0
