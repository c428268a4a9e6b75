"""Remakes the small stores in `stores/` with zarr-python. They are the fuzzer's seeds too.

Each is packed into one file: for each of its files a mark, the name, a line feed and the bytes. The sample at
(t, z, c, y, x) of image n is those six numbers read in base 6.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    ShardingCodec,
    TransposeCodec,
    ZstdCodec,
)

MARK = b"\0FILE "
LENGTHS = {"t": 2, "z": 3, "c": 2, "y": 9, "x": 20}
TYPES = {"t": "time", "c": "channel"}
UNITS = {"t": "millisecond", "z": "nanometer", "y": "micrometer", "x": "micrometer"}
SCALES = {"t": 250, "c": 1, "z": 1500, "y": 0.5, "x": 0.25}


def describe(group: zarr.Group, ome: dict[str, Any]) -> None:
    group.attrs.update(ome if group.metadata.zarr_format == 2 else {"ome": {"version": "0.5", **ome}})


def image(group: zarr.Group, axes: str, n: int = 0, dtype: str = "<u2", **options: Any) -> None:
    indices = np.indices([LENGTHS[axis] for axis in axes])
    pixels = n * 6**5 + sum(at * 6 ** "xyczt".index(axis) for axis, at in zip(axes, indices))
    group.create_array("0", shape=pixels.shape, dtype=dtype, **options)[...] = pixels
    listed = [
        {"name": axis, "type": TYPES.get(axis, "space")} | ({"unit": UNITS[axis]} if axis in UNITS else {})
        for axis in axes
    ]
    steps = [
        {"type": "scale", "scale": [SCALES[axis] for axis in axes]},
        {"type": "translation", "translation": [{"x": 4 * n, "y": -7.5}.get(axis, 0) for axis in axes]},
    ]
    ome: dict[str, Any] = {
        "multiscales": [{"axes": listed, "datasets": [{"path": "0", "coordinateTransformations": steps}]}]
    }
    if "c" in axes:
        window = {"min": 0, "max": float("inf"), "start": 10, "end": 900}
        channels = [("DAPI", "0000FF"), ('a "NaN"', "00ff80")]
        ome["omero"] = {"channels": [{"label": a, "color": b, "window": window} for a, b in channels]}
    describe(group, ome)


def plate(root: zarr.Group) -> None:
    describe(root, {"plate": {"wells": [{"path": "A/1"}, {"path": "B/3"}]}})
    for n, path in enumerate(["A/1", "B/3"]):
        well = root.create_group(path)
        describe(well, {"well": {"images": [{"path": "0"}, {"path": "1"}]}})
        for field in range(2):
            image(well.create_group(str(field)), "yx", 2 * n + field)


def series(root: zarr.Group) -> None:
    describe(root, {"bioformats2raw.layout": 3})
    describe(root.create_group("OME"), {"series": ["0", "1"]})
    for n in range(2):
        image(root.create_group(str(n)), "yx", n)
    planes = (
        f'<Channel EmissionWavelength="520"/><Plane ExposureTime="0.5" '
        f'PositionX="{x}" PositionXUnit="mm" PositionY="2" PositionYUnit="mm"/>'
        for x in (1, 3)
    )
    images = "".join(f"<Image><Pixels>{plane}</Pixels></Image>" for plane in planes)
    (root.store.root / "OME/METADATA.ome.xml").write_text(f"<OME>{images}</OME>")


def blosc(name: str, shuffle: int) -> dict[str, Any]:
    return {"compressors": numcodecs.Blosc(name, 9, shuffle, blocksize=512), "chunks": (2, 2, 2, 8, 20)}


def shards(location: str, *codecs: Any) -> dict[str, Any]:
    sharding = ShardingCodec(chunk_shape=(1, 1, 2, 5, 20), codecs=codecs, index_location=location)
    return {"serializer": sharding, "compressors": None, "chunks": (2, 1, 4, 10, 20)}


NESTED = {"name": "v2", "separator": "/"}
IMAGES: dict[str, tuple[int, str, dict[str, Any]]] = {
    "blosc-lz4": (2, "tczyx", blosc("lz4", 1) | {"chunk_key_encoding": NESTED}),
    "blosc-lz4-bits": (2, "tczyx", blosc("lz4hc", 2)),
    "blosc-blosclz": (2, "tczyx", blosc("blosclz", 1)),
    "blosc-zlib": (2, "tczyx", blosc("zlib", 0)),
    "blosc-zstd-bits": (2, "tczyx", blosc("zstd", 2)),
    "zlib-fortran-big": (
        2,
        "zyx",
        {"compressors": numcodecs.Zlib(), "order": "F", "dtype": ">u2", "chunks": (2, 5, 20)},
    ),
    "lz4-shuffle": (2, "cyx", {"compressors": numcodecs.LZ4(), "filters": [numcodecs.Shuffle(2)]}),
    "plain": (2, "yx", {"compressors": None, "chunks": (5, 11)}),
    "zstd-transposed": (
        3,
        "tcyx",
        {
            "filters": [TransposeCodec(order=(2, 0, 3, 1))],
            "compressors": [ZstdCodec(checksum=True), Crc32cCodec()],
            "chunks": (2, 2, 5, 20),
        },
    ),
    "shards-end": (3, "tczyx", shards("end", BytesCodec(), BloscCodec(typesize=2, shuffle="shuffle"))),
    "shards-start": (3, "tczyx", shards("start", BytesCodec(endian="big"), GzipCodec())),
}


def pack(name: str, version: int, build: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build(zarr.open_group(folder, mode="w", zarr_format=version))
        packed = b""
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            data = path.read_bytes()
            if path.name == "zarr.json" or path.name.startswith(".z"):
                data = json.dumps(json.loads(data), separators=(",", ":")).encode()
            packed += MARK + path.relative_to(folder).as_posix().encode() + b"\n" + data
    (Path(__file__).parent / "stores" / name).write_bytes(packed)


for name, (version, axes, options) in IMAGES.items():
    pack(name, version, lambda root, axes=axes, options=options: image(root, axes, **options))
pack("plate", 2, plate)
pack("series", 3, series)
