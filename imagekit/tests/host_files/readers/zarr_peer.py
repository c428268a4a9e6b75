"""zarr-python and ome-zarr-py, as readers and writers of OME-Zarr.

    read STORE...   checks every level, and prints what each store holds
    write FOLDER    writes stores there, and prints what each holds

Each prints a line of JSON for a store, whose `crc` is of the samples in the order t, z, c, y, x.
"""

import itertools
import json
import sys
import warnings
import zlib
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from ome_zarr.format import FormatV04, FormatV05
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from ome_zarr.writer import write_image
from ome_zarr_models import open_ome_zarr


def summary(pixels: Any, axes: str) -> dict[str, Any]:
    missing = [axis for axis in "tzcyx" if axis not in axes]
    order = [(missing + list(axes)).index(axis) for axis in "tzcyx"]
    pixels = pixels.reshape((1,) * len(missing) + pixels.shape).transpose(order)
    read_as = {"bool": "uint8", "int8": "int16", "float16": "float32"}.get(
        pixels.dtype.name, pixels.dtype.name
    )
    crc = zlib.crc32(pixels.astype(read_as).tobytes())
    return {"shape": pixels.shape, "dtype": pixels.dtype.name, "crc": crc}


def halved(pixels: Any) -> Any:
    even = np.pad(pixels, [(0, 0)] * 3 + [(0, side % 2) for side in pixels.shape[3:]], "edge").astype(float)
    mean = sum(even[..., y::2, x::2] for y in range(2) for x in range(2)) / 4
    return mean if pixels.dtype.kind == "f" else np.floor(mean + 0.5)


def read(path: str) -> dict[str, Any]:
    group = zarr.open_group(path, mode="r")
    open_ome_zarr(group)
    image = next(iter(Reader(parse_url(path))()))
    datasets = group.attrs.get("ome", group.attrs)["multiscales"][0]["datasets"]
    levels = [group[dataset["path"]][...] for dataset in datasets]
    for level, other in zip(levels, image.data, strict=True):
        assert np.array_equal(level, other.compute())
    for finer, coarser in itertools.pairwise(levels):
        assert np.allclose(halved(finer), coarser, rtol=1e-6 if finer.dtype.kind == "f" else 0)
    scale, translation = image.metadata["coordinateTransformations"][-1]
    return summary(levels[0], "".join(axis["name"] for axis in image.metadata["axes"])) | {
        "levels": len(levels),
        "is_sharded": group["0"].shards is not None,
        "names": image.metadata["channel_names"],
        "coarsest": [scale["scale"], translation["translation"]],
    }


def write(folder: Path) -> None:
    random, paths = np.random.default_rng(1), (str(folder / f"{n}.zarr") for n in itertools.count())

    def save(axes: str, dtype: str, version: Any, **options: Any) -> None:
        shape = [{"t": 2, "c": 3, "z": 5, "y": 131, "x": 203}[axis] for axis in axes]
        # Rows repeat from far above, which gives the compressors long matches too.
        pixels = np.resize(random.integers(0, 100, (45, 203)).repeat(2, axis=0), shape).astype(dtype)
        pixels[..., :70, :70] = 0
        path, chunks = next(paths), tuple({"y": 64, "x": 64}.get(axis, 2) for axis in axes)
        options = {"chunks": chunks} | options
        write_image(pixels, path, [2], fmt=version, axes=axes, storage_options=options)
        print(json.dumps(summary(pixels, axes) | {"path": path}))

    for version in FormatV04(), FormatV05():
        for axes in "yx", "zyx", "cyx", "tyx", "tczyx":
            save(axes, "uint16", version)
        for dtype in "uint8", "int8", "int16", "uint32", "int64", "float32", "float64":
            save("yx", dtype, version)
    save("czyx", "uint16", FormatV05(), shards=(2, 4, 128, 128))
    for name, shuffle in itertools.product(["blosclz", "lz4", "zlib", "zstd"], range(3)):
        for dtype, chunks in ("uint16", (5, 131, 203)), ("float32", (4, 128, 128)):
            save("zyx", dtype, FormatV04(), compressor=numcodecs.Blosc(name, 5, shuffle), chunks=chunks)


warnings.simplefilter("ignore")
if sys.argv[1] == "write":
    write(Path(sys.argv[2]))
else:
    for store in sys.argv[2:]:
        print(json.dumps(read(store)))
