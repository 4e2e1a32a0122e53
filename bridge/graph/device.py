"""What runs a graph. A device owns its buffers, its limits and its way of writing kernels."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from bridge.core.backends import Declined
from bridge.core.dtypes import DType, NDArray
from bridge.core.profiling import Note
from bridge.core.waiting import Steps
from bridge.graph.operations import Operation
from bridge.graph.views import Storage


class Unsuited(Declined):
    """The device cannot do this with these values, though it is sound."""


class Program(Protocol):
    def launch(self, storages: Sequence[Storage], constants: bytes, numbers: bytes) -> None:
        """On storages like the given ones. The other arguments are packed."""


class Device(Protocol):
    # Whether NumPy can view its memory, and so do at no cost whatever the device does not.
    on_heap: bool
    max_bytes: int
    # Those that it computes in. It can store and move any.
    dtypes: frozenset[DType]
    # Why it was lost, or "" while it works.
    lost: str

    def has(self, ufunc: np.ufunc, dtype: DType) -> bool: ...

    def accumulator_for(self, dtype: DType) -> DType:
        """The dtype in which a reduction keeps its totals."""

    def admit(self, operation: Operation) -> float:
        """The seconds that it will take, if it is a product. Raises if it could never run."""

    def compile(
        self, operations: Sequence[Operation], given: Sequence[Storage], kept: Collection[Storage]
    ) -> tuple[Program, list[int]]:
        """Other storages are temporaries. Numbers may be symbols; returns those that it needs."""

    def flush(self, now: bool = False) -> None:
        """Start on what has been launched. With `now`, all of it is under way on return."""


class DistantDevice(Device, Protocol):
    """One with memory of its own."""

    # What a profile says of its products.
    note: Note
    max_batch_axes: int

    def upload(self, dense: NDArray) -> Storage:
        """With the array's bytes as they lie, which have been read on return."""

    def read(self, parts: Sequence[tuple[Storage, int, NDArray]]) -> Steps[None]:
        """Fill each dense array from its storage, from a byte offset that is a multiple of 4."""

    def has_product(self, dtype: DType, count: int, m: int, k: int, n: int) -> bool:
        """Whether that is better as a product than as a reduction. float64 takes one batch axis."""
