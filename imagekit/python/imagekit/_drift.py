"""Measuring and undoing the drift of movies."""

import pathlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._arguments import channel_number, number
from ._cluster import cluster_for
from ._files import Path
from ._jobs import job, quiet_job
from ._lazy import LazyImage
from ._operands import Operand, as_array, as_mask, axes_of, knows_axes
from ._register import Method, Precision, Registrations, columns, sides_of, voxel_size
from ._resample import Field, Moves, Order, resample
from ._vectors import Vector, translations, with_z
from ._warnings import warn

# A line offset of so many pixels shows as jagged edges.
_VISIBLE_OFFSET = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Registrations):
    """How each frame of a movie has moved since the first, or from a reference.

    It has the attributes of `Registrations`. A frame that is not ``ok`` has a rough shift, or its neighbours'.

    Attributes
    ----------
    model
        The one that was fitted.
    fields
        For each frame, what is added to its matrix, if it deforms.
    line_offset
        How far right the odd rows lie, as it is corrected.
    axes
        Those of the movie, which `correct` takes for any that has as many and names none.
    """

    model: str
    fields: tuple[Field | None, ...]
    line_offset: float
    axes: str

    def correct(
        self,
        movie: Any,
        *,
        edges: Literal["keep", "crop", "pad"] = "keep",
        order: Order | None = None,
        cval: float = 0.0,
        axes: str | None = None,
        channel_axis: int | None = None,
        out: NDArray[Any] | None = None,
        device: str | None = None,
    ) -> Any:
        """Moves the frames back, in every channel of the movie that was tracked or of another with such frames.

        ``edges`` keeps the frames' size, crops them to what every frame shows, or pads them to what any shows. The
        other parameters are those of `warp`. For a `File` that is larger than memory, give its ``to_dask()``.
        """
        array = as_array(movie)
        is_alike = (
            axes is None
            and channel_axis is None
            and not knows_axes(array)
            and len(array.shape) == len(self.axes)
        )
        axes = _movie_axes(array, self.axes if is_alike else axes, channel_axis)
        if isinstance(array, LazyImage) and axes != array.axes:
            array = np.asarray(array)
        count, depth, _, height, width = _axes.spread(array.shape, axes, 1)
        if (count, width, height, depth) != (len(self), *self._parts()["size"]):
            raise ValueError(
                f"{len(self)} frames of shape {self.shape} were tracked, but this movie has the axes {axes} "
                f"and the shape {tuple(array.shape)}"
            )
        origin, size = native.drift_bounds(quiet_job(), self._parts(), edges)
        fields = [
            field and field._replace(origin=np.subtract(field.origin, origin).tolist())
            for field in self.fields
        ]
        moves = Moves(with_z(self.matrix) @ translations(np.array([origin])), fields, self.line_offset)
        return resample(array, axes, moves, dict(zip("XYZ", size, strict=True)), (order, cval), out, device)

    def to_csv(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes the table of the command's ``drift --shifts``, with any turns and fields."""
        native.drift_to_csv(quiet_job(), self._parts(), path, overwrite)

    @staticmethod
    def from_csv(
        path: Path, movie: Any, *, axes: str | None = None, channel_axis: int | None = None
    ) -> "Drift":
        """Reads such a table, for this movie. It has no standard errors."""
        array = as_array(movie)
        operand = Operand.of(array, _movie_axes(array, axes, channel_axis))
        return _drift_of(
            native.drift_from_csv(quiet_job(), pathlib.Path(path).read_bytes(), operand.image), operand.axes
        )

    def __repr__(self) -> str:
        deformed = sum(field is not None for field in self.fields)
        return f"<Drift of {len(self)} frames, {self.model}: {self._summary()}{f'; {deformed} deformed' if deformed else ''}>"

    def _parts(self) -> dict[str, Any]:
        return {
            "moves": Moves(with_z(self.matrix), self.fields, self.line_offset),
            "correlations": self.correlation.tolist(),
            "statuses": self.status.tolist(),
            "model": self.model,
            "size": [sides_of(self.shape).get(axis, 1) for axis in "XYZ"],
        }


def _drift_of(track: Mapping[str, Any], axes: str) -> Drift:
    width, height, depth = track["size"]
    return Drift(
        **columns(track["frames"], (depth, height, width) if depth > 1 else (height, width)),
        model=track["model"],
        fields=tuple(parts and Field(*parts) for parts in track["fields"]),
        line_offset=track["line_offset"],
        axes=axes,
    )


def _movie_axes(array: Any, axes: str | None, channel_axis: int | None) -> str:
    """Without time, slices are taken for it."""
    own = axes_of(array, axes, channel_axis, "TZYX")
    own = own if "T" in own else own.replace("Z", "T")
    if "T" not in own or array.shape[own.index("T")] < 2:
        raise ValueError(
            f"a movie has two frames or more, but this has the axes {own} and the shape {tuple(array.shape)}"
        )
    return own


def drift(
    movie: Any,
    *,
    model: Literal["translation", "rigid", "piecewise"] = "translation",
    reference: Any = "mean",
    channel: int | str | None = None,
    method: Method = "robust",
    max_shift: float | None = None,
    mask: Any = None,
    knot_spacing: float | None = None,
    line_offset: float | Literal["auto"] | None = None,
    spacing: Vector | None = None,
    precision: Precision = "f32",
    axes: str | None = None,
    channel_axis: int | None = None,
    device: str | None = None,
    client: Any = None,
) -> Drift:
    """Measures the drift of a 2D or 3D movie of any length. `Drift.correct` undoes it.

    Frames that are not ``"ok"`` come with an `UnreliableWarning`.

    Parameters
    ----------
    movie
        An array with the axes TYX or TZYX unless ``axes`` says otherwise, or a `File`. A file, or an array of Dask,
        Zarr or h5py, is read as it is needed.
    model
        ``"rigid"`` adds a turn to each shift, and ``"piecewise"`` a smooth field, for tissue that deforms.
    reference
        What each frame is registered against: ``"mean"``, ``"first"``, ``"previous"``, or an image like one frame.
    channel
        The one that leads, by its number or its name. The default is the first that has content, or the mean of red, green and blue.
    max_shift
        Looks only at shifts of at most so many pixels from frame to frame, or from the first or the reference.
    knot_spacing
        The distance between the knots of fields, from 16 pixels. By default the movie decides.
    line_offset
        Undoes the offset of odd rows that scanning in both directions leaves: ``"auto"``, or how far right they lie.
    method, mask, spacing, precision, axes, channel_axis, device
        As for `register`.
    client
        A Dask client, whose workers then register runs of frames. A Dask array takes the default client.

    Examples
    --------
    >>> scene = np.random.default_rng(0).random((64, 80)).astype(np.float32)
    >>> movie = np.stack([scene[:, 2 * t : 2 * t + 64] for t in range(5)])
    >>> found = imagekit.drift(movie)
    >>> found.shift.x.round(1)
    array([ 0., -2., -4., -6., -8.])
    >>> found.correct(movie, edges="crop").shape
    (5, 64, 56)
    """
    array = as_array(movie)
    operand = Operand.of(array, _movie_axes(array, axes, channel_axis), is_tracked=True)
    channel = channel_number(channel, array.channel_names if isinstance(array, LazyImage) else ())
    if isinstance(array, LazyImage) and "T" not in array.axes and not array._has_assumed_axes:
        warn(["the file has one time point, so its slices are taken as time"])
    if knot_spacing is not None and model != "piecewise":
        raise ValueError("knot_spacing is that of a field; give model='piecewise' too")
    if isinstance(line_offset, str) and line_offset != "auto":
        raise ValueError(f"line_offset must be 'auto' or a number of pixels, not {line_offset!r}")
    given = None if isinstance(reference, str) else _reference(as_array(reference), operand.axes).image
    settings = {
        "model": model,
        "against": reference if given is None else "mean",
        "method": method,
        "precision": precision,
        "channel": channel,
        "max_shift": number("max_shift", max_shift),
        "knot_spacing": number("knot_spacing", knot_spacing),
        "voxel_size": None if spacing is None else voxel_size(spacing, operand.axes),
        "mask": as_mask("mask", mask),
    }
    with job("tracking", operand.device(device), cluster_for(client, [array], device)) as own:
        settings["line_offset"] = _offset_to_correct(operand, channel, line_offset)
        found = _drift_of(native.track(own, operand.image, given, settings), operand.axes)
    found._warn("frames")
    return found


def _reference(array: Any, of_movie: str) -> Operand:
    if len(array.shape) < 2:
        raise ValueError("reference is 'mean', 'first', 'previous' or an image; for frame n, give movie[n]")
    frame = of_movie.replace("T", "")
    axes = frame if len(array.shape) == len(frame) else _axes.spatial(frame)
    return Operand.whole(array, axes_of(array, None if knows_axes(array) else axes, None))


def _offset_to_correct(movie: Operand, channel: int | None, asked: float | str | None) -> float:
    """An offset that is not given is measured, and told of."""
    if asked is not None and asked != "auto":
        return float(asked)
    found = native.line_offset(quiet_job(), movie.image, channel)
    if asked is not None and found is None:
        warn(["the odd and even rows do not match, so no line offset is corrected; give it in pixels"])
    if asked is None and found is not None and abs(found) >= _VISIBLE_OFFSET:
        warn(
            [
                f"odd rows are offset by {found:.2f} px, as by scanning in both directions; line_offset='auto' corrects that"
            ]
        )
    return found if asked is not None and found is not None else 0.0
