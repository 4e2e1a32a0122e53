# Two chemicals react and spread (Gray-Scott). The canvas reads NumPy's own memory.
import numpy as np

import bridge
from playground import page

SIDE, FEED, KILL = 128, 0.055, 0.062
seeds = np.random.default_rng(0).random((SIDE // 8, SIDE // 8)) < 0.04
v = np.kron(seeds, np.full((8, 8), 0.5, np.float32))
u = 1 - v
pixels = np.full((SIDE, SIDE, 4), 255, np.uint8)


def spread(x: np.ndarray) -> np.ndarray:
    return np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1) - 4 * x


with bridge.share(pixels) as lent:
    for _ in range(70):
        for _ in range(30):
            reacted = u * v * v
            u += 0.2 * spread(u) - reacted + FEED * (1 - u)
            v += 0.1 * spread(v) + reacted - (FEED + KILL) * v
        pixels[..., :3] = np.clip(v[..., None] * [600, 520, 260] + [8, 30, 80], 0, 255)
        page.draw(lent.js.toImageData())
    print("Copied to share it:", lent.copied)
