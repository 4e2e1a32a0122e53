"""The hooks for `np.fft`, all of whose functions end in these ufuncs."""

import functools
import sys

import numpy as np

from bridge.core import native
from bridge.core.dtypes import NDArray
from bridge.patch import sites
from bridge.patch.families import casts
from bridge.patch.hooks import Awaited, Row
from bridge.routing.policy import Family

# Those with loops of their own, and for each the length of its probe's result.
_UFUNCS = {"fft": 4, "rfft_n_even": 3, "rfft_n_odd": 2, "irfft": 4}


def _ufunc(name: str) -> np.ufunc:
    found: np.ufunc = getattr(vars(sys.modules["numpy.fft"])["_pocketfft_umath"], name)
    return found


def _transformed(name: str, codes: str, position: int, length: int) -> NDArray:
    """That of an impulse is exact."""
    given, factor, result = list(codes)
    impulses, out = np.eye(4, dtype=given)[[position] * 2], np.empty((2, length), result)
    _ufunc(name)(impulses, np.array(2, factor), out)
    return out + 0


def _probe(name: str, codes: str) -> list[NDArray]:
    names = ["fft", "ifft"] if name == "fft" else [name]
    return [_transformed(x, codes, int(name != "rfft_n_odd"), _UFUNCS[name]) for x in names]


def _site(name: str, codes: str) -> sites.Site:
    signature = "(m),()->(n)" if name.startswith("i") else "(n),()->(m)"
    own = sites.loop(lambda: _ufunc(name), codes, signature)
    if name != "fft":
        return own
    inverse = _site("ifft", codes)
    # The two share one list of loops, but each also remembers what it found there.
    return own._replace(swap=lambda pointer: (own.swap(pointer), inverse.swap(pointer))[0])


@functools.cache
def _loops(name: str) -> list[Row]:
    kernels = native.kernels_of("fft")
    return [
        Row(
            f"fft.{name} loops",
            Family.FFT,
            _site(name, codes),
            f"{name} {codes[0]}",
            functools.partial(_probe, name, codes),
            op=f"fft.{name.partition('_')[0]}",
            needs="numpy.fft",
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
        lambda: _transformed(name, _ufunc(name).types[0].replace("->", ""), 0, 2),
        needs="numpy.fft",
        compares=False,
        waker=casts.waker(
            f"fft.{name}", functools.partial(_loops, "fft" if name == "ifft" else name)
        ),
    )


AWAITED = Awaited(
    "numpy.fft", Family.FFT, functools.cache(lambda: [*map(_entry, [*_UFUNCS, "ifft"])])
)
