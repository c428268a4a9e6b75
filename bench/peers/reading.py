"""Times czifile or nd2 on a file whose samples, in the order t, c, y, x, have the CRC-32 CHECKSUM.

Standard input has the file's path. Prints a JSON list of names and seconds.
"""

import json
import os
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import FEWEST_RUNS

BUDGET_SECONDS = 0.4


def median(read: Callable[[], Any]) -> float:
    """After one run to warm up. Freeing the array is not timed."""
    read()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or sum(times) < BUDGET_SECONDS:
        start = time.perf_counter()
        array = read()
        times.append(time.perf_counter() - start)
        del array
    return statistics.median(times)


def with_czifile(path: str) -> Any:
    import czifile

    return czifile.imread(path)


def with_nd2(path: str) -> Any:
    """It maps the file, and copies the frames into a new array. Their channels stay interleaved."""
    import nd2

    return nd2.imread(path)


def main() -> None:
    path, checksum = os.fsdecode(sys.stdin.buffer.read()), int(sys.argv[1])
    name, read = ("czifile", with_czifile) if path.endswith(".czi") else ("nd2", with_nd2)
    if zlib.crc32(np.ascontiguousarray(read(path)).data) != checksum:
        sys.exit(f"{name} reads other pixels")
    times = [(name, median(lambda: read(path)))]
    if name == "nd2":
        times.append(("nd2, then into planes", median(lambda: np.ascontiguousarray(read(path)))))
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
