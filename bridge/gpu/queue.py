"""Collects GPU work in Python, and hands it to bridge/js/gpu/stream.js in batches."""

import functools
import itertools
import json
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from bridge.core import interrupts, javascript, native
from bridge.core.backends import Declined
from bridge.core.counters import gauges, totals
from bridge.core.dtypes import Array
from bridge.core.interrupts import uninterrupted
from bridge.core.waiting import Steps
from bridge.gpu.program import Program, Run, Write
from bridge.gpu.shader import Dispatch

if TYPE_CHECKING:
    from bridge.gpu.device import Gpu

# Enough commands to make a submit cheap, and few enough that the GPU works while Python plans.
_BATCH, BATCH_SECONDS = 192, 1e-3
# An upload first returns dropped buffers to the pool, once uploads have come to this much.
_WORTH_REUSING = 8 * 2**20

# JavaScript knows buffers and programs by these. A later one has a higher number.
next_number = itertools.count(1).__next__
_open: weakref.WeakSet["Queue"] = weakref.WeakSet()


class Storage:
    """One GPUBuffer. It is allocated when it is first written, and freed with this object."""

    __slots__ = ("__weakref__", "nbytes", "number", "queue")

    @uninterrupted
    def __init__(self, queue: "Queue", nbytes: int) -> None:
        self.queue, self.nbytes, self.number = queue, nbytes, next_number()
        queue.live_bytes += nbytes

    def __del__(self) -> None:
        self.queue.live_bytes -= self.nbytes
        self.queue.drop(self.number)


class _Borrowed(Storage):
    """Someone else's buffer, which does not count as our memory."""

    __slots__ = ()

    @uninterrupted
    def __init__(self, queue: "Queue", nbytes: int) -> None:
        self.queue, self.nbytes, self.number = queue, nbytes, next_number()

    def __del__(self) -> None:
        self.queue.drop(self.number)


class Held:
    """A program that JavaScript keeps for as long as this object lives."""

    def __init__(self, queue: "Queue", program: Program) -> None:
        self.program, self._queue, self._number = program, queue, next_number()
        queue.add(f'{{"keep":{self._number},"steps":{program.encoded(queue.gpu)}}}')

    def launch(self, numbers: list[int], words: list[int]) -> None:
        self._queue.add(f'{{"kept":{self._number},"buffers":{numbers},"words":{words}}}')

    def __del__(self) -> None:
        self._queue.drop(self._number)


class Postponed(Protocol):
    def send(self, dropped: list[int]) -> list[int]:
        """Launch it all. Nobody will use `dropped` afterwards; returns those still to be freed."""


