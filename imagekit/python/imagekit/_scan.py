"""Tiles, and roughly where they lie."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from _imagekit import native

from ._arguments import index, number
from ._files import Path
from ._jobs import job, quiet_job
from ._operands import Operand, as_array, axes_of
from ._vectors import Floats, along_xyz, in_array_order, in_xyz_order
from ._warnings import warn


class LayoutOptions(TypedDict, total=False):
    """What `Scan.open` takes."""

    pattern: str | None
    overlap: float | tuple[float, float] | None
    grid: tuple[int, int] | None
    numbering: Literal["rows", "columns", "snake-rows", "snake-columns"] | None
    origin: Literal["top-left", "top-right", "bottom-left", "bottom-right"] | None
    first_index: int | None
    scene: str | None
    one_mosaic: bool
    pixel_size: float | None
    keep_axes: bool
    swap_xy: bool
    flip: str
    series: int | None
    planes: str | None
    ignore_description: bool
    ignore_palette: bool


class Scan:
    """Tiles with their rough positions, to `stitch`. Make one with `Scan.open` or `Scan.from_arrays`.

    Attributes
    ----------
    names
        Of each tile: its file, or its number.
    positions
        Where each one's first pixel is thought to lie, as rows of ``(y, x)`` or ``(z, y, x)``.
    """

    def __init__(self, recipe: Mapping[str, Any], warns: bool = True) -> None:
        self._recipe = recipe
        self._tiles: Sequence[Any] = recipe.get("tiles", [])
        self._device: str | None = None
        if self._tiles:
            operands = [
                Operand.of(tile, axes) for tile, axes in zip(self._tiles, recipe["axes"], strict=True)
            ]
            kinds = [(tile.dtype, tile.shape[2], tile.shape[0]) for tile in operands]
            for n in (n for n, kind in enumerate(kinds) if kind != kinds[0]):
                raise ValueError(
                    f"tile {n} has the type, channels and time points {kinds[n]}, but the first has {kinds[0]}"
                )
            placed = [
                (tile.image, at) for tile, at in zip(operands, recipe["positions"].tolist(), strict=True)
            ]
            self._native, self._device = native.Scan.of_images(quiet_job(), placed), operands[0].device(None)
        else:
            with job("opening tiles") as own:
                self._native = native.Scan.open(own, recipe["whereabouts"], recipe["reading"])
        about, positions = self._native.describe(), self._native.positions()
        self._is_3d: bool = about["shape"][1] > 1 or bool(np.ptp(positions[:, 2]))
        self._channels: int = about["shape"][2]
        self._channel_names: list[str] = about["channel_names"]
        self._dtype: str = about["dtype"]
        self.names: tuple[str, ...] = tuple(self._native.names())
        self.positions: Floats = in_array_order(positions, self._is_3d)
        warn(self._native.warnings() if warns else [])

    @staticmethod
    def open(layout: Path | Sequence[Path], **options: Unpack[LayoutOptions]) -> "Scan":
        """Opens tiles that are files. Only their headers are read.

        Parameters
        ----------
        layout
            A microscope's file, or files or a folder of them, with stage positions; Fiji's ``TileConfiguration.txt``,
            MIST's positions or a CSV table; or a folder with a ``pattern``.
        pattern, overlap
            The tiles' names, as in ``"img_r{rr}_c{cc}.tif"`` or ``"tile_{ppp}.tif"``, and their overlap in percent:
            one number, or ``(y, x)``.
        grid, numbering, origin, first_index
            ``(rows, columns)``, how a running number goes through them, where it starts, and with what.
        scene, one_mosaic
            Chooses one of the `scenes` or wells, or joins them.
        pixel_size
            In µm, in place of the tiles' calibration.
        keep_axes, swap_xy, flip
            By default the overlaps show how the stage's axes lie. These state it. ``flip`` is some of ``"xyz"``.
        series, planes, ignore_description, ignore_palette
            For each tile, as in `imagekit.open`.
        """
        return Scan(_recipe(layout, **options))

    @staticmethod
    def scenes(layout: Path | Sequence[Path], **options: Unpack[LayoutOptions]) -> list[str]:
        """The names of a layout's scenes or wells, each of which is a scan of its own."""
        return native.scenes(quiet_job(), _recipe(layout, **options)["whereabouts"])

    @staticmethod
    def from_arrays(
        tiles: Any, positions: ArrayLike, *, axes: str | None = None, channel_axis: int | None = None
    ) -> "Scan":
        """Takes a sequence of arrays or `File`s, or one array whose first axis counts the tiles.

        ``positions`` has a row of ``(y, x)`` or ``(z, y, x)`` for each, in pixels. ``axes`` and ``channel_axis`` are
        those of one tile. The arrays are not copied. Those on a GPU must not be written while the scan lives, since
        only this call waits for their stream.
        """
        arrays, rows = [as_array(tile) for tile in tiles], np.asarray(positions, dtype=float)
        if not arrays or rows.shape not in ((len(arrays), 2), (len(arrays), 3)):
            raise ValueError(
                f"{len(arrays)} tiles need a row of (y, x) or (z, y, x) each, not positions of shape {rows.shape}"
            )
        each = [axes_of(array, axes, channel_axis) for array in arrays]
        return Scan({"tiles": arrays, "axes": each, "positions": in_xyz_order(rows)})

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scan, (self._recipe, False)

    def __repr__(self) -> str:
        return f"<Scan of {len(self)} tiles, {self._channels} channels of {self._dtype}>"


def _recipe(
    layout: Path | Sequence[Path],
    *,
    pattern: str | None = None,
    overlap: float | tuple[float, float] | None = None,
    grid: tuple[int, int] | None = None,
    numbering: str | None = None,
    origin: str | None = None,
    first_index: int | None = None,
    scene: str | None = None,
    one_mosaic: bool = False,
    pixel_size: float | None = None,
    keep_axes: bool = False,
    swap_xy: bool = False,
    flip: str = "",
    series: int | None = None,
    planes: str | None = None,
    ignore_description: bool = False,
    ignore_palette: bool = False,
) -> dict[str, Any]:
    paths = [layout] if isinstance(layout, str | os.PathLike) else layout
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError("a layout is a file or a list of files; tiles that are arrays need positions too")
    if (pattern is None) != (overlap is None) or (
        pattern is None and (grid or numbering or origin or first_index)
    ):
        raise ValueError("a grid needs both pattern= and overlap=")
    percent = along_xyz("overlap", 0 if overlap is None else overlap, "YX")[:2]
    if any(0 < share < 1 for share in percent):
        raise ValueError(f"overlap is in percent, as in 10 for a tenth; not {overlap!r}")
    if not set(flip.lower()) <= set("xyz"):
        raise ValueError(f"flip must be some of 'xyz', not {flip!r}")
    whereabouts = {
        "paths": [os.path.join(os.getcwd(), path) for path in paths],
        "pattern": pattern,
        "overlap": percent,
        "grid": None if grid is None else grid[::-1],
        "numbering": numbering,
        "origin": origin,
        "first_index": index("first_index", first_index),
        "scene": scene,
        "pixel_size": number("pixel_size", pixel_size),
        "one_mosaic": one_mosaic,
        "keep_axes": keep_axes,
        "swap_xy": swap_xy,
        "flips": [axis in flip.lower() for axis in "xyz"],
    }
    reading = {
        "series": index("series", series),
        "planes": planes,
        "ignore_description": ignore_description,
        "ignore_palette": ignore_palette,
    }
    return {"whereabouts": whereabouts, "reading": reading}
