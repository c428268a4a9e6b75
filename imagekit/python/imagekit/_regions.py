"""Regions of arrays that are read on demand, here or by a worker."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _axes
from ._libraries import is_dask, to_numpy

Bounds = Sequence[tuple[int, int]]

# Frames are read in runs of at most so many, and so many bytes. The last runs are kept.
_RUN_FRAMES = 32
_RUN_BYTES = 16 << 20
_RUNS = 16


def arranged(piece: Any, axes: str, dtype: str | None) -> NDArray[Any]:
    """An array on the host, in this type or its own, and with all five axes."""
    if np.ma.isMaskedArray(piece):
        raise TypeError(
            "a masked array would lose its mask; fill it with NaN, or give mask= where there is one"
        )
    host = np.require(to_numpy(piece), dtype, "A")
    # NumPy calls an empty array aligned wherever it begins.
    return _axes.with_all_axes(host if host.size else host.copy(), axes)


class Regions:
    """Anything that slices like an array. A worker is sent that, or a slice of it."""

    def __init__(self, array: Any, axes: str, dtype: str | None) -> None:
        self.array, self.axes, self.dtype = array, axes, dtype

    def key(self, bounds: Bounds) -> tuple[slice, ...]:
        return tuple(slice(*ends) for ends in _axes.pick(bounds, self.axes))

    def __call__(self, bounds: Bounds) -> NDArray[Any]:
        piece = self.array[self.key(bounds)]
        return arranged(piece.compute() if is_dask(piece) else piece, self.axes, self.dtype)


class ReadAhead(Regions):
    """A stored array, of which single frames are slow to get. Jobs read neighbours one by one, and again."""

    def __init__(self, array: Any, axes: str, dtype: str) -> None:
        super().__init__(array, axes, dtype)
        self._count, *sides = _axes.spread(array.shape, axes, 1)
        self._run = max(
            1, min(_RUN_FRAMES, _RUN_BYTES // max(1, math.prod(sides) * np.dtype(dtype).itemsize))
        )
        self._runs: dict[Bounds, NDArray[Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, bounds: Bounds) -> NDArray[Any]:
        (start, end), *rest = bounds
        first = start - start % self._run
        if self._run == 1 or self._count == 1 or end > first + self._run:
            return super().__call__(bounds)
        wider = ((first, min(first + self._run, self._count)), *rest)
        with self._lock:
            run = self._runs.pop(wider) if wider in self._runs else super().__call__(wider)
            self._runs[wider] = run
            if len(self._runs) > _RUNS:
                del self._runs[next(iter(self._runs))]
        return run[start - first : end - first]
