"""Arrays on a GPU, which may be the simulator's, through DLPack."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import imagekit

pytestmark = pytest.mark.usefixtures("gpu")
PIXELS = np.random.default_rng(0).integers(0, 4000, (2, 3, 12, 16), np.uint16)


def on_gpu(array):
    layers = imagekit.Image4d(array.reshape((1,) * (4 - array.ndim) + array.shape))
    return layers.read((0,) * (4 - array.ndim), like=imagekit.DeviceArray((1,), "uint8", 0))


def on_host(array):
    return imagekit._libraries.to_numpy(array)


class Producer:
    """An array of some other library, which notes what it is asked."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.streams = array, array.shape, array.dtype, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


def test_a_filter_stays_on_the_device_and_names_its_stream():
    given = Producer(on_gpu(PIXELS))
    found = imagekit.filters.maximum(given, 1, footprint="box", axes="CZYX")
    assert (type(found), found.shape, found.dtype) == (imagekit.DeviceArray, PIXELS.shape, "uint16")
    np.testing.assert_array_equal(on_host(found), ndimage.maximum_filter(PIXELS, (1, 3, 3, 3)))
    # 0, 1 and 2 stand for default streams.
    assert len(given.streams) == 1 and given.streams[0] > 2


def test_a_chain_stays_on_the_device():
    steps = [imagekit.filters.Step(name, radius=1, footprint="box") for name in ("closing", "top_hat")]
    found, box = imagekit.filters.chain(on_gpu(PIXELS), steps, axes="CZYX"), (1, 3, 3, 3)
    assert isinstance(found, imagekit.DeviceArray)
    np.testing.assert_array_equal(
        on_host(found), ndimage.white_tophat(ndimage.grey_closing(PIXELS, box), box)
    )


@pytest.mark.parametrize("device", [None, "cpu"])
def test_each_channel_and_frame_is_resampled(device):
    found = imagekit.shift(on_gpu(PIXELS), (1, -2), axes="CTYX", device=device)
    np.testing.assert_array_equal(on_host(found), ndimage.shift(PIXELS, (0, 0, 1, -2), order=0))


def test_a_pair_is_registered_and_written(texture):
    scene = texture((40, 40), sigma=1).astype(np.float32)
    reference, moving = on_gpu(scene[4:36, 4:36].copy()), on_gpu(scene[3:35, 6:38].copy())
    assert imagekit.register(reference, moving).shift.yx == pytest.approx((1, -2), abs=0.05)
    imagekit.imwrite("moving.tif", moving)
    np.testing.assert_array_equal(imagekit.imread("moving.tif"), scene[3:35, 6:38])


def test_an_order_that_cannot_be_changed_is_refused():
    with pytest.raises(ValueError, match="C, T, Z, Y, X"):
        imagekit.filters.maximum(on_gpu(PIXELS), 1, axes="ZCYX")


def test_parts_of_an_image4d_are_numpys():
    images, expected = imagekit.Image4d.zeros(PIXELS.shape, np.uint16), np.zeros_like(PIXELS)
    for key in [np.s_[1], np.s_[:, -1], np.s_[0, 1], np.s_[...]]:
        images[key] = expected[key] = PIXELS[key]
        np.testing.assert_array_equal(images, expected)
        np.testing.assert_array_equal(images[key], PIXELS[key])
    images[0] = on_gpu(PIXELS[1])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(images))[0], PIXELS[1])
    with pytest.raises(IndexError):
        images[2]
    with pytest.raises(TypeError, match="uint16"):
        images[0] = PIXELS[0] / 2


def test_crops_are_looked_up():
    stacks, crops = imagekit.Image4d(PIXELS), imagekit.Image4d.zeros((1, 3, 12, 16), np.uint16)
    crops.cut_crops(
        np.hstack([PIXELS[1, 0], PIXELS[0, 1], np.ones((12, 16), np.uint16)]), [(0, 0), (0, 16), (0, 32)]
    )
    layer, score = stacks.best_layers(crops)
    np.testing.assert_allclose([layer, score], [[1, 0, np.nan], [1, 1, np.nan]], atol=1e-5)
    expected = np.corrcoef(PIXELS[0, 0].ravel(), PIXELS[1, 0].ravel())[0, 1]
    assert stacks.layer_scores(crops[0])[0, 0] == pytest.approx(expected, abs=1e-5)
