"""Collects GPU work in Python, and hands it to bridge/js/gpu/stream.js in batches."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet, WeakValueDictionary

from bridge.core import native
from bridge.core.backends import Declined, Reason
from bridge.core.counters import gauges, totals
from bridge.core.dtypes import Array
from bridge.core.waiting import Steps
from bridge.gpu.shader import Dispatch

if TYPE_CHECKING:
    from bridge.gpu.device import Gpu

# Enough commands to make a submit cheap, and few enough that the GPU works while Python plans.
_BATCH, _BATCH_SECONDS = 192, 1e-3
# An upload first returns freed buffers to the pool once they hold this much.
_WORTH_REUSING = 8 * 2**20

_numbers = itertools.count(1)
_open: WeakSet["Queue"] = WeakSet()


class Storage:
    """One GPUBuffer. It is allocated when it is first written, and freed with this object."""

    __slots__ = ("__weakref__", "_readers", "exposed", "is_borrowed", "nbytes", "number", "queue")

    def __init__(self, queue: "Queue", nbytes: int, is_borrowed: bool = False) -> None:
        self.queue, self.nbytes, self.number = queue, int(nbytes), next(_numbers)
        self.is_borrowed = is_borrowed
        queue.live_bytes += 0 if is_borrowed else self.nbytes
        # Whether JavaScript holds the buffer too, and so may use it at any moment.
        self.exposed = False
        self._readers: WeakSet[Any] | None = None

    @property
    def readers(self) -> WeakSet[Any]:
        """Postponed work that needs the contents as they are now."""
        if self._readers is None:
            self._readers = WeakSet()
        return self._readers

    def __del__(self) -> None:
        self.queue.free(self)


class Encoded(NamedTuple):
    """A dispatch without its buffers, as the JSON fields of a `Run` in bridge/js/gpu/stream.js."""

    fields: str
    seconds: float


Run = tuple[Encoded, Sequence[Storage], Sequence[Storage]]


class Queue:
    """Commands in order. Failures surface in `read`, as `Declined`.

    Nobody else can touch the buffers of a `private` one while a read waits, which spares a copy.
    """

    def __init__(self, gpu: "Gpu", counted: bool = True, private: bool = False) -> None:
        self.gpu, self._private = gpu, private
        self._totals = totals if counted else dict(totals)
        self.js = gpu.js.openStream()
        self._commands: list[str] = []
        self._freed_bytes, self._seconds = 0, 0.0
        self._log: list[Run] | None = None
        self._flush_is_due = self._closed = False
        self._exposed: WeakValueDictionary[int, Storage] = WeakValueDictionary()
        self.live_bytes: int = 0
        if counted:
            _open.add(self)

    def _add(self, command: str) -> None:
        self._commands.append(command)
        if not self._flush_is_due:
            asyncio.get_event_loop().call_soon(self._flush_when_idle)
            self._flush_is_due = True

    def _flush_when_idle(self) -> None:
        self._flush_is_due = False
        self.flush()

    def flush(self, now: bool = False) -> None:
        """With `now`, all is submitted on return, even if shaders must be compiled on the spot."""
        if self._commands or now:
            self.js.push(self.take(), now)

    def take(self) -> str:
        """The commands so far, which the caller must pass on to `js.push`."""
        # In this order, neither an interrupt nor a finaliser that frees something loses a command.
        count = len(self._commands)
        text = f"[{','.join(self._commands[:count])}]"
        del self._commands[:count]
        self._freed_bytes, self._seconds = 0, 0.0
        return text

    def free(self, storage: Storage) -> None:
        if not self._closed:
            self.live_bytes -= 0 if storage.is_borrowed else storage.nbytes
            self._freed_bytes += storage.nbytes
            self._add(str(storage.number))

    def close(self) -> None:
        self._closed, self._commands = True, []
        _open.discard(self)
        self.js.close()

    def upload(self, dense: Array, into: Any = None) -> Storage:
        """The array's bytes as they lie, in a pooled buffer or `into`. They are read on return."""
        if self._freed_bytes >= _WORTH_REUSING:
            self.flush()
        storage = Storage(self, dense.nbytes, is_borrowed=into is not None)
        self.js.upload(storage.number, native.load().address(dense), dense.nbytes, into)
        self._totals["bytes_uploaded"] += dense.nbytes
        return storage

    def run(self, dispatch: Dispatch, reads: Sequence[Storage], writes: Sequence[Storage]) -> None:
        """The storages are bound in this order."""
        grid = dispatch.grid(self.gpu.limits["maxComputeWorkgroupsPerDimension"])
        fields = (
            f'"kernel":{self.gpu.number_of(dispatch.kernel)},"seconds":{dispatch.seconds},'
            f'"parameters":{json.dumps(dispatch.parameters)},"grid":{json.dumps(grid)}'
        )
        self.run_encoded(Encoded(fields, dispatch.seconds), reads, writes)

    def run_encoded(
        self, work: Encoded, reads: Sequence[Storage], writes: Sequence[Storage]
    ) -> None:
        exposed = any(x.exposed for x in (*reads, *writes)) if self._exposed else False
        if exposed:
            # Someone else's buffer may be unusable, which would void the rest of its submit.
            self.flush(now=True)
        read, written = [x.number for x in reads], [[x.number, x.nbytes] for x in writes]
        self._add(f'{{{work.fields},"reads":{read},"writes":{written}}}')
        if self._log is not None:
            self._log.append((work, reads, writes))
        self._seconds += work.seconds
        if exposed or len(self._commands) >= _BATCH or self._seconds >= _BATCH_SECONDS:
            self.flush(now=exposed)

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[Run]]:
        self._log = []
        try:
            yield self._log
        finally:
            self._log = None

    def guard(self, storage: Storage, flag: Storage, failure: Reason) -> None:
        """Make `storage` unreadable if the first word of `flag` turns out to be set."""
        self._add(json.dumps({"flag": flag.number, "slot": storage.number, "failure": failure}))

    def read(
        self, parts: Sequence[tuple[Storage, int, Array]], meanwhile: Callable[[], object] = tuple
    ) -> Steps[None]:
        """Fill each dense array from its storage, from a byte offset that is a multiple of 4.

        `meanwhile` is called once the GPU is at work, before the wait.
        """
        self.flush()
        address = native.load().address
        spec = [(x.number, start, target.nbytes, address(target)) for x, start, target in parts]
        reading = self.js.read(json.dumps(spec), self._private)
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
        storage.exposed = True
        self._exposed[storage.number] = storage
        return storage

    def lend(self, storage: Storage) -> Any:
        self.flush(now=True)
        return self.js.lend(self._expose(storage).number)

    def borrow(self, buffer: Any, from_library: bool = False) -> Storage:
        """A buffer has one storage, so that overlap is seen and a lent one is kept alive."""
        self.flush(now=True)
        known = self._exposed.get(self.js.exposed.get(buffer) or 0)
        if known is not None:
            return known
        storage = Storage(self, min(buffer.size, self.gpu.max_bytes) // 4 * 4, is_borrowed=True)
        self.js.borrow(storage.number, buffer, storage.nbytes, from_library)
        return self._expose(storage)


gauges["gpu_bytes_live"] = lambda: sum(queue.live_bytes for queue in _open if not queue.gpu.lost)
