"""Correct uses of the runtime. Prints a line for each, and must leave nothing on standard error."""

import atexit
import io
import os
import sys
import tempfile
import threading
import traceback

os.environ |= {"TASK_QUEUE_ENABLE": "2", "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
os.environ["PYTORCH_NO_NPU_MEMORY_CACHING"] = "0"

import pytest
import torch
import torch_npu
from launching import twice

X = torch.arange(64.0)


def same(got, expected):
    assert got.device.type == "npu"
    assert torch.equal(got.cpu(), expected), got


def check_importing_does_not_load_uncann():
    assert "uncann" not in sys.modules
    assert torch.npu.is_available()
    os.environ["TASK_QUEUE_ENABLE"] = "1"


def check_hccl_is_refused_before_the_device_opens():
    assert not torch.npu.is_initialized()
    check_hccl_is_refused()


def check_a_launch_that_holds_the_gil():
    same(twice(X.npu() + 1), 2 * (X + 1))


def check_small_tensors_are_apart():
    tensors = [torch.empty(8, device="npu") for _ in range(4)]
    for at, each in enumerate(tensors):
        same(twice(X[8 * at : 8 * at + 8].npu(), each), 2 * X[8 * at : 8 * at + 8])


def check_a_kernel_fills_views_in_turn():
    out = torch.empty(2, 64, device="npu")
    same(twice(X.npu(), out[1]), 2 * X)
    twice(X.npu(), out[0])
    same(out, 2 * X.expand(2, 64))


def check_a_dropped_tensor_lasts_until_the_next_one():
    x, out = X.npu(), torch.empty(64, device="npu")
    address = (x + 1).data_ptr()
    same(twice(type("Dropped", (), {"data_ptr": lambda: address, "numel": lambda: 64}), out), 2 * (X + 1))


def check_empty_tensors_are_copied_and_printed():
    empty = torch.empty(4, 6, device="npu")
    for each in (empty.clone(), empty.t().contiguous(), empty.half(), empty[1:].clone(), torch.cat([empty, empty])):
        assert "npu:0" in repr(each)
        assert each.cpu().shape == each.shape
    empty[0] = 1
    same(empty.clone()[0] + 1, torch.full((6,), 2.0))
    same(empty.resize_(8, 6)[0] + 1, torch.full((6,), 2.0))


def check_views_are_copied_at_any_offset():
    x = X.npu()
    x[1:4].copy_(x[33:36])
    same(x[:5], torch.tensor([0.0, 33, 34, 35, 4]))
    same(torch.empty(0, device="npu") + 1, torch.empty(0))


def check_devices():
    assert (torch.npu.device_count(), torch.npu.get_device_name()) == (8, "Ascend910B3")
    properties = torch.npu.get_device_properties(0)
    assert (properties.total_memory, properties.cube_core_num, properties.vector_core_num) == (64 << 30, 20, 40)
    with torch.npu.device(1):
        other = X.npu() + 1
    assert (other.device.index, torch.npu.current_device()) == (1, 0)
    same(other.to("npu:0") + other.to("npu:0"), 2 * (X + 1))
    torch.npu.set_compile_mode(jit_compile=False)
    torch.npu.config.allow_internal_format = torch.npu.conv.allow_hf32 = False


def check_streams_and_events():
    side, (start, end) = torch.npu.Stream(), (torch.npu.Event(enable_timing=True) for _ in range(2))
    start.record()
    x = X.npu() + 1
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        y = x * 2
        x.record_stream(side)
    del x
    z = X.npu() + 5
    end.record(side)
    torch.npu.current_stream().wait_event(end)
    same(y + z, 3 * X + 7)
    end.synchronize()
    assert end.query()
    assert side.query()
    assert start.elapsed_time(end) > 0


def check_memory_statistics():
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    x = torch.empty(1 << 20, device="npu")
    assert torch.npu.memory_allocated() == torch.accelerator.memory_allocated() == before + (4 << 20) + 512
    del x
    assert (torch.npu.memory_allocated(), torch.npu.max_memory_allocated()) == (before, before + (4 << 20) + 512)
    assert "Allocated memory" in torch.npu.memory_summary()
    free = torch.npu.mem_get_info()[0]
    torch.npu.empty_cache()
    assert torch.npu.mem_get_info()[0] >= free + (4 << 20)
    with pytest.raises(torch.OutOfMemoryError, match="out of memory"):
        torch.empty(1 << 40, device="npu")
    with pytest.raises(NotImplementedError, match="snapshot"):
        torch.npu.memory_snapshot()


def check_pinned_memory():
    for _ in range(3):
        pinned = torch.arange(4096.0).pin_memory()
        assert pinned.is_pinned()
        back = (pinned.npu(non_blocking=True) + 1).to("cpu", non_blocking=True)
        torch.npu.synchronize()
        assert torch.equal(back, pinned + 1)


def check_saving_and_loading():
    torch.save({"x": X.npu()[3:9], "empty": torch.empty(5, device="npu")}, file := io.BytesIO())
    same(torch.load(io.BytesIO(file.getvalue()))["x"] + 1, X[3:9] + 1)
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")["empty"].shape == (5,)


def check_seeds():
    torch.npu.manual_seed_all(7)
    state = torch.npu.get_rng_state()
    first = torch.rand(8, device="npu").cpu()
    torch.npu.manual_seed(8)
    assert not torch.equal(torch.rand(8, device="npu").cpu(), first)
    torch.npu.set_rng_state(state)
    same(torch.rand(8, device="npu"), first)
    assert torch.npu.initial_seed() == 7


def check_a_graph():
    x, graph = X.npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = twice(x * 3 + 1) + 1
    for step in range(2):
        x.copy_(X + step)
        unrelated = torch.zeros(64, device="npu")
        graph.replay()
        same(y, 6 * (X + step) + 3)
        same(unrelated, 0 * X)


def check_the_profiler():
    profiler = torch_npu.profiler
    settings = profiler._ExperimentalConfig(profiler_level=profiler.ProfilerLevel.Level1)
    with tempfile.TemporaryDirectory() as folder, pytest.warns(UserWarning, match="profiler is not modelled"):  # noqa: PT031
        activities = [profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.NPU]
        schedule, handler = profiler.schedule(wait=0, active=1), profiler.tensorboard_trace_handler(folder)
        with profiler.profile(
            activities=activities, schedule=schedule, on_trace_ready=handler, experimental_config=settings
        ) as running:
            same(X.npu() + 1, X + 1)
            running.step()
        assert not os.listdir(folder)


def check_hccl_is_refused():
    with pytest.raises(NotImplementedError, match="HCCL"):
        torch.distributed.init_process_group("hccl", store=torch.distributed.HashStore(), rank=0, world_size=1)


def check_threads_and_backward():
    def work(results):
        for _ in range(40):
            x = X.npu().requires_grad_()
            (x * x).backward(twice(X.pin_memory().npu(non_blocking=True)))
            torch.npu.Event().record()
        results.append(x.grad.cpu())

    results, interval = [], sys.getswitchinterval()
    threads = [threading.Thread(target=work, args=[results]) for _ in range(3)]
    sys.setswitchinterval(1e-5)
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    sys.setswitchinterval(interval)
    assert [torch.equal(each, 4 * X * X) for each in results] == [True] * 3


def check_loader_workers_fork():
    total = torch.zeros(8, device="npu")
    for batch in torch.utils.data.DataLoader(X, batch_size=8, num_workers=2, pin_memory=True):
        total += batch.npu(non_blocking=True)
    same(total, X.view(8, 8).sum(0))


def check_an_exception_outlives_the_tensors_that_it_drops():
    with pytest.raises(ZeroDivisionError):
        [X.npu(), torch.npu.current_stream().record_event(), 1 / 0]


def check_float64_becomes_float32():
    with open(os.devnull, "w") as nowhere:
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)  # torch_npu's own warning
        try:
            same(X.double().npu() + 1, X + 1)
        finally:
            os.dup2(kept, 2)


