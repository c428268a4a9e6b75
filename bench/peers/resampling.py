"""Times CuPy's affine resampling of a stack of DEPTH x HEIGHT x WIDTH on the device, and measures its error.

Standard input has a 3x4 matrix for (x, y, z, 1) and the true values in the middle of the middle slice, as float64,
and then the stack as uint16. Prints a JSON list of names and figures, two to a name: milliseconds and RMS error.
"""

import functools
import json
import sys

import cupy
import numpy as np
from cupyx.scipy import ndimage
from timing import median

BUDGET_SECONDS = 0.5
# The spline's order, and whether its coefficients are first solved for, as they are by default.
CASES = {
    "CuPy, linear": (1, True),
    "CuPy, cubic": (3, True),
    "CuPy, cubic, without its prefilter": (3, False),
}


def main() -> None:
    depth, height, width = map(int, sys.argv[1:])
    read = sys.stdin.buffer.read
    matrix = cupy.asarray(np.frombuffer(read(12 * 8)).reshape(3, 4)[::-1, [2, 1, 0, 3]])
    truth = np.frombuffer(read(height * width * 2)).reshape(height // 2, width // 2)
    stack = cupy.asarray(np.frombuffer(read(), np.uint16).reshape(depth, height, width))
    out = cupy.empty_like(stack)
    figures = []
    for name, (order, prefilter) in CASES.items():
        work = functools.partial(
            ndimage.affine_transform, stack, matrix, output=out, order=order, prefilter=prefilter
        )
        figures.append((name, 1e3 * median(work, BUDGET_SECONDS)))
        middle = out[depth // 2, height // 4 : height * 3 // 4, width // 4 : width * 3 // 4].get()
        figures.append((name, float(np.sqrt(np.mean((middle - truth) ** 2)))))
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
