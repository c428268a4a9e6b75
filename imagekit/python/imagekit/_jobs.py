"""Where jobs run, and how they show their progress."""

import dataclasses
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import EllipsisType
from typing import Any, NamedTuple

from _imagekit import native

from ._arguments import index, number

# A job shows a bar once it has taken so many seconds.
_PATIENCE = 0.5


class Job(NamedTuple):
    """What the native half needs to run one."""

    device: str
    threads: int | None
    memory_limit: int | None
    progress: Callable[[float], object] | None = None
    cluster: Callable[..., Iterator[tuple[int, bytes] | None]] | None = None


@dataclasses.dataclass(frozen=True)
class Settings:
    device: str = "auto"
    threads: int | None = None
    memory_limit: int | None = None
    progress: bool | Callable[[str, float], object] | None = None


_configured = Settings()
_of_task: ContextVar[Settings] = ContextVar("settings")


def settings() -> Settings:
    return _of_task.get(_configured)


@contextmanager
def using(own: Settings) -> Iterator[None]:
    """Gives this thread other settings for a while."""
    token = _of_task.set(own)
    try:
        yield
    finally:
        _of_task.reset(token)


def configure(
    *,
    device: str | EllipsisType = ...,
    threads: int | None | EllipsisType = ...,
    memory_limit: float | None | EllipsisType = ...,
    progress: bool | Callable[[str, float], object] | None | EllipsisType = ...,
) -> None:
    """Changes the settings that are given, for all later calls in this process.

    Parameters
    ----------
    device
        ``"auto"``, ``"cpu"``, ``"gpu"`` or ``"gpu:N"``: where arrays on the host are computed on, unless a call
        has a ``device`` of its own. ``"auto"`` takes the CPU until the calls so far would have paid for starting
        a GPU, and from then on a GPU if one is usable. ``"gpu"`` never falls back.
    threads
        How many threads a job keeps busy. ``None`` is one for each core, or one in a Dask task.
    memory_limit
        A bound on a job's buffers and scratch memory, in bytes, on the host and on the GPU each.
    progress
        Whether jobs that take over half a second show a bar. ``None`` shows one in a terminal or a notebook. A
        function is called with the job's name and the fraction that is done, and may raise to stop it.

    Examples
    --------
    >>> imagekit.configure(threads=2, memory_limit=2e9)
    >>> imagekit.configure(threads=None, memory_limit=None)
    """
    global _configured
    given: dict[str, Any] = {
        "device": device,
        "threads": threads,
        "memory_limit": memory_limit,
        "progress": progress,
    }
    given = {name: value for name, value in given.items() if value is not ...}
    for name, whole in (("threads", index), ("memory_limit", number)):
        if given.get(name) is not None:
            given[name] = int(whole(name, given[name]) or 0)
            if given[name] < 1:
                raise ValueError(f"{name} must be 1 or more, or None")
    if not (progress in (..., None, True, False) or callable(progress)):
        raise TypeError(f"progress must be True, False, None or a function, not {progress!r}")
    if device is not ...:
        native.check_device(device)
    before, _configured = _configured, dataclasses.replace(_configured, **given)
    if (before.threads, before.memory_limit) != (_configured.threads, _configured.memory_limit):
        release_memory()


def describe_device(device: str | None = None) -> str:
    """Says what arrays on the host are registered on, and why that is no GPU. It starts the GPU, if there is one.

    >>> imagekit.describe_device("cpu")
    'the CPU'
    """
    return native.engine_name(quiet_job(device))


def release_memory() -> None:
    """Frees the plans and the scratch memory that are kept from call to call, on the host and on GPUs."""
    native.release_memory()


def quiet_job(device: str | None = None) -> Job:
    own = settings()
    return Job(own.device if device is None else device, own.threads, own.memory_limit)


@contextmanager
def job(
    name: str,
    device: str | None = None,
    cluster: Callable[..., Iterator[tuple[int, bytes] | None]] | None = None,
) -> Iterator[Job]:
    """A job that tells its progress."""
    shown, started, bar = settings().progress, time.monotonic(), None

    def progress(fraction: float) -> None:
        nonlocal bar
        if callable(shown):
            shown(name, fraction)
        elif bar is not None:
            bar.update(fraction - bar.n)
        elif time.monotonic() - started > _PATIENCE and (shown or _is_watched()):
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            bar = tqdm(desc=name, total=1.0, initial=fraction, leave=False, miniters=0, bar_format=layout)

    try:
        yield quiet_job(device)._replace(progress=None if shown is False else progress, cluster=cluster)
    finally:
        if bar is not None:
            bar.close()


def _is_watched() -> bool:
    is_seen = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return is_seen and threading.current_thread() is threading.main_thread()
