"""Classify a photograph with planer's ResNet-18, on stock NumPy and then under bridge."""

from contextlib import nullcontext
from functools import partial

import numpy as np

import bridge
from bridge.benchmark import timing
from examples.resnet.network import fetch_arrays, resnet18

weights, given = await fetch_arrays("weights"), await fetch_arrays("input")
if not weights:
    print("No model hub was in reach: the weights are seeded, so the classes mean nothing.")
net = resnet18(weights)


forward = partial(net.forward, given["image"])
stock_scores = forward()[0]
times = await timing.in_turns(
    forward, {"stock": nullcontext, "simd": lambda: bridge.install("simd")}
)
with bridge.install("simd"), bridge.profile() as profile:
    scores = forward()[0]

np.testing.assert_allclose(scores, stock_scores, atol=1e-4 * abs(stock_scores).max())
odds = np.exp(scores - scores.max())
print("\nTop five classes:")
for rank, index in enumerate(np.argsort(-scores)[:5], 1):
    print(f"  {rank}. {odds[index] / odds.sum():6.1%}  {given['names'][index]}")
print(f"\nStock NumPy       {np.median(times['stock']) * 1e3:6.0f} ms")
print(f"bridge, one core  {np.median(times['simd']) * 1e3:6.0f} ms", end="")
print(f"   {timing.speed_up(times['stock'], times['simd']):.1f}× the speed")
print(f"The scores differ by {abs(scores - stock_scores).max():.1e} at most.\n\n{profile}")
