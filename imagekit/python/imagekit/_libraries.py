"""What differs among the libraries of arrays. None is imported unless one of its arrays was given."""

import contextlib
import functools
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from ._jobs import quiet_job

# DLPack's numbers for memory of CUDA's, and for its managed memory.
_CUDA = (2, 13)


# NumPy works a type's name out anew each time, and a call asks for it five times.
@functools.lru_cache
def _name_of(dtype: Any) -> str:
    return str(dtype.name)


class Library:
    """NumPy, and whatever converts to it."""

    def gpu(self, array: Any) -> int | None:
        """The GPU that holds the array."""
        return None

    def type_name(self, array: Any) -> str:
        return _name_of(array.dtype)

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        return array.transpose(order)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return array


class Foreign(Library):
    """Any array on a GPU that has DLPack. Results are DeviceArrays."""

    def gpu(self, array: Any) -> int | None:
        kind, number = array.__dlpack_device__()
        return int(number) if kind in _CUDA else None

    def type_name(self, array: Any) -> str:
        dtype = array.dtype
        is_numpys = isinstance(dtype, np.dtype)
        return _name_of(dtype) if is_numpys else str(dtype).rpartition(".")[2]

    def convert(self, array: Any, dtype: str) -> Any:
        raise TypeError(f"a {type(array).__name__} cannot be converted here; give it the type {dtype}")

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        if list(order) != sorted(order):
            raise ValueError(f"a {type(array).__name__} must have its axes in the order C, T, Z, Y, X")
        return array

    def to_host(self, array: Any) -> NDArray[Any]:
        gpu, host = array.__dlpack_device__()[1], np.empty(array.shape, self.type_name(array))
        image = native.Image.on_gpu(self.capsule(array, gpu), gpu, (1, 1, 1, 1, host.size), False)
        image.read(quiet_job(), [(0, 1)] * 4 + [(0, host.size)], host.reshape(1, 1, 1, 1, -1))
        return host

    def on_its_gpu(self, array: Any) -> AbstractContextManager[object]:
        """Makes the array's GPU current, and so the stream that the caller has there."""
        return contextlib.nullcontext()

    def contiguous(self, array: Any) -> Any:
        return array

    def capsule(self, array: Any, gpu: int) -> object:
        """The array's memory, once the library has made our stream wait for the caller's."""
        with self.on_its_gpu(array):
            return self.contiguous(array).__dlpack__(stream=native.stream(gpu))

    def empty(self, like: Any, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        """Memory for a result, on the GPU that holds `like`."""
        return native.DeviceArray(shape, dtype, gpu)

    def adopt(self, filled: Any) -> Any:
        """The library's own array for what `empty` gave."""
        return filled


class CuPy(Foreign):
    def gpu(self, array: Any) -> int:
        return int(array.device.id)

    def convert(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype)

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        return array.transpose(order)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def on_its_gpu(self, array: Any) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = array.device
        return device

    def contiguous(self, array: Any) -> Any:
        return sys.modules["cupy"].ascontiguousarray(array)

    def empty(self, like: Any, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)


class PyTorch(Foreign):
    def gpu(self, array: Any) -> int | None:
        is_cuda = array.is_cuda and sys.modules["torch"].version.cuda is not None
        return int(array.device.index) if is_cuda else None

    def convert(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(sys.modules["torch"], dtype))

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        return array.permute(*order)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.numpy(force=True))

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return sys.modules["torch"].from_numpy(array).to(like.device)

    def on_its_gpu(self, array: Any) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = sys.modules["torch"].cuda.device(array.device)
        return device

    def contiguous(self, array: Any) -> Any:
        return array.detach().contiguous()

    def empty(self, like: Any, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(tuple(shape), dtype=getattr(torch, dtype), device=like.device)


class Jax(Foreign):
    """Its arrays cannot be written, so it takes ours."""

    def gpu(self, array: Any) -> int | None:
        return super().gpu(array) if len(array.devices()) == 1 else None

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        return array if list(order) == sorted(order) else array.transpose(order)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return sys.modules["jax"].device_put(array, min(like.devices(), key=lambda device: device.id))

    def adopt(self, filled: Any) -> Any:
        return sys.modules["jax"].numpy.from_dlpack(filled)


NUMPY = Library()
_FOREIGN = Foreign()
_KNOWN = [("cupy", "ndarray", CuPy()), ("torch", "Tensor", PyTorch()), ("jax", "Array", Jax())]


def is_instance(array: Any, module: str, name: str) -> bool:
    """Whether it is of a class of a module that may not be installed."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def is_dask(array: Any) -> bool:
    return is_instance(array, "dask.array", "Array")


def library_of(array: Any) -> Library:
    if isinstance(array, np.ndarray):
        return NUMPY
    for module, name, library in _KNOWN:
        if is_instance(array, module, name):
            return library
    return _FOREIGN if hasattr(array, "__dlpack_device__") and _FOREIGN.gpu(array) is not None else NUMPY


def to_numpy(array: Any) -> NDArray[Any]:
    return library_of(array).to_host(array)
