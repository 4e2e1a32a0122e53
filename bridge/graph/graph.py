"""The calls that have not been sent to their device yet, and when to send them."""

import contextlib
import gc
import itertools
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from bridge.core import native, profiling
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.interrupts import uninterrupted
from bridge.core.waiting import WhenIdle
from bridge.graph.cache import Cache, Take
from bridge.graph.device import Device, Program
from bridge.graph.operations import Fragment, Listing, Operation, abstracted, filled
from bridge.graph.symbols import packed, unpacked
from bridge.graph.views import Storage, View, check_fits

# Calls are sent when there are this many and they come back to the first, so that a loop sends the
# same ones again and again. There are never more than the second figure.
USUAL_LENGTH, MAX_LENGTH = 128, 256
# So that the device works while Python goes on, products are sent once they come to the first
# figure. What follows one as long as the second is not worth waiting for.
_BATCH_SECONDS, _LONG_SECONDS = 1e-3, 2e-3
_MAX_RECORDINGS, _MAX_PROGRAMS = 4096, 256

# A fragment, the storages in its slots, and its numbers, packed.
Pending = tuple[Fragment, tuple[Storage, ...], bytes]


def is_light(fragment: Fragment) -> bool:
    """Whether a call of it counts only as one of `calls`."""
    return not fragment.seconds and len(fragment.operations) <= 8


