"""The state behind a GPUArray: its storage, and all else about it."""

import weakref
from typing import Any, Self

from bridge.array.graph import evaluation, recorder
from bridge.array.graph.expression import Node
from bridge.array.graph.trace import graph_of
from bridge.core.dtypes import DType, Shape
from bridge.core.errors import DeviceLost
from bridge.gpu.queue import Queue, Storage
from bridge.gpu.view import View


class Form:
    """All that can decide what a call on an array does. Arrays that are alike share one object."""

    __slots__ = (
        "__weakref__",
        "dtype",
        "graph",
        "is_scalar",
        "nbytes",
        "offset",
        "shape",
        "strides",
        "writable",
    )

    def __init__(self, view: View, writable: bool, is_scalar: bool) -> None:
        storage, self.dtype, self.shape, self.strides, self.offset = view
        self.graph, self.nbytes, self.writable = graph_of(storage.queue), storage.nbytes, writable
        # NumPy would have given an immutable scalar here, so `x += 1` must rebind.
        self.is_scalar = is_scalar


_forms: weakref.WeakValueDictionary[tuple[Any, ...], Form] = weakref.WeakValueDictionary()


class Resident:
    __slots__ = ("__weakref__", "_form", "_origin", "_storage")

    _form: Form
    _storage: Storage | None
    # Only some arrays have one; see picking.py.
    _origin: Any

    @classmethod
    def _of_view(cls, view: View, writable: bool = True, scalar: bool = False) -> Self:
        storage, is_scalar = view.storage, scalar and not view.shape
        key = (storage.queue, storage.nbytes, writable, is_scalar, *view[1:])
        array = object.__new__(cls)
        array._form = _forms.get(key) or _forms.setdefault(key, Form(view, writable, is_scalar))
        array._storage = storage
        if (listener := recorder.current()) is not None:
            listener.note_array(array)
        return array

    @classmethod
    def _of_node(cls, queue: Queue, node: Node, scalar: bool = True) -> Self:
        """Takes over the node. If that is a view already, no other array may have its storage."""
        # A broadcast view would pass one element's write on to the others.
        if not (isinstance(node, View) and node.is_contiguous):
            node = evaluation.compute(queue, node, evaluation.order_kept(node))
        return cls._of_view(node, True, scalar)

    @property
    def _dtype(self) -> DType:
        return self._form.dtype

    @property
    def _shape(self) -> Shape:
        return self._form.shape

    @property
    def _queue(self) -> Queue:
        return self._form.graph.queue

    @property
    def _writable(self) -> bool:
        return self._form.writable

    @property
    def _is_scalar(self) -> bool:
        return self._form.is_scalar

    def _view(self) -> View:
        form, storage = self._form, self._storage
        if storage is None:
            raise ValueError("This GPUArray was released.")
        if lost := storage.queue.gpu.lost:
            raise DeviceLost(f"The GPU device was lost, and this array with it: {lost}")
        if (listener := recorder.current()) is not None:
            listener.note_array(self)
        return View(storage, form.dtype, form.shape, form.strides, form.offset)

    def _target(self) -> View:
        if not self._writable:
            raise ValueError("assignment destination is read-only")
        return self._view()
