"""Times ASHLAR and multiview-stitcher on a scan of COLUMNS x ROWS tiles, whose folder is on standard input.

Each is timed once, from reading the tiles to having their positions; starting Python and importing is not
counted. Prints a JSON list of names and seconds, and writes the positions of the Nth peer to `peerN.txt`.
"""

import contextlib
import functools
import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import numpy as np
import tifffile
from ashlar import filepattern, reg
from multiview_stitcher import msi_utils, param_utils, registration, spatial_image_utils

PATTERN, OVERLAP = "tile_r{row:03}_c{col:03}.tif", 0.1


def with_ashlar(folder: Path, filter_sigma: float) -> Any:
    """Its command's defaults, without the thumbnail, which serves only to align later cycles."""
    reader = filepattern.FilePatternReader(folder, PATTERN, OVERLAP)
    aligner = reg.EdgeAligner(reader, filter_sigma=filter_sigma, do_make_thumbnail=False)
    aligner.run()
    return aligner.positions


def with_multiview_stitcher(folder: Path, cells: list[tuple[int, int]]) -> Any:
    """Its defaults, on a thread for each core. Left alone it starts processes, whose imports would count."""
    views, corners = [], []
    for row, column in cells:
        tile = tifffile.imread(folder / PATTERN.format(row=row, col=column))
        y, x = np.round(np.multiply(tile.shape, 1 - OVERLAP)) * (row, column)
        image = spatial_image_utils.get_sim_from_array(
            tile, dims=["y", "x"], scale={"y": 1, "x": 1}, translation={"y": y, "x": x}, transform_key="stage"
        )
        views.append(msi_utils.get_msim_from_sim(image, scale_factors=[]))
        corners.append((y, x))
    with dask.config.set(scheduler="threads"):
        moves = registration.register(views, reg_channel_index=0, transform_key="stage")
    return np.add(corners, [param_utils.translation_from_affine(move.data[0]) for move in moves])


def main() -> None:
    # ASHLAR would print one for each tile that it reads.
    warnings.filterwarnings("ignore", category=FutureWarning)
    columns, rows = map(int, sys.argv[1:])
    folder, cells = Path(sys.stdin.read()), [divmod(tile, columns) for tile in range(columns * rows)]
    peers: dict[str, Callable[[], Any]] = {
        "ASHLAR": functools.partial(with_ashlar, folder, 0),
        "ASHLAR, `--filter-sigma 1`": functools.partial(with_ashlar, folder, 1),
        "multiview-stitcher": functools.partial(with_multiview_stitcher, folder, cells),
    }
    # It imports more on first use.
    with_multiview_stitcher(folder, cells[:2])
    times = []
    for number, (name, place) in enumerate(peers.items()):
        start = time.perf_counter()
        with contextlib.redirect_stdout(sys.stderr):
            positions = place()
        times.append((name, time.perf_counter() - start))
        lines = ["dim = 2"]
        for (row, column), (y, x) in zip(cells, positions, strict=True):
            lines.append(f"{PATTERN.format(row=row, col=column)}; ; ({x}, {y})")
        (folder / f"peer{number}.txt").write_text("\n".join(lines))
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
