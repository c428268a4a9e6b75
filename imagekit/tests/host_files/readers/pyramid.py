"""Reads every level of a pyramid with tifffile, and checks it against the level below.

Prints JSON: the shape as t, z, c, y, x; the number of levels; the pixel size; the CRC-32 of the pixels;
and that of each level.
"""

import json
import sys
import zlib
from typing import Any

import numpy as np
import tifffile

BAND_ROWS = 256


def five_axes(level: tifffile.TiffPageSeries) -> Any:
    missing = [axis for axis in "TZCSYX" if axis not in level.axes]
    pixels = level.asarray().reshape([1] * len(missing) + list(level.shape))
    pixels = pixels.transpose([(missing + list(level.axes)).index(axis) for axis in "TZCSYX"])
    t, z, c, s, y, x = pixels.shape
    return np.ascontiguousarray(pixels.reshape(t, z, c * s, y, x))


def halved(pixels: Any) -> Any:
    """The means of the numbers in each 2 x 2 pixels. Integers round half up."""
    padding = [(0, 0)] * 3 + [(0, side % 2) for side in pixels.shape[3:]]
    padded = np.pad(pixels.astype(np.float32), padding, constant_values=np.nan)
    corners = np.stack([padded[..., y::2, x::2] for y in (0, 1) for x in (0, 1)])
    with np.errstate(invalid="ignore"):
        means = np.nansum(corners, axis=0) / np.sum(~np.isnan(corners), axis=0)
    return (means if pixels.dtype.kind == "f" else np.floor(means + 0.5)).astype(pixels.dtype)


def report(file: tifffile.TiffFile) -> dict[str, object]:
    assert file.is_bigtiff and file.ome_metadata and len(file.series) == 1
    ome = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    steps, levels = [ome.get(f"PhysicalSize{axis}") for axis in "XY"], file.series[0].levels
    below = five_axes(levels[0])
    crcs = [zlib.crc32(below)]
    found = {"shape": below.shape, "levels": len(levels), "steps": steps, "crc": crcs[0], "crcs": crcs}
    for number, level in enumerate(levels):
        assert level.keyframe.is_tiled and level.keyframe.is_reduced == (number > 0)
        if all(steps):
            sizes = [1e4 / per_centimetre for per_centimetre in level.keyframe.resolution]
            assert np.allclose(sizes, np.multiply(steps, 2**number)), sizes
        if number > 0:
            pixels = five_axes(level)
            assert pixels.shape[3] == (below.shape[3] + 1) // 2
            for top in range(0, pixels.shape[3], BAND_ROWS):
                wanted = halved(below[..., 2 * top : 2 * (top + BAND_ROWS), :])
                band = pixels[..., top : top + BAND_ROWS, :]
                assert band.shape == wanted.shape, (number, band.shape)
                assert np.allclose(band, wanted, rtol=1e-6, equal_nan=True), (number, top)
            below = pixels
            crcs.append(zlib.crc32(below))
    return found


if __name__ == "__main__":
    with tifffile.TiffFile(sys.argv[1]) as tiff:
        print(json.dumps(report(tiff)))