class Graph:
    # bridge/native/graph/graph.h repeats these.
    __slots__ = ("__dict__", "calls", "recordings")

    def __init__(self, device: Device) -> None:
        self.device: Any = device
        # Where `append` would do no more than that, bridge/native/graph/calls.c adds to these.
        self.calls: list[Pending] = []
        self.recordings: Cache[Any] | None = Cache(_MAX_RECORDINGS)
        self._programs: Cache[tuple[Program, list[Fragment]]] = Cache(_MAX_PROGRAMS)
        self._surplus, self._seconds, self._when_idle = 0, 0.0, WhenIdle()
        self._batch: list[Program] | None = None
        self._unchanged: WeakValueDictionary[Storage, Any] = WeakValueDictionary()
        self._searched = 0

    def forget(self) -> None:
        """All that was derived from what the device could do."""
        self.recordings = Cache(_MAX_RECORDINGS)
        self._programs.clear()

    def allocate(self, dtype: DType, shape: Shape) -> View:
        """A C-ordered array, which must be written before it is read."""
        nbytes = check_fits(self.device.max_bytes, dtype, shape)
        return View.dense(Storage(self, nbytes), dtype, shape)

    def upload(self, dense: NDArray) -> View:
        """An array that fills one block of memory, at the strides that it has."""
        check_fits(self.device.max_bytes, dense.dtype, dense.shape)
        return View.lying_like(self.device.upload(dense), dense)

    def add(self, operation: Operation) -> None:
        slots: dict[Storage, int] = {}
        fragment, numbers = abstracted([operation], slots, self.device.admit(operation))
        self.append((fragment, tuple(slots), packed(numbers)))

    def list_product(self, listing: Listing, seconds: float) -> None:
        if profiling.active:
            profiling.record(listing.op, self.device.note, listing.shapes, listing.dtype, seconds)

    def _is_due_before(self, fragment: Fragment) -> bool:
        if fragment.seconds and self._seconds >= _BATCH_SECONDS:
            return True
        is_back = fragment is self.calls[0][0] and self._batch is None
        return len(self.calls) + self._surplus >= (USUAL_LENGTH if is_back else MAX_LENGTH)

    def append(self, call: Pending) -> None:
        (fragment, storages, _), started = call, perf_counter() if profiling.active else 0.0
        # Someone else's buffer may be unusable, which would void all that is sent with it.
        is_exposed = any(storage.is_exposed for storage in storages)
        if is_exposed or (self.calls and self._is_due_before(fragment)):
            self.flush(now=is_exposed)
        self.calls.append(call)
        if not is_light(fragment):
            self._surplus += len(fragment.operations) - 1
            self._seconds += fragment.seconds
        if is_exposed or (fragment.seconds >= _LONG_SECONDS and self._batch is None):
            self.flush(now=is_exposed)
        self._when_idle.call(self.flush)
        for listing in fragment.listings if started else ():
            self.list_product(listing, (perf_counter() - started) / len(fragment.listings))

    @contextlib.contextmanager
    def batch(self) -> Iterator[list[Program]]:
        """What is added within is sent in few pieces, whose programs are listed."""
        if self._batch is not None:
            yield []
            return
        self.send()
        try:
            self._batch = []
            yield self._batch
            self.flush()
        finally:
            self._batch = None

    def unchanged(self) -> WeakValueDictionary[Storage, Any]:
        """A note here on a storage stays until a call writes to that, or nobody holds the note."""
        for fragment, storages, _ in self.calls[self._searched :] if self._unchanged else ():
            for target in (x for operation in fragment.operations for x in operation.targets):
                self._unchanged.pop(storages[target.storage], None)  # type: ignore[call-overload]
        self._searched = len(self.calls)
        return self._unchanged

    def sizes_to_come(self) -> list[int]:
        """Of the buffers that results will need."""
        *_, given, _ = native.load().summarise(self.calls)
        return [storage.nbytes for storage in given if storage.buffer is None]

    def flush(self, now: bool = False) -> None:
        self.send()
        self.device.flush(now)

    @uninterrupted
    def send(self) -> None:
        """Launch the calls so far, as one program. A storage that only they hold dies with it."""
        if not self.calls:
            return
        # A finaliser that read an array would send the same calls again.
        was_collecting = gc.isenabled()
        try:
            gc.disable()
            self._send(len(self.calls))
        finally:
            if was_collecting:
                gc.enable()

    def _send(self, count: int) -> None:
        key, inputs, constants, storages, given, are_kept = native.load().summarise(self.calls)
        (program, _), numbers = self._programs.find(key, inputs) or self._programs.learn(
            key, inputs, partial(self._compile, self.calls[:count], storages, given, are_kept)
        )
        program.launch(given, constants, numbers)
        self.unchanged()
        del self.calls[:count]
        self._surplus, self._seconds, self._searched = 0, 0.0, 0
        if self._batch is not None:
            self._batch.append(program)

    def _compile(
        self, calls: list[Pending], storages: Any, given: Any, are_kept: bytes, take: Take
    ) -> tuple[tuple[Program, list[Fragment]], list[int]]:
        """The fragments go with the program, since its key has their addresses."""
        stand_ins = {x: Storage(None, take(x.nbytes)) for x in storages}
        operations, constants = [], 0
        for fragment, own, numbers in calls:
            count, more, *rest = unpacked(numbers)
            layouts = tuple(map(take, rest[:count]))
            operations += filled(fragment, [stand_ins[x] for x in own], layouts, constants)
            constants += more
        kept = set(itertools.compress(stand_ins.values(), are_kept))
        program, outputs = self.device.compile(operations, [stand_ins[x] for x in given], kept)
        return (program, [fragment for fragment, _, _ in calls]), outputs


class NotRecordable(Exception):
    """The call needs the device itself."""


class Trial(Graph):
    """A graph that only notes what a call would add."""

    def __init__(self, device: Device) -> None:
        self.device, self.recordings, self.seconds = device, None, 0.0
        self.operations: list[Operation] = []
        self.listings: list[Listing] = []

    def add(self, operation: Operation) -> None:
        self.seconds += self.device.admit(operation)
        self.operations.append(operation)

    def list_product(self, listing: Listing, seconds: float) -> None:
        self.listings.append(listing)

    def upload(self, dense: NDArray) -> NoReturn:
        raise NotRecordable

    def send(self) -> NoReturn:
        raise NotRecordable
