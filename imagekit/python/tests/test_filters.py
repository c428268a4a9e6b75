import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import imagekit
from imagekit import filters

STACK = np.random.default_rng(0).integers(0, 100, (6, 20, 30))


def around(image, footprint, reduce):
    """The reduction of the voxels of a footprint that lie in the image."""
    return ndimage.generic_filter(
        image.astype(float), reduce, footprint=footprint, mode="constant", cval=np.nan
    )


@pytest.mark.parametrize(
    "name, reduce",
    [
        ("minimum", np.nanmin),
        ("maximum", np.nanmax),
        ("mean", np.nanmean),
        ("median", np.nanmedian),
        ("variance", lambda values: np.nanvar(values, ddof=1)),
    ],
)
def test_radii_follow_the_axes(name, reduce):
    z, y, x = np.ogrid[-1:2, -2:3, -3:4]
    ellipsoid, stack = z**2 + (y / 2) ** 2 + (x / 3) ** 2 <= 1, STACK[:4, :8, :10].astype(np.float64)
    found = getattr(filters, name)(stack, (1, 2, 3))
    np.testing.assert_allclose(found, around(stack, ellipsoid, reduce), rtol=1e-5)
    np.testing.assert_array_equal(found, getattr(filters, name)(stack, imagekit.Xyz(x=3.0, y=2.0, z=1.0)))


def test_a_gaussian_in_micrometres_is_scipys():
    found = filters.gaussian(STACK.astype(np.float32), 0.6, spacing=(1.2, 0.3, 0.4))
    np.testing.assert_allclose(
        found, ndimage.gaussian_filter(STACK.astype(float), (0.5, 2, 1.5), mode="nearest"), rtol=1e-5
    )


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", ">u2", "i4", "u4", "i8", "u8", "q", "f2", "f4", ">f4", "f8"]
)
def test_every_type_is_kept(dtype):
    stack = (STACK > 10 if dtype == "?" else STACK).astype(dtype)
    found = filters.minimum(stack, 1, footprint="box")
    assert found.dtype.name == stack.dtype.name
    np.testing.assert_array_equal(found, ndimage.minimum_filter(stack.astype(float), 3, mode="nearest"))


def test_the_mean_of_a_mask_is_a_fraction():
    np.testing.assert_allclose(filters.mean(np.array([[True, False, False]]), 1), [[0.5, 1 / 3, 0]])


def unaligned(stack):
    return np.frombuffer(b"\0" + stack.tobytes(), stack.dtype, offset=1).reshape(stack.shape)


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        np.transpose,
        lambda a: a[::-1, ::2, ::-3],
        lambda a: np.broadcast_to(a[0], a.shape),
        unaligned,
        np.ndarray.tolist,
    ],
)
def test_any_strides(view):
    stack = view(STACK.astype(np.uint16))
    np.testing.assert_array_equal(
        filters.maximum(stack, 1, footprint="box"), ndimage.maximum_filter(stack, 3)
    )


def test_a_strided_array_is_not_copied():
    stack = np.zeros((32, 256, 512), np.uint16)[::-1, :, ::2]
    out = np.empty_like(stack)
    tracemalloc.start()
    assert filters.minimum(stack, 1, out=out) is out
    assert tracemalloc.get_traced_memory()[1] < stack.nbytes / 10
    tracemalloc.stop()


def test_the_output_may_be_the_input():
    stack = STACK.astype(np.uint16)
    filters.maximum(stack[::-1], 1, footprint="box", out=stack)
    np.testing.assert_array_equal(stack, ndimage.maximum_filter(STACK[::-1], 3))


def test_an_output_may_overlap_itself():
    row = np.zeros(30, np.int64)
    filters.maximum(STACK[0], 0, out=np.lib.stride_tricks.as_strided(row, (20, 30), (0, 8)))
    np.testing.assert_array_equal(row, STACK[0, -1])


def test_channels_and_times_are_filtered_apart():
    image = np.random.default_rng(0).random((7, 2, 8, 3, 5))
    expected = ndimage.maximum_filter(image, (3, 1, 3, 1, 3))
    np.testing.assert_array_equal(filters.maximum(image, 1, footprint="box", axes="XTYCZ"), expected)
    np.testing.assert_array_equal(
        filters.maximum(image[:, 0], 1, footprint="box", channel_axis=-2), expected[:, 0]
    )


@pytest.mark.parametrize(
    "image, options, error, words",
    [
        (np.zeros((9, 9, 3)), {}, ValueError, "channel_axis=-1"),
        (np.zeros((2, 2, 9, 9)), {}, ValueError, "axes="),
        (np.zeros(9), {}, ValueError, "shape"),
        (np.zeros((0, 9)), {}, ValueError, "empty"),
        (np.zeros((9, 9), complex), {}, TypeError, "complex"),
        (np.ma.zeros((9, 9)), {}, TypeError, "mask"),
        ("stack.tif", {}, TypeError, "imagekit.open"),
        (None, {}, TypeError, "NoneType"),
        (STACK, {"radius": -1}, ValueError, "from 0 to 32"),
        (STACK, {"radius": np.nan}, ValueError, "from 0 to 32"),
        (STACK, {"radius": (1, 1)}, ValueError, "Z, Y, X"),
        (STACK, {"footprint": "ball"}, ValueError, "'ellipsoid', 'box'"),
        (STACK, {"footprint": np.ones((3, 3))}, TypeError, "radius"),
        (STACK, {"spacing": {"Y": 1, "X": 1}}, ValueError, "nothing for Z"),
        (STACK, {"axes": "ZZX"}, ValueError, "once each"),
        (STACK, {"device": "cuda"}, ValueError, "gpu:N"),
        (STACK, {"out": np.zeros(STACK.shape, np.uint8)}, ValueError, "int64"),
        (STACK, {"size": 3}, TypeError, "size"),
    ],
)
def test_bad_input_raises(image, options, error, words):
    with pytest.raises(error, match=words):
        filters.median(image, **{"radius": 1, **options})
