"""The state behind a GPUArray: a view of a buffer, or an expression that will become one."""

from typing import Self

from bridge.array.graph import evaluation, expression
from bridge.array.graph.expression import Node
from bridge.core.dtypes import DType, Shape
from bridge.core.errors import DeviceLost
from bridge.gpu.queue import Queue
from bridge.gpu.view import View, check_fits


class Resident:
    __slots__ = ("__weakref__", "_content", "_dtype", "_is_scalar", "_queue", "_shape", "_writable")

    _content: View | Node | None
    _dtype: DType
    # NumPy would have given an immutable scalar here, so `x += 1` must rebind.
    _is_scalar: bool
    _queue: Queue
    _shape: Shape
    _writable: bool

    @classmethod
    def _holding(cls, queue: Queue, content: View | Node, writable: bool, scalar: bool) -> Self:
        array = object.__new__(cls)
        array._content, array._queue = content, queue
        array._dtype, array._shape = content.dtype, content.shape
        array._writable, array._is_scalar = writable, scalar and not content.shape
        return array

    @classmethod
    def _of_view(cls, view: View, writable: bool = True, scalar: bool = False) -> Self:
        return cls._holding(view.storage.queue, view, writable, scalar)

    @classmethod
    def _of_node(cls, queue: Queue, node: Node, scalar: bool = True) -> Self:
        """Takes over the node. If that is a view already, no other array may have its storage."""
        check_fits(queue, node.dtype, node.shape)
        if node.view is not None and not node.view.is_contiguous:
            # A broadcast view would pass one element's write on to the others.
            node = expression.leaf(evaluation.copy(node.view))
        evaluation.bound(queue, node)
        array = cls._holding(queue, node, True, scalar)
        # JavaScript may write to an exposed buffer at any moment, so its readers cannot wait.
        if node.reads_exposed:
            array._view()
        return array

    def _live(self) -> View | Node:
        if self._content is None:
            raise ValueError("This GPUArray was released.")
        if lost := self._queue.gpu.lost:
            raise DeviceLost(f"The GPU device was lost, and this array with it: {lost}")
        return self._content

    def _view(self) -> View:
        content = self._live()
        if isinstance(content, Node):
            content = self._content = evaluation.materialise(self._queue, content)
        return content

    def _node(self) -> Node:
        """The array as an operand. An expression that is in use again is stored, not redone."""
        content = self._live()
        if isinstance(content, Node) and content.view is None and not content.inlined:
            return content
        return expression.leaf(self._view())

    def _target(self) -> View:
        if not self._writable:
            raise ValueError("assignment destination is read-only")
        return self._view()
