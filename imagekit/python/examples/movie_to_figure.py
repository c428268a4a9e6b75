"""From a microscope's movie to a figure of its drift: `python movie_to_figure.py MOVIE FIGURE.png [--napari]`."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import imagekit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("movie", help="an ND2, CZI, LIF, TIFF or any other file that imagekit opens")
parser.add_argument("figure")
parser.add_argument("--napari", action="store_true", help="also show the movies in napari")
args = parser.parse_args()

movie = imagekit.open(args.movie)
drift = imagekit.drift(movie)
print(movie, drift, sep="\n")
still = drift.correct(movie)
clean = imagekit.filters.median(still, radius=imagekit.Xyz(x=1.0, y=1.0, z=0.0), axes=movie.axes)

# The mean over all but Y and X is blurred by drift, and sharp without it.
others = tuple(number for number, axis in enumerate(movie.axes) if axis not in "YX")
means = {"as recorded": np.mean(movie, others), "corrected and filtered": np.mean(clean, others)}
unit, width, height = "px", 1.0, 1.0
if {"X", "Y"} <= movie.spacing.keys():
    unit, width, height = "µm", movie.spacing["X"], movie.spacing["Y"]

figure, (*panels, track) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
black, white = np.nanpercentile(means["corrected and filtered"], [0.5, 99.8])
for panel, (title, mean) in zip(panels, means.items(), strict=True):
    extent = (0, mean.shape[1] * width, mean.shape[0] * height, 0)
    panel.imshow(mean, cmap="gray", vmin=black, vmax=white, extent=extent)
    panel.set(title=f"Mean, {title}", xlabel=f"x ({unit})", ylabel=f"y ({unit})")
track.plot(drift.shift.x * width, label="x")
track.plot(drift.shift.y * height, label="y")
track.set(title="Drift", xlabel="frame", ylabel=f"shift ({unit})")
track.legend()
figure.savefig(args.figure, dpi=150)

if args.napari:
    import napari

    viewer = napari.Viewer()
    # napari takes the samples of a colour for no axis.
    scale = movie.scale[: len(movie.axes.removesuffix("S"))]
    viewer.add_image(movie.to_dask(), name="as recorded", scale=scale)
    viewer.add_image(clean, name="corrected", scale=scale)
    napari.run()
