# Two chemicals react and spread (Gray-Scott). Each step is an array, drawn as it is.
import js
import numpy as np

import bridge
from playground import page

SIDE, FEED, KILL = 128, 0.055, 0.062
seeds = np.random.default_rng(0).random((SIDE // 8, SIDE // 8)) < 0.04
v = np.kron(seeds, np.full((8, 8), 0.5, np.float32))
u = 1 - v
canvas = js.OffscreenCanvas.new(SIDE, SIDE)


def spread(x: np.ndarray) -> np.ndarray:
    return np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1) - 4 * x


for _ in range(70):
    for _ in range(30):
        reacted = u * v * v
        u += 0.2 * spread(u) - reacted + FEED * (1 - u)
        v += 0.1 * spread(v) + reacted - (FEED + KILL) * v
    bridge.draw(v[..., None] * [2.4, 2, 1] + [0.03, 0.12, 0.3], canvas)
    page.draw(canvas)
print(f"The pattern covers {np.mean(v > 0.2):.0%}")
