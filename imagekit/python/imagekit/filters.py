"""ImageJ's 3D filters, with ImageJ's values, and those that are made of them.

Each takes an array of NumPy, CuPy, PyTorch, JAX or Dask, and gives one of the same kind; a `File` gives NumPy's.
Channels and time points are filtered apart. Integers keep their type and round half up, as in ImageJ, where
scikit-image gives floats. But for the Gaussians, voxels beyond the image are left out.

Parameters
----------
radius, sigma, sigma2
    In voxels: one number for every axis in space, or one for each in the array's order, such as ``(z, y, x)``.
    0 leaves an axis out. Radii go up to 32, and sigmas to 64. With z left out, those of the minimum, the maximum, the
    opening, the closing and the top-hat go up to 128.
footprint
    ``"ellipsoid"``, as in ImageJ, or ``"box"``.
spacing
    The size of a voxel, likewise, or a `File`'s ``spacing``. The radius or sigma is then in its unit.
axes, channel_axis
    Letters from ``TZCYXS`` for the array's axes, or the number of that of its channels. Without, it is a plane or a
    stack.
out
    A NumPy array for the result. It may be the image itself.
device
    ``"cpu"``, ``"gpu"`` or ``"gpu:N"``. The default is the array's GPU, or else that of `imagekit.configure`.
"""

import functools
from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._cluster import in_task, of_caller
from ._filter_steps import Footprint, Spec, Step, spec_of
from ._jobs import Settings, job
from ._lazy import LazyImage
from ._libraries import is_dask, library_of
from ._named_axes import labelled
from ._operands import Operand, as_array, axes_of, working_type
from ._results import check_out, result_of
from ._vectors import Vector, along_xyz
from ._warnings import warn

__all__ = [
    "Step",
    "chain",
    "closing",
    "difference_of_gaussians",
    "gaussian",
    "maximum",
    "mean",
    "median",
    "minimum",
    "opening",
    "top_hat",
    "variance",
]

# The filters whose every result is a voxel of the image.
_SELECTING = ("minimum", "maximum", "opening", "closing")


class Options(TypedDict, total=False):
    """What every filter takes. See the module."""

    spacing: float | Vector | None
    axes: str | None
    channel_axis: int | None
    out: NDArray[Any] | None
    device: str | None


