"""More elements than 32 bits can count. These need about 4.5 GiB."""

import os

import numpy as np
import pytest

import uncann as uc

MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
pytestmark = pytest.mark.skipif(MEMORY < 12 << 30, reason="this machine has under 12 GiB of memory")


def is_all(array, value):
    return array.min() == value == array.max()


def test_past_two_to_the_32():
    x = np.zeros(2**32 + 77, np.int8)
    assert is_all(uc.add(x, 1, out=x), 1)

    uc.cast(np.broadcast_to(np.int8(-1), 2**32 - 127), np.int8, out=x[: 2**32 - 127])
    assert is_all(x[: 2**32 - 127], -1)
    assert is_all(x[2**32 - 127 :], 1)

    assert is_all(uc.abs(x[: 2**31], out=x[2**31 : 2**32]), 1)

    x[[5, 2**32 + 5]] = 2, 3
    assert uc.pow(x[5 :: 2**32], 3).tolist() == [8, 27]
