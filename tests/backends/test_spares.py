"""Dropped results are used again, and live ones never."""

import numpy as np
import pytest

import uncann as uc

X = np.arange(1 << 21, dtype=np.float32)


def test_only_a_dropped_result_is_used_again():
    first, second = uc.neg(X), uc.add(X, 1)
    address, view = first.ctypes.data, first[5:]
    del first
    assert uc.add(X, 2).ctypes.data not in (address, second.ctypes.data)
    assert view[0] == -5
    del view
    assert uc.add(X, 3).ctypes.data == address


def test_a_result_is_an_ordinary_array():
    result = uc.neg(X)
    assert result.flags.owndata
    result.resize(3 << 20, refcheck=False)
    assert (result[7], result[-1]) == (-7, 0)
    assert np._core.multiarray.get_handler_name() == "default_allocator"


@pytest.mark.parametrize(("setting", "least", "most"), [(None, 200, 290), ("0", -9, 30), ("64", 30, 90)])
def test_what_is_kept_is_capped(python, setting, least, most):
    program = """
        import numpy as np, uncann as uc
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) >> 8
        x = np.ones(10 << 20, np.float32)
        uc.neg(x[:99])
        before = resident()
        results = [uc.neg(x[at:]) for at in range(12)]
        del results
        print(resident() - before)
    """
    assert least < int(python(program, UNCANN_SPARE_MIB=setting)) < most
