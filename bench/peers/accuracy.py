"""Registers pairs of float32 images from standard input; the arguments are each pair's HEIGHT and WIDTH.

Prints a JSON list of names and values: for each pair, x and y by scikit-image and then by OpenCV, with imagekit's sign.
Neither takes NaN, so the mean stands in for it.
"""

import json
import sys

import cv2
import numpy as np
from skimage.registration import phase_cross_correlation


def main() -> None:
    sides = [int(side) for side in sys.argv[1:]]
    found: list[tuple[str, float]] = []
    for height, width in zip(sides[::2], sides[1::2], strict=True):
        pair = np.frombuffer(sys.stdin.buffer.read(8 * height * width), np.float32).reshape(2, height, width)
        reference, moving = (np.nan_to_num(image - np.nanmean(image)) for image in pair)
        up, left = phase_cross_correlation(reference, moving, upsample_factor=100, disambiguate=True)[0]
        x, y = cv2.phaseCorrelate(reference, moving, cv2.createHanningWindow((width, height), cv2.CV_32F))[0]
        found += [("scikit-image", -float(left)), ("scikit-image", -float(up)), ("OpenCV", x), ("OpenCV", y)]
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
