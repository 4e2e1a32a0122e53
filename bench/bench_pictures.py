"""A filter from a video frame to a canvas, against the same through the heap."""

import asyncio

import js
import numpy as np
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync
from racing import installed

import bridge

frame_of = run_js("""(kind, width, height) => {
    const data = new Uint8ClampedArray(4 * width * height).map((_, i) => (~i & 3 ? i % 251 : 255));
    const layout = {codedWidth: width, codedHeight: height, timestamp: 0};
    if (kind !== "canvas") return new VideoFrame(data, {format: kind, ...layout});
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext("2d").putImageData(new ImageData(data, width, height), 0, 0);
    return new VideoFrame(canvas, {timestamp: 0});
}""")
# Reading a pixel waits until the canvas has been drawn.
corner_of = run_js("(canvas) => canvas.getContext('2d').getImageData(0, 0, 1, 1).data.join()")


def shown_canvas(width, height):
    canvas = js.document.body.appendChild(js.document.createElement("canvas"))
    canvas.width, canvas.height = width, height
    # Otherwise those reads would move it off the GPU.
    canvas.getContext("2d", willReadFrequently=False)
    return canvas


def inverted(pixels):
    pixels[..., :3] = 255 - pixels[..., :3]
    return pixels


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("kind", ["RGBA", "I420", "canvas"])
def test_filtering_1080p(race, target, kind):
    frame, canvas = frame_of(kind, 1920, 1080), shown_canvas(1920, 1080)
    scratch = js.OffscreenCanvas.new(1920, 1080).getContext("2d", willReadFrequently=True)

    def by_image_data():
        scratch.drawImage(frame, 0, 0)
        pixels = bridge.from_js(scratch.getImageData(0, 0, 1920, 1080))
        with bridge.share(inverted(pixels)) as lent:
            canvas.getContext("2d").putImageData(lent.js.toImageData(), 0, 0)
        return corner_of(canvas)

    def through(read):
        bridge.draw(inverted(read(frame)), canvas)
        return corner_of(canvas)

    ways = {
        "ImageData": by_image_data,
        "from_js": lambda: through(bridge.from_js),
        "to_gpu": lambda: through(bridge.to_gpu),
    }
    assert len({way() for way in ways.values()}) == 1
    times = race({name: installed("simd", way) for name, way in ways.items()})
    target("ms on the GPU", 1e3 * times["to_gpu"])
    target("speed on the GPU over ImageData's", times["ImageData"] / times["to_gpu"], 4)
    target("speed on the heap over ImageData's", times["ImageData"] / times["from_js"])
    frame.close()
    canvas.remove()


@pytest.mark.parametrize("kind", ["RGBA", "I420"])
def test_ten_thousand_frames(target, gpu, kind):
    frame, canvas = frame_of(kind, 640, 360), shown_canvas(640, 360)

    async def memory_after(count):
        for _ in range(count // 10):
            for _ in range(10):
                bridge.draw(inverted(bridge.to_gpu(frame)), canvas)
            await asyncio.sleep(0)
        await bridge.to_gpu(frame)[0, 0].read()
        js.gc()
        on_gpu = gpu.js.pool.liveBytes + gpu.js.pool.idleBytes
        return np.array([on_gpu, js.performance.memory.usedJSHeapSize], float)

    before = run_sync(memory_after(500))
    growth = (run_sync(memory_after(10_000)) - before) / 2**20
    target("growth of the GPU's buffers, MiB", growth[0], most=0)
    target("growth of JavaScript's memory and the heap, MiB", growth[1], most=1)
    frame.close()
    canvas.remove()
