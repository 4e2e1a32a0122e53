"""In which order a many-operand einsum is contracted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bridge.core.dtypes import Shape
from bridge.products.contraction import Contraction, Malformed
from bridge.products.request import Unusual
from bridge.products.subscripts import LETTERS

# Each entry lists the operands that it takes; its result goes to the end of the list.
Path = list[tuple[int, ...]]

# Stock einsum needs no intermediates, so a plan may not need much larger ones than its operands.
_SPARE_ELEMENTS = 1 << 24


def element_limit(contraction: Contraction) -> int:
    terms = (*contraction.inputs, contraction.output)
    largest = max(math.prod(contraction.sizes[label] for label in set(term)) for term in terms)
    return max(largest, _SPARE_ELEMENTS)


def numpy_path(subscripts: str, shapes: Sequence[Shape], optimize: Any) -> Path:
    """The path that NumPy takes under `optimize`."""
    stand_ins = [np.broadcast_to(0, shape) for shape in shapes]
    if isinstance(optimize, tuple) and optimize[:1] == ("einsum_path",):
        optimize = list(optimize)
    try:
        return list(np.einsum_path(subscripts, *stand_ins, optimize=optimize)[0][1:])
    except (TypeError, ValueError, IndexError, KeyError, RuntimeError):
        raise Malformed from None


def own_path(contraction: Contraction) -> Path:
    if len(contraction.inputs) == 2:
        return [(0, 1)]
    if len(contraction.sizes) > len(LETTERS):
        raise Unusual(f"the einsum has more than {len(LETTERS)} distinct axes")
    letter = dict(zip(contraction.sizes, LETTERS, strict=False))
    terms = [tuple(dict.fromkeys(term)) for term in contraction.inputs]
    *inputs, output = ("".join(map(letter.__getitem__, t)) for t in (*terms, contraction.output))
    shapes = [tuple(contraction.sizes[label] for label in term) for term in terms]
    strategy = "optimal" if len(terms) <= 4 else "greedy"
    return numpy_path(
        f"{','.join(inputs)}->{output}", shapes, (strategy, element_limit(contraction))
    )
