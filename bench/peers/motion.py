"""Times suite2p's registration, with its defaults, on COUNT frames of SIDE x SIDE; NONRIGID is 0 or 1.

Standard input has the movie as 16-bit integers, and then for every STEP-th frame each pixel's true place
along y and along x. Prints a JSON list of the seconds, and of the RMS motion that is left in those places.
"""

import json
import sys
import time
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import torch
from suite2p import default_settings
from suite2p.registration import nonrigid, register


def main() -> None:
    count, side, step, is_nonrigid, counts_per_pixel, margin, warm_up_frames = map(int, sys.argv[1:])
    planes = np.frombuffer(sys.stdin.buffer.read(), np.int16).reshape(-1, side, side)
    movie, places = planes[:count].copy(), planes[count:].reshape(2, -1, side, side).copy()
    settings = default_settings()["registration"] | {"nonrigid": bool(is_nonrigid)}
    device = torch.device("cuda")

    def correct_in_place(frames: np.ndarray) -> dict[str, Any]:
        found: dict[str, Any] = register.registration_wrapper(frames, settings=settings, device=device)
        torch.cuda.synchronize()
        return found

    with redirect_stdout(sys.stderr):
        correct_in_place(movie[:warm_up_frames].copy())
        start = time.perf_counter()
        found = correct_in_place(movie)
        seconds = time.perf_counter() - start

        names = ["yoff", "xoff"] + ["yoff1", "xoff1"] * is_nonrigid
        offsets = {name: np.ascontiguousarray(found[name][::step]) for name in names}
        blocks = nonrigid.make_blocks(side, side, settings["block_size"]) if is_nonrigid else None
        for along_axis in places:
            register.shift_frames_and_write(along_axis, blocks=blocks, device=device, **offsets)
    inner = places[..., margin:-margin, margin:-margin] / counts_per_pixel
    json.dump([("seconds", seconds), ("left", float(np.sqrt(inner.var(1).sum(0).mean())))], sys.stdout)


if __name__ == "__main__":
    main()
