"""Layers of many small images on a GPU, such as a calibration stack for each of hundreds of beads."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from _imagekit import native

from ._jobs import Job, quiet_job, settings
from ._libraries import library_of
from ._operands import Operand, as_array, working_type
from ._results import new_like
from ._vectors import Floats


class BestLayers(NamedTuple):
    """For each crop, the fractional layer where it fits best, and its correlation with the nearest whole one.

    Both are NaN where the crop or its stack is flat.
    """

    layer: Floats
    score: Floats


class Image4d:
    """``layers × images × height × width`` pixels of uint8, uint16 or float32, in one layered array on a GPU.

    ``stacks[layer]``, ``stacks[:, image]``, ``stacks[layer, image]`` and ``stacks[...]`` read or write a part.

    Parameters
    ----------
    pixels
        An array with those four axes, on the host or on a GPU.
    device
        ``"gpu"`` or ``"gpu:N"``. The default is the array's GPU, or else that of `configure`.

    Examples
    --------
    >>> radius = np.hypot(*np.mgrid[-16:16, -16:16])
    >>> rings = lambda depth: np.cos(radius - 0.3 * depth).astype(np.float32)
    >>> stacks = imagekit.Image4d([[rings(layer)] for layer in range(20)])
    >>> stacks.best_layers([rings(4.3), rings(12.7)]).layer.round(1)
    array([ 4.3, 12.7])
    """

    def __init__(self, pixels: Any, *, device: str | None = None) -> None:
        array = as_array(pixels)
        library = library_of(array)
        if (gpu := library.gpu(array)) is not None and device in (None, "auto", "gpu"):
            device = f"gpu:{gpu}"
        self._allocate(array.shape, working_type(library.type_name(array)), device)
        self[...] = array

    @staticmethod
    def zeros(shape: Sequence[int], dtype: DTypeLike = np.float32, *, device: str | None = None) -> "Image4d":
        """One of this shape, with no pixels yet."""
        images = Image4d.__new__(Image4d)
        images._allocate(shape, np.dtype(dtype).name, device)
        return images

    def _allocate(self, shape: Sequence[int], dtype: str, device: str | None) -> None:
        if len(shape) != 4 or min(shape) < 1:
            raise ValueError(f"an Image4d has layers, images, rows and columns, not the shape {tuple(shape)}")
        self.shape: tuple[int, ...] = tuple(map(operator.index, shape))
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self._device = (device or settings().device.replace("cpu", "gpu")).replace("auto", "gpu")
        self._native = native.Image4d(self._job(), self.shape, dtype)

    def _job(self) -> Job:
        return quiet_job(self._device)

    def _part(self, key: Any) -> tuple[tuple[int | None, ...], tuple[int, ...], str]:
        """The layer and the image that a key names; and the shape of that part, with its axes as frames."""
        items = () if key is ... else key if isinstance(key, tuple) else (key,)
        if len(items) > 2 or any(isinstance(item, slice) and item != slice(None) for item in items):
            raise IndexError("a part is [layer], [:, image], [layer, image] or [...]")
        padded = zip((*items, slice(None), slice(None)), self.shape[:2], strict=False)
        part = tuple(None if isinstance(item, slice) else range(side)[item] for item, side in padded)
        shape = tuple(
            side for side, item in zip(self.shape, (*part, None, None), strict=True) if item is None
        )
        return part, shape, "TZ"[: len(shape) - 2] + "YX"

    def _own(self, pixels: Any, axes: str) -> Operand:
        operand = Operand.whole(pixels, axes)
        if operand.dtype != self.dtype:
            raise TypeError(f"this Image4d holds {self.dtype}, not {operand.dtype}; convert the array")
        return operand

    def __setitem__(self, key: Any, pixels: Any) -> None:
        (part, shape, axes), array = self._part(key), as_array(pixels)
        if tuple(array.shape) != shape:
            raise ValueError(f"that part has the shape {shape}, but the array has {tuple(array.shape)}")
        self._native.write(self._job(), part, self._own(array, axes).image)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        return np.asarray(self.read(key))

    def read(self, key: Any = ..., *, like: Any = None) -> Any:
        """A part, as an array of the same library and device as ``like``, or else of NumPy."""
        part, shape, axes = self._part(key)
        return new_like(
            like, shape, axes, self.dtype.name, functools.partial(self._native.read, self._job(), part)
        )

    def cut_crops(self, frame: Any, origins: ArrayLike, key: Any = ...) -> None:
        """Fills a part with crops of a frame, whose first pixels lie at the rows of ``(y, x)`` in ``origins``.

        A crop may reach past the frame's edge, which it then repeats.
        """
        array, rows = as_array(frame), np.asarray(origins)
        if len(array.shape) != 2 or rows.ndim != 2 or rows.shape[1] != 2 or rows.dtype.kind not in "iu":
            raise ValueError("cut_crops takes a plane, and a row of whole numbers (y, x) for each crop")
        self._native.cut_crops(
            self._job(), self._part(key)[0], self._own(array, "YX").image, rows[:, ::-1].tolist()
        )

    def best_layers(self, crops: Any) -> BestLayers:
        """Finds the depth of each crop, by comparing it with every layer of its own stack.

        ``crops`` is an array or an `Image4d` with a crop for each image of a layer, or several such sets one after
        another. Their brightness and offset make no difference.
        """
        return BestLayers(*self._native.best_layers(self._job(), self._crops(crops)).T)

    def layer_scores(self, crops: Any) -> NDArray[np.float32]:
        """The correlation coefficients behind `best_layers`, as ``[crop, layer]``."""
        return self._native.layer_scores(self._job(), self._crops(crops))

    def _crops(self, crops: Any) -> native.Image:
        if isinstance(crops, Image4d):
            frames, gpu = (crops.shape[0] * crops.shape[1], *crops.shape[2:]), int(crops._device[4:] or 0)
            array = native.DeviceArray(frames, crops.dtype.name, gpu)
            image = Operand.of(array, "TYX").image
            crops._native.read(crops._job(), (None, None), image)
            return image
        array = as_array(crops)
        if len(array.shape) != 3:
            raise ValueError(f"crops have the axes [crop, y, x], not the shape {tuple(array.shape)}")
        return Operand.whole(array, "TYX").image

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("its pixels are on the GPU, so they cannot be given without a copy")
        return np.asarray(self[...], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Image4d, (self[...],)

    def __repr__(self) -> str:
        layers, images, height, width = self.shape
        return f"<Image4d of {layers} layers of {images} images of {height} × {width}, {self.dtype}>"
