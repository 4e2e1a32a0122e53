"""Collects GPU work in Python, and hands it to bridge/js/gpu/stream.js in batches."""

import functools
import itertools
import json
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from bridge.core import interrupts, native
from bridge.core.backends import Declined
from bridge.core.counters import totals
from bridge.core.dtypes import DType, NDArray, Shape
from bridge.core.interrupts import uninterrupted
from bridge.core.waiting import Steps, WhenIdle
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.program import encoded
from bridge.devices.webgpu.shader import Dispatch
from bridge.graph.views import Storage, View, check_fits

# Enough commands to make a submit cheap, and few enough that the GPU works while Python plans.
_BATCH, _BATCH_SECONDS = 192, 1e-3
# An upload first returns dropped buffers to the pool, once uploads have come to this much.
_WORTH_REUSING = 8 * 2**20

_next_number = itertools.count(1).__next__


class Held:
    """A buffer or a program that JavaScript keeps, under this number, while this object lives."""

    __slots__ = ("_nbytes", "number", "queue")

    @uninterrupted
    def __init__(self, queue: "Queue", nbytes: int = 0) -> None:
        """`nbytes` leaves out a buffer that is someone else's."""
        self.queue, self._nbytes, self.number = queue, nbytes, _next_number()
        queue.live_bytes += nbytes

    def __del__(self) -> None:
        self.queue.live_bytes -= self._nbytes
        self.queue.add(str(self.number))


class Queue:
    """Commands in order. Failures surface in `read`, as `Declined`.

    Nobody else can touch the buffers of a `private` one while a read waits, which spares a copy.
    """

    def __init__(self, gpu: Gpu, counted: bool = True, private: bool = False) -> None:
        self.gpu = gpu
        self._totals = totals if counted else dict(totals)
        self.js: Any = gpu.js.openStream(private)
        # By number, the buffers that JavaScript holds too.
        self._exposed: dict[int, weakref.ref[Storage]] = {}
        self._commands: list[str] = []
        self._uploaded_bytes, self._seconds, self._when_idle = 0, 0.0, WhenIdle()
        self.live_bytes: int = 0
        interrupts.guard()
        if counted:
            gpu.queues.add(self)

    @uninterrupted
    def add(self, command: str) -> None:
        """Finalisers call this too, at any moment."""
        self._commands.append(command)
        self._when_idle.call(self.flush)

    def take(self) -> str:
        """The commands so far, which the caller must pass on to `js.push`."""
        taken, self._commands = self._commands, []
        self._uploaded_bytes, self._seconds = 0, 0.0
        return f"[{','.join(taken)}]"

    @uninterrupted
    def flush(self, now: bool = False) -> None:
        """With `now`, all is submitted on return, even if shaders must be compiled on the spot."""
        interrupts.guard()
        if self._commands or now:
            self.js.push(self.take(), now)

    def close(self) -> None:
        # No flush is ever due again.
        self._when_idle.is_due, self._commands = True, []
        self.gpu.queues.discard(self)
        self.js.close()

    def number_of(self, storage: Storage) -> int:
        """JavaScript allocates the buffer when it is first written."""
        if storage.buffer is None:
            storage.buffer = Held(self, storage.nbytes)
        return storage.buffer.number  # type: ignore[no-any-return]

    def allocate(self, dtype: DType, shape: Shape) -> View:
        return View.dense(Storage(None, check_fits(self.gpu.max_bytes, dtype, shape)), dtype, shape)

    def would_reuse(self, nbytes: int) -> bool:
        return self._uploaded_bytes + nbytes >= _WORTH_REUSING

    def _for_upload(self, nbytes: int, is_ours: bool = True) -> Storage:
        if self.would_reuse(nbytes):
            self.flush()
        self._uploaded_bytes += nbytes
        self._totals["bytes_uploaded"] += nbytes
        storage = Storage(None, nbytes)
        storage.buffer = Held(self, nbytes * is_ours)
        return storage

    def upload(self, dense: NDArray, into: Any = None) -> Storage:
        """The array's bytes as they lie, in a pooled buffer or `into`. They are read on return."""
        storage = self._for_upload(dense.nbytes, into is None)
        self.js.upload(storage.buffer.number, native.load().address(dense), dense.nbytes, into)
        return storage

    def upload_picture(self, picture: Any, row_bytes: int) -> Storage:
        storage = self._for_upload(row_bytes * picture.height)
        self.js.uploadPicture(storage.buffer.number, picture, row_bytes)
        return storage

    def run(self, *dispatches: Dispatch) -> None:
        """As a program that is not kept."""
        storages = {x for each in dispatches for x in (*each.reads, *each.writes)}
        program = encoded(self.gpu, dispatches, storages, storages)
        # Someone else's buffer may be unusable, which would void all else in its submit.
        if is_exposed := any(storage.is_exposed for storage in storages):
            self.flush(now=True)
        self.add(f'{{"steps":{program.steps},"buffers":{[*map(self.number_of, program.passed)]}}}')
        self._seconds += sum(each.seconds for each in dispatches)
        if is_exposed or len(self._commands) >= _BATCH or self._seconds >= _BATCH_SECONDS:
            self.flush(now=is_exposed)

    def read(
        self, parts: Sequence[tuple[Storage, int, NDArray]], meanwhile: Callable[[], object] = tuple
    ) -> Steps[None]:
        """Fill each dense array from its storage, from a byte offset that is a multiple of 4.

        `meanwhile` is called once the GPU is at work, before the wait.
        """
        self.flush()
        address = native.load().address
        spec = [(self.number_of(x), start, into.nbytes, address(into)) for x, start, into in parts]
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

    def _expose(self, storage: Storage) -> int:
        exposed, number, storage.is_exposed = self._exposed, self.number_of(storage), True
        if number not in exposed:
            exposed[number] = weakref.ref(storage, functools.partial(exposed.pop, number))
        return number

    def lend(self, storage: Storage) -> Any:
        self.flush(now=True)
        return self.js.lend(self._expose(storage))

    def borrow(self, buffer: Any, from_library: bool = False) -> Storage:
        """A buffer has one storage, so that overlap is seen and a lent one is kept alive."""
        self.flush(now=True)
        reference = self._exposed.get(self.js.exposed.get(buffer) or 0)
        if reference is not None and (known := reference()) is not None:
            return known
        storage = Storage(None, min(buffer.size, self.gpu.max_bytes) // 4 * 4)
        storage.buffer = Held(self)
        self.js.borrow(self._expose(storage), buffer, storage.nbytes, from_library)
        return storage
