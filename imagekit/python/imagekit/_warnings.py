"""The package's warnings."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class ImagekitWarning(UserWarning):
    """Something that you should know of how a file was understood, or what an output lacks."""


class UnreliableWarning(ImagekitWarning):
    """Some of a result is a guess. Its ``status`` or ``basis`` says which."""


def warn(messages: Iterable[str], category: type[Warning] = ImagekitWarning) -> None:
    """Warns from the line that called into the package."""
    for message in messages:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, category, stacklevel=level)
