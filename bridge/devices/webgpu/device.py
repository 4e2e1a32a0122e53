"""A GPU as the device of a graph."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from bridge.core import profiling
from bridge.core.backends import Reason
from bridge.core.dtypes import FLOAT32, FLOAT64, UINT32, DType, NDArray
from bridge.core.errors import BackendUnavailable
from bridge.core.profiling import Note
from bridge.core.waiting import Steps
from bridge.devices.webgpu import lowering
from bridge.devices.webgpu.hardware import Gpu
from bridge.devices.webgpu.kernels import elements, formulas
from bridge.devices.webgpu.products import gemm, ozaki
from bridge.devices.webgpu.products.schedule import FLOAT64_PRODUCTS
from bridge.devices.webgpu.program import Encoded, encoded
from bridge.devices.webgpu.queue import Held, Queue
from bridge.graph import nodes
from bridge.graph.device import Program
from bridge.graph.graph import Graph
from bridge.graph.operations import Kind, Operation
from bridge.graph.symbols import unpacked
from bridge.graph.views import Storage, View, check_fits

_IN_FLOAT64 = Note(
    "webgpu",
    "float64",
    "A GPU works out float64 in integers, which is many times slower than float32. The time is an "
    "estimate of the GPU's.",
)


def row_pitch(width: int) -> int:
    """The pixels from one row to the next, in a buffer that is copied to or from a texture."""
    return -(-width // 64) * 64


class _Program:
    def __init__(self, queue: Queue, program: Encoded, given: Sequence[Storage]) -> None:
        places = {storage: place for place, storage in enumerate(given)}
        self._passed, self._text = [places[x] for x in program.passed], program.text
        self._held, self._in_float64 = Held(queue), program.in_float64
        queue.add(f'{{"keep":{self._held.number},"steps":{program.steps}}}')

    def __str__(self) -> str:
        return self._text

    def launch(self, storages: Sequence[Storage], constants: bytes, numbers: bytes) -> None:
        queue, words = self._held.queue, memoryview(constants).cast("I").tolist()
        buffers = [queue.number_of(storages[place]) for place in self._passed]
        rest = f'"buffers":{buffers},"words":{words},"numbers":{unpacked(numbers)}'
        queue.add(f'{{"kept":{self._held.number},{rest}}}')
        for label, seconds, units in self._in_float64 if profiling.active else ():
            count = unpacked(numbers)[units[0]] if isinstance(units, list) else units
            profiling.record(label, _IN_FLOAT64, (), FLOAT64, seconds * count)


class GpuDevice(Gpu):
    """Its `queue` is that of its graph, and so of its GPUArrays."""

    note = Note("webgpu", "resident", "The operands were on the GPU. The time is that of queueing.")
    on_heap, max_batch_axes = False, gemm.MAX_BATCH_AXES
    accumulator_for = staticmethod(nodes.accumulator_for)
    has, dtypes = staticmethod(formulas.has), frozenset(elements.ELEMENTS)

    def __init__(self, js: Any) -> None:
        super().__init__(js)
        self.queue, self.graph = Queue(self), Graph(self)

    def _lose(self, why: str) -> None:
        super()._lose(why)
        self.graph.forget()

    def admit(self, operation: Operation) -> float:
        if self.unfit and operation.kind is not Kind.OPAQUE:
            raise BackendUnavailable(self.unfit)
        if operation.kind is not Kind.PRODUCT:
            return 0.0
        views: Any = *operation.values, *operation.targets
        return gemm.plan(self, *views)[1].seconds * (
            1 if views[0].dtype == FLOAT32 else FLOAT64_PRODUCTS
        )

    def has_product(self, dtype: DType, count: int, m: int, k: int, n: int) -> bool:
        return (
            min(m, n) > 1 if dtype == FLOAT32 else dtype == FLOAT64 and ozaki.suits(count, m, k, n)
        )

    def compile(
        self, operations: Sequence[Operation], given: Sequence[Storage], kept: Collection[Storage]
    ) -> tuple[Program, list[int]]:
        program = encoded(self, lowering.dispatches_for(self, operations, kept), {*given}, kept)
        return _Program(self.queue, program, given), program.symbols

    def flush(self, now: bool = False) -> None:
        self.queue.flush(now)

    def _adopted(self, storage: Storage) -> Storage:
        storage.graph = self.graph
        return storage

    def upload(self, dense: NDArray) -> Storage:
        if self.queue.would_reuse(dense.nbytes):
            self.graph.send()
        return self._adopted(self.queue.upload(dense))

    def upload_picture(self, picture: Any) -> View:
        """A `Picture` of bridge/js/pictures/picture.js, with a word for each pixel."""
        height, width = picture.height, picture.width
        pitch = row_pitch(width) if self.js.pictures.goesByTexture(picture) else width
        if self.queue.would_reuse(check_fits(self.max_bytes, UINT32, (height, pitch))):
            self.graph.send()
        storage = self._adopted(self.queue.upload_picture(picture, 4 * pitch))
        return View(storage, UINT32, (height, width), (pitch, 1))

    def draw(self, pixels: View, pen: Any) -> None:
        """Such words, with premultiplied alpha and a `row_pitch`, on a canvas's 2D context."""
        self.graph.flush(now=True)
        self.queue.js.draw(self.queue.number_of(pixels.storage), pen, 4 * pixels.strides[0])

    def take_failure(self) -> Reason | None:
        """One that a draw or a JavaScript kernel met, if that is known by now."""
        failure = self.queue.js.takeNews()
        return Reason(*json.loads(failure)) if failure else None

    def read(self, parts: Sequence[tuple[Storage, int, NDArray]]) -> Steps[None]:
        return self.queue.read(parts)

    def lend(self, storage: Storage) -> Any:
        self.graph.send()
        return self.queue.lend(storage)

    def borrow(self, buffer: Any, from_library: bool = False) -> Storage:
        self.graph.send()
        return self._adopted(self.queue.borrow(buffer, from_library))

    def bytes_live(self) -> int:
        held = sum(queue.live_bytes + int(queue.js.heldBytes) for queue in self.queues)
        return held + sum(self.graph.sizes_to_come())
