"""The ways that bytes can travel: ours, Pyodide's own, and a plain copy to compare with."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from bridge.array.exchange import from_gpu_buffer, to_gpu
from bridge.benchmark import timing
from bridge.buffers.from_js import from_js
from bridge.buffers.share import share
from bridge.core import backends, counters, javascript
from bridge.core.dtypes import FLOAT32, NDArray
from bridge.core.waiting import wait_for
from bridge.devices.webgpu import gpus
from bridge.devices.webgpu.queue import Queue
from bridge.interop.js_kernel import js_kernel
from bridge.pictures.drawing import draw

# A little more than a frame of 4K video.
_MAX_PICTURE_BYTES = 32 * 2**20
_AS_FRAME = """({data, shape: [codedHeight, codedWidth]}) =>
    new VideoFrame(data, {format: "RGBA", codedWidth, codedHeight, timestamp: 0})"""


class Transfer(NamedTuple):
    path: str
    direction: str
    nbytes: int
    seconds: float
    copies: float

    @property
    def gb_per_second(self) -> float:
        return self.nbytes / self.seconds / 1e9


class _Path(NamedTuple):
    name: str
    direction: str
    call: Callable[[], object]
    # Ours are counted as they happen.
    copies: int | None = None


def _with_javascript(array: NDArray, opened: ExitStack) -> Iterator[_Path]:
    from pyodide.ffi import to_js

    touch = javascript.evaluate("(view) => { view.data; }")
    borrow = javascript.evaluate("(x) => { const b = x.getBuffer(); b.data; b.release(); }")
    message = javascript.evaluate("(view) => { view.toMessage(); }")
    kernel, target = js_kernel(touch), np.empty_like(array)
    lent = opened.enter_context(share(array))
    foreign = lent.js.toMessage().data

    def lend() -> None:
        with share(array) as again:
            touch(again.js)

    yield _Path("memcpy", "heap → heap", lambda: np.copyto(target, array), 1)
    yield _Path("bridge.share", "heap → JS", lend)
    yield _Path("bridge.js_kernel", "heap → JS", lambda: kernel(array))
    yield _Path("view.toMessage", "heap → JS", lambda: message(lent.js))
    yield _Path("Pyodide getBuffer", "heap → JS", lambda: borrow(array), 0)
    yield _Path("Pyodide to_js", "heap → JS", lambda: to_js(array), 1)
    yield _Path("bridge.from_js, shared", "JS → heap", lambda: from_js(lent.js))
    yield _Path("bridge.from_js", "JS → heap", lambda: from_js(foreign))
    yield _Path("Pyodide to_py", "JS → heap", foreign.to_py, 1)
    yield _Path("Pyodide assign_to", "JS → heap", lambda: foreign.assign_to(target), 1)


def _with_gpu(array: NDArray, opened: ExitStack) -> Iterator[_Path]:
    gpu = gpus.current()
    if gpu is None or array.nbytes > gpu.max_bytes:
        return
    queue, word = opened.enter_context(closing(Queue(gpu))), np.empty(1, FLOAT32)
    resident = to_gpu(array)

    async def upload() -> None:
        await wait_for(queue.read([(queue.upload(array), array.nbytes - 4, word)]))

    def exchange() -> None:
        from_gpu_buffer(resident.buffer, array.shape, array.dtype)

    yield _Path("bridge.to_gpu", "heap → GPU", upload)
    yield _Path("GPUArray.read", "GPU → heap", resident.read)
    yield _Path("GPUArray.buffer, from_gpu_buffer", "GPU → GPU", exchange)


def _with_pictures(array: NDArray, opened: ExitStack) -> Iterator[_Path]:
    if not javascript.evaluate("Boolean(globalThis.VideoFrame && globalThis.OffscreenCanvas)"):
        return
    width = 2 ** (array.size.bit_length() // 2)
    pixels = np.full((array.size // width, width, 4), 255, np.uint8)
    canvas = javascript.evaluate("new OffscreenCanvas(1, 1)")
    with share(pixels) as lent:
        frame = javascript.evaluate(_AS_FRAME)(lent.js)
    opened.callback(frame.close)
    await_canvas = javascript.evaluate("(x) => { x.getContext('2d').getImageData(0, 0, 1, 1); }")

    def show(picture: Any) -> None:
        draw(picture, canvas)
        await_canvas(canvas)

    yield _Path("bridge.from_js, a frame", "picture → heap", lambda: from_js(frame))
    yield _Path("bridge.draw, an ndarray", "heap → canvas", lambda: show(pixels), 1)
    if (gpu := gpus.current()) is None or pixels.nbytes > gpu.max_bytes:
        return
    resident = to_gpu(frame)
    yield _Path("bridge.to_gpu, a frame", "picture → GPU", lambda: to_gpu(frame)[0, 0].read(), 2)
    yield _Path("bridge.draw, a GPUArray", "GPU → canvas", lambda: show(resident), 3)


def _with_library(name: str, array: NDArray) -> Iterator[_Path]:
    from bridge.adapters import onnx, tfjs

    adapter: Any = {"tfjs": tfjs, "onnx": onnx}[name]

    async def there_and_back() -> None:
        tensor = adapter.to_tensor(array)
        try:
            await adapter.read(tensor)
        finally:
            tensor.dispose()

    yield _Path(f"{name}.to_tensor, read", "heap → tensor → heap", there_and_back)


def _moved() -> int:
    return sum(count for name, count in counters.stats().items() if name.startswith("bytes_"))


async def _measure(path: _Path, nbytes: int) -> Transfer:
    before = _moved()
    await timing.once(path.call)
    copies = round((_moved() - before) / nbytes, 1) if path.copies is None else path.copies
    return Transfer(path.name, path.direction, nbytes, await timing.seconds(path.call), copies)


async def measure(nbytes: int) -> list[Transfer]:
    array, found = np.ones(nbytes // FLOAT32.itemsize, FLOAT32), []
    with ExitStack() as opened:
        groups = [_with_javascript(array, opened), _with_gpu(array, opened)]
        groups += [_with_pictures(array, opened)] * (nbytes <= _MAX_PICTURE_BYTES)
        groups += [_with_library(x, array) for x in ("tfjs", "onnx") if x in backends.registry]
        for paths in groups:
            found += [await _measure(path, array.nbytes) for path in paths]
    return found
