"""The hooks for `convolve` and `correlate`, which become a product with sliding windows."""

import functools
from typing import Any

import numpy as np

from bridge.core import native
from bridge.core.counters import counted
from bridge.core.dtypes import DType, NDArray
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.products.descriptor import describe
from bridge.products.normal_form import Geometry
from bridge.routing import costs
from bridge.routing.policy import Family
from bridge.routing.rules import LOOP_DTYPES


@functools.lru_cache(maxsize=256)
def _windows(dtype: DType, taps: int, length: int) -> bytes:
    tap, window, step = 0, 1, dtype.itemsize
    strides = {tap: step}, {tap: step, window: step}, {window: step}
    return describe(Geometry((dtype,) * 3, strides, {tap: taps, window: length}))


def _slide(signal: NDArray, taps: NDArray, mode: str, dtype: DType) -> NDArray | None:
    before = {"valid": 0, "same": len(taps) // 2, "full": len(taps) - 1}[mode]
    after = len(taps) - 1 - before if mode == "same" else before
    if before and not np.isfinite(taps).all():
        return None  # The padding's zeros would make NaN of an infinite tap.
    if before or signal.dtype != dtype or not signal.flags.c_contiguous:
        padded = np.zeros(before + len(signal) + after, dtype)
        padded[before : before + len(signal)] = signal
        signal = counted(padded)
    result = np.empty(len(signal) - len(taps) + 1, dtype)
    windows = _windows(dtype, len(taps), len(result))
    native.load().run(windows, np.ascontiguousarray(taps, dtype), signal, result)
    return result


def _correlate(is_textbook: bool, a: Any, v: Any, mode: Any) -> NDArray | None:
    """None leaves the call to NumPy.

    `np.correlate` is the textbook one. `np.convolve` calls one that neither conjugates nor minds
    the order of its operands.
    """
    a, v = np.asarray(a), np.asarray(v)
    is_usual = type(mode) is str and mode in ("valid", "same", "full") and a.ndim == v.ndim == 1
    if not is_usual or a.dtype.kind not in "biufc" or v.dtype.kind not in "biufc":
        return None
    if (code := np.promote_types(a.dtype, v.dtype).char) not in LOOP_DTYPES:
        return None
    if is_textbook and v.dtype.kind == "c":
        v = v.conj()
    if len(a) >= len(v):
        return _slide(a, v, mode, np.dtype(code))
    result = _slide(v, a, mode, np.dtype(code))
    return result[::-1].copy() if is_textbook and result is not None else result


def _row(name: str, function: str) -> Row:
    def find() -> Any:
        return getattr(sites.core(), function)

    return Row(
        name,
        Family.CONVOLVE,
        sites.method(find),
        "correlate",
        lambda: find()([1.0, 2.0], [3.0], "full"),
        costs.MIN_CONVOLUTION_TAPS,
        costs.MIN_CONVOLUTION_WORK,
        name,
        functools.partial(_correlate, name == "correlate"),
    )


ROWS = [_row("convolve", "correlate"), _row("correlate", "correlate2")]
