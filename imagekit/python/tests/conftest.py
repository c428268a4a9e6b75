"""What the tests share. Each runs in an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import imagekit


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The simulator is too slow for all but the tests that ask for a GPU.
    imagekit.configure(device={"sim": "cpu", "gpu": "gpu"}.get(os.environ.get("CUDA_TARGET", ""), "auto"))
    yield
    imagekit.configure(threads=None, memory_limit=None, progress=None)


@pytest.fixture
def gpu():
    try:
        imagekit.describe_device("gpu")
    except RuntimeError as error:
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture(scope="session")
def texture():
    """Makes a scene of blobs, with values around 1000."""

    def make(shape, seed=0, sigma=1.5):
        blobs = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma, mode="wrap")
        return 1000 + 150 * blobs / blobs.std()

    return make


@pytest.fixture(scope="session")
def moved():
    """Moves a scene's content exactly, by a shift along its axes."""
    return lambda scene, by: np.fft.ifftn(ndimage.fourier_shift(np.fft.fftn(scene), by)).real


@pytest.fixture(scope="session")
def drifting(texture, moved):
    """Makes a noisy movie of uint16, and tells how far each frame has moved along y and x."""

    def make(count, side=64, noise=10):
        rng, scene = np.random.default_rng(1), texture((side + 32, side + 32))
        track = 4 * np.sin(np.arange(count)[:, None] * [0.21, 0.13])
        frames = np.stack([moved(scene, by)[16:-16, 16:-16] for by in track])
        return (frames + rng.normal(0, noise, frames.shape)).round().astype(np.uint16), track

    return make


@pytest.fixture(scope="session")
def tiled(texture):
    """Makes a scene, its tiles, their true positions, and those that a stage gives."""

    def make(rows, columns, side=96, step=72):
        rng = np.random.default_rng(2)
        staged = (
            np.array([(row * step, column * step) for row in range(rows) for column in range(columns)]) + 4
        )
        true = staged + rng.integers(-3, 4, staged.shape)
        scene = texture(true.max(axis=0) + side).astype(np.uint16)
        return scene, [scene[y : y + side, x : x + side] for y, x in true], true, staged

    return make


@pytest.fixture
def command(monkeypatch):
    """The command that the wheel installed, with no GPU."""
    monkeypatch.delenv("CUDA_TARGET", raising=False)
    monkeypatch.setenv("CUDA_DRIVER_LIBRARY", "absent")
    return str(Path(sys.executable).with_name("imagekit"))


@pytest.fixture(scope="session")
def python():
    """Runs a program in a process of its own."""

    def run(program, **options):
        prelude = "import os, sys, time, threading, numpy as np, imagekit\n"
        return subprocess.run(
            [sys.executable, "-c", prelude + program],
            check=False,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )

    return run
