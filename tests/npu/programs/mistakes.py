"""Tests for pytest under `uncann run`. Those named for a finding must fail with it, and the others pass."""

import sys

import pytest
import torch
from launching import twice

X = torch.arange(64.0)


def test_read_past_an_input():
    neighbours = [X.npu() for _ in range(3)]
    twice(neighbours[1], reads=128)


def test_passes_with_a_write_into_the_padding():
    twice(torch.ones(72).npu(), torch.empty(64, device="npu"))


def test_race():
    twice(X.npu(), blocks=2)


def test_the_same_race_again():
    twice(X.npu(), blocks=2)


def test_no_blocks():
    twice(X.npu(), blocks=0)


def test_race_in_backward():
    class Racing(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x + 1)
        backward = staticmethod(lambda context, gradient: twice(gradient, blocks=2))

    Racing.apply(X.npu().requires_grad_()).backward(X.npu())


def test_unwritten_gradient():
    y = X.npu().requires_grad_() * 2
    y.backward(torch.empty_like(y))  # the backward


def test_unwritten_after_reuse():
    x = X.npu()
    for _ in range(3):
        (x + 1) + 1
    for _ in range(3):
        torch.empty_like(x) + 1  # the reuse


def test_unwritten_through_a_copy():
    torch.empty(64, device="npu").half().clone() + 1


def test_index_out_of_range():
    X.npu().index_select(0, torch.tensor([64]).npu())  # the index


def test_stream_that_does_not_wait():
    side, x = torch.npu.Stream(), X.npu() + 1 + 1
    with torch.npu.stream(side):
        x * 2  # the side stream


def test_fallback_that_does_not_wait():
    side, x = torch.npu.Stream(), X.npu() + 1
    with torch.npu.stream(side):
        x.median()  # the fallback


def test_host_that_does_not_wait():
    pinned = torch.zeros(4096).pin_memory()
    pinned.copy_(torch.ones(4096).npu(), non_blocking=True)  # the copy
    pinned.sum()
    torch.npu.synchronize()


def test_storage_has_no_padding():
    x = torch.empty(0, device="npu").set_(torch.UntypedStorage(256, device="npu")).fill_(1)
    twice(x, reads=128)


def test_passes_with_a_dropped_tail():
    assert twice(X.npu(), writes=56).cpu()[55] == 110  # the tail


def test_passes_by_catching_it_at_the_call():
    def tracer(*event):
        pass

    sys.settrace(tracer)
    with pytest.raises(RuntimeError, match="uninitialized"):
        torch.empty(8, device="npu").exp()
    assert sys.gettrace() is tracer
    sys.settrace(None)


def test_passes_afterwards():
    torch.npu.synchronize()
    assert torch.equal(twice(X.npu()).cpu(), 2 * X)
