"""CuPy, PyTorch and JAX. Each test is skipped without its library, or without a card if it needs one."""

import numpy as np
import pytest
from scipy import ndimage

import imagekit

STACK = np.random.default_rng(0).random((16, 64, 80), np.float32)
EXPECTED = ndimage.maximum_filter(STACK, 3)
# About a tenth of a second, in clock cycles.
DELAY = 200_000_000


def dilated(array, **options):
    return imagekit.filters.maximum(array, 1, footprint="box", **options)


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        source = (
            'extern "C" __global__ void stall(long long n) { for (auto t = clock64(); clock64() - t < n;); }'
        )
        self.kernel = self.module.RawKernel(source, "stall")
        self.upload, self.download = self.module.asarray, self.module.asnumpy

    def stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def stall(self):
        self.kernel((1,), (1,), (np.int64(DELAY),))


class PyTorch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        if not self.module.cuda.is_available():
            pytest.skip("needs a card")
        self.upload, self.download = (
            lambda array: self.module.from_numpy(array).cuda(),
            lambda array: array.cpu().numpy(),
        )

    def stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def stall(self):
        self.module.cuda._sleep(DELAY)


@pytest.fixture(params=[CuPy, PyTorch])
def library(request):
    return request.param()


@pytest.mark.parametrize("is_ordered", [True, False])
def test_a_job_waits_for_the_callers_stream(library, is_ordered, monkeypatch):
    late, array = library.upload(STACK), library.upload(np.zeros_like(STACK))
    with library.stream():
        # Loading a kernel, or allocating, may wait for the whole device.
        array[...] = array + 0
        library.stall()
        dilated(array)
        if not is_ordered:
            # DLPack's word for no waiting.
            monkeypatch.setattr(imagekit._libraries.native, "stream", lambda gpu: -1)
        library.stall()
        array[...] = late
        found = dilated(array)
        assert np.array_equal(library.download(found), EXPECTED) == is_ordered


def test_the_callers_stream_waits_for_a_job(library):
    stack = np.random.default_rng(0).random((64, 512, 512), np.float32)
    array = library.upload(stack)
    expected = imagekit.filters.median(stack, 4, device="gpu")
    for _ in range(2):
        with library.stream():
            found = imagekit.filters.median(array, 4)
            copy = found + 0
            found[...] = 0
            np.testing.assert_array_equal(library.download(copy), expected)


def test_any_strides_stay_on_the_device(library):
    colours = library.upload(np.moveaxis(STACK[:3], 0, -1).copy())[::2]
    found = dilated(colours, channel_axis=-1)
    assert type(found) is type(colours) and found.device == colours.device
    np.testing.assert_array_equal(
        library.download(found), ndimage.maximum_filter(library.download(colours), (3, 3, 1))
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float64])
def test_a_batch_with_one_channel(library, dtype):
    batch = (STACK[:, None] * 200).astype(dtype)
    found = library.download(dilated(library.upload(batch), axes="TCYX"))
    np.testing.assert_array_equal(found, ndimage.maximum_filter(batch, (1, 1, 3, 3)), strict=True)


def test_movies_stay_on_the_device(library, drifting):
    movie, track = drifting(12)
    array = library.upload(movie.astype(np.float32))
    found = imagekit.drift(array)
    np.testing.assert_allclose(np.transpose(found.shift.yx), track, atol=0.05)
    np.testing.assert_allclose(imagekit.register_each(array[0], array).shift.y, track[:, 0], atol=0.05)
    np.testing.assert_allclose(
        library.download(found.correct(array)),
        found.correct(movie.astype(np.float32), device="cpu"),
        atol=0.5,
    )


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool"])
def test_tensors_on_the_host(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(STACK).requires_grad_().to(getattr(torch, dtype))
    found = dilated(tensor)
    assert found.dtype == tensor.dtype
    np.testing.assert_array_equal(
        found.float().numpy(), ndimage.maximum_filter(tensor.detach().float().numpy(), 3)
    )


def test_jax_on_its_default_device():
    jax = pytest.importorskip("jax")
    array = jax.numpy.asarray(STACK).transpose(2, 1, 0)
    found = dilated(array, axes="XYZ")
    assert isinstance(found, jax.Array) and found.devices() == array.devices()
    np.testing.assert_array_equal(found, EXPECTED.T)
