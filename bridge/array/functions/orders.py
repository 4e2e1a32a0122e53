"""What `order=` means for a new array. NumPy is asked, on a corner of the array."""

from typing import Any

import numpy as np

from bridge.array.array import Array
from bridge.core.dtypes import Shape
from bridge.graph.layouts import axes_by_stride, corner_of


def like(array: Array, order: Any, shape: Shape | None = None) -> Shape:
    """The axes of a new array of this shape, from the outermost in memory to the innermost."""
    view = array._view()
    if order in ("A", "a"):
        order = "F" if view.reversed().is_contiguous and not view.is_contiguous else "C"
    sizes = [min(size, 2) for size in (view.shape if shape is None else shape)]
    return axes_by_stride(
        np.empty_like(corner_of(view.shape, view.strides), None, order, shape=sizes)
    )


def is_kept(array: Array, order: Any) -> bool:
    """Whether the array itself will do, where a copy may be left out."""
    view = array._view()
    in_order = {"C": view.is_contiguous, "F": view.reversed().is_contiguous}
    return {"K": True, "A": any(in_order.values()), **in_order}.get((order or "K").upper(), False)
