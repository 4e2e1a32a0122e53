"""The state behind an Array: a view, and how it may be used."""

from typing import Any, Self

import numpy as np

from bridge.core.dtypes import DType, Shape
from bridge.core.errors import DeviceLost
from bridge.core.protocols import DeviceArray
from bridge.graph import building
from bridge.graph.graph import Graph
from bridge.graph.nodes import Value
from bridge.graph.views import Storage, View

# By whether its arrays are on the heap.
classes: dict[bool, Any] = {}


class Resident(DeviceArray):
    # bridge/native/graph/graph.h repeats these.
    __slots__ = (
        "__weakref__", "_base", "_dtype", "_is_scalar", "_offset", "_origin", "_shape", "_storage",
        "_strides", "_writable",
    )  # fmt: skip

    # Only a view on the heap has one.
    _base: Any
    _dtype: DType
    # NumPy would have given an immutable scalar here, so `x += 1` must rebind.
    _is_scalar: bool
    # Only some arrays have one; see picking.py and masking.py.
    _origin: Any
    _shape: Shape
    _storage: Storage | None

    def __init_subclass__(cls) -> None:
        if classes.setdefault(cls._on_heap, cls) is not cls:
            raise TypeError("bridge.Array has no subclasses. Derive from numpy.ndarray instead.")

    def _become(self, view: View, writable: bool, scalar: bool) -> Self:
        self._storage, dtype, self._shape, self._strides, self._offset = view
        # Calls are told apart by the dtype's identity, so it is NumPy's own object.
        self._dtype = np.dtype(dtype.char)
        self._writable, self._is_scalar = bool(writable), bool(scalar and not view.shape)
        return self

    @classmethod
    def _of_view(cls, view: View, writable: bool = True, scalar: bool = False) -> Self:
        kind = classes[view.storage.graph.device.on_heap]
        return object.__new__(kind)._become(view, writable, scalar)  # type: ignore[no-any-return]

    @classmethod
    def _of_node(cls, graph: Graph, node: Value, scalar: bool = True) -> Self:
        """Takes over the node. If that is a view already, no other array may have its storage."""
        # A broadcast view would pass one element's write on to the others.
        if not (isinstance(node, View) and node.is_contiguous):
            node = building.compute(graph, node, building.order_kept(node))
        return cls._of_view(node, True, scalar)

    @property
    def _graph(self) -> Graph:
        if self._storage is None:
            raise ValueError("This GPUArray was released.")
        return self._storage.graph  # type: ignore[no-any-return]

    def _view(self) -> View:
        if lost := self._graph.device.lost:
            raise DeviceLost(f"The GPU device was lost, and this array with it: {lost}")
        return View(self._storage, self._dtype, self._shape, self._strides, self._offset)  # type: ignore[arg-type]

    def _target(self) -> View:
        if not self._writable:
            raise ValueError("assignment destination is read-only")
        return self._view()
