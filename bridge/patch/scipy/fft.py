"""A backend of `scipy.fft`, over the transforms of bridge/native/fft."""

import enum
import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from bridge.core import native
from bridge.core.dtypes import NDArray
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.routing import costs
from bridge.routing.policy import Family

_DOMAIN = "numpy.scipy.fft"


class Transform(enum.IntEnum):
    """bridge/native/fft/rows.h has the same list."""

    FORWARD = 0
    BACKWARD = 1
    FROM_REAL = 2
    TO_REAL = 3


_STEMS = dict(zip(("fft", "ifft", "rfft", "irfft"), Transform, strict=True))


class _Declined(Exception):
    """SciPy has the call, and any error that it deserves."""


def _along(
    x: NDArray, axis: int, length: int, kind: Transform, factor: float, is_ours: bool
) -> NDArray:
    """If `x` `is_ours`, it may be overwritten."""
    count = length // 2 + 1 if kind is Transform.FROM_REAL else length
    dtype = x.dtype.char.lower() if kind is Transform.TO_REAL else x.dtype.char.upper()
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    out = x if is_ours and (shape, dtype) == (x.shape, x.dtype.char) else np.empty(shape, dtype)
    stacks = [y.reshape(math.prod(shape[:axis]), y.shape[axis], -1) for y in (x, out)]
    if not native.function_of("fft")(*stacks, kind, length, factor):
        raise _Declined
    return out


def _whole(half: NDArray, others: list[int], axis: int, length: int) -> NDArray:
    """A real signal's spectrum. The frequency -k has the conjugate of what k has."""
    ahead, count = (slice(None),) * axis, half.shape[axis]
    out = np.empty((*half.shape[:axis], length, *half.shape[axis + 1 :]), half.dtype)
    out[*ahead, :count], rest = half, half[*ahead, length - count : 0 : -1]
    for other in others:
        rest = rest.take(-np.arange(half.shape[other]), other)
    np.conjugate(rest, out=out[*ahead, count:])
    return out


def _transform(kind: Transform, x: NDArray, lengths: Any, axes: Any, norm: Any) -> NDArray:
    is_real = x.dtype.kind == "f"
    is_mirrored = is_real and kind is Transform.FORWARD
    kind = Transform.FROM_REAL if is_mirrored else kind
    if (
        x.dtype.char not in "fdFD"
        or not (x.dtype.isnative and x.flags.aligned)
        or is_real != (kind is Transform.FROM_REAL)
    ):
        raise _Declined
    numbers = [*axes, *(lengths or ())]
    if not all(isinstance(n, int | np.integer) for n in numbers) or not all(
        -x.ndim <= n < x.ndim for n in axes
    ):
        raise _Declined
    axes = [int(axis) % x.ndim for axis in axes]
    if lengths is None:
        lengths = [x.shape[axis] for axis in axes]
        lengths[-1:] = [2 * n - 2 if kind is Transform.TO_REAL else n for n in lengths[-1:]]
    if (
        not axes
        or not len(set(axes)) == len(axes) == len(lengths)
        or not all(1 < n < 2**27 for n in lengths)
    ):
        raise _Declined
    # With two lanes, the rows of one axis do not win back the mirroring.
    if is_mirrored and x.dtype.char == "d" and len(axes) == 1 < x.ndim:
        raise _Declined
    # Our lanes need several rows, or one whose length has small factors.
    if any(
        x.size < 4 * x.shape[axis] and sys.modules["scipy.fft"].next_fast_len(n) != n
        for axis, n in zip(axes, lengths, strict=True)
    ):
        raise _Declined
    is_forward, size = (
        kind in (Transform.FORWARD, Transform.FROM_REAL),
        math.prod(map(int, lengths)),
    )
    factor = size**-0.5 if norm == "ortho" else 1 / size if (norm == "forward") == is_forward else 1
    *others, last = zip(axes, map(int, lengths), strict=True)
    steps = [(*step, Transform.FORWARD if is_forward else Transform.BACKWARD) for step in others]
    steps = [*steps, (*last, kind)] if kind is Transform.TO_REAL else [(*last, kind), *steps]
    for number, step in enumerate(steps):
        x = _along(x, *step, 1 if number else factor, number > 0)
    return _whole(x, [axis for axis, _ in others], *last) if is_mirrored else x


def _registered() -> list[object]:
    """uarray has no public way to list them."""
    settings = sys.modules["scipy._lib.uarray"].get_state()._pickle()[0]
    return list(settings[_DOMAIN][1]) if _DOMAIN in settings else []


def _handle(method: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    stem = method.__name__.rstrip("2n")
    if stem not in _STEMS:
        return NotImplemented
    suffix = method.__name__[len(stem) :]
    names = ("x", "s", "axes") if suffix else ("x", "n", "axis")
    given = dict(zip((*names, "norm", "overwrite_x", "workers"), args, strict=False)) | keywords
    x, lengths, norm = args[0], given.get(names[1]), given.get("norm")
    is_usual = given.get("plan") is None and given.get("workers") in (None, 1, -1)
    # A backend of the user's comes before SciPy's, and so before ours.
    if (
        not is_usual
        or norm not in (None, "backward", "ortho", "forward")
        or _registered()[-1] is not _backend()
    ):
        return NotImplemented
    axes = given.get(names[2], {"": -1, "2": (-2, -1), "n": None}[suffix])
    if not suffix:
        lengths, axes = None if lengths is None else [lengths], [axes]
    if not isinstance(lengths, list | tuple | None) or not isinstance(axes, list | tuple | None):
        return NotImplemented
    if axes is None:
        axes = range(-(x.ndim if lengths is None else len(lengths)), 0)
    try:
        return _transform(_STEMS[stem], x, lengths, axes, norm)
    except (_Declined, MemoryError, OSError):
        return NotImplemented


class _Backend:
    __ua_domain__ = _DOMAIN

    def __init__(self) -> None:
        self.__ua_function__ = native.load().decline


_backend = functools.cache(_Backend)


def _site() -> sites.Site:
    """The backend is registered for as long as its function is hooked."""
    own, unhooked = sites.method(lambda: native.load().decline), list[int]()

    def swap(pointer: int) -> int:
        others = [x for x in _registered() if x is not _backend()]
        sys.modules["scipy._lib.uarray"].clear_backends(_DOMAIN)
        for backend in others if pointer in unhooked else [*others, _backend()]:
            sys.modules["scipy.fft"].register_backend(backend)
        before = own.swap(pointer)
        unhooked[:] = unhooked or [before]
        return before

    return own._replace(swap=swap)


def _probe() -> object:
    fft, x = sys.modules["scipy.fft"], np.arange(16.0).reshape(4, 4) % 5
    spectrum = fft.rfft2(x, norm="ortho")
    return np.concatenate([spectrum, fft.ifft(spectrum, 2, 0), fft.irfftn(spectrum)], axis=None) + 0


def rows() -> list[Row]:
    return [
        Row(
            "scipy.fft backend",
            Family.SCIPY,
            _site(),
            "when large",
            _probe,
            0b10,
            costs.MIN_TRANSFORMED_SIZE,
            op="scipy.fft",
            handler=_handle,
            needs="scipy.fft",
        )
    ]
