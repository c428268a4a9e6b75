import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import imagekit


@pytest.mark.parametrize("reference", ["mean", "first", "previous"])
def test_the_track_is_found(drifting, reference):
    movie, track = drifting(12)
    found = imagekit.drift(movie, reference=reference)
    assert found.ok.all()
    np.testing.assert_allclose(np.transpose(found.shift.yx), track, atol=0.1)


def test_shifts_count_from_a_reference(drifting):
    movie, track = drifting(6)
    found = imagekit.drift(movie, reference=movie[3].astype(float))
    np.testing.assert_allclose(np.transpose(found.shift.yx), track - track[3], atol=0.05)


def test_one_channel_leads_and_all_are_corrected(drifting):
    movie, _ = drifting(8)
    both = np.stack([np.zeros_like(movie), movie], axis=-1)
    still = imagekit.drift(both, axes="TYXC").correct(both, axes="TYXC", edges="crop")
    assert still.shape == (8, 60, 61, 2) and not still[..., 0].any()
    assert still[..., 1].std(axis=0).mean() < 12


@pytest.mark.parametrize("model, edges", [("translation", "pad"), ("rigid", "keep"), ("piecewise", "crop")])
def test_a_file_gives_what_the_command_does(texture, command, model, edges):
    scene, (y, x) = texture((128, 128)), np.mgrid[16:112, 16:112]
    bend = 1.5 if model == "piecewise" else 0
    frames = [
        ndimage.map_coordinates(scene, [y + t / 2, x - t + bend * np.sin(y / 20 + t)]) for t in range(8)
    ]
    tifffile.imwrite("movie.tif", np.uint16(frames), imagej=True, metadata={"axes": "TYX"})
    words = f"drift movie.tif -o still.tif --shifts theirs.csv --model {model} --edges {edges} --device cpu"
    subprocess.run([command, *words.split()], check=True)
    movie = imagekit.open("movie.tif")
    found = pickle.loads(pickle.dumps(imagekit.drift(movie, model=model, device="cpu")))
    np.testing.assert_array_equal(
        found.correct(movie, edges=edges, device="cpu"), tifffile.imread("still.tif")
    )
    assert ("8 deformed" in repr(found)) == (model == "piecewise")

    found.to_csv("ours.csv")
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        found.to_csv("ours.csv")
    saved = imagekit.Drift.from_csv("ours.csv", movie)
    np.testing.assert_allclose(saved.matrix, found.matrix, atol=1e-3)
    assert [each is None for each in saved.fields] == [each is None for each in found.fields]


def test_the_slices_of_a_file_are_taken_as_time(drifting):
    movie, track = drifting(6)
    tifffile.imwrite("pages.tif", movie, metadata=None)
    pages = imagekit.open("pages.tif")
    found = imagekit.drift(pages)
    np.testing.assert_allclose(found.shift.y, track[:, 0], atol=0.05)
    np.testing.assert_array_equal(found.correct(pages), found.correct(movie))


def test_a_line_offset_is_told_of_or_corrected(drifting):
    movie, _ = drifting(6, side=96)
    movie[:, 1::2] = np.roll(movie[:, 1::2], 1, axis=2)
    with pytest.warns(imagekit.ImagekitWarning, match="line_offset='auto'"):
        imagekit.drift(movie)
    assert imagekit.drift(movie, line_offset="auto").line_offset == pytest.approx(1, abs=0.05)


def test_marked_frames_are_named(drifting):
    movie, _ = drifting(10)
    movie[4] = 0
    with pytest.warns(imagekit.UnreliableWarning, match=r"1 of 10 frames .*\(4\)"):
        found = imagekit.drift(movie)
    assert found.status[4] == "no-signal"
    with pytest.raises(ValueError, match="10 frames of shape"):
        found.correct(movie[1:])


def test_an_exception_of_a_stored_array_comes_through(drifting):
    class Broken:
        chunks, shape, dtype = None, (8, 64, 64), np.dtype("u2")

        def __getitem__(self, key):
            raise KeyError("no such chunk")

    with pytest.raises(KeyError, match="no such chunk"):
        imagekit.drift(Broken())
