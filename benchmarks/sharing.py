"""Two processes at once, each of which would use every core; and what idle workers cost. Prints Markdown."""

import multiprocessing
import time

import numpy as np

import uncann as uc

SECONDS, ROUNDS = 0.5, 5


def serve(connection, barrier):
    while size := connection.recv():
        x = np.linspace(-9, 9, size, dtype=np.float32)
        out, calls = uc.sigmoid(x), 0
        if connection.recv():
            barrier.wait()
        start = time.perf_counter()
        while (elapsed := time.perf_counter() - start) < SECONDS:
            uc.sigmoid(x, out=out)
            calls += 1
        connection.send(calls / elapsed)


def rates(connections, size):
    for connection in connections:
        connection.send(size)
        connection.send(len(connections) > 1)
    return [connection.recv() for connection in connections]


def main():
    context = multiprocessing.get_context("spawn")
    barrier, pipes = context.Barrier(2), [context.Pipe() for _ in range(2)]
    for _, theirs in pipes:
        context.Process(target=serve, args=(theirs, barrier), daemon=True).start()
    ours = [connection for connection, _ in pipes]
    print("| Elements | The slower of two, as a share of one alone (a fair share is 50%) |\n|--:|--:|")
    for size in (1 << 15, 1 << 18, 1 << 24):
        alone, together = zip(*((rates(ours[:1], size)[0], min(rates(ours, size))) for _ in range(ROUNDS)), strict=True)
        print(f"| {size} | {np.median(together) / np.median(alone):.0%} |", flush=True)
    for connection in ours:
        connection.send(0)
    uc.sigmoid(np.ones(1 << 22, np.float32))
    before = time.process_time()
    time.sleep(1)
    print(f"\nProcessor time in the second after a call: {(time.process_time() - before) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