def minimum(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The least value around each voxel, or grey erosion. NaN is skipped.

    >>> imagekit.filters.minimum(np.array([[5, 3, 4, 9]], np.uint8), radius=1)
    array([[3, 3, 3, 4]], dtype=uint8)
    """
    return chain(image, [Step("minimum", radius=radius, footprint=footprint)], **options)


def maximum(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The greatest value around each voxel, or grey dilation. NaN is skipped.

    >>> imagekit.filters.maximum(np.array([[False, False, True, False]]), radius=1)
    array([[False,  True,  True,  True]])
    """
    return chain(image, [Step("maximum", radius=radius, footprint=footprint)], **options)


def mean(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The mean around each voxel. NaN spreads.

    >>> imagekit.filters.mean(np.array([[0.0, 3.0, 6.0]]), radius=1)
    array([[1.5, 3. , 4.5]])
    """
    return chain(image, [Step("mean", radius=radius, footprint=footprint)], **options)


def median(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The middle value around each voxel, or the mean of the middle two. NaN sorts last, and counts.

    >>> stack = np.full((5, 20, 30), 100, np.uint16)
    >>> stack[2, 10, 10] = 4095
    >>> int(imagekit.filters.median(stack, radius=(1, 2, 2)).max())
    100
    """
    return chain(image, [Step("median", radius=radius, footprint=footprint)], **options)


def variance(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The sample variance around each voxel, as float32. NaN spreads.

    >>> imagekit.filters.variance(np.array([[0, 2, 4]], np.uint8), radius=1)
    array([[2., 4., 2.]], dtype=float32)
    """
    return chain(image, [Step("variance", radius=radius, footprint=footprint)], **options)


def gaussian(image: Any, sigma: float | Vector, **options: Unpack[Options]) -> Any:
    """A Gaussian blur, cut at 4σ, in which the image's edges repeat. NaN spreads.

    >>> stack = np.ones((8, 32, 32), np.float32)
    >>> imagekit.filters.gaussian(stack, sigma=0.6, spacing=(1.0, 0.3, 0.3)).shape  # in µm
    (8, 32, 32)
    """
    return chain(image, [Step("gaussian", sigma=sigma)], **options)


def opening(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The maximum of the minimum, which removes what is bright and too small to hold the footprint.

    >>> imagekit.filters.opening(np.array([[1, 9, 1, 5, 5, 5]], np.uint8), radius=1)
    array([[1, 1, 1, 5, 5, 5]], dtype=uint8)
    """
    return chain(image, [Step("opening", radius=radius, footprint=footprint)], **options)


def closing(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The minimum of the maximum, which fills what is dark and too small to hold the footprint.

    >>> imagekit.filters.closing(np.array([[True, False, True, False, False, False]]), radius=1)
    array([[ True,  True,  True, False, False, False]])
    """
    return chain(image, [Step("closing", radius=radius, footprint=footprint)], **options)


def top_hat(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The image less its opening: the white top-hat, which subtracts the background from narrower objects.

    It is never negative, and stops at the greatest value of a signed type.

    >>> imagekit.filters.top_hat(np.array([[1, 9, 1, 5, 5, 5]], np.uint8), radius=1)
    array([[0, 8, 0, 0, 0, 0]], dtype=uint8)
    """
    return chain(image, [Step("top_hat", radius=radius, footprint=footprint)], **options)


def difference_of_gaussians(
    image: Any, sigma: float | Vector, sigma2: float | Vector | None = None, **options: Unpack[Options]
) -> Any:
    """The blur by `sigma` less that by `sigma2`, which by default is 1.6 times as large: a band-pass.

    Neither is rounded to an integer. The result is float32, or float64 for that and for integers of 32 and 64 bits.

    >>> spot = np.zeros((21, 21), np.uint8)
    >>> spot[10, 10] = 200
    >>> imagekit.filters.difference_of_gaussians(spot, 1, 2)[10, 10:14].round()
    array([24., 12., -1., -2.], dtype=float32)
    """
    return chain(image, [Step("difference_of_gaussians", sigma=sigma, sigma2=sigma2)], **options)


def chain(image: Any, steps: Iterable[Step], **options: Unpack[Options]) -> Any:
    """Several filters, each of the last one's result, in one pass. The values are those of the single calls.

    What lies between two steps stays on the device, and a Dask array exchanges its halos once.

    >>> from imagekit.filters import Step
    >>> row = np.array([[2, 2, 90, 2, 2, 7, 7, 2, 2, 2]], np.uint8)
    >>> imagekit.filters.chain(row, [Step("median", radius=1), Step("top_hat", radius=2)])
    array([[0, 0, 0, 0, 0, 5, 5, 0, 0, 0]], dtype=uint8)
    """
    return _chain(image, steps, **options)


def _chain(
    image: Any,
    steps: Iterable[Step],
    *,
    spacing: float | Vector | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    out: NDArray[Any] | None = None,
    device: str | None = None,
) -> Any:
    array = as_array(image)
    axes = axes_of(array, axes, channel_axis)
    spatial = _axes.spatial(axes)
    voxel = None if spacing is None else along_xyz("spacing", spacing, spatial, absent=1.0)
    if voxel and not all(side > 0 for side in voxel):
        raise ValueError(f"spacing must be above 0, not {spacing!r}")
    is_plane = "Z" not in axes or array.shape[axes.index("Z")] == 1
    specs = [spec_of(step, spatial, voxel, is_plane) for step in steps]
    if isinstance(array, LazyImage) and array._has_assumed_axes and native.filter_reach(specs)[2]:
        warn(
            [
                "the file does not name its axes, so its pages are mixed as slices; if they are not, open it with planes="
            ]
        )
    stored = library_of(array).type_name(array)
    dtype = functools.reduce(_result_type, specs, stored)
    check_out(out, tuple(array.shape), dtype)
    if is_dask(array) and out is None:
        return labelled(_by_chunks(array, axes, specs, dtype, device), axes)
    return _apply(array, axes, specs, out, device)


def _computes(spec: Spec, stored: str) -> bool:
    """Whether a filter makes values that its image's type may lack."""
    if spec.name == "top_hat":
        return stored != "bool"
    return spec.name != "median" and spec.name not in _SELECTING


def _result_type(stored: str, spec: Spec) -> str:
    computes = _computes(spec, stored)
    return native.filtered_type([spec], working_type(stored, computes)) if computes else stored


def _apply(array: Any, axes: str, specs: list[Spec], out: NDArray[Any] | None, device: str | None) -> Any:
    stored = library_of(array).type_name(array)
    if specs[1:] and working_type(stored) != stored and not all(spec.name in _SELECTING for spec in specs):
        # The engines lack this type, and the first result may have to be rounded to it.
        return _apply(_apply(array, axes, specs[:1], None, device), axes, specs[1:], out, device)
    operand = Operand.of(array, axes, any(_computes(spec, stored) for spec in specs))
    types = native.filtered_type(specs, operand.dtype), functools.reduce(_result_type, specs, stored)
    with job(", ".join(spec.name for spec in specs), operand.device(device)) as own:
        fill = functools.partial(native.apply_filter, own, specs, operand.image)
        return result_of(array, array.shape, axes, types, fill, out)


def _by_chunks(array: Any, axes: str, specs: list[Spec], dtype: str, device: str | None) -> Any:
    reach = dict(zip("XYZ", native.filter_reach(specs), strict=True))
    depth = {
        number: min(reach.get(axis, 0), side) if count > 1 else 0
        for number, (axis, side, count) in enumerate(zip(axes, array.shape, array.numblocks, strict=True))
    }
    work = functools.partial(_of_chunk, axes=axes, specs=specs, caller=of_caller(device))
    return array.map_overlap(
        work, depth, boundary="none", dtype=np.dtype(dtype), meta=array._meta.astype(dtype)
    )


def _of_chunk(chunk: Any, axes: str, specs: list[Spec], caller: Settings) -> Any:
    with in_task(caller):
        return _apply(as_array(chunk), axes, specs, None, None)
