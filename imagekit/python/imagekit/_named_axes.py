"""The axes that arrays of Dask and xarray know of themselves."""

import re
import uuid
from collections.abc import Iterable
from typing import Any

from ._libraries import is_dask, is_instance

_DIMENSIONS = {
    "time": "T",
    "frame": "T",
    "depth": "Z",
    "plane": "Z",
    "channel": "C",
    "sample": "S",
    "rgb": "S",
}
# Dask's arrays have no attributes that last, so ours have their axes in their names.
_NAME = re.compile("imagekit_([TZCYXS]+)-")


def dask_name(axes: str) -> str:
    return f"imagekit_{axes}-{uuid.uuid4().hex}"


def labelled(array: Any, axes: str) -> Any:
    """A Dask array that knows its axes."""
    return array.map_blocks(_same, name=dask_name(axes), meta=array._meta)


def _same(chunk: Any) -> Any:
    return chunk


def letters(dimensions: Iterable[object]) -> str:
    """Those for names such as `x` and `channel`. Any other name has a question mark."""
    names = (str(name).lower() for name in dimensions)
    return "".join(
        name.upper() if name in list("tzcyxs") else _DIMENSIONS.get(name.removesuffix("s"), "?")
        for name in names
    )


def known(array: Any) -> str | None:
    """An array's own axes."""
    if is_dask(array):
        return found[1] if (found := _NAME.match(array.name)) else None
    own = letters(array.dims) if is_instance(array, "xarray", "DataArray") else ""
    return own if "?" not in own and {"Y", "X"} <= set(own) else None


def related(array: Any) -> set[str]:
    """The axes of what an array was made from, or those of its own that have a known name."""
    if is_instance(array, "xarray", "DataArray"):
        return {letters(array.dims)}
    return (
        {found[1] for name in array.dask.layers if (found := _NAME.match(str(name)))}
        if is_dask(array)
        else set()
    )
