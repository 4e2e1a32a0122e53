"""When a call on the heap joins the graph. NumPy makes any other at once, with the same result.

bridge/native/graph/calls.c goes by these figures.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from bridge.array.resident import Resident
from bridge.core.dtypes import FLOAT16
from bridge.graph.graph import NotRecordable
from bridge.graph.nodes import Node, parts_of
from bridge.graph.operations import Kind, Operation

# Below this many elements, a kernel saves less than the graph costs.
MIN_SIZE = 1024
# The graph is sent once NumPy has made this much, since its calls keep their operands alive.
MAX_BYTES_MADE = 2**24
# It is set by `np.errstate` and `np.seterr`.
ERRORS = vars(np)["_core"]._multiarray_umath._extobj_contextvar


def _is_in_c_order(array: Resident) -> bool:
    steps = [abs(x) for x, size in zip(array._strides, array._shape, strict=True) if size != 1]
    return all(outer >= inner for outer, inner in itertools.pairwise(steps))


def check(operations: Sequence[Operation], arrays: Iterable[Resident]) -> None:
    """Raises if NumPy's own result or errors could differ from those of a call's operations."""
    # These give C order, where NumPy follows its operands.
    makes_matrices = (
        x.kind is not Kind.MAP and len(x.targets[0].shape) > 1 for x in operations
    )  # fmt: skip
    if any(makes_matrices) and not all(map(_is_in_c_order, arrays)):
        raise NotRecordable
    # A kernel can only warn that a float16 has overflowed.
    parts = parts_of(value for x in operations for value in x.values)
    if ERRORS.get(None) and any(type(x) is Node and x.dtype == FLOAT16 for x in parts):
        raise NotRecordable
