import tracemalloc

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology
from skimage.filters import difference_of_gaussians

import imagekit
from imagekit import filters

STACK = np.random.default_rng(0).integers(0, 100, (6, 20, 30))


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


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
    stack = STACK[:4, :8, :10].astype(np.float64)
    found = getattr(filters, name)(stack, (1, 2, 3))
    np.testing.assert_allclose(found, around(stack, ellipsoid(1, 2, 3), reduce), rtol=1e-5)
    np.testing.assert_array_equal(found, getattr(filters, name)(stack, imagekit.Xyz(x=3.0, y=2.0, z=1.0)))


def test_a_gaussian_in_micrometres_is_scipys():
    found = filters.gaussian(STACK.astype(np.float32), 0.6, spacing=(1.2, 0.3, 0.4))
    np.testing.assert_allclose(
        found, ndimage.gaussian_filter(STACK.astype(float), (0.5, 2, 1.5), mode="nearest"), rtol=1e-5
    )


def ellipsoid(*radii):
    offsets = np.ogrid[tuple(slice(-radius, radius + 1) for radius in radii)]
    return sum((offset / radius) ** 2 for offset, radius in zip(offsets, radii, strict=True)) <= 1


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u2", "f4", "i4"])
@pytest.mark.parametrize(
    "name, reference",
    [("opening", morphology.opening), ("closing", morphology.closing), ("top_hat", morphology.white_tophat)],
)
def test_morphology_is_scikit_images(name, reference, dtype, device):
    stack = (STACK > 10 if dtype == "?" else STACK - 50 * (dtype[0] != "u")).astype(dtype)
    found = getattr(filters, name)(stack, (1, 2, 3), device=device)
    np.testing.assert_array_equal(found, reference(stack, ellipsoid(1, 2, 3), mode="ignore"), strict=True)


def test_a_top_hat_of_int8_widens():
    found = filters.top_hat(np.array([[-128, 127, -128]], np.int8), 1)
    np.testing.assert_array_equal(found, np.array([[0, 255, 0]], np.int16), strict=True)


def test_a_radius_of_128_works_in_a_plane():
    plane = np.random.default_rng(0).integers(0, 60000, (1, 300, 310), np.uint16)
    found = filters.top_hat(plane, 128, footprint="box", device="cpu")
    np.testing.assert_array_equal(found, ndimage.white_tophat(plane, (1, 257, 257), mode="nearest"))
    with pytest.raises(ValueError, match="to 128 with a radius of 0 along z"):
        filters.top_hat(STACK, 128)


@pytest.mark.parametrize(
    "dtype, result", [("u1", "f4"), ("i2", "f4"), ("f2", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_a_difference_of_gaussians_is_scikit_images(dtype, result, device):
    for sigmas in [((0.5, 1, 1.5), (1, 2, 2)), (1, None)]:
        found = filters.difference_of_gaussians(STACK.astype(dtype), *sigmas, device=device)
        assert found.dtype == result
        np.testing.assert_allclose(found, difference_of_gaussians(STACK.astype(float), *sigmas), atol=5e-5)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "f2", "f4"])
@pytest.mark.parametrize(
    "steps",
    [
        [
            ("median", {"radius": 1}),
            ("gaussian", {"sigma": 1}),
            ("top_hat", {"radius": 2, "footprint": "box"}),
        ],
        [("opening", {"radius": 1}), ("closing", {"radius": (0, 1, 2)})],
        [("difference_of_gaussians", {"sigma": 1, "sigma2": 2}), ("variance", {"radius": 1})],
    ],
)
def test_a_chain_has_the_values_of_its_steps(steps, dtype):
    expected = stack = (STACK > 50 if dtype == "?" else STACK / 0.9).astype(dtype)
    for name, size in steps:
        expected = getattr(filters, name)(expected, **size, spacing=(1, 0.8, 0.8), device="cpu")
    chain = [filters.Step(name, **size) for name, size in steps]
    found = filters.chain(stack, chain, spacing=(1, 0.8, 0.8), device="cpu")
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    "steps, error, words",
    [
        (list, ValueError, "at least one step"),
        (lambda: [("median", 1)], TypeError, "filters.Step"),
        (lambda: [filters.Step("mode", radius=1)], ValueError, "'top_hat'"),
        (lambda: [filters.Step("median")], TypeError, "needs a radius"),
        (lambda: [filters.Step("gaussian", radius=1)], TypeError, "takes sigma, not radius"),
        (lambda: [filters.Step("difference_of_gaussians", sigma=1, sigma2=65)], ValueError, "sigma2 along x"),
    ],
)
def test_a_bad_chain_raises(steps, error, words):
    with pytest.raises(error, match=words):
        filters.chain(STACK, steps())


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
