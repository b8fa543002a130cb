"""The Ascend chips that uncann can stand in for."""

import ctypes
import functools
import os
import re
from enum import StrEnum
from typing import NamedTuple

from uncann.base.errors import UncannValueError

LAUNCH_NANOSECONDS = 2000  # an estimate, for any kernel on any chip


class Family(StrEnum):
    """Chips that support the same operators and dtypes."""

    FIRST_910 = "Ascend910"
    INFERENCE_310P = "Ascend310P"
    EDGE_310B = "Ascend310B"
    A2 = "Atlas A2"
    A3 = "Atlas A3"
    ASCEND_950 = "Ascend950"
    KIRIN = "Kirin"

    @property
    def has_bfloat16(self) -> bool:
        """Whether aclnn operators offer bfloat16 on these chips."""
        return self in (Family.A2, Family.A3, Family.ASCEND_950)


DEVICE_COUNT, DEVICE_BYTES = 8, 64 << 30  # of the machine that programs see


class Soc(NamedTuple):
    name: str
    family: Family
    cores: int  # vector cores
    ub_bytes: int
    clock_mhz: int
    memory_gb_per_second: float


def _models(
    family: Family, stem: str, suffixes: str, cores: int, ub_kib: int, clock_mhz: int, memory: float
) -> list[Soc]:
    return [Soc(stem + suffix, family, cores, ub_kib << 10, clock_mhz, memory) for suffix in suffixes.split()]


def _parts_of_950(series: str, cores: int) -> list[Soc]:
    """The last character of a part's name changes at most the clock. `x` stands for any."""
    parts = ((series + last, 1800 if series == "959" and last in "12569" else 1650) for last in "x123456789abcd")
    return [
        Soc(f"Ascend950{kind}_{part}", Family.ASCEND_950, cores, 248 << 10, clock, 1400)
        for part, clock in parts
        for kind in ("PR", "DT")
    ]


# Assumed, for want of a source: A3's clock, the cores of a 950 with no part number, the 950DT's memory, and all of
# Kirin but its one core.
SOCS = (
    *_models(Family.FIRST_910, "Ascend910", "A B ProA ProB PremiumA", 32, 256, 1000, 1200),
    *_models(Family.INFERENCE_310P, "Ascend310P", "1 2 3 4", 8, 256, 1060, 204.8),
    *_models(Family.INFERENCE_310P, "Ascend310P", "5", 8, 256, 800, 204.8),
    *_models(Family.INFERENCE_310P, "Ascend310P", "7", 8, 256, 550, 204.8),
    *_models(Family.EDGE_310B, "Ascend310B", "1 2 3", 1, 256, 1224, 51.2),
    *_models(Family.EDGE_310B, "Ascend310B", "4", 1, 256, 500, 25.6),
    *_models(Family.A2, "Ascend910B", "1", 48, 192, 1850, 1800),
    *_models(Family.A2, "Ascend910B", "2 2C", 48, 192, 1800, 1750),
    *_models(Family.A2, "Ascend910B", "3", 40, 192, 1800, 1750),
    *_models(Family.A2, "Ascend910B", "4 4-1", 40, 192, 1650, 800),
    *_models(Family.A3, "Ascend910_", "9362 9363 9372", 40, 192, 1800, 1600),
    *_models(Family.A3, "Ascend910_", "9381 9382 9391 9392", 48, 192, 1800, 1600),
    *_models(Family.ASCEND_950, "Ascend950", "PR DT", 56, 248, 1650, 1400),
    *_models(Family.ASCEND_950, "Ascend950PR_", "950z", 8, 248, 1650, 1400),
    *_models(Family.ASCEND_950, "Ascend950DT_", "950x 950y", 16, 248, 1650, 1400),
    *_parts_of_950("957", 56),
    *_parts_of_950("958", 64),
    *_parts_of_950("959", 72),
    *_parts_of_950("95A", 72),
    *_models(Family.KIRIN, "Kirin", "X90 9030", 1, 128, 1000, 50),
)
DEFAULT = "Ascend910B3"

_BY_NAME = {soc.name: soc for soc in SOCS}

# Build scripts name a family in lower case. There "ascend910b" means Atlas A2, although the chip that
# calls itself exactly "Ascend910B" is of the first generation.
_BY_LOOSE_NAME = {soc.name.lower(): soc for soc in SOCS} | {
    "ascend910": _BY_NAME["Ascend910A"],
    "ascend310p": _BY_NAME["Ascend310P3"],
    "ascend310b": _BY_NAME["Ascend310B1"],
    "ascend910b": _BY_NAME[DEFAULT],
    "ascend910_93": _BY_NAME["Ascend910_9391"],
    # The Atlas 350 card has a 950PR, and the chip was first called 910_95.
    **dict.fromkeys(("ascend950", "ascend350", "ascend910_95"), _BY_NAME["Ascend950PR"]),
}


def names() -> list[str]:
    """Every chip's own, and those that build scripts use."""
    return [*_BY_NAME, *_BY_LOOSE_NAME]


def find(name: str) -> Soc:
    """The chip with this name, or a typical chip of the family with this name."""
    loose = name.strip().lower()
    soc = _BY_NAME.get(name.strip()) or _BY_LOOSE_NAME.get(loose) or _BY_LOOSE_NAME.get("ascend" + loose)
    if soc is None:
        known = (each for each in _BY_NAME if not re.fullmatch(r"Ascend950.._95[789A][^x]", each))
        raise UncannValueError(f"unknown SoC {name!r}; the known ones are {', '.join(known)}")
    return soc


# C's own: it sees what a C program has set, and takes a fifth of the time of os.environ for an unset name.
_getenv = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(("getenv", ctypes.PyDLL(None)))


def current() -> Soc:
    """The chip that UNCANN_SOC names."""
    return _named_by_setting(_getenv(b"UNCANN_SOC"))


@functools.lru_cache
def _named_by_setting(name: bytes | None) -> Soc:
    try:
        return find(os.fsdecode(name) if name else DEFAULT)
    except UncannValueError as error:
        raise error.within("UNCANN_SOC") from None
