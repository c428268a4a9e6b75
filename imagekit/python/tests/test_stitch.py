import pickle

import numpy as np
import pytest
import tifffile
import zarr
from skimage import transform

import imagekit


def test_arrays_give_the_scene(tiled):
    scene, tiles, true, staged = tiled(3, 3)
    mosaic = pickle.loads(pickle.dumps(imagekit.stitch(tiles, staged, cval=0)))
    np.testing.assert_allclose(mosaic.positions - mosaic.positions[0], true - true[0], atol=0.05)
    top, left = true.min(axis=0)
    np.testing.assert_array_equal(mosaic[8:-8, 8:-8], scene[top + 8 : -8, left + 8 : -8])
    links = mosaic.placement.links
    np.testing.assert_allclose(links.offset, true[links.tiles[:, 1]] - true[links.tiles[:, 0]], atol=0.05)
    assert set(mosaic.placement.basis) == {"links"} and "9 tiles, 0 doubtful" in repr(mosaic)


def test_a_grid_of_files_is_written_with_its_calibration(tiled):
    _, tiles, true, _ = tiled(2, 3)
    for number, tile in enumerate(tiles):
        imagekit.imwrite(f"tile_{number}.tif", np.stack([tile, tile // 2]), axes="CYX", spacing=0.5)
    mosaic = imagekit.stitch(".", pattern="tile_{p}.tif", overlap=25, grid=(2, 3))
    np.testing.assert_allclose(mosaic.positions - mosaic.positions[0], true - true[0], atol=0.05)
    assert (mosaic.axes, mosaic.spacing) == ("CYX", {"Y": 0.5, "X": 0.5})
    assert len(pickle.dumps(mosaic)) < tiles[0].nbytes

    imagekit.imwrite("mosaic.ome.tif", mosaic)
    imagekit.imwrite("mosaic.ome.zarr", mosaic, channel_names=["a", "b"])
    np.testing.assert_array_equal(tifffile.imread("mosaic.ome.tif"), mosaic)
    np.testing.assert_array_equal(zarr.open("mosaic.ome.zarr")["0"][0, :, 0], mosaic.to_dask(50).compute())
    with pytest.raises(ValueError, match="part of the input"):
        imagekit.imwrite("tile_0.tif", mosaic, overwrite=True)


def test_a_mosaic_that_is_given_a_spacing_keeps_its_pyramid():
    mosaic = imagekit.stitch([np.ones((600, 600), np.uint8)] * 2, [(0, 0), (0, 500)], register=False)
    imagekit.imwrite("mosaic.ome.tif", mosaic, spacing=0.5)
    with tifffile.TiffFile("mosaic.ome.tif") as file:
        assert len(file.series[0].levels) == 4 and 'PhysicalSizeX="0.5"' in file.ome_metadata


def test_a_tile_that_matches_nothing_is_named(tiled, texture):
    _, tiles, _, staged = tiled(3, 3)
    tiles[4] = texture((96, 96), seed=5).astype(np.uint16)
    with pytest.warns(imagekit.UnreliableWarning, match="tile 4"):
        assert imagekit.stitch(tiles, staged).placement.basis[4] == "stage"


def test_flat_and_dark_images_undo_shading():
    flat = np.linspace(0.5, 1.5, 32, dtype=np.float32) * np.ones((16, 1), np.float32)
    tiles = [100 * flat + 7] * 2
    mosaic = imagekit.stitch(tiles, [(0, 0), (0, 24)], register=False, flat=flat, dark=np.full((16, 32), 7))
    np.testing.assert_allclose(mosaic, np.full((16, 56), 100), rtol=1e-5)


def test_a_later_round_is_aligned(texture):
    scene, staged = texture((300, 300), sigma=2), [(y, x) for y in (20, 130) for x in (20, 130)]
    turned = transform.rotate(scene, 1, order=3, mode="reflect")
    first, later = (
        imagekit.Scan.from_arrays([np.float32(each[y : y + 144, x : x + 144]) for y, x in staged], staged)
        for each in (scene, turned)
    )
    mosaic = pickle.loads(pickle.dumps(imagekit.stitch(first, cycles=[later], crop_to_first=True)))
    assert mosaic.shape == (2, 254, 254) and set(mosaic.rounds[0].footing) == {"matched"}
    assert np.std(mosaic[0, 10:-10, 10:-10] - mosaic[1, 10:-10, 10:-10]) < 3


@pytest.mark.parametrize(
    "arguments, options, error, words",
    [
        (["absent.txt"], {}, FileNotFoundError, "absent.txt"),
        ([[np.ones((9, 9))]], {}, TypeError, "positions"),
        ([[np.ones((9, 9))], [(0, 0), (1, 1)]], {}, ValueError, "a row"),
        ([[np.ones((9, 9))], [(0, np.nan)]], {}, ValueError, "position"),
        (["."], {"pattern": "r{r}c{c}.tif"}, ValueError, "overlap="),
        (["."], {"pattern": "r{r}c{c}.tif", "overlap": 0.1}, ValueError, "percent"),
    ],
)
def test_bad_input_raises(arguments, options, error, words):
    with pytest.raises(error, match=words):
        imagekit.stitch(*arguments, **options)
