"""Ascend C's parameter structs and enumerations."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any

MASK_PLACEHOLDER = 0


class RoundMode(IntEnum):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4
    CAST_TRUNC = 5
    CAST_ODD = 6


class CMPMODE(Enum):
    LT = auto()
    GT = auto()
    GE = auto()
    EQ = auto()
    NE = auto()
    LE = auto()


class SELMODE(IntEnum):
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class ReduceOrder(Enum):
    ORDER_VALUE_INDEX = auto()
    ORDER_INDEX_VALUE = auto()
    ORDER_ONLY_VALUE = auto()
    ORDER_ONLY_INDEX = auto()


class CacheLine(Enum):
    SINGLE_CACHE_LINE = auto()
    ENTIRE_DATA_CACHE = auto()


class CacheMode(Enum):
    CACHE_MODE_DISABLE = auto()
    CACHE_MODE_NORMAL = auto()


@dataclass
class UnaryRepeatParams:
    """Strides in 32-byte blocks, from start to start."""

    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8


@dataclass
class BinaryRepeatParams:
    """Strides in 32-byte blocks, from start to start."""

    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8


@dataclass
class CopyRepeatParams:
    dst_stride: int = 1
    src_stride: int = 1
    dst_repeat_size: int = 8
    src_repeat_size: int = 8


@dataclass
class BrcbRepeatParams:
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


@dataclass
class GatherMaskParams:
    src0_block_stride: int = 1
    repeat_times: int = 1
    src0_repeat_stride: int = 8
    src1_repeat_stride: int = 0


@dataclass
class DataCopyParams:
    """Strides are gaps between blocks. For DataCopy all three count 32-byte units; see DataCopyExtParams too."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0


@dataclass
class DataCopyExtParams(DataCopyParams):
    """For DataCopyPad, `block_len` is in bytes. Gaps count bytes in GM and 32-byte units in UB."""

    rsv: int = 0


@dataclass
class DataCopyPadParams:
    """The paddings count elements."""

    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: Any = 0


@dataclass
class DataCopyPadExtParams(DataCopyPadParams):
    """The paddings count elements."""


@dataclass
class PadParams:
    left_pad: int = 0
    right_pad: int = 0
    pad_value: Any = 0


@dataclass
class PadTiling:
    """`src_ori_width` is how many of each row's `src_width` elements are valid."""

    src_height: int
    src_width: int
    src_ori_width: int


@dataclass
class UnPadParams:
    left_pad: int = 0
    right_pad: int = 0


@dataclass
class UnPadTiling:
    src_height: int
    src_width: int


@dataclass
class SumParams:
    """`outter` rows that are `inner` elements apart, with `n` valid elements in each."""

    outter: int
    inner: int
    n: int
