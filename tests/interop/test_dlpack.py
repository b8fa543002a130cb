import sys
import types

import numpy as np
import pytest

import uncann as uc


class Tensor:
    """A library that offers DLPack and nothing else."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


def namespaced(inner, from_dlpack):
    namespace = types.SimpleNamespace(from_dlpack=lambda other: Tensor(from_dlpack(other)))
    return type("Namespaced", (Tensor,), {"__array_namespace__": lambda self: namespace})(inner)


@pytest.mark.parametrize("kind", [Tensor, OldTensor])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64"])
def test_reading(kind, dtype):
    x = (np.arange(24) % 5).astype(dtype).reshape(4, 6)[::-1, 1::2]
    references = sys.getrefcount(x)
    np.testing.assert_array_equal(uc.add(kind(x), kind(x)), x + x, strict=True)
    assert sys.getrefcount(x) == references
    assert uc.add(kind(x[0, 0, ...]), kind(x[:0])).shape == (0, 3)


def test_the_result_goes_back_to_the_library():
    result = uc.neg(namespaced(np.arange(3), np.from_dlpack))
    assert isinstance(result, Tensor)
    assert result.inner.tolist() == [0, -1, -2]
    assert result.inner.ctypes.data % 64 == 0


def test_a_library_that_would_narrow_the_result():
    tensor = namespaced(np.int32([1]), lambda array: np.from_dlpack(array).astype(np.int32))
    with pytest.raises(uc.UncannTypeError, match="add: the result is int64, which Tensor would turn into int32"):
        uc.add(tensor, np.array([2**40]))


def test_bfloat16_both_ways():
    torch = pytest.importorskip("torch")
    result = uc.pow(namespaced(torch.tensor([9.0, 2.0]).bfloat16(), torch.from_dlpack), 2)
    assert result.inner.equal(torch.tensor([81.0, 4.0]).bfloat16())


def test_out_is_written_in_place_unless_it_may_be_immutable():
    x = np.zeros(3)
    out = Tensor(x)
    assert uc.sigmoid(out, out=out) is out
    assert x.tolist() == [0.5] * 3
    for refused in (OldTensor(x), Tensor(np.broadcast_to(x, (3,)))):
        with pytest.raises(uc.UncannValueError, match="'out' is read-only"):
            uc.sigmoid(x, out=refused)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (Tensor(np.ones(2, complex)), "has the unsupported dtype"),
        (Tensor(np.ones(2, ">f4")), "cannot be read through DLPack"),
        (Tensor(types.SimpleNamespace(__dlpack__=lambda **options: 3)), "cannot be read through DLPack"),
    ],
)
def test_refusals(tensor, message):
    with pytest.raises(uc.UncannTypeError, match=f"sigmoid: 'input' {message}"):
        uc.sigmoid(tensor)
