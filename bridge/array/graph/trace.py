"""The operations that have not been sent yet, and the programs that such lists have come to."""

import functools
import itertools
from typing import Any

from bridge.array.graph import recorder
from bridge.array.graph.lowering import lowered
from bridge.array.graph.primitives import Fragment, joined
from bridge.gpu.products.schedule import Scheduler
from bridge.gpu.queue import BATCH_SECONDS, Held, Queue, Storage

# A list is sent when it is this long and comes back to its first call, so that a loop sends the
# same list again and again. It never grows past the second figure.
_USUAL_LENGTH, _MAX_LENGTH = 48, 512
# What follows a product as long as this is not worth waiting for.
_LONG_SECONDS = 2e-3
_MAX_PROGRAMS = 128


class Graph:
    """That of one queue. A result has a storage at once, but a buffer only if a kernel needs it."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self._calls: list[tuple[Fragment, list[int], list[int]]] = []
        self._length, self._seconds = 0, 0.0
        self._program = functools.lru_cache(_MAX_PROGRAMS)(self._lower)
        self.latest: Held | None = None
        # For bridge/array/recall.py. It refers to this graph, and must go with it.
        self.calls_seen: dict[tuple[Any, ...], Any] = {}

    def _is_due_before(self, fragment: Fragment) -> bool:
        if fragment.seconds and self._seconds >= BATCH_SECONDS:
            return True
        return self._length >= (_USUAL_LENGTH if fragment is self._calls[0][0] else _MAX_LENGTH)

    def add(self, fragment: Fragment, storages: list[Storage], words: list[int]) -> None:
        queue, numbers = self.queue, [storage.number for storage in storages]
        may_send = True
        if (listener := recorder.current()) is not None:
            listener.note(fragment, storages, words)
            may_send = not listener.holds_back
        is_exposed = queue.exposed and queue.isolate(numbers)
        if may_send and self._calls and self._is_due_before(fragment):
            queue.flush()
        self._calls.append((fragment, numbers, words))
        self._length += fragment.size
        self._seconds += fragment.seconds
        if is_exposed or (may_send and fragment.seconds >= _LONG_SECONDS):
            queue.flush(now=bool(is_exposed))
        elif not queue.flush_is_due:
            queue.flush_when_idle()

    def send(self, dropped: list[int]) -> list[int]:
        """Frees first what these operations do not name, and returns the rest of `dropped`."""
        if not self._calls:
            return dropped
        fragments, numbers_of_each, words_of_each = zip(*self._calls, strict=True)
        numbers = list(itertools.chain.from_iterable(numbers_of_each))
        distinct = list(dict.fromkeys(numbers))
        slot_of = dict(zip(distinct, itertools.count()))
        slots, are_dropped = map(slot_of.get, numbers), map(set(dropped).__contains__, distinct)
        self.latest, passed = self._program(
            self.queue.gpu.scheduler, fragments, tuple(slots), tuple(are_dropped)
        )
        words = list(itertools.chain.from_iterable(words_of_each))
        self.queue.free(list(itertools.filterfalse(slot_of.__contains__, dropped)))
        self.latest.launch(list(map(distinct.__getitem__, passed)), words)
        self._calls, self._length, self._seconds = [], 0, 0.0
        return list(filter(slot_of.__contains__, dropped))

    def _lower(
        self,
        scheduler: Scheduler,
        fragments: tuple[Fragment, ...],
        slots: tuple[int, ...],
        are_dropped: tuple[bool, ...],
    ) -> tuple[Held, list[int]]:
        """The result depends on the scheduler, which is the GPU's own."""
        uses = joined(fragments, slots, len(are_dropped))
        program, passed = lowered(self.queue.gpu, uses, are_dropped)
        return Held(self.queue, program), passed


def graph_of(queue: Queue) -> Graph:
    if not isinstance(queue.postponed, Graph):
        queue.postponed = Graph(queue)
    return queue.postponed
