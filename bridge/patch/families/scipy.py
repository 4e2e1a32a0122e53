"""Which parts of SciPy are awaited. Their hooks are in bridge/patch/scipy."""

import functools
import sys

from bridge.patch.hooks import Awaited, Row
from bridge.patch.sites import Unexpected
from bridge.routing.policy import Family

_RELEASES = [f"1.{minor}" for minor in range(14, 19)]


@functools.cache
def _rows(part: str) -> list[Row]:
    version = str(getattr(sys.modules.get("scipy"), "__version__", "without a version"))
    if ".".join(version.split(".")[:2]) not in _RELEASES:
        raise Unexpected(f"SciPy {version} is not one of {_RELEASES[0]} to {_RELEASES[-1]}")
    if part == "scipy.fft":
        from bridge.patch.scipy import fft

        return fft.rows()
    if part.startswith("scipy.linalg"):
        from bridge.patch.scipy import linalg

        return linalg.rows() if part == "scipy.linalg" else linalg.rows_for_cython()
    from bridge.patch.scipy import ndimage, signal

    return ndimage.rows() if part == "scipy.ndimage" else signal.rows()


AWAITED = [
    Awaited(part, Family.SCIPY, functools.partial(_rows, part))
    for part in map(
        "scipy.{}".format, ("linalg", "linalg.cython_lapack", "fft", "ndimage", "signal")
    )
]
