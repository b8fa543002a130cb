import numpy as np
import pytest

import uncann as uc


def test_phase_one_writes_nothing_and_phase_two_repeats():
    base, out = np.float32([1, 2, 3]), np.zeros(3, np.float32)
    plan = uc.plan(uc.pow, base, [2, 2, 3], out=out)
    assert plan.workspace_size == 0
    assert not out.any()
    assert plan.run() is out
    assert out.tolist() == [1, 4, 27]
    base += 1
    assert plan.run().tolist() == [4, 9, 64]


def test_without_out_each_run_fills_the_same_array():
    plan = uc.plan(uc.fuse(lambda x, /, *, gain: x * gain), np.ones(2), gain=3)
    assert plan.run() is plan.run()
    assert plan.run().tolist() == [3, 3]
    assert uc.plan(uc.pow, 2, 3).run() == 8


def test_phase_one_makes_the_checks():
    with pytest.raises(uc.UncannValueError, match=r"^pow: 'input' has shape"):
        uc.plan(uc.pow, np.ones(2), np.ones(3))
    with pytest.raises(uc.UncannTypeError, match=r"^plan: 'function' is <ufunc"):
        uc.plan(np.power, 1, 2)


def test_an_operand_that_moved_is_followed():
    x = np.zeros(4)
    plan = uc.plan(uc.sigmoid, x)
    x.resize(1 << 20, refcheck=False)
    with pytest.raises(uc.UncannValueError, match="'out' has shape"):
        plan.run()


def test_explain():
    plan = uc.plan(uc.pow, np.ones((50, 40), np.float16), np.ones((50, 1), np.int8))
    assert plan.explain("ir").splitlines()[-3:] == [
        "%4: float32 = pow %2, %3",
        "%5: float16 = cast %4",
        "return %5",
    ]
    assert "input: float16, contiguous" in plan.explain("layout")
    assert "exponent: int8, uniform" in plan.explain("layout")
    assert " x float> @llvm.fma" in plan.explain("llvm")
    assert "kernel:" in plan.explain("asm")
    with pytest.raises(uc.UncannValueError, match="explain: 'what' is 'sass'; allowed: 'ir'"):
        plan.explain("sass")


@pytest.mark.parametrize("what", ["ir", "layout", "llvm", "asm"])
def test_an_empty_call_can_be_explained_and_run(what):
    plan = uc.plan(uc.sigmoid, np.ones((0, 3)))
    assert plan.explain(what)
    assert plan.run().shape == (0, 3)


def test_code_depends_on_neither_sizes_nor_scalar_values():
    texts = {
        uc.plan(uc.isclose, np.ones(shape, np.float32), number, rtol=number).explain("llvm")
        for shape, number in [(1, 0.0), (17, 0.3), ((300, 700), 1e9)]
    }
    assert len(texts) == 1
