"""Images whose pixels are read, or fused, when they are sliced."""

import itertools
import math
import operator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from _imagekit import native

from . import _axes, _named_axes
from ._cluster import in_task, of_caller
from ._jobs import Settings, job, quiet_job

# Rows and columns that are picked apart are read in boxes with at most this side.
_BOX = 4096


class LazyImage:
    """The base of `File` and `Mosaic`."""

    def __init__(self, image: native.Image) -> None:
        self._open: native.Image | None = image
        about = image.describe(quiet_job())
        present = [axis for axis, side in zip(_axes.ORDER, about["shape"], strict=True) if side > 1]
        self.axes: str = "".join(axis for axis in _axes.ORDER if axis in present or axis in "YX")
        if about["has_samples"]:
            self.axes = self.axes.replace("C", "") + "S"
        self.shape: tuple[int, ...] = _axes.pick(about["shape"], self.axes)
        self.dtype: np.dtype[Any] = np.dtype(about["dtype"])
        steps = zip("TZYX", about["spacing"], strict=True)
        self.spacing: dict[str, float] = {axis: step for axis, step in steps if step is not None}
        self.channel_names: tuple[str, ...] = tuple(about["channel_names"])
        self.name: str | None = about["name"]
        self._has_assumed_axes: bool = about["has_assumed_axes"]
        self._chunk: tuple[int, ...] = _axes.pick(about["chunk"], self.axes)

    @property
    def _image(self) -> native.Image:
        if self._open is None:
            raise ValueError(f"{self!r} is closed")
        return self._open

    def close(self) -> None:
        """Closes its files, once no job reads them. Dropping it does so too, as does the end of a ``with`` block."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def ndim(self) -> int:
        """How many axes there are."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """How many samples there are."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that they would take."""
        return self.size * self.dtype.itemsize

    @property
    def scale(self) -> tuple[float, ...]:
        """The `spacing` of each axis, or 1, as napari takes it."""
        return tuple(self.spacing.get(axis, 1.0) for axis in self.axes)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("its pixels are not in memory, so they cannot be given without a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        """Reads what NumPy's indexing would give, and only the planes and the parts of them that hold it."""
        picks, rest = _picks(key, self.shape)
        gathered = np.empty([len(along) for along in picks], self.dtype)
        groups = [_groups(along, axis in "YX") for along, axis in zip(picks, self.axes, strict=True)]
        with job("reading") as own:
            for places in itertools.product(*groups):
                wanted = [along[place] for along, place in zip(picks, places, strict=True)]
                bounds = [(int(along[0]), int(along[-1]) + 1) for along in wanted]
                sides, out = tuple(end - start for start, end in bounds), gathered[places]
                box = out if sides == out.shape else np.empty(sides, self.dtype)
                self._image.read(
                    own, _axes.spread(bounds, self.axes, (0, 1)), _axes.with_all_axes(box, self.axes)
                )
                if box is not out:
                    out[...] = box[np.ix_(*(along - along[0] for along in wanted))]
        return gathered[rest]

    def to_dask(self, chunks: Any = None) -> Any:
        """A Dask array whose tasks read this image, and that knows its axes. By default a chunk has about 64 MiB, of whole planes if they fit."""
        import dask.array

        if chunks is None:
            room, sides = (64 << 20) // self.dtype.itemsize, {}
            for axis in sorted(self.axes, key="SXYZTC".index):
                whole, step = (along[self.axes.index(axis)] for along in (self.shape, self._chunk))
                most = min(room, _BOX) if axis == "X" else 1 if axis == "C" else room
                sides[axis] = min(whole, max(1, most // step * step or most))
                room //= sides[axis]
            chunks = tuple(sides[axis] for axis in self.axes)
        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(
            _InTasks(self, of_caller(None)),
            chunks,
            name=_named_axes.dask_name(self.axes),
            fancy=False,
            meta=meta,
        )

    def _described(self) -> str:
        return (
            " × ".join(f"{axis}={side}" for axis, side in zip(self.axes, self.shape, strict=True))
            + f", {self.dtype}"
        )


class _InTasks:
    """An image as Dask's tasks read it."""

    def __init__(self, image: LazyImage, caller: Settings) -> None:
        self.image, self.caller = image, caller
        self.shape, self.dtype, self.ndim = image.shape, image.dtype, image.ndim

    def __getitem__(self, key: Any) -> Any:
        with in_task(self.caller):
            return self.image[key]


def _picks(key: Any, shape: tuple[int, ...]) -> tuple[list[NDArray[np.intp]], tuple[Any, ...]]:
    """The rising indices along each axis that a key needs, and the key for an array of just those."""
    items = list(key) if isinstance(key, tuple) else [key]
    lacking = len(shape) - sum(item is not None and item is not ... for item in items)
    if lacking < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices for an image of shape {shape}")
    picks: list[NDArray[np.intp]] = []
    rest: list[Any] = []
    for item in items if any(item is ... for item in items) else [*items, ...]:
        if item is None or item is ...:
            picks += [np.arange(side) for side in shape[len(picks) :][:lacking] if item is ...]
            rest.append(item)
        elif isinstance(item, slice):
            along = range(shape[len(picks)])[item]
            rest.append(slice(None, None, 1 if along.step > 0 else -1))
            picks.append(np.arange(along.start, along.stop, along.step)[rest[-1]])
        else:
            indices = _indices(item, shape[len(picks)])
            picks.append(np.unique(indices))
            rest.append(np.searchsorted(picks[-1], indices))
    # Without an ellipsis of the caller's, whole numbers alone give a scalar.
    return picks, tuple(rest if any(item is ... for item in items) else rest[:-1])


def _indices(item: Any, side: int) -> NDArray[np.intp]:
    indices = np.asarray(item)
    if indices.dtype == bool and indices.shape == (side,):
        return np.flatnonzero(indices)
    if indices.dtype.kind not in "iu" and indices.size:
        raise IndexError(f"an index is a number, a slice, or numbers or booleans for one axis; not {item!r}")
    if indices.size and not -side <= operator.index(indices.min()) <= operator.index(indices.max()) < side:
        raise IndexError(f"index {item!r} is out of bounds for an axis of length {side}")
    return indices.astype(np.intp) % side


def _groups(picks: NDArray[np.intp], is_in_plane: bool) -> list[slice]:
    """The picks that are read together."""
    is_gap = np.diff(picks) > 1
    cuts = np.flatnonzero(np.diff(picks // _BOX) if is_in_plane and is_gap.any() else is_gap) + 1
    return [slice(*ends) for ends in itertools.pairwise([0, *cuts.tolist(), len(picks)]) if len(picks)]
