"""Wall-clock medians, taken as `src/timing.rs` takes them."""

import statistics
import time
from collections.abc import Callable

FEWEST_RUNS, MOST_RUNS = 3, 200

Work = Callable[[], object]


def synchronize() -> None:
    # Imported late, so that a script may fork before CUDA starts.
    import cupy

    cupy.cuda.Device().synchronize()


def median(work: Work, budget_seconds: float, wait: Work = synchronize) -> float:
    """The median wall-clock time of `work` and the GPU, after one run to warm up."""

    def once() -> float:
        start = time.perf_counter()
        work()
        wait()
        return time.perf_counter() - start

    once()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < budget_seconds):
        times.append(once())
    return statistics.median(times)
