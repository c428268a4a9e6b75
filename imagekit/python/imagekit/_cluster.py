"""Dask as the cluster of a job, and what its tasks run."""

import dataclasses
import functools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np

from _imagekit import native

from ._jobs import Settings, quiet_job, settings, using
from ._libraries import is_dask, is_instance
from ._regions import Bounds, Regions, arranged

Task = tuple[bytes, Sequence[tuple[Regions, Bounds]]]
Cluster = Callable[[bytes, Sequence[Task]], Iterator[tuple[int, bytes] | None]]

# How often a wait for tasks looks up, in seconds.
_POLL = 0.05


def of_caller(device: str | None) -> Settings:
    """What tasks take of the caller's settings. The bound on memory can change a result."""
    own = settings()
    if device is not None:
        native.check_device(device)
    return Settings(own.device if device is None else device, None, own.memory_limit, False)


def in_task(caller: Settings) -> AbstractContextManager[None]:
    """A task keeps to one core, and to its worker's GPU, unless that worker is configured otherwise."""
    own = settings()
    device = own.device if caller.device in ("auto", "gpu") and own.device != "auto" else caller.device
    if device in ("auto", "gpu") and (number := _worker_number()) and native.gpu_count() > 1:
        device = f"gpu:{number % native.gpu_count()}"
    return using(dataclasses.replace(caller, device=device, threads=own.threads or 1))


def _worker_number() -> int | None:
    # Dask-CUDA shows each worker its own GPU first.
    if "distributed" not in sys.modules or "dask_cuda" in sys.modules:
        return None
    try:
        last = str(sys.modules["distributed"].get_worker().name).rpartition("-")[2]
    except ValueError:
        return None
    return int(last) if last.isdecimal() else None


def cluster_for(client: Any, arrays: Iterable[Any], device: str | None) -> Cluster | None:
    """That of the client which is given, or of the default one if there are Dask arrays."""
    if client is not None and not is_instance(client, "distributed", "Client"):
        raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
    if client is None and "distributed" in sys.modules and any(map(is_dask, arrays)):
        with suppress(ValueError):
            client = sys.modules["distributed"].default_client()
    return None if client is None else functools.partial(_run_batch, client, of_caller(device))


def _run_batch(
    client: Any, caller: Settings, shared: bytes, tasks: Sequence[Task]
) -> Iterator[tuple[int, bytes] | None]:
    import dask
    import distributed
    from dask.delayed import delayed

    run, common = delayed(imagekit_task), delayed((shared,), traverse=False)
    graph = [
        run(
            caller,
            native.VERSION,
            common,
            order,
            [(_piece(*each), each[0].axes, each[0].dtype) for each in inputs],
        )
        for order, inputs in tasks
    ]
    # A template or a flat field is part of the graph, so that it outlasts any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        futures = client.compute(graph)
    numbers, finished = {future.key: n for n, future in enumerate(futures)}, distributed.as_completed(futures)
    try:
        while not finished.is_empty():
            with finished.thread_condition:
                finished.thread_condition.wait_for(finished.has_ready, _POLL)
            ready = finished.next_batch(block=False)
            yield from zip((numbers[future.key] for future in ready), client.gather(ready), strict=True)
            yield None
    finally:
        client.cancel([future for future in futures if not future.done()])


def _piece(regions: Regions, bounds: Bounds) -> Any:
    """A region as a task gets it: from other tasks, with the task, or from a function that reads it there."""
    if is_dask(regions.array) or isinstance(regions.array, np.ndarray):
        return regions.array[regions.key(bounds)]
    return functools.partial(operator.getitem, regions.array, regions.key(bounds))


def imagekit_task(
    caller: Settings,
    version: str,
    shared: tuple[bytes],
    order: bytes,
    inputs: Sequence[tuple[Any, str, str | None]],
) -> bytes:
    """Its name is what Dask's dashboard shows."""
    if version != native.VERSION:
        raise RuntimeError(
            f"a worker has imagekit {native.VERSION}, and the client {version}; install the same"
        )
    with in_task(caller):
        arrays = [
            arranged(piece() if callable(piece) else piece, axes, dtype) for piece, axes, dtype in inputs
        ]
        images = [native.Image.on_host(array, None, False) for array in arrays]
        return native.run_task(quiet_job(), shared[0], order, images)
