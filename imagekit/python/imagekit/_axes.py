"""Which axis of an array is which.

T is time, Z depth, C channels, and S the samples of a colour. The native half has them in the order `ORDER`.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from numpy.typing import NDArray

from . import _named_axes

ORDER = "TZCYX"
# On a GPU they lie so, since the engines work on one channel at a time.
ON_GPU = "CTZYX"
T = TypeVar("T")


def resolve(
    shape: Sequence[int], axes: str | None, channel_axis: int | None, usual: str, has_bytes: bool
) -> str:
    """The axes of an array. Unless they are stated, its last ones are Y and X, and the others begin `usual`."""
    if axes is not None:
        if channel_axis is not None:
            raise ValueError("give axes or channel_axis, not both")
        return _checked(shape, axes)
    sides = list(shape)
    if channel_axis is not None:
        if not -len(shape) <= operator.index(channel_axis) < len(shape):
            raise ValueError(f"channel_axis={channel_axis} is no axis of an array of shape {tuple(shape)}")
        channel_axis %= len(shape)
        del sides[channel_axis]
    if not 2 <= len(sides) <= len(usual):
        remedy = "; name them, as in axes='TZCYX'" if len(sides) > 2 else ""
        raise ValueError(f"an array of shape {tuple(shape)} does not have the axes {usual} or fewer{remedy}")
    letters = usual[: len(sides) - 2] + "YX"
    if channel_axis is not None:
        is_colour = has_bytes and channel_axis == len(sides) and shape[-1] in (3, 4)
        return letters[:channel_axis] + ("S" if is_colour else "C") + letters[channel_axis:]
    if len(sides) > 2 and sides[-1] in (3, 4) and min(sides[-3:-1]) > 4:
        raise ValueError(
            f"an array of shape {tuple(shape)} may be in colour; give channel_axis=-1 if it is, "
            f"and else axes='{letters}'"
        )
    return letters


def _checked(shape: Sequence[int], axes: str) -> str:
    letters = axes.upper() if isinstance(axes, str) else _named_axes.letters(axes)
    known = set(as_channels(letters))
    if len(known) != len(letters) or not {"Y", "X"} <= known <= set(ORDER):
        raise ValueError(f"axes must have Y and X, and may have T, Z, and C or S, once each; not {axes!r}")
    if len(letters) != len(shape):
        raise ValueError(f"axes={axes!r} do not fit an array of shape {tuple(shape)}")
    return letters


def check_guess(axes: str, originals: Iterable[str]) -> str:
    """Refuses to guess what the axis before Y is, if the array was made from one where it could be another."""
    for original in originals:
        if not set(as_channels(original)) - set("YX?") <= set(as_channels(axes)) and set(axes) & set("TZ"):
            raise ValueError(
                f"this array comes from one with the axes {original}; name its own, as in axes='{axes}'"
            )
    return axes


def as_channels(axes: str) -> str:
    return axes.replace("S", "C")


def spatial(axes: str) -> str:
    return "".join(axis for axis in axes if axis in "ZYX")


def spread(values: Sequence[T], axes: str, absent: T) -> list[T]:
    """Values along `axes`, along `ORDER`."""
    by_axis = dict(zip(as_channels(axes), values, strict=True))
    return [by_axis.get(axis, absent) for axis in ORDER]


def pick(values: Sequence[T], axes: str) -> tuple[T, ...]:
    """The reverse of `spread`."""
    return tuple(values[ORDER.index(axis)] for axis in as_channels(axes))


def permutation(axes: str, order: str) -> tuple[int, ...]:
    """What transposes an array with `axes` to those of `order` that it has."""
    own = as_channels(axes)
    return tuple(own.index(axis) for axis in as_channels(order) if axis in own)


def with_all_axes(array: NDArray[Any], axes: str) -> NDArray[Any]:
    """A view along `ORDER`."""
    return array.transpose(permutation(axes, ORDER))[tuple(spread([slice(None)] * len(axes), axes, None))]
