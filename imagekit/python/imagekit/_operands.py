"""Users' arrays as the native half's images."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes, _named_axes
from ._lazy import LazyImage
from ._libraries import NUMPY, Foreign, is_dask, library_of, to_numpy
from ._regions import ReadAhead, Regions, arranged

_TAKEN = {"uint8", "uint16", "uint32", "uint64", "int16", "int32", "int64", "float32", "float64"}
_WIDER = {"bool": "uint8", "int8": "int16", "float16": "float32", "bfloat16": "float32"}


def working_type(name: str, computes: bool = False) -> str:
    """The type that samples are read as. Where a job `computes` new values, those of a mask become fractions."""
    if name not in _TAKEN and name not in _WIDER:
        raise TypeError(f"an image has integers or floats of up to 64 bits, not {name}")
    return "float32" if computes and name == "bool" else _WIDER.get(name, name)


def as_array(image: Any) -> Any:
    """Anything that has a shape and a type."""
    if isinstance(image, str | bytes | os.PathLike):
        raise TypeError(f"an array is needed, not the name {image!r}; read it with imagekit.open")
    is_known = (
        isinstance(image, np.ndarray | LazyImage) or library_of(image) is not NUMPY or _is_stored(image)
    )
    array = image if is_known else np.asarray(image)
    if isinstance(array, np.ndarray) and array.dtype.kind in "OSUV":
        raise TypeError(f"an array of numbers is needed, not a {type(image).__name__} of {array.dtype}")
    return array


def _is_stored(array: Any) -> bool:
    """Whether it is read by regions, as an array of Dask, Zarr or h5py is."""
    return all(hasattr(array, name) for name in ("chunks", "shape", "dtype", "__getitem__"))


def knows_axes(array: Any) -> bool:
    return isinstance(array, LazyImage) or _named_axes.known(array) is not None


def axes_of(array: Any, axes: str | None, channel_axis: int | None, usual: str = "ZYX") -> str:
    if not isinstance(array, LazyImage):
        axes = _named_axes.known(array) if axes is None and channel_axis is None else axes
        found = _axes.resolve(
            array.shape, axes, channel_axis, usual, library_of(array).type_name(array) == "uint8"
        )
        return found if axes is not None else _axes.check_guess(found, _named_axes.related(array))
    if channel_axis is not None or axes not in (None, array.axes):
        raise ValueError(f"{array!r} has axes of its own; for others, open it with planes=, or read it first")
    return array.axes


def as_mask(name: str, mask: Any) -> NDArray[np.bool_] | None:
    """A mask as `[z, y, x]`. Pixels are valid unless they are False, 0 or NaN."""
    if mask is None:
        return None
    values = to_numpy(as_array(mask))
    if values.ndim not in (2, 3):
        raise ValueError(f"{name} is a plane or a stack, not of shape {values.shape}")
    valid = np.array((values != 0) & ~np.isnan(values), ndmin=3)
    if not valid.any():
        raise ValueError(f"{name} has no valid pixel; it is True where pixels count")
    return valid


@dataclass(frozen=True)
class Operand:
    """An input of a job."""

    array: Any
    axes: str
    image: native.Image
    # The type that it is read as.
    dtype: str
    gpu: int | None = None

    @staticmethod
    def of(array: Any, axes: str, computes: bool = False, is_tracked: bool = False) -> "Operand":
        """It is copied only if its type must change, or it is not contiguous on a GPU."""
        if isinstance(array, LazyImage):
            return Operand(array, axes, array._image, array.dtype.name)
        library, shape, is_rgb = library_of(array), _axes.spread(array.shape, axes, 1), "S" in axes
        dtype = working_type(library.type_name(array), computes)
        if library is NUMPY and _is_stored(array):
            chunk = getattr(array, "chunksize", None) or array.chunks or [1] * len(axes)
            sides = _axes.spread([int(np.max(side)) for side in chunk], axes, 1)
            regions = (ReadAhead if is_tracked else Regions)(array, axes, dtype)
            image = native.Image.lazy(regions, shape, sides, dtype, is_rgb)
            return Operand(array, axes, image, dtype)
        taken = array if library.type_name(array) == dtype else library.convert(array, dtype)
        gpu = library.gpu(array)
        if gpu is not None and isinstance(library, Foreign):
            capsule = library.capsule(library.transpose(taken, _axes.permutation(axes, _axes.ON_GPU)), gpu)
            return Operand(array, axes, native.Image.on_gpu(capsule, gpu, shape, is_rgb), dtype, gpu)
        view = arranged(taken, axes, dtype)
        image = native.Image.on_host(view, Regions(view, _axes.ORDER, dtype), is_rgb)
        return Operand(array, axes, image, dtype)

    @staticmethod
    def whole(array: Any, axes: str, computes: bool = False) -> "Operand":
        """Likewise for a job that reads it many times, so that a Dask array is computed once."""
        return Operand.of(array.compute() if is_dask(array) else array, axes, computes)

    @property
    def shape(self) -> list[int]:
        """Along all five axes."""
        return _axes.spread(self.array.shape, self.axes, 1)

    def device(self, asked: str | None) -> str | None:
        """An array on a GPU is computed on there, unless the call says otherwise."""
        return f"gpu:{self.gpu}" if self.gpu is not None and asked in (None, "auto", "gpu") else asked
