"""Times PyTorch on two stacks of DEPTH x HEIGHT x WIDTH, read from standard input as uint16, and kept on the device.

Prints a JSON list of its name and seconds.
"""

import json
import sys

import numpy as np
import torch
from timing import median

BUDGET_SECONDS = 0.5


def main() -> None:
    shape = tuple(map(int, sys.argv[1:]))
    stacks = torch.tensor(np.frombuffer(sys.stdin.buffer.read(), np.int16).reshape(2, *shape), device="cuda")

    def correlate() -> object:
        cross = torch.fft.rfftn(stacks[1].float()) * torch.fft.rfftn(stacks[0].float()).conj()
        return torch.fft.irfftn(cross.sgn(), s=shape, norm="forward").argmax().cpu()

    json.dump([("PyTorch", median(correlate, BUDGET_SECONDS, wait=torch.cuda.synchronize))], sys.stdout)


if __name__ == "__main__":
    main()
