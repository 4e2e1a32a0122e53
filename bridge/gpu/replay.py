"""Remembers the dispatches that some work came to, so that doing it again needs no planning."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from bridge.gpu.queue import Encoded, Storage
from bridge.gpu.view import View

_MAX_TAPES = 1024


class _Tape(NamedTuple):
    """Storages are numbered: those of the inputs first, then those that the work allocates."""

    allocated: list[int]
    runs: list[tuple[Encoded, list[int], list[int]]]
    result: int
    # The result's view, after its storage.
    layout: tuple[object, ...]


_tapes: dict[Hashable, _Tape] = {}


def _key(what: Hashable, inputs: Sequence[View]) -> Hashable:
    storages = [view.storage for view in inputs]
    scheduler = storages[0].queue.gpu.scheduler
    return what, scheduler, *map(storages.index, storages), *[view[1:] for view in inputs]


def recall(what: Hashable, inputs: Sequence[View]) -> View | None:
    """Queue the work again, if it was recorded for inputs laid out like these."""
    tape = _tapes.get(_key(what, inputs))
    if tape is None:
        return None
    queue = inputs[0].storage.queue
    storages = [view.storage for view in inputs] + [Storage(queue, n) for n in tape.allocated]
    for dispatch, reads, writes in tape.runs:
        queue.run_encoded(dispatch, [storages[n] for n in reads], [storages[n] for n in writes])
    return View(storages[tape.result], *tape.layout)  # type: ignore[arg-type]


def record(what: Hashable, inputs: Sequence[View], work: Callable[[], View]) -> View:
    """`work` must only allocate and dispatch, and depend only on `what` and the inputs' layouts."""
    queue = inputs[0].storage.queue
    with queue.recording() as log:
        result = work()
    storages = [view.storage for view in inputs]
    for storage in [*(x for _, _, writes in log for x in writes), result.storage]:
        if storage not in storages:
            storages.append(storage)
    runs = [(run, [*map(storages.index, x)], [*map(storages.index, y)]) for run, x, y in log]
    allocated = [storage.nbytes for storage in storages[len(inputs) :]]
    if len(_tapes) >= _MAX_TAPES:
        del _tapes[next(iter(_tapes))]
    _tapes[_key(what, inputs)] = _Tape(allocated, runs, storages.index(result.storage), result[1:])
    return result
