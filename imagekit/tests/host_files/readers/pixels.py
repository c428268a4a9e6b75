"""Prints the CRC-32 of the pixels that tifffile finds in each file named, in the order t, z, c, y, x."""

import sys
import zlib

import numpy as np
import tifffile

if __name__ == "__main__":
    for path in sys.argv[1:]:
        with tifffile.TiffFile(path) as file:
            assert file.pages.first.compression != tifffile.COMPRESSION.NONE
            pixels, axes = file.series[0].asarray(), file.series[0].axes
        order = [axes.index(axis) for axis in "TZCSYX" if axis in axes]
        print([zlib.crc32(np.ascontiguousarray(pixels.transpose(order)))])
