# Your camera, with its edges in ink. With a GPU, the pixels never enter Python's memory.
import js
import numpy as np

import bridge
from playground import page

has_gpu = (await bridge.ready()).adapter is not None
canvas = js.OffscreenCanvas.new(1, 1)


async def film() -> None:
    async for frame in page.camera(seconds=10):
        pixels = bridge.to_gpu(frame) if has_gpu else bridge.from_js(frame)
        colours = pixels[..., :3].astype(np.float32) / 255
        grey = colours.mean(axis=2, keepdims=True)
        edges = abs(grey[1:, 1:] - grey[1:, :-1]) + abs(grey[1:, 1:] - grey[:-1, 1:])
        bridge.draw(np.rint(5 * colours[1:, 1:]) / 5 - 8 * edges, canvas)
        page.draw(canvas)


await film()
print("Filtered on the", "GPU" if has_gpu else "CPU")
