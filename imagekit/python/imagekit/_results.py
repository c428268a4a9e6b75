"""Results, as arrays of the same kind as an input."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._libraries import Foreign, library_of, to_numpy
from ._operands import working_type

Fill = Callable[[native.Image | NDArray[Any]], None]


def result_type(name: str, computes: bool) -> str:
    """A result that has only values of its input has that one's type too."""
    wider = working_type(name, computes)
    return wider if computes else name


def check_out(out: Any, shape: tuple[int, ...], dtype: str) -> None:
    if out is not None and (not isinstance(out, np.ndarray) or np.ma.isMaskedArray(out)):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out is not None and (out.shape, out.dtype.name, out.flags.writeable) != (shape, dtype, True):
        raise ValueError(f"out must be a writeable array of {dtype} {shape}, not of {out.dtype} {out.shape}")


def new_like(like: Any, shape: Sequence[int], axes: str, dtype: str, fill: Fill) -> Any:
    """An array of another's library and device, once `fill` has written it."""
    library = library_of(like)
    gpu = library.gpu(like)
    if gpu is None or not isinstance(library, Foreign):
        host = np.empty(shape, dtype)
        fill(_axes.with_all_axes(host, axes))
        return library.from_host(host, like)
    whole = _axes.spread(shape, axes, 1)
    stored = "".join(axis for axis in _axes.ON_GPU if axis in _axes.as_channels(axes))
    memory = library.empty(like, _axes.pick(whole, stored), dtype, gpu)
    fill(native.Image.on_gpu(library.capsule(memory, gpu), gpu, whole, False))
    return library.transpose(library.adopt(memory), _axes.permutation(stored, axes))


def result_of(
    array: Any, shape: Sequence[int], axes: str, types: tuple[str, str], fill: Fill, out: NDArray[Any] | None
) -> Any:
    """What a job makes of an array: it writes the first of the `types`, and the caller gets the second, perhaps in `out`."""
    written, dtype = types
    if out is not None and out.dtype == written and _is_plain(out) and _is_apart(out, array):
        fill(_axes.with_all_axes(np.asarray(out), axes))
        return out
    result = new_like(array, shape, axes, written, fill)
    if out is None:
        return result if written == dtype else library_of(result).convert(result, dtype)
    out[...] = to_numpy(result)
    return out


def _is_plain(out: NDArray[Any]) -> bool:
    """Whether it is aligned, and surely no two of its elements are one."""
    span = out.itemsize
    for stride, side in sorted(
        (abs(stride), side) for stride, side in zip(out.strides, out.shape, strict=True)
    ):
        if side > 1 and stride < span:
            return False
        span += stride * (side - 1)
    return bool(out.flags.aligned and out.size)


def _is_apart(out: NDArray[Any], array: Any) -> bool:
    """Whether reading the array surely does not read `out`. One file may be mapped twice."""
    if isinstance(out, np.memmap) and isinstance(array, np.memmap) and out.filename == array.filename:
        return False
    return isinstance(array, np.ndarray) and not np.may_share_memory(out, array)
