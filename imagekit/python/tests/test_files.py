import os
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import imagekit
import imagekit._lazy

MOVIE = np.random.default_rng(0).integers(0, 4000, (5, 4, 2, 20, 30), np.uint16)


@pytest.fixture
def movie():
    about = {"axes": "TZCYX", "spacing": 2.0, "unit": "um", "finterval": 0.5}
    tifffile.imwrite("movie.tif", MOVIE, imagej=True, resolution=(4, 5), metadata=about)
    return imagekit.open("movie.tif")


def test_a_file_tells_its_axes_and_calibration(movie):
    assert (movie.axes, movie.shape, movie.dtype, len(movie)) == ("TZCYX", MOVIE.shape, np.uint16, 5)
    assert movie.scale == (0.5, 2.0, 1.0, 0.2, 0.25)
    assert "T=5 × Z=4 × C=2 × Y=20 × X=30, uint16" in repr(movie)
    np.testing.assert_array_equal(imagekit.imread("movie.tif"), MOVIE)
    os.chdir("..")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(movie)).to_dask((2, 3, 1, 7, 9)), MOVIE)


def test_it_slices_as_numpy_does(movie, monkeypatch):
    monkeypatch.setattr(imagekit._lazy, "_BOX", 8)
    rng = np.random.default_rng(0)

    def index(side):
        ends = rng.integers(-side - 2, side + 2, 2).tolist()
        return [
            int(rng.integers(-side, side)),
            slice(None),
            slice(*ends),
            slice(*ends, int(rng.choice([-3, -1, 2, 7]))),
            rng.integers(-side, side, 3).tolist(),
        ][rng.integers(5)]

    keys = [tuple(map(index, MOVIE.shape[: rng.integers(1, 6)])) for _ in range(200)]
    for key in [
        *keys,
        ...,
        (..., 3),
        (1, None, ..., 2),
        (0, 1, 1, 2, 3),
        (0, 1, 1, 2, 3, ...),
        np.arange(5) > 2,
        [],
    ]:
        found = movie[key]
        assert type(found) is type(MOVIE[key])
        np.testing.assert_array_equal(found, MOVIE[key], err_msg=str(key), strict=True)
    for key in [5, (0, -5), (0,) * 6, 1.5, "t", (..., ...)]:
        with pytest.raises(IndexError):
            movie[key]


def test_any_order_of_axes_is_written():
    imagekit.imwrite(
        "out.ome.tif",
        MOVIE.transpose(4, 2, 0, 3, 1),
        axes="XCTYZ",
        spacing=(0.25, 0.2, 2),
        channel_names=["a", "b"],
    )
    with tifffile.TiffFile("out.ome.tif") as file:
        np.testing.assert_array_equal(file.asarray(), MOVIE)
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in "XYZ"] == [0.25, 0.2, 2]
    assert [channel["Name"] for channel in pixels["Channel"]] == ["a", "b"]


def test_colours_stay_colours():
    colours = MOVIE[0, :3, 0].transpose(1, 2, 0).astype(np.uint8)
    imagekit.imwrite("colours.tif", colours, channel_axis=-1)
    with tifffile.TiffFile("colours.tif") as file:
        assert file.pages[0].photometric == tifffile.PHOTOMETRIC.RGB
    assert imagekit.open("colours.tif").axes == "YXS"
    np.testing.assert_array_equal(imagekit.imread("colours.tif"), colours)


def test_a_result_is_written_like_its_original(movie):
    with pytest.warns(imagekit.ImagekitWarning, match="display mode"):
        imagekit.imwrite("out.ome.zarr", imagekit.filters.variance(movie, 1), like=movie, zarr_version="0.5")
    store = zarr.open("out.ome.zarr")
    assert store.attrs["ome"]["multiscales"][0]["datasets"][0]["coordinateTransformations"][0]["scale"] == [
        0.5,
        1,
        2,
        0.2,
        0.25,
    ]
    # An array that is stored is read by regions.
    imagekit.imwrite("again.tif", store["0"], axes="TCZYX")
    np.testing.assert_array_equal(
        tifffile.imread("again.tif"), imagekit.filters.variance(MOVIE, 1, axes="TZCYX")
    )


def test_imagejs_signed_images_are_signed():
    values = np.int16([[-32768, -5, 0, 32767]])
    line = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}
    tifffile.imwrite("signed.tif", np.uint16(values.astype(int) + 32768), imagej=True, metadata=line)
    file = imagekit.open("signed.tif")
    np.testing.assert_array_equal(file[:], values, strict=True)
    imagekit.imwrite("moved.tif", imagekit.shift(file.to_dask(), (0, 1)), like=file)
    np.testing.assert_array_equal(imagekit.imread("moved.tif"), np.int16([[0, -32768, -5, 0]]), strict=True)

    Path("tiles.csv").write_text("file,x,y\nsigned.tif,0,0\nmoved_too.tif,6,0\n")
    shutil.copy("signed.tif", "moved_too.tif")
    with warnings.catch_warnings(action="ignore", category=imagekit.ImagekitWarning):
        mosaic = imagekit.stitch("tiles.csv")
    expected = np.hstack([values, np.int16([[0, 0]]), values])
    np.testing.assert_array_equal(mosaic[:], expected, strict=True)
    imagekit.imwrite("mosaic.ome.tif", mosaic)
    np.testing.assert_array_equal(tifffile.imread("mosaic.ome.tif"), expected, strict=True)


def test_what_a_format_cannot_hold_is_a_warning():
    with pytest.warns(imagekit.ImagekitWarning, match="names"):
        imagekit.imwrite("out.png", np.zeros((4, 4), np.uint8), channel_names=["DAPI"])


def test_failures_are_the_usual_exceptions(movie):
    with pytest.raises(FileNotFoundError):
        imagekit.imread("absent.tif")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        imagekit.imwrite("movie.tif", MOVIE[0, 0, 0])
    with pytest.raises(ValueError, match="part of the input"):
        imagekit.imwrite("movie.tif", movie, overwrite=True)
    with pytest.raises(ValueError, match=r"\.ome\.zarr"):
        imagekit.imwrite("movie.bmp", MOVIE[0, 0, 0])
    with open("cut.tif", "wb") as cut, open("movie.tif", "rb") as whole:
        cut.write(whole.read(3000))
    with pytest.raises(OSError, match="truncated"):
        imagekit.imread("cut.tif")
    assert sorted(os.listdir()) == ["cut.tif", "movie.tif"]
