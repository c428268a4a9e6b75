"""Checks of plain arguments, whose failures name them."""

import numbers
from collections.abc import Sequence
from typing import Any


def number(name: str, value: Any) -> float | None:
    if value is not None and not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be one number, not {value!r}")
    return None if value is None else float(value)


def index(name: str, value: Any) -> int | None:
    if value is not None and not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value is not None and not 0 <= int(value) < 2**63:
        raise ValueError(f"{name} counts from 0, and cannot be {value}")
    return None if value is None else int(value)


def channel_number(channel: Any, names: Sequence[str]) -> int | None:
    """A channel is given by its number or its name."""
    if not isinstance(channel, str):
        return index("channel", channel)
    if list(names).count(channel) != 1:
        raise ValueError(
            f"channel={channel!r} is not the name of one channel among {list(names)}; give its number"
        )
    return names.index(channel)
