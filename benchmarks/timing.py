"""Timing on a noisy machine: contenders take turns, and each one's best round counts."""

import math
import time
import timeit

ROUNDS = 5
ROUND_SECONDS = 0.02


def calling(function, inputs, out, keyword="out"):
    """A callable with as little wrapped around the call as Python allows."""
    names = {f"a{at}": array for at, array in enumerate(inputs)}
    arguments = [*names] if out is None else [*names, f"{keyword}=out" if keyword else "out"]
    return eval(f"lambda: f({', '.join(arguments)})", {"f": function, "out": out, **names})


def wait_until_idle():
    """Thread pools spin for a while after a call, which would slow down whoever is timed next."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.004)
        if time.process_time() - before < 0.0005:
            return


def race(contenders, rounds=ROUNDS, seconds=ROUND_SECONDS):
    """Seconds per call for each of the named callables."""
    timers = {name: timeit.Timer(call) for name, call in contenders.items()}
    best = {}
    for name, timer in timers.items():
        timer.timeit(1)
        best[name] = timer.timeit(2) / 2
    for turn in range(rounds):
        for name, timer in timers.items():
            # One that is this slow and this far behind is not going to be the fastest.
            if turn == 0 or best[name] < max(0.05, 10 * min(best.values())):
                wait_until_idle()
                timer.timeit(1)
                count = max(1, round(seconds / best[name]))
                best[name] = min(best[name], timer.timeit(count) / count)
    return best


def geometric_mean(numbers):
    logarithms = [math.log(number) for number in numbers]
    return math.exp(sum(logarithms) / len(logarithms))


def duration(seconds):
    for unit, scale in (("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds:.3g} s"
