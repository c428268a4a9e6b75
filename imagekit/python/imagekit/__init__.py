"""Stitching, registration, drift correction and 3D filters for microscope images, on the GPU or the CPU.

Functions take arrays of NumPy, CuPy, PyTorch, JAX or Dask, and give the same kind back. As in scikit-image,
tuples follow an array's axes, such as ``(z, y, x)``, and matrices act on ``(x, y, 1)``.

>>> import imagekit
>>> import numpy as np
>>> scene = np.random.default_rng(0).random((80, 80))
>>> found = imagekit.register(scene[8:72, 8:72], scene[5:69, 3:67])
>>> found.status, round(found.shift.x), round(found.shift.y)
('ok', 5, 3)
"""

from _imagekit import native as _native
from _imagekit.native import DeviceArray

from . import filters
from ._drift import Drift, drift
from ._files import File, imread, imwrite, open
from ._image4d import BestLayers, Image4d
from ._jobs import configure, describe_device, release_memory
from ._mosaic import Links, Mosaic, Placement, Round
from ._register import Registration, Registrations, register, register_each
from ._resample import Field, shift, warp
from ._scan import Scan
from ._stitch import stitch
from ._vectors import Xyz
from ._warnings import ImagekitWarning, UnreliableWarning

__version__: str = _native.VERSION
__all__ = [
    "BestLayers",
    "DeviceArray",
    "Drift",
    "Field",
    "File",
    "Image4d",
    "ImagekitWarning",
    "Links",
    "Mosaic",
    "Placement",
    "Registration",
    "Registrations",
    "Round",
    "Scan",
    "UnreliableWarning",
    "Xyz",
    "configure",
    "describe_device",
    "drift",
    "filters",
    "imread",
    "imwrite",
    "open",
    "register",
    "register_each",
    "release_memory",
    "shift",
    "stitch",
    "warp",
]

# Pickles then name what users do, and outlast a move between the files here.
for _name in __all__:
    if isinstance(_class := globals()[_name], type) and _class is not DeviceArray:
        _class.__module__ = __name__
