"""The standard's `fft` extension."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.fft import (
    fft,
    fftn,
    fftshift,
    hfft,
    ifft,
    ifftn,
    ifftshift,
    ihfft,
    irfft,
    irfftn,
    rfft,
    rfftn,
)  # fmt: skip

from bridge.array_api._creation import asarray
from bridge.core.dtypes import FLOAT32

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfftn", "rfft", "rfftfreq", "rfftn",
]  # fmt: skip


def _frequencies(
    function: Callable[..., Any],
    n: int,
    /,
    *,
    d: float = 1.0,
    dtype: Any = None,
    device: Any = None,
) -> Any:
    return asarray(function(n, d), dtype=FLOAT32 if dtype is None else dtype, device=device)


fftfreq = functools.partial(_frequencies, np.fft.fftfreq)
rfftfreq = functools.partial(_frequencies, np.fft.rfftfreq)
