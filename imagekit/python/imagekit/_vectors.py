"""Values along x, y and z."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
T = TypeVar("T", float, Floats)

# The rows and columns of a 4×4 matrix that do without z.
_PLANAR = np.array([0, 1, 3])


@dataclass(frozen=True)
class Xyz(Generic[T]):
    """A value for each axis, by name: x to the right, y down, and z to later planes.

    It is no sequence, since its order could be either. Of many frames, each value is an array.

    >>> shift = imagekit.Xyz(x=5.0, y=3.0, z=0.0)
    >>> shift.yx
    (3.0, 5.0)
    """

    x: T
    y: T
    z: T

    @property
    def yx(self) -> tuple[T, T]:
        """The values in the order of a plane's axes."""
        return self.y, self.x

    @property
    def zyx(self) -> tuple[T, T, T]:
        """The values in the order of a stack's axes."""
        return self.z, self.y, self.x

    def __str__(self) -> str:
        if isinstance(self.x, np.ndarray):
            return repr(self)
        return f"(x={self.x:.3f}, y={self.y:.3f}" + (f", z={self.z:.3f})" if self.z else ")")


Vector: TypeAlias = Xyz[float] | Mapping[str, float] | Sequence[float] | NDArray[Any]


def along_xyz(
    name: str, value: float | Vector, spatial: str, absent: float = 0.0
) -> tuple[float, float, float]:
    """Reads one number for all of an image's `spatial` axes, one for each in their order, an Xyz, or one for each letter."""
    if isinstance(value, Xyz):
        return float(value.x), float(value.y), float(value.z)
    if isinstance(value, Mapping):
        if lacking := [axis for axis in spatial if axis not in value]:
            raise ValueError(f"{name} has nothing for {', '.join(lacking)}: {value!r}")
        value = [value[axis] for axis in spatial]
    numbers = np.asarray(value, dtype=float)
    if numbers.ndim and numbers.shape != (len(spatial),):
        raise ValueError(f"{name} needs a number for each of the axes {', '.join(spatial)}, not {value!r}")
    by_axis = dict(zip(spatial, np.broadcast_to(numbers, len(spatial)).tolist(), strict=True))
    return by_axis["X"], by_axis["Y"], by_axis.get("Z", absent)


def in_array_order(rows: Floats, is_3d: bool) -> Floats:
    """Turns rows of x, y and z into rows of y and x, or of z, y and x."""
    return np.ascontiguousarray(rows[:, 2 if is_3d else 1 :: -1])


def in_xyz_order(rows: Floats) -> Floats:
    """The reverse of `in_array_order`."""
    return np.pad(rows[:, ::-1], ((0, 0), (0, 3 - rows.shape[1])))


def with_z(matrices: Floats) -> Floats:
    """Homogeneous matrices of 3×3 or 4×4, as 4×4."""
    if matrices.shape[-1] == 4:
        return matrices
    full = np.tile(np.eye(4), (*matrices.shape[:-2], 1, 1))
    full[..., _PLANAR[:, None], _PLANAR] = matrices
    return full


def of_rank(matrices: Floats, is_3d: bool) -> Floats:
    """The reverse of `with_z`."""
    return matrices if is_3d else matrices.take(_PLANAR, -2).take(_PLANAR, -1)


def translations(rows: Floats) -> Floats:
    """The matrices of 4×4 that add rows of x, y and z."""
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, 3] = rows
    return matrices
