"""Times the peers' 3D filters on a stack of WIDTH x HEIGHT x DEPTH.

Standard input has a line of JSON that lists the cases, then the stack as uint16. Prints a JSON list of names
and seconds; a name is a case's index and a peer. Each time, and each case left out, is also told on standard
error at once.

The peers compile a kernel for nearly every case, which takes far longer than running it. So worker processes
first compile side by side, and are then timed one at a time. A worker that hangs or dies loses only that case.
"""

import functools
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

import numpy as np
from timing import Work, median, synchronize

BUDGET_SECONDS, BUDGET_ON_HOST_SECONDS = 0.02, 0.3

# The seconds that one case may take, and those from the start by which all must have ended.
COMPILING_LIMITS, TIMING_LIMITS = (45.0, 80.0), (25.0, 170.0)
START = time.monotonic()


class Case(NamedTuple):
    name: str
    pixel_type: str
    radii: list[float]
    is_on_host: bool


def ellipsoid(radii: list[float]) -> Any:
    import cupy

    x, y, z = (np.arange(-int(radius), int(radius) + 1) ** 2 / radius**2 for radius in radii)
    return cupy.asarray(x + y[:, None] + z[:, None, None] <= 1 + 1e-9)


def through_cupy(case: Case, stack: Any, apply: Callable[[Any, Any], Any]) -> Work:
    """Runs `apply` on the stack and an output, with the copies if the case is on the host."""
    import cupy

    on_device = cupy.asarray(stack)
    out = cupy.empty_like(on_device)
    if not case.is_on_host:
        return lambda: apply(on_device, out)
    on_host = np.empty_like(stack)
    return lambda: apply(cupy.asarray(stack), out).get(out=on_host)


def with_cupy(case: Case, stack: Any) -> Work:
    import cupy
    from cupyx.scipy import ndimage

    inside = ellipsoid(case.radii)
    weights = (inside / inside.sum()).astype(cupy.float32)
    calls: dict[str, Callable[[Any, Any], Any]] = {
        "minimum": lambda image, out: ndimage.minimum_filter(image, footprint=inside, output=out),
        "maximum": lambda image, out: ndimage.maximum_filter(image, footprint=inside, output=out),
        "mean": lambda image, out: ndimage.correlate(image, weights, output=out),
        "median": lambda image, out: ndimage.median_filter(image, footprint=inside, output=out),
        "top-hat": lambda image, out: ndimage.white_tophat(image, footprint=inside, output=out),
        "Gaussian": lambda image, out: ndimage.gaussian_filter(image, case.radii[::-1], output=out),
    }
    return through_cupy(case, stack, calls[case.name])


def with_cucim(case: Case, stack: Any) -> Work:
    import cupy
    from cucim.skimage import filters, morphology

    if case.name == "Gaussian":
        # It blurs only floats. On the device it is given them, and is not charged for converting.
        def blur(image: Any, _: Any) -> Any:
            floats = image.astype(cupy.float32, copy=False)
            blurred = filters.gaussian(floats, sigma=case.radii[::-1], preserve_range=True)
            return blurred.astype(image.dtype, copy=False)

        return through_cupy(
            case, stack if case.is_on_host else cupy.asarray(stack).astype(cupy.float32), blur
        )
    inside = ellipsoid(case.radii)
    call = {
        "minimum": morphology.erosion,
        "maximum": morphology.dilation,
        "median": filters.median,
        "top-hat": morphology.white_tophat,
    }[case.name]
    return through_cupy(case, stack, lambda image, out: call(image, inside, out=out))


@functools.cache
def clesperanto() -> Any:
    import pyclesperanto as cle

    cle.select_backend("cuda")
    cle.wait_for_kernel_to_finish(True)
    return cle


def with_clesperanto(case: Case, stack: Any) -> Work:
    cle = clesperanto()
    image = cle.push(stack)
    out = cle.create_like(image, dtype=np.float32 if case.name == "variance" else stack.dtype.type)

    def apply(image: Any) -> Any:
        if case.name == "Gaussian":
            return cle.gaussian_blur(image, out, *case.radii)
        call = getattr(cle, {"median": "median", "top-hat": "top_hat"}.get(case.name, f"{case.name}_filter"))
        return call(image, out, *case.radii, "sphere")

    return (lambda: cle.pull(apply(cle.push(stack)))) if case.is_on_host else (lambda: apply(image))


class Peer(NamedTuple):
    name: str
    prepare: Callable[[Case, Any], Work]
    lacks: tuple[str, ...]
    # Beyond this radius its median takes seconds.
    largest_median: float
    workers: int

    def has(self, case: Case) -> bool:
        is_too_slow = case.name == "median" and max(case.radii) > self.largest_median
        return case.name not in self.lacks and not is_too_slow


