# A small network learns to tell two spirals apart. `jit` sends each step to the GPU whole.
from typing import Any

import numpy as np

import bridge
from playground import page

has_gpu = (await bridge.ready()).adapter is not None
place: Any = bridge.to_gpu if has_gpu else np.asarray
print("Training on the", "GPU" if has_gpu else "CPU, since this browser has no WebGPU")

rng = np.random.default_rng(0)
angle, side = rng.uniform(1, 8, 256), rng.choice([-1, 1], (256, 1))
points = side * np.stack([np.cos(angle), np.sin(angle)], 1) * angle[:, None] / 4
x, y = place(points.astype("f4")), place(side.astype("f4"))
w1, b1 = (place(2 * rng.standard_normal(shape, "f4")) for shape in [(2, 64), (64,)])
w2 = place(np.zeros((64, 1), "f4"))
speeds = [np.zeros_like(weights) for weights in (w1, b1, w2)]


@bridge.jit
def step(x: Any, y: Any) -> Any:
    hidden = np.tanh(x @ w1 + b1)
    error = hidden @ w2 - y
    inner = error * w2.T * (1 - hidden * hidden)
    slopes = x.T @ inner, inner.sum(0), hidden.T @ error
    for weights, speed, slope in zip((w1, b1, w2), speeds, slopes, strict=True):
        speed[...] = 0.97 * speed + slope / len(x)
        weights -= 0.06 * speed
    return (error * error).mean()


for number in range(151):
    loss = step(x, y)
    if number % 5 == 0:
        value = await loss.read() if has_gpu else loss
        page.plot("loss", number, value)
print(f"The loss fell to {value:.3f}")
