"""Registration of pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from _imagekit import native

from . import _axes
from ._arguments import number
from ._jobs import job
from ._lazy import LazyImage
from ._operands import Operand, as_array, as_mask, axes_of, knows_axes
from ._resample import Moves, Order, resample
from ._vectors import Floats, Vector, Xyz, along_xyz, of_rank, with_z
from ._warnings import UnreliableWarning, warn

Model: TypeAlias = Literal["translation", "rigid", "similarity", "affine"]
Method: TypeAlias = Literal["robust", "fast"]
Precision: TypeAlias = Literal["f32", "f64"]
Status: TypeAlias = Literal["ok", "unreliable", "no-signal"]

# A warning names so many frames.
_MOST_NAMED = 10


class Options(TypedDict, total=False):
    """What `register` and `register_each` take."""

    method: Method
    max_shift: float | None
    max_turn: float | None
    mask: Any
    moving_mask: Any
    spacing: Vector | None
    precision: Precision
    axes: str | None
    channel_axis: int | None
    device: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """How a moving image lies to its reference, and how far that can be trusted.

    Attributes
    ----------
    status
        ``"ok"``; ``"unreliable"``, if the rest is a guess; or ``"no-signal"``, if an image is blank, and the rest NaN.
    doubt
        Why it is unreliable.
    shift
        How far the content moved from the reference, or how far its middle did under a wider model. This is the
        opposite of scikit-image's ``phase_cross_correlation``, which gives ``-np.array(shift.yx)``.
    matrix
        It takes a pixel ``(x, y, 1)`` of the reference to the same content in the moving image. For stacks it is 4×4.
    standard_error
        Of the shift, or at the worst corner, in pixels.
    correlation
        Pearson's, of the images as they are aligned.
    shape
        That of the reference's axes in space.
    """

    status: Status
    doubt: str | None
    shift: Xyz[float]
    matrix: Floats
    standard_error: Xyz[float]
    correlation: float
    shape: tuple[int, ...]

    @property
    def ok(self) -> bool:
        """Whether it can be trusted."""
        return self.status == "ok"

    @property
    def degrees(self) -> float:
        """The turn in the plane, which is positive from x towards y: clockwise on a screen."""
        return float(np.angle(nearest_turn(self.matrix), deg=True))

    @property
    def scale(self) -> float:
        """How much larger the content is in the moving image."""
        return float(np.abs(nearest_turn(self.matrix)))

    def apply(
        self,
        moving: Any,
        *,
        order: Order | None = None,
        cval: float = 0.0,
        axes: str | None = None,
        channel_axis: int | None = None,
        out: NDArray[Any] | None = None,
        device: str | None = None,
    ) -> Any:
        """Lays the moving image, or another channel of it, on the reference. The parameters are those of `warp`."""
        if self.status == "no-signal":
            raise ValueError("one of the images was blank, so there is nothing to apply")
        array = as_array(moving)
        axes = axes_of(array, axes, channel_axis)
        moves = Moves(np.broadcast_to(with_z(self.matrix), (_axes.spread(array.shape, axes, 1)[0], 4, 4)))
        return resample(array, axes, moves, sides_of(self.shape), (order, cval), out, device)

    def __repr__(self) -> str:
        is_shift = np.array_equal(self.matrix[:-1, :-1], np.eye(len(self.matrix) - 1))
        turn = "" if is_shift else f", turned by {self.degrees:.3f}°, scaled by {self.scale:.4f}"
        doubt = f"; {self.doubt}" if self.doubt else ""
        return f"<Registration {self.status}: shift {self.shift}{turn}, correlation {self.correlation:.3f}{doubt}>"


@dataclass(frozen=True, eq=False, repr=False)
class Registrations:
    """Those of many images. Each attribute of a `Registration` is an array here, and ``found[n]`` is one of them."""

    status: NDArray[np.str_]
    doubt: tuple[str | None, ...]
    shift: Xyz[Floats]
    matrix: Floats
    standard_error: Xyz[Floats]
    correlation: Floats
    shape: tuple[int, ...]

    @property
    def ok(self) -> NDArray[np.bool_]:
        """Whether each can be trusted."""
        return np.asarray(self.status == "ok")

    @property
    def degrees(self) -> Floats:
        """The turn of each."""
        return np.asarray(np.angle(nearest_turn(self.matrix), deg=True))

    def __len__(self) -> int:
        return len(self.status)

    @overload
    def __getitem__(self, n: int) -> Registration: ...
    @overload
    def __getitem__(self, n: slice | Sequence[int] | NDArray[Any]) -> "Registrations": ...
    def __getitem__(self, n: Any) -> "Registration | Registrations":
        picked = np.arange(len(self))[n]
        if picked.ndim:
            shifts, all_errors = (Xyz(v.x[n], v.y[n], v.z[n]) for v in (self.shift, self.standard_error))
            doubts = tuple(self.doubt[each] for each in picked)
            return Registrations(
                self.status[n], doubts, shifts, self.matrix[n], all_errors, self.correlation[n], self.shape
            )
        shift, errors = (
            Xyz(float(v.x[n]), float(v.y[n]), float(v.z[n])) for v in (self.shift, self.standard_error)
        )
        status, correlation = self.status[n].item(), float(self.correlation[n])
        return Registration(status, self.doubt[n], shift, self.matrix[n], errors, correlation, self.shape)

    def __iter__(self) -> Iterator[Registration]:
        return (self[n] for n in range(len(self)))

    def __repr__(self) -> str:
        return f"<Registrations of {len(self)} images: {self._summary()}>"

    def _summary(self) -> str:
        furthest = np.linalg.norm(self.shift.zyx, axis=0)[self.ok].max(initial=0)
        return f"{np.count_nonzero(~self.ok)} not ok; shifts of up to {furthest:.2f} px"

    def _warn(self, what: str) -> None:
        """Names those that are not ok, with the commonest cause."""
        marked = np.flatnonzero(~self.ok).tolist()
        if marked:
            causes = [self.doubt[n] or "an image is blank" for n in marked]
            named = ", ".join(map(str, marked[:_MOST_NAMED])) + (", …" if len(marked) > _MOST_NAMED else "")
            cause = max(sorted(set(causes)), key=causes.count)
            warn(
                [f"{len(marked)} of {len(self)} {what} have no trustworthy shift ({named}): {cause}"],
                UnreliableWarning,
            )


def columns(found: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """The attributes of `Registrations`, from what the native half gives."""
    return {
        "status": np.array(found["statuses"], dtype=np.str_),
        "doubt": tuple(found["doubts"]),
        "shift": Xyz(*found["shifts"].T),
        "matrix": of_rank(found["matrices"], len(shape) == 3),
        "standard_error": Xyz(*found["errors"].T),
        "correlation": found["correlations"],
        "shape": shape,
    }


def nearest_turn(matrix: Floats) -> Any:
    """The turn and scale in the plane that is nearest to a matrix, as a complex number."""
    return (matrix[..., 0, 0] + matrix[..., 1, 1] + 1j * (matrix[..., 1, 0] - matrix[..., 0, 1])) / 2


def sides_of(shape: tuple[int, ...]) -> dict[str, int]:
    return dict(zip("XYZ", reversed(shape), strict=False))


def voxel_size(spacing: Vector | None, axes: str, *arrays: Any) -> tuple[float, float, float] | None:
    """The one that is stated, or else that of the first file that has one."""
    if spacing is not None:
        x, y, z = along_xyz("spacing", spacing, _axes.spatial(axes))
        return x, y, z if "Z" in axes else x
    for steps in (array.spacing for array in arrays if isinstance(array, LazyImage) and "X" in array.spacing):
        return steps["X"], steps.get("Y", steps["X"]), steps.get("Z", steps["X"])
    return None


def register(
    reference: Any, moving: Any, *, model: Model = "translation", **options: Unpack[Options]
) -> Registration:
    """Finds how far the content moved from one plane or stack to another, to a fraction of a pixel.

    The images may differ in size, type, brightness and stain. NaN, constant rims and overlays are left out, and
    channels are added up. A result that is not ``"ok"`` comes with an `UnreliableWarning`.

    Parameters
    ----------
    model
        ``"rigid"`` finds a turn too, ``"similarity"`` a scale too, and ``"affine"`` a shear too.
    method
        ``"robust"``, the default, or ``"fast"``, for images of good contrast that overlap by half or more.
    max_shift, max_turn
        Looks only at shifts of at most so many pixels along each axis, and turns of so many degrees.
    mask, moving_mask
        True where pixels are valid. ``mask`` serves both images, unless the moving one has its own.
    spacing
        The size of a voxel, so that a turn is one of the specimen. A `File` has its own.
    precision
        ``"f32"``, the default, or ``"f64"``.
    axes, channel_axis, device
        As for the `filters`.

    Examples
    --------
    >>> scene = np.random.default_rng(0).random((80, 80))
    >>> reference, moving = scene[8:72, 8:72], scene[5:69, 3:67]
    >>> found = imagekit.register(reference, moving)
    >>> print(np.round(found.shift.yx, 1))
    [3. 5.]
    >>> found.apply(moving).shape
    (64, 64)
    """
    pair = [as_array(reference), as_array(moving)]
    # A plane may be paired with one that has channels.
    stated, channel_axis = options.get("axes"), options.get("channel_axis")
    axes = [axes_of(array, stated, channel_axis if len(array.shape) > 2 else None) for array in pair]
    if any("T" in own for own in axes):
        raise ValueError("register takes one time point of each image; for many, use register_each or drift")
    found = _register(pair, axes, model, **options)[0]
    if found.status != "ok":
        warn([f"the registration cannot be trusted: {found.doubt or 'an image is blank'}"], UnreliableWarning)
    return found


def register_each(
    reference: Any, moving: Any, *, model: Model = "translation", **options: Unpack[Options]
) -> Registrations:
    """Registers many images in one batch, which on a GPU is many times faster than one by one.

    The first axis of ``moving``, or the one that ``axes`` calls T, counts the images; in a `File` with no time,
    its slices do. ``reference`` has as many, or lacks that axis and serves them all. The other parameters are
    those of `register`.

    >>> scene = np.random.default_rng(0).random((64, 80))
    >>> frames = np.stack([scene[:, left : left + 64] for left in range(4)])
    >>> found = imagekit.register_each(frames[0], frames[1:])
    >>> found.shift.x.round(1), bool(found.ok.all())
    (array([-1., -2., -3.]), True)
    """
    pair = [as_array(reference), as_array(moving)]
    own = axes_of(pair[1], options.get("axes"), options.get("channel_axis"), "TZYX")
    if isinstance(pair[1], LazyImage) and "T" not in own and "Z" in own:
        pair = [np.asarray(each) if isinstance(each, LazyImage) else each for each in pair]
        own = own.replace("Z", "T")
    if "T" not in own:
        raise ValueError(
            f"moving has the axes {own}, and none that counts images; for one pair, use register"
        )
    of_reference = own if len(pair[0].shape) == len(own) else own.replace("T", "")
    of_reference = axes_of(pair[0], None if knows_axes(pair[0]) else of_reference, None)
    found = _register(pair, [of_reference, own], model, **options)
    found._warn("images")
    return found


def _register(
    pair: list[Any],
    each_axes: list[str],
    model: str,
    *,
    method: str = "robust",
    max_shift: float | None = None,
    max_turn: float | None = None,
    mask: Any = None,
    moving_mask: Any = None,
    spacing: Vector | None = None,
    precision: str = "f32",
    axes: str | None = None,
    channel_axis: int | None = None,
    device: str | None = None,
) -> Registrations:
    reference, moving = map(Operand.whole, pair, each_axes)
    settings = {
        "model": model,
        "method": method,
        "precision": precision,
        "max_shift": number("max_shift", max_shift),
        "max_turn": number("max_turn", max_turn),
        "voxel_size": voxel_size(spacing, reference.axes, *pair),
        "mask": as_mask("mask", mask),
        "moving_mask": as_mask("moving_mask", moving_mask),
    }
    with job("registering", reference.device(moving.device(device))) as own:
        found = native.register_frames(own, reference.image, moving.image, settings)
    _, depth, _, height, width = reference.shape
    is_3d = "Z" in reference.axes + moving.axes
    return Registrations(**columns(found, (depth, height, width) if is_3d else (height, width)))
