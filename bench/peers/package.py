"""Times our Python package on a stack of WIDTH x HEIGHT x DEPTH and on COUNT pairs, with a GPU if HAS_GPU is 1.

Standard input has the stack, the references and the moving images, as uint16. Prints a JSON list of where the arrays
are and seconds, four to a place.
"""

import json
import sys
from typing import Any

import numpy as np
from timing import Work, median

import imagekit

BUDGET_SECONDS = 0.5


def calls(stack: Any, references: Any, moving: Any) -> list[Work]:
    out = stack.copy() if isinstance(stack, np.ndarray) else None
    return [
        lambda: imagekit.filters.median(stack, 2, out=out),
        lambda: imagekit.filters.gaussian(stack, 2, out=out),
        lambda: imagekit.register_each(references, moving, method="fast"),
        lambda: imagekit.register_each(references, moving, method="robust"),
    ]


def main() -> None:
    width, height, depth, count, has_gpu = map(int, sys.argv[1:])
    planes = np.frombuffer(sys.stdin.buffer.read(), np.uint16).reshape(-1, height, width).copy()
    places = {"on the host": np.split(planes, [depth, depth + count])}
    if has_gpu:
        import cupy

        places["on the device"] = [cupy.asarray(each) for each in places["on the host"]]
    imagekit.configure(device="gpu" if has_gpu else "cpu", progress=False)
    # A call returns when its work is done.
    times = [
        (place, median(call, BUDGET_SECONDS, wait=lambda: None))
        for place, arrays in places.items()
        for call in calls(*arrays)
    ]
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
