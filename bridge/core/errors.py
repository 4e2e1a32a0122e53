"""The exceptions that users can catch, and warnings aimed at their own line."""

import os
import sys
import warnings
from types import FrameType

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))


class BridgeError(Exception):
    """The base of this package's own errors."""


class BackendUnavailable(BridgeError):
    """A backend is missing, or cannot take a call that had to go to it."""


class CopyRequired(BridgeError):
    """The data would have to be copied, and the caller ruled that out."""


class DeviceLost(BridgeError):
    """The GPU device is gone, and with it the data that it held."""


def warn_caller(warning: Warning) -> None:
    """Issue `warning` from the nearest frame outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE_FOLDER + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
