"""Times OpenCV's ECC on COUNT pairs of SIDE x SIDE, and measures its errors.

Standard input has the true 3x4 matrices as float64, and then two stacks of uint16. Prints a JSON list of names
and figures, four to a name: microseconds a pair, the median and the worst error at a corner, and the percentage
within a pixel.
"""

import json
import statistics
import sys
import time

import cv2
import numpy as np

# OpenCV's own default, and a stricter one.
CRITERIA = {"OpenCV's ECC (CPU, one core)": 1e-3, "OpenCV's ECC until it gains under 1e-6": 1e-6}
MOST_ITERATIONS = 50
RUNS = 3


def main() -> None:
    cv2.setNumThreads(1)
    count, side = map(int, sys.argv[1:])
    truths = np.frombuffer(sys.stdin.buffer.read(count * 12 * 8)).reshape(count, 3, 4)[:, :2, [0, 1, 3]]
    stacks = (
        np.frombuffer(sys.stdin.buffer.read(), np.uint16).reshape(2, count, side, side).astype(np.float32)
    )
    corners = np.array([(0, 0, 1), (side - 1, 0, 1), (0, side - 1, 1), (side - 1, side - 1, 1)]).T
    figures = []
    for name, gain in CRITERIA.items():
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, MOST_ITERATIONS, gain)
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            found = [
                cv2.findTransformECC(a, b, np.eye(2, 3, dtype=np.float32), cv2.MOTION_EUCLIDEAN, criteria)[1]
                for a, b in zip(*stacks, strict=True)
            ]
            times.append(1e6 * (time.perf_counter() - start) / count)
        errors = np.linalg.norm((np.array(found) - truths) @ corners, axis=1).max(1)
        own = statistics.median(times), np.median(errors), errors.max(), 100 * np.mean(errors <= 1)
        figures += [(name, float(figure)) for figure in own]
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
