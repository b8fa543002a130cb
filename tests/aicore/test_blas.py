"""A launch with Cube cores has one BLAS thread, and gives the others back."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from uncann import ascendc as asc
from uncann.backends.cpu import blas


def threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


@pytest.mark.parametrize(("kind", "expected"), [(asc.KernelType.AIC_ONLY, 1), (asc.KernelType.AIV_ONLY, 2)])
def test_a_kernel_that_raises(kind, expected):
    @asc.kernel(kind=kind)
    def raises():
        raise LookupError(threads())

    with threadpool_limits(2):
        with pytest.raises(LookupError) as caught:
            raises[1]()
        assert (caught.value.args[0], threads()) == ({expected}, {2})


def test_launches_that_overlap():
    first, second = blas.one_thread(), blas.one_thread()
    with threadpool_limits(2):
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
