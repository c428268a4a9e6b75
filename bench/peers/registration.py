"""Times the peers on COUNT pairs of HEIGHT x WIDTH, read from standard input as two stacks of uint16.

Prints a JSON list of names and seconds a pair. The GPU peers start with their data on the device.
"""

import json
import sys

import cupy
import cv2
import numpy as np
import torch
from cucim.skimage import registration as cucim
from skimage import registration as skimage
from timing import Work, median

BUDGET_SECONDS = 0.5


def main() -> None:
    cv2.setNumThreads(1)
    count, height, width = map(int, sys.argv[1:])
    stacks = np.frombuffer(sys.stdin.buffer.read(), np.uint16).reshape(2, count, height, width)
    on_gpu = cupy.asarray(stacks)
    tensors = torch.as_tensor(on_gpu.view(cupy.int16), device="cuda")
    pair, host_pair = on_gpu[:, 0].astype(cupy.float32), stacks[:, 0].astype(np.float32)
    whiten = cupy.ElementwiseKernel(
        "complex64 a, complex64 b", "complex64 c", "c = b * conj(a); c /= max(abs(c), 1e-30f);", "whiten"
    )

    def with_torch() -> object:
        cross = torch.fft.rfft2(tensors[1].float()) * torch.fft.rfft2(tensors[0].float()).conj()
        surfaces = torch.fft.irfft2(cross.sgn(), s=(height, width), norm="forward")
        return surfaces.flatten(1).argmax(1).cpu()

    def with_cupy() -> object:
        cross = whiten(*(cupy.fft.rfft2(stack.astype(cupy.float32)) for stack in on_gpu))
        surfaces = cupy.fft.irfft2(cross, s=(height, width), norm="forward")
        return surfaces.reshape(count, -1).argmax(1).get()

    peers: list[tuple[str, Work, int]] = [
        ("PyTorch, batched, whole pixels", with_torch, count),
        ("CuPy, batched, whole pixels", with_cupy, count),
        ("cuCIM, upsample 100", lambda: cucim.phase_cross_correlation(*pair, upsample_factor=100), 1),
        ("OpenCV (CPU, one core)", lambda: cv2.phaseCorrelate(host_pair[0], host_pair[1]), 1),
        (
            "scikit-image, upsample 100 (CPU)",
            lambda: skimage.phase_cross_correlation(*host_pair, upsample_factor=100),
            1,
        ),
    ]
    json.dump([(name, median(work, BUDGET_SECONDS) / pairs) for name, work, pairs in peers], sys.stdout)


if __name__ == "__main__":
    main()
