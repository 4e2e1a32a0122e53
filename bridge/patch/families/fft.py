"""The hooks for `np.fft`, all of whose functions end in these ufuncs."""

import functools
import sys

import numpy as np

from bridge.core import native
from bridge.core.dtypes import Array
from bridge.patch import sites
from bridge.patch.families import casts
from bridge.patch.hooks import Awaited, Row
from bridge.routing.policy import Family

# Each with its signature, and its name in a profile.
_UFUNCS = {
    "fft": ("(n),()->(m)", "fft"),
    "ifft": ("(m),()->(n)", "ifft"),
    "rfft_n_even": ("(n),()->(m)", "rfft"),
    "rfft_n_odd": ("(n),()->(m)", "rfft"),
    "irfft": ("(m),()->(n)", "irfft"),
}


def _ufunc(name: str) -> np.ufunc:
    found: np.ufunc = getattr(vars(sys.modules["numpy.fft"])["_pocketfft_umath"], name)
    return found


def _probe(name: str, codes: str) -> Array:
    """The transform of an impulse is exact."""
    given, factor, result = list(codes)
    out: Array = _ufunc(name)(
        np.eye(2, 4, dtype=given)[[0, 0]], np.array(2, factor), np.empty((2, 3), result)
    )
    return out + 0


@functools.cache
def _loops(name: str) -> list[Row]:
    signature, op = _UFUNCS[name]
    kernels = native.kernels_of("fft")
    return [
        Row(
            f"fft.{name} loops",
            Family.FFT,
            sites.loop(lambda: _ufunc(name), codes, signature),
            f"{name} {codes[0]}",
            functools.partial(_probe, name, codes),
            op=f"fft.{op}",
            needs=f"fft.{name}",
            module="fft",
        )
        for codes in (types.replace("->", "") for types in _ufunc(name).types)
        if f"{name} {codes[0]}" in kernels
    ]


def _entry(name: str) -> Row:
    return Row(
        f"fft.{name}",
        Family.FFT,
        sites.vectorcall(lambda: _ufunc(name)),
        "ufunc",
        lambda: _probe(name, _ufunc(name).types[0].replace("->", "")),
        needs="numpy.fft",
        compares=False,
        waker=casts.waker(f"fft.{name}", functools.partial(_loops, name)),
    )


AWAITED = Awaited("numpy.fft", Family.FFT, functools.cache(lambda: [*map(_entry, _UFUNCS)]))
