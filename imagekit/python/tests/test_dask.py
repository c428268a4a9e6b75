"""A cluster of processes gives the results of one, to the last bit."""

import os
import signal
import tempfile
import threading

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
import tifffile
import zarr
from scipy import ndimage

import imagekit


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    # Dask closes a worker that is away this long after it was lost, as one is that a later test has just killed again.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(**options, local_directory=tmp_path_factory.mktemp("dask")) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    imagekit.configure(device="cpu")
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def tasks_run(client):
    """How many of our tasks the cluster has run."""
    return client.run_on_scheduler(
        lambda dask_scheduler: sum(
            prefix.state_counts["memory"]
            for name, prefix in dask_scheduler.task_prefixes.items()
            if name == "imagekit_task"
        )
    )


class Fatal:
    """An array that kills the first worker to read a certain index."""

    def __init__(self, array, index):
        self.array, self.index, self.client, self.mark = array, index, os.getpid(), os.path.abspath("killed")
        self.chunks, self.shape, self.dtype, self.ndim = None, array.shape, array.dtype, array.ndim

    def __getitem__(self, key):
        if (
            os.getpid() != self.client
            and self.index in range(self.shape[0])[key[0]]
            and not os.path.exists(self.mark)
        ):
            open(self.mark, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.array[key]


def assert_same_drift(found, expected):
    np.testing.assert_array_equal(found.matrix, expected.matrix)
    np.testing.assert_array_equal(found.status, expected.status)
    np.testing.assert_equal(found.fields, expected.fields)


def assert_same_store(found, expected):
    found, expected = zarr.open(found), zarr.open(expected)
    assert dict(found.attrs) == dict(expected.attrs) and sorted(found) == sorted(expected)
    for level in expected:
        np.testing.assert_array_equal(found[level], expected[level], strict=True)


@pytest.mark.parametrize(
    "name", ["minimum", "mean", "median", "variance", "gaussian", "top_hat", "difference_of_gaussians"]
)
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_filters_have_halos(name, dtype):
    image, filter = (
        (np.random.default_rng(0).random((2, 5, 30, 40)) * 4000).astype(dtype),
        getattr(imagekit.filters, name),
    )
    found = filter(da.from_array(image, (1, 2, 11, 17)), (3, 1, 2.5), axes="CZYX")
    expected = filter(image, (3, 1, 2.5), axes="CZYX")
    assert isinstance(found, da.Array) and found.dtype == expected.dtype
    np.testing.assert_array_equal(found.compute(), expected, strict=True)


@pytest.mark.parametrize("dtype", [bool, np.uint16])
def test_a_chain_has_the_halos_of_all_its_steps(dtype):
    filters, stack = imagekit.filters, np.random.default_rng(0).integers(0, 3, (9, 30, 40)).astype(dtype)
    steps = [
        filters.Step("median", radius=1),
        filters.Step("closing", radius=(0, 2, 1)),
        filters.Step("variance", radius=1),
    ]
    expected = filters.variance(filters.closing(filters.median(stack, 1), (0, 2, 1)), 1)
    found = filters.chain(da.from_array(stack, (3, 11, 17)), steps)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found.compute(), expected, strict=True)


def test_a_filter_outlasts_a_worker(client):
    stack = np.random.default_rng(0).integers(0, 4000, (24, 40, 40), np.uint16)
    found = imagekit.filters.median(da.from_array(Fatal(stack, 12), (4, 20, 40), name=False, meta=stack), 2)
    np.testing.assert_array_equal(found.compute(), imagekit.filters.median(stack, 2))
    assert os.path.exists("killed")


@pytest.mark.filterwarnings("ignore::imagekit.ImagekitWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reference": "previous", "method": "fast"},
        {"reference": "first", "mask": np.arange(48)[:, None] > np.zeros(48) + 5, "line_offset": 0.2},
        {"model": "rigid", "max_shift": 5},
    ],
    ids=["mean", "previous", "first", "rigid"],
)
def test_drift_by_runs_of_frames(client, drifting, options):
    movie, before = drifting(24 if "model" in options else 300, side=48)[0], tasks_run(client)
    lazy = da.from_array(movie, (70, 30, 48))
    found, expected = imagekit.drift(lazy, **options), imagekit.drift(movie, **options)
    assert_same_drift(found, expected)
    assert tasks_run(client) > before
    np.testing.assert_array_equal(
        found.correct(lazy, edges="crop").compute(), expected.correct(movie, edges="crop")
    )


def test_fields_from_the_pages_of_a_file(client, texture):
    scene, (y, x) = texture((96, 96)), np.mgrid[16:80, 16:80]
    frames = [ndimage.map_coordinates(scene, [y + np.cos(t), x + np.sin(y / 15 + t)]) for t in range(270)]
    tifffile.imwrite("pages.tif", np.int32(frames), metadata=None)
    movie = imagekit.open("pages.tif")
    found = imagekit.drift(movie, model="piecewise", client=client)
    assert_same_drift(found, imagekit.drift(movie, model="piecewise"))
    assert all(found.fields)
    np.testing.assert_array_equal(found.correct(movie.to_dask((100, 64, 64))).compute(), found.correct(movie))


