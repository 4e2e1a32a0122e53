"""When a call on the heap joins the graph. NumPy makes any other at once, with the same result.

bridge/native/graph/deferring.c goes by these figures.
"""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from bridge.array.resident import Resident
from bridge.core.dtypes import FLOAT16
from bridge.devices.wasm.device import GRAPH
from bridge.graph.graph import NotRecordable
from bridge.graph.nodes import Node, parts_of
from bridge.graph.operations import Kind, Operation

# Below this many elements, a kernel saves less than the graph costs.
MIN_SIZE = 1024
# Smaller calls join work that waits on their arrays, but only so many in a row. And a call takes
# time to derive for each of its arrays.
MAX_SMALL_CALLS, MAX_ARRAYS = 32, 16
# Deriving an operation takes about as long as a pass over this many elements. It is paid from a
# credit, to which each call adds half a pass. So NumPy gets a program that never repeats itself.
DERIVATION_COST = 2 * 2**18
MAX_CREDIT = 2048 * DERIVATION_COST
# The graph is sent once NumPy has made this much, since its calls keep their operands alive.
MAX_BYTES_MADE = 2**24
# For a result of the first size, the heap is tried if all that it owes comes to the second.
LARGE_BYTES, _MANY_BYTES = 2**24, 2**28
# It is set by `np.errstate` and `np.seterr`.
ERRORS = vars(np)["_core"]._multiarray_umath._extobj_contextvar
# The default device, in a list. The first is for all code that is in no block.
DEVICE = ContextVar[list[str]]("bridge_default_device", default=["wasm"])  # noqa: B039


def has_room(size: int) -> bool:
    """If not, earlier results get their memory, and NumPy raises at the line that asks too much."""
    sizes = [*GRAPH.sizes_to_come(), size]
    with contextlib.suppress(MemoryError):
        return sum(sizes) < _MANY_BYTES or bool([np.empty(x, np.uint8) for x in sizes])
    GRAPH.flush()
    return False


def _is_in_c_order(array: Resident) -> bool:
    steps = [abs(x) for x, size in zip(array._strides, array._shape, strict=True) if size != 1]
    return all(outer >= inner for outer, inner in itertools.pairwise(steps))


def check(operations: Sequence[Operation], arrays: Iterable[Resident], others: list[Any]) -> None:
    """Raises if NumPy's own result or errors could differ from those of a call's operations."""
    # These give C order, where NumPy follows its operands.
    makes_matrices = (x.kind is not Kind.MAP and len(x.targets[0].shape) > 1 for x in operations)
    if any(makes_matrices) and not all(map(_is_in_c_order, arrays)):
        raise NotRecordable
    # A kernel can only warn that a float16 has overflowed.
    parts = parts_of(value for x in operations for value in x.values)
    if ERRORS.get(None) and any(type(x) is Node and x.dtype == FLOAT16 for x in parts):
        raise NotRecordable
    if any(isinstance(x, np.dtype) and x.metadata for x in others):
        raise NotRecordable
