"""Every product as labelled axes: dot, matmul, inner and tensordot are all einsums."""

from collections.abc import Sequence
from typing import NamedTuple

from bridge.core.dtypes import Shape

Labels = tuple[int, ...]


class Malformed(Exception):
    """The call is not a valid product. NumPy gets it, and raises its own error."""


class Contraction(NamedTuple):
    """`output` is the sum, over all other labels, of the product of `inputs`."""

    inputs: tuple[Labels, ...]
    output: Labels
    sizes: dict[int, int]

    @property
    def shape(self) -> Shape:
        return tuple(self.sizes[label] for label in self.output)


def contract(inputs: Sequence[Labels], output: Labels, shapes: Sequence[Shape]) -> Contraction:
    """Find each label's size. An axis of size 1 broadcasts, except against its own operand."""
    sizes: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: dict[int, int] = {}
        for label, size in zip(labels, shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (1 not in (size, known) and size != known):
                raise Malformed
            sizes[label] = size if known == 1 else known
    return Contraction(tuple(inputs), output, sizes)


def of_tensordot(a: Shape, b: Shape, a_axes: Sequence[int], b_axes: Sequence[int]) -> Contraction:
    if len(a_axes) != len(b_axes):
        raise Malformed
    left, right = list(range(len(a))), list(range(len(a), len(a) + len(b)))
    summed = set()
    for i, j in zip(a_axes, b_axes, strict=True):
        if not (-len(a) <= i < len(a) and -len(b) <= j < len(b)) or a[i] != b[j]:
            raise Malformed
        if left[i] in summed or right[j] in summed:
            raise Malformed
        right[j] = left[i]
        summed.add(left[i])
    output = tuple(label for label in left + right if label not in summed)
    return contract([tuple(left), tuple(right)], output, [a, b])


def of_dot(a: Shape, b: Shape) -> Contraction:
    return of_tensordot(a, b, [-1], [-2 if len(b) > 1 else -1]) if a and b else _scaling(a, b)


def of_inner(a: Shape, b: Shape) -> Contraction:
    return of_tensordot(a, b, [-1], [-1]) if a and b else _scaling(a, b)


def _scaling(a: Shape, b: Shape) -> Contraction:
    return of_tensordot(a, b, [], [])


def of_matmul(a: Shape, b: Shape) -> Contraction:
    if not a or not b or a[-1] != b[-2 if len(b) > 1 else 0]:
        raise Malformed
    row, depth, col = -1, -2, -3
    rows, cols = (row,) * (len(a) > 1), (col,) * (len(b) > 1)

    def batch(ndim: int) -> Labels:
        return tuple(reversed(range(ndim - 2)))

    inputs = [(*batch(len(a)), *rows, depth), (*batch(len(b)), depth, *cols)]
    return contract(inputs, (*batch(max(len(a), len(b))), *rows, *cols), [a, b])
