"""Placing tiles, and laying out their mosaic."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from _imagekit import native

from . import _axes
from ._arguments import channel_number, index, number
from ._cluster import cluster_for
from ._jobs import job
from ._lazy import LazyImage
from ._libraries import to_numpy
from ._mosaic import Links, Mosaic, Placement, Round, Shading
from ._operands import as_array, as_mask
from ._resample import Order, check_fill
from ._scan import LayoutOptions, Scan
from ._vectors import in_array_order, in_xyz_order, of_rank
from ._warnings import UnreliableWarning, warn


def stitch(
    tiles: Any,
    positions: ArrayLike | None = None,
    *,
    cycles: Sequence[Any] = (),
    channel: int | str | Sequence[int | str | None] | None = None,
    time: int = 0,
    max_shift: float | None = None,
    mask: Any = None,
    register: bool = True,
    blend: Literal["feathered", "average", "maximum", "overlay"] = "feathered",
    order: Order | None = None,
    flat: Any = None,
    dark: Any = None,
    cval: float | None = None,
    crop_to_first: bool = False,
    axes: str | None = None,
    channel_axis: int | None = None,
    device: str | None = None,
    client: Any = None,
    **layout: Unpack[LayoutOptions],
) -> Mosaic:
    """Finds where overlapping tiles lie, in 2D or 3D and to a fraction of a pixel, and gives their `Mosaic`.

    Tiles that are placed by a guess come with an `UnreliableWarning`.

    Parameters
    ----------
    tiles
        A `Scan`; a layout, with the options of `Scan.open`; or arrays, with the ``positions``, ``axes`` and
        ``channel_axis`` of `Scan.from_arrays`.
    cycles
        Later rounds of imaging of the same slide: scans, or layouts with the same options. Each is aligned tile by
        tile, with its turn and scale, and its channels follow the first's.
    channel, time
        What is registered. The default is the first channel that has content. With ``cycles``, ``channel`` is the
        first round's, or a list with one for each round.
    max_shift
        The most that neighbours may be off from the layout, in pixels along each axis.
    mask
        True where the pixels of every tile are valid.
    register
        False leaves the tiles where the layout has them.
    blend
        How overlaps are combined.
    order
        0 puts tiles at whole pixels and keeps the measured values; 1 and 3 resample them. The default is 0, or 3
        with ``cycles``.
    flat, dark
        Correct shading by an image of an even field, and subtract one that was taken with no light: YX, or CYX. A
        ``flat`` of ``"estimate"`` is estimated from the tiles, as far as their overlaps bear it out.
    cval
        The value where there is no tile.
    crop_to_first
        Cuts the mosaic to what the first round covers.
    device
        As for the `filters`. Tiles are fused on the CPU.
    client
        A Dask client, whose workers then register groups of links. Dask arrays take the default client.

    Examples
    --------
    >>> scene = np.random.default_rng(0).integers(0, 256, (64, 100), np.uint8)
    >>> mosaic = imagekit.stitch([scene[:, :64], scene[:, 36:]], [(0, 0), (2, 33)])
    >>> np.abs(mosaic.positions[1].round(1))
    array([ 0., 36.])
    >>> np.array_equal(mosaic, scene)
    True
    """
    if positions is not None and (isinstance(tiles, Scan) or layout):
        raise TypeError(f"positions go with arrays, and not with {next(iter(layout), 'a Scan')}")
    if positions is None and (axes is not None or channel_axis is not None):
        raise TypeError("axes and channel_axis go with arrays and their positions; files take planes=")
    if isinstance(cycles, str) or (cycles and not register):
        raise ValueError("cycles is a list of later rounds, and they must be registered")
    first = (
        tiles
        if positions is None
        else Scan.from_arrays(tiles, positions, axes=axes, channel_axis=channel_axis)
    )
    scans = [each if isinstance(each, Scan) else Scan.open(each, **layout) for each in (first, *cycles)]
    asked = list(channel) if isinstance(channel, Sequence) and not isinstance(channel, str) else [channel]
    if len(asked) not in (1, len(scans)):
        raise ValueError(f"channel is one number or name, or one for each of the {len(scans)} rounds")
    channels = [channel_number(each, scan._channel_names) for each, scan in zip(asked, scans, strict=False)]
    if cval is not None:
        check_fill(cval, scans[0]._dtype)
    valid, is_estimated = as_mask("mask", mask), isinstance(flat, str) and flat == "estimate"
    fusion = {
        "blend": blend,
        "order": None if order is None else str(order),
        "cval": cval,
        "mask": valid,
        "crop_to_first": crop_to_first,
    }
    shading = list(
        zip(_each("flat", None if is_estimated else flat, scans), _each("dark", dark, scans), strict=True)
    )
    # What would fail after the long work fails here.
    placement = _of_layout(scans[0])
    mosaic = Mosaic(scans[:1], placement, [], shading[:1], fusion)
    if not register and not is_estimated:
        return mosaic

    arrays = [tile for scan in scans for tile in scan._tiles]
    later: list[dict[str, Any]] = []
    with job("registering", device or scans[0]._device, cluster_for(client, arrays, device)) as own:
        if register:
            settings = {
                "channels": channels,
                "time": index("time", time),
                "max_shift": number("max_shift", max_shift),
                "mask": valid,
            }
            placed, later = native.place(
                own, scans[0]._native, [scan._native for scan in scans[1:]], settings
            )
            placement = _placement(placed, scans[0]._is_3d)
            warn(placed["warnings"], UnreliableWarning)
        for n, aligned in enumerate(later, 1):
            warn((f"round {n}: {line}" for line in aligned["warnings"]), UnreliableWarning)
        for n, rows in enumerate([in_xyz_order(placement.positions), *(each["positions"] for each in later)]):
            if is_estimated:
                estimate, warnings = native.estimate_flat(
                    own, scans[n]._native, rows.tolist(), shading[n][1], valid
                )
                shading[n] = (estimate, shading[n][1])
                warn(warnings)
    rounds = [
        Round(
            of_rank(each["matrices"], scans[0]._is_3d),
            np.array(each["footings"]),
            each["channel"],
            each["summary"],
        )
        for each in later
    ]
    return Mosaic(scans, placement, rounds, shading, fusion)


def _each(name: str, image: Any, scans: Sequence[Scan]) -> list[Shading]:
    """A flat or dark image as CYX for each round. It has one channel, those of a round, or those of all."""
    if image is None:
        return [None] * len(scans)
    array = as_array(image)
    values = np.array(to_numpy(array), np.float32, ndmin=3)
    if isinstance(array, LazyImage) and not set(array.axes) & set("TZ"):
        values = _axes.with_all_axes(np.asarray(array, np.float32), array.axes)[0, 0]
    elif isinstance(array, LazyImage) or values.ndim != 3:
        raise ValueError(f"{name} has the axes YX or CYX, and not the shape {tuple(array.shape)}")
    ends = np.cumsum([scan._channels for scan in scans])
    return list(np.split(values, ends[:-1])) if len(values) == ends[-1] else [values] * len(scans)


def _of_layout(scan: Scan) -> Placement:
    links = Links(
        np.empty((0, 2), np.intp), np.empty(0, np.str_), scan.positions[:0], np.empty(0), np.empty(0)
    )
    return Placement(
        scan.positions, np.full(len(scan), "stage"), links, 0, None, f"{len(scan)} tiles, as laid out"
    )


def _placement(placed: Mapping[str, Any], is_3d: bool) -> Placement:
    links = Links(
        placed["tiles"].astype(np.intp).reshape(-1, 2),
        np.array(placed["verdicts"], np.str_),
        in_array_order(placed["offsets"], is_3d),
        placed["correlations"],
        placed["residuals"],
    )
    positions, basis = in_array_order(placed["positions"], is_3d), np.array(placed["bases"])
    return Placement(positions, basis, links, placed["channel"], placed["rms_residual"], placed["summary"])
