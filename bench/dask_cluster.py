"""What a Dask cluster costs: its workers' memory at two sizes, and the client's share of a large scan.

`python bench/dask_cluster.py [memory] [scan]`, with the Python package and Dask installed. See docs/dask.md.
"""

import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import dask.array
import distributed
import numpy as np

import imagekit


def peak() -> float:
    """This process's most memory so far, in MB. Unlike `getrusage`, it does not count its parent's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000


def cluster() -> Any:
    return distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def noise(shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def write_tiles(folder: Path, count: int, side: int, step: int) -> None:
    scene = noise(((count - 1) * step + side,) * 2)
    for row, column in np.ndindex(count, count):
        imagekit.imwrite(folder / f"r{row}_c{column}.tif", scene[row * step :, column * step :][:side, :side])


def filtering(folder: Path, size: int) -> Callable[[Any], object]:
    imagekit.imwrite(
        folder / "in.tif", np.broadcast_to(noise((1024, 1024)), (128 * size, 1024, 1024)), axes="ZYX"
    )
    stack = imagekit.open(folder / "in.tif").to_dask((16, 1024, 1024))
    return lambda client: imagekit.imwrite(
        folder / "out.ome.zarr", imagekit.filters.maximum(stack, 1), axes="ZYX"
    )


def tracking(folder: Path, size: int) -> Callable[[Any], object]:
    scene = noise((256, 264))
    frames = dask.array.from_array(np.stack([scene[:, abs(t % 16 - 8) :][:, :256] for t in range(256)]))
    imagekit.imwrite(folder / "in.tif", dask.array.concatenate([frames] * 4 * size), axes="TYX")
    return lambda client: imagekit.drift(
        imagekit.open(folder / "in.tif"), reference="first", method="fast", client=client
    )


def stitching(folder: Path, size: int) -> Callable[[Any], object]:
    write_tiles(folder, round(8 * size**0.5), 1024, 960)

    def run(client: Any) -> None:
        mosaic = imagekit.stitch(folder, pattern="r{r}_c{c}.tif", overlap=6.25, client=client)
        imagekit.imwrite(folder / "out.ome.zarr", mosaic, client=client)

    return run


def memory() -> None:
    for prepare in (filtering, tracking, stitching):
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                run = prepare(Path(folder), size)
                with cluster() as client:
                    started = time.monotonic()
                    run(client)
                    most = max(client.run(peak).values())
                print(
                    f"{prepare.__name__} × {size}: {time.monotonic() - started:.1f} s, a worker has {most:.0f} MB",
                    flush=True,
                )


def of_scan(folder: Path) -> None:
    """The scheduler is in this process too."""

    def timed(name: str, step: Callable[[], Any]) -> Any:
        before, started = resource.getrusage(resource.RUSAGE_SELF), time.monotonic()
        result = step()
        after, took = resource.getrusage(resource.RUSAGE_SELF), time.monotonic() - started
        own = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"  {name}: {took:.1f} s, {own:.2f} s of CPU in the client, which has {peak():.0f} MB", flush=True
        )
        return result

    with cluster() as client:
        timed("starting", lambda: None)
        scan = timed("opening", lambda: imagekit.Scan.open(folder, pattern="r{r}_c{c}.tif", overlap=37.5))
        mosaic = timed("placing", lambda: imagekit.stitch(scan, client=client))
        timed("fusing", lambda: imagekit.imwrite(folder / "out.ome.zarr", mosaic, client=client))
        print(f"  {mosaic}; a worker has {max(client.run(peak).values()):.0f} MB", flush=True)


def scan() -> None:
    for count in (158, 500):
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            write_tiles(Path(folder), count, 64, 40)
            print(f"{count**2} tiles", flush=True)
            fresh.submit(of_scan, Path(folder)).result()


if __name__ == "__main__":
    warnings.simplefilter("error", imagekit.UnreliableWarning)
    for name in sys.argv[1:] or ["memory", "scan"]:
        {"memory": memory, "scan": scan}[name]()
