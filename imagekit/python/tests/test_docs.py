"""The examples of the docstrings, of the manual and of the script."""

import doctest
import importlib.util
import pkgutil
import re
import runpy
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import tifffile

import imagekit

PACKAGE = Path(__file__).parents[1]
MODULES = [
    imagekit,
    *(importlib.import_module(f"imagekit.{each.name}") for each in pkgutil.iter_modules(imagekit.__path__)),
]
# The examples of a page share their names. One that begins by importing CuPy or PyTorch runs only with that.
PAGES = [
    PACKAGE / "README.md",
    *(
        PACKAGE.parents[1] / name
        for name in ("README.md", "docs/python.md", "docs/dask.md", "docs/filters.md")
    ),
]


def examples():
    """The public classes have the package for their module, so doctest's own search would miss them."""
    found = {}
    for name in imagekit.__all__:
        for test in doctest.DocTestFinder().find(
            getattr(imagekit, name), name, module=False if name != "filters" else None
        ):
            found[test.name] = test
    found["imagekit"] = doctest.DocTestFinder(recurse=False).find(imagekit)[0]
    return [test for test in found.values() if test.examples]


@pytest.mark.parametrize("test", examples(), ids=lambda test: test.name)
def test_a_docstring(test, request):
    if test.name == "Image4d":
        request.getfixturevalue("gpu")
    test.globs = {"np": np, "imagekit": imagekit}
    assert doctest.DocTestRunner().run(test).failed == 0


def test_no_docstring_is_missed():
    written = sum(Path(module.__file__).read_text().count(">>> ") for module in MODULES)
    assert written == sum(len(test.examples) for test in examples())


@pytest.fixture
def files(drifting, tiled):
    """Those that the manual names. A file is known by its content."""
    about = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite(
        "movie.tif", np.stack([drifting(12)[0]] * 2, axis=1), imagej=True, resolution=(2, 2), metadata=about
    )
    Path("movie.nd2").write_bytes(Path("movie.tif").read_bytes())
    Path("tiles").mkdir()
    for number, tile in enumerate(tiled(2, 2, side=200, step=180)[1]):
        tifffile.imwrite(f"tiles/r{number // 2}_c{number % 2}.tif", tile)


@pytest.mark.filterwarnings("ignore:.*display mode:imagekit.ImagekitWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_a_page(page, files):
    blocks, names = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL), {}
    assert blocks
    for block in blocks:
        needed = re.match(r"import (cupy|torch)\b", block)
        if not needed or importlib.util.find_spec(needed[1]):
            exec(compile(block, page, "exec"), names)  # noqa: S102


def test_the_script_draws_a_figure(files, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["movie_to_figure.py", "movie.tif", "figure.png"])
    means = runpy.run_path(str(PACKAGE / "examples/movie_to_figure.py"))["means"]
    assert matplotlib.image.imread("figure.png").shape[:2] == (600, 1800)
    assert means["corrected and filtered"][8:-8, 8:-8].std() > 1.1 * means["as recorded"][8:-8, 8:-8].std()