PEERS = [
    Peer("CuPy", with_cupy, ("variance",), 3, workers=7),
    Peer("cuCIM", with_cucim, ("mean", "variance"), 3, workers=5),
    Peer("clesperanto", with_clesperanto, (), 2.5, workers=3),
]


def serve(peer: Peer, stacks: dict[str, Any], pipe: Connection) -> None:
    """Answers each case with its seconds, 0 if it is only to be compiled, or else the error."""
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while True:
        case, is_timed = pipe.recv()
        try:
            if is_timed:
                budget = BUDGET_ON_HOST_SECONDS if case.is_on_host else BUDGET_SECONDS
                pipe.send(median(peer.prepare(case, stacks[case.pixel_type]), budget))
            else:
                peer.prepare(case, stacks[case.pixel_type][:32])()
                synchronize()
                pipe.send(0.0)
        except Exception as error:  # noqa: BLE001 - each peer has its own errors
            pipe.send(repr(error))


def tell(message: str) -> None:
    sys.stderr.write(f"{time.monotonic() - START:5.1f} s: {message}\n")


class Worker:
    """A process that runs one peer. It is started anew if it hangs or dies."""

    def __init__(self, peer: Peer, stacks: dict[str, Any]) -> None:
        self.peer, self.stacks = peer, stacks
        self.process, self.pipe = self.start()

    def start(self) -> tuple[BaseProcess, Connection]:
        # Only workers load CUDA, so this process can be forked, and they share its stacks.
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=serve, args=(self.peer, self.stacks, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours

    def stop(self) -> None:
        self.process.kill()
        self.process.join()

    def run(self, case: Case, is_timed: bool) -> float | None:
        limit, deadline = TIMING_LIMITS if is_timed else COMPILING_LIMITS
        limit = min(limit, START + deadline - time.monotonic())
        answer = self.ask(case, is_timed, limit) if limit > 0 else "the time is up"
        label = f"{self.peer.name}, {case.name}, {case.pixel_type}, {case.radii}"
        label += ", host to host" if case.is_on_host else ""
        if isinstance(answer, str):
            tell(f"{label}: left out while {'timing' if is_timed else 'compiling'}: {answer}")
            return None
        if is_timed:
            tell(f"{label}: {1e3 * answer:.3f} ms")
        return answer

    def ask(self, case: Case, is_timed: bool, limit: float) -> float | str:
        try:
            self.pipe.send((case, is_timed))
            if self.pipe.poll(limit):
                answer: float | str = self.pipe.recv()
                return answer
            failure = f"no answer in {limit:.0f} s"
        except (EOFError, OSError):
            failure = "the worker died"
        self.stop()
        self.process, self.pipe = self.start()
        return failure


def main() -> None:
    width, height, depth = map(int, sys.argv[1:])
    cases = [Case(*fields) for fields in json.loads(sys.stdin.buffer.readline())]
    noise = np.frombuffer(bytearray(sys.stdin.buffer.read()), np.uint16).reshape(depth, height, width)
    stacks = {"u16": noise, "u8": (noise >> 8).astype(np.uint8), "f32": noise.astype(np.float32)}

    # If time runs out, u16 and the small radii have been done.
    def urgency(index: int) -> tuple[bool, float]:
        return cases[index].pixel_type != "u16", max(cases[index].radii)

    order = sorted(range(len(cases)), key=urgency)
    queues: dict[Peer, Iterator[int]] = {
        peer: iter([i for i in order if peer.has(cases[i])]) for peer in PEERS
    }
    workers = [
        Worker(peer, stacks) for peer in PEERS for _ in range(min(peer.workers, sum(map(peer.has, cases))))
    ]

    def compile_on(worker: Worker) -> list[tuple[int, Worker]]:
        return [(i, worker) for i in queues[worker.peer] if worker.run(cases[i], is_timed=False) is not None]

    tell(f"compiling the peers' kernels in {len(workers)} processes")
    with ThreadPoolExecutor(len(workers)) as pool:
        ready = [job for jobs in pool.map(compile_on, workers) for job in jobs]
    tell(f"timing {len(ready)} cases")
    times = []
    for index, worker in sorted(ready, key=lambda job: (urgency(job[0]), job[0])):
        if seconds := worker.run(cases[index], is_timed=True):
            times.append((f"{index} {worker.peer.name}", seconds))
    for worker in workers:
        worker.stop()
    if not times:
        sys.exit("no peer ran")
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
