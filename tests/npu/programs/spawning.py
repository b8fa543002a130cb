import contextlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor


def work():
    import torch

    with contextlib.suppress(RuntimeError):
        torch.empty(2, device="npu") + 1  # the mistake
    x = torch.arange(2.0).npu() + 1
    x.median()
    return x.tolist()


if __name__ == "__main__":
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print("torch" in sys.modules, pool.submit(work).result())
