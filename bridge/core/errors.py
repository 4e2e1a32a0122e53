"""The exceptions that users can catch, and warnings aimed at their own line."""

import os
import sys
import warnings
from types import FrameType

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))
# GPUArray's operators come from NumPy's mixin.
_NOT_THE_USER = (
    PACKAGE_FOLDER + os.sep,
    os.path.join(os.path.dirname(PACKAGE_FOLDER), "numpy", "lib", "mixins.py"),
)


class BridgeError(Exception):
    """The base of this package's own errors."""


class BackendUnavailable(BridgeError):
    """A backend is missing, or cannot take a call that had to go to it."""


class CopyRequired(BridgeError):
    """The data would have to be copied, and the caller ruled that out."""


class DeviceLost(BridgeError):
    """The GPU device is gone, and with it the data that it held."""


class FallbackWarning(RuntimeWarning):
    """A function of GPUArrays ran on the CPU. It is issued once for each function."""


def caller_frame() -> tuple[FrameType | None, int]:
    """The nearest frame outside this package, and its `stacklevel` for our own caller."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_NOT_THE_USER):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn_caller(warning: Warning) -> None:
    warnings.warn(warning, stacklevel=caller_frame()[1])
