"""Reading and writing image files."""

import functools
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._arguments import index
from ._cluster import cluster_for
from ._jobs import job, quiet_job
from ._lazy import LazyImage
from ._operands import Operand, as_array, axes_of, knows_axes
from ._regions import Regions
from ._vectors import Vector, along_xyz
from ._warnings import warn

Path: TypeAlias = str | os.PathLike[str]
Compression: TypeAlias = Literal["none", "deflate", "lzw", "zstd"]


@dataclass(frozen=True)
class _ByName:
    """A file as another process opens it, with all five axes."""

    path: str
    reading: tuple[tuple[str, Any], ...]
    # A file that is opened again may have changed.
    opening: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __getitem__(self, key: tuple[slice, ...]) -> NDArray[Any]:
        image, dtype = _opened(self)
        pixels = np.empty([along.stop - along.start for along in key], dtype)
        image.read(quiet_job(), [(along.start, along.stop) for along in key], pixels)
        return pixels


@functools.lru_cache(maxsize=16)
def _opened(file: _ByName) -> tuple[native.Image, str]:
    image = native.open_file(quiet_job(), file.path, dict(file.reading), None)[0]
    return image, image.describe(quiet_job())["dtype"]


class File(LazyImage):
    """An open image, which slices like an array. See `open`.

    Any number of threads may read it. It pickles as its name and options, and the files stay open until it is dropped.

    Attributes
    ----------
    axes
        A letter for each axis: some of ``TZCYX`` in that order, or with ``S`` last for the samples of a colour.
        Axes of length 1 are left out, but for Y and X.
    shape, dtype
        As an array's.
    spacing
        For each of T, Z, Y and X that is calibrated, its step in seconds or µm.
    channel_names
        One for each channel, or none.
    name
        The image's own name, such as its well.
    path
        Its absolute name.
    series_count
        How many images the file holds, such as stage positions.
    """

    def __init__(self, path: Path, reading: Mapping[str, Any], warns: bool = True) -> None:
        self.path: str = os.path.join(os.getcwd(), os.fsdecode(path))
        self._reading = dict(reading)
        regions = Regions(_ByName(self.path, tuple(reading.items())), _axes.ORDER, None)
        image, count, warnings = native.open_file(quiet_job(), self.path, self._reading, regions)
        self.series_count: int = count
        super().__init__(image)
        warn(warnings if warns else [])

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.path, self._reading, False)

    def __repr__(self) -> str:
        return f"<File {self.path!r}: {self._described()}>"


def open(
    path: Path,
    *,
    series: int | None = None,
    planes: str | None = None,
    ignore_description: bool = False,
    ignore_palette: bool = False,
) -> File:
    """Opens an image of any size, and reads no pixels yet.

    Parameters
    ----------
    path
        A TIFF, LSM, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, a folder of numbered planes, a
        pattern such as ``"z{z}_{ch}.tif"``, or a table of files.
    series
        Which image to read, from 0, where the file holds several.
    planes
        How its planes divide among t, z and c, the slowest first, as in ``"c=3,z"``. One length may be left out.
    ignore_description
        Takes a TIFF's pages as a stack, whatever its description says.
    ignore_palette
        Gives the numbers of a palette's colours, as of a label image, and not the colours.

    Examples
    --------
    >>> imagekit.imwrite("movie.tif", np.ones((50, 2, 64, 64), np.uint16), axes="TCYX")
    >>> movie = imagekit.open("movie.tif")
    >>> movie.axes, movie[::10, 1].shape
    ('TCYX', (5, 64, 64))
    """
    reading = {
        "series": index("series", series),
        "planes": planes,
        "ignore_description": ignore_description,
        "ignore_palette": ignore_palette,
    }
    return File(path, reading)


def imread(
    path: Path,
    *,
    series: int | None = None,
    planes: str | None = None,
    ignore_description: bool = False,
    ignore_palette: bool = False,
) -> NDArray[Any]:
    """Reads all of an image, with the axes and the options of `open`.

    >>> imagekit.imwrite("plane.png", np.eye(3, dtype=np.uint8))
    >>> imagekit.imread("plane.png").diagonal()
    array([1, 1, 1], dtype=uint8)
    """
    return np.asarray(
        open(
            path,
            series=series,
            planes=planes,
            ignore_description=ignore_description,
            ignore_palette=ignore_palette,
        )
    )