class Queue:
    """Commands in order. Failures surface in `read`, as `Declined`.

    Nobody else can touch the buffers of a `private` one while a read waits, which spares a copy.
    """

    def __init__(self, gpu: "Gpu", counted: bool = True, private: bool = False) -> None:
        self.gpu = gpu
        self._totals = totals if counted else dict(totals)
        self.js: Any = gpu.js.openStream(private)
        # Work that has yet to become commands, and goes before any other.
        self.postponed: Postponed | None = None
        # By number, the buffers that JavaScript holds too, and so may use at any moment.
        self.exposed: dict[int, weakref.ref[Storage]] = {}
        self._commands: list[str] = []
        self._dropped: list[int] = []
        self._uploaded_bytes, self._seconds = 0, 0.0
        self.flush_is_due = False
        self.live_bytes: int = 0
        interrupts.guard()
        if counted:
            _open.add(self)

    @uninterrupted
    def flush_when_idle(self) -> None:
        from pyodide.ffi import create_once_callable

        javascript.module("waiting/tasks").inNextTask(create_once_callable(self._flush_now_idle))
        self.flush_is_due = True

    @uninterrupted
    def _flush_now_idle(self) -> None:
        self.flush_is_due = False
        self.flush()

    def add(self, command: str) -> None:
        self._commands.append(command)
        if not self.flush_is_due:
            self.flush_when_idle()

    def drop(self, number: int) -> None:
        """Finalisers call this, at any moment."""
        self._dropped.append(number)
        if not self.flush_is_due:
            self.flush_when_idle()

    @uninterrupted
    def settle(self) -> None:
        """Turn all that has happened so far into commands."""
        dropped = self._dropped[:]
        left = dropped if self.postponed is None else self.postponed.send(dropped)
        self.free(left)
        del self._dropped[: len(dropped)]

    def free(self, numbers: list[int]) -> None:
        if numbers:
            self._commands.append(str(numbers)[1:-1])

    def take(self) -> str:
        """The commands so far, which the caller must pass on to `js.push`."""
        self.settle()
        text, self._commands = f"[{','.join(self._commands)}]", []
        self._uploaded_bytes, self._seconds = 0, 0.0
        return text

    @uninterrupted
    def flush(self, now: bool = False) -> None:
        """With `now`, all is submitted on return, even if shaders must be compiled on the spot."""
        interrupts.guard()
        if (commands := self.take()) != "[]" or now:
            self.js.push(commands, now)

    def close(self) -> None:
        # No flush is ever due again.
        self.flush_is_due, self._commands, self._dropped = True, [], []
        _open.discard(self)
        self.js.close()

    def upload(self, dense: Array, into: Any = None) -> Storage:
        """The array's bytes as they lie, in a pooled buffer or `into`. They are read on return."""
        self._uploaded_bytes += dense.nbytes
        if self._dropped and self._uploaded_bytes >= _WORTH_REUSING:
            self.flush()
        storage = (Storage if into is None else _Borrowed)(self, dense.nbytes)
        self.js.upload(storage.number, native.load().address(dense), dense.nbytes, into)
        self._totals["bytes_uploaded"] += dense.nbytes
        return storage

    def run(self, dispatch: Dispatch, reads: Sequence[Storage], writes: Sequence[Storage]) -> None:
        """A program of one step, which is not kept. The storages are bound in this order."""
        numbers = [storage.number for storage in (*reads, *writes)]
        written = [Write(slot, x.nbytes) for slot, x in enumerate(writes, len(reads))]
        program = Program([Run(dispatch, [*range(len(reads))], written)], len(numbers))
        is_exposed = self.isolate(numbers)
        self.settle()
        self.add(f'{{"steps":{program.encoded(self.gpu)},"buffers":{numbers}}}')
        self._seconds += dispatch.seconds
        if is_exposed or len(self._commands) >= _BATCH or self._seconds >= BATCH_SECONDS:
            self.flush(now=is_exposed)

    def isolate(self, numbers: list[int]) -> bool:
        """Whether work on these buffers must be submitted at once. If so, the rest has been.

        Someone else's buffer may be unusable, which would void all else in its submit.
        """
        if self.exposed.keys().isdisjoint(numbers):
            return False
        self.flush(now=True)
        return True

    def read(
        self, parts: Sequence[tuple[Storage, int, Array]], meanwhile: Callable[[], object] = tuple
    ) -> Steps[None]:
        """Fill each dense array from its storage, from a byte offset that is a multiple of 4.

        `meanwhile` is called once the GPU is at work, before the wait.
        """
        self.flush()
        address = native.load().address
        spec = [(x.number, start, target.nbytes, address(target)) for x, start, target in parts]
        reading = self.js.read(json.dumps(spec))
        try:
            meanwhile()
            failure = yield reading.finished
        finally:
            # After a cancellation the targets may be freed, so nothing more may be written.
            reading.abandon()
        if failure:
            raise Declined(*json.loads(failure))
        self._totals["bytes_downloaded"] += sum(target.nbytes for _, _, target in parts)

    def _expose(self, storage: Storage) -> Storage:
        exposed, number = self.exposed, storage.number
        if number not in exposed:
            exposed[number] = weakref.ref(storage, functools.partial(exposed.pop, number))
        return storage

    def lend(self, storage: Storage) -> Any:
        self.flush(now=True)
        return self.js.lend(self._expose(storage).number)

    def borrow(self, buffer: Any, from_library: bool = False) -> Storage:
        """A buffer has one storage, so that overlap is seen and a lent one is kept alive."""
        self.flush(now=True)
        reference = self.exposed.get(self.js.exposed.get(buffer) or 0)
        if reference is not None and (known := reference()) is not None:
            return known
        storage = _Borrowed(self, min(buffer.size, self.gpu.max_bytes) // 4 * 4)
        self.js.borrow(storage.number, buffer, storage.nbytes, from_library)
        return self._expose(storage)


def _bytes_live() -> int:
    working = [queue for queue in _open if not queue.gpu.lost]
    return sum(queue.live_bytes + int(queue.js.heldBytes) for queue in working)


gauges["gpu_bytes_live"] = _bytes_live
