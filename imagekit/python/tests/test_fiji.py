"""The macro, in ImageJ with no screen."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

import imagekit

MACRO = Path(__file__).parents[2] / "fiji/Imagekit_.ijm"
JAR = os.environ.get("IMAGEJ_JAR", "/usr/share/java/ij.jar")
pytestmark = pytest.mark.skipif(
    not (os.path.exists(JAR) and shutil.which("xvfb-run")), reason="needs ImageJ and Xvfb"
)


def test_filters_and_drift_keep_the_calibration(drifting, command):
    movie = np.stack([drifting(6)[0]] * 2, axis=1)
    about = {"axes": "TCYX", "unit": "um", "finterval": 2.0}
    tifffile.imwrite("my movie.tif", movie, imagej=True, resolution=(2, 2), metadata=about)
    Path("bin ary").symlink_to(command)
    os.mkdir("temp")
    here = os.getcwd()
    jobs = {
        "median": "job=median radius=1,0.5,0 unit=micron",
        "dog": "job=dog radius=1 sigma2=3",
        "drift": "job=drift channel=2",
    }
    runs = "".join(
        f'selectImage(original); runMacro("{MACRO}", "{settings} command=[{here}/bin ary]"); print(getTitle()); saveAs("Tiff", "{here}/{name}.tif");'
        for name, settings in jobs.items()
    )
    Path("test.ijm").write_text(f"""
        open("{here}/my movie.tif"); original = getImageID(); makeRectangle(1, 2, 3, 4); setOption("Changes", true);
        {runs}
        selectImage(original); print(getTitle(), selectionType(), is("changes"));
        runMacro("{MACRO}", "job=mean radius=99 command={command}");
    """)
    java = ["xvfb-run", "--auto-servernum", "java", f"-Djava.io.tmpdir={here}/temp", f"-Duser.home={here}"]
    said = subprocess.run(
        [*java, "-jar", JAR, "-batch", "test.ijm"], check=False, capture_output=True, text=True, timeout=120
    ).stdout

    for line in ("my movie.tif - median\n", "my movie.tif - drift\n", "my movie.tif 0 1\n", "32"):
        assert line in said
    expected = {
        "median": imagekit.filters.median(movie, (1, 2), axes="TCYX"),
        "dog": imagekit.filters.difference_of_gaussians(movie, 1, 3, axes="TCYX", device="cpu"),
        "drift": imagekit.drift(movie, axes="TCYX", device="cpu").correct(movie, axes="TCYX", device="cpu"),
    }
    for name, pixels in expected.items():
        with tifffile.TiffFile(f"{name}.tif") as file:
            np.testing.assert_array_equal(file.asarray(), pixels)
            about = file.imagej_metadata
            assert (file.pages[0].resolution, about["finterval"], about["frames"]) == ((2, 2), 2, 6)
    assert not [name for name in os.listdir("temp") if name.startswith("imagekit")]
