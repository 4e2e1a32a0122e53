"""Elementwise work that has not been sent yet, as a graph."""

import itertools

from bridge.array.graph.elements import ELEMENTS, conversion
from bridge.array.graph.operations import OPERATIONS
from bridge.core.dtypes import BOOL, Array, DType, Shape
from bridge.gpu.view import View

_serials = itertools.count()
_NOTHING: frozenset[int] = frozenset()


class Node:
    """One of these, by which field is set:

    view: an array in a buffer. Any node becomes this once it has been computed. With `args`, the
        buffer's element at the offset that the one argument gives.
    template: WGSL, formatted with the values of `args`. `helper` is WGSL that it needs.
    word: a scalar, as it is stored.
    strides: each element's own offset, at these strides.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "dtype",
        "helper",
        "inlined",
        "inputs",
        "reads_exposed",
        "shape",
        "steps",
        "strides",
        "template",
        "view",
        "word",
    )

    def __init__(self, dtype: DType, shape: Shape, args: tuple["Node", ...] = ()) -> None:
        self.dtype, self.shape, self.args = dtype, shape, args
        self.view: View | None = None
        self.word: int | None = None
        self.strides: Shape | None = None
        self.template = self.helper = ""
        # Whether a dispatch has already computed this on the way to something else.
        self.inlined = False
        # Stand-ins for the distinct views and operations below, to bound the graph's size.
        self.inputs = self.steps = _NOTHING
        self.reads_exposed = False
        for arg in args:
            self.reads_exposed |= arg.reads_exposed
            self.inputs, self.steps = self.inputs | arg.inputs, self.steps | arg.steps
        if args:
            self.steps |= {next(_serials)}

    def become(self, view: View) -> None:
        self.view, self.args, self.word, self.strides = view, (), None, None
        self.template = self.helper = ""
        self.inputs, self.steps, self.inlined = frozenset((hash(view),)), _NOTHING, False
        self.reads_exposed = view.storage.exposed
        view.storage.readers.add(self)


def leaf(view: View) -> Node:
    node = Node(view.dtype, view.shape)
    node.become(view)
    return node


def scalar(value: Array) -> Node:
    """Scalars travel in the uniform, so a new value compiles nothing."""
    node = Node(value.dtype, ())
    node.word = int.from_bytes(value.tobytes(), "little")
    return node


def position(dtype: DType, shape: Shape, strides: Shape) -> Node:
    node = Node(dtype, shape)
    node.strides = strides
    return node


def lookup(source: View, offsets: Node) -> Node:
    """Compute this at once: it is not among the readers of the source."""
    node = Node(source.dtype, offsets.shape, (offsets,))
    node.view = source
    return node


def common_shape(shapes: list[Shape]) -> Shape:
    distinct = {shape for shape in shapes if shape}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    sizes = []
    for column in itertools.zip_longest(*map(reversed, distinct), fillvalue=1):
        long = set(column) - {1}
        if len(long) > 1:
            listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        sizes.append(long.pop() if long else 1)
    return tuple(reversed(sizes))


def apply(template: str, dtype: DType, *args: Node) -> Node:
    node = Node(dtype, common_shape([arg.shape for arg in args]), args)
    node.template = template
    return node


def operate(ufunc_name: str, *args: Node, dtype: DType | None = None) -> Node:
    """For arguments of one dtype, which is the result's unless `dtype` is given."""
    given = args[0].dtype
    return apply(OPERATIONS[ufunc_name, given.kind], given if dtype is None else dtype, *args)


def compare(ufunc_name: str, left: Node, right: Node) -> Node:
    return operate(ufunc_name, left, right, dtype=BOOL)


def cast(node: Node, dtype: DType) -> Node:
    if node.dtype == dtype:
        return node
    return apply(conversion(node.dtype, dtype), dtype, node)


def spread(node: Node, shape: Shape) -> Node:
    """The node broadcast to `shape`, which must be possible."""
    if node.shape == shape:
        return node
    if node.dtype not in ELEMENTS and node.view is not None:
        return leaf(node.view.broadcast_to(shape))
    wider = apply("{0}", node.dtype, node)
    wider.shape = shape
    return wider
