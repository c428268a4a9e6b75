"""Axes are known, or asked for: never guessed against what an array's origin says."""

import numpy as np
import pytest
import tifffile
import xarray
from scipy import ndimage

import imagekit

CHANNELS = np.random.default_rng(0).integers(0, 4000, (4, 12, 16), np.uint16)
DILATED = ndimage.maximum_filter(CHANNELS, (1, 3, 3))


def dilated(image, **options):
    return imagekit.filters.maximum(image, 1, footprint="box", **options)


@pytest.fixture
def file():
    imagekit.imwrite("in.ome.tif", CHANNELS, axes="CYX", spacing=0.5, channel_names=list("abcd"))
    with imagekit.open("in.ome.tif") as file:
        yield file
    with pytest.raises(ValueError, match="closed"):
        file[0]


def test_a_files_dask_array_and_its_results_know_their_axes(file):
    lazy = imagekit.shift(dilated(file.to_dask((2, 6, 16))), 0)
    np.testing.assert_array_equal(lazy, DILATED)
    imagekit.imwrite("out.ome.tif", lazy)
    assert imagekit.open("out.ome.tif").axes == "CYX"
    np.testing.assert_array_equal(dilated(lazy[0]), ndimage.maximum_filter(DILATED[0], 3))
    with pytest.raises(ValueError, match="comes from one with the axes CYX"):
        dilated(lazy + 1)


def test_the_dimensions_of_xarray_are_axes():
    image = xarray.DataArray(CHANNELS, dims=("channel", "y", "x"))
    np.testing.assert_array_equal(dilated(image.transpose()), DILATED.T)
    np.testing.assert_array_equal(dilated(CHANNELS, axes=image.dims), DILATED)
    with pytest.raises(ValueError, match="axes="):
        dilated(image.rename(y="row"))


def test_a_projection_needs_its_axes():
    imagekit.imwrite("in.ome.tif", np.stack([CHANNELS] * 2), axes="ZCYX", channel_names=list("abcd"))
    file = imagekit.open("in.ome.tif")
    with pytest.raises(ValueError, match="ZCYX"):
        imagekit.imwrite("out.ome.tif", file[...].max(0), like=file)
    imagekit.imwrite("out.ome.tif", file[...].max(0), like=file, axes="CYX")
    assert imagekit.open("out.ome.tif").channel_names == tuple("abcd")


@pytest.mark.parametrize("dtype, names", [(np.uint16, None), (np.uint8, list("abcd"))])
def test_measured_channels_are_no_colour(dtype, names):
    imagekit.imwrite(
        "out.ome.tif", np.moveaxis(CHANNELS, 0, -1).astype(dtype), channel_axis=-1, channel_names=names
    )
    found = imagekit.open("out.ome.tif")
    assert (found.axes, list(found.channel_names)) == ("CYX", names or [])


def test_a_files_spacing_serves_a_filter(file):
    np.testing.assert_array_equal(
        imagekit.filters.maximum(file, 0.5, footprint="box", spacing=file.spacing), DILATED
    )


def test_guesses_about_a_file_are_warnings(drifting):
    movie = drifting(6)[0]
    tifffile.imwrite("pages.tif", movie, metadata=None)
    with pytest.warns(imagekit.ImagekitWarning, match="planes="):
        dilated(imagekit.open("pages.tif"))
    imagekit.imwrite("stack.tif", movie, axes="ZYX")
    with pytest.warns(imagekit.ImagekitWarning, match="taken as time"):
        imagekit.drift(imagekit.open("stack.tif"))


def test_a_channel_has_a_name_and_a_drift_its_movies_axes(drifting):
    movie, track = drifting(6)
    both = np.stack([movie[::-1], movie], axis=1)
    imagekit.imwrite("movie.ome.tif", both, axes="TCYX", channel_names=["GFP", "DAPI"])
    found = imagekit.drift(imagekit.open("movie.ome.tif"), channel="DAPI")
    np.testing.assert_allclose(found.shift.y, track[:, 0], atol=0.05)
    np.testing.assert_array_equal(found.correct(both)[:, 1], found.correct(movie))
    assert found[found.shift.y > 2].shift.y.tolist() == found.shift.y[3:].tolist()


def test_a_mask_stays_one_and_its_shape_is_told_as_numpy_does():
    np.testing.assert_array_equal(
        imagekit.shift(np.eye(3, dtype=bool), (0, 0.8)), np.eye(3, k=1, dtype=bool), strict=True
    )
    with pytest.raises(ValueError, match=r"\(16, 12\), but \(12, 16\)"):
        imagekit.register(CHANNELS[0], CHANNELS[1], mask=np.ones((16, 12)))
