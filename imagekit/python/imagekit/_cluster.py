"""Dask as the cluster of a job, and what its tasks run."""

import dataclasses
import functools
import operator
import pickle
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
Results = Iterator[tuple[int, bytes] | None]
Cluster = Callable[[bytes, Sequence[Task]], Results]

# How often a wait for tasks looks up, in seconds.
_POLL = 0.05
# Tasks that bring their pixels are handed over about so many bytes at a time.
_MOST_SENT = 512 << 20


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


def _run_batch(client: Any, caller: Settings, shared: bytes, tasks: Sequence[Task]) -> Results:
    from dask.delayed import delayed

    run, common = delayed(imagekit_task), delayed((native.SOURCES, shared), traverse=False)
    can_be_sent = functools.cache(_can_be_sent)
    graph, sent = {}, 0
    for number, (order, inputs) in enumerate(tasks):
        pieces = [
            (_piece(regions, bounds, can_be_sent), regions.axes, regions.dtype) for regions, bounds in inputs
        ]
        graph[number] = run(caller, common, order, pieces)
        sent += sum(piece.nbytes for piece, _, _ in pieces if isinstance(piece, np.ndarray))
        if sent > _MOST_SENT or number == len(tasks) - 1:
            yield from _compute(client, graph)
            graph, sent = {}, 0


def _compute(client: Any, graph: dict[int, Any]) -> Results:
    import dask
    import distributed

    # A template or a flat field is part of the graph, so that it outlasts any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        futures = client.compute(list(graph.values()))
    numbers = {future.key: number for number, future in zip(graph, futures, strict=True)}
    finished = distributed.as_completed(futures)
    try:
        while not finished.is_empty():
            with finished.thread_condition:
                finished.thread_condition.wait_for(finished.has_ready, _POLL)
            ready = finished.next_batch(block=False)
            yield from zip((numbers[future.key] for future in ready), client.gather(ready), strict=True)
            yield None
    finally:
        client.cancel([future for future in futures if not future.done()])


def _can_be_sent(regions: Regions) -> bool:
    """An open file cannot, such as h5py's."""
    import cloudpickle

    try:
        cloudpickle.dumps(regions.array)
    except (TypeError, pickle.PicklingError):
        return False
    return True


def _piece(regions: Regions, bounds: Bounds, can_be_sent: Callable[[Regions], bool]) -> Any:
    """A region as a task gets it: as the blocks that other tasks give, with the task, or from a function that reads it there."""
    key = regions.key(bounds)
    if is_dask(regions.array):
        # Optimising each slice alone would give it a copy of every task that it shares with others.
        return regions.array[key].to_delayed(optimize_graph=False).tolist()
    if isinstance(regions.array, np.ndarray) or not can_be_sent(regions):
        return np.asarray(regions.array[key])
    return functools.partial(operator.getitem, regions.array, key)


def _joined(piece: Any, axis: int = 0) -> Any:
    """The reverse of `_piece`."""
    if not isinstance(piece, list):
        return piece() if callable(piece) else piece
    parts = [_joined(part, axis + 1) for part in piece]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def imagekit_task(
    caller: Settings, shared: tuple[str, bytes], order: bytes, inputs: Sequence[tuple[Any, str, str | None]]
) -> bytes:
    """Its name is what Dask's dashboard shows."""
    if shared[0] != native.SOURCES:
        raise RuntimeError("a worker has another imagekit than the client; install the same commit on all")
    with in_task(caller):
        arrays = [arranged(_joined(piece), axes, dtype) for piece, axes, dtype in inputs]
        images = [native.Image.on_host(array, None, False) for array in arrays]
        return native.run_task(quiet_job(), shared[1], order, images)
