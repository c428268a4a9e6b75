"""A filter and its size, as users give it and as the native half takes it."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from ._vectors import Vector, along_xyz

Footprint: TypeAlias = Literal["ellipsoid", "box"]
Name: TypeAlias = Literal[
    "minimum",
    "maximum",
    "mean",
    "median",
    "variance",
    "gaussian",
    "opening",
    "closing",
    "top_hat",
    "difference_of_gaussians",
]
_Sizes: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True)
class Step:
    """A filter of a `chain`: the name of its function, and the size and footprint that this takes."""

    name: Name
    _: KW_ONLY
    radius: float | Vector | None = None
    sigma: float | Vector | None = None
    sigma2: float | Vector | None = None
    footprint: Footprint = "ellipsoid"

    def __post_init__(self) -> None:
        if self.name not in get_args(Name):
            raise ValueError(f"a filter is one of {', '.join(map(repr, get_args(Name)))}, not {self.name!r}")
        if not isinstance(self.footprint, str):
            raise TypeError("footprint is 'ellipsoid' or 'box', and the radius gives its size")
        taken = {"gaussian": ["sigma"], "difference_of_gaussians": ["sigma", "sigma2"]}.get(
            self.name, ["radius", "footprint"]
        )
        given = [name for name in ("radius", "sigma", "sigma2") if getattr(self, name) is not None]
        given += ["footprint"] * (self.footprint != "ellipsoid")
        if stray := [name for name in given if name not in taken]:
            raise TypeError(f"{self.name} takes {' and '.join(taken)}, not {stray[0]}")
        if taken[0] not in given:
            raise TypeError(f"{self.name} needs a {taken[0]}")


class Spec(NamedTuple):
    """A step with its sizes in voxels, along x, y and z."""

    name: str
    sizes: _Sizes
    second_sigmas: _Sizes | None
    footprint: str


def spec_of(step: Step, spatial: str, voxel: _Sizes | None, is_plane: bool) -> Spec:
    """The step for an image of these `spatial` axes. With the size of a `voxel`, the step's are in that unit."""
    if not isinstance(step, Step):
        raise TypeError(
            f"a chain is a list of steps such as filters.Step('median', radius=1), not of {step!r}"
        )

    def in_voxels(name: str) -> _Sizes:
        x, y, z = along_xyz(name, getattr(step, name), spatial)
        if voxel:
            # Files store voxel sizes inexactly, and a radius of 2.9999 has other neighbours than 3.
            x, y, z = (round(size / side, 3) for size, side in zip((x, y, z), voxel, strict=True))
        return x, y, 0.0 if is_plane and z > 0 else z

    sizes = in_voxels("radius" if step.sigma is None else "sigma")
    return Spec(step.name, sizes, None if step.sigma2 is None else in_voxels("sigma2"), step.footprint)
