"""ImageJ's 3D filters, with ImageJ's values.

Each takes an array of NumPy, CuPy, PyTorch, JAX or Dask, and gives one of the same kind; a `File` gives NumPy's.
Channels and time points are filtered apart. Integers keep their type and round half up, as in ImageJ, where
scikit-image gives floats. But for the Gaussian, voxels beyond the image are left out.

Parameters
----------
radius, sigma
    In voxels: one number for every axis in space, or one for each in the array's order, such as ``(z, y, x)``.
    0 leaves an axis out. Radii go up to 32, and sigmas to 64.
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
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._cluster import in_task, of_caller
from ._jobs import Settings, job
from ._lazy import LazyImage
from ._libraries import is_dask, library_of
from ._named_axes import labelled
from ._operands import Operand, as_array, axes_of
from ._results import check_out, result_of, result_type
from ._vectors import Vector, along_xyz
from ._warnings import warn

__all__ = ["gaussian", "maximum", "mean", "median", "minimum", "variance"]

Footprint: TypeAlias = Literal["ellipsoid", "box"]
_Spec: TypeAlias = tuple[str, tuple[float, ...], str]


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
    return _filter("minimum", image, radius, footprint, **options)


def maximum(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The greatest value around each voxel, or grey dilation. NaN is skipped.

    >>> imagekit.filters.maximum(np.array([[False, False, True, False]]), radius=1)
    array([[False,  True,  True,  True]])
    """
    return _filter("maximum", image, radius, footprint, **options)


def mean(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The mean around each voxel. NaN spreads.

    >>> imagekit.filters.mean(np.array([[0.0, 3.0, 6.0]]), radius=1)
    array([[1.5, 3. , 4.5]])
    """
    return _filter("mean", image, radius, footprint, **options)


def median(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The middle value around each voxel, or the mean of the middle two. NaN sorts last, and counts.

    >>> stack = np.full((5, 20, 30), 100, np.uint16)
    >>> stack[2, 10, 10] = 4095
    >>> int(imagekit.filters.median(stack, radius=(1, 2, 2)).max())
    100
    """
    return _filter("median", image, radius, footprint, **options)


def variance(
    image: Any, radius: float | Vector, *, footprint: Footprint = "ellipsoid", **options: Unpack[Options]
) -> Any:
    """The sample variance around each voxel, as float32. NaN spreads.

    >>> imagekit.filters.variance(np.array([[0, 2, 4]], np.uint8), radius=1)
    array([[2., 4., 2.]], dtype=float32)
    """
    return _filter("variance", image, radius, footprint, **options)


def gaussian(image: Any, sigma: float | Vector, **options: Unpack[Options]) -> Any:
    """A Gaussian blur, cut at 4σ, in which the image's edges repeat. NaN spreads.

    >>> stack = np.ones((8, 32, 32), np.float32)
    >>> imagekit.filters.gaussian(stack, sigma=0.6, spacing=(1.0, 0.3, 0.3)).shape  # in µm
    (8, 32, 32)
    """
    return _filter("gaussian", image, sigma, "ellipsoid", **options)


def _filter(
    kind: str,
    image: Any,
    size: float | Vector,
    footprint: str,
    *,
    spacing: float | Vector | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    out: NDArray[Any] | None = None,
    device: str | None = None,
) -> Any:
    if not isinstance(footprint, str):
        raise TypeError("footprint is 'ellipsoid' or 'box', and the radius gives its size")
    array = as_array(image)
    axes = axes_of(array, axes, channel_axis)
    sizes: tuple[float, ...] = along_xyz(
        "sigma" if kind == "gaussian" else "radius", size, _axes.spatial(axes)
    )
    if spacing is not None:
        steps = along_xyz("spacing", spacing, _axes.spatial(axes), absent=1.0)
        if not all(step > 0 for step in steps):
            raise ValueError(f"spacing must be above 0, not {spacing!r}")
        # Files store voxel sizes inexactly, and a radius of 2.9999 has other neighbours than 3.
        sizes = tuple(round(size / step, 3) for size, step in zip(sizes, steps, strict=True))
    spec, stored = (kind, sizes, footprint), library_of(array).type_name(array)
    computes = kind in ("mean", "variance", "gaussian")
    dtype = "float32" if kind == "variance" else result_type(stored, computes)
    check_out(out, tuple(array.shape), dtype)
    if is_dask(array) and out is None:
        return labelled(_by_chunks(array, axes, spec, dtype, device), axes)
    if isinstance(array, LazyImage) and array._has_assumed_axes and native.filter_reach(spec)[2]:
        warn(
            [
                "the file does not name its axes, so its pages are mixed as slices; if they are not, open it with planes="
            ]
        )
    operand = Operand.of(array, axes, computes)
    written = "float32" if kind == "variance" else operand.dtype
    with job(kind, operand.device(device)) as own:
        fill = functools.partial(native.apply_filter, own, spec, operand.image)
        return result_of(array, array.shape, axes, (written, dtype), fill, out)


def _by_chunks(array: Any, axes: str, spec: _Spec, dtype: str, device: str | None) -> Any:
    reach = dict(zip("XYZ", native.filter_reach(spec), strict=True))
    depth = {
        number: min(reach.get(axis, 0), side) if count > 1 else 0
        for number, (axis, side, count) in enumerate(zip(axes, array.shape, array.numblocks, strict=True))
    }
    work = functools.partial(_of_chunk, axes=axes, spec=spec, caller=of_caller(device))
    return array.map_overlap(
        work, depth, boundary="none", dtype=np.dtype(dtype), meta=array._meta.astype(dtype)
    )


def _of_chunk(chunk: Any, axes: str, spec: _Spec, caller: Settings) -> Any:
    by_axis = dict(zip("XYZ", spec[1], strict=True))
    with in_task(caller):
        return _filter(spec[0], chunk, [by_axis[axis] for axis in _axes.spatial(axes)], spec[2], axes=axes)
