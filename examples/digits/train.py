"""Trains the network on handwritten digits: first on ndarrays, then under `jit` on GPUArrays."""

import io
import time
import warnings
from collections.abc import Callable
from typing import Any

import js
import numpy as np

import bridge
import bridge.adapters.autograd
from examples.digits.network import Network

EPOCHS, BATCH, HELD_OUT = 8, 60, 357

warnings.simplefilter("error", bridge.FallbackWarning)
bridge.install("simd")
bridge.adapters.autograd.use()
await bridge.ready()
response = await js.fetch(f"{js.site}/assets/digits/digits.npz")
if not response.ok:
    raise SystemExit("The digits are missing. Run `make models` first.")
digits = np.load(io.BytesIO((await response.arrayBuffer()).to_bytes()))
mixed = np.random.default_rng(0).permutation(len(digits["labels"]))


def train(place: Callable[[Any], Any], rng: Any, compiled: Callable[[Any], Any]) -> float:
    """Returns the share of the held-out images that it gets right."""
    images, labels = place(digits["images"][mixed]) / np.float32(16), place(digits["labels"][mixed])
    network = Network(8, (16, 32), rng, place)
    step = compiled(network.step)
    for epoch in range(EPOCHS):
        started, before = time.perf_counter(), bridge.stats()["bytes_downloaded"]
        order = HELD_OUT + rng.permutation(len(labels) - HELD_OUT)
        rate = np.float32(0.02 * (1 - epoch / EPOCHS))
        for batch in order.reshape(-1, BATCH):
            loss = step(images[batch], labels[batch], rate)
        assert bridge.stats()["bytes_downloaded"] == before
        print(f"  epoch {epoch + 1}: loss {float(loss):.3f}, {time.perf_counter() - started:.2f} s")
    return int((network.predict(images[:HELD_OUT]) == labels[:HELD_OUT]).sum()) / HELD_OUT


for name, *setting in [
    ("ndarrays", np.asarray, np.random.default_rng(0), lambda step: step),
    ("GPUArrays", bridge.to_gpu, bridge.random.default_rng(0), bridge.jit),
]:
    # Some of autograd's rules would make the gradients float64.
    with bridge.keep_float32(arrays=True):
        accuracy = train(*setting)  # type: ignore[arg-type]
    print(f"{name}: {accuracy:.1%} of the held-out images are right")
    assert accuracy >= 0.97
