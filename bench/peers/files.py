"""Times ome-zarr-py and tifffile on THREADS threads, converting `in.tif` in the folder that is on standard input.

For each of our outputs there, the peer writes `peer.NAME` with the same codec, level, chunks or strips, and
number of levels. Prints a JSON list of our outputs' names and the peer's seconds.
"""

import functools
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.array
import numcodecs
import numpy as np
import tifffile
import zarr
from ome_zarr.format import FormatV04
from ome_zarr.scale import Methods
from ome_zarr.writer import write_image

MOST_RUNS, BUDGET_SECONDS = 3, 4.0
# Those of imagekit/io/src/encoders/mod.rs, which a TIFF file does not record.
LEVELS = {tifffile.COMPRESSION.ADOBE_DEFLATE: 2, tifffile.COMPRESSION.ZSTD: 1}

Writer = Callable[[Path, Any], object]


def like_our_zarr(ours: Path, pixels: Any) -> Writer:
    datasets = json.loads((ours / ".zattrs").read_text())["multiscales"][0]["datasets"]
    finest = ours / datasets[0]["path"]
    assert np.array_equal(np.squeeze(zarr.open_array(finest, mode="r")[...]), pixels), ours
    array = json.loads((finest / ".zarray").read_text())
    chunks = tuple(array["chunks"][-2:])

    def write(path: Path, image: Any) -> object:
        return write_image(
            dask.array.from_array(image, chunks=chunks, name=False),
            str(path),
            scale_factors=[2**level for level in range(1, len(datasets))],
            method=Methods.LOCAL_MEAN,
            fmt=FormatV04(),
            axes="yx",
            storage_options={"chunks": chunks, "compressor": numcodecs.get_codec(array["compressor"])},
        )

    return write


def like_our_tiff(ours: Path, pixels: Any, threads: int) -> Writer:
    with tifffile.TiffFile(ours) as file:
        page = file.pages.first
        assert np.array_equal(page.asarray(maxworkers=threads), pixels), ours
    level = LEVELS.get(tifffile.COMPRESSION(page.compression))
    return functools.partial(
        tifffile.imwrite,
        compression=page.compression,
        compressionargs={"level": level} if level else None,
        predictor=page.predictor > 1,
        rowsperstrip=page.rowsperstrip,
        maxworkers=threads,
    )


def median(write: Writer, source: Path, output: Path) -> float:
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < BUDGET_SECONDS:
        if output.is_dir():
            shutil.rmtree(output)
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        write(output, tifffile.memmap(source, mode="r"))
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    threads, folder = int(sys.argv[1]), Path(sys.stdin.read())
    dask.config.set(scheduler="threads", num_workers=threads)
    source, times = folder / "in.tif", []
    pixels = tifffile.memmap(source, mode="r")
    for ours in sorted(folder.glob("*.ome.*")):
        write = like_our_zarr(ours, pixels) if ours.is_dir() else like_our_tiff(ours, pixels, threads)
        # They import more on first use.
        write(folder / f"warm.{ours.name}", pixels[:1024, :1024])
        times.append((ours.name, median(write, source, folder / f"peer.{ours.name}")))
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
