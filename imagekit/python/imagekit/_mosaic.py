"""What stitching gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from ._jobs import quiet_job
from ._lazy import LazyImage
from ._scan import Scan
from ._vectors import Floats, in_xyz_order, translations, with_z


@dataclass(frozen=True, eq=False)
class Links:
    """Every pair of neighbours. What a link does not have is NaN.

    Attributes
    ----------
    tiles
        Rows of the two tiles' numbers.
    verdict
        ``"trusted"``, ``"chosen"`` among several offsets, ``"rejected"`` by the other links, or ``"failed"``.
    offset
        Where the overlap puts the second tile if the first is at the origin, as rows of ``(y, x)`` or ``(z, y, x)``.
    correlation, residual
        How alike the overlaps are there, and how far the fitted positions are from that, in pixels.
    """

    tiles: NDArray[np.intp]
    verdict: NDArray[np.str_]
    offset: Floats
    correlation: Floats
    residual: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """Where the tiles of a scan lie, and how far that can be trusted.

    Attributes
    ----------
    positions
        Of each tile's first pixel, as rows of ``(y, x)`` or ``(z, y, x)``.
    basis
        What each rests on: ``"links"``; or with a doubt ``"ambiguous"``, ``"group"`` or ``"stage"``.
    channel
        The one that was registered.
    rms_residual
        How well the links agree, in pixels. It is None if they close no loop.
    """

    positions: Floats
    basis: NDArray[np.str_]
    links: Links
    channel: int
    rms_residual: float | None
    summary: str

    def __repr__(self) -> str:
        return f"<Placement of {self.summary}>"


@dataclass(frozen=True, eq=False, repr=False)
class Round:
    """How a later round of imaging lies on the first.

    Attributes
    ----------
    matrix
        For each tile, what takes its pixel ``(x, y, 1)`` or ``(x, y, z, 1)`` to a place among the first round's positions.
    footing
        For each tile ``"matched"``; or with a doubt ``"imprecise"``, ``"neighbours"``, ``"outside"`` or ``"stage"``.
    channel
        Which of its own was registered.
    """

    matrix: Floats
    footing: NDArray[np.str_]
    channel: int
    summary: str

    def __repr__(self) -> str:
        return f"<Round of {self.summary}>"


Shading = NDArray[np.float32] | None


class Mosaic(LazyImage):
    """The image that tiles make together. It holds no pixels: each part is fused when it is sliced or written.

    Write it with `imagekit.imwrite`. Tiles that are arrays are not copied, so a change to one shows in it. It pickles
    with those, and else with the tiles' names.

    Attributes
    ----------
    axes, shape, dtype, spacing, channel_names, name
        As a `File`'s.
    scan
        The tiles, or those of the first round.
    placement
        Where they lie. The mosaic's first pixel is at the least of these positions, unless later rounds reach further.
    rounds
        How each later round lies.
    """

    def __init__(
        self,
        scans: Sequence[Scan],
        placement: Placement,
        rounds: Sequence[Round],
        shading: Sequence[tuple[Shading, Shading]],
        fusion: Mapping[str, Any],
    ) -> None:
        self._recipe = (scans, placement, rounds, shading, fusion)
        self._tiles = [tile for scan in scans for tile in scan._tiles]
        self.scan: Scan = scans[0]
        self.placement: Placement = placement
        self.rounds: tuple[Round, ...] = tuple(rounds)
        matrices = [
            translations(in_xyz_order(placement.positions)),
            *(with_z(each.matrix) for each in rounds),
        ]
        laid = [
            (scan._native, own, *fields) for scan, own, fields in zip(scans, matrices, shading, strict=True)
        ]
        super().__init__(native.fuse(quiet_job(), laid, fusion))

    @property
    def positions(self) -> Floats:
        """Those of the `placement`."""
        return self.placement.positions

    def __reduce__(self) -> tuple[Any, ...]:
        return Mosaic, self._recipe

    def __repr__(self) -> str:
        return f"<Mosaic {self._described()}: {self.placement.summary}>"