def check_views_and_casts_between_devices():
    x = X.view(8, 8)
    for view in (torch.t, lambda each: each[1], lambda each: each[1::2, 2:5]):
        same(view(x).to("npu:1"), view(x))
        same(view(x.npu()).to("npu:1"), view(x))
        same(view(x.npu()).to("npu:1", torch.half), view(x).half())
        target, expected = torch.zeros(8, 8, device="npu:1"), torch.zeros(8, 8)
        view(target).copy_(view(x.npu()))
        view(expected).copy_(view(x))
        same(target, expected)
    same(torch.empty(8, 8, device="npu").copy_(x[0].to("npu:1")), x[0].expand(8, 8))
    leaf = x.npu().requires_grad_()
    leaf.t().to("npu:1", torch.half).sum().backward()
    same(leaf.grad, torch.ones(8, 8))


for name, check in [each for each in globals().items() if each[0].startswith("check_")]:
    try:
        check()
        print(f"{name} passed", flush=True)
    except BaseException:
        print(f"{name} failed: {traceback.format_exc()}", flush=True)

# These are released after torch_npu's exit hook, and after uncann's.
kept = X.npu() + 1, X.pin_memory(), torch.npu.current_stream().record_event(), torch.UntypedStorage(8, device="npu")
atexit.register(lambda: print("at exit", kept[0][1].item()))
