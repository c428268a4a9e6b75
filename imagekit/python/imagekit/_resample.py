"""Moving an image's content by shifts, matrices and fields."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _imagekit import native

from . import _axes
from ._cluster import in_task, of_caller
from ._jobs import Settings, job
from ._libraries import is_dask, library_of
from ._named_axes import labelled
from ._operands import Operand, as_array, axes_of, working_type
from ._results import check_out, result_of, result_type
from ._vectors import Floats, Vector, along_xyz, translations, with_z

Order: TypeAlias = Literal[0, 1, 3]

# A task resamples about so many bytes of frames.
_RUN_BYTES = 64 << 20


class Field(NamedTuple):
    """A smooth displacement for each pixel: a uniform cubic B-spline.

    Along each axis, knot ``i`` lies at ``origin + (i - 1) * spacing``. Both are in pixels, as x, y and z.
    ``coefficients[k, j, i]`` is the x, y and z of a knot.
    """

    origin: Sequence[float]
    spacing: Sequence[float]
    coefficients: NDArray[np.float32]


class Moves(NamedTuple):
    """For each frame, where the pixels of the result lie in it: at a matrix of 4×4, plus any field."""

    matrices: Floats
    fields: Sequence[Field | None] = ()
    line_offset: float = 0.0


def warp(
    image: Any,
    matrix: ArrayLike,
    *,
    field: Field | None = None,
    output_shape: Sequence[int] | None = None,
    order: Order | None = None,
    cval: float = 0.0,
    axes: str | None = None,
    channel_axis: int | None = None,
    out: NDArray[Any] | None = None,
    device: str | None = None,
) -> Any:
    """Resamples an image under an affine map. Every channel and time point moves alike.

    Parameters
    ----------
    matrix
        It takes a pixel ``(x, y, 1)`` or ``(x, y, z, 1)`` of the result to its place in the image, as scikit-image's
        ``inverse_map`` does. So the matrix of a `Registration` lays the moving image on the reference.
    field
        A displacement that is added to that place.
    output_shape
        That of the result's axes in space. The default is the image's.
    order
        0 takes the nearest pixel, as labels need; 1 is linear; and 3 is cubic convolution (Catmull–Rom). The default
        is 3, or 0 for booleans. Integers keep their type, and are rounded and clamped.
    cval
        The value of pixels that come from outside the image.
    axes, channel_axis, out, device
        As for the `filters`.

    Examples
    --------
    >>> mirror = [[-1, 0, 2], [0, 1, 0], [0, 0, 1]]
    >>> imagekit.warp(np.array([[1, 2, 3]], np.uint8), mirror)
    array([[3, 2, 1]], dtype=uint8)
    """
    array = as_array(image)
    axes = axes_of(array, axes, channel_axis)
    own, spatial = np.asarray(matrix, dtype=float), _axes.spatial(axes)
    if own.shape not in ((3, 3), (4, 4)) or not np.allclose(
        own[-1], np.eye(len(own))[-1], rtol=0, atol=1e-12
    ):
        raise ValueError("matrix must be affine: 3×3 or 4×4, with a last row of zeros and a one")
    if output_shape is not None and len(output_shape) != len(spatial):
        raise ValueError(
            f"output_shape needs a length for each of the axes {', '.join(spatial)}, not {output_shape!r}"
        )
    sides = dict(
        zip(spatial, () if output_shape is None else map(operator.index, output_shape), strict=False)
    )
    count = _axes.spread(array.shape, axes, 1)[0]
    moves = Moves(np.broadcast_to(with_z(own), (count, 4, 4)), [field] * count)
    return resample(array, axes, moves, sides, (order, cval), out, device)


def shift(
    image: Any,
    by: float | Vector,
    *,
    order: Order | None = None,
    cval: float = 0.0,
    axes: str | None = None,
    channel_axis: int | None = None,
    out: NDArray[Any] | None = None,
    device: str | None = None,
) -> Any:
    """Moves an image's content `by` so many pixels along its axes in space, as ``scipy.ndimage.shift`` does.

    The other parameters are those of `warp`. To undo the shift of a `Registration`, use its ``apply``.

    >>> imagekit.shift(np.array([[1, 2, 3]], np.uint8), (0, 1))
    array([[0, 1, 2]], dtype=uint8)
    """
    array = as_array(image)
    axes = axes_of(array, axes, channel_axis)
    matrix = translations(-np.array([along_xyz("by", by, _axes.spatial(axes))]))[0]
    return warp(array, matrix, order=order, cval=cval, axes=axes, out=out, device=device)


def check_fill(cval: float, dtype: str) -> None:
    """Refuses a value that whole numbers of this type cannot hold."""
    if np.dtype(dtype).kind in "iu" and not (
        np.iinfo(dtype).min <= cval <= np.iinfo(dtype).max and cval % 1 == 0
    ):
        raise ValueError(f"cval={cval} does not fit {dtype}; give another, or convert the image to float32")


def resample(
    array: Any,
    axes: str,
    moves: Moves,
    sides: dict[str, int],
    how: tuple[int | None, float],
    out: NDArray[Any] | None,
    device: str | None,
) -> Any:
    """Moves each time point, into a result that has other `sides` along some axes. `how` is the order and the fill."""
    (order, cval), stored = how, library_of(array).type_name(array)
    shape = tuple(sides.get(axis, side) for axis, side in zip(axes, array.shape, strict=True))
    order = order if order is not None else 0 if stored == "bool" else 3
    computes = order != 0 or moves.line_offset != 0
    dtype = result_type(stored, computes)
    check_fill(cval, "int8" if dtype == "int8" else working_type(stored, computes))
    check_out(out, shape, dtype)
    if is_dask(array) and out is None:
        work = functools.partial(_of_run, sides=sides, how=how, caller=of_caller(device))
        return labelled(_by_runs(array, axes, moves, sides, work, dtype), axes)
    operand = Operand.whole(array, axes, computes)
    with job("resampling", operand.device(device)) as own:
        fill = functools.partial(native.resample_frames, own, operand.image, moves, str(order), cval)
        return result_of(array, shape, axes, (operand.dtype, dtype), fill, out)


def _by_runs(array: Any, axes: str, moves: Moves, sides: dict[str, int], work: Any, dtype: str) -> Any:
    """A task has whole frames, and only their moves."""
    import dask.array

    if "T" not in axes:
        return _by_runs(array[None], "T" + axes, moves, sides, work, dtype)[0]
    time = axes.index("T")
    chunks: dict[int, Any] = {number: -1 for number, axis in enumerate(axes) if axis in "ZYX"}
    frames = max(1, _RUN_BYTES * array.shape[time] // max(1, array.nbytes))
    array = array.rechunk(chunks if array.chunksize[time] <= frames else {**chunks, time: frames})
    runs, start = np.empty(array.numblocks[time], object), 0
    for number, count in enumerate(array.chunks[time]):
        run = slice(start, start := start + count)
        runs[number] = Moves(moves.matrices[run], moves.fields[run], moves.line_offset)
    return dask.array.blockwise(
        functools.partial(work, axes=axes),
        axes,
        *(array, axes),
        *(dask.array.from_array(runs, chunks=1, name=False), "T"),
        align_arrays=False,
        adjust_chunks=sides,
        meta=array._meta.astype(dtype),
    )


def _of_run(
    frames: Any,
    moves: NDArray[Any],
    axes: str,
    sides: dict[str, int],
    how: tuple[int | None, float],
    caller: Settings,
) -> Any:
    with in_task(caller):
        return resample(frames, axes, moves[0], sides, how, None, None)