@pytest.mark.filterwarnings("ignore::imagekit.ImagekitWarning")
def test_dim_frames_with_dust(client, texture, moved):
    rng, scene, dust = (
        np.random.default_rng(0),
        texture((64, 64), sigma=2),
        texture((48, 48), seed=3, sigma=0.5),
    )
    frames = np.stack([moved(scene, (t / 30, 0))[8:56, 8:56] for t in range(128)])
    for movie in (frames + dust, frames + rng.normal(0, 700, frames.shape)):
        assert_same_drift(imagekit.drift(movie, client=client), imagekit.drift(movie))


def test_drift_outlasts_a_worker(client, drifting):
    movie, _ = drifting(600, side=48)
    found = imagekit.drift(Fatal(movie, 400), reference="first", client=client)
    assert_same_drift(found, imagekit.drift(movie, reference="first"))
    assert os.path.exists("killed")


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_workers_stitch_files_into_a_store(client, tiled, version):
    # The mosaic is wider than a block.
    _, tiles, _, _ = tiled(2, 46, side=120, step=96)
    for number, tile in enumerate(tiles):
        for name, plane in (("dapi", tile), ("gfp", 3000 - tile)):
            tifffile.imwrite(f"r{number // 46}_c{number % 46}_{name}.tif", plane)
    layout, before = {"pattern": "r{r}_c{c}_{ch}.tif", "overlap": 20, "order": 1}, tasks_run(client)
    found, expected = imagekit.stitch(".", **layout, client=client), imagekit.stitch(".", **layout)
    np.testing.assert_array_equal(found.positions, expected.positions)
    assert tasks_run(client) >= before + 3
    before = tasks_run(client)
    imagekit.imwrite("found.ome.zarr", found, zarr_version=version, client=client)
    imagekit.imwrite("expected.ome.zarr", expected, zarr_version=version)
    assert_same_store("found.ome.zarr", "expected.ome.zarr")
    assert tasks_run(client) >= before + 4 and not [name for name in os.listdir() if name.startswith(".")]


@pytest.mark.parametrize("stage", ["placing", "fusing"])
def test_stitching_outlasts_a_worker(client, tiled, stage):
    _, tiles, _, staged = tiled(4, 5)
    valid, flat = np.arange(96) > np.zeros((96, 1)) + 1, np.linspace(0.9, 1.1, 96) * np.ones((96, 1))
    expected = imagekit.stitch(tiles, staged, mask=valid, flat=flat)
    lazy = [Fatal(tile, 0) if number == 7 else da.from_array(tile) for number, tile in enumerate(tiles)]
    if stage == "fusing":
        open("killed", "w").close()
    found = imagekit.stitch(lazy, staged, mask=valid, flat=flat)
    np.testing.assert_array_equal(found.positions, expected.positions)
    if stage == "fusing":
        os.remove("killed")
    imagekit.imwrite("found.ome.zarr", found)
    imagekit.imwrite("expected.ome.zarr", expected)
    assert_same_store("found.ome.zarr", "expected.ome.zarr")
    assert os.path.exists("killed")


def test_workers_write_a_dask_array(client):
    movie = np.random.default_rng(0).random((3, 2, 301, 517), np.float32)
    for name, array in (("found", da.from_array(movie, (2, 1, 200, 200))), ("expected", movie)):
        imagekit.imwrite(f"{name}.ome.zarr", array, axes="TCYX", channel_names=["a", "b"], zarr_version="0.5")
    assert_same_store("found.ome.zarr", "expected.ome.zarr")


def test_tasks_share_a_chunk(client):
    def counted(chunk, folder):
        tempfile.mkdtemp(dir=folder)
        return chunk

    os.mkdir("calls")
    channels = da.ones((5, 8, 8)).map_blocks(counted, os.path.abspath("calls"), meta=np.ones((0, 0, 0)))
    imagekit.imwrite("out.ome.zarr", channels + 1, axes="CYX")
    assert len(os.listdir("calls")) == 1 and (imagekit.imread("out.ome.zarr") == 2).all()


def test_an_array_that_cannot_be_pickled_is_read_here(client, drifting):
    movie = Fatal(drifting(8)[0], None)
    movie.handle = threading.Lock()
    assert_same_drift(imagekit.drift(movie, client=client), imagekit.drift(movie.array))


def test_a_job_may_call_another_on_its_own_thread(drifting):
    movie, _ = drifting(40)
    imagekit.imwrite("movie.tif", movie.astype(np.int32), axes="TYX")
    with dask.config.set(scheduler="synchronous"):
        found = imagekit.drift(imagekit.open("movie.tif").to_dask((1, 64, 64)))
    assert_same_drift(found, imagekit.drift(movie.astype(np.int32)))


def test_a_tasks_exception_comes_through_and_nothing_is_left(client):
    broken = da.ones((4, 64, 64), chunks=2).map_blocks(lambda block: block[9], dtype=float)
    with pytest.raises(IndexError):
        imagekit.imwrite("out.ome.zarr", broken[:, :4, :8])
    assert os.listdir() == []


def test_workers_take_the_gpus_in_turn(client):
    def device():
        imagekit._cluster.native.gpu_count, count = (lambda: 2), imagekit._cluster.native.gpu_count
        with imagekit._cluster.in_task(imagekit._jobs.Settings()):
            imagekit._cluster.native.gpu_count = count
            return imagekit._jobs.settings().device

    assert [client.submit(device, workers=[name], pure=False).result() for name in (0, 1)] == [
        "auto",
        "gpu:1",
    ]