def imwrite(
    path: Path,
    image: Any,
    *,
    axes: str | None = None,
    channel_axis: int | None = None,
    spacing: Vector | float | None = None,
    channel_names: Sequence[str] | None = None,
    like: LazyImage | None = None,
    compression: Compression | None = None,
    zarr_version: Literal["0.4", "0.5"] = "0.4",
    bigtiff: bool = False,
    single_ifd: bool = False,
    overwrite: bool = False,
    client: Any = None,
) -> None:
    """Writes an image of any size. The file appears whole or not at all.

    Parameters
    ----------
    path
        Its ending chooses the format: ``.tif`` for ImageJ, ``.ome.tif``, ``.ome.zarr`` or ``.png``.
    image
        An array, a `File` or a `Mosaic`. The last two keep their metadata.
    axes, channel_axis
        Letters from ``TZCYXS`` for the array's axes, or the number of that of its channels. Without, it is a plane
        or a stack.
    spacing
        The size of a voxel in µm, for each of the array's axes in space; or a mapping such as
        ``{"T": 0.5, "Y": 0.2, "X": 0.2}``, with T in seconds.
    channel_names
        One for each channel.
    like
        The `File` or `Mosaic` that the image was made from. It gets all of that one's metadata if it has the same
        shape, and else its calibration and channels.
    compression
        By default TIFF has none, and OME-Zarr LZ4. None loses anything.
    zarr_version
        More programs read 0.4. 0.5 is sharded, and so has far fewer files.
    bigtiff, single_ifd
        Writes BigTIFF even below 4 GiB; or a stack as ImageJ does above that, so that it opens there.
    overwrite
        Whether a file that exists may be replaced.
    client
        A Dask client, whose workers then write an OME-Zarr. A Dask array takes the default client.

    Raises
    ------
    FileExistsError
        If the file exists, and ``overwrite`` is not given.

    Examples
    --------
    >>> stack = np.ones((30, 64, 64), np.uint16)
    >>> imagekit.imwrite("stack.ome.zarr", stack, axes="ZYX", spacing=(2.0, 0.5, 0.5))
    >>> imagekit.open("stack.ome.zarr").spacing
    {'Z': 2.0, 'Y': 0.5, 'X': 0.5}
    """
    array = as_array(image)
    if like is not None and not isinstance(like, LazyImage):
        raise TypeError(f"like must be a File or a Mosaic, not {type(like).__name__}; see imagekit.open")
    is_stated = axes is not None or knows_axes(array)
    if like is not None and not is_stated and channel_axis is None and len(array.shape) == like.ndim:
        axes, is_stated = like.axes, True
    own = axes_of(array, axes, channel_axis)
    own = own if is_stated or like is None else _axes.check_guess(own, [like.axes])
    if channel_names is not None and "S" in own and is_stated:
        raise ValueError("the samples of a colour have no names; for channels, call that axis C")
    operand = Operand.of(array, own if channel_names is None else _axes.as_channels(own))
    if channel_names is not None and (
        isinstance(channel_names, str) or len(channel_names) != operand.shape[2]
    ):
        raise ValueError(f"channel_names must be a list of {operand.shape[2]} names, not {channel_names!r}")
    writing = {
        "overwrite": overwrite,
        "compression": compression,
        "zarr_version": str(zarr_version),
        "bigtiff": bigtiff,
        "single_ifd": single_ifd,
        "spacing": _steps(spacing, operand.axes),
        "channel_names": channel_names,
        "has_assumed_axes": not is_stated and spacing is None,
    }
    arrays = getattr(array, "_tiles", [array])
    with job("writing", None, cluster_for(client, arrays, None)) as writer:
        warnings = native.write(writer, path, operand.image, None if like is None else like._image, writing)
    warn(warnings)


def _steps(spacing: Vector | float | None, axes: str) -> list[float | None]:
    """Along T, Z, Y and X."""
    if spacing is None:
        return [None] * 4
    if not isinstance(spacing, Mapping):
        x, y, z = along_xyz("spacing", spacing, _axes.spatial(axes))
        return [None, z if "Z" in axes else None, y, x]
    steps = {str(axis).upper(): float(step) for axis, step in spacing.items()}
    if not steps.keys() <= set("TZYX"):
        raise ValueError(
            f"spacing has steps for T, Z, Y and X, not for {', '.join(sorted(steps.keys() - set('TZYX')))}"
        )
    return [steps.get(axis) for axis in "TZYX"]
